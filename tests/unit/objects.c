// SPDX-License-Identifier: BSD-2-Clause
/* A file's symbols take memory only while they are used, with this program as the file. */
#include "programs.h"

#include <malloc.h>

#include "symbols/elf.h"
#include "symbols/inlines.h"
#include "symbols/object.h"
#include "util/clock.h"

#define DAY (86400 * NS_PER_S)

static size_t allocated(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

static int note_function(const char *name, bool inlined, void *arg)
{
	if (!inlined)
		snprintf(arg, 64, "%s", name);
	return 0;
}

static void expect_main(struct object *object, uint64_t address)
{
	char name[64] = "";

	assert_int_equal(object_frames(object, address, note_function, name), 0);
	assert_string_equal(name, "main");
}

TEST(idle_symbols_are_freed_and_come_back)
{
	struct object *object;
	size_t before, loaded;
	uint64_t address;

	assert_int_equal(object_open(elf_open_regular("/proc/self/exe"), "", "self", &object), 0);
	before = allocated();
	for (uint64_t day = 1; day <= 3; day++) {
		assert_int_equal(object_find_function(object, "main", &address), 0);
		expect_main(object, address);
		assert_false(object_unload_if_idle(object, day * DAY));
	}
	assert_false(object_unload_if_idle(object, 3 * DAY + 2 * NS_PER_S - 1));
	loaded = allocated();
	assert_true(object_unload_if_idle(object, 4 * DAY));
	/* A sanitizer has its own malloc, and then all three figures are the same. */
	assert_true(allocated() <= before + (loaded - before) / 2);
	/* A known address needs no symbols, and a new one has them read again. */
	expect_main(object, address);
	assert_false(object_unload_if_idle(object, 5 * DAY));
	assert_false(object_unload_if_idle(object, 6 * DAY));
	expect_main(object, address + 1);
	assert_false(object_unload_if_idle(object, 7 * DAY));
	assert_true(object_unload_if_idle(object, 8 * DAY));
	object_free(object);
}

TEST(the_names_of_ever_new_addresses_take_no_more_memory)
{
	struct object *object;
	char name[64];
	size_t before;

	assert_int_equal(object_open(-1, "", "unreadable", &object), 0);
	before = allocated();
	for (uint64_t address = 0; address < 40000; address++)
		assert_int_equal(object_frames(object, address, note_function, name), 0);
	assert_true(allocated() < before + (1 << 20));
	object_free(object);
}

TEST(a_debug_file_that_turns_up_late_names_a_known_address_anew)
{
	char path[PATH_MAX], name[64] = "";
	struct object *object;
	uint64_t address;

	program_path("plugin.so", path);
	assert_int_equal(object_open(elf_open_regular(path), "", path, &object), 0);
	assert_int_equal(object_find_function(object, "plugin_hidden", &address), 0);
	object_free(object);

	program_path("plugin-linked.so", path);
	assert_int_equal(object_open(elf_open_regular(path), "", "/nowhere/plugin", &object), 0);
	assert_int_equal(object_frames(object, address, note_function, name), 0);
	assert_string_not_equal(name, "plugin_hidden");
	assert_false(object_unload_if_idle(object, DAY));
	assert_true(object_unload_if_idle(object, 2 * DAY));
	object_find_debug_file(object, "", path);
	assert_int_equal(object_frames(object, address, note_function, name), 0);
	assert_string_equal(name, "plugin_hidden");
	object_free(object);
}

static struct inlines *open_inlines(struct elf_file *file, const char *path)
{
	struct inlines *inlines;

	assert_true(elf_file_from_fd(file, elf_open_regular(path)));
	assert_int_equal(inlines_open(file, &inlines), 0);
	return inlines;
}

TEST(packed_inlines_are_those_of_the_dwarf_and_need_no_file)
{
	const char *expected[MAX_INLINED], *names[MAX_INLINED];
	struct elf_file file, closed;
	struct inlines *dwarf = open_inlines(&file, "/proc/self/exe");
	struct inlines *packed = open_inlines(&closed, "/proc/self/exe");
	size_t nested = 0;
	GElf_Shdr text;

	assert_true(inlines_pack(packed));
	elf_file_close(&closed);
	assert_non_null(elf_find_section(&file, ".text", &text));
	for (uint64_t at = text.sh_addr; at < text.sh_addr + text.sh_size; at += 13) {
		size_t count = inlines_at(dwarf, at, expected);

		assert_int_equal(inlines_at(packed, at, names), count);
		for (size_t i = 0; i < count; i++)
			assert_string_equal(names[i], expected[i]);
		nested += count > 1;
	}
	assert_true(nested > 10);
	inlines_free(packed);
	inlines_free(dwarf);
	elf_file_close(&file);
}

static void expect_unpacked(const char *program)
{
	char path[PATH_MAX];
	struct elf_file file;
	struct inlines *inlines = open_inlines(&file, program_path(program, path));

	assert_non_null(inlines);
	assert_false(inlines_pack(inlines));
	inlines_free(inlines);
	elf_file_close(&file);
}

TEST(dwarf_that_would_take_much_memory_or_time_is_not_packed)
{
	expect_unpacked("dwarf-names.so");
	expect_unpacked("dwarf-attributes.so");
}

RUN(CASE(idle_symbols_are_freed_and_come_back),
    CASE(dwarf_that_would_take_much_memory_or_time_is_not_packed),
    CASE(a_debug_file_that_turns_up_late_names_a_known_address_anew),
    CASE(packed_inlines_are_those_of_the_dwarf_and_need_no_file),
    CASE(the_names_of_ever_new_addresses_take_no_more_memory))

// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/inlines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>

#include "symbols/debugfile.h"
#include "util/clock.h"
#include "util/intern.h"
#include "util/text.h"

/* libdw reads and unpacks all of a file's DWARF at once. */
#define MAX_DWARF_SIZE (1 << 30)
#define MAX_RANGES (1 << 22)
#define MAX_NESTING 64
/* Packing takes time for all of .debug_info, of which libc has 6 MiB. */
#define MAX_PACKED_INFO (12 << 20)
/* The most DIEs to visit in one walk. In a corrupt file, DW_AT_sibling can form a loop. */
#define MAX_VISITS 1000000
/* libdw goes through all of a DIE's attributes to find one, and a file may give it millions. */
#define MAX_WALK_NS (2 * NS_PER_S)
#define VISITS_PER_CHECK 256

struct range {
	uint64_t start;
	uint64_t end;
	Dwarf_Off unit;
};

/* Code that was inlined from the function @name. */
struct span {
	uint64_t start;
	uint32_t size;
	uint32_t name;
};

struct inlines {
	Dwarf *dwarf;
	Dwarf *shared; /* what dwz moved out to a file of its own */
	struct elf_file shared_file;
	vec(struct range) ranges; /* clang writes no .debug_aranges */
	vec(Elf_Data) texts;	  /* the sections that names may lie in */
	size_t info_size;
	bool is_too_slow;

	/* Once it is packed, these stand for all of the above. The outermost calls come first. */
	vec(struct span) levels[MAX_INLINED];
	struct intern names;
};

struct walk {
	size_t visits;
	uint64_t deadline; /* in CPU time, from the first check on */
};

struct search {
	struct inlines *inlines;
	uint64_t address;
	const char **names;
	size_t count;
	struct walk walk;
};

struct packing {
	struct inlines *inlines;
	Dwarf_Off unit;
	struct walk walk;
};

/* Counts a visit, and gives whether the walk may go on. A file that runs out of time gets no other.
 */
static bool visit(struct inlines *inlines, struct walk *walk, size_t most)
{
	if (++walk->visits % VISITS_PER_CHECK == 0) {
		uint64_t now = clock_own_cpu();

		if (!walk->deadline)
			walk->deadline = now + MAX_WALK_NS;
		inlines->is_too_slow |= now > walk->deadline;
	}
	return walk->visits < most && !inlines->is_too_slow;
}

static bool is_small_enough(const struct elf_file *file)
{
	uint64_t total = 0, size;
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Chdr packed;

	while ((section = elf_nextscn(file->elf, section))) {
		const char *name = elf_section_name(file, section, &header);

		if (!name || text_starts(name, ".zdebug") || text_starts(name, ".gnu.debuglto"))
			return false;
		if (header.sh_type == SHT_NOBITS ||
		    !(text_starts(name, ".debug") || text_starts(name, ".gnu_debugaltlink")))
			continue;
		size = header.sh_size;
		if (size <= MAX_DWARF_SIZE && header.sh_flags & SHF_COMPRESSED)
			size = gelf_getchdr(section, &packed) ? packed.ch_size : UINT64_MAX;
		if (size > MAX_DWARF_SIZE - total)
			return false;
		total += size;
	}
	return true;
}

static Dwarf *begin(const struct elf_file *file)
{
	return file->elf && is_small_enough(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL)
						  : NULL;
}

/* Left to itself, libdw would open whatever the file names, a pipe or a device too. */
static bool open_shared(struct inlines *inlines)
{
	const char *path;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(inlines->dwarf, &path, &id);

	if (size <= 0)
		return size == 0;
	if (debugfile_by_id(id, size, path, &inlines->shared_file))
		inlines->shared = begin(&inlines->shared_file);
	if (!inlines->shared || dwelf_dwarf_gnu_debugaltlink(inlines->shared, &path, &id))
		return false;
	dwarf_setalt(inlines->dwarf, inlines->shared);
	return true;
}

/* Split DWARF would have libdw open another file by name. */
static bool is_whole_unit(Dwarf_Die *top)
{
	return dwarf_tag(top) == DW_TAG_compile_unit && !dwarf_hasattr(top, DW_AT_GNU_dwo_id);
}

static int index_units(struct inlines *inlines)
{
	Dwarf_Addr base, start, end;
	Dwarf_CU *unit = NULL;
	struct walk walk = {};
	Dwarf_Die top;

	while (visit(inlines, &walk, MAX_RANGES) &&
	       !dwarf_get_units(inlines->dwarf, unit, &unit, NULL, NULL, &top, NULL)) {
		if (!is_whole_unit(&top))
			continue;
		for (ptrdiff_t at = 0; visit(inlines, &walk, MAX_RANGES) &&
				       (at = dwarf_ranges(&top, at, &base, &start, &end)) > 0;) {
			/* Code that the linker discarded is left at address 0. */
			if (start && start < end &&
			    vec_add(&inlines->ranges,
				    ((struct range){ start, end, dwarf_dieoffset(&top) })))
				return -ENOMEM;
		}
	}
	vec_sort(&inlines->ranges, compare_leading_u64);
	return 0;
}

/* Notes the string sections, which libdw has decompressed by now. */
static int index_texts(struct inlines *inlines, const struct elf_file *file)
{
	static const char *const names[] = { ".debug_str", ".debug_line_str", ".debug_info" };
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const Elf_Data *data = elf_getdata(elf_find_section(file, names[i], &header), NULL);

		if (data && data->d_buf && vec_add(&inlines->texts, *data))
			return -ENOMEM;
	}
	return 0;
}

int inlines_open(const struct elf_file *file, struct inlines **out)
{
	struct inlines *inlines;
	GElf_Shdr header;
	int err = 0;

	*out = NULL;
	if (!elf_find_section(file, ".debug_info", &header))
		return 0;
	inlines = calloc(1, sizeof(*inlines));
	if (!inlines)
		return -ENOMEM;
	inlines->dwarf = begin(file);
	/* By now the section has its size as unpacked. */
	elf_find_section(file, ".debug_info", &header);
	inlines->info_size = header.sh_size;
	if (inlines->dwarf && open_shared(inlines))
		err = index_units(inlines);
	if (!err && inlines->ranges.count)
		err = index_texts(inlines, file);
	if (!err && inlines->shared)
		err = index_texts(inlines, &inlines->shared_file);
	if (!err && inlines->ranges.count)
		*out = inlines;
	else
		inlines_free(inlines);
	return err;
}

static void close_dwarf(struct inlines *inlines)
{
	dwarf_end(inlines->dwarf);
	dwarf_end(inlines->shared);
	inlines->dwarf = inlines->shared = NULL;
	elf_file_close(&inlines->shared_file);
	vec_free(&inlines->ranges);
	vec_free(&inlines->texts);
}

static void free_table(struct inlines *inlines)
{
	for (size_t i = 0; i < MAX_INLINED; i++)
		vec_free(&inlines->levels[i]);
	intern_free(&inlines->names);
}

void inlines_free(struct inlines *inlines)
{
	if (!inlines)
		return;
	close_dwarf(inlines);
	free_table(inlines);
	free(inlines);
}

/* libdw does not check that a string ends before its section does. */
static const char *checked(const struct inlines *inlines, const char *name)
{
	vec_for_each(text, &inlines->texts) {
		uintptr_t offset = (uintptr_t)name - (uintptr_t)text->d_buf;

		if (offset < text->d_size)
			return elf_string(text, offset);
	}
	return NULL;
}

/* A mangled name has the class or the module in it. C's may be an internal alias, __GI_read. */
static const char *name_of(const struct inlines *inlines, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

	name = checked(inlines, name);
	return name && text_in_list(name, "_Z* _R*") ? name : checked(inlines, dwarf_diename(die));
}

static bool is_code(int tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
	       tag == DW_TAG_lexical_block;
}

static const struct range *range_at(const struct inlines *inlines, uint64_t address)
{
	const struct range *range = vec_floor(&inlines->ranges, address);

	return range && address < range->end ? range : NULL;
}

/* Gives whether a child of @parent holds the address. */
/* NOLINTNEXTLINE(misc-no-recursion): to MAX_NESTING at most. */
static bool descend(struct search *search, Dwarf_Die *parent, int depth)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || dwarf_child(parent, &die))
		return false;
	do {
		int tag = dwarf_tag(&die);

		if (is_code(tag) && dwarf_haspc(&die, search->address) > 0) {
			const char *name = tag == DW_TAG_inlined_subroutine
						   ? name_of(search->inlines, &die)
						   : NULL;

			if (name && search->count < MAX_INLINED)
				search->names[search->count++] = name;
			descend(search, &die, depth + 1);
			return true;
		}
		if (tag == DW_TAG_namespace && descend(search, &die, depth + 1))
			return true;
	} while (visit(search->inlines, &search->walk, MAX_VISITS) && !dwarf_siblingof(&die, &die));
	return false;
}

/*
 * Gives the number of @die's ranges, or -ENOMEM. With a @name, they become spans. Several units may
 * describe the same template's code, so a range counts only for the unit that range_at() gives.
 */
static int pack_ranges(struct packing *packing, Dwarf_Die *die, const char *name, size_t level)
{
	struct inlines *inlines = packing->inlines;
	int count = 0, id = name ? intern_add(&inlines->names, name, strlen(name)) : 0;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; id >= 0 && visit(inlines, &packing->walk, MAX_VISITS) &&
			       (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		const struct range *range = range_at(inlines, start);

		if (start >= end || !range || range->unit != packing->unit)
			continue;
		count++;
		if (name &&
		    vec_add(&inlines->levels[level], ((struct span){ start, end - start, id })))
			return -ENOMEM;
	}
	return id < 0 ? id : count;
}

/* Each offset into one long string is another name, so a small file can have a GiB of them. */
static bool may_pack_more(struct packing *packing)
{
	return visit(packing->inlines, &packing->walk, MAX_VISITS) &&
	       packing->inlines->names.words.count * sizeof(uint64_t) <= MAX_PACKED_INFO;
}

/* NOLINTNEXTLINE(misc-no-recursion): to MAX_NESTING at most. */
static bool pack_children(struct packing *packing, Dwarf_Die *parent, int depth, size_t level)
{
	Dwarf_Die die;

	if (depth == MAX_NESTING || level == MAX_INLINED || dwarf_child(parent, &die))
		return true;
	do {
		int tag = dwarf_tag(&die);
		const char *name =
			tag == DW_TAG_inlined_subroutine ? name_of(packing->inlines, &die) : NULL;
		int held = is_code(tag) ? pack_ranges(packing, &die, name, level)
					: tag == DW_TAG_namespace;

		if (held < 0 || !may_pack_more(packing) ||
		    (held && !pack_children(packing, &die, depth + 1, level + !!name)))
			return false;
	} while (!dwarf_siblingof(&die, &die));
	return true;
}

bool inlines_is_packed(const struct inlines *inlines)
{
	return inlines && !inlines->dwarf;
}

bool inlines_pack(struct inlines *inlines)
{
	struct packing packing = { .inlines = inlines };
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;

	if (!inlines || inlines->info_size > MAX_PACKED_INFO)
		return false;
	while (!dwarf_get_units(inlines->dwarf, unit, &unit, NULL, NULL, &top, NULL)) {
		packing.unit = dwarf_dieoffset(&top);
		if (!may_pack_more(&packing) ||
		    (is_whole_unit(&top) && !pack_children(&packing, &top, 0, 0))) {
			free_table(inlines);
			return false;
		}
	}
	for (size_t i = 0; i < MAX_INLINED; i++)
		vec_sort(&inlines->levels[i], compare_leading_u64);
	close_dwarf(inlines);
	return true;
}

static size_t packed_at(const struct inlines *inlines, uint64_t address, const char **names)
{
	size_t count;

	for (count = 0; count < MAX_INLINED; count++) {
		const struct span *span = vec_floor(&inlines->levels[count], address);

		if (!span || address - span->start >= span->size)
			break;
		names[count] = intern_get(&inlines->names, span->name);
	}
	return count;
}

size_t inlines_at(struct inlines *inlines, uint64_t address, const char *names[MAX_INLINED])
{
	const struct range *range = inlines ? range_at(inlines, address) : NULL;
	struct search search = { inlines, address, names, 0, {} };
	Dwarf_Die unit;

	if (inlines_is_packed(inlines))
		return packed_at(inlines, address, names);
	if (range && !inlines->is_too_slow && dwarf_offdie(inlines->dwarf, range->unit, &unit))
		descend(&search, &unit, 0);
	return search.count;
}

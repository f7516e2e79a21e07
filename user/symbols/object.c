// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/object.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "symbols/debugfile.h"
#include "symbols/functions.h"
#include "symbols/inlines.h"
#include "symbols/name.h"
#include "symbols/spots.h"
#include "symbols/x86.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/intern.h"
#include "util/text.h"

/* sizeof(VirtQueueElement). Most of QEMU's 30 calls of the pop ask for that, and a disk's for more.
 */
#define BARE_ELEMENT 56
/* Unused symbols are kept this many times as long as reading them took, and at least so long. */
#define KEEP_FACTOR 50
#define MIN_KEEP_NS (2 * NS_PER_S)
#define MAX_ANSWERS 8192

/* A QEMU with no modules, such as Proxmox's, exports no function. Its trace events' formats remain.
 */
static const struct {
	const char *name;
	const char *format;
} traced_functions[] = {
	{ "virtqueue_pop", "virtqueue_pop vq %p elem %p " },
	{ "virtqueue_fill", "virtqueue_fill vq %p elem %p " },
};

struct segment {
	uint64_t offset;
	uint64_t size;
	uint64_t address;
};

/* The frames of one address: @count entries of @names. All but the first @real are inlined. */
struct answer {
	uint32_t first;
	uint16_t count;
	uint16_t real;
};

struct object {
	char name[NAME_MAX + 1];
	struct elf_file file, debug, mini;
	off_t size; /* 0 unless it is an ELF file with a descriptor */
	vec(struct segment) segments;
	vec(uint64_t) uprobes; /* addresses: their own, and where they jump to */

	/* Read when first needed: most of a process's libraries are never sampled. */
	bool loaded, is_used;
	uint64_t used_at, cost_ns;
	struct symtab symtab;
	struct functions functions;
	struct inlines *inlines;			    /* stays if it is packed */
	struct symbol traced[ARRAY_SIZE(traced_functions)]; /* each has a name once it was sought */
	map(struct references) pop_returns;		    /* by the pop's address */

	/* These outlast the tables above, so only a new address has those read again. */
	map(struct answer) answers; /* by address */
	vec(uint32_t) names;
	struct intern strings;
};

static int read_segments(struct object *object)
{
	GElf_Phdr header;

	for (int i = 0; object->file.elf && gelf_getphdr(object->file.elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && header.p_flags & PF_X &&
		    vec_add(&object->segments,
			    ((struct segment){ header.p_offset, header.p_filesz, header.p_vaddr })))
			return -ENOMEM;
	}
	return 0;
}

static void forget_answers(struct object *object)
{
	map_free(&object->answers);
	vec_free(&object->names);
	intern_free(&object->strings);
}

void object_find_debug_file(struct object *object, const char *root, const char *path)
{
	GElf_Shdr header;

	if (object->file.elf && !object->debug.elf && !object->loaded &&
	    !elf_find_section(&object->file, ".debug_info", &header) &&
	    debugfile_find(&object->file, root, path, &object->debug))
		forget_answers(object);
}

/* The debug file is found now, while the process and its root are still there. */
static int create(struct elf_file *file, const char *root, const char *path, struct object **out)
{
	struct object *object = calloc(1, sizeof(*object));
	struct stat status;

	if (!object) {
		elf_file_close(file);
		return -ENOMEM;
	}
	object->file = *file;
	if (file->elf && file->fd >= 0 && !fstat(file->fd, &status))
		object->size = status.st_size;
	text_copy(object->name, sizeof(object->name), basename(path));
	object_find_debug_file(object, root, path);
	if (read_segments(object)) {
		object_free(object);
		return -ENOMEM;
	}
	*out = object;
	return 0;
}

int object_open(int fd, const char *root, const char *path, struct object **out)
{
	struct elf_file file;

	elf_file_from_fd(&file, fd);
	return create(&file, root, path, out);
}

int object_open_vdso(struct object **out)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + header->e_shnum * header->e_shentsize : 0;
	void *image = size ? malloc(size) : NULL;
	struct elf_file file;

	elf_file_from_image(&file, image ? memcpy(image, header, size) : NULL, size);
	return create(&file, "", "vdso", out);
}

static void unload(struct object *object)
{
	symtab_free(&object->symtab);
	functions_free(&object->functions);
	if (!inlines_is_packed(object->inlines)) {
		inlines_free(object->inlines);
		object->inlines = NULL;
	}
	elf_file_close(&object->mini);
	object->loaded = false;
	object->cost_ns = 0;
}

/* Frees what libelf has read. Nothing may point into that. */
static void drop_sections(struct object *object)
{
	elf_file_drop_sections(&object->debug);
	if (!elf_file_drop_sections(&object->file))
		object->size = 0;
}

bool object_unload_if_idle(struct object *object, uint64_t now)
{
	if (object->is_used)
		object->used_at = now;
	object->is_used = false;
	if (!object->loaded ||
	    now - object->used_at < MAX(MIN_KEEP_NS, KEEP_FACTOR * object->cost_ns))
		return false;
	unload(object);
	drop_sections(object);
	return true;
}

void object_free(struct object *object)
{
	if (!object)
		return;
	unload(object);
	inlines_free(object->inlines);
	forget_answers(object);
	map_free(&object->pop_returns);
	elf_file_close(&object->debug);
	vec_free(&object->segments);
	vec_free(&object->uprobes);
	elf_file_close(&object->file);
	free(object);
}

bool object_is_file(const struct object *object, int fd, off_t size)
{
	return size && size == object->size && file_shares_pages(object->file.fd, fd) > 0;
}

bool object_is_unique(const struct object *object)
{
	return object_is_file(object, object->file.fd, object->size);
}

/* A mapping starts at a page, which may be before its segment does. */
uint64_t object_address(const struct object *object, uint64_t offset)
{
	vec_for_each(segment, &object->segments) {
		if (offset < segment->offset + segment->size)
			return offset - segment->offset + segment->address;
	}
	return offset;
}

/* makecontext() is in libc, or in an executable that is linked statically. */
int object_unwind_table(const struct object *object, struct unwind_table *table)
{
	GElf_Shdr header;
	bool has_libc = text_in_list(object->name, "libc.* libc-*") ||
			!elf_find_section(&object->file, ".gnu.version", &header);

	return unwind_table_build(&object->file, has_libc, table);
}

static int load_inlines(struct object *object)
{
	int err =
		inlines_open(object->debug.elf ? &object->debug : &object->file, &object->inlines);

	if (inlines_pack(object->inlines))
		drop_sections(object);
	return err;
}

static int load(struct object *object)
{
	int err = object->inlines ? 0 : load_inlines(object);

	object->loaded = true;
	if (!err)
		err = functions_load(&object->functions, &object->file);
	if (!err)
		err = symtab_add(&object->symtab, &object->file);
	if (!err && (object->debug.elf || debugfile_unpack_mini(&object->file, &object->mini)))
		err = symtab_add(&object->symtab,
				 object->debug.elf ? &object->debug : &object->mini);
	return err;
}

static int use(struct object *object)
{
	uint64_t start;
	int err;

	object->is_used = true;
	if (object->loaded)
		return 0;
	start = clock_own_cpu();
	err = load(object);
	object->cost_ns = clock_own_cpu() - start;
	return err;
}

void object_path(const struct object *object, char path[OBJECT_PATH_SIZE])
{
	snprintf(path, OBJECT_PATH_SIZE, "/proc/self/fd/%d", object->file.fd);
}

static int note_uprobe(struct object *object, uint64_t address)
{
	return vec_find(known, &object->uprobes, *known == address)
		       ? 0
		       : vec_add(&object->uprobes, address);
}

/* 0 if the file has no code there. */
static uint64_t offset_of(const struct object *object, uint64_t address)
{
	vec_for_each(segment, &object->segments) {
		if (address - segment->address < segment->size)
			return address - segment->address + segment->offset;
	}
	return 0;
}

static int take_spot(struct object *object, const struct spot *spot, uint64_t *offset)
{
	*offset = offset_of(object, spot->at);
	if (!*offset)
		return -ENOENT;
	return note_uprobe(object, spot->at) ? -ENOMEM : note_uprobe(object, spot->jumps_to);
}

static const struct symbol *find_traced(struct object *object, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(traced_functions); i++) {
		struct symbol *symbol = &object->traced[i];
		const struct function *function;

		if (strcmp(name, traced_functions[i].name) != 0)
			continue;
		if (!symbol->name) {
			symbol->name = traced_functions[i].name;
			function = references_user_of(&object->file, &object->functions,
						      traced_functions[i].format);
			symbol->start = function ? function->start : 0;
			symbol->size = function ? function->size : 0;
		}
		return symbol->size ? symbol : NULL;
	}
	return NULL;
}

/*
 * A debug file may come from another container, so its symbol counts only if the file's own
 * .eh_frame has a function there.
 */
static const struct symbol *find_function(struct object *object, const char *name)
{
	const struct symbol *symbol = symtab_by_name(&object->symtab, name);
	const struct function *function =
		symbol ? functions_find(&object->functions, symbol->start) : NULL;

	if (!symbol)
		return find_traced(object, name);
	return !object->debug.elf || (function && function->start == symbol->start) ? symbol : NULL;
}

bool object_has_function(struct object *object, const char *name)
{
	return !use(object) && find_function(object, name);
}

int object_probe_entry(struct object *object, const char *name, unsigned int arguments,
		       uint64_t *offset)
{
	int err = use(object);
	const struct symbol *symbol = find_function(object, name);
	struct spot spot;

	if (!err)
		err = symbol ? spot_at_entry(&object->file, symbol, arguments, &spot) : -ENOENT;
	return err ? err : take_spot(object, &spot, offset);
}

int object_probe_return(struct object *object, const char *name, uint64_t returns_to,
			uint64_t *offset)
{
	int err = use(object);
	struct spot spot;

	if (!err)
		err = spot_after_call(&object->file, find_function(object, name),
				      object_address(object, returns_to), name, &spot);
	return err ? err : take_spot(object, &spot, offset);
}

int object_pop_returns(struct object *object, const char *name, const struct references **returns)
{
	int err = use(object);
	const struct symbol *pop = find_function(object, name);
	struct references *found;

	if (err || !pop)
		return err ? err : -ENOENT;
	*returns = map_get(&object->pop_returns, &pop->start, sizeof(pop->start));
	if (*returns)
		return 0;
	*returns = found = map_put(&object->pop_returns, &pop->start, sizeof(pop->start));
	if (!found)
		return -ENOMEM;
	references_to_function(&object->file, &object->functions, pop->start, BARE_ELEMENT, found);
	for (size_t i = 0; i < found->count; i++)
		found->ends[i] = offset_of(object, found->ends[i]);
	return 0;
}

int object_find_function(struct object *object, const char *name, uint64_t *address)
{
	int err = use(object);
	const struct symbol *symbol = err ? NULL : find_function(object, name);

	if (symbol)
		*address = symbol->start;
	return err || symbol ? err : -ENOENT;
}

bool object_follows_uprobe(const struct object *object, uint64_t offset)
{
	return vec_find(uprobe, &object->uprobes,
			object_address(object, offset) - *uprobe <= LONGEST_INSTRUCTION);
}

static int add_name(struct object *object, const char *name)
{
	int id = intern_add(&object->strings, name, strlen(name));

	return id < 0 ? id : vec_add(&object->names, id);
}

static int add_symbol(struct object *object, const char *symbol)
{
	char name[NAME_SIZE];

	name_readable(symbol, name);
	return add_name(object, name);
}

static int add_unnamed(struct object *object, const struct function *function)
{
	uint64_t jumper =
		function ? functions_only_jumper(&object->functions, &object->file, function) : 0;
	const struct symbol *stub = jumper ? symtab_find(&object->symtab, jumper) : NULL;
	char name[sizeof(object->name) + 32];

	if (stub && add_symbol(object, stub->name))
		return -ENOMEM;
	if (function)
		snprintf(name, sizeof(name), "[%s+0x%" PRIx64 "]", object->name, function->start);
	else
		snprintf(name, sizeof(name), "[%s]", object->name);
	return add_name(object, name);
}

static int look_up(struct object *object, uint64_t address, struct answer *answer)
{
	const struct function *function = functions_find(&object->functions, address);
	const struct symbol *symbol = symtab_find(&object->symtab, address);
	const char *inlined[MAX_INLINED];
	size_t count = inlines_at(object->inlines, address, inlined);
	int err;

	/* Assembly often has a symbol with no size. */
	if (!symbol && function) {
		symbol = symtab_find(&object->symtab, function->start);
		symbol = symbol && !symbol->size ? symbol : NULL;
	}
	answer->first = object->names.count;
	err = symbol ? add_symbol(object, symbol->name) : add_unnamed(object, function);
	answer->real = object->names.count - answer->first;
	for (size_t i = 0; !err && i < count; i++)
		err = add_symbol(object, inlined[i]);
	answer->count = err ? 0 : object->names.count - answer->first;
	return err;
}

int object_frames(struct object *object, uint64_t address, object_visitor visit, void *arg)
{
	struct answer *answer;
	int err = 0;

	if (object->answers.values.count >= MAX_ANSWERS)
		forget_answers(object);
	answer = map_put(&object->answers, &address, sizeof(address));
	if (!answer)
		return -ENOMEM;
	if (!answer->count) {
		err = use(object);
		err = err ? err : look_up(object, address, answer);
	}
	for (size_t i = 0; !err && i < answer->count; i++)
		err = visit(intern_get(&object->strings, object->names.at[answer->first + i]),
			    i >= answer->real, arg);
	return err;
}

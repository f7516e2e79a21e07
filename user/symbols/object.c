// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/object.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>

#include "symbols/ehframe.h"
#include "symbols/name.h"
#include "symbols/symtab.h"
#include "util/text.h"

struct segment {
	uint64_t offset;
	uint64_t size;
	uint64_t address;
};

struct function {
	uint64_t start;
	uint64_t size;
};

struct object {
	char name[NAME_MAX + 1];
	struct elf_file file;
	vec(struct segment) segments;
	/* Read when first needed: most of a process's libraries are never sampled. */
	bool loaded;
	struct symtab symtab;
	vec(struct function) functions;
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

static int create(struct elf_file *file, const char *path, struct object **out)
{
	struct object *object = calloc(1, sizeof(*object));

	if (!object) {
		elf_file_close(file);
		return -ENOMEM;
	}
	object->file = *file;
	text_copy(object->name, sizeof(object->name), text_basename(path));
	if (read_segments(object)) {
		object_free(object);
		return -ENOMEM;
	}
	*out = object;
	return 0;
}

int object_open(int fd, const char *path, struct object **out)
{
	struct elf_file file;

	elf_file_from_fd(&file, fd);
	return create(&file, path, out);
}

int object_open_vdso(struct object **out)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + header->e_shnum * header->e_shentsize : 0;
	void *image = size ? malloc(size) : NULL;
	struct elf_file file;

	elf_file_from_image(&file, image ? memcpy(image, header, size) : NULL, size);
	return create(&file, "vdso", out);
}

void object_free(struct object *object)
{
	if (!object)
		return;
	symtab_free(&object->symtab);
	vec_free(&object->functions);
	vec_free(&object->segments);
	elf_file_close(&object->file);
	free(object);
}

bool object_address(const struct object *object, uint64_t offset, uint64_t *address)
{
	vec_for_each(segment, &object->segments) {
		if (offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	*address = offset;
	return false;
}

static int add_function(const struct ehframe_entry *entry, void *arg)
{
	struct object *object = arg;

	return vec_add(&object->functions, ((struct function){ entry->start, entry->size }));
}

static int load(struct object *object)
{
	GElf_Shdr header;
	Elf_Data *frames = elf_named_section(&object->file, ".eh_frame", &header);
	int err = frames ? ehframe_walk(frames, header.sh_addr, add_function, object) : 0;

	object->loaded = true;
	vec_sort(&object->functions, compare_leading_u64);
	return err ? err : symtab_add(&object->symtab, &object->file);
}

int object_find_function(struct object *object, const char *name, char path[OBJECT_PATH_SIZE],
			 uint64_t *offset)
{
	int err = object->loaded ? 0 : load(object);
	const struct symbol *symbol = symtab_by_name(&object->symtab, name);

	if (err || !symbol)
		return err ? err : -ENOENT;
	snprintf(path, OBJECT_PATH_SIZE, "/proc/self/fd/%d", object->file.fd);
	vec_for_each(segment, &object->segments) {
		*offset = symbol->start - segment->address + segment->offset;
		if (symbol->start - segment->address < segment->size)
			return 0;
	}
	return -ENOENT;
}

int object_frames(struct object *object, uint64_t address, object_visitor visit, void *arg)
{
	int err = object->loaded ? 0 : load(object);
	const struct function *function = vec_floor(&object->functions, address);
	const struct symbol *symbol = symtab_find(&object->symtab, address);
	char name[4096];

	if (err)
		return err;
	if (function && address - function->start >= function->size)
		function = NULL;

	if (symbol) {
		text_copy(name, sizeof(name), symbol->name);
		name_strip(name);
	} else if (function) {
		snprintf(name, sizeof(name), "[%s+0x%" PRIx64 "]", object->name, function->start);
	} else {
		snprintf(name, sizeof(name), "[%s]", object->name);
	}
	return visit(name, false, arg);
}

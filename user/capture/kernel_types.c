// SPDX-License-Identifier: BSD-2-Clause
#include "capture/kernel_types.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"
#include "util/vec.h"

#define BUCKETS 8192

struct named_type {
	uint32_t id;
	uint32_t next; /* in its bucket */
};

struct kernel_types {
	struct btf *btf;
	struct kernel_types *base; /* a module's */
	unsigned int users;
	vec(struct named_type) named;
	uint32_t buckets[BUCKETS]; /* these and each next are an index of @named plus 1, or 0 */
};

static struct kernel_types *vmlinux;

/* CO-RE ignores a name's flavour, which starts with three underscores. */
static size_t length_without_flavour(const char *name)
{
	size_t length = *name != '\0';

	while (name[length] &&
	       (name[length] != '_' || name[length + 1] != '_' || name[length + 2] != '_'))
		length++;
	return length;
}

static uint32_t bucket_of(const char *name)
{
	uint32_t hash = 0;

	for (size_t i = length_without_flavour(name); i--;)
		hash = hash * 31 + (unsigned char)name[i];
	return hash % BUCKETS;
}

static const char *name_of(const struct kernel_types *types, uint32_t id)
{
	return btf__name_by_offset(types->btf, btf__type_by_id(types->btf, id)->name_off);
}

/* Goes backwards, so that each bucket starts with its lowest id. */
static int index_names(struct kernel_types *types)
{
	uint32_t first = types->base ? btf__type_cnt(types->base->btf) : 1;

	for (uint32_t id = btf__type_cnt(types->btf); id-- > first;) {
		const struct btf_type *type = btf__type_by_id(types->btf, id);
		uint32_t *bucket;

		if (!type->name_off ||
		    !(btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type)))
			continue;
		bucket = &types->buckets[bucket_of(name_of(types, id))];
		if (vec_add(&types->named, ((struct named_type){ id, *bucket })))
			return -ENOMEM;
		*bucket = types->named.count;
	}
	return 0;
}

static void free_types(struct kernel_types *types)
{
	btf__free(types->btf);
	vec_free(&types->named);
	free(types);
}

/* Takes over @btf, which may be NULL with errno. */
static struct kernel_types *new_types(struct btf *btf, struct kernel_types *base)
{
	struct kernel_types *types = btf ? calloc(1, sizeof(*types)) : NULL;

	if (!types) {
		btf__free(btf);
		return NULL;
	}
	types->btf = btf;
	types->base = base;
	types->users = 1;
	if (!index_names(types))
		return types;
	free_types(types);
	errno = ENOMEM;
	return NULL;
}

/* sysfs gives a page for each read(). From Linux 6.16 the file can be mapped instead. */
static struct btf *parse_vmlinux(void)
{
	int fd = open(BTF_DIRECTORY "/vmlinux", O_RDONLY | O_CLOEXEC);
	void *bytes = MAP_FAILED;
	struct stat status;
	struct btf *btf;

	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status))
		bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (bytes == MAP_FAILED)
		return btf__parse_raw(BTF_DIRECTORY "/vmlinux");
	btf = btf__new(bytes, status.st_size);
	munmap(bytes, status.st_size);
	return btf;
}

struct kernel_types *kernel_types_open(void)
{
	if (vmlinux)
		vmlinux->users++;
	else
		vmlinux = new_types(parse_vmlinux(), NULL);
	return vmlinux;
}

struct kernel_types *kernel_types_open_module(const char *module)
{
	struct kernel_types *base = kernel_types_open(), *types;
	char path[PATH_MAX];

	if (!base)
		return NULL;
	snprintf(path, sizeof(path), BTF_DIRECTORY "/%s", module);
	types = new_types(btf__parse_raw_split(path, base->btf), base);
	return types ? types : base;
}

void kernel_types_close(struct kernel_types *types)
{
	while (types && !--types->users) {
		struct kernel_types *base = types->base;

		if (types == vmlinux)
			vmlinux = NULL;
		free_types(types);
		types = base;
	}
}

const struct btf *kernel_types_btf(const struct kernel_types *types)
{
	return types->btf;
}

uint32_t kernel_types_next_namesake(const struct kernel_types *types, const char *name,
				    uint32_t *cursor)
{
	uint32_t at = *cursor ? types->named.at[*cursor - 1].next : types->buckets[bucket_of(name)];
	size_t length = length_without_flavour(name);

	for (; at; at = types->named.at[at - 1].next) {
		const char *other = name_of(types, types->named.at[at - 1].id);

		if (length_without_flavour(other) == length && !memcmp(other, name, length)) {
			*cursor = at;
			return types->named.at[at - 1].id;
		}
	}
	return 0;
}

static uint32_t find_in_index(const struct kernel_types *types, const char *name, uint32_t kind)
{
	uint32_t cursor = 0, id;

	while ((id = kernel_types_next_namesake(types, name, &cursor))) {
		if (btf_kind(btf__type_by_id(types->btf, id)) == kind &&
		    !strcmp(name_of(types, id), name))
			break;
	}
	return id;
}

uint32_t kernel_types_find(const struct kernel_types *types, const char *name, uint32_t kind)
{
	int id;

	if (kind == BTF_KIND_FUNC) {
		id = btf__find_by_name_kind(types->btf, name, kind);
		return id < 0 ? 0 : id;
	}
	id = types->base ? find_in_index(types->base, name, kind) : 0;
	return id ? (uint32_t)id : find_in_index(types, name, kind);
}

uint32_t kernel_types_tracepoint(const struct kernel_types *types, const char *name)
{
	char type[64];

	snprintf(type, sizeof(type), "btf_trace_%s", name);
	return kernel_types_find(types, type, BTF_KIND_TYPEDEF);
}

/* Gives the member's type, or a negative number. It may be in an anonymous struct or union. */
/* NOLINTNEXTLINE(misc-no-recursion): the kernel has checked that its types nest only so deep. */
static int find_member(const struct btf *btf, int id, const char *name, uint32_t *bit,
		       uint32_t *bits)
{
	const struct btf_type *type = btf__type_by_id(btf, btf__resolve_type(btf, id));

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = btf_members(type) + i;
		const char *own = btf__name_by_offset(btf, member->name_off);
		int found = *own ? -1 : find_member(btf, member->type, name, bit, bits);

		if (!strcmp(own, name)) {
			found = member->type;
			*bits = btf_member_bitfield_size(type, i);
			if (!*bits)
				*bits = 8 * btf__resolve_size(btf, member->type);
		}
		if (found >= 0) {
			*bit += btf_member_bit_offset(type, i);
			return found;
		}
	}
	return -1;
}

bool kernel_types_field(const struct kernel_types *types, const char *path, uint32_t *bit,
			uint32_t *bits)
{
	char copy[128], *rest = copy;
	int id;

	text_copy(copy, sizeof(copy), path);
	id = kernel_types_find(types, strsep(&rest, "."), BTF_KIND_STRUCT);
	for (*bit = 0; id > 0 && rest;)
		id = find_member(types->btf, id, strsep(&rest, "."), bit, bits);
	if (id <= 0)
		*bit = *bits = 0;
	return id > 0;
}

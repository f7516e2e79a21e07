// SPDX-License-Identifier: BSD-2-Clause
#include "capture/used_types.h"

#include <bpf/btf.h>
#include <stdlib.h>

#include "capture/kernel_types.h"

struct copier {
	const struct btf *from;
	struct btf *to;
	uint32_t *ids; /* in @to, by the id in @from; 0 until it is copied */
	int err;
};

static bool can_be_relocated(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

/* Adding a type may move the others. */
static struct btf_type *copy_of(const struct copier *copier, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(copier->to, copier->ids[id]);
}

/* No relocation goes through a pointer, so each points to void. Gives the copy's id. */
/* NOLINTNEXTLINE(misc-no-recursion): the kernel has checked that its types nest only so deep. */
static uint32_t copy_type(struct copier *copier, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(copier->from, id);
	uint32_t inner;
	int added;

	if (!id || copier->err || copier->ids[id])
		return copier->ids[id];
	added = btf__add_type(copier->to, copier->from, type);
	if (added < 0) {
		copier->err = added;
		return 0;
	}
	copier->ids[id] = added;
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		inner = copy_type(copier, btf_members(type)[i].type);
		btf_members(copy_of(copier, id))[i].type = inner;
	}
	if (btf_is_array(type)) {
		inner = copy_type(copier, btf_array(type)->type);
		btf_array(copy_of(copier, id))->type = inner;
		inner = copy_type(copier, btf_array(type)->index_type);
		btf_array(copy_of(copier, id))->index_type = inner;
	} else if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type)) {
		inner = btf_is_ptr(type) ||
					btf_is_func_proto(btf__type_by_id(copier->from, type->type))
				? 0
				: copy_type(copier, type->type);
		copy_of(copier, id)->type = inner;
	}
	return added;
}

struct btf *used_types_of(const struct kernel_types *kernel, const struct btf *own)
{
	struct copier copier = { .from = kernel_types_btf(kernel), .to = btf__new_empty() };

	copier.ids = calloc(btf__type_cnt(copier.from), sizeof(*copier.ids));
	copier.err = !copier.to || !copier.ids;
	for (uint32_t id = 1; !copier.err && id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);
		const char *name = btf__name_by_offset(own, type->name_off);
		uint32_t cursor = 0, namesake;

		while (can_be_relocated(type) &&
		       (namesake = kernel_types_next_namesake(kernel, name, &cursor)))
			copy_type(&copier, namesake);
	}
	free(copier.ids);
	if (!copier.err)
		return copier.to;
	btf__free(copier.to);
	return NULL;
}

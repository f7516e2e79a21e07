#include "capture/kernel_types.h"

#include <bpf/btf.h>

#include "unit.h"

/* libbpf's search is slow, so it checks only one type in so many. */
#define STRIDE 701

static struct kernel_types *open_or_skip(void)
{
	struct kernel_types *types = kernel_types_open();

	if (!types)
		skip();
	return types;
}

TEST(the_index_finds_what_libbpf_finds)
{
	struct kernel_types *types = open_or_skip();
	const struct btf *btf = kernel_types_btf(types);
	size_t named = 0;

	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf__name_by_offset(btf, type->name_off);
		uint32_t cursor = 0, found;

		if (!*name ||
		    !(btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type)))
			continue;
		while ((found = kernel_types_next_namesake(types, name, &cursor)) && found != id)
			;
		assert_int_equal(found, id);
		if (named++ % STRIDE == 0)
			assert_int_equal(kernel_types_find(types, name, btf_kind(type)),
					 btf__find_by_name_kind(btf, name, btf_kind(type)));
	}
	assert_true(named > STRIDE);
	assert_int_equal(kernel_types_find(types, "sk_buff", BTF_KIND_UNION), 0);
	assert_int_equal(kernel_types_find(types, "", BTF_KIND_STRUCT), 0);
	kernel_types_close(types);
}

TEST(a_flavour_is_a_namesake_but_another_name)
{
	struct kernel_types *types = open_or_skip();
	uint32_t id = kernel_types_find(types, "sk_buff", BTF_KIND_STRUCT);

	assert_int_not_equal(id, 0);
	assert_int_equal(kernel_types_next_namesake(types, "sk_buff___old", &(uint32_t){ 0 }), id);
	assert_int_equal(kernel_types_find(types, "sk_buff___old", BTF_KIND_STRUCT), 0);
	kernel_types_close(types);
}

TEST(an_absent_module_has_the_types_of_vmlinux_and_outlives_its_other_users)
{
	struct kernel_types *vmlinux = open_or_skip();
	struct kernel_types *module = kernel_types_open_module("no_such_module");
	uint32_t bit, bits;

	assert_ptr_equal(module, vmlinux);
	kernel_types_close(vmlinux);
	assert_true(kernel_types_field(module, "list_head.prev", &bit, &bits));
	assert_int_equal(bit, 64);
	assert_int_equal(bits, 64);
	assert_false(kernel_types_field(module, "list_head.third", &bit, &bits));
	assert_false(kernel_types_field(module, "no_such_struct.next", &bit, &bits));
	kernel_types_close(module);
}

RUN(CASE(the_index_finds_what_libbpf_finds), CASE(a_flavour_is_a_namesake_but_another_name),
    CASE(an_absent_module_has_the_types_of_vmlinux_and_outlives_its_other_users))

// SPDX-License-Identifier: BSD-2-Clause
#include "capture/reasons.h"

#include <bpf/btf.h>
#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "capture/kernel_types.h"
#include "util/log.h"
#include "util/text.h"

#define PREFIX "SKB_DROP_REASON_"
#define NOT_DROPS "SKB_NOT_DROPPED_YET SKB_CONSUMED"
/* A reason's upper bits name a subsystem, such as Open vSwitch, which has an enum of its own. */
#define SUBSYSTEM_SHIFT 16

static int add_names(struct drop_reasons *reasons, const struct btf *btf,
		     const struct btf_type *type, bool is_core)
{
	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_enum *member = btf_enum(type) + i;
		const char *text = btf__name_by_offset(btf, member->name_off);
		struct reason_name *name;

		/* A name such as __OVS_DROP_REASON only marks where a range starts. */
		if (!is_core && (member->val >> SUBSYSTEM_SHIFT <= 0 || text[0] == '_'))
			continue;
		name = map_put(&reasons->by_number, &member->val, sizeof(member->val));
		if (!name)
			return -ENOMEM;
		if (!name->text[0])
			text_copy(name->text, sizeof(name->text),
				  text + (text_starts(text, PREFIX) ? strlen(PREFIX) : 0));
	}
	return 0;
}

static int add_enums(struct drop_reasons *reasons, const struct btf *btf)
{
	const struct btf *base = btf__base_btf(btf);
	int err = 0;

	for (uint32_t id = base ? btf__type_cnt(base) : 1; !err && id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name =
			btf_is_enum(type) ? btf__name_by_offset(btf, type->name_off) : "";

		if (text_ends(name, "_drop_reason"))
			err = add_names(reasons, btf, type, !strcmp(name, "skb_drop_reason"));
	}
	return err;
}

static int add_modules(struct drop_reasons *reasons)
{
	struct kernel_types *vmlinux = kernel_types_open();
	DIR *directory = vmlinux ? opendir(BTF_DIRECTORY) : NULL;
	int err = 0;

	for (const struct dirent *entry; !err && directory && (entry = readdir(directory));) {
		struct kernel_types *module;

		if (entry->d_name[0] == '.' || !strcmp(entry->d_name, "vmlinux"))
			continue;
		module = kernel_types_open_module(entry->d_name);
		err = module == vmlinux ? 0 : add_enums(reasons, kernel_types_btf(module));
		kernel_types_close(module);
	}
	if (directory)
		closedir(directory);
	kernel_types_close(vmlinux);
	return err;
}

int drop_reasons_load(struct drop_reasons *reasons)
{
	struct kernel_types *vmlinux = kernel_types_open();
	int err;

	if (!vmlinux)
		return log_error(-errno, "cannot read the kernel's BTF: %m");
	err = add_enums(reasons, kernel_types_btf(vmlinux));
	if (!reasons->by_number.values.count)
		log_info("this kernel gives no reasons for drops, so only their stacks are shown");
	kernel_types_close(vmlinux);
	return err;
}

void drop_reasons_free(struct drop_reasons *reasons)
{
	map_free(&reasons->by_number);
}

bool drop_reasons_have(const struct drop_reasons *reasons, const char *name)
{
	vec_for_each(known, &reasons->by_number.values) {
		if (!strcmp(known->text, name))
			return true;
	}
	return false;
}

/* The modules are read when a number is new, since one can be loaded at any time. */
bool drop_reason_name(struct drop_reasons *reasons, uint32_t number, struct reason_name *name)
{
	struct reason_name *known = map_get(&reasons->by_number, &number, sizeof(number));

	if (!known && reasons->by_number.values.count && !add_modules(reasons))
		known = map_put(&reasons->by_number, &number, sizeof(number));
	if (known && !known->text[0])
		snprintf(known->text, sizeof(known->text), "0x%x", number);
	*name = known ? *known : (struct reason_name){};
	return !text_in_list(name->text, NOT_DROPS);
}

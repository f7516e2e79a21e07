// SPDX-License-Identifier: BSD-2-Clause
#include "capture/reasons.h"

#include <bpf/btf.h>
#include <stdio.h>
#include <string.h>

#include "util/log.h"
#include "util/text.h"

#define PREFIX "SKB_DROP_REASON_"
#define NOT_DROPS "SKB_NOT_DROPPED_YET SKB_CONSUMED"

static int add_names(struct drop_reasons *reasons, const struct btf *btf,
		     const struct btf_type *type)
{
	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_enum *member = btf_enum(type) + i;
		const char *text = btf__name_by_offset(btf, member->name_off);
		struct reason_name *name =
			map_put(&reasons->by_number, &member->val, sizeof(member->val));

		if (!name)
			return -ENOMEM;
		if (!name->text[0])
			text_copy(name->text, sizeof(name->text),
				  text + (text_starts(text, PREFIX) ? strlen(PREFIX) : 0));
	}
	return 0;
}

int drop_reasons_load(struct drop_reasons *reasons)
{
	struct btf *btf = btf__load_vmlinux_btf();
	int id, err;

	if (!btf)
		return log_error(-errno, "cannot read the kernel's BTF: %m");
	id = btf__find_by_name_kind(btf, "skb_drop_reason", BTF_KIND_ENUM);
	err = id < 0 ? 0 : add_names(reasons, btf, btf__type_by_id(btf, id));
	if (id < 0)
		log_info("this kernel gives no reasons for drops, so only their stacks are shown");
	btf__free(btf);
	return err;
}

void drop_reasons_free(struct drop_reasons *reasons)
{
	map_free(&reasons->by_number);
}

/* Open vSwitch and Wi-Fi have reasons of their own, which stay numbers. */
bool drop_reason_name(const struct drop_reasons *reasons, uint32_t number, struct reason_name *name)
{
	const struct reason_name *known = map_get(&reasons->by_number, &number, sizeof(number));

	*name = known ? *known : (struct reason_name){};
	if (!known && reasons->by_number.values.count)
		snprintf(name->text, sizeof(name->text), "0x%x", number);
	return !text_in_list(name->text, NOT_DROPS);
}

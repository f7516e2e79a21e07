// SPDX-License-Identifier: BSD-2-Clause
#include "capture/rules.h"

#include <bpf/bpf.h>
#include <string.h>

#include "capture/kernel_types.h"
#include "capture/skeleton.h"
#include "capture/tables.h"

#define FIELD_ROW(ID, path, firewalls) { path, firewalls },
static const struct {
	const char *path;
	unsigned int firewalls;
} fields[FIELDS] = { FOR_EACH_FIELD(FIELD_ROW) };

int rules_layout(struct layout *layout)
{
	struct kernel_types *nft = kernel_types_open_module("nf_tables"), *legacy;

	*layout = (struct layout){};
	if (!nft)
		return -errno;
	legacy = kernel_types_open_module("x_tables");
	layout->knows[FIREWALL_NFT] = layout->knows[FIREWALL_LEGACY] = true;
	for (enum field field = 0; field < FIELDS; field++) {
		struct field_place *place = &layout->fields[field];

		if (kernel_types_field(fields[field].firewalls == FOR_LEGACY ? legacy : nft,
				       fields[field].path, &place->bit, &place->bits))
			continue;
		layout->knows[FIREWALL_NFT] &= !(fields[field].firewalls & FOR_NFT);
		layout->knows[FIREWALL_LEGACY] &= !(fields[field].firewalls & FOR_LEGACY);
	}
	/* Kernels have it in one or the other. */
	layout->knows[FIREWALL_NFT] &= layout->fields[FIELD_NET_GENERATION].bits ||
				       layout->fields[FIELD_PERNET_GENERATION].bits;
	kernel_types_close(legacy);
	kernel_types_close(nft);
	return 0;
}

static bool peek(void *arg, uint64_t address, void *to, size_t size)
{
	const struct nettrace_bpf *skeleton = arg;
	struct nt_peek *shared = &skeleton->bss->peeked;

	LIBBPF_OPTS(bpf_test_run_opts, once);
	shared->address = address;
	shared->size = size;
	shared->err = 0;
	if (bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.nt_peek), &once) || shared->err)
		return false;
	memcpy(to, address ? shared->bytes : (void *)&shared->address, size);
	return true;
}

int rules_read(struct rules *rules, const struct layout *layout, struct chains *chains,
	       struct ruleset *ruleset, enum reading reading)
{
	struct memory memory = { .layout = layout, .read = peek, .arg = rules->skeleton };
	uint64_t task;

	if (!peek(rules->skeleton, 0, &task, sizeof(task)))
		return -errno;
	return ruleset_read(ruleset, &memory, task, chains, reading);
}

int rules_publish(struct rules *rules, const struct layout *layout, const struct ruleset *ruleset)
{
	const struct field_place *at = layout->fields;

	rules->skeleton->bss->nft_offsets = (struct nt_nft_offsets){
		.chain_prev = at[FIELD_CHAIN_LIST].bit / 8 + sizeof(uint64_t),
		.chain_table = at[FIELD_CHAIN_TABLE].bit / 8,
		.chain_handle = at[FIELD_CHAIN_HANDLE].bit / 8,
		.chain_name = at[FIELD_CHAIN_NAME].bit / 8,
		.chain_blobs = { at[FIELD_CHAIN_BLOB_0].bit / 8, at[FIELD_CHAIN_BLOB_1].bit / 8 },
		.table_handle = at[FIELD_TABLE_HANDLE].bit / 8,
		.rule_handle_bit = at[FIELD_RULE_HANDLE].bit,
	};
	return tables_add_array(bpf_map__fd(rules->skeleton->maps.nt_rules), 0, ruleset->rows.at,
				sizeof(*ruleset->rows.at), ruleset->rows.count);
}

struct nt_rule_news *rules_news(struct rules *rules)
{
	return &rules->skeleton->bss->rule_news;
}

// SPDX-License-Identifier: BSD-2-Clause
/*
 * Finds the rule that a sample is in, or that dropped a packet. nft_do_chain() and ipt_do_table()
 * hold pointers into their rule, and some into others. Each pointer that lies in a row of the
 * loader's table adds to that row's weight, and the heaviest row wins. No pointer is followed.
 */
#include "firewall/search.h"
#include "core/pointers.h"

#define MAX_FRAMES_IN_RULE 24
/* From a tracepoint's arguments up to the caller of kfree_skb(). */
#define MAX_DROP_WORDS 64

/* Where in a candidate's row its pointers point. */
#define POINTS_AT_START 1
#define POINTS_INSIDE 2
#define POINTS_AT_DROP 4

struct rules_map {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE | BPF_F_INNER_MAP);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct nt_rule_row));
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct rules_map);
} nt_rules SEC(".maps");

struct nt_rule_news rule_news;
struct nt_nft_offsets nft_offsets;

int rules_weigh(__u32 slot, __u64 word);
int rules_weigh_saved(__u32 slot);
int rules_weigh_up_to(__u32 slot, __u64 at, __u64 inner, __u64 outer);
int rules_rank(__u32 slot, __u32 index);
int rules_check_guard(__u32 index);
int rules_changes(__u32 guards);
int rules_best_is_current(__u32 slot);

static __always_inline void ask_for_table(void)
{
	if (READ_ONCE(rule_news.stale))
		return;
	rule_news.stale = true;
	ring_doorbell();
}

static __always_inline void report_move(const struct nt_rule_row *rule)
{
	if (READ_ONCE(rule_news.moved))
		return;
	rule_news.moved = rule->address;
	ask_for_table();
}

/* Gives the bit of the guard's kind if it has changed, 0 if not, and -1 at the list's end. */
__noinline int rules_check_guard(__u32 index)
{
	void *table = array_at(&nt_rules, 0);
	const struct nt_rule_row *head = table ? array_at(table, 0) : NULL;
	struct nt_rule_row *guard = table && head ? array_at(table, 1 + head->count + index) : NULL;
	__u32 value;

	if (!guard || !guard->address || guard->kind > NT_ROW_NETNS)
		return -1;
	bpf_probe_read_kernel(&value, sizeof(value), (void *)guard->address);
	if (value == guard->value)
		return 0;
	if (value != guard->reported) {
		guard->reported = value;
		ask_for_table();
	}
	return 1 << guard->kind;
}

/* A bit for each kind of a namespace's guards that has changed. Each wakes the loader once. */
__noinline int rules_changes(__u32 guards)
{
	int changes = 0;

	for (__u32 i = 0; i < NT_MAX_GUARDS; i++) {
		int change = rules_check_guard(guards + i);

		if (change < 0)
			return changes;
		changes |= change;
	}
	return -1;
}

/*
 * A blob is the chain's own while either generation points at it. The table is read only once the
 * chain is known to be alive.
 */
static __always_inline bool chain_holds(const struct nt_rule_row *owner)
{
	const struct nt_nft_offsets *at = &nft_offsets;
	__u64 chain = owner->address;
	union nt_identity identity = {
		.chain = { word_at(chain + at->chain_table), word_at(chain + at->chain_handle),
			   word_at(chain + at->chain_name), word_at(chain + at->chain_prev) % 8 }
	};

	return nt_identity_hash(&identity) == owner->value &&
	       (__u16)word_at(identity.chain.table + at->table_handle) == owner->table_handle &&
	       ((__u32)word_at(chain + at->chain_blobs[0]) == owner->blob ||
		(__u32)word_at(chain + at->chain_blobs[1]) == owner->blob);
}

static __always_inline bool owner_holds(const struct nt_rule_row *owner)
{
	union nt_identity name;

	if (owner->kind != NT_ROW_NAME)
		return owner->kind == NT_ROW_CHAIN ? chain_holds(owner)
						   : owner->kind == NT_ROW_OWNER;
	return !bpf_probe_read_kernel(&name, sizeof(name), (void *)owner->address) &&
	       nt_identity_hash(&name) == owner->value;
}

/* A chain's later blob can get the address of the one that the loader read. */
static __always_inline bool handle_holds(const struct nt_rule_row *rule)
{
	return !rule->id.rule ||
	       (__u32)(word_at(rule->address) >> nft_offsets.rule_handle_bit % 64) == rule->id.rule;
}

/*
 * Whether the winner's row is still true. A commit leaves other chains' rules where they are. But
 * the running rule may then be a new one, in no row, so a lone stray pointer must not win.
 */
__noinline int rules_best_is_current(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	void *table = array_at(&nt_rules, 0);
	const struct nt_rule_row *owner;
	const struct candidate *best;
	__u32 changes;

	if (!scratch || !table)
		return false;
	best = &scratch->rules.best;
	owner = array_at(table, best->row.owner);
	if (!owner)
		return false;
	scratch->rules.last_guards = owner->guards;
	changes = rules_changes(owner->guards);
	if (best->row.kind == NT_ROW_LEGACY || best->row.kind == NT_ROW_LEGACY_FIRST)
		changes &= ~(1 << NT_ROW_GENERATION);
	if (changes && (best->row.kind != NT_ROW_NFT || changes & 1 << NT_ROW_NETNS ||
			best->where < (POINTS_AT_START | POINTS_INSIDE)))
		return false;
	if (!owner_holds(owner)) {
		if (!changes)
			report_move(&best->row);
		return false;
	}
	if (best->row.kind != NT_ROW_NFT || handle_holds(&best->row))
		return true;
	report_move(&best->row);
	return false;
}

/*
 * nft_do_chain() holds its expression, and the starts of both its rule and the next. ipt_do_table()
 * holds the start of its rule, and keeps pointers into an earlier one until another has a match.
 */
static __always_inline __u32 weight_of(const struct nt_rule_row *row, __u64 word)
{
	bool is_at_start = word == row->address;

	if (row->kind == NT_ROW_NFT)
		return is_at_start ? 1 : 2;
	if (row->kind == NT_ROW_LEGACY && is_at_start)
		return 4;
	return row->kind == NT_ROW_LEGACY || row->kind == NT_ROW_LEGACY_FIRST;
}

__noinline int rules_weigh(__u32 slot, __u64 word)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	void *table = array_at(&nt_rules, 0);
	const struct nt_rule_row *head = table ? array_at(table, 0) : NULL, *row;
	struct rule_search *search;
	__u32 index;

	if (!scratch || !table || !head || (__s64)word >= 0)
		return 0;
	search = &scratch->rules;
	/* The verifier does not track a number in a map, and so checks each turn only once. */
	search->row = 0;
	/* A verifier that finds no trip count, as for a step that halves, makes a second pass. */
	for (__u64 bit = NT_RULE_ROW_BITS; bit--;) {
		index = READ_ONCE(search->row) + (1 << bit);
		row = index <= head->count ? array_at(table, index) : NULL;
		if (row && row->address <= word)
			WRITE_ONCE(search->row, index);
	}
	row = array_at(table, search->row);
	if (!row || word - row->address >= row->size)
		return 0;
	for (__u32 i = 0; i < MAX_CANDIDATES; i++) {
		struct candidate *candidate = &search->candidates[i];

		if (candidate->row.address && candidate->row.address != row->address)
			continue;
		candidate->row = *row;
		candidate->weight += weight_of(row, word);
		candidate->where |= word == row->address ? POINTS_AT_START : POINTS_INSIDE;
		if (word + row->drop_size == row->address + row->size)
			candidate->where |= POINTS_AT_DROP;
		break;
	}
	return 0;
}

__noinline int rules_weigh_saved(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);

	for (int i = 0; scratch && i < KEPT_REGISTERS; i++)
		rules_weigh(slot, scratch->saved.words[i]);
	return 0;
}

/* Of two rules of one chain that tie, the later is only the end of the earlier. */
__noinline int rules_rank(__u32 slot, __u32 index)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	struct candidate *candidate, *best;
	__u64 at = index;

	barrier_var(at);
	if (!scratch || at >= MAX_CANDIDATES)
		return 0;
	candidate = &scratch->rules.candidates[at];
	best = &scratch->rules.best;
	if (candidate->weight == best->weight && candidate->row.id.chain != best->row.id.chain)
		best->row.id = (struct nt_rule_id){};
	else if (candidate->weight > best->weight ||
		 (candidate->weight == best->weight && candidate->row.address < best->row.address))
		*best = *candidate;
	return 0;
}

static __always_inline bool start_search(struct scratch *scratch)
{
	scratch->key.flags |= NT_KEY_FIREWALL;
	if (!READ_ONCE(rule_news.seen))
		rule_news.seen = true;
	__builtin_memset(scratch->rules.candidates, 0, sizeof(scratch->rules.candidates));
	scratch->rules.best = (struct candidate){};
	if (array_at(&nt_rules, 0))
		return true;
	ask_for_table();
	return false;
}

/* New rules are in no row. With no winner, the last winner's guards tell whether there are any. */
static __always_inline int end_search(__u32 slot, struct scratch *scratch)
{
	struct rule_search *search = &scratch->rules;

	for (__u32 i = 0; i < MAX_CANDIDATES; i++)
		rules_rank(slot, i);
	if (!search->best.row.id.chain)
		rules_changes(search->last_guards);
	else if (rules_best_is_current(slot))
		scratch->key.rule = search->best.row.id;
	return 0;
}

__noinline int rules_find_sampled(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);

	if (!config.paths || !scratch || !start_search(scratch))
		return 0;
	saved_start(scratch, scratch->scan.rules_depth);
	for (int i = 0; i < MAX_FRAMES_IN_RULE; i++) {
		rules_weigh_saved(slot);
		if (!saved_next(slot))
			break;
	}
	return end_search(slot, scratch);
}

/*
 * A rule that ran to its verdict has left a pointer to that behind. Under clang, any rule that
 * drops has also left both its start and an expression.
 */
static __always_inline __u32 weight_in_drop(const struct candidate *candidate, bool is_in_rules)
{
	if (!is_in_rules)
		return candidate->row.kind == NT_ROW_HOOKS;
	if (candidate->row.kind == NT_ROW_NFT &&
	    candidate->where >= (POINTS_AT_START | POINTS_INSIDE))
		return 2;
	return candidate->row.kind == NT_ROW_NFT_END;
}

/* arm64 saves registers above the return address at @at, and x86-64 below it. */
static __always_inline int weigh_above(__u32 slot, __u64 at)
{
#ifdef __TARGET_ARCH_arm64
	struct scratch *scratch = array_at(&nt_scratch, slot);

	if (scratch && !bpf_probe_read_kernel(scratch->saved.words, sizeof(scratch->saved.words),
					      (void *)at + sizeof(at)))
		rules_weigh_saved(slot);
#endif
	return true;
}

/* @outer is also the tracepoint's argument, so it is the return address only above @inner. */
__noinline int rules_weigh_up_to(__u32 slot, __u64 at, __u64 inner, __u64 outer)
{
	__u64 word;

	for (int i = 0; i < MAX_DROP_WORDS; i++) {
		if (bpf_probe_read_kernel(&word, sizeof(word), (void *)at + i * sizeof(word)))
			break;
		rules_weigh(slot, word);
		if (!is_return_address(word, inner))
			continue;
		if (inner == outer)
			return weigh_above(slot, at + i * sizeof(word));
		inner = outer;
	}
	return false;
}

/*
 * Where nft_do_chain() frees the packet itself, its registers are on the stack above @at. Else
 * nf_hook_slow() does, which holds only its array of hooks.
 */
__noinline int rules_find_dropper(__u32 slot, __u64 at)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	__u64 callee, *ips;
	bool is_in_rules;

	if (!is_measured(MEASURE_DROPS) || !scratch)
		return 0;
	is_in_rules = scratch->scan.rules_depth == scratch->scan.firewall_depth;
	callee = scratch->scan.firewall_depth - 2;
	barrier_var(callee);
	if (callee >= NT_MAX_FRAMES - 1 || !start_search(scratch))
		return 0;
	ips = &scratch->stack.ips[callee];
	if (!rules_weigh_up_to(slot, at, ips[0], ips[1]))
		return 0;
	for (int i = 0; i < MAX_CANDIDATES; i++)
		scratch->rules.candidates[i].weight =
			weight_in_drop(&scratch->rules.candidates[i], is_in_rules);
	return end_search(slot, scratch);
}

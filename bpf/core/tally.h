/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Exact counts of events that can come with every packet. Filling in and hashing a struct nt_key
 * costs several times as much as reaching the hook. So such an event is looked up by a short key
 * of raw values, and only the first of its kind in a slice fills in the long one.
 *
 * The first few kinds on a CPU get a slot in an array, and the rest go in a hash map.
 */
#ifndef NETTRACE_CORE_TALLY_H
#define NETTRACE_CORE_TALLY_H

#include "core/count.h"

struct tallies_map {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* the loader sizes it */
	__type(key, struct nt_tally_id);
	__type(value, struct nt_tally);
};

/* The hooks fill one while the loader drains the other. */
struct tallies_map nt_tallies_a __weak SEC(".maps");
struct tallies_map nt_tallies_b __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1); /* the loader sizes it */
	__type(key, __u32);
	__type(value, struct nt_tally_slots);
} nt_tally_slots __weak SEC(".maps");

extern enum nt_tally_map tally_map;
extern bool tallies_full;

static __always_inline bool tally_is_on(void)
{
	return READ_ONCE(tally_map) != NT_TALLY_OFF;
}

static __always_inline struct nt_tally_slot *tally_slot(const struct nt_tally_id *id,
							enum nt_tally_map map)
{
	__u32 rows = NT_TALLY_ROWS(id->measure);
	__u32 row = id->cpu * rows + (id->detail / NT_TALLY_SLOTS & (rows - 1));
	struct nt_tally_slots *slots =
		array_at(&nt_tally_slots, config.first_tally_slots[id->measure] + row);
	__u64 index = id->slice % NT_TALLY_SLICES * NT_TALLY_SLOTS +
		      (id->detail + id->ifindex + id->distance / 8) % NT_TALLY_SLOTS;

	barrier_var(index);
	if (!slots || map == NT_TALLY_OFF || index >= NT_TALLY_SLICES * NT_TALLY_SLOTS)
		return NULL;
	return map == NT_TALLY_A ? &slots->at[0][index] : &slots->at[1][index];
}

static __always_inline bool tally_is(const struct nt_tally_id *a, const struct nt_tally_id *b)
{
	return a->measure == b->measure && a->slice == b->slice && a->dev == b->dev &&
	       (!config.follow || a->origin == b->origin) && a->location == b->location &&
	       a->ifindex == b->ifindex && a->detail == b->detail && a->mapping == b->mapping &&
	       a->distance == b->distance && a->flags == b->flags && a->outgoing == b->outgoing &&
	       (!config.containers || a->ends == b->ends);
}

/* Each branch names its map, so that the verifier can inline the lookup. */
static __always_inline struct nt_tally *tally_find(const struct nt_tally_id *id)
{
	enum nt_tally_map map = READ_ONCE(tally_map);
	struct nt_tally_slot *slot = tally_slot(id, map);
	struct nt_tally *tally = NULL;

	if (likely(slot && tally_is(&slot->id, id)))
		return &slot->tally;
	if (map == NT_TALLY_A) {
		tally = bpf_map_lookup_elem(&nt_tallies_a, id);
		barrier();
	} else if (map == NT_TALLY_B) {
		tally = bpf_map_lookup_elem(&nt_tallies_b, id);
	}
	return tally;
}

static __always_inline void tally_add(struct nt_tally *tally, __u64 value)
{
	__sync_fetch_and_add(&tally->value, value);
}

/* For a hook that cannot interrupt itself. False if it is the first, which tally_first() counts. */
static __always_inline bool tally_count(const struct nt_tally_id *id, __u64 value)
{
	struct nt_tally *tally = tally_find(id);

	if (tally)
		tally->value += value;
	return tally;
}

/* As tally_count(), but only for a tally with a slot. It calls nothing, so @id needs no stack. */
static __always_inline bool tally_count_in_slot(const struct nt_tally_id *id)
{
	struct nt_tally_slot *slot = tally_slot(id, READ_ONCE(tally_map));

	if (unlikely(!slot || !tally_is(&slot->id, id)))
		return false;
	slot->tally.value++;
	return true;
}

/* count.bpf.c: false if there is no room. */
__hidden bool tally_start(const struct nt_tally_id *id, const struct nt_tally *tally);

/* With no room for a tally, the event is counted by its long key. */
static __always_inline void tally_first(const struct nt_tally_id *id, struct nt_tally *tally)
{
	tally->key.measure = id->measure;
	tally->key.slice = current_slice();
	tally->key.cpu_id = id->cpu;
	if (!tally_start(id, tally))
		count_key(&tally->key, tally->value);
}

#endif

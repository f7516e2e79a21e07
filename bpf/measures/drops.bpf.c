// SPDX-License-Identifier: BSD-2-Clause
/*
 * Packets dropped on the receive path, or on the way out. Each is counted, by CPU, interface,
 * reason and place. A stack costs as much as a whole packet, so in a flood only some get one, and
 * each of those stands for the drops of its kind since the one before, with its flow and its chain.
 */
#include "core/stack.h"
#include "core/tally.h"
#include "device/poll.h"
#include "firewall/search.h"
#include "measures/drop_signs.h"
#include "packet/objects.h"
#include "packet/packet.h"
#include "packet/service.h"

/* A CPU is in a flood if this window or the last had more drops than this. Else each gets its
 * stack. */
#define FLOOD_DROPS 250
/* The same for the drops of the firewall and of closed ports, which are judged by service. */
#define FLOOD_REFUSALS 1000
#define WINDOW_NS 250000000
/* How many of a window's drops are drawn in a steady flood. */
#define DRAWS_PER_WINDOW 125

struct draws {
	__u64 window_start;
	__u32 drops, last_window_drops;
	__u32 skips; /* the drops before the next draw */
};

struct drop_state {
	struct draws usual;
	struct draws
		refusals; /* with config.services, so that other frees leave them their stacks */
	struct group_drop group;
	__u64 scalar; /* a pointer stored here reads back as a number */
	bool taking_stack;
};

PER_CPU_ARRAY(struct drop_state, 1) nt_drop_states SEC(".maps");

/* A full backlog drops in the context of whoever sent the packet, which may be no poll. */
static __always_inline bool is_backlog_full(__u32 reason)
{
	return IS_REASON(reason, SKB_DROP_REASON_CPU_BACKLOG);
}

static __always_inline bool is_refusal(__u32 reason)
{
	return IS_REASON(reason, SKB_DROP_REASON_NETFILTER_DROP) ||
	       IS_REASON(reason, SKB_DROP_REASON_NO_SOCKET);
}

static __always_inline __u8 signs_of(struct drop_state *state, struct sk_buff *skb, __u32 reason,
				     __u32 packets)
{
	if (unlikely(has_no_reason(reason)) && skb_is_at_mac_header(skb))
		return NT_DROP_LOOKS_SENT;
	if (unlikely(is_to_group(skb)))
		return group_signs(&state->group, skb, packets);
	return unlikely(is_vague(reason)) ? bare_segment_sign(skb) : 0;
}

/*
 * By the time of a drop, UDP has overwritten skb->dev, TCP has cleared it or forwarding has
 * changed it. So the owner is the packet being received, if the drop at @frame is part of that:
 * the dropped packet has come that far, or the drop is deeper in the same call chain.
 *
 * The distance between the two frames tells apart the call chains that reach one place, such as
 * nf_hook_slow() on input and on output, so that only one of them is in any tally.
 */
static __always_inline void find_owner(struct nt_tally_id *id, const struct packet *packet,
				       struct sk_buff *skb, __u64 frame)
{
	__u64 distance = packet->frame - frame;
	bool is_backlog = is_backlog_full(id->detail), has_arrived = skb->skb_iif;
	struct net_device *dev;

	if (distance + MAX_NESTING_BYTES < 2 * MAX_NESTING_BYTES)
		id->distance = distance | 1;
	if (likely(!is_backlog && packet->frame && (has_arrived || distance < MAX_NESTING_BYTES))) {
		id->dev = packet->dev;
		id->ifindex = packet->ifindex;
		id->mapping = packet->mapping;
	} else if (is_backlog || !has_arrived) {
		dev = BPF_CORE_READ(skb, dev);
		id->ifindex = dev ? BPF_CORE_READ(dev, ifindex) : 0;
		id->dev = id->ifindex ? (__u64)dev : 0;
		id->flags |= NT_DROP_NO_QUEUE;
	}
}

/* In a list, or in IPsec's work queue, the dropped packet need not be the last one received. */
static __always_inline void find_origin(struct nt_tally_id *id, const struct packet *packet,
					const struct nt_record *record)
{
	if (record) {
		id->origin = record->origin;
		if (!id->dev) {
			id->dev = record->dev;
			id->ifindex = record->ifindex;
			id->flags |= NT_DROP_NO_QUEUE;
		}
	} else if (!(id->flags & NT_DROP_NO_QUEUE) && id->dev) {
		id->origin = packet->origin;
	}
}

/* Stands for @ends in a tally's short key. */
static __always_inline __u64 ends_hash(const struct nt_ends *ends)
{
	__u64 at = (__u64)ends->at.cookie << 32 | ends->at.inode;
	__u64 sender = (__u64)ends->sender.cookie << 32 | ends->sender.inode;

	return (at * 0x9e3779b97f4a7c15ULL + sender) * 0xd6e8feb86659fd93ULL + ends->flags;
}

/* Puts all that is_outgoing() needs of the packet in the short key. Returns its device, or 0. */
static __always_inline __u64 find_outgoing(struct nt_tally_id *id, struct sk_buff *skb)
{
	__u64 dev = skb_outgoing_device(skb);

	/* A new device may get the address of an old one. */
	if (dev)
		id->outgoing = dev ^ (__u64)BPF_CORE_READ((struct net_device *)dev, ifindex) << 40;
	id->flags |= (skb->skb_iif ? NT_DROP_HAS_ARRIVED : 0) |
		     (skb_is_at_mac_header(skb) ? NT_DROP_AT_MAC_HEADER : 0);
	return dev;
}

/*
 * In a device's queue, any packet is on its way out, even a forwarded one. Before that only the
 * host's own are, which have a route or are dropped by a protocol that is sending.
 */
static __always_inline bool is_outgoing(const struct nt_tally_id *id, const struct scan *scan)
{
	if (is_backlog_full(id->detail))
		return false;
	if (scan->queue_depth)
		return id->flags & NT_DROP_AT_MAC_HEADER;
	if (id->flags & NT_DROP_HAS_ARRIVED)
		return false;
	if (id->outgoing && !(id->flags & NT_DROP_AT_MAC_HEADER))
		return true;
	return !scan->context && scan->in_protocol && scan->entry != NT_LANDMARK_READ &&
	       scan->entry != NT_LANDMARK_READ_NO_FD;
}

/* The mean number of drops from one draw to the next. The second term bounds a flood's start. */
static __always_inline __u32 draw_gap(const struct draws *draws)
{
	__u32 steady = draws->last_window_drops / DRAWS_PER_WINDOW;
	__u32 rising = draws->drops / (DRAWS_PER_WINDOW / 2);

	return steady > rising ? steady : rising;
}

/*
 * Draws go by the count of drops and not by the clock, which would favour a trickle over bursts.
 * Each gap is random, so that they cannot lock on to a pattern in the traffic.
 */
static __always_inline bool deserves_stack(struct drop_state *state, struct draws *draws)
{
	__u32 flood = draws == &state->refusals ? FLOOD_REFUSALS : FLOOD_DROPS, gap;

	/* Old kernels let a drop in an interrupt enter this program again. */
	if (READ_ONCE(state->taking_stack))
		return false;
	if (draws->drops <= flood && draws->last_window_drops <= flood)
		return true;
	if (likely(draws->skips)) {
		draws->skips--;
		return false;
	}
	gap = draw_gap(draws);
	draws->skips = gap / 2 + bpf_get_prandom_u32() % (gap | 1);
	return true;
}

/* Windows move on only here, so that other drops read no clock. Each drain brings a stack. */
static __always_inline void note_stack(struct draws *draws)
{
	__u64 now = bpf_ktime_get_ns(), age = now - draws->window_start;

	if (age < WINDOW_NS)
		return;
	draws->last_window_drops = draws->drops / (age / WINDOW_NS);
	draws->window_start = now;
	draws->drops = 1;
	if (draws->skips > 2 * draw_gap(draws))
		draws->skips = 0;
}

static __always_inline void describe_received(struct nt_key *key, const struct scan *scan,
					      const struct nt_tally_id *id)
{
	key->context = scan->context;
	key->path = scan->path;
	if (scan->context == NT_LANDMARK_XFRM)
		packets_wanted = true;
	follow_own(key, id->dev, id->origin,
		   id->flags & NT_DROP_NO_QUEUE ? NT_NO_QUEUE
						: device_queue(id->dev, 0, id->mapping));
}

/* Fills in the slot's key. One that is no receive work gets no owner, even if it is outgoing. */
static __always_inline void describe(void *ctx, __u32 slot, struct scratch *scratch,
				     const struct nt_tally_id *id, __u64 outgoing)
{
	struct scan *scan = &scratch->scan;
	struct nt_key *key = &scratch->key;
	bool is_whole, is_received;
	__u32 depth;

	*scan = (struct scan){};
	take_kernel_stack(ctx, slot, &scratch->stack, 0);
	is_whole = scan_stack(slot);
	thread_describe(slot, 0);
	key->measure = MEASURE_DROPS;
	key->drops.reason = id->detail;
	is_received = config.receive && (scan->context || is_backlog_full(id->detail));
	if (shows(NT_PATH_TX) && is_outgoing(id, scan)) {
		key->drops.is_outgoing = true;
		device_describe(&key->drops.outgoing, outgoing);
	} else if (!is_received) {
		key->drops.stack_is_cut = !is_whole;
		return;
	}

	key->drops.signs = id->flags & (NT_DROP_NO_QUEUE - 1);
	if (is_received)
		describe_received(key, scan, id);
	if (IS_REASON(id->detail, SKB_DROP_REASON_NETFILTER_DROP))
		rules_find_dropper(slot, as_number(&scratch->saved.at, ctx));
	depth = scan->context ? scan->depth : key->drops.is_outgoing ? scan->entry_depth : 0;
	if (depth) {
		scratch->stack.depth = depth;
		scratch->stack.flags = 0;
	}
	stack_store(slot);
	key->kernel_stack = scratch->hash;
}

/* A free that is known to be on no path that is shown counts for nothing. */
static __always_inline bool count_drops(const struct nt_key *key, __u64 count)
{
	return (key->owner == NT_OWNER_NONE && !key->drops.stack_is_cut &&
		!key->drops.is_outgoing) ||
	       count_if_room(key, count);
}

/* The drops that have waited in the tally get this stack, and so will any left at the drain. */
static __noinline void count_with_stack(const struct nt_key *key, const struct nt_tally_id *id,
					struct nt_tally *known)
{
	struct nt_tally fresh = { .value = !count_drops(key, 1), .key = *key };
	__u64 waiting;

	fresh.key.drops.shares_stack = true;
	if (!known) {
		if (!tally_start(id, &fresh) && fresh.value)
			stat_add(MEASURE_DROPS, NT_STAT_MAP_FULL);
		return;
	}
	known->key = fresh.key;
	waiting = READ_ONCE(known->value);
	if (waiting && count_drops(&fresh.key, waiting))
		fresh.value -= waiting;
	tally_add(known, fresh.value);
}

/* Kernels before 5.17 pass no reason. */
SEC("tp_btf/kfree_skb")
int nt_drop(__u64 *ctx)
{
	struct nt_tally_id id = { .measure = MEASURE_DROPS,
				  .slice = current_slice(),
				  .cpu = bpf_get_smp_processor_id() };
	struct drop_state *state = array_at(&nt_drop_states, 0);
	struct poll_state *polls = array_at(&nt_polls, 0);
	struct sk_buff *skb = (struct sk_buff *)ctx[0];
	enum skb_match match = SKB_UNKNOWN;
	struct nt_ends ends = {};
	struct scratch *scratch;
	struct nt_tally *known;
	struct draws *draws;
	__u64 outgoing = 0, address;
	__u32 slot;

	if (!state || !polls || !tally_is_on())
		return 0;
	id.location = ctx[1];
	if (bpf_core_type_exists(enum skb_drop_reason))
		id.detail = READ_ONCE(ctx[2]);
	id.flags = signs_of(state, skb, id.detail, polls->packets);
	if (config.receive)
		find_owner(&id, &polls->packet, skb, as_number(&state->scalar, ctx));
	if (shows(NT_PATH_TX))
		outgoing = find_outgoing(&id, skb);
	address = as_number(&state->scalar, skb);
	if (unlikely(packets_are_recorded())) {
		match = packet_identify(address, is_backlog_full(id.detail));
		find_origin(&id, &polls->packet, match == SKB_OWN ? record_find(address) : NULL);
	}
	if (config.containers) {
		container_of_drop(&ends, address, match);
		id.ends = ends_hash(&ends);
	}

	known = tally_find(&id);
	if (unlikely(!known) && device_is_ignored(id.origin ? id.origin : id.dev) &&
	    (!outgoing || device_is_ignored(outgoing)))
		return 0;
	draws = config.services && is_refusal(id.detail) ? &state->refusals : &state->usual;
	draws->drops++;
	if (likely(known && !deserves_stack(state, draws))) {
		tally_add(known, 1);
		return 0;
	}
	/* With no tally to count the next ones in, each of a flood would come here. */
	if (!known && READ_ONCE(tallies_full) && !deserves_stack(state, draws))
		return stat_add(MEASURE_DROPS, NT_STAT_MAP_FULL);

	note_stack(draws);
	slot = scratch_claim();
	scratch = array_at(&nt_scratch, slot);
	if (slot == SAMPLER_SLOT || !scratch)
		return stat_add(MEASURE_DROPS, NT_STAT_NESTED);
	WRITE_ONCE(state->taking_stack, true);
	describe(ctx, slot, scratch, &id, outgoing);
	if (config.flows)
		flow_of_drop(&scratch->key, address, match);
	if (config.services)
		scratch->key.service =
			service_of_drop(address, IS_REASON(id.detail, SKB_DROP_REASON_NO_SOCKET));
	scratch->key.drops.mtu = reported_mtu(skb);
	scratch->key.drops.ends = ends;
	count_with_stack(&scratch->key, &id, known);
	WRITE_ONCE(state->taking_stack, false);
	return scratch_release(slot);
}

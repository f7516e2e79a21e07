// SPDX-License-Identifier: BSD-2-Clause
/*
 * How long packets waited in a queueing discipline, from its root's enqueue to its dequeue. A
 * device with noqueue passes neither tracepoint, and nor does a packet that bypasses an empty
 * qdisc.
 */
#include "delay/delay.h"
#include "device/device.h"
#include "packet/objects.h"
#include "packet/packet.h"
#include "packet/service.h"

#define IPPROTO_TCP 6
#define TCQ_F_NOLOCK 0x100

#define SETS 16384
#define WAYS 4
#define MAX_BULK 256

/* A stamp that is older may give way to a new one: a qdisc's own drops leave theirs behind. */
#define STALE_NS 10000000000ULL
/* A greater difference from skb->tstamp means that it is of another clock. */
#define MAX_TCP_WAIT_NS 120000000000ULL
/* How long the hook on qdisc_enqueue may lag behind the enqueue itself. */
#define MAX_LAG_NS 100000

/* When a packet was queued. It is free if @data is 0. */
struct stamp {
	__u32 skb;  /* a hash of its address */
	__u32 data; /* and of its head and length, since a new sk_buff soon gets that address */
	__u64 at;
};

/* One cache line. */
struct stamps {
	struct stamp ways[WAYS];
};

MAP(ARRAY, __u32, struct stamps, SETS) nt_stamps SEC(".maps");

/*
 * @skb is a tracepoint's argument, whose fields can be read with no helper. A stamp from before a
 * pause matches nothing, since its packet may have left unseen.
 */
static __always_inline __u32 hash_data(const struct sk_buff *skb)
{
	return hash_mix(address_of(skb->head) + (config.pauses ? delay_turn : 0), skb->len) | 1;
}

/*
 * The address's own stamp, or else one that it may take, or NULL. A packet that is still queued is
 * not displaced, since that would leave out the longest waits.
 */
static __always_inline struct stamp *stamp_of(__u64 hash, __u64 now)
{
	struct stamps *set = array_at(&nt_stamps, (hash >> 32) % SETS);
	struct stamp *spare = NULL;

	for (int i = 0; set && i < WAYS; i++) {
		struct stamp *stamp = &set->ways[i];

		if (stamp->skb == (__u32)hash)
			return stamp;
		if (!stamp->data || (!spare && (__s64)(now - stamp->at) > (__s64)STALE_NS))
			spare = stamp;
	}
	return spare;
}

static __always_inline bool is_lockless(struct Qdisc *qdisc)
{
	return BPF_CORE_READ(qdisc, flags) & TCQ_F_NOLOCK;
}

static __always_inline int note_queued(const struct sk_buff *skb)
{
	__u64 hash = hash_mix(0, address_of(skb)), now = bpf_ktime_get_ns();
	struct stamp *stamp = stamp_of(hash, now);

	if (!stamp)
		return 0;
	/* Another CPU has sent it already; see take_wait(). */
	if (stamp->skb == (__u32)hash && !stamp->data && now - stamp->at < MAX_LAG_NS)
		stamp->at = 0;
	else
		*stamp = (struct stamp){ hash, hash_data(skb), now };
	return 0;
}

SEC("tp_btf/qdisc_enqueue")
int nt_enqueue(__u64 *ctx)
{
	return note_queued((struct sk_buff *)ctx[2]);
}

/* Before Linux 5.14 there is no qdisc_enqueue. This one fires for every packet that is sent. */
SEC("tp_btf/net_dev_queue")
int nt_enqueue_any(__u64 *ctx)
{
	struct sk_buff *skb = (struct sk_buff *)ctx[0];

	return BPF_CORE_READ(skb, dev, _tx, qdisc, enqueue) ? note_queued(skb) : 0;
}

/*
 * tbf and cake cut a GSO packet into segments that were never enqueued. If this host's TCP sent it,
 * each has the time of that in its tstamp. So has a packet that was queued before the capture.
 */
static __always_inline __u64 time_since_tcp_sent(struct sk_buff *skb, __u64 now)
{
	__u64 ns = now - BPF_CORE_READ(skb, tstamp);

	if (ns == now || ns > MAX_TCP_WAIT_NS || BPF_CORE_READ(skb, skb_iif))
		return 0;
	return BPF_CORE_READ(skb, sk, sk_protocol) == IPPROTO_TCP ? ns : 0;
}

/*
 * Gives the packet's wait, or 0 if that is not known. A lockless qdisc can be dequeued before
 * qdisc_enqueue has fired on another CPU. The stamp that it would then make could pass for a later
 * packet's, so a free stamp with a time tells it to make none.
 */
static __always_inline __u64 take_wait(struct Qdisc *qdisc, struct sk_buff *skb, __u32 data,
				       __u64 now)
{
	__u64 hash = hash_mix(0, (__u64)skb), ns;
	struct stamp *stamp = stamp_of(hash, now);

	if (stamp && stamp->skb == (__u32)hash && stamp->data == data) {
		ns = now - stamp->at;
		*stamp = (struct stamp){};
		return (__s64)ns > 0 ? ns : 1;
	}
	if (stamp && is_lockless(qdisc)) {
		*stamp = (struct stamp){ .skb = hash, .at = now };
		return 0;
	}
	ns = time_since_tcp_sent(skb, now);
	if (!ns)
		stat_add(MEASURE_DELAYS, NT_STAT_NO_ENQUEUE);
	return ns;
}

__noinline int qdisc_count(__u64 address, __u64 skb, __u64 ns, __u32 weight)
{
	struct Qdisc *qdisc = (struct Qdisc *)address;
	__u32 slot = scratch_claim();
	struct scratch *scratch = array_at(&nt_scratch, slot);
	struct nt_key *key;

	if (slot == SAMPLER_SLOT || !scratch) {
		stat_add(MEASURE_DELAYS, NT_STAT_NESTED);
		return 0;
	}
	key = &scratch->key;
	__builtin_memset(key, 0, sizeof(*key));
	key->path = NT_PATH_TX;
	key->slice = current_slice();
	key->cpu_id = bpf_get_smp_processor_id();
	device_own(key, (__u64)BPF_CORE_READ(qdisc, dev_queue, dev), NT_NO_QUEUE);
	note_slab_object(skb);
	key->service = service_of_packet(skb, 0);
	if (config.flows)
		flow_of_queued(&key->flow, skb);
	key->delays.place = NT_PLACE_QDISC;
	key->delays.qdisc_handle = BPF_CORE_READ(qdisc, handle) >> 16;
	BPF_CORE_READ_STR_INTO(&key->delays.qdisc, qdisc, ops, id);
	delay_count(key, ns, weight);
	if (delay_is_slow(ns)) {
		key->measure = MEASURE_DELAY;
		key->delay.cause = NT_CAUSE_QDISC;
		count_key(key, ns * weight);
	}
	scratch_release(slot);
	return 0;
}

__noinline int qdisc_end_wait(__u64 qdisc, __u64 skb, __u32 data, __u64 now)
{
	__u64 ns = take_wait((struct Qdisc *)qdisc, (struct sk_buff *)skb, data, now);
	__u32 weight = ns ? delay_weight(NT_PLACE_QDISC, hash_mix(0, qdisc), ns) : 0;

	return weight ? qdisc_count(qdisc, skb, ns, weight) : 0;
}

/* A bulk dequeue gives a list of packets. The tracepoint also fires when it gives none. */
SEC("tp_btf/qdisc_dequeue")
int nt_dequeue(__u64 *ctx)
{
	const struct sk_buff *skb = (struct sk_buff *)ctx[3];
	__u32 packets = ctx[2];
	__u64 now;

	if (!skb || delay_is_paused())
		return 0;
	now = bpf_ktime_get_ns();
	for (__u32 i = 1; skb && i <= MAX_BULK; i++) {
		qdisc_end_wait(address_of((void *)ctx[0]), address_of(skb), hash_data(skb), now);
		if (i >= packets)
			break;
		skb = skb->next;
	}
	return 0;
}

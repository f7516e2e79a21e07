/* SPDX-License-Identifier: BSD-2-Clause */
/* What the hooks know of each CPU's current packet and last poll. */
#ifndef NETTRACE_DEVICE_POLL_H
#define NETTRACE_DEVICE_POLL_H

#include "core/tally.h"
#include "device/device.h"
#include "device/hooks.h"
#include "device/parked.h"
#include "packet/packet.h"

/* No call chain between two nested receives is anywhere near this long. */
#define MAX_NESTING_BYTES 8192

struct packet {
	__u64 dev;
	__u64 frame; /* where on the kernel stack its hook ran, or 0 if this poll has had none */
	int mapping;
	int ifindex;  /* only for tallies */
	__u64 origin; /* as in struct nt_record */
};

/* A backlog poll has at most this many packets, unless net.core.dev_weight has been raised. */
#define MAX_SHARES 64 /* a power of two */

/* A device's part in a poll. The backlog and a dummy device's NAPI can serve several. */
struct poll_share {
	__u64 dev; /* 0 for all those beyond MAX_SHARES */
	int ifindex;
	__u16 mapping; /* of its first packet */
	__u16 work;
};

struct poll_shares {
	__u32 count;
	__u32 last; /* that had a packet */
	struct poll_share at[MAX_SHARES];
};

/* Indexes into the ring of parked samples. They spare the hooks a look-up of the ring itself. */
struct parked_marks {
	__u32 head;
	__u32 named;	   /* samples before this have the device of their packet */
	__u32 done;	   /* samples before this are ready to count */
	__u32 quiet_ticks; /* samples in a row that found the CPU in no poll */
};

struct finished_poll {
	__u64 napi;
	__u64 dev;
	__u32 thread;
	int mapping;
	int ifindex;  /* only with counts_polls() */
	__u32 flags;  /* NT_KEY_SLOW, if it was */
	__u64 origin; /* of the last packet that this NAPI delivered */
	bool is_mixed;
	struct packet packet; /* its last one */
};

/* All that nt_packet uses while it is the only hook comes first, to take few cache lines. */
struct poll_state {
	__u64 scalar; /* a pointer stored here reads back as a number */
	__u64 upper;  /* the device that the current packet was last passed up to */
	struct parked_marks parked;
	struct packet packet;
	__u64 first_dev; /* of the current poll, or of the last until the next has a packet */
	struct finished_poll last;
	bool is_mixed;		   /* the current poll's packets differ in their origin */
	__u64 started_at;	   /* the current poll, or 0 if that was not seen */
	__u32 packets;		   /* that were received; only with MEASURE_DROPS */
	struct poll_shares shares; /* with counts_polls(): of the same poll as @first_dev */
	struct nt_tally_id id; /* of the share being counted: the BPF stack has no room for it */
};

PER_CPU_ARRAY(struct poll_state, 1) nt_polls __weak SEC(".maps");

/* The sampler may interrupt, and count a sample as soon as it is marked done. */
static __always_inline void mark_done(struct parked_marks *marks, __u32 head)
{
	marks->named = head;
	barrier();
	marks->done = head;
}

/* With frame pointers, a sample in a poll function's prologue or epilogue lacks __napi_poll(). */
static __always_inline bool may_hide_poller(const struct scan *scan)
{
	return !scan->poller_depth && scan->context == NT_LANDMARK_SOFTIRQ && scan->depth == 2;
}

static __always_inline int packet_queue(const struct packet *packet)
{
	return device_queue(packet->dev, 0, packet->mapping);
}

static __always_inline int poll_queue(const struct finished_poll *poll)
{
	return device_queue(poll->dev, poll->napi, poll->mapping);
}

static __always_inline struct poll_share *share_at(struct poll_state *state, __u32 index)
{
	return &state->shares.at[index % MAX_SHARES];
}

/* Gives the number of shares in the poll that has just ended. A single one has all of its @work. */
static __always_inline __u32 shares_finish(struct poll_state *state, int work)
{
	const struct finished_poll *last = &state->last;

	if (last->ifindex)
		state->shares.at[0] =
			(struct poll_share){ last->dev, last->ifindex, last->mapping, 0 };
	else if (!last->packet.dev)
		state->shares.at[0] = (struct poll_share){};
	else if (state->shares.count > 1)
		return state->shares.count;
	state->shares.at[0].work = work;
	return 1;
}

/* The short key of one share of the last poll. It holds all that poll_describe() goes by. */
static __always_inline void poll_fill_id(struct nt_tally_id *id, struct poll_state *state,
					 __u32 index)
{
	const struct poll_share *share = share_at(state, index);

	id->slice = current_slice();
	id->cpu = bpf_get_smp_processor_id();
	id->location = state->last.napi;
	id->dev = share->dev;
	id->ifindex = share->ifindex;
	id->mapping = share->mapping;
}

/* shares.bpf.c */
int shares_add(__u64 dev, int ifindex, int mapping);
__hidden void poll_describe(struct nt_key *key, __u32 index);

/* Each of these gives an enum verdict. It has set the sample's owner, or else has parked it. */
int hooked_find(__u32 slot);
int nohook_find(__u32 slot, bool survey_may_be_stale);
int backlog_find(__u32 slot);
int deferred_find(__u32 slot);

/* These name parked samples: by a packet, by the poll that has just ended, by the next packet. */
int hooked_name(__u32 from, __u32 to, __u64 dev, int queue, __u64 origin);
int hooked_finish(__u32 head);
int nohook_confirm(void);

/* poll.bpf.c and tap.bpf.c: each takes a sample, and counts the parked ones that are ready. */
int poll_sample(__u32 slot);
int poll_release(bool between_polls);
int tap_sample(__u32 slot);
int tap_release(void);
int tap_polled(__u64 dev);

#endif

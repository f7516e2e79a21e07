/* SPDX-License-Identifier: BSD-2-Clause */
/* The part of abi.h that is about counts and their keys. */
#ifndef NETTRACE_CORE_ABI_H
#define NETTRACE_CORE_ABI_H

#define NT_TALLY_SLOTS 4	/* for each measure and CPU; a power of two */
#define NT_TALLY_SLICES 4	/* that one drain may cover */
#define NT_SAMPLER_ENTRIES 2048 /* of the stacks and of the counts, before samples spill */
#define NT_NO_QUEUE (-1)
#define NT_SLICE_NS 100000000ULL

/* The sampler, the hooks and the loader all move the slice on, since any of them may be idle. */
struct nt_clock {
	__u64 start_ns; /* of the capture, or 0 before that */
	__u64 jiffies;	/* when current_slice() last read the time */
	__u32 slice;
};

enum nt_owner {
	NT_OWNER_NONE, /* not receive work */
	NT_OWNER_UNKNOWN,
	NT_OWNER_SHARED,
	NT_OWNER_IFACE,
	NT_OWNER_UNTRACED, /* in a backlog or dummy NAPI that no traced device is known to use */
	NT_OWNER_SOCKETS,  /* on the path read or tx, with no interface */
	NT_OWNER_LEFT_OUT, /* as nt_stats.left_out, unless a VM or a virtio driver gets it */
};

enum nt_key_flags {
	NT_KEY_KTHREAD = 1 << 0,
	NT_KEY_VCPU = 1 << 1,	/* PF_VCPU: in a guest, or in the interrupts right after it */
	NT_KEY_USER = 1 << 2,	/* in user code, so there is no kernel stack to miss */
	NT_KEY_WORKER = 1 << 3, /* a thread that will run no user code */
	/* Only on the sampler's keys. */
	NT_KEY_UNSURE = 1 << 4,	  /* the interface's only if its poll function is in the stack */
	NT_KEY_HARDIRQ = 1 << 5,  /* in an interrupt's handler */
	NT_KEY_SLOW = 1 << 6,	  /* in a poll or an exit that took at least slower_than_ns */
	NT_KEY_PENDING = 1 << 7,  /* in an exit that has not ended */
	NT_KEY_EXIT_END = 1 << 8, /* no sample, but the end of that exit */
	/* In the firewall's rules, or dropped by netfilter. It may have found no chain. */
	NT_KEY_FIREWALL = 1 << 9,
	NT_KEY_GUEST = 1 << 10, /* a vCPU's, with where its guest was and what its exit touched */
};

/* A bucket of durations is a shift and a five-bit mantissa, so it is at most a sixteenth wide. */
#define NT_BUCKET_BITS 5
#define NT_BUCKET_START(bucket)                                                                    \
	((__u64)((bucket) & ((1 << NT_BUCKET_BITS) - 1)) << ((bucket) >> NT_BUCKET_BITS))

/* What a probed function stands for. */
enum nt_site {
	NT_SITE_NONE,
	NT_SITE_NET_RX_ACTION,
	NT_SITE_NAPI_POLL,
	NT_SITE_VMM_POP,
	NT_SITE_VHOST_POP,
	NT_SITE_DRIVER_POP,
	NT_SITE_KVM_ENTRY,
	NT_SITE_VMM_REQUEST,
	NT_SITE_VHOST_REQUESTS,
	NT_SITE_KICK,
	NT_SITE_INTERRUPT,
	NT_SITE_VMM_KICK,
	NT_SITE_VMM_POP_ENTRY,
	NT_SITE_VMM_POP_RETURN,
	NT_SITE_VMM_FILL,
	NT_SITE_VMM_MSI,
	NT_SITE_VMM_FAILURE,
	NT_SITES,
};

/* What one copy of probe.bpf.c counts. */
struct nt_probe {
	__u8 measure;
	__u8 site;
	bool vms_only;
	bool counts_batch;    /* the function's third argument is the number of events */
	bool skips_argument;  /* it takes a device ahead of the queue */
	bool is_block_export; /* its queues are all those of QEMU's vhost-user-blk server */
};

#define KEY_FIELDS(ID, name, ...) struct nt_##name##_fields name;

/*
 * What one count is of: a head, and then its measure's own fields. The maps of counts keep only as
 * much of those as the capture's measures have. Pids are those of nettrace's own PID namespace.
 */
struct nt_key {
	__u64 kernel_stack; /* a key of the stacks map, or 0 */
	__u64 user_stack;
	struct nt_iface iface;
	struct nt_iface via; /* with --follow, the device that did this part of the work */
	char comm[NT_NAME_SIZE];
	__u32 pid;
	__u32 tid;
	__u32 vm;   /* the traced process that the thread works for, or 0 */
	__u32 exit; /* the VM exit that it is handling, or 0 */
	__u16 cpu_id;
	__s16 queue;
	__u16 flags;
	__u8 measure;
	__u8 site;
	__u8 owner;
	__u8 path;
	__u8 context;	    /* the landmark where the path's work starts */
	__u8 path_depth;    /* frames from the leaf to that landmark */
	__u16 driver_depth; /* and to the outermost frame of a virtio driver */
	__u16 slice;	    /* the lower bits of nt_clock.slice */
	struct nt_rule_id rule;
	__u32 service; /* an NT_SERVICE(), or 0 */
	__u32 unused;
	union {
		FOR_EACH_MEASURE(KEY_FIELDS)
	};
	struct nt_flow flow; /* the maps keep it only with config.flows */
};

enum nt_tally_map {
	NT_TALLY_OFF,
	NT_TALLY_A,
	NT_TALLY_B,
};

/* The short key of a tally (tally.h). Only the hooks look inside. */
struct nt_tally_id {
	__u64 dev;
	__u64 origin;
	__u64 location; /* the caller of kfree_skb(), or a NAPI */
	__u64 outgoing; /* stands for the device that a dropped packet was leaving by */
	__u64 ends;	/* and for its struct nt_ends */
	__u64 slice;
	__s32 ifindex; /* since a new device may get the address of an old one */
	__u32 detail;  /* this and @flags are the measure's own */
	__u16 cpu;
	__u16 mapping;
	__u16 distance;
	__u8 measure : 4; /* so the verifier sees that it is within first_tally_slots */
	__u8 unused : 4;
	__u8 flags;
};

struct nt_tally {
	__u64 value;
	struct nt_key key;
};

/* A tally that is found by its index, with no hashing. It is free while @claims is 0. */
struct nt_tally_slot {
	struct nt_tally_id id;
	struct nt_tally tally;
	__u64 claims;
};

/* One CPU's for one measure, for NT_TALLY_A and NT_TALLY_B. */
struct nt_tally_slots {
	struct nt_tally_slot at[2][NT_TALLY_SLICES * NT_TALLY_SLOTS];
};

/* A record of nt_spill is a stack's hash, which is odd, and the stack; or a value and its key. */
#define NT_SPILLED_IS_STACK(head) ((head)&1)
#define NT_SPILLED_HEAD(value) ((value) << 1)
#define NT_SPILLED_VALUE(head) ((head) >> 1)

struct nt_spill {
	__u32 stacks, counts; /* that the sampler has put in the maps since the last drain */
	bool is_used;
	bool has_rung; /* the doorbell */
};

/* What an isolated CPU's hooks and the loader tell each other (isolated.bpf.c). */
struct nt_watch {
	__u64 worked_at;
	__u32 events_left; /* until that is set again; 0 if the loader is not waiting for it */
	bool is_sampled;
};

#define NT_CGROUP_DEPTH 16
#define NT_CGROUP_NAME_SIZE 104 /* a container's scope has up to 85 characters */

/* A value of nt_cgroups, whose key is the cgroup's id. */
struct nt_cgroup {
	__u64 parent;	/* 0 for the root */
	__u64 quota_ns; /* all ones if it has none */
	__u64 period_ns;
	__u32 periods, throttled_periods;
	char name[NT_CGROUP_NAME_SIZE];
};

/* Counted for each measure. */
enum nt_stat {
	NT_STAT_TICKS,	    /* every sample, wanted or not */
	NT_STAT_IDLE_TICKS, /* those in the idle task, with no receive work on top */
	NT_STAT_TAKEN,
	NT_STAT_MAP_FULL,
	NT_STAT_PARK_FULL,
	NT_STAT_CUT_STACK, /* too little stack to tell whether it was receive work */
	NT_STAT_NESTED,
	NT_STAT_EXIT_LOST,
	NT_STAT_NO_START,   /* of the poll or the exit that it was in */
	NT_STAT_NO_ENQUEUE, /* of a packet that left a qdisc */
	NT_STAT_DETAIL_LOST,
	NT_STAT_RECORD_LOST, /* counted under MEASURE_CPU, for every measure */
	NT_STATS,
};

struct nt_stats {
	__u64 count[MEASURES][NT_STATS];
	__u64 sampler_ns;
	/* The samples' values on a path that is not shown, or in taps of which none is traced. */
	__u64 left_out[NT_PATHS];
};

/* A measure's entries of nt_tally_slots for each CPU: a power of two. Durations vary widely. */
#define NT_TALLY_ROWS(measure) ((measure) == MEASURE_DURATIONS ? 4 : 1)

#endif

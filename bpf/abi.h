/* SPDX-License-Identifier: BSD-2-Clause */
/* All that the BPF programs and user/ share. */
#ifndef NETTRACE_ABI_H
#define NETTRACE_ABI_H

#ifndef __bpf__
#include <linux/types.h>
#include <stdbool.h>
#endif

#define NT_MAX_FRAMES 127
#define NT_MAX_MARKS 64
#define NT_MAX_VMS 4096
#define NT_NAME_SIZE 16
#define NT_PARK_SIZE 128 /* a power of two */
#define NT_NO_QUEUE (-1)

/* Fixed before loading, so that the verifier removes the paths that are off. */
struct nt_config {
	__u32 pid_namespace; /* its inode, or 0 in the initial one */
	__u32 max_frames;    /* NT_MAX_FRAMES, or kernel.perf_event_max_stack if that is lower */
	bool receive;
	bool taps;
	bool vms;
	bool weigh_period;
};

/* What it means to find a function in a kernel stack. */
enum nt_mark {
	NT_MARK_NONE,
	/* Where receive work starts. */
	NT_MARK_SOFTIRQ,
	NT_MARK_THREADED,
	NT_MARK_BUSY_POLL,
	NT_MARK_TAP,
	/* Landmarks on the way there. */
	NT_MARK_POLLER,	  /* calls a NAPI's poll function, then the napi_poll tracepoint */
	NT_MARK_FLUSH,	  /* delivers what GRO still holds */
	NT_MARK_DELIVER,  /* takes a packet from a tap */
	NT_MARK_BOUNDARY, /* runs softirqs: its callers have nothing to do with its callees */
};

struct nt_range {
	__u64 start;
	__u32 size;
	__u32 mark;
};

/* Append-only, since modules can add to it while the sampler reads it. */
struct nt_marks {
	__u32 count;
	bool has_poller; /* 5.10 inlines it */
	struct nt_range ranges[NT_MAX_MARKS];
};

enum nt_stack_flags {
	NT_STACK_TRUNCATED = 1 << 0,
};

struct nt_stack {
	__u16 depth;
	__u16 flags;
	__u32 code_pages; /* mm->exec_vm: when it changes, so have the process's libraries */
	/* Tells a process's programs apart across exec: mm->start_stack ^ mm->end_code. */
	__u64 image;
	__u64 ips[NT_MAX_FRAMES]; /* leaf first */
};

enum nt_owner {
	NT_OWNER_NONE, /* not receive work */
	NT_OWNER_UNKNOWN,
	NT_OWNER_SHARED,
	NT_OWNER_IFACE,
};

enum nt_key_flags {
	NT_KEY_KTHREAD = 1 << 0,
	NT_KEY_VCPU = 1 << 1,	/* PF_VCPU: in a guest, or in the interrupts right after it */
	NT_KEY_USER = 1 << 2,	/* in user code, so there is no kernel stack to miss */
	NT_KEY_UNSURE = 1 << 3, /* the interface's only if poll_function is in the stack */
	NT_KEY_WORKER = 1 << 4, /* a thread that never runs user code */
};

enum nt_measure {
	NT_MEASURE_CPU,
	NT_MEASURES,
};

struct nt_iface {
	__u32 netns;
	__s32 ifindex;
	char name[NT_NAME_SIZE];
};

/* What one count is of. Pids are as nettrace's own PID namespace numbers them. */
struct nt_key {
	__u64 kernel_stack; /* a key of the stacks map, or 0 */
	__u64 user_stack;
	__u64 poll_function;
	struct nt_iface iface;
	char comm[NT_NAME_SIZE];
	__u32 pid;
	__u32 tid;
	__u32 vm; /* the traced process that the thread works for, or 0 */
	__u16 cpu;
	__s16 queue;
	__u8 measure;
	__u8 owner;
	__u8 context;	    /* the mark that starts the receive work */
	__u8 receive_depth; /* frames from the leaf to that mark */
	__u32 flags;
};

/* Counted for each measure. */
enum nt_stat {
	NT_STAT_TICKS, /* every sample, wanted or not */
	NT_STAT_TAKEN,
	NT_STAT_MAP_FULL,
	NT_STAT_PARK_FULL,
	NT_STAT_UNTOLD, /* too little stack to tell whether it was receive work */
	NT_STAT_BUSY,
	NT_STATS,
};

struct nt_stats {
	__u64 count[NT_MEASURES][NT_STATS];
};

enum nt_park_kind {
	NT_PARK_POLL,
	NT_PARK_TAP,
	NT_PARKS,
};

struct nt_parked {
	struct nt_key key;
	__u64 value;
	__u32 thread; /* the kernel's own tid */
	__u32 tick;
};

/* A CPU's samples that wait for a hook to name their owner. The indexes only grow. */
struct nt_park {
	__u32 head; /* the sampler parks here */
	__u32 tail; /* and has counted all before this */
	struct nt_parked samples[NT_PARK_SIZE];
};

#endif

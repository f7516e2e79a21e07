/* SPDX-License-Identifier: BSD-2-Clause */
/* What the measures delay and delays add to a key. measures/registry.h includes this. */
#ifndef NETTRACE_DELAY_ABI_H
#define NETTRACE_DELAY_ABI_H

/* Where data waited. docs/delay.md has each one's start and end. */
enum nt_place {
	NT_PLACE_SOFTIRQ,
	NT_PLACE_ACCEPT,
	NT_PLACE_SOCKET,
	NT_PLACE_QDISC,
	NT_PLACES,
};

/* Why it waited, for one part of a slow wait. */
enum nt_cause {
	NT_CAUSE_UNKNOWN,
	NT_CAUSE_BUSY,
	NT_CAUSE_ASLEEP,
	NT_CAUSE_THROTTLED,
	NT_CAUSE_BEHIND,
	NT_CAUSE_QDISC,
};

/* What sets a socket's wait apart from a request's. */
enum nt_data {
	NT_DATA_PLAIN,
	NT_DATA_BACKLOG,
	NT_DATA_UNREAD,
	NT_DATA_PROBED, /* a stall that was found while the hooks were paused */
};

/* The value is a number of waits, plus this for each that was timed to stand for them. */
#define NT_ONE_TIMED_WAIT (1ULL << 40)

struct nt_delays_fields {
	struct nt_netns netns; /* the socket's, with config.containers */
	__u16 bucket;
	__u8 place;
	__u8 data;
	__u16 qdisc_handle;	  /* its major number */
	char qdisc[NT_NAME_SIZE]; /* its kind */
};

/* The value is in nanoseconds. */
struct nt_delay_fields {
	struct nt_delays_fields wait; /* the whole wait that this is a part of */
	__u8 cause;
	__u32 pid; /* the process of the user stack, or of the task that a reader was behind */
	union {
		char name[NT_NAME_SIZE]; /* the task of NT_CAUSE_BEHIND */
		__u64 cgroup;		 /* the id of NT_CAUSE_THROTTLED's */
	};
};

#endif

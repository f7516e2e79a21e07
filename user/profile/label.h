/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The table of labels: what a sample says besides its root and its stack. An attribute is a label
 * that every output spells as part of the stack, such as a drop's reason.
 */
#ifndef NETTRACE_PROFILE_LABEL_H
#define NETTRACE_PROFILE_LABEL_H

#include <stdbool.h>
#include <stdint.h>

/* Labels that are spelled in the same position come in this order. */
enum label {
	LABEL_CPU,
	LABEL_QUEUE,
	LABEL_CONTEXT,
	LABEL_COMM,
	LABEL_PID,
	LABEL_TID,
	LABEL_ROLE,
	LABEL_PATH,
	LABEL_VIA,
	LABEL_CONTAINER,
	LABEL_SERVICE,
	LABEL_PACKET,
	LABEL_VLAN,
	LABEL_PROTO,
	LABEL_SRC,
	LABEL_SPORT,
	LABEL_DST,
	LABEL_DPORT,
	LABEL_FLOW,
	LABEL_CHAIN,
	LABEL_RULE,
	LABEL_DEVICE,
	LABEL_TYPE,
	LABEL_LUN,
	LABEL_OP,
	LABEL_STATUS,
	LABEL_DETAIL,
	LABEL_GUEST,
	LABEL_MTU,
	LABEL_TIMEOUTS,
	LABEL_BEHIND_KIND,
	LABEL_BEHIND_PID,
	LABEL_BEHIND_COMM,
	LABEL_CGROUP,
	LABEL_QDISC,
	LABEL_DATA,
	LABEL_EXIT,
	LABEL_PLACE,
	LABEL_CAUSE,
	LABEL_REASON,
	LABEL_RETRANSMIT,
	LABEL_BEHIND,
	LABEL_BUDGET,
	LABEL_WORK,
	LABEL_DURATION,
	LABEL_STAGE,
	LABEL_TIME,
	LABELS,
};

/* From this one on, every label that a sample can store is an attribute. None before it is. */
#define FIRST_ATTRIBUTE LABEL_EXIT
/* The value of a label that a sample does not have. */
#define NO_LABEL UINT32_MAX
/* Room for any value that is not a string of the profile, as text. */
#define LABEL_SIZE 24

#define PATH_RX "rx"
#define PATH_READ "read"
#define PATH_TX "tx"
#define PACKET_SYN "syn"
#define PACKET_TO_GROUP "multicast"
#define PACKET_REPLY "reply"
#define PACKET_FORWARDED "forwarded"
#define PACKET_FORWARDED_SYN "forwarded-syn"
#define GUEST_KERNEL "kernel"
#define GUEST_USER "user"
#define REQUEST_FAILED "failed"
#define RETRANSMIT_SYN "syn"
#define RETRANSMIT_STALLED "stalled"
#define RETRANSMIT_STALLED_LARGE "stalled-large"
#define RETRANSMIT_CONGESTION "congestion"
#define RETRANSMIT_TIMEOUT "timeout"
#define RETRANSMIT_FAST "fast"
#define RETRANSMIT_PROBE "probe"
#define CAUSE_BUSY "busy"
#define CAUSE_ASLEEP "asleep"
#define CAUSE_THROTTLED "throttled"
#define CAUSE_BEHIND "behind:" /* and a task or a VM */
#define CAUSE_QDISC "qdisc:"   /* and the value of LABEL_QDISC */
#define CAUSE_WAKING "waking"
#define CAUSE_UNKNOWN "?"
#define BEHIND_OWN "own"	 /* the waiter's own VM or process */
#define BEHIND_VM "vm"		 /* another VM */
#define BEHIND_PROCESS "process" /* another process that is no VM */
#define BEHIND_KERNEL "kernel"	 /* a kernel thread */
#define DATA_BACKLOG "backlog"
#define DATA_UNREAD "unread"
#define DATA_PROBED "probed"
#define BUDGET_FULL "full"
#define BUDGET_LEFT "left"

/* The values of LABEL_PATH, in the order of enum nt_path. */
enum path {
	PATH_ID_RX,
	PATH_ID_READ,
	PATH_ID_TX,
	PATHS,
};

extern const char *const path_names[PATHS];

/* The values of LABEL_OP and LABEL_STATUS, by their enums. The unknown ones are NULL. */
extern const char *const op_names[], *const status_names[];

/* The values of LABEL_PLACE, by enum nt_place. */
extern const char *const place_names[];

enum label_value_type {
	VALUE_NUMBER,
	VALUE_TEXT,   /* the id of a string of the profile */
	VALUE_BUCKET, /* a bucket of durations, spelled as the nanoseconds at its start */
};

/* Where a label becomes a frame. A stack is shown as ROOT;AFTER_ROOT;BY;BEFORE;FRAMES;AFTER. */
enum label_position {
	SPELLED_WITH_BY, /* only if --by names it; the others whenever a sample has them */
	SPELLED_AFTER_ROOT,
	SPELLED_BEFORE_STACK,
	SPELLED_AFTER_STACK,
};

struct label_type {
	const char *name;
	enum label_value_type type;
	unsigned int needs; /* enum measure_need: what a capture sets up if --by names it */
	enum label_position position;
	const char *prefix;	/* its frame is [PREFIXvalue]. NULL stands for "NAME:". */
	const char *if_unknown; /* what a sample without it is, for the report */
	bool is_derived;	/* worked out when viewing, so no sample stores it */
};

extern const struct label_type label_types[LABELS];

static inline bool label_is_attribute(enum label label)
{
	return label_types[label].position >= SPELLED_BEFORE_STACK;
}

/* A label, or -ENOENT. */
int label_by_name(const char *name);

/* The name of the frame for @value: "[cpu:3]". */
struct label_frame {
	char name[256];
};

struct label_frame label_spell(enum label label, const char *value);

/* The number that a stored value stands for, unless the label is text. */
uint64_t label_number(enum label label, uint32_t value);

#endif

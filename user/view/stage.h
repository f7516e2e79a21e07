/* SPDX-License-Identifier: BSD-2-Clause */
/* The stages of the network stack and of a VM's I/O. Each sample has one, so stages add up. */
#ifndef NETTRACE_VIEW_STAGE_H
#define NETTRACE_VIEW_STAGE_H

#include "profile/profile.h"

enum stage {
	STAGE_OTHER,
	STAGE_DRIVER,
	STAGE_XDP,
	STAGE_GRO,
	STAGE_RPS,
	STAGE_CORE,
	STAGE_TC,
	STAGE_BRIDGE,
	STAGE_TUNNEL,
	STAGE_CRYPTO,
	STAGE_NETFILTER,
	STAGE_CONNTRACK,
	STAGE_IP,
	STAGE_TCP,
	STAGE_UDP,
	STAGE_RAW,
	STAGE_SOCKET,
	STAGE_WAKEUP,
	STAGE_TRANSMIT,
	STAGE_BUFFERS,
	STAGE_IOMMU,
	STAGE_GUEST,
	STAGE_EXIT,
	STAGE_HALT_POLL,
	STAGE_MEMORY,
	STAGE_RING,
	STAGE_VHOST,
	STAGE_BLOCK,
	STAGE_HOST_IO,
	STAGE_NOTIFY,
	STAGE_EVENT_LOOP,
	STAGE_THREAD_POOL,
	/* The causes of a slow wait. */
	STAGE_BUSY,
	STAGE_ASLEEP,
	STAGE_THROTTLED,
	STAGE_BEHIND,
	STAGE_WAKING,
	STAGE_QUEUED,
	STAGE_IDLE,
	STAGE_NETTRACE,
	STAGES,
};

const char *stage_name(enum stage stage);
const char *stage_colour(enum stage stage);

enum address_space {
	SPACE_UNKNOWN, /* plain folded stacks do not say */
	SPACE_KERNEL,
	SPACE_USER,
	SPACES,
};

/* How far a walk from a stack's root has come. Zeroed, it is at the root. */
struct stage_walk {
	enum stage stage;
	enum address_space space;
	/* Of the last frame's row, or of the caller that has ROW_OWNS_CALLEES. */
	unsigned int flags;
	bool in_receive; /* it has passed a function of the stage core */
	bool in_program;
	bool after_place; /* the last frame was a wait's place, so the next is its cause */
	uint32_t program; /* the frame of the BPF program that the kernel called */
};

/* What a frame's name says. */
struct name_facts {
	bool known;
	uint8_t row;
	uint8_t hint;
	uint8_t space; /* the one that the frame is in */
};

/* A cache of struct name_facts, by the caller's space and the frame. Zeroed, it is empty. */
struct stages {
	vec(struct name_facts) by_frame[SPACES];
};

/* Moves @walk down to the callee @frame. One with no row, as memcpy(), keeps its caller's stage. */
void stages_enter(struct stages *stages, const struct profile *profile, struct stage_walk *walk,
		  uint32_t frame);
/* The walk at the sample's leaf. */
struct stage_walk stages_walk(struct stages *stages, const struct profile *profile,
			      const struct sample *sample);
enum stage stages_of(struct stages *stages, const struct profile *profile,
		     const struct sample *sample);
/* The part of the CPU samples that lies in nettrace's own hooks. */
uint64_t stages_own_value(const struct profile *profile);
void stages_free(struct stages *stages);

/* NAME out of kallsyms' bpf_prog_TAG_NAME, or TAG if it has none. NULL for any other function. */
const char *bpf_program_name(const char *function);

#endif

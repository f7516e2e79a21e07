/* SPDX-License-Identifier: BSD-2-Clause */
/* The stages of the receive path and of a VM's I/O. Each sample has one, so stages add up. */
#ifndef NETTRACE_PROFILE_STAGE_H
#define NETTRACE_PROFILE_STAGE_H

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
	STAGE_NETFILTER,
	STAGE_CONNTRACK,
	STAGE_IP,
	STAGE_TCP,
	STAGE_UDP,
	STAGE_RAW,
	STAGE_WAKEUP,
	STAGE_TRANSMIT,
	STAGE_BUFFERS,
	STAGE_GUEST,
	STAGE_EXIT,
	STAGE_HALT_POLL,
	STAGE_RING,
	STAGE_VHOST,
	STAGE_BLOCK,
	STAGE_HOST_IO,
	STAGE_NOTIFY,
	STAGE_EVENT_LOOP,
	STAGE_IDLE,
	STAGE_NETTRACE,
	STAGES,
};

const char *stage_name(enum stage stage);
const char *stage_colour(enum stage stage);

/* Remembers the stage of each frame. Zeroed, it is empty. */
struct stages {
	vec(uint8_t) by_frame; /* a stage plus one */
};

/* The stage that @frame belongs to, when called in the stage @caller. */
enum stage stages_enter(struct stages *stages, const struct profile *profile, enum stage caller,
			uint32_t frame);

/* That of the innermost frame that has one. So memcpy() and locks count for whoever used them. */
enum stage stages_of(struct stages *stages, const struct profile *profile,
		     const struct sample *sample);
/* The part of the CPU samples that lies in nettrace's own hooks. */
uint64_t stages_own_value(const struct profile *profile);
void stages_free(struct stages *stages);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* diagnose may pause the measure delay. What a hook noted in an earlier turn may have ended unseen.
 */
#ifndef NETTRACE_DELAY_TURN_H
#define NETTRACE_DELAY_TURN_H

#include "core/common.h"

/* The loader adds one before it detaches the first hook, and one after it has attached the last. */
extern __u32 delay_turn;

static __always_inline bool delay_is_paused(void)
{
	return config.pauses && READ_ONCE(delay_turn) % 2;
}

#endif

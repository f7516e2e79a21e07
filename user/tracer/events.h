/* SPDX-License-Identifier: BSD-2-Clause */
/* Accounts for the measures that count events other than calls: drops, waits, interrupts, polls. */
#ifndef NETTRACE_TRACER_EVENTS_H
#define NETTRACE_TRACER_EVENTS_H

#include "tracer/account.h"

/* Whether @key is for events_add(). */
bool events_wants(const struct nt_key *key);
int events_add(struct account *account, const struct capture_count *count,
	       struct kernel_stack *stack);

#endif

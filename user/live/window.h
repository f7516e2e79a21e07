/* SPDX-License-Identifier: BSD-2-Clause */
/* The last few periods of a trace, as one profile. One alone has too few samples to be steady. */
#ifndef NETTRACE_LIVE_WINDOW_H
#define NETTRACE_LIVE_WINDOW_H

#include "profile/profile.h"

#define WINDOW_PERIODS 5

/* Zeroed, it is empty. */
struct window {
	struct profile *periods[WINDOW_PERIODS];
	size_t taken;
};

/* Takes over @period, and gives a new profile of the whole window. Free that even on failure. */
int window_add(struct window *window, struct profile *period, struct profile **whole);
void window_free(struct window *window);

#endif

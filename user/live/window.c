// SPDX-License-Identifier: BSD-2-Clause
#include "live/window.h"

#include "profile/merge.h"

int window_add(struct window *window, struct profile *period, struct profile **whole)
{
	struct profile **slot = &window->periods[window->taken++ % WINDOW_PERIODS];
	int err;

	profile_free(*slot);
	*slot = period;
	err = profile_clone(period, whole);
	for (size_t i = 0; !err && i < WINDOW_PERIODS; i++) {
		if (window->periods[i] && window->periods[i] != period)
			err = profile_merge(*whole, window->periods[i]);
	}
	return err;
}

void window_free(struct window *window)
{
	for (size_t i = 0; i < WINDOW_PERIODS; i++)
		profile_free(window->periods[i]);
}

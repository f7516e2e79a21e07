/* SPDX-License-Identifier: BSD-2-Clause */
/* top's screen: what is shown, and how the keys change that. It knows no tracer. */
#ifndef NETTRACE_LIVE_SCREEN_H
#define NETTRACE_LIVE_SCREEN_H

#include "profile/digest.h"

enum screen_action {
	SCREEN_STAY,
	SCREEN_SAVE,
	SCREEN_QUIT,
};

struct screen;

/* Takes over the terminal, until screen_close(). */
int screen_open(const struct view_options *options, struct screen **out);
/* With an @err, its message is said again where it will stay. */
void screen_close(struct screen *screen, int err);

/* Takes over @profile and shows it, unless the screen is paused. */
int screen_show(struct screen *screen, struct profile *profile);
/* What is being shown, or NULL. */
struct profile *screen_profile(const struct screen *screen);

/* Handles the keys that are waiting, up to one that needs the caller. */
enum screen_action screen_read_keys(struct screen *screen);
void screen_resize(void);
int screen_draw(struct screen *screen);

#endif

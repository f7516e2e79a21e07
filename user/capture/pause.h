/* SPDX-License-Identifier: BSD-2-Clause */
/* Detaches a measure's tracepoints in the middle of a capture, and attaches them again. */
#ifndef NETTRACE_CAPTURE_PAUSE_H
#define NETTRACE_CAPTURE_PAUSE_H

#include "capture/unread.h"
#include "profile/measure.h"
#include "util/vec.h"

struct pause {
	struct nettrace_bpf *skeleton;
	struct unread *unread;
	unsigned int measures; /* a bit for each that is paused */
	vec(int) detached;     /* indices of the skeleton's programs, in order of detaching */
};

int pause_hooks(struct pause *pause, enum measure measure);
int resume_hooks(struct pause *pause, enum measure measure);

#endif

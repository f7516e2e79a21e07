/* SPDX-License-Identifier: BSD-2-Clause */
/* Which programs a capture needs, and how large their maps are. What is not asked for costs
 * nothing. */
#ifndef NETTRACE_CAPTURE_PROGRAMS_H
#define NETTRACE_CAPTURE_PROGRAMS_H

#include "capture/capture.h"

/* Sets up an object that is open but not loaded. */
void programs_choose(struct nettrace_bpf *skeleton, const struct capture_options *options);

#endif

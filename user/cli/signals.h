/* SPDX-License-Identifier: BSD-2-Clause */
/* Signals, as something to poll for. */
#ifndef NETTRACE_CLI_SIGNALS_H
#define NETTRACE_CLI_SIGNALS_H

#include <signal.h>

/* Blocks SIGINT, SIGTERM and the signals in @more, which ends in 0. Gives a descriptor. */
int signals_catch(const int *more);

/* The next signal that has come, or 0. */
int signals_next(int fd);

/* From here on, one SIGINT or SIGTERM does nothing, and the next ends a write that is stuck. */
void signals_relent(void);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* How a traced program lets the test start it. */
#ifndef NETTRACE_TOOLS_READY_H
#define NETTRACE_TOOLS_READY_H

#include <signal.h>
#include <stdio.h>

/* Prints "ready", and returns on SIGUSR1. */
static inline void wait_for_start(void)
{
	sigset_t start;
	int signo;

	sigemptyset(&start);
	sigaddset(&start, SIGUSR1);
	sigprocmask(SIG_BLOCK, &start, NULL);
	puts("ready");
	fflush(stdout);
	sigwait(&start, &signo);
}

#endif

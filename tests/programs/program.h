/* SPDX-License-Identifier: BSD-2-Clause */
/* What the programs with known stacks share. */
#ifndef NETTRACE_PROGRAM_H
#define NETTRACE_PROGRAM_H

#include <signal.h>

/* GCC would otherwise clone these functions, or merge those that are alike. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
/* Keeps the call before it from becoming a jump, which would leave no frame. */
#define NO_TAIL_CALL() __asm__ volatile("")

/* plugin.c */
void plugin_enter(void);
void plugin_spin(const volatile sig_atomic_t *done);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Capabilities. Those that the binary's file grants are for tracing alone: whatever the user
 * names, a file or a command, is reached with them switched off. Root's are never touched.
 */
#ifndef NETTRACE_UTIL_RIGHTS_H
#define NETTRACE_UTIL_RIGHTS_H

#include <linux/capability.h>
#include <stdbool.h>
#include <stddef.h>

/* Call first. Switches file capabilities off, and refuses to run setuid or setgid. */
int rights_init(void);

/* Switches file capabilities on or off, and gives what they were. */
bool rights_set(bool raised);

/* Whether the process holds @capability, switched on or not. */
bool rights_have(int capability);

/* Lifts the limits on open files and locked memory as far as allowed, or puts them back. */
void rights_lift_limits(void);
void rights_restore_limits(void);
size_t rights_open_files(void);

#endif

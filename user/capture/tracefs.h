/* SPDX-License-Identifier: BSD-2-Clause */
/* Classic tracepoints, on hosts where tracefs is mounted and on those where it is not. */
#ifndef NETTRACE_CAPTURE_TRACEFS_H
#define NETTRACE_CAPTURE_TRACEFS_H

/* Reads the format of @event, such as "kvm/kvm_exit", into text that must be freed. */
int tracefs_format(const char *event, char **text);

/* Opens the perf event that a program attaches to, given the tracepoint's format. */
int tracefs_open_event(const char *format);

#endif

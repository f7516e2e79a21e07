/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the waits in sockets that no read has ended, and has a BPF program check and count them. */
#ifndef NETTRACE_CAPTURE_UNREAD_H
#define NETTRACE_CAPTURE_UNREAD_H

#include <stddef.h>
#include <stdint.h>

#include "bpf/abi.h"
#include "util/background.h"

struct nettrace_bpf;

struct unread {
	const struct nettrace_bpf *skeleton;
	const struct nt_socket *sockets; /* NULL unless delay is measured */
	struct background prober;	 /* during a pause */
	_Atomic bool stops_probing;
};

enum unread_occasion {
	UNREAD_MEANWHILE, /* counts only the data of sockets that have gone */
	UNREAD_AT_PERIOD_END,
	UNREAD_AT_STOP,
};

int unread_open(struct unread *unread, const struct nettrace_bpf *skeleton);
void unread_check(const struct unread *unread, enum unread_occasion occasion);
/* Counts, once, each connection that has waited @age_ns for accept(). */
void unread_count_unaccepted(const struct unread *unread, uint64_t age_ns);

/* Ends the hooks' turn, and has a thread look for stalls in a few sockets until the next. */
void unread_pause(struct unread *unread);
void unread_stop_probing(struct unread *unread);
/* Call it once the hooks are back. */
void unread_resume(struct unread *unread);
/* Gives the indices in @sockets, the whole table, of those that are worth probing, and their
 * number. */
size_t unread_choose(const struct nt_socket *sockets, uint32_t chosen[NT_PROBED_SOCKETS]);

void unread_free(struct unread *unread);

#endif

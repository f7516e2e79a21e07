/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Watches the virtqueues of QEMU's disks and NICs. A queue that hangs fires no probe, so this reads
 * their indices, and more often than other facts are read.
 */
#ifndef NETTRACE_FACTS_RINGS_H
#define NETTRACE_FACTS_RINGS_H

#include "facts/facts.h"
#include "target/process.h"

/* Zeroed, it watches nothing. */
struct rings {
	map(struct vm_rings) by_pid;
	uint64_t origin; /* the capture's start, which the caller sets */
	uint64_t round, next_round_at;
	size_t next_vm; /* the first for which the last round had no time */
	uint64_t hint;	/* as in struct qemu_devices, since most VMs run the same file */
};

bool rings_are_due(const struct rings *rings, enum occasion occasion);
/*
 * Call it for each VM before rings_read(). @is_timed: uprobes see its pops and its completions.
 * @is_locked: reading its memory would block.
 */
int rings_list(struct rings *rings, const struct process *process, bool is_timed, bool is_locked);
/* Reads the queues of the listed VMs, as far as there is time, and forgets the other VMs. */
int rings_read(struct rings *rings, struct facts *facts, struct profile *profile,
	       enum occasion occasion);

/* After a period's last reading: an element that was popped and has not been filled. */
void rings_note_pop(struct rings *rings, uint32_t pid, uint64_t element, uint64_t popped_at);
/* The tap behind the vhost-net queue whose available ring is at @avail. */
void rings_note_tap(struct rings *rings, uint32_t pid, uint64_t avail, const char *tap);
/* Adds the state that the last reading found, and names the VMs that could not be read. */
int rings_end_period(struct rings *rings, struct facts *facts, struct profile *profile);
void rings_free(struct rings *rings);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the processes whose mmap_lock is held for long, as in reclaim or while VFIO pins a guest's
 * memory. Reading their mem, pagemap or maps in /proc waits for that lock, and none of those files
 * heeds O_NONBLOCK. So a thread of its own tries first.
 */
#ifndef NETTRACE_TARGET_MMAP_LOCKS_H
#define NETTRACE_TARGET_MMAP_LOCKS_H

#include <stdbool.h>

#include "util/vec.h"

/* Zeroed, it knows of none. */
struct mmap_locks {
	vec(uint32_t) pids;		 /* the caller lists them before each mmap_locks_try() */
	vec(struct lock_reader *) stuck; /* each waits for one process */
	const char *proc;		 /* for tests: a directory in place of /proc */
};

/* Takes about 0.2 s for each lock that is newly held. */
int mmap_locks_try(struct mmap_locks *locks);
bool mmap_lock_is_held(const struct mmap_locks *locks, uint32_t pid);
void mmap_locks_free(struct mmap_locks *locks);

#endif

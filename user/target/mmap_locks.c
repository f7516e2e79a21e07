// SPDX-License-Identifier: BSD-2-Clause
#include "target/mmap_locks.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "target/process.h"
#include "util/background.h"
#include "util/clock.h"

#define PATIENCE_NS (100 * NS_PER_MS)

/* A thread that takes each process's lock in turn. */
struct lock_reader {
	struct background job;
	const char *proc;
	uint32_t held; /* the pid at which it was given up */
	_Atomic uint32_t tid;
	_Atomic size_t at, count;
	uint32_t pids[];
};

/* pagemap takes the lock for any address, and touches no page. */
static void *take_locks(void *arg)
{
	struct lock_reader *reader = arg;

	reader->tid = gettid();
	for (; reader->at < reader->count; reader->at++) {
		char path[PATH_MAX];
		uint64_t entry;
		int fd;

		snprintf(path, sizeof(path), "%s/%u/pagemap", reader->proc,
			 reader->pids[reader->at]);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		if (fd < 0)
			continue;
		(void)!read(fd, &entry, sizeof(entry));
		close(fd);
	}
	return NULL;
}

/* Whether it has been given up. A thread that only waits for a CPU never is. */
static bool gets_stuck(struct lock_reader *reader, size_t *at)
{
	size_t asleep_at = SIZE_MAX;

	while (!background_wait(&reader->job, PATIENCE_NS)) {
		struct process_status status;

		*at = reader->at;
		if (*at == reader->count || process_status(reader->tid, &status) ||
		    (status.state != 'D' && status.state != 'S')) {
			asleep_at = SIZE_MAX;
		} else if (asleep_at != *at) {
			asleep_at = *at;
		} else {
			reader->held = reader->pids[*at];
			reader->count = 0;
			return true;
		}
	}
	return false;
}

static void forget_released(struct mmap_locks *locks)
{
	size_t kept = 0;

	vec_for_each(reader, &locks->stuck) {
		if (background_wait(&(*reader)->job, 0))
			free(*reader);
		else
			locks->stuck.at[kept++] = *reader;
	}
	locks->stuck.count = kept;
}

int mmap_locks_try(struct mmap_locks *locks)
{
	forget_released(locks);
	vec_keep(pid, &locks->pids, !mmap_lock_is_held(locks, *pid));
	for (size_t first = 0, at = 0; first < locks->pids.count; first += at + 1) {
		size_t count = locks->pids.count - first;
		struct lock_reader *reader = calloc(1, sizeof(*reader) + count * sizeof(uint32_t));

		if (!reader || vec_add(&locks->stuck, reader)) {
			free(reader);
			return -ENOMEM;
		}
		reader->proc = locks->proc ? locks->proc : "/proc";
		reader->count = count;
		memcpy(reader->pids, locks->pids.at + first, count * sizeof(uint32_t));
		background_start(&reader->job, take_locks, reader);
		if (!gets_stuck(reader, &at)) {
			free(locks->stuck.at[--locks->stuck.count]);
			break;
		}
	}
	return 0;
}

bool mmap_lock_is_held(const struct mmap_locks *locks, uint32_t pid)
{
	return vec_find(reader, &locks->stuck, (*reader)->held == pid);
}

/* A thread that still waits keeps its memory. The wait is killable, so it ends with the process. */
void mmap_locks_free(struct mmap_locks *locks)
{
	forget_released(locks);
	vec_free(&locks->stuck);
	vec_free(&locks->pids);
}

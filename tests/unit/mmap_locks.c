// SPDX-License-Identifier: BSD-2-Clause
/* A FIFO in place of a process's pagemap blocks its reader, as a held mmap_lock does. */
#include "target/mmap_locks.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "unit.h"

static void try_all(struct mmap_locks *locks)
{
	locks->pids.count = 0;
	for (uint32_t pid = 1; pid <= 4; pid++)
		assert_int_equal(vec_add(&locks->pids, pid), 0);
	assert_int_equal(mmap_locks_try(locks), 0);
}

TEST(a_process_is_held_for_as_long_as_its_read_blocks)
{
	char proc[] = "/tmp/nettrace-XXXXXX", directories[2][64], paths[2][128];
	struct mmap_locks locks = { .proc = proc };
	int writers[2];

	assert_non_null(mkdtemp(proc));
	for (int i = 0; i < 2; i++) {
		snprintf(directories[i], sizeof(*directories), "%s/%d", proc, i + 2);
		snprintf(paths[i], sizeof(*paths), "%s/%d/pagemap", proc, i + 2);
		assert_int_equal(mkdir(directories[i], 0700) || mkfifo(paths[i], 0600), 0);
		writers[i] = open(paths[i], O_RDWR | O_CLOEXEC);
	}
	try_all(&locks);
	try_all(&locks);
	assert_int_equal(locks.stuck.count, 2);
	for (uint32_t pid = 1; pid <= 4; pid++)
		assert_int_equal(mmap_lock_is_held(&locks, pid), pid == 2 || pid == 3);

	for (int i = 0; i < 2; i++) {
		assert_int_equal(remove(paths[i]) || remove(directories[i]), 0);
		close(writers[i]);
		while (mmap_lock_is_held(&locks, i + 2))
			try_all(&locks);
		assert_int_equal(mmap_lock_is_held(&locks, 3), !i);
	}
	remove(proc);
	mmap_locks_free(&locks);
}

RUN(CASE(a_process_is_held_for_as_long_as_its_read_blocks))

// SPDX-License-Identifier: BSD-2-Clause
#include "capture/unread.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "capture/skeleton.h"
#include "util/clock.h"
#include "util/log.h"

#define TABLE_BYTES (NT_SOCKETS * sizeof(struct nt_socket))

/* A younger wait is likely to end by a read. The next period will see that. */
#define LEAST_AGE_NS (100 * NS_PER_MS)
#define LEAST_AGE_AT_PERIOD_END_NS NS_PER_S

/* A socket that has had no data for longer than this is not probed. */
#define IN_USE_NS NS_PER_S

int unread_open(struct unread *unread, const struct nettrace_bpf *skeleton)
{
	void *table = mmap(NULL, TABLE_BYTES, PROT_READ, MAP_SHARED,
			   bpf_map__fd(skeleton->maps.nt_sockets), 0);

	if (table == MAP_FAILED)
		return log_error(-errno, "cannot map the table of sockets: %m");
	*unread = (struct unread){ .skeleton = skeleton, .sockets = table };
	return 0;
}

/* The program tests the age, since a time namespace shifts the loader's clock. */
static int run_check(const struct unread *unread, size_t index, uint64_t age, bool counts)
{
	uint64_t arguments[] = { index, age, counts };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	return bpf_prog_test_run_opts(bpf_program__fd(unread->skeleton->progs.nt_check_socket),
				      &run);
}

static bool check_socket(const struct unread *unread, size_t index, uint64_t age, bool counts)
{
	if (!run_check(unread, index, age, counts))
		return true;
	log_warn("cannot look for data that is left unread: %m");
	return false;
}

/* Hooks see an accepted TCP socket's every change, so it needs no check until it is counted. */
void unread_check(const struct unread *unread, enum unread_occasion occasion)
{
	uint64_t age = occasion == UNREAD_AT_PERIOD_END ? LEAST_AGE_AT_PERIOD_END_NS : LEAST_AGE_NS;
	bool counts = occasion != UNREAD_MEANWHILE;

	for (size_t i = 0; unread->sockets && i < NT_SOCKETS; i++) {
		const struct nt_socket *socket = &unread->sockets[i];

		if (socket->since && (counts || socket->is_udp || socket->is_unaccepted) &&
		    !check_socket(unread, i, age, counts))
			return;
	}
}

void unread_count_unaccepted(const struct unread *unread, uint64_t age_ns)
{
	for (size_t i = 0; unread->sockets && i < NT_SOCKETS; i++) {
		const struct nt_socket *socket = &unread->sockets[i];

		if (socket->since && socket->is_unaccepted && !socket->counted_until &&
		    !check_socket(unread, i, age_ns, true))
			return;
	}
}

static uint64_t last_use(const struct nt_socket *socket)
{
	return socket->is_accepted && socket->tid ? MAX(socket->filled_at, socket->since) : 0;
}

/* A stall is a thread's, so every reader gets a socket before any gets more. */
size_t unread_choose(const struct nt_socket *sockets, uint32_t chosen[NT_PROBED_SOCKETS])
{
	uint64_t newest = 0;
	size_t count = 0;

	for (size_t i = 0; i < NT_SOCKETS; i++)
		newest = MAX(newest, last_use(&sockets[i]));
	for (size_t most = 1; most <= NT_PROBED_SOCKETS; most *= 2) {
		for (size_t i = 0; i < NT_SOCKETS && count < NT_PROBED_SOCKETS; i++) {
			size_t of_reader = 0;

			if (!last_use(&sockets[i]) || last_use(&sockets[i]) + IN_USE_NS < newest)
				continue;
			for (size_t j = 0; j < count && of_reader < most; j++)
				of_reader += chosen[j] == i
						     ? most
						     : sockets[chosen[j]].tid == sockets[i].tid;
			if (of_reader < most)
				chosen[count++] = i;
		}
	}
	return count;
}

/* A perf event would be cheaper, but some hosts give an idle CPU few ticks, and a stall idles it.
 */
static void *probe(void *arg)
{
	const struct unread *unread = arg;

	/* background_start() makes the call itself if it gets no thread. */
	if (gettid() == getpid())
		return NULL;
	/* The last probe follows the request to stop, so that it sees a stall that has just ended.
	 */
	for (bool is_last = false; !is_last; usleep(is_last ? 0 : 1000000 / NT_PROBE_HZ)) {
		is_last = unread->stops_probing;
		if (!check_socket(unread, NT_SOCKETS, 0, false))
			break;
	}
	return NULL;
}

void unread_stop_probing(struct unread *unread)
{
	unread->stops_probing = true;
	while (!background_wait(&unread->prober, NS_PER_S))
		;
}

void unread_pause(struct unread *unread)
{
	struct nettrace_bpf__bss *shared = unread->skeleton->bss;

	shared->probed_count = unread_choose(unread->sockets, shared->probed_sockets);
	shared->delay_turn++;
	unread->stops_probing = false;
	background_start(&unread->prober, probe, unread);
	if (!unread->prober.running)
		log_warn("cannot start a thread, so no stalls are seen while delay is paused");
}

/* A read's hook comes too late to tell that a wait has lasted through the pause, so this does. */
void unread_resume(struct unread *unread)
{
	unread_stop_probing(unread);
	unread->skeleton->bss->delay_turn++;
	for (size_t i = 0; i < NT_SOCKETS; i++) {
		if (unread->sockets[i].since && !check_socket(unread, i, LEAST_AGE_NS, false))
			break;
	}
}

void unread_free(struct unread *unread)
{
	unread_stop_probing(unread);
	if (unread->sockets)
		munmap((void *)unread->sockets, TABLE_BYTES);
}

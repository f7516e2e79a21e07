// SPDX-License-Identifier: BSD-2-Clause
/*
 * Follows the waits in one socket. The histogram has the time from an arrival until it is wholly
 * read. Two arrivals are timed at once: the first, and one chosen at random from those that queue
 * behind it, which stands for them all. The time that gets a cause never overlaps: it runs from the
 * first arrival, or from a read that left data, to the next read.
 *
 * TCP's hooks run under the socket's lock. UDP's do not, and a race may cost one wait. It leaves no
 * false one, since an arrival at an empty socket starts afresh.
 */
#include "delay/socket.h"

/* Inline, since most waits go no further than delay_weight(). */
static __always_inline void end_wait(__u32 index, const struct nt_socket *socket, __u64 since,
				     __u64 until, __u32 count, __u32 how)
{
	enum nt_place place = how & WAIT_FOR_ACCEPT ? NT_PLACE_ACCEPT : NT_PLACE_SOCKET;
	/* Each client has a port of its own, so a busy one's sockets would use every group's quota.
	 */
	bool is_client = !(socket->is_udp | socket->is_unaccepted | socket->is_accepted);
	__u32 weight;

	if (!since || until < since)
		return;
	weight = delay_weight(place, is_client ? 0 : socket->port, until - since);
	if (weight)
		socket_count(index, since, until, weight * count, how);
}

__noinline int socket_on_arrival(__u32 index, __u32 end, bool was_empty)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);
	struct nt_arrival *arrival;
	__u32 count = 1;
	__u64 now;

	if (!socket)
		return 0;
	socket->arrived = end;
	if (was_empty || !socket->since) {
		now = bpf_ktime_get_ns();
		socket->first = (struct nt_arrival){ .at = now, .end = end, .count = 1 };
		socket->next.count = 0;
		socket->filled_at = now;
		if (!socket->is_unaccepted)
			socket->since = now;
		return 0;
	}
	arrival = socket->first.count ? &socket->next : &socket->first;
	count += arrival->count;
	if (count > 1 && (__u64)bpf_get_prandom_u32() * count >> 32)
		arrival->count = count;
	else
		*arrival = (struct nt_arrival){ bpf_ktime_get_ns(), end, count,
						socket->since >=
							socket->filled_at + config.slow_wait_ns };
	return 0;
}

int socket_end_arrivals(__u32 index, __u64 now, __u32 position, __u32 data);

/* Counts the arrivals that end by @position. */
__noinline int socket_end_arrivals(__u32 index, __u64 now, __u32 position, __u32 data)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);

	for (int i = 0; i < 2 && socket; i++) {
		struct nt_arrival first = socket->first;

		if (!first.count || is_after(first.end, position))
			break;
		socket->first = socket->next;
		socket->next.count = 0;
		end_wait(index, socket, first.at, now, first.count,
			 WAIT_IN_HISTOGRAM | (first.in_backlog ? NT_DATA_BACKLOG : data));
	}
	return 0;
}

__noinline int socket_on_read(__u32 index, __u32 position, bool is_empty, bool was_full)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);
	__u32 data = was_full ? NT_DATA_BACKLOG : NT_DATA_PLAIN, how = WAIT_WITH_CAUSE;
	__u64 now, since;

	if (!socket)
		return 0;
	since = socket->since;
	if (!since && is_empty)
		return 0;
	now = bpf_ktime_get_ns();
	socket->since = is_empty ? 0 : now;
	if (!since) {
		socket->filled_at = now;
		return 0;
	}
	if (is_empty)
		position = socket->arrived;
	if (socket->first.count && socket->first.at == since &&
	    !is_after(socket->first.end, position)) {
		socket->first = socket->next;
		socket->next.count = 0;
		end_wait(index, socket, since, now, 1, WAIT_WHOLE | data);
	} else if (delay_is_slow(now - since)) {
		/* Data that no timed arrival stands for has waited at least since the last read. */
		if (!socket->first.count)
			how |= WAIT_IN_HISTOGRAM;
		/* A reader that has been behind for longer than this pause is no stalled one. */
		how |= since > socket->filled_at + (now - since) ? NT_DATA_BACKLOG : data;
		end_wait(index, socket, since, now, 1, how);
	}
	return socket->first.count ? socket_end_arrivals(index, now, position, data) : 0;
}

/* What arrived before @at can be read only from then. An @at of 0 counts no wait. */
__noinline int socket_on_accept(__u32 index, __u64 at)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);

	if (!socket || !socket->is_unaccepted)
		return 0;
	end_wait(index, socket, socket->since, at, 1, WAIT_WHOLE | WAIT_FOR_ACCEPT);
	if (socket->first.at < at)
		socket->filled_at = socket->first.at = at;
	socket->since = socket->first.count ? socket->first.at : 0;
	socket->next.count = 0;
	socket->is_unaccepted = false;
	return 0;
}

/*
 * With no hook on accept(), a connection may be found accepted. If that is soon, the wait is taken
 * to have ended now. Else it is known to have lasted only until the loader's last check.
 */
__noinline int socket_was_accepted(__u32 index)
{
	const struct nt_socket *socket = array_at(&nt_sockets, index);
	__u64 now = bpf_ktime_get_ns();

	if (!socket)
		return 0;
	return socket_on_accept(index,
				delay_is_slow(now - socket->since) ? socket->checked_at : now);
}

/* The histogram gets the oldest data's age once, however many periods it lasts. */
__noinline int socket_count_unread(__u32 index, __u64 until, __u32 how)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);
	__u64 oldest, since;

	if (!socket)
		return 0;
	oldest = socket_oldest(socket);
	since = socket->since;
	how |= since > oldest + (until - since) ? NT_DATA_BACKLOG : NT_DATA_UNREAD;
	if (socket->is_unaccepted)
		how |= WAIT_FOR_ACCEPT;
	if (socket->counted_until > oldest) {
		end_wait(index, socket, since, until, 1, how | WAIT_WITH_CAUSE);
	} else if (oldest == since) {
		end_wait(index, socket, since, until, 1, how | WAIT_WHOLE);
	} else {
		end_wait(index, socket, oldest, until, 1, how | WAIT_IN_HISTOGRAM);
		end_wait(index, socket, since, until, 1, how | WAIT_WITH_CAUSE);
	}
	socket->counted_until = until;
	return 0;
}

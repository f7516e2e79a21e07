// SPDX-License-Identifier: BSD-2-Clause
/*
 * Sockets while diagnose has paused their hooks. A read moves TCP's copied_seq, so data has truly
 * waited for as long as that stands still. That keeps a wait across a pause, and lets the loader
 * find stalls at no cost to a request. UDP has no such position, so a pause ends its waits
 * uncounted.
 */
#include "delay/reader.h"
#include "delay/socket.h"

/* The loader chooses these at each pause. */
__u32 probed_sockets[NT_PROBED_SOCKETS];
__u32 probed_count;

/* Connections that were made during a pause. */
#define NEW_SOCKETS 16
static __u32 new_sockets[NEW_SOCKETS], next_new;

static __always_inline void drop_wait(struct nt_socket *socket)
{
	socket->since = 0;
	socket->first.count = socket->next.count = 0;
}

static __always_inline bool still_waits(struct sock *sk, const struct nt_socket *socket)
{
	if (socket->is_udp || !socket->since)
		return false;
	if (socket->is_unaccepted)
		return !has_had_owner(sk);
	return BPF_CORE_READ((struct tcp_sock *)sk, copied_seq) == socket->read && tcp_has_data(sk);
}

__noinline int socket_check_turn(__u32 index)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);
	__u32 turn = READ_ONCE(delay_turn);

	if (!socket)
		return 0;
	if (!still_waits(socket_at(index), socket)) {
		drop_wait(socket);
		socket->is_unaccepted = false;
	}
	barrier();
	socket->turn = turn;
	return 0;
}

/* The wait is known to have lasted from the first probe that found the data until the last. */
static __always_inline void end_probed_wait(__u32 index, struct nt_socket *socket, struct sock *sk)
{
	struct reader *reader = reader_at(reader_index(socket->tid));
	__u64 since = socket->since, until = socket->checked_at;

	/* A reader that works through a backlog does not stall; see socket_on_read(). */
	if (since && until >= since + NT_PROBED_STALL_NS &&
	    since <= socket->filled_at + (until - since) &&
	    !is_held_back(socket->arrived - socket->read, BPF_CORE_READ(sk, sk_rcvbuf)))
		socket_count(index, since, until, 1, WAIT_WITH_CAUSE | NT_DATA_PROBED);
	drop_wait(socket);
	if (reader)
		reader->has_read = true;
}

int socket_probe(__u32 index, __u64 now);

__noinline int socket_probe(__u32 index, __u64 now)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);
	struct sock *sk = socket_at(index);
	__u32 read, end;

	if (!socket || !sk || !socket->is_accepted)
		return 0;
	/* In this order, a read in between cannot make an empty socket seem to have data. */
	end = BPF_CORE_READ((struct tcp_sock *)sk, rcv_nxt);
	read = BPF_CORE_READ((struct tcp_sock *)sk, copied_seq);
	if (read != socket->read)
		end_probed_wait(index, socket, sk);
	socket->read = read;
	if (!is_after(end, read) || !tcp_has_data(sk)) {
		/* tcp_probe may have started a wait for a segment that TCP then dropped. */
		drop_wait(socket);
		return 0;
	}
	if (end - read < (__u32)BPF_CORE_READ(sk, sk_rcvlowat))
		return 0;
	if (!socket->since) {
		/* The data may be younger than @now: a hypervisor can have had the CPU since. */
		__u64 found_at = bpf_ktime_get_ns();

		if (!is_after(socket->arrived, read))
			socket->filled_at = found_at;
		socket->since = found_at;
	}
	socket->arrived = end;
	socket->checked_at = now;
	return 0;
}

static __always_inline struct nt_socket *listener_of(__u32 index, const struct nt_socket *socket)
{
	return array_at(&nt_sockets, socket_index(listener_key(socket_at(index), socket->port)));
}

__noinline int socket_note_handover(__u32 index)
{
	const struct nt_socket *socket = array_at(&nt_sockets, index);
	struct nt_socket *listener = socket ? listener_of(index, socket) : NULL;

	if (listener)
		listener->handovers = NT_MANY_READERS;
	return 0;
}

/* No hook will tell who reads it. That is known only if one thread has done all of its port's. */
__noinline int socket_probe_new(__u32 index)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);
	const struct nt_socket *listener, *earlier;
	__u64 place = next_new++ % NEW_SOCKETS;

	if (!socket)
		return 0;
	listener = listener_of(index, socket);
	if (!listener || !listener->serves_many || listener->handovers) {
		socket->handovers = NT_MANY_READERS;
	} else {
		socket->reader = listener->reader;
		socket->tid = listener->tid;
	}
	socket->arrived = socket->read;
	socket->is_accepted = true;
	/* The connections that pile up in a stall must not displace the one that times it. */
	earlier = array_at(&nt_sockets, new_sockets[place]);
	if (!earlier || !earlier->since || !earlier->is_accepted)
		new_sockets[place] = index;
	return 0;
}

__noinline int sockets_probe(void)
{
	__u64 now = bpf_ktime_get_ns();

	for (__u32 i = 0; i < NT_PROBED_SOCKETS && i < probed_count && delay_is_paused(); i++)
		socket_probe(probed_sockets[i], now);
	for (__u32 i = 0; i < NEW_SOCKETS && delay_is_paused(); i++)
		socket_probe(new_sockets[i], now);
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The places socket and accept. socket_hooks.bpf.c turns the kernel's events into positions in the
 * data, socket.bpf.c follows the waits, and socket_count.bpf.c counts those that end. A socket is
 * passed as its index in the table, which socket_table.bpf.c keeps.
 */
#ifndef NETTRACE_DELAY_SOCKET_H
#define NETTRACE_DELAY_SOCKET_H

#include "delay/delay.h"

#define NO_SOCKET (-1)
#define SOCKET_WAYS 8

/* Bits of skc_flags. */
#define SOCK_DEAD 0
#define SOCK_DONE 1 /* a FIN has taken a sequence number */

/* The addresses of the sockets that share a hash, in one cache line. */
struct socket_set {
	__u64 keys[SOCKET_WAYS];
};

MAP(ARRAY, __u32, struct socket_set, NT_SOCKETS / SOCKET_WAYS) nt_socket_sets __weak SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, NT_SOCKETS);
	__type(key, __u32);
	__type(value, struct nt_socket);
} nt_sockets __weak SEC(".maps");

static __always_inline struct sock *socket_at(__u32 index)
{
	struct socket_set *set = array_at(&nt_socket_sets, index / SOCKET_WAYS);

	return set ? (struct sock *)set->keys[index % SOCKET_WAYS] : NULL;
}

/* A new connection does not point at its listener, so a listener's key is made of its port. */
static __always_inline __u64 listener_key(struct sock *sk, __u16 port)
{
	return (__u64)BPF_CORE_READ(sk, __sk_common.skc_net.net) << 16 | port;
}

static __always_inline bool is_after(__u32 position, __u32 other)
{
	return (__s32)(position - other) > 0;
}

/* When the oldest data that is timed arrived. Reads since then may have taken a part of it. */
static __always_inline __u64 socket_oldest(const struct nt_socket *socket)
{
	return socket->first.count && socket->first.at < socket->since ? socket->first.at
								       : socket->since;
}

static __always_inline bool tcp_has_data(struct sock *sk)
{
	struct tcp_sock *tp = (struct tcp_sock *)sk;
	__u32 has_fin = BPF_CORE_READ(sk, __sk_common.skc_flags) >> SOCK_DONE & 1;

	return is_after(BPF_CORE_READ(tp, rcv_nxt) - has_fin, BPF_CORE_READ(tp, copied_seq));
}

static __always_inline bool has_had_owner(struct sock *sk)
{
	return BPF_CORE_READ(sk, sk_socket) ||
	       BPF_CORE_READ(sk, __sk_common.skc_flags) >> SOCK_DEAD & 1;
}

/* About half of sk_rcvbuf is window, so this much data has closed half of the window. */
static __always_inline bool is_held_back(__u32 bytes, __u32 rcvbuf)
{
	return bytes >= rcvbuf / 4;
}

/* A read moves all datagrams from sk_receive_queue to reader_queue, and takes the first. */
static __always_inline __u32 udp_moved(__u64 sk)
{
	return BPF_CORE_READ((struct udp_sock *)sk, reader_queue.qlen);
}

static __always_inline __u32 udp_queued(__u64 sk)
{
	return BPF_CORE_READ((struct sock *)sk, sk_receive_queue.qlen) + udp_moved(sk);
}

/* socket_table.bpf.c: these give an index, or NO_SOCKET. */
int socket_search(__u64 key);
int socket_claim(__u64 key);
int socket_forget(__u32 index);

/*
 * A key has a set among the first few, and another among the rest. The table lies in small pages,
 * and a host with few sockets then touches few of them, which spares each hook two misses of the
 * TLB.
 */
#define NEAR_SOCKETS 2048

static __always_inline __u32 near_index(__u64 key)
{
	return hash_mix(0, key) % NEAR_SOCKETS;
}

/* Most keys are in their own way, and the CPU can then fetch the key and the entry at once. */
static __always_inline int socket_index(__u64 key)
{
	__u32 index = near_index(key);

	return (__u64)socket_at(index) == key ? (int)index : socket_search(key);
}

/* socket_pause.bpf.c: drops the entry's wait, unless it is sure to have lasted through a pause. */
int socket_check_turn(__u32 index);
/* Looks for stalls in the few sockets that the loader has chosen for a pause. */
int sockets_probe(void);
/* Adds a connection that is made during the pause to those. */
int socket_probe_new(__u32 index);
/* Notes that the connections of this one's port are not read by the thread that accepts them. */
int socket_note_handover(__u32 index);

/* Call it before any other use of an entry. */
static __always_inline void socket_catch_up(__u32 index, const struct nt_socket *socket)
{
	if (config.pauses && (socket->turn != (__u8)READ_ONCE(delay_turn) || socket->turn % 2))
		socket_check_turn(index);
}

/* How a wait is counted: an enum nt_data, and these. */
#define WAIT_DATA 3
#define WAIT_IN_HISTOGRAM (1 << 2)
#define WAIT_WITH_CAUSE (1 << 3) /* if it is slow */
#define WAIT_WHOLE (WAIT_IN_HISTOGRAM | WAIT_WITH_CAUSE)
#define WAIT_FOR_ACCEPT (1 << 4)
#define WAIT_IS_DESCRIBED (1 << 5) /* by socket_describe(), since the socket may have gone */

/* socket_count.bpf.c */
int socket_describe(__u32 index);
int socket_count(__u32 index, __u64 since, __u64 until, __u32 weight, __u32 how);

/* socket.bpf.c. The data that can be read now ends at the position @end. */
int socket_on_arrival(__u32 index, __u32 end, bool was_empty);
/* All up to @position is read. With @was_full, the sender may have been held back. */
int socket_on_read(__u32 index, __u32 position, bool is_empty, bool was_full);
int socket_on_accept(__u32 index, __u64 at);
int socket_was_accepted(__u32 index);
int socket_count_unread(__u32 index, __u64 until, __u32 how);

#endif

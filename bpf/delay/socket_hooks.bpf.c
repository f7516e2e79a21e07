// SPDX-License-Identifier: BSD-2-Clause
/*
 * The kernel's events that start and end a socket's waits. user/capture/delay_hooks.c chooses among
 * them. None reads a packet's timestamp, which TCP overwrites as it merges segments.
 */
#include "delay/reader.h"
#include "delay/socket.h"

#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define TCP_ESTABLISHED 1
#define TCP_SYN_RECV 3
#define MSG_PEEK 2
#define MSG_ERRQUEUE 0x2000
#define TCPHDR_FIN 1

/* A slow wait for accept() has been timed until its connection's first read. */
bool accepts_were_inferred;

/* The inode of the namespace that has all the traced interfaces, or 0. */
__u32 only_netns;

static __always_inline bool is_in_netns(const struct sock *sk)
{
	return !only_netns || sk->__sk_common.skc_net.net->ns.inum == only_netns;
}

static __always_inline bool is_traced(const struct sock *sk)
{
	return !delay_is_paused() && is_in_netns(sk);
}

static __always_inline bool is_traced_udp(const struct sock *sk)
{
	__u16 family = sk->__sk_common.skc_family;

	return sk->sk_protocol == IPPROTO_UDP && sk->sk_type == SOCK_DGRAM &&
	       (family == AF_INET || family == AF_INET6) && is_traced(sk);
}

static __always_inline const struct tcp_sock *as_traced_tcp(struct sock *sk)
{
	return is_traced(sk) ? bpf_skc_to_tcp_sock(sk) : NULL;
}

/* As tcp_inq(), this leaves out the FIN. */
static __always_inline __u32 tcp_data_end(const struct sock *sk, const struct tcp_sock *tp)
{
	return tp->rcv_nxt - (sk->__sk_common.skc_flags >> SOCK_DONE & 1);
}

static __always_inline void note_reader(struct nt_socket *socket, __u32 tid)
{
	if (socket->tid != tid) {
		if (config.pauses && socket->tid && socket->handovers < NT_MANY_READERS)
			socket->handovers++;
		socket->reader = bpf_get_current_task();
		socket->tid = tid;
	}
}

/* No hook sees a UDP socket go, so an entry with another port is an earlier socket's. */
static __always_inline struct nt_socket *enter(const struct sock *sk, bool udp, int *index)
{
	__u64 address = address_of(sk);
	__u16 port = sk->__sk_common.skc_num;
	struct nt_socket *socket;

	*index = socket_index(address);
	if (*index == NO_SOCKET)
		*index = socket_claim(address);
	socket = array_at(&nt_sockets, *index);
	if (!socket)
		return NULL;
	if (socket->port != port || socket->is_udp != udp)
		*socket = (struct nt_socket){ .port = port, .is_udp = udp, .turn = delay_turn };
	socket_catch_up(*index, socket);
	return socket;
}

/* A segment behind a hole does not move @end, so the wait for a lost one is nobody's. */
static __always_inline void tcp_arrive(const struct sock *sk, const struct tcp_sock *tp, __u32 end,
				       int ifindex)
{
	__u32 read = tp->copied_seq;
	struct nt_socket *socket;
	bool was_empty;
	int index;

	if (!is_after(end, read))
		return;
	socket = enter(sk, false, &index);
	if (!socket)
		return;
	if (socket->is_unaccepted && sk->sk_socket)
		socket_was_accepted(index);
	/* MPTCP and sockmap take data with no tracepoint, and TCP may drop what tcp_probe saw. */
	was_empty = socket->is_unaccepted ? !socket->first.count
					  : !socket->since || read == tp->rcv_nxt ||
						    !is_after(socket->arrived, read);
	if (!was_empty && !is_after(end, socket->arrived))
		return;
	socket->read = read;
	if (ifindex)
		socket->ifindex = ifindex;
	socket_on_arrival(index, end, was_empty);
}

static __always_inline int newest_ifindex(const struct sock *sk)
{
	return sk->sk_receive_queue.qlen ? sk->sk_receive_queue.prev->skb_iif : 0;
}

/* A reader on another CPU may take the last datagram before its wait is noted. */
static __always_inline void udp_settle(const struct sock *sk, struct nt_socket *socket)
{
	if (!READ_ONCE(sk->sk_receive_queue.qlen) && !udp_moved(address_of(sk)))
		socket->since = 0;
}

static __always_inline void udp_arrive(const struct sock *sk)
{
	__u32 queued = sk->sk_receive_queue.qlen;
	int index, ifindex = newest_ifindex(sk);
	struct nt_socket *socket = enter(sk, true, &index);

	if (!socket)
		return;
	if (queued <= 1 && socket->since)
		queued += udp_moved(address_of(sk));
	if (ifindex)
		socket->ifindex = ifindex;
	socket_on_arrival(index, socket->arrived + 1, queued <= 1);
	udp_settle(sk, socket);
}

static __always_inline void udp_read(const struct sock *sk)
{
	__u64 address = address_of(sk);
	__u32 tid = reader_note(), queued;
	int index = socket_index(address);
	struct nt_socket *socket = array_at(&nt_sockets, index);

	if (!socket)
		return;
	socket_catch_up(index, socket);
	note_reader(socket, tid);
	queued = sk->sk_receive_queue.qlen + udp_moved(address);
	socket_on_read(index, socket->arrived - queued, !queued, false);
	if (queued)
		udp_settle(sk, socket);
}

int socket_note_acceptor(__u32 index, __u32 tid);

__noinline int socket_note_acceptor(__u32 index, __u32 tid)
{
	struct nt_socket *socket = array_at(&nt_sockets, index), *listener;
	__u64 key;
	int found;

	if (!socket)
		return 0;
	socket_catch_up(index, socket);
	socket->is_accepted = true;
	note_reader(socket, tid);
	key = listener_key(socket_at(index), socket->port);
	found = socket_index(key);
	listener = array_at(&nt_sockets, found == NO_SOCKET ? socket_claim(key) : found);
	if (config.pauses && listener && listener->tid == tid)
		listener->serves_many = true;
	if (listener)
		note_reader(listener, tid);
	return socket_on_accept(index, bpf_ktime_get_ns());
}

/* Every way of reading TCP comes here: recvmsg, splice, io_uring and zero copy. So does a peek. */
SEC("tp_btf/tcp_rcv_space_adjust")
int BPF_PROG(nt_tcp_read, struct sock *sk)
{
	const struct tcp_sock *tp = as_traced_tcp(sk);
	struct nt_socket *socket;
	__u32 tid, end, offered;
	int index;

	if (!tp)
		return 0;
	tid = reader_note();
	index = socket_index(address_of(sk));
	socket = array_at(&nt_sockets, index);
	if (!socket)
		return 0;
	socket_catch_up(index, socket);
	/* With no hook on accept(), the first read stands for it, and the data has not waited. */
	if (socket->is_unaccepted) {
		if (delay_is_slow(bpf_ktime_get_ns() - socket->since))
			accepts_were_inferred = true;
		socket->first.count = 0;
	}
	/* An accepted socket has its listener's backlog. */
	if (socket->is_unaccepted || (!socket->tid && sk->sk_max_ack_backlog))
		socket_note_acceptor(index, tid);
	if (config.pauses && socket->is_accepted && !socket->handovers && socket->tid != tid)
		socket_note_handover(index);
	note_reader(socket, tid);
	if (socket->read == tp->copied_seq)
		return 0;
	end = tcp_data_end(sk, tp);
	offered = end - socket->read;
	socket->read = tp->copied_seq;
	socket_on_read(index, socket->read, !is_after(end, socket->read),
		       is_held_back(offered, sk->sk_rcvbuf));
	return 0;
}

SEC("tp_btf/sock_recv_length")
int BPF_PROG(nt_udp_read, struct sock *sk, int length, int flags)
{
	if (is_traced_udp(sk) && length >= 0 && !(flags & (MSG_PEEK | MSG_ERRQUEUE)))
		udp_read(sk);
	return 0;
}

/* A peek has a negative length. */
SEC("fentry/skb_consume_udp")
int BPF_PROG(nt_udp_consumed, struct sock *sk, struct sk_buff *skb, int length)
{
	if (is_traced_udp(sk) && length >= 0)
		udp_read(sk);
	return 0;
}

/* sock_graft() gives a connection to the socket that accept() returns. */
SEC("fentry/security_sock_graft")
int BPF_PROG(nt_accept, struct sock *sk)
{
	int index = socket_index(address_of(sk));

	if (index != NO_SOCKET && sk->sk_protocol == IPPROTO_TCP && !delay_is_paused())
		socket_note_acceptor(index, reader_note());
	return 0;
}

/* close() sets sk_shutdown. A listener that closes clears it in the connections that it drops. */
SEC("tp_btf/tcp_destroy_sock")
int BPF_PROG(nt_tcp_gone, struct sock *sk)
{
	__u64 address = address_of(sk);
	int index = socket_index(address);
	const struct nt_socket *socket = array_at(&nt_sockets, index);

	if (!socket)
		return 0;
	socket_catch_up(index, socket);
	if (socket->is_unaccepted && sk->sk_shutdown)
		socket_was_accepted(index);
	if (socket->since && (socket->is_unaccepted || tcp_has_data((struct sock *)address)))
		socket_count_unread(index, bpf_ktime_get_ns(), 0);
	socket_forget(index);
	return 0;
}

SEC("tp_btf/sk_data_ready")
int BPF_PROG(nt_data_ready, struct sock *sk)
{
	const struct tcp_sock *tp;

	if (is_traced_udp(sk)) {
		udp_arrive(sk);
		return 0;
	}
	tp = as_traced_tcp(sk);
	if (tp && sk->__sk_common.skc_state != TCP_LISTEN)
		tcp_arrive(sk, tp, tcp_data_end(sk, tp), newest_ifindex(sk));
	return 0;
}

SEC("fentry/sock_def_readable")
int BPF_PROG(nt_udp_ready, struct sock *sk)
{
	if (is_traced_udp(sk))
		udp_arrive(sk);
	return 0;
}

/* This fires before TCP has looked at the segment, so the hook does what tcp_data_ready() would. */
SEC("tp_btf/tcp_probe")
int BPF_PROG(nt_tcp_segment, struct sock *sk, struct sk_buff *skb)
{
	const struct tcp_sock *tp = as_traced_tcp(sk);
	struct tcp_skb_cb *cb;
	__u32 end;

	if (!tp)
		return 0;
	cb = (void *)address_of(skb) + bpf_core_field_offset(skb->cb);
	end = BPF_CORE_READ(cb, end_seq) - (BPF_CORE_READ(cb, tcp_flags) & TCPHDR_FIN);
	if (is_after(end, tp->rcv_nxt) && !is_after(BPF_CORE_READ(cb, seq), tp->rcv_nxt) &&
	    end - tp->copied_seq >= (__u32)sk->sk_rcvlowat)
		tcp_arrive(sk, tp, end, skb->skb_iif);
	return 0;
}

/* tcp_v4_syn_recv_sock() and tcp_v6_syn_recv_sock() note the interface of the handshake. */
static __always_inline int handshake_ifindex(struct inet_sock *inet)
{
	int ifindex = BPF_CORE_READ(inet, mc_index);

	if (!ifindex && bpf_core_field_exists(inet->pinet6))
		return BPF_CORE_READ(inet, pinet6, mcast_oif);
	return ifindex;
}

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(nt_established, struct sock *sk, int old, int new)
{
	const struct tcp_sock *tp;
	struct nt_socket *socket;
	int index;

	if (old != TCP_SYN_RECV || new != TCP_ESTABLISHED || sk->sk_socket)
		return 0;
	tp = is_in_netns(sk) ? bpf_skc_to_tcp_sock(sk) : NULL;
	socket = tp ? enter(sk, false, &index) : NULL;
	if (!socket)
		return 0;
	socket->ifindex = handshake_ifindex((struct inet_sock *)address_of(sk));
	socket->read = tp->copied_seq;
	if (delay_is_paused()) {
		socket_probe_new(index);
		return 0;
	}
	socket->is_unaccepted = true;
	socket->since = bpf_ktime_get_ns();
	return 0;
}

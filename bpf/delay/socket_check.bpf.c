// SPDX-License-Identifier: BSD-2-Clause
/* Looks at a wait that no hook has ended, for user/capture/unread.c. The socket may have gone. */
#include "delay/socket.h"

/*
 * The loader runs this for an open wait, with its index, the least age that matters, and whether to
 * count it so far. A UDP socket that has closed left its data unread until the last check at least.
 * The index NT_SOCKETS asks for the probes of a pause, which spares verifying a second program.
 */
SEC("raw_tp")
int nt_check_socket(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 index = ctx->args[0];
	struct nt_socket *socket = array_at(&nt_sockets, index);
	struct sock *sk = socket_at(index);
	__u64 latest = bpf_ktime_get_ns() - ctx->args[1];

	if (config.pauses && index == NT_SOCKETS)
		return sockets_probe();
	if (!socket || !sk)
		return 0;
	socket_catch_up(index, socket);
	if (!socket->since || socket_oldest(socket) > latest)
		return 0;
	if (socket->is_unaccepted && has_had_owner(sk))
		socket_was_accepted(index);
	if (!socket->since || socket_oldest(socket) > latest)
		return 0;
	if (socket->is_udp && BPF_CORE_READ(sk, __sk_common.skc_num) != socket->port) {
		if (socket->checked_at > socket->counted_until)
			socket_count_unread(index, socket->checked_at, WAIT_IS_DESCRIBED);
		socket->since = 0;
	} else if (socket->is_udp ? udp_queued((__u64)sk)
				  : socket->is_unaccepted || tcp_has_data(sk)) {
		socket_describe(index);
		socket->checked_at = bpf_ktime_get_ns();
		if (ctx->args[2])
			socket_count_unread(index, socket->checked_at, WAIT_IS_DESCRIBED);
	} else {
		socket->since = 0;
	}
	return 0;
}

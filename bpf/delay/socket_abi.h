/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of sockets of the measure delay. The loader looks through it for waits that last. */
#ifndef NETTRACE_DELAY_SOCKET_ABI_H
#define NETTRACE_DELAY_SOCKET_ABI_H

#define NT_SOCKETS 32768

/* While the hooks are paused, a timer looks at so many sockets, and counts waits of this length. */
#define NT_PROBED_SOCKETS 64
#define NT_PROBE_HZ 251
#define NT_PROBED_STALL_NS 40000000ULL

/* One handover is from the thread that accepts to a worker. After two, any thread may read next. */
#define NT_MANY_READERS 2

/* Data that has arrived, and is not yet wholly read. It stands for @count arrivals, or is unused.
 */
struct nt_arrival {
	__u64 at;
	__u32 end; /* a position: TCP's sequence number, or a count of datagrams */
	__u32 count : 31;
	__u32 in_backlog : 1;
};

struct nt_socket {
	__u64 since;	 /* it has had data and no read, or has not been accepted; or 0 */
	__u64 filled_at; /* it has not been empty since then */
	struct nt_arrival first, next;
	__u32 arrived, read; /* positions */
	__s32 ifindex;
	__u16 port;
	__u8 is_udp : 1;
	__u8 is_unaccepted : 1;
	__u8 is_accepted : 1;
	__u8 serves_many : 1; /* of a listener: one thread has had two connections in a row */
	__u8 handovers : 2;   /* how often its reader has changed, up to NT_MANY_READERS */
	__u8 turn;	      /* delay_turn, when the wait was last known to be true */
	__u64 reader;	      /* the task_struct that last read it */
	__u32 tid;

	/* What the loader's checks have found. They are of this wait if they are later than @since.
	 */
	__u32 service;
	struct nt_iface iface;
	struct nt_netns netns;
	__u64 checked_at;
	__u64 counted_until;
};

#endif

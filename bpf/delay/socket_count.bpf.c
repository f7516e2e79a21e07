// SPDX-License-Identifier: BSD-2-Clause
/* Counts a socket's wait under its interface, service, namespace and reader. */
#include "delay/reader.h"
#include "delay/socket.h"
#include "device/device.h"
#include "packet/packet.h"
#include "packet/service.h"

__noinline int socket_describe(__u32 index)
{
	struct nt_socket *socket = array_at(&nt_sockets, index);
	struct sock *sk = socket_at(index);
	struct net *net = BPF_CORE_READ(sk, __sk_common.skc_net.net);
	__u64 dev;

	if (!socket)
		return 0;
	dev = device_by_index(net, socket->ifindex);
	if (dev)
		device_describe(&socket->iface, dev);
	else
		socket->iface.ifindex = 0;
	socket->service = service_of_sock((__u64)sk);
	if (service_end_of_sock((__u64)sk) & END_IS_CLIENT)
		socket->service |= NT_SERVICE_REPLY;
	if (config.containers)
		socket->netns = netns_of(net, false);
	return 0;
}

/* A connection that nobody has accepted waits for the task that accepted the one before. */
static __always_inline const struct nt_socket *last_read(__u32 index,
							 const struct nt_socket *socket)
{
	if (socket->tid || socket->is_udp)
		return socket;
	return array_at(&nt_sockets, socket_index(listener_key(socket_at(index), socket->port)));
}

int socket_fill_key(__u32 slot, __u32 index, __u32 how);

/* Gives the kernel's tid of the reader, or 0. */
__noinline int socket_fill_key(__u32 slot, __u32 index, __u32 how)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	const struct nt_socket *socket = array_at(&nt_sockets, index);
	struct task_struct *reader;
	struct nt_key *key;

	if (!scratch || !socket)
		return 0;
	key = &scratch->key;
	__builtin_memset(key, 0, sizeof(*key));
	key->owner = socket->iface.ifindex ? NT_OWNER_IFACE : NT_OWNER_UNKNOWN;
	if (socket->iface.ifindex)
		key->iface = socket->iface;
	key->service = socket->service;
	key->queue = NT_NO_QUEUE;
	key->cpu_id = bpf_get_smp_processor_id();
	key->slice = current_slice();
	key->delays.netns = socket->netns;
	key->delays.place = how & WAIT_FOR_ACCEPT ? NT_PLACE_ACCEPT : NT_PLACE_SOCKET;
	key->delays.data = how & WAIT_DATA;

	/* A probe does not see the read, and the last reader of a pool's socket may be idle. */
	if ((how & WAIT_DATA) == NT_DATA_PROBED && socket->handovers >= NT_MANY_READERS)
		return 0;
	/* The reader may have exited, and another task may have its address. */
	socket = last_read(index, socket);
	if (!socket || !socket->tid)
		return 0;
	reader = (struct task_struct *)socket->reader;
	if ((__u32)BPF_CORE_READ(reader, pid) != socket->tid)
		return 0;
	task_describe(key, socket->reader);
	return socket->tid;
}

/* A wait that a period's end has cut has had its time counted up to there. */
__noinline int socket_count(__u32 index, __u64 since, __u64 until, __u32 weight, __u32 how)
{
	const struct nt_socket *socket = array_at(&nt_sockets, index);
	__u32 slot = scratch_claim(), tid;
	struct scratch *scratch = array_at(&nt_scratch, slot);

	if (slot == SAMPLER_SLOT)
		return stat_add(MEASURE_DELAYS, NT_STAT_NESTED);
	if (!socket || !scratch)
		return scratch_release(slot);
	if (!(how & WAIT_IS_DESCRIBED))
		socket_describe(index);
	tid = socket_fill_key(slot, index, how);
	if (how & WAIT_IN_HISTOGRAM)
		delay_count(&scratch->key, until - since, weight);
	if (how & WAIT_WITH_CAUSE && delay_is_slow(until - since) &&
	    until > socket->counted_until) {
		scratch->key.measure = MEASURE_DELAY;
		scratch->key.delay.wait.bucket = duration_bucket(until - since);
		scratch->value = weight;
		reader_explain(slot, tid,
			       since > socket->counted_until ? since : socket->counted_until,
			       until);
	}
	return scratch_release(slot);
}

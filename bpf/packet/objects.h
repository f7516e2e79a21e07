/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Tells what a word from a sample's registers or stack points at: a socket, a queue, a route or a
 * packet. Reading a device's registers has side effects, so a word is followed only if it lies in
 * the kernel's direct map, which has none. The object is then recognized, mostly by a list
 * head that is empty and so points at itself.
 */
#ifndef NETTRACE_PACKET_OBJECTS_H
#define NETTRACE_PACKET_OBJECTS_H

#include "core/netdev.h"

#define NO_MAC_HEADER 0xffff
#define DST_FLAG_BITS 1ULL /* SKB_DST_NOREF */

/* No address below this is in the vmalloc area, where ioremap() puts devices' registers. */
__u64 direct_map_end __weak;

/* objects.bpf.c */
int direct_map_extend(__u64 slab_object);

static __always_inline void note_slab_object(__u64 address)
{
	if (address >= direct_map_end)
		direct_map_extend(address);
}

static __always_inline bool is_kernel_pointer(__u64 word)
{
	return (__s64)word < 0 && word % sizeof(word) == 0;
}

/* With room for the largest field offset that is read. */
static __always_inline bool is_in_direct_map(__u64 word)
{
	return direct_map_end && is_kernel_pointer(word) && word < direct_map_end - 4096;
}

#define HAS_EMPTY_LIST(address, type, member)                                                      \
	(word_at((address) + bpf_core_field_offset(type, member)) ==                               \
	 (address) + bpf_core_field_offset(type, member))

/* A device is on these lists only while it is being closed or removed. */
static __always_inline bool is_device(__u64 address)
{
	return is_kernel_pointer(address) &&
	       HAS_EMPTY_LIST(address, struct net_device, unreg_list) &&
	       HAS_EMPTY_LIST(address, struct net_device, close_list) && device_is_real(address);
}

static __always_inline bool is_sock(__u64 address)
{
	struct sock *sk = (struct sock *)address;

	return HAS_EMPTY_LIST(address, struct sock, sk_error_queue) &&
	       BPF_CORE_READ(sk, __sk_common.skc_refcnt.refs.counter) > 0 &&
	       BPF_CORE_READ(sk, __sk_common.skc_family) - 1U < AF_MAX &&
	       BPF_CORE_READ(sk, sk_type) - 1U < SOCK_PACKET &&
	       is_kernel_pointer((__u64)BPF_CORE_READ(sk, sk_prot_creator));
}

static __always_inline bool is_skb(__u64 address)
{
	struct sk_buff *skb = (struct sk_buff *)address;
	__u64 head = (__u64)BPF_CORE_READ(skb, head), tail;

	if (!is_in_direct_map(head))
		return false;
	tail = BPF_CORE_READ(skb, tail);
	return tail && (__u64)BPF_CORE_READ(skb, data) - head <= tail &&
	       tail <= BPF_CORE_READ(skb, end) &&
	       BPF_CORE_READ(skb, end) < BPF_CORE_READ(skb, truesize) + 4096ULL &&
	       BPF_CORE_READ(skb, users.refs.counter) - 1U < 4;
}

/*
 * A loop over a list holds the next packet too, but takes the current one off the list. That may
 * be in a queue again by now, and then has another device or none.
 */
static __always_inline bool skb_is_waiting(struct sk_buff *skb)
{
	struct net_device *dev = BPF_CORE_READ(skb, dev);

	return BPF_CORE_READ(skb, next) && is_kernel_pointer((__u64)dev) &&
	       BPF_CORE_READ(dev, ifindex) == BPF_CORE_READ(skb, skb_iif);
}

/* __dev_queue_xmit() puts the MAC header at skb->data. On receive, eth_type_trans() pulls it. */
static __always_inline bool skb_is_at_mac_header(struct sk_buff *skb)
{
	return BPF_CORE_READ(skb, mac_header) != NO_MAC_HEADER &&
	       BPF_CORE_READ(skb, head) + BPF_CORE_READ(skb, mac_header) >=
		       BPF_CORE_READ(skb, data);
}

static __always_inline bool skb_is_pulled(struct sk_buff *skb)
{
	return BPF_CORE_READ(skb, mac_header) != NO_MAC_HEADER && !skb_is_at_mac_header(skb);
}

static __always_inline struct net *sock_net(__u64 sk)
{
	return BPF_CORE_READ((struct sock *)sk, __sk_common.skc_net.net);
}

static __always_inline struct dst_entry *skb_route(struct sk_buff *skb)
{
	return (void *)(BPF_CORE_READ(skb, _skb_refdst) & ~DST_FLAG_BITS);
}

/* Where a packet is, or NULL. TCP clears skb->dev, UDP overwrites it, and both drop the route. */
static __always_inline struct net *skb_net(struct sk_buff *skb)
{
	__u64 dev = (__u64)BPF_CORE_READ(skb, dev), sk;
	struct dst_entry *dst;

	if (is_device(dev))
		return device_net(dev);
	dst = skb_route(skb);
	dev = dst ? (__u64)BPF_CORE_READ(dst, dev) : 0;
	if (is_device(dev))
		return device_net(dev);
	sk = (__u64)BPF_CORE_READ(skb, sk);
	return is_kernel_pointer(sk) && is_sock(sk) ? sock_net(sk) : NULL;
}

/*
 * The device that a packet is leaving by, or 0. Until ip_output() only its route knows. One that a
 * veth has passed on has the peer's device, and its MAC header pulled.
 */
static __always_inline __u64 skb_outgoing_device(struct sk_buff *skb)
{
	struct dst_entry *dst = skb_route(skb);
	__u64 dev = 0;

	if (skb_is_at_mac_header(skb))
		dev = (__u64)BPF_CORE_READ(skb, dev);
	else if (dst && !BPF_CORE_READ(skb, skb_iif))
		dev = (__u64)BPF_CORE_READ(dst, dev);
	return is_device(dev) ? dev : 0;
}

#endif

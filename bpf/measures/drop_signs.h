/* SPDX-License-Identifier: BSD-2-Clause */
/* What a freed sk_buff itself shows of whether anything was lost. user/measures/harmless.c judges.
 */
#ifndef NETTRACE_DROP_SIGNS_H
#define NETTRACE_DROP_SIGNS_H

#include "core/common.h"

#include <bpf/bpf_endian.h>

#define IS_REASON(reason, name)                                                                    \
	(bpf_core_enum_value_exists(enum skb_drop_reason, name) &&                                 \
	 (reason) == bpf_core_enum_value(enum skb_drop_reason, name))

#define TCP_DATA_OFFSET_AT 12 /* and the flags are in the next byte */
#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04

#define IPV4_PROTOCOL_AT 9
#define IPV4_OFFSET_MASK 0x1fff
#define IPV6_HEADER_SIZE 40
#define ICMP 1
#define ICMPV6 58
#define ICMP_FRAG_NEEDED (3 | 4 << 8) /* the type and the code */
#define ICMPV6_PKT_TOOBIG 2

static __always_inline bool has_no_reason(__u32 reason)
{
	return !reason || IS_REASON(reason, SKB_DROP_REASON_NOT_SPECIFIED);
}

/* These reasons are given both for segments that are lost and for those that carry nothing. */
static __always_inline bool is_vague(__u32 reason)
{
	return has_no_reason(reason) || IS_REASON(reason, SKB_DROP_REASON_NO_SOCKET) ||
	       IS_REASON(reason, SKB_DROP_REASON_TCP_RFC7323_PAWS);
}

/* The loader heeds the result only for a free in TCP's input, so the protocol is not checked. */
static __always_inline __u8 bare_segment_sign(struct sk_buff *skb)
{
	__u64 header = (__u64)BPF_CORE_READ(skb, head) + skb->transport_header;
	__u64 end = (__u64)BPF_CORE_READ(skb, data) + skb->len;
	__u8 bytes[2];

	if (bpf_probe_read_kernel(bytes, sizeof(bytes), (void *)header + TCP_DATA_OFFSET_AT) ||
	    end != header + (__u64)(bytes[0] >> 4) * 4 || bytes[1] & TCP_SYN)
		return 0;
	return bytes[1] & (TCP_FIN | TCP_RST) ? NT_DROP_BARE_END : NT_DROP_BARE_ACK;
}

/* The MTU in ICMP's "fragmentation needed" or in ICMPv6's "packet too big", or else 0. */
static __always_inline __u16 reported_mtu(struct sk_buff *skb)
{
	__u64 ip = (__u64)BPF_CORE_READ(skb, head) + BPF_CORE_READ(skb, network_header);
	__u64 first = word_at(ip), icmp = 0;
	__u8 version = (__u8)first >> 4;
	__u16 protocol = bpf_ntohs(BPF_CORE_READ(skb, protocol));

	/* The words are little-endian. Only IPv4's first fragment has the ICMP header. */
	if (protocol == NT_IPV4 && version == 4 && (__u8)word_at(ip + IPV4_PROTOCOL_AT) == ICMP &&
	    !(bpf_ntohs(first >> 48) & IPV4_OFFSET_MASK)) {
		icmp = word_at(ip + (first & 0xf) * 4);
		return (__u16)icmp == ICMP_FRAG_NEEDED ? bpf_ntohs(icmp >> 48) : 0;
	}
	if (protocol == NT_IPV6 && version == 6 && (__u8)(first >> 48) == ICMPV6)
		icmp = word_at(ip + IPV6_HEADER_SIZE);
	return (__u8)icmp == ICMPV6_PKT_TOOBIG ? bpf_ntohs(icmp >> 48) : 0;
}

static __always_inline bool is_to_group(struct sk_buff *skb)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
	__u8 type = BPF_CORE_READ_BITFIELD(skb, pkt_type);

	return type == PACKET_BROADCAST || type == PACKET_MULTICAST;
}

/* The last packet to a group that this CPU dropped. */
struct group_drop {
	__u64 head;
	__u32 packets;
};

/*
 * Each socket of a group gets a clone, and clones share skb->head. The next packet often gets the
 * same buffer, but by then the CPU's count of received @packets has moved on.
 */
static __always_inline __u8 group_signs(struct group_drop *last, struct sk_buff *skb, __u32 packets)
{
	struct group_drop this = { (__u64)BPF_CORE_READ(skb, head), packets };
	bool repeats = this.head == last->head && this.packets == last->packets;

	*last = this;
	return NT_DROP_TO_GROUP | (repeats ? NT_DROP_REPEATS : 0);
}

#endif

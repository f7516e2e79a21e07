// SPDX-License-Identifier: BSD-2-Clause
/* The rules of rules_cost.c fire at their thresholds, and not just under them. */
#include "findings.h"

TEST(a_stage_dominates_from_its_share)
{
	expect(with_share("eth4|nft_do_chain", 1500, 5000), "netfilter-cost",
	       "Netfilter dominates: 30% of the CPU time of eth4, or 1500 ns a packet.");
	expect_none(with_share("eth4|nft_do_chain", 1499, 5000));
	expect(with_share("eth4|nf_hook_slow|nf_conntrack_in", 1500, 5000), "conntrack-cost",
	       "Conntrack dominates");
	expect_none(with_share("eth4|nf_hook_slow|nf_conntrack_in", 1499, 5000));
	expect(with_share("eth4|raw_local_deliver", 1250, 5000), "raw-sockets",
	       "Raw or packet sockets");
	expect_none(with_share("eth4|raw_local_deliver", 1249, 5000));
}

TEST(notrack_is_not_advised_where_nat_needs_conntrack)
{
	const char *stack = "eth4|nf_hook_slow|nf_conntrack_in";
	struct profile *gateway = with_share(stack, 2000, 5000);

	count(gateway, MEASURE_CPU, "eth5|nf_hook_slow|nf_nat_ipv4_out", 1);
	expect_advice(gateway, "conntrack-cost", "flowtable", "notrack");
	expect_advice(with_share(stack, 2000, 5000), "conntrack-cost", "notrack in both directions",
		      NULL);
	expect_advice(with_share("eth4|nf_conntrack_in|early_drop", 2000, 5000), "conntrack-full",
		      "nf_conntrack_max", "notrack");
	expect_advice(with_share("eth4|ovs_ct_execute|nf_conntrack_in", 2000, 5000),
		      "ct-action-cost", "flows", "notrack");
}

static struct profile *in_chain(const char *stack, uint32_t rules)
{
	struct profile_chain chain = { "ip", "filter", "web", .rules = rules };
	struct profile *profile = new_profile();
	struct sample_draft sample = sample_of(profile, stack);

	assert_int_equal(profile_add_chain(profile, &chain), 0);
	assert_int_equal(sample_set_text(profile, &sample, LABEL_CHAIN, "ip filter web"), 0);
	add(profile, MEASURE_CPU, &sample, 2000);
	return profile;
}

TEST(only_a_long_chain_is_to_be_shortened)
{
	expect_advice(in_chain("eth4|nft_do_chain", 20), "netfilter-cost", "long chain", NULL);
	expect_advice(in_chain("eth4|nft_do_chain", 19), "netfilter-cost", "one dear rule",
		      "long chain");
	expect_advice(in_chain("eth4|ip_vs_nat_xmit|nft_do_chain", 20), "netfilter-cost",
		      "long chain", NULL);
	expect_advice(in_chain("eth4|nft_do_chain|nft_log_eval", 20), "netfilter-logging",
		      "rate limit", "long chain");
}

TEST(the_cost_of_tracing_hides_no_stage)
{
	struct profile *profile = with_share("eth4|nft_do_chain", 600, 1000);

	count(profile, MEASURE_CPU, "eth4|nft_do_chain|[nettrace]", 4000);
	expect(profile, "netfilter-cost",
	       "Netfilter dominates: 60% of the CPU time of eth4 without nettrace's own");
}

#define XDP "eth4|__napi_poll|acme_poll|bpf_prog_0123456789abcdef_"

TEST(a_dear_program_is_named_and_has_what_it_calls)
{
	struct profile *chain = with_share(XDP "parse", 500, 4200);

	expect(with_share(XDP "balance|bpf_loop|bpf_prog_fedcba9876543210_step", 1250, 5000),
	       "bpf-program-cost",
	       "The BPF program balance, in the stage xdp, is dear: 25% of the CPU time of eth4, "
	       "or 1250 ns a packet.");
	expect_none(with_share(XDP "balance", 1249, 5000));
	expect(with_share("eth4|__netif_receive_skb_core|bpf_prog_0123456789abcdef", 2000, 5000),
	       "bpf-program-cost", "The BPF program 0123456789abcdef, in the stage tc,");
	count(chain, MEASURE_CPU, XDP "route", 800);
	expect(chain, "bpf-program-cost",
	       "route, in the stage xdp, is dear: 16% of the CPU time of eth4, or 800 ns a "
	       "packet. All BPF programs together take 26%.");
}

TEST(the_iommu_is_dear_from_its_share)
{
	expect(with_share("eth4|ixgbe_poll|iommu_dma_map_page", 750, 5000), "iommu-cost",
	       "The IOMMU is dear");
	expect_none(with_share("eth4|ixgbe_poll|iommu_dma_map_page", 749, 5000));
}

TEST(a_share_of_next_to_nothing_is_no_finding)
{
	struct profile *few = with_share("eth4|nft_do_chain", 98, 99);

	expect(with_share("eth4|nft_do_chain", 500, 501), "netfilter-cost", "Netfilter");
	expect_none(with_share("eth4|nft_do_chain", 499, 501));
	few->duration_ns = 1000000000;
	expect_none(few);
}

TEST(contention_names_who_wants_the_lock)
{
	const char *stack = "eth4|udp_enqueue|_raw_spin_lock|native_queued_spin_lock_slowpath";

	expect(with_share(stack, 750, 5000), "lock-contention",
	       "spinning, most of all in udp_enqueue.");
	expect_none(with_share(stack, 749, 5000));
	expect_none(with_share("eth4|udp_enqueue|_raw_spin_lock", 2000, 5000));
}

TEST(a_senders_cost_is_not_divided_by_its_acks)
{
	struct profile *both = sending("eth4|nft_do_chain", 2000), *acked = sender();
	struct profile *rx_only = with_share(ACKED "nft_do_chain", 2000, 5000);

	expect(sending("eth4|nft_do_chain", 2000), "netfilter-cost",
	       "of eth4, or 2000 ns a packet sent.");
	count_on_path(both, MEASURE_CPU, PATH_READ, "eth4|nft_do_chain", 200);
	expect(both, "netfilter-cost",
	       ", or 10000 ns a packet received and 2000 ns a packet sent.");
	count_on_path(acked, MEASURE_CPU, PATH_RX, ACKED "nft_do_chain", 3000);
	expect(acked, "netfilter-cost", "of eth4, or 3000 ns a packet sent.");
	rx_only->interfaces.values.at->tx_packets = 1000000;
	expect(rx_only, "netfilter-cost", "40% of the CPU time of eth4.");
}

static struct profile *without_gro(const char *stack, uint64_t part, uint64_t size, bool is_off)
{
	struct profile *profile = with_share(stack, part, 5000);

	profile->interfaces.values.at->bytes = size == UNMEASURED ? size : size * 1000000;
	profile->interfaces.values.at->gro_is_off = is_off;
	return profile;
}

TEST(gro_is_missed_only_under_bulk_tcp)
{
	const char *tcp = "eth4|tcp_v4_rcv";

	expect(without_gro(tcp, 1250, 1000, true), "gro-off",
	       "GRO is off under bulk TCP: eth4 receives packets of 1000 bytes on average");
	expect_none(without_gro(tcp, 1249, 1000, true));
	expect_none(without_gro(tcp, 1250, 999, true));
	expect(without_gro(tcp, 1250, 9216, true), "gro-off", "GRO is off");
	expect_none(without_gro(tcp, 1250, 9217, true));
	expect_none(without_gro(tcp, 4000, UNMEASURED, true));
	expect_none(without_gro(tcp, 4000, 1500, false));
	expect_none(without_gro("eth4|udp_rcv", 4000, 1500, true));
	expect_none(without_gro(ACKED "ip_output", 4000, 1500, true));
}

static struct profile *without_tso(uint64_t part, uint64_t size, bool is_off)
{
	struct profile *profile = sending("eth4|tcp_sendmsg", part);

	profile->interfaces.values.at->tx_bytes = size * 1000000;
	profile->interfaces.values.at->tso_is_off = is_off;
	return profile;
}

TEST(tso_is_missed_only_under_bulk_tcp)
{
	expect(without_tso(1250, 1000, true), "tso-off",
	       "TSO is off under bulk TCP: eth4 sends packets of");
	expect_none(without_tso(1249, 1000, true));
	expect_none(without_tso(1250, 999, true));
	expect_none(without_tso(4000, 1500, false));
}

RUN(CASE(a_stage_dominates_from_its_share), CASE(notrack_is_not_advised_where_nat_needs_conntrack),
    CASE(only_a_long_chain_is_to_be_shortened), CASE(the_cost_of_tracing_hides_no_stage),
    CASE(a_dear_program_is_named_and_has_what_it_calls), CASE(the_iommu_is_dear_from_its_share),
    CASE(a_share_of_next_to_nothing_is_no_finding), CASE(contention_names_who_wants_the_lock),
    CASE(a_senders_cost_is_not_divided_by_its_acks), CASE(gro_is_missed_only_under_bulk_tcp),
    CASE(tso_is_missed_only_under_bulk_tcp))

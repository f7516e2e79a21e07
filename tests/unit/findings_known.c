// SPDX-License-Identifier: BSD-2-Clause
/* Each known cost fires on its stack from its threshold, and keeps silent on a healthy twin. */
#include "findings.h"

#include "findings/rules.h"

#define ALL 20000
#define SPIN "|_raw_spin_lock|native_queued_spin_lock_slowpath"
#define CHAIN "nf_hook_slow|nft_do_chain|"
#define TABLE "nf_hook_slow|ipt_do_table|"
#define CT "nf_hook_slow|nf_conntrack_in|"
#define IPVS "nf_hook_slow|ip_vs_in_hook|"

static const struct example {
	const char *id;
	int percent;
	const char *dear;
	const char *ordinary; /* it must not give that id, however large its share */
} rows[] = {
	/* clang-format off */
	{ "routing-rules", 15, "__fib_lookup|fib_rules_lookup",
	  "fib_rules_lookup|fib4_rule_action|fib_table_lookup" },
	{ "route-exceptions", 15, "__ip_rt_update_pmtu|update_or_create_fnhe|kfree",
	  "ip_tunnel_xmit|__ip_rt_update_pmtu" },
	{ "ipv6-route-gc", 10, "dst_alloc|ip6_dst_gc|fib6_run_gc|fib6_walk",
	  "ip6_pol_route|dst_alloc" },
	{ "ipv6-next-hops", 20, "fib6_table_lookup|__find_rr_leaf|find_match",
	  "fib6_table_lookup|fib6_node_lookup" },
	{ "address-lists", 15, "ipv6_dev_get_saddr|ipv6_get_saddr_eval",
	  "ip_route_output_key_hash" },
	{ "neighbour-churn", 15, "ip_finish_output2|___neigh_create|neigh_remove_one",
	  "neigh_resolve_output" },
	{ "proxy-neighbours", 15, "ndisc_recv_ns|pneigh_lookup|memcmp",
	  "arp_process|neigh_lookup" },
	{ "tunnel-lookup", 15, "gre_rcv|ip_tunnel_lookup", "gre_rcv|ip_tunnel_rcv" },
	{ "ip-fragmentation", 15, "ip_do_fragment|ip_frag_next|skb_copy_bits",
	  "ip_do_fragment|ip_finish_output2|__dev_queue_xmit" },
	{ "ip-reassembly", 20, "ip_local_deliver|ip_defrag|inet_frag_find",
	  "ipv4_conntrack_defrag" },
	{ "socket-lookup", 25, "__udp4_lib_lookup|udp4_lib_lookup2|compute_score",
	  "udp4_lib_lookup2|reuseport_select_sock|bpf_prog_0123456789abcdef_pick" },
	{ "listener-lookup", 20, "__inet_lookup_listener|inet_lhash2_lookup",
	  "inet_lhash2_lookup|reuseport_select_sock|bpf_prog_0123456789abcdef_pick" },
	{ "tcp-hash-chains", 30, "tcp_v4_rcv|__inet_lookup_established",
	  "__inet_lookup_established|inet_ehashfn" },
	{ "local-ports-exhausted",
	  30, "tcp_v4_connect|__inet_hash_connect|__inet_check_established",
	  "tcp_v4_connect|tcp_connect" },
	{ "bind-search", 25, "__inet_bind|inet_csk_get_port|inet_csk_bind_conflict",
	  "__inet_bind" },
	{ "tcp-collapse", 10, "tcp_try_rmem_schedule|tcp_collapse|skb_copy_bits",
	  "tcp_data_queue|tcp_try_coalesce" },
	{ "tcp-sack", 20, "tcp_ack|tcp_sacktag_write_queue|tcp_sacktag_walk",
	  "tcp_xmit_retransmit_queue|tcp_retransmit_skb" },
	{ "tcp-md5-keys", 15, "tcp_inbound_hash|__tcp_md5_do_lookup", "tcp_v4_md5_hash_skb" },
	{ "socket-listing", 15, "seq_read_iter|tcp_seq_next|established_get_first",
	  "seq_read_iter|sockstat_seq_show" },
	{ "zerocopy-copied", 10, "skb_copy_ubufs|memcpy", "skb_zerocopy_iter_stream" },
	{ "multicast-sockets", 25, "__udp4_lib_rcv|ip_mc_sf_allow",
	  "__udp4_lib_mcast_deliver|udp_queue_rcv_skb" },
	{ "multicast-copies", 10, "__udp4_lib_mcast_deliver|skb_clone|kmem_cache_alloc",
	  "__udp4_lib_rcv|udp_queue_rcv_skb|l2tp_udp_encap_recv|skb_clone" },
	{ "multicast-groups", 15, "ip6_mc_input|ipv6_chk_mcast_addr", "ip6_mc_input|ip6_input" },
	{ "udp-socket-lock", 15, "__udp_enqueue_schedule_skb" SPIN,
	  "__udp_enqueue_schedule_skb|_raw_spin_lock" },
	{ "qdisc-lock", 15, "__dev_queue_xmit" SPIN, "__dev_queue_xmit|enqueue_to_backlog" SPIN },
	{ "page-allocator-lock", 15, "free_pcppages_bulk" SPIN, "get_page_from_freelist" },
	{ "memory-reclaim", 10, "skb_page_frag_refill|try_to_free_pages|shrink_node",
	  "kswapd|balance_pgdat|shrink_node" },
	{ "cgroup-reclaim", 10, "try_charge_memcg|try_to_free_mem_cgroup_pages|shrink_node",
	  "mem_cgroup_charge_skmem|try_charge_memcg" },
	{ "page-pool-misses", 20, "__page_pool_alloc_pages_slow|alloc_pages_bulk_noprof",
	  "__page_pool_alloc_pages_slow|iommu_dma_map_page" },
	{ "bounce-buffers", 10, "dma_unmap_page_attrs|swiotlb_bounce|memcpy",
	  "dma_unmap_page_attrs" },
	{ "iova-search", 15, "iommu_dma_map_page|alloc_iova_fast|alloc_iova" SPIN,
	  "iommu_dma_map_page|alloc_iova_fast" },
	{ "kernel-debugging", 15, "___slab_alloc|alloc_debug_processing|check_object",
	  "___slab_alloc" },
	{ "slow-clock", 10, "ktime_get|read_hpet", "ktime_get|read_tsc" },

	{ "bridge-flood", 25, "br_flood|maybe_deliver|__br_forward|__dev_queue_xmit",
	  "br_flood|__br_forward|__dev_queue_xmit" },
	{ "bridge-learning", 15, "br_fdb_update|fdb_notify|fdb_fill_info", "br_fdb_update" },
	{ "bridge-netfilter", 25, "br_handle_frame|br_nf_pre_routing|nf_hook_slow",
	  "br_nf_pre_routing|br_nf_hook_thresh|br_handle_frame_finish" },
	{ "macvlan-broadcast", 20, "macvlan_broadcast|skb_clone", "macvlan_handle_frame" },
	{ "ovs-upcalls", 10, "ovs_dp_process_packet|ovs_dp_upcall|netlink_unicast",
	  "ovs_dp_process_packet|ovs_execute_actions" },
	{ "ovs-masks", 40, "ovs_flow_tbl_lookup_stats|flow_lookup|masked_flow_lookup",
	  "ovs_vport_receive|ovs_flow_key_extract" },
	{ "set-lookup", 15, CHAIN "nft_lookup_eval|nft_pipapo_avx2_lookup", CHAIN "nft_cmp_eval" },
	{ "netfilter-logging", 15, CHAIN "nft_log_eval|vprintk", CHAIN "nft_counter_eval" },
	{ "netfilter-tracing", 10, CHAIN "__nft_trace_packet", CHAIN "nft_meta_set_eval" },
	{ "netfilter-queue", 15, "nf_queue|nfqnl_enqueue_packet|netlink_unicast",
	  "nfqnl_recv_verdict|nf_reinject|ip_forward_finish" },
	{ "connlimit-lists", 15, CHAIN "nf_conncount_add_skb|__nf_conntrack_find_get",
	  CT "__nf_conntrack_find_get" },
	{ "hashlimit-chains", 20, TABLE "hashlimit_mt_common|dsthash_find|bcmp",
	  TABLE "hashlimit_mt_common|jhash2" },
	{ "recent-match", 15, TABLE "recent_mt" SPIN, TABLE "conntrack_mt" },
	{ "payload-search", 15, TABLE "string_mt|skb_find_text|bm_find", TABLE "tcp_mt" },
	{ "ebtables-cost", 15, "ebt_do_table|ebt_ip_mt", "nft_do_chain_bridge|nft_do_chain" },
	{ "nat-ports-exhausted", 15, CHAIN "nf_nat_setup_info|nf_conntrack_tuple_taken",
	  CHAIN "nf_nat_setup_info" },
	{ "conntrack-full", 5, CT "__nf_conntrack_alloc|early_drop", "acme_poll|early_drop" },
	{ "conntrack-chains", 30, CT "__nf_conntrack_find_get",
	  CHAIN "nf_conncount_add_skb|__nf_conntrack_find_get" },
	{ "conntrack-events", 15, "nf_confirm|ctnetlink_conntrack_event|nla_put",
	  "nf_confirm|nf_conntrack_eventmask_report" },
	{ "conntrack-scans", 15, "nf_ct_iterate_cleanup_net|nf_conntrack_lock", "gc_worker" },
	{ "ct-action-cost", 15, "tcf_ct_act|nf_conntrack_in", CT "nf_conntrack_tcp_packet" },
	{ "ipvs-lookup", 15, IPVS "ip_vs_conn_in_get_proto|ip_vs_conn_in_get",
	  IPVS "ip_vs_conn_put" },
	{ "ipvs-estimator", 15, "call_timer_fn|estimation_timer", IPVS "ip_vs_in_stats" },
	{ "ipvs-scheduler", 15, IPVS "ip_vs_wlc_schedule", IPVS "ip_vs_rr_schedule" },
	{ "ipvs-cost", 15, IPVS "ip_vs_nat_xmit", IPVS "ip_vs_nat_xmit|ip_output" },
	{ "xfrm-policies", 15, "__xfrm_policy_check|xfrm_policy_lookup_bytype|xfrm_selector_match",
	  "__xfrm_policy_check|__xfrm_decode_session" },
	{ "xfrm-states", 15, "xfrm_tmpl_resolve|xfrm_state_find", "xfrm_input|esp_input" },
	{ "slow-cipher", 15, "esp_input|crypto_ctr_crypt|crypto_aes_encrypt",
	  "esp_input|aesni_gcm_dec" },
	{ "u32-list", 25, "tcf_classify|u32_classify",
	  "u32_classify|tcf_action_exec|tcf_mirred_act" },
	{ "flower-masks", 25, "fl_classify|fl_mask_lookup|memcmp", "fl_classify|tcf_action_exec" },
	{ "generic-xdp", 15, "do_xdp_generic|pskb_expand_head",
	  "do_xdp_generic|bpf_prog_run_generic_xdp|bpf_prog_0123456789abcdef_filter" },
	{ "packet-sockets", 25, "packet_rcv|bpf_prog_0123456789abcdef", "packet_sendmsg" },
	/* clang-format on */
};

static struct profile *having(const char *frames, uint64_t part)
{
	char stack[256];

	snprintf(stack, sizeof(stack), "eth4|%s", frames);
	return with_share(stack, part, ALL);
}

/* @expected has the ids in their order, each followed by a space. Frees the profile. */
static void expect_ids(struct profile *profile, const char *expected, const char *absent)
{
	struct findings findings = {};
	char found[512] = "";

	assert_int_equal(findings_make(profile, &findings), 0);
	vec_for_each(finding, &findings)
		text_append(found, sizeof(found), "%s ", finding->id);
	if (expected)
		assert_string_equal(found, expected);
	if (absent && text_in_list(absent, found))
		fail_msg("%s should be silent", absent);
	findings_free(&findings);
	profile_free(profile);
}

TEST(each_row_fires_alone_from_its_threshold)
{
	for (const struct example *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		uint64_t least = (uint64_t)row->percent * ALL / 100;
		struct finding finding =
			expect(having(row->dear, least), row->id, "The function is ");

		expect_figure(&finding, "share", row->percent / 100.0);
		expect(having(row->dear, ALL - 1), row->id, "100% of the CPU time of eth4");
	}
}

TEST(each_row_is_silent_under_its_threshold_and_on_ordinary_work)
{
	for (const struct example *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		expect_ids(having(row->dear, (uint64_t)row->percent * ALL / 100 - 1), NULL,
			   row->id);
		expect_ids(having(row->ordinary, ALL - 1), NULL, row->id);
	}
}

TEST(every_known_cost_has_its_row_here)
{
	const struct rule *const tables[] = { known_stack_rules, known_filter_rules };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct rule *rule = tables[i]; rule->id; rule++) {
			assert_in_range(count, 0, ARRAY_SIZE(rows) - 1);
			assert_string_equal(rule->id, rows[count++].id);
		}
	}
	assert_int_equal(count, ARRAY_SIZE(rows));
}

TEST(a_sample_is_that_of_the_function_nearest_to_its_leaf)
{
	expect_ids(having("br_flood|maybe_deliver|ebt_do_table", 9000), "ebtables-cost ", NULL);
	expect_ids(having(IPVS "ip_vs_nat_xmit|" CHAIN "nft_cmp_eval", 9000), "netfilter-cost ",
		   NULL);
	expect_ids(having("tcp_collapse|asm_common_interrupt|net_rx_action", 9000), "", NULL);
	expect(having("fib_rules_lookup|srso_alias_safe_ret", 9000), "routing-rules",
	       "The function is fib_rules_lookup.");
	expect(having("fib_rules_lookup|__pi___x86_indirect_thunk_r11", 9000), "routing-rules",
	       "The function is fib_rules_lookup.");
}

TEST(a_guests_functions_are_not_the_hosts)
{
	expect_ids(vcpu_with("web1|[exit:hlt]|read_hpet", 2000, 1), "slow-clock ", NULL);
	expect_ids(vcpu_with("web1|[exit:hlt]|[guest]|read_hpet", 2000, 1), "", NULL);
}

static struct profile *firewall(uint64_t sets, uint64_t logs, uint64_t rules)
{
	struct profile *profile = having(CHAIN "nft_lookup_eval", sets);

	count(profile, MEASURE_CPU, "eth4|" CHAIN "nft_log_eval", logs);
	count(profile, MEASURE_CPU, "eth4|" CHAIN "nft_cmp_eval", rules);
	return profile;
}

TEST(known_costs_replace_a_general_finding_of_which_they_have_half)
{
	expect_ids(firewall(8000, 1, 7999), "set-lookup ", NULL);
	expect_ids(firewall(8000, 1, 8000), "netfilter-cost set-lookup ", NULL);
	expect_ids(firewall(8000, 7000, 15000), "set-lookup netfilter-logging ", NULL);
}

static struct profile *with_fact(const char *frames, const char *subject, struct fact fact)
{
	struct profile *profile = having(frames, 9000);
	struct fact place = {
		{ OF_INTERFACE, "eth4", "" }, FACT_NAMESPACE, FACT_SETTING, .text = "@pod"
	};

	fact.about = (struct about){ *subject == '@' ? OF_NAMESPACE : OF_HOST, subject, "" };
	assert_int_equal(profile_add_fact(profile, &place), 0);
	assert_int_equal(profile_add_fact(profile, &fact), 0);
	return profile;
}

#define RISE(its_name, n) ((struct fact){ .name = (its_name), .kind = FACT_RISE, .value = (n) })
#define RULES(n) ((struct fact){ .name = "routing_rules", .kind = FACT_LEVEL, .value = (n) })
#define CLOCK(name_) ((struct fact){ .name = "clocksource", .kind = FACT_SETTING, .text = (name_) })

TEST(a_fact_that_confirms_is_quoted)
{
	struct finding rules = expect(with_fact("fib_rules_lookup", "@pod", RULES(20)),
				      "routing-rules", " routing_rules is 20.");

	expect_figure(&rules, "count", 20);
	expect(with_fact("tcp_collapse", "@pod", RISE("TcpExtPruneCalled", 7)), "tcp-collapse",
	       " TcpExtPruneCalled rose by 7.");
	expect(with_fact("read_hpet", SUBJECT_HOST, CLOCK("hpet")), "slow-clock",
	       " clocksource is hpet.");
}

TEST(of_two_levels_the_first_is_the_count)
{
	struct profile *profile = with_fact(CT "__nf_conntrack_find_get", "@pod", RULES(5));
	struct fact level = {
		{ OF_NAMESPACE, "@pod", "conntrack" }, "buckets", FACT_LEVEL, .value = 1024
	};
	struct finding chains;

	assert_int_equal(profile_add_fact(profile, &level), 0);
	level.name = "entries";
	level.value = 90000;
	assert_int_equal(profile_add_fact(profile, &level), 0);
	chains = expect(profile, "conntrack-chains",
			" conntrack buckets is 1024. conntrack entries is 90000.");
	expect_figure(&chains, "count", 90000);
}

TEST(a_fact_that_contradicts_silences_the_row)
{
	expect_none(with_fact("fib_rules_lookup", "@pod", RULES(19)));
	expect_none(with_fact("tcp_collapse", "@pod", RISE("IpInReceives", 9)));
	expect_none(with_fact("__udp4_lib_rcv", "@pod", RISE("IpExtInMcastPkts", 99)));
	expect_none(with_fact("read_hpet", SUBJECT_HOST, CLOCK("tsc")));
}

TEST(a_fact_that_says_nothing_of_the_work_does_not)
{
	struct profile *followed = with_fact("fib_rules_lookup", "@pod", RULES(5));

	followed->follow = true;
	expect(followed, "routing-rules", "");
	expect(with_fact("fib_rules_lookup", "@other", RULES(5)), "routing-rules", "");
	expect(with_fact("tcp_collapse", "@pod", RULES(5)), "tcp-collapse", "");
	expect(with_fact("ip_defrag", "@pod", RISE("IpInReceives", 9)), "ip-reassembly", "");
}

TEST(a_row_gives_way_to_the_rule_that_has_facts)
{
	const char *ports = "__inet_hash_connect";

	assert_int_equal(
		expect(with_fact(ports, SUBJECT_HOST, CLOCK("tsc")), "local-ports-exhausted", "")
			.severity,
		PROBLEM);
	expect_none(with_fact(ports, "@pod", RISE("IpInReceives", 9)));
}

RUN(CASE(each_row_fires_alone_from_its_threshold),
    CASE(each_row_is_silent_under_its_threshold_and_on_ordinary_work),
    CASE(every_known_cost_has_its_row_here),
    CASE(a_sample_is_that_of_the_function_nearest_to_its_leaf),
    CASE(a_guests_functions_are_not_the_hosts),
    CASE(known_costs_replace_a_general_finding_of_which_they_have_half),
    CASE(a_fact_that_confirms_is_quoted), CASE(of_two_levels_the_first_is_the_count),
    CASE(a_fact_that_contradicts_silences_the_row),
    CASE(a_fact_that_says_nothing_of_the_work_does_not),
    CASE(a_row_gives_way_to_the_rule_that_has_facts))

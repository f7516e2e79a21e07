// SPDX-License-Identifier: BSD-2-Clause
/* A stage follows from where a frame is in its stack. Stacks here are plain folded text. */
#include "reading.h"

#define POLL "net_rx_action;__napi_poll;"
#define CORE POLL "process_backlog;__netif_receive_skb_core;"
#define RULES CORE "ip_rcv;nf_hook_slow;"
#define XMIT CORE "ip_forward;__dev_queue_xmit;dev_hard_start_xmit;"
#define SEND "__sys_sendto;tcp_sendmsg;tcp_sendmsg_locked;"
#define QUEUE SEND "tcp_write_xmit;ip_output;__dev_queue_xmit;"
#define PROGRAM "bpf_prog_0123456789abcdef_main"

/* The report's tables and the flame graph's innermost box must both have it. */
static void assert_stage(const char *stack, const char *expected)
{
	struct view_options by_stage = { .by = { LABEL_STAGE }, .by_count = 1 }, plain = {};
	const char *leaf = strrchr(stack, ';') + 1;
	char line[1024], part[256], *text;
	struct profile *profile;

	snprintf(line, sizeof(line), "task;%s 1\n", stack);
	profile = read_text(line);
	text = render(profile, "folded", &by_stage);
	snprintf(part, sizeof(part), "[stage:%s]", expected);
	assert_contains(text, part);
	free(text);

	text = render(profile, "svg", &plain);
	snprintf(part, sizeof(part), "<title>%.*s (1 samples, 100.00%%%s%s)",
		 (int)strlen(leaf) - (text_ends(leaf, "_[k]") ? 4 : 0), leaf,
		 strcmp(expected, "other") ? ", " : "", strcmp(expected, "other") ? expected : "");
	if (!strstr(text, part))
		fail_msg("the SVG of %s lacks %s", stack, part);
	free(text);
	profile_free(profile);
}

TEST(whatever_a_match_calls_is_netfilter)
{
	assert_stage(RULES "ipt_do_table;udp_mt", "netfilter");
	assert_stage(RULES "ip6t_do_table;ipv6_find_hdr", "netfilter");
	assert_stage(RULES "ipt_do_table;esp_mt", "netfilter");
	assert_stage(RULES "ipt_do_table;connlimit_mt;nf_conntrack_find_get", "netfilter");
	assert_stage(RULES "ipt_do_table;bpf_mt;" PROGRAM, "netfilter");
	assert_stage(RULES "nft_do_chain;nft_fib4_eval;fib_table_lookup", "netfilter");
}

TEST(a_rule_does_not_hide_other_work)
{
	assert_stage(RULES "kfree_skb_reason", "buffers");
	assert_stage(RULES "nft_do_chain;nft_nat_eval;nf_nat_setup_info", "conntrack");
	assert_stage(RULES "nf_nat_inet_fn;nft_do_chain;udp_mt", "netfilter");
	assert_stage(RULES "nft_do_chain;nf_fwd_netdev_egress;__dev_queue_xmit", "transmit");
	assert_stage(RULES "nft_do_chain;[nettrace]", "nettrace");
	assert_stage("ipt_do_table;__local_bh_enable_ip;handle_softirqs;tcp_write_timer", "tcp");
}

TEST(whatever_a_transmit_function_calls_is_transmit)
{
	assert_stage(XMIT "acme_send;consume_skb", "transmit");
	assert_stage(XMIT "ixgbe_xmit_frame;ixgbe_atr;ipv6_find_hdr", "transmit");
	assert_stage(XMIT "start_xmit;virtqueue_add_outbuf", "transmit");
	assert_stage(XMIT "veth_xmit;__netif_rx;enqueue_to_backlog", "transmit");
	assert_stage(XMIT "tun_net_xmit;" PROGRAM, "transmit");
}

TEST(transmit_does_not_hide_other_work)
{
	assert_stage(XMIT "acme_send;dma_map_page_attrs;iommu_dma_map_page", "iommu");
	assert_stage(XMIT "tun_net_xmit;sock_def_readable", "wakeup");
	assert_stage(XMIT "dev_queue_xmit_nit;packet_rcv", "raw");
	assert_stage(XMIT "br_dev_xmit", "bridge");
	assert_stage(XMIT "vxlan_xmit;vxlan_xmit_one", "tunnel");
	assert_stage(XMIT "vxlan_xmit;iptunnel_xmit;ip_local_out", "ip");
	assert_stage(XMIT "acme_send;ip_local_out;nf_hook_slow;nft_do_chain", "netfilter");
}

TEST(a_program_has_the_stage_of_where_it_is_attached)
{
	assert_stage(POLL "acme_poll;" PROGRAM, "xdp");
	assert_stage(POLL "acme_poll;" PROGRAM ";bpf_xdp_fib_lookup;fib_table_lookup", "xdp");
	assert_stage(POLL "acme_poll;__bpf_prog_run32;___bpf_prog_run", "xdp");
	assert_stage(CORE "do_xdp_generic;" PROGRAM, "xdp");
	assert_stage(CORE PROGRAM, "tc");
	assert_stage(CORE "bpf_prog_0123456789abcdef;bpf_sk_lookup_tcp;tcp_v4_early_demux", "tc");
	assert_stage(CORE "ip_forward;__dev_queue_xmit;" PROGRAM, "tc");
	assert_stage(CORE "udp_rcv;sk_filter_trim_cap;" PROGRAM, "udp");
	assert_stage(CORE "bpf_trace_run1;" PROGRAM, "core");
	assert_stage(POLL "acme_poll;bpf_trampoline_6442;" PROGRAM, "driver");
	assert_stage(CORE "ip_rcv;bpf_trampoline_6442;tcp_v4_rcv", "tcp");
}

TEST(an_unheard_of_driver_has_the_stages_of_any_other)
{
	assert_stage("net_rx_action;acme_clean;memcpy", "driver");
	assert_stage("napi_busy_loop;acme_clean", "driver");
	assert_stage("net_rx_action;_raw_spin_lock", "core");
	assert_stage("napi_busy_loop;sk_busy_loop_end", "core");
	assert_stage(POLL "acme_poll;acme_tx_complete;acme_unmap", "transmit");
	assert_stage(POLL "acme_poll_rx_tx;acme_refill", "driver");
	assert_stage(POLL "acme_poll;acme_run_xdp", "xdp");
	assert_stage(POLL "veth_poll;veth_xdp_rcv", "driver");
	assert_stage(POLL "mlx5e_napi_poll;mlx5e_poll_tx_cq;mlx5e_consume_skb", "transmit");
	assert_stage("cpuidle_enter;common_interrupt;handle_irq_event;acme_msix", "driver");
	assert_stage("cpuidle_enter;asm_sysvec_apic_timer_interrupt;tick_sched_timer", "other");
}

TEST(ipsec_is_tunnel_and_crypto_but_its_policy_check_is_not)
{
	assert_stage(CORE "ip_rcv;xfrm4_esp_rcv;xfrm_input;esp_input", "tunnel");
	assert_stage(CORE "ip_rcv;xfrm_input;esp_input;crypto_aead_decrypt;memcpy", "crypto");
	assert_stage(CORE "ip_rcv;__xfrm_policy_check", "ip");
	assert_stage(CORE "udp_rcv;xfrm6_policy_check;__xfrm_policy_check;xfrm_selector_match",
		     "ip");
	assert_stage(CORE "ip_rcv;xfrm_input;esp_input;seqiv_aead_decrypt", "crypto");
	assert_stage(CORE "ip_rcv;get_random_u32;chacha_permute", "ip");
}

TEST(leading_underscores_change_no_stage)
{
	assert_stage(RULES "ip_vs_in;__ip_vs_conn_in_get", "netfilter");
	assert_stage(CORE "vxlan_rcv;__ip_tunnel_change_mtu", "tunnel");
	assert_stage(CORE "ip_rcv;__skb_clone", "buffers");
	assert_stage(POLL "acme_poll", "driver");
}

TEST(netfilters_namesakes_of_the_protocols_are_its_own)
{
	assert_stage(RULES "ip_vs_in_hook;ip_vs_nat_xmit;tcp_dnat_handler", "netfilter");
	assert_stage(RULES "nf_conntrack_in;icmp_pkt_to_tuple", "conntrack");
}

TEST(asking_whether_a_file_is_ready_is_the_askers_work)
{
	assert_stage("do_syscall_64;do_epoll_wait;ep_item_poll;eventfd_poll", "event-loop");
	assert_stage("do_syscall_64;do_select;sock_poll;udp_poll", "event-loop");
	assert_stage("io_uring_enter;sock_poll;tcp_poll", "host-io");
	assert_stage("do_epoll_wait;napi_busy_loop;acme_clean", "driver");
}

TEST(the_kernel_and_a_vmm_may_use_one_name)
{
	assert_stage("aio_poll;blk_aio_preadv", "block");
	assert_stage("blk_aio_preadv;io_submit;blk_mq_submit_bio_[k]", "host-io");
	assert_stage("blk_aio_preadv;syscall;blk_finish_plug_[k]", "host-io");
	assert_stage("blk_aio_preadv;syscall;do_syscall_64;blk_finish_plug", "host-io");
	assert_stage("aio_poll;luring_process_completions;blk_aio_complete", "block");
	assert_stage("kvm_vcpu_ioctl;throttle_cfs_rq_[k]", "exit");
	assert_stage("virtio_queue_rq_[k];blk_mq_start_request_[k]", "driver");
}

TEST(a_device_that_a_vmm_emulates_is_no_driver)
{
	struct profile *profile = profile_new();
	uint32_t frames[] = { profile_frame(profile, "kvm_cpu_exec", FRAME_USER),
			      profile_frame(profile, "e1000_mmio_write", FRAME_INLINED) };
	struct sample_draft sample = sample_new(profile_frame(profile, "web1", FRAME_VM),
						profile_stack(profile, frames, ARRAY_SIZE(frames)));
	struct stages stages = {};

	assert_int_equal(stages_of(&stages, profile, draft_sample(&sample)), STAGE_EXIT);
	stages_free(&stages);
	profile_free(profile);
}

TEST(halt_polling_ends_where_the_sleep_starts_on_old_kernels_too)
{
	assert_stage("kvm_vcpu_ioctl;kvm_vcpu_block;ktime_get", "halt-poll");
	assert_stage("kvm_vcpu_ioctl;kvm_vcpu_block;schedule", "exit");
	assert_stage("kvm_vcpu_ioctl;kvm_vcpu_halt;kvm_vcpu_block", "exit");
	assert_stage("vhost_worker;schedule", "vhost");
}

TEST(a_socket_call_and_its_copying_are_socket)
{
	assert_stage("__sys_sendmmsg;fdget", "socket");
	assert_stage("sock_read_iter;security_socket_recvmsg", "socket");
	assert_stage("splice_to_socket;pipe_lock", "socket");
	assert_stage("io_recv;io_buffer_select", "socket");
	assert_stage("inet_sendmsg;rawv6_sendmsg", "socket");
	assert_stage(SEND "_copy_from_iter", "socket");
	assert_stage(SEND "rep_movs_alternative", "socket");
	assert_stage("sock_recvmsg;tcp_recvmsg;skb_copy_datagram_iter;memcpy", "socket");
	assert_stage("__sys_sendto;udp_sendmsg;ip_make_skb;ip_generic_getfrag", "socket");
}

TEST(a_socket_call_does_not_hide_other_work)
{
	assert_stage(SEND "tcp_write_xmit", "tcp");
	assert_stage(SEND "sk_page_frag_refill;clear_page_erms", "buffers");
	assert_stage("sock_recvmsg;tcp_recvmsg;release_sock;__release_sock;tcp_v4_do_rcv", "tcp");
	assert_stage("tun_get_user;skb_copy_datagram_from_iter;_copy_from_iter", "driver");
	assert_stage("handle_rx;tun_recvmsg;skb_copy_datagram_iter", "host-io");
	assert_stage("bdrv_co_preadv;do_syscall_64;__sys_recvmsg", "block");
}

TEST(queueing_disciplines_are_tc_but_under_receive_work)
{
	assert_stage(QUEUE "htb_enqueue;tcf_classify;u32_classify", "tc");
	assert_stage(QUEUE "fq_codel_enqueue;__skb_get_hash", "tc");
	assert_stage("net_tx_action;__qdisc_run;htb_dequeue;rb_erase", "tc");
	assert_stage(QUEUE "__qdisc_run;sch_direct_xmit;dev_hard_start_xmit;acme_send", "transmit");
	assert_stage(CORE "ip_forward;__dev_queue_xmit;htb_enqueue", "transmit");
	assert_stage(CORE "ip_forward;__dev_queue_xmit;htb_enqueue;tcf_classify", "tc");
}

TEST(tcps_timers_are_tcp)
{
	assert_stage("call_timer_fn;tcp_write_timer;_raw_spin_lock", "tcp");
	assert_stage("call_timer_fn;reqsk_timer_handler;inet_rtx_syn_ack", "tcp");
	assert_stage("call_timer_fn;tw_timer_handler;inet_twsk_kill", "tcp");
}

TEST(deferred_work_has_the_stage_of_what_deferred_it)
{
	assert_stage("ifb_ri_tasklet;dev_get_by_index_rcu", "tc");
	assert_stage("ifb_ri_tasklet;netif_receive_skb;ip_rcv", "ip");
	assert_stage("cpu_map_kthread_run;kmem_cache_alloc_bulk", "xdp");
	assert_stage("xfrm_trans_reinject;xfrm4_rcv_encap_finish2", "tunnel");
	assert_stage("wg_packet_decrypt_worker;napi_schedule_prep", "tunnel");
	assert_stage("wg_packet_decrypt_worker;chacha20poly1305_crypt_sg_inplace;memcpy", "crypto");
}

#define NPF "kvm_vcpu_ioctl;npf_interception;kvm_mmu_page_fault;"

TEST(a_vms_page_faults_are_memory_and_its_kicks_are_not)
{
	assert_stage(NPF "kvm_tdp_page_fault;get_user_pages_unlocked", "memory");
	assert_stage(NPF "kvm_tdp_page_fault;handle_mm_fault;do_swap_page;submit_bio", "memory");
	assert_stage(NPF "handle_mmio_page_fault;get_sptes_lockless", "exit");
	assert_stage(NPF "x86_emulate_instruction;ioeventfd_write", "notify");
	assert_stage("vhost_worker;handle_rx;tun_recvmsg;asm_exc_page_fault;up_read", "memory");
	assert_stage(SEND "_copy_from_iter;asm_exc_page_fault;handle_mm_fault", "socket");
}

RUN(CASE(a_vms_page_faults_are_memory_and_its_kicks_are_not),
    CASE(leading_underscores_change_no_stage),
    CASE(netfilters_namesakes_of_the_protocols_are_its_own),
    CASE(asking_whether_a_file_is_ready_is_the_askers_work),
    CASE(a_socket_call_and_its_copying_are_socket), CASE(a_socket_call_does_not_hide_other_work),
    CASE(queueing_disciplines_are_tc_but_under_receive_work), CASE(tcps_timers_are_tcp),
    CASE(deferred_work_has_the_stage_of_what_deferred_it),
    CASE(whatever_a_match_calls_is_netfilter), CASE(a_rule_does_not_hide_other_work),
    CASE(whatever_a_transmit_function_calls_is_transmit), CASE(transmit_does_not_hide_other_work),
    CASE(a_program_has_the_stage_of_where_it_is_attached),
    CASE(an_unheard_of_driver_has_the_stages_of_any_other),
    CASE(ipsec_is_tunnel_and_crypto_but_its_policy_check_is_not),
    CASE(the_kernel_and_a_vmm_may_use_one_name), CASE(a_device_that_a_vmm_emulates_is_no_driver),
    CASE(halt_polling_ends_where_the_sleep_starts_on_old_kernels_too))

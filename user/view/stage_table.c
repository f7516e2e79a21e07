// SPDX-License-Identifier: BSD-2-Clause
#include "view/stage_table.h"

#include <string.h>

#include "profile/profile.h"
#include "util/text.h"

#define PROTOCOLS                                                                                  \
	(STAGE_BIT(STAGE_IP) | STAGE_BIT(STAGE_TCP) | STAGE_BIT(STAGE_UDP) | STAGE_BIT(STAGE_RAW))

/* The stages from driver to iommu. */
#define NETWORK_STACK (STAGE_BIT(STAGE_IOMMU + 1) - STAGE_BIT(STAGE_DRIVER))

/* clang-format off */
const struct stage_row stage_rows[] = {
	{ STAGE_OTHER, 0, "", 0 },
	{ STAGE_OTHER, ROW_ENTERS_KERNEL,
	  "entry_SYSCALL_* do_syscall_64 __x64_sys_* __arm64_sys_* el0_svc* ret_from_fork*", 0 },
	{ STAGE_OTHER, ROW_ENTERS_KERNEL | ROW_ENTRY,
	  "asm_common_interrupt common_interrupt asm_sysvec_* sysvec_* do_IRQ el1_interrupt "
	  "el0_interrupt el1_irq handle_softirqs __do_softirq", 0 },
	/* A program that one of these runs is neither XDP nor tc. */
	{ STAGE_OTHER, ROW_KERNEL | ROW_OWNS_CALLEES,
	  "bpf_trace_run* __bpf_trace_* trace_call_bpf bpf_overflow_handler bpf_flow_dissect "
	  "sk_filter_trim_cap __cgroup_bpf_run_*", 0 },
	/* Asking whether a socket is ready, as with tcp_poll(), is the work of whoever asks. */
	{ STAGE_OTHER, ROW_KERNEL | ROW_OWNS_CALLEES, "sock_poll", 0 },
	{ STAGE_OTHER, ROW_KERNEL | ROW_TRAMPOLINE, "bpf_trampoline*", 0 },

	{ STAGE_DRIVER, ROW_KERNEL | ROW_ENTRY,
	  "__napi_poll handle_irq_event* __handle_irq_event_percpu handle_edge_irq "
	  "handle_fasteoi_irq [hardirq]", 0 },
	/* Some have "xdp" or "tx" in their names, and yet are how every packet comes in. */
	{ STAGE_DRIVER, ROW_KERNEL,
	  "veth_poll veth_xdp_rcv* libeth_xdp_* xenvif_tx_* virtblk_* virtscsi_* virtio_queue_rq* "
	  "vring_interrupt tun_get_user tun_chr_write_iter tun_sendmsg tun_xdp_one tun_napi_poll "
	  "tap_get_user* tap_write_iter tap_sendmsg", 0 },
	/* Drivers are normally known by their caller. These are for stacks that lack that frame. */
	{ STAGE_DRIVER, ROW_KERNEL | ROW_VENDOR,
	  "virtnet_* mlx5e_* mlx4_en_* ixgbe_* i40e_* ice_* igb_* igc_* e1000* bnxt_* ena_*",
	  STAGE_BIT(STAGE_TRANSMIT) | STAGE_BIT(STAGE_XDP) },
	{ STAGE_XDP, ROW_KERNEL,
	  "xdp_* do_xdp_generic bpf_xdp_* bpf_prog_run_generic_xdp bpf_dispatcher_xdp* "
	  "netif_receive_generic_xdp dev_map_* __dev_flush cpu_map_* xsk_*", 0 },
	{ STAGE_GRO, ROW_KERNEL,
	  "gro_* napi_gro_* dev_gro_receive skb_gro_* inet_gro_* ipv6_gro_* tcp_gro_* tcp4_gro_* "
	  "tcp6_gro_* udp_gro_* udp4_gro_* udp6_gro_* vxlan_gro_* geneve_gro_*", 0 },
	{ STAGE_RPS, ROW_KERNEL,
	  "process_backlog enqueue_to_backlog get_rps_cpu net_rps_* rps_* napi_schedule_rps "
	  "netif_rx netif_rx_internal", 0 },
	{ STAGE_CORE, ROW_KERNEL | ROW_ENTRY | ROW_CALLS_POLL,
	  "net_rx_action napi_poll napi_threaded_poll* napi_busy_loop* __napi_busy_loop "
	  "busy_poll_stop", 0 },
	{ STAGE_CORE, ROW_KERNEL | ROW_ENTRY,
	  "netif_receive_skb* napi_complete_done", 0 },
	{ STAGE_TC, ROW_KERNEL,
	  "tcf_* tc_run tcx_* cls_* fl_classify u32_classify sch_handle_* skb_do_redirect "
	  "ifb_ri_tasklet", 0 },
	/* Queueing disciplines. For a forwarded packet, they are part of transmit. */
	{ STAGE_TC, ROW_KERNEL | ROW_OUTSIDE_RECEIVE,
	  "dev_qdisc_enqueue dequeue_skb qdisc_watchdog* htb_* hfsc_* cake_* tbf_* netem_* sfq_* "
	  "drr_* qfq_* taprio_* pfifo_* bfifo_* codel_* fq_codel_* fq_pie_* fq_enqueue fq_dequeue "
	  "prio_enqueue prio_dequeue red_enqueue red_dequeue ets_qdisc_* pie_qdisc_*", 0 },
	{ STAGE_BRIDGE, ROW_KERNEL,
	  "br_* vlan_* skb_vlan_* macvlan_* ipvlan_* bond_* team_* ovs_* netdev_frame_hook "
	  "internal_dev_xmit", 0 },
	{ STAGE_TUNNEL, ROW_KERNEL,
	  "vxlan_* geneve_* gre_rcv gre_parse_header gre_tap_xmit __gre_xmit ipgre_* ip6gre_* "
	  "erspan_* ip6erspan_* ipip_rcv ipip_tunnel_* ipip6_* sit_tunnel_* tunnel4_* tunnel6_* "
	  "ip_tunnel_* ip_md_tunnel_* ip6_tnl_* iptunnel_* udp_tunnel* fou_* gue_* bareudp_* "
	  "gro_cell* wg_* macsec_* xfrm* esp_* esp4_* esp6_* vti_* vti6_*", 0 },
	{ STAGE_CRYPTO, 0,
	  "crypto_* aead_* skcipher_* aes_* aesni_* gcm_* gcmaes_* ghash_* sha1_* sha256_* "
	  "sha512_* chacha20poly1305* xchacha20poly1305* chacha_crypt* poly1305_* curve25519* "
	  "qcrypto_*", 0 },
	/* The crypto API's modes and templates. Its wrappers reach them by a tail call. */
	{ STAGE_CRYPTO, ROW_KERNEL,
	  "cbc_* ctr_crypt* ecb_* xts_* echainiv_* seqiv_* authenc_* chachapoly_* rfc4106_* "
	  "generic_gcmaes_* hmac_* shash_* ahash_* cryptd_* simd_aead_* simd_skcipher_*", 0 },

	{ STAGE_NETFILTER, ROW_KERNEL | ROW_ENTRY, "nf_hook_slow*", 0 },
	{ STAGE_NETFILTER, ROW_KERNEL | ROW_OWNS_CALLEES,
	  "ipt_do_table ip6t_do_table arpt_do_table ebt_do_table nft_do_chain* nft_match_*", 0 },
	{ STAGE_NETFILTER, ROW_KERNEL,
	  "nf_* nft_* ipt_* ip6t_* iptable_* ip6table_* ebt_* xt_* ip_set_* ip_vs_* br_nf_* "
	  "ip_sabotage_in htable_gc", 0 },
	/* IPVS's timers, and its handlers of protocols, lack its prefix. */
	{ STAGE_NETFILTER, ROW_KERNEL,
	  "estimation_timer defense_work_handler expire_nodest_conn_handler sync_thread_master "
	  "sync_thread_backup tcp_conn_schedule tcp_snat_handler tcp_dnat_handler tcp_csum_check "
	  "tcp_state_transition udp_conn_schedule udp_snat_handler udp_dnat_handler udp_csum_check "
	  "udp_state_transition", 0 },
	/* A rule's target calls these. */
	{ STAGE_CONNTRACK, ROW_KERNEL | ROW_ENTRY, "nf_nat_*", 0 },
	{ STAGE_CONNTRACK, ROW_KERNEL,
	  "nf_conntrack_* nf_ct_* nf_confirm ipv4_conntrack_* ipv6_conntrack_* ipv4_confirm "
	  "ipv6_confirm ipv4_get_l4proto ipv6_get_l4proto ipv6_defrag icmp_pkt_to_tuple "
	  "icmpv6_pkt_to_tuple", 0 },

	{ STAGE_IP, ROW_KERNEL,
	  "ip_* ip6_* ipv4_* ipv6_* fib_* fib4_* fib6_* icmp_* icmpv6_* icmp6_* arp_* ndisc_* "
	  "neigh_* xfrm_policy_* xfrm_sk_policy_* xfrm_decode_session*", 0 },
	/* IPsec's policies are looked up for packets that are in no tunnel too. */
	{ STAGE_IP, ROW_KERNEL | ROW_OWNS_CALLEES,
	  "xfrm_lookup* xfrm_policy_check* xfrm4_policy_check* xfrm6_policy_check* "
	  "xfrm_route_forward xfrm4_route_forward xfrm6_route_forward", 0 },
	/* Conntrack has functions with these prefixes too, such as tcp_in_window(). */
	{ STAGE_TCP, ROW_KERNEL,
	  "tcp_* tcp4_* tcp6_* reqsk_timer_handler tw_timer_handler", STAGE_BIT(STAGE_CONNTRACK) },
	{ STAGE_UDP, ROW_KERNEL,
	  "udp_* udp4_* udp6_* udpv6_*", STAGE_BIT(STAGE_CONNTRACK) },
	{ STAGE_RAW, ROW_KERNEL,
	  "raw_local_deliver raw6_local_deliver raw_v4_* raw_v6_* raw_rcv* rawv6_* "
	  "ipv6_raw_deliver raw_icmp_error packet_rcv* tpacket_rcv dev_queue_xmit_nit", 0 },
	/* Entries to the socket layer. A caller that has a stage, as in a VMM, keeps it. */
	{ STAGE_SOCKET, ROW_KERNEL,
	  "__sys_send* ___sys_send* ____sys_send* __sys_recv* ___sys_recv* ____sys_recv* "
	  "do_recvmmsg __sys_connect* __sys_accept4* do_accept __sys_shutdown* sock_sendmsg* "
	  "__sock_sendmsg sock_recvmsg* sock_read_iter sock_write_iter sock_splice_* "
	  "splice_to_socket sock_sendpage generic_splice_sendpage sock_close __sock_release "
	  "io_send* io_recv* io_accept io_connect inet_sendmsg inet6_sendmsg inet_sendpage "
	  "inet_recvmsg inet6_recvmsg inet_accept inet_stream_connect inet_dgram_connect "
	  "inet_shutdown inet_release inet6_release __release_sock rawv6_sendmsg rawv6_recvmsg",
	  ~STAGE_BIT(STAGE_OTHER) },
	/* A protocol's copying, and its locking of the socket. Taps and vhost use these too. */
	{ STAGE_SOCKET, ROW_KERNEL,
	  "skb_copy_datagram_* __skb_datagram_iter skb_copy_and_csum_datagram* ip_generic_getfrag "
	  "skb_do_copy_data_nocache skb_splice_* _copy_from_iter* _copy_to_iter copy_user_* "
	  "rep_movs_alternative __arch_copy_from_user __arch_copy_to_user lock_sock_nested "
	  "release_sock", ~PROTOCOLS },
	{ STAGE_WAKEUP, ROW_KERNEL | ROW_ENTRY,
	  "sock_def_readable sock_def_write_space sock_def_wakeup sk_stream_write_space "
	  "sock_def_error_report ep_poll_callback", 0 },

	{ STAGE_TRANSMIT, ROW_KERNEL | ROW_ENTRY,
	  "dev_queue_xmit sch_direct_xmit __qdisc_run net_tx_action", 0 },
	{ STAGE_TRANSMIT, ROW_KERNEL | ROW_ENTRY | ROW_CALLS_XMIT,
	  "dev_hard_start_xmit __dev_direct_xmit xmit_one netdev_start_xmit netdev_invoke_xmit",
	  0 },
	{ STAGE_TRANSMIT, ROW_KERNEL | ROW_OWNS_CALLEES,
	  "start_xmit tun_net_xmit tap_handle_frame veth_xmit", 0 },
	{ STAGE_TRANSMIT, ROW_KERNEL, "validate_xmit_*", 0 },
	{ STAGE_BUFFERS, ROW_KERNEL,
	  "__alloc_skb alloc_skb_* napi_alloc_skb __netdev_alloc_skb build_skb __build_skb* "
	  "napi_build_skb xdp_build_skb_* skb_clone skb_copy pskb_expand_head kfree_skb* "
	  "sk_skb_reason_drop consume_skb __consume_stateless_skb napi_consume_skb skb_release_* "
	  "skb_defer_free_flush skb_attempt_defer_free page_pool_* sock_alloc_send_pskb", 0 },
	{ STAGE_BUFFERS, ROW_KERNEL | ROW_OUTSIDE_RECEIVE, "sk_page_frag_refill", 0 },
	{ STAGE_IOMMU, ROW_KERNEL | ROW_ENTRY,
	  "iommu_* intel_iommu_* intel_map_page intel_map_sg intel_unmap* amd_iommu_* arm_smmu_* "
	  "alloc_iova* free_iova* iova_* qi_submit_sync fq_flush_timeout", 0 },

	/* Code that QEMU's TCG generated cannot be unwound, so it is known by the thread's role. */
	{ STAGE_GUEST, 0, "[vcpu] cpu_exec", 0 },
	/* The guest's own functions have the names of the host's. */
	{ STAGE_GUEST, ROW_FOREIGN, FRAME_GUEST, 0 },
	/* An exit is a frame in imported folded stacks, and in a flame graph's boxes. */
	{ STAGE_EXIT, 0, "[exit:* kvm_cpu_exec kvm_vcpu_ioctl kvm_arch_vcpu_ioctl_run", 0 },
	{ STAGE_HALT_POLL, 0, "kvm_vcpu_halt kvm_vcpu_block", 0 },
	{ STAGE_EXIT, 0, "schedule", ~STAGE_BIT(STAGE_HALT_POLL) },
	/*
	 * On AMD a kick is a nested page fault too, but kvm_mmu_page_fault() emulates it without
	 * calling any of these. Swap's I/O and compression are part of the fault.
	 */
	{ STAGE_MEMORY, ROW_KERNEL | ROW_OWNS_CALLEES,
	  "kvm_tdp_page_fault kvm_tdp_mmu_page_fault direct_page_fault ept_page_fault "
	  "paging64_page_fault paging32_page_fault kvm_faultin_pfn kvm_mmu_faultin_pfn "
	  "kvm_tdp_mmu_map kvm_check_async_pf_completion user_mem_abort asm_exc_page_fault "
	  "exc_page_fault do_mem_abort handle_mm_fault try_to_free_pages "
	  "try_to_free_mem_cgroup_pages mem_cgroup_handle_over_high task_numa_work "
	  "kvm_nx_huge_page_recovery_worker kvm_nx_lpage_recovery_worker",
	  NETWORK_STACK },
	{ STAGE_RING, 0,
	  "virtqueue_* vring_* virtio_queue_* vu_queue_* vhost_get_vq_desc* vhost_add_used* "
	  "__vhost_add_used_n vhost_get_avail_* vhost_vq_avail_empty vhost_enable_notify "
	  "vhost_disable_notify", 0 },
	{ STAGE_VHOST, 0, "vhost_* handle_tx* handle_rx*", 0 },
	{ STAGE_BLOCK, ROW_USER, "blk_* scsi_* throttle_*", 0 },
	{ STAGE_BLOCK, 0,
	  "bdrv_* block_acct_* virtio_blk_* virtio_scsi_* qcow2_* raw_co_* __start_context "
	  "coroutine_trampoline", 0 },
	/* Under a guest's virtio driver, these stay in the stage driver. */
	{ STAGE_HOST_IO, ROW_KERNEL,
	  "blk_* blk_mq_* scsi_* nvme_*", STAGE_BIT(STAGE_DRIVER) },
	{ STAGE_HOST_IO, ROW_ENTERS_KERNEL,
	  "__x64_sys_io_* __arm64_sys_io_* vfs_readv vfs_writev blkdev_* submit_bio*", 0 },
	{ STAGE_HOST_IO, 0,
	  "pread* pwrite* __libc_pread* __libc_pwrite* fdatasync fsync io_submit* io_getevents "
	  "io_uring_* laio_* luring_* ext4_* xfs_* iomap_* filemap_*", 0 },
	{ STAGE_HOST_IO, ROW_KERNEL,
	  "tun_do_read tun_recvmsg tun_chr_read_iter tap_do_read tap_recvmsg tap_read_iter", 0 },
	{ STAGE_NOTIFY, 0,
	  "eventfd_* ioeventfd_write irqfd_* event_notifier_* virtio_notify* msix_notify "
	  "vhost_signal virtqueue_kick* virtqueue_notify vp_notify kvm_set_msi* "
	  "kvm_arch_set_irq_inatomic", 0 },
	{ STAGE_EVENT_LOOP, 0,
	  "aio_poll aio_dispatch main_loop_wait qemu_poll_ns g_main_context_* ppoll epoll_wait "
	  "epoll_pwait", 0 },
	/* These call each file's poll(), such as udp_poll() or eventfd_poll(). */
	{ STAGE_EVENT_LOOP, ROW_KERNEL | ROW_OWNS_CALLEES,
	  "do_sys_poll do_select do_epoll_wait do_epoll_ctl ep_poll", 0 },
	/* In a stripped QEMU, the pool's threads are known by how they wait for work. */
	{ STAGE_THREAD_POOL, ROW_USER, "worker_thread qemu_cond_timedwait_impl qemu_sem_timedwait",
	  ~STAGE_BIT(STAGE_OTHER) },
	{ STAGE_IDLE, 0,
	  "cpuidle_* default_idle* arch_cpu_idle poll_idle intel_idle* acpi_idle_* mwait_idle* "
	  "cpu_do_idle", 0 },
	{ STAGE_NETTRACE, ROW_ENTRY, FRAME_NETTRACE, 0 },
};
/* clang-format on */

/* __foo() does the work of foo(), so it has foo()'s row unless it is listed itself. */
static size_t match_length(const char *name, const char *functions)
{
	size_t underscores = strspn(name, "_"), length = text_match_length(name, functions);
	size_t bare = underscores ? text_match_length(name + underscores, functions) : 0;

	if (bare)
		bare = bare == SIZE_MAX ? SIZE_MAX - 1 : bare + underscores;
	return bare > length ? bare : length;
}

uint8_t stage_row_of(const char *name, enum address_space space)
{
	unsigned int foreign = space == SPACE_KERNEL ? ROW_USER
			       : space == SPACE_USER ? ROW_KERNEL
						     : 0;
	size_t longest = 0, best = 0;

	for (size_t i = 0; i < ARRAY_SIZE(stage_rows); i++) {
		size_t length = stage_rows[i].flags & foreign
					? 0
					: match_length(name, stage_rows[i].functions);

		if (length > longest) {
			longest = length;
			best = i;
		}
	}
	return best;
}

// SPDX-License-Identifier: BSD-2-Clause
#include "profile/stage.h"

#include "profile/vm.h"
#include "util/text.h"

/* clang-format off */
/* A whole name beats a prefix, and a longer prefix a shorter one, so the order is free. */
static const struct {
	const char *name;
	const char *colour;
	const char *functions;
} table[STAGES] = {
	[STAGE_OTHER] = { "other", "#d5d8dc", "" },
	[STAGE_DRIVER] = { "driver", "#7fb3d5",
		"__napi_poll veth_poll veth_xdp_rcv* virtnet_* virtblk_* virtscsi_* virtio_queue_rq* "
		"vring_interrupt mlx5e_* mlx4_en_* ixgbe_* i40e_* ice_* igb_* igc_* e1000* bnxt_* "
		"ena_* tun_get_user tun_chr_write_iter tun_sendmsg tun_xdp_one tun_napi_poll "
		"[hardirq]" },
	[STAGE_XDP] = { "xdp", "#48c9b0",
		"xdp_* __xdp_* do_xdp_generic bpf_xdp_* bpf_prog_run_generic_xdp "
		"bpf_dispatcher_xdp* netif_receive_generic_xdp mlx5e_xdp_* dev_map_* __dev_flush "
		"cpu_map_* xsk_* __xsk_*" },
	[STAGE_GRO] = { "gro", "#a3e4d7",
		"gro_* __gro_* napi_gro_* dev_gro_receive skb_gro_* inet_gro_* ipv6_gro_* tcp_gro_* "
		"tcp4_gro_* tcp6_gro_* udp_gro_* udp4_gro_* udp6_gro_*" },
	[STAGE_RPS] = { "rps", "#c39bd3",
		"process_backlog enqueue_to_backlog get_rps_cpu net_rps_* rps_* napi_schedule_rps "
		"netif_rx netif_rx_internal __netif_rx" },
	[STAGE_CORE] = { "core", "#b8c9e1",
		"net_rx_action netif_receive_skb* __netif_receive_skb* napi_threaded_poll* "
		"napi_busy_loop* __napi_busy_loop busy_poll_stop napi_complete_done" },
	[STAGE_TC] = { "tc", "#e59866",
		"tcf_* __tcf_* tc_run tcx_* cls_* fl_classify u32_classify sch_handle_*" },
	[STAGE_BRIDGE] = { "bridge", "#d4c27a",
		"br_* __br_* vlan_* __vlan_* skb_vlan_* macvlan_* ipvlan_* bond_* ovs_* "
		"netdev_frame_hook" },
	[STAGE_NETFILTER] = { "netfilter", "#ec7063",
		"nf_* __nf_* nft_* __nft_* ipt_* ip6t_* iptable_* ip6table_* ebt_* xt_* ip_set_* "
		"ip_vs_* br_nf_*" },
	[STAGE_CONNTRACK] = { "conntrack", "#f5b7b1",
		"nf_conntrack_* __nf_conntrack_* nf_ct_* __nf_ct_* nf_nat_* nf_confirm "
		"ipv4_conntrack_* ipv6_conntrack_* ipv4_confirm ipv6_confirm" },
	[STAGE_IP] = { "ip", "#f7dc6f",
		"ip_* __ip_* ip6_* __ip6_* ipv4_* ipv6_* fib_* __fib_* fib4_* fib6_* icmp_* __icmp_* "
		"icmpv6_* icmp6_* arp_* ndisc_* neigh_* __neigh_* xfrm* __xfrm* esp_*" },
	[STAGE_TCP] = { "tcp", "#58d68d", "tcp_* __tcp_* tcp4_* tcp6_*" },
	[STAGE_UDP] = { "udp", "#b5e07a",
		"udp_* __udp_* udp4_* __udp4_* udp6_* __udp6_* udpv6_* __udpv6_*" },
	[STAGE_RAW] = { "raw", "#d98cb3",
		"raw_local_deliver raw6_local_deliver raw_v4_* raw_v6_* raw_rcv* rawv6_* "
		"__raw_v4_* __raw_v6_* ipv6_raw_deliver raw_icmp_error packet_rcv* tpacket_rcv "
		"dev_queue_xmit_nit" },
	[STAGE_WAKEUP] = { "wakeup", "#f8c471",
		"sock_def_readable sock_def_write_space sock_def_wakeup sk_stream_write_space "
		"sock_def_error_report ep_poll_callback" },
	[STAGE_TRANSMIT] = { "transmit", "#5dade2",
		"__dev_queue_xmit dev_queue_xmit dev_hard_start_xmit sch_direct_xmit __qdisc_run "
		"net_tx_action validate_xmit_* start_xmit virtnet_poll_tx tun_net_xmit veth_xmit "
		"mlx5e_xmit mlx5e_sq_xmit* mlx5e_poll_tx_cq ixgbe_xmit_* ixgbe_clean_tx_irq "
		"i40e_lan_xmit_frame i40e_clean_tx_irq ice_start_xmit ice_clean_tx_irq "
		"igb_xmit_* bnxt_start_xmit bnxt_tx_int ena_start_xmit" },
	[STAGE_BUFFERS] = { "buffers", "#c8b6a6",
		"__alloc_skb alloc_skb_* __napi_alloc_skb napi_alloc_skb __netdev_alloc_skb "
		"build_skb __build_skb* napi_build_skb skb_clone skb_copy pskb_expand_head "
		"kfree_skb* __kfree_skb* sk_skb_reason_drop consume_skb __consume_stateless_skb "
		"napi_consume_skb skb_release_* skb_defer_free_flush __skb_defer_free_flush "
		"skb_attempt_defer_free page_pool_* __page_pool_* sock_alloc_send_pskb" },
	[STAGE_GUEST] = { "guest", "#82e0aa", FRAME_GUEST " cpu_exec" },
	[STAGE_EXIT] = { "exit", "#f0a35e",
		EXIT_PREFIX "* kvm_cpu_exec kvm_vcpu_ioctl kvm_arch_vcpu_ioctl_run kvm_vcpu_block" },
	[STAGE_HALT_POLL] = { "halt-poll", "#fad7a0", "kvm_vcpu_halt" },
	[STAGE_RING] = { "ring", "#bb8fce",
		"virtqueue_* vring_* virtio_queue_* vu_queue_* vhost_get_vq_desc* vhost_add_used* "
		"__vhost_add_used_n vhost_get_avail_* vhost_vq_avail_empty vhost_enable_notify "
		"vhost_disable_notify" },
	[STAGE_VHOST] = { "vhost", "#76d7c4", "vhost_* handle_tx* handle_rx*" },
	[STAGE_BLOCK] = { "block", "#85c1e9",
		"blk_* bdrv_* block_acct_* virtio_blk_* virtio_scsi_* scsi_* qcow2_* raw_co_* "
		"throttle_* __start_context coroutine_trampoline" },
	[STAGE_HOST_IO] = { "host-io", "#f1948a",
		"pread* pwrite* __libc_pread* __libc_pwrite* vfs_readv vfs_writev fdatasync fsync "
		"io_submit* io_getevents __x64_sys_io_* __arm64_sys_io_* io_uring_* laio_* luring_* "
		"blkdev_* submit_bio* ext4_* xfs_* iomap_* filemap_* tun_do_read tun_recvmsg "
		"tun_chr_read_iter" },
	[STAGE_NOTIFY] = { "notify", "#f4d03f",
		"eventfd_* ioeventfd_write irqfd_* event_notifier_* virtio_notify* msix_notify "
		"vhost_signal virtqueue_kick* virtqueue_notify vp_notify kvm_set_msi* "
		"kvm_arch_set_irq_inatomic" },
	[STAGE_EVENT_LOOP] = { "event-loop", "#aeb6bf",
		"aio_poll aio_dispatch main_loop_wait qemu_poll_ns g_main_context_* ppoll "
		"epoll_wait epoll_pwait" },
	[STAGE_IDLE] = { "idle", "#f2f3f4", "cpuidle_* default_idle* arch_cpu_idle poll_idle" },
	[STAGE_NETTRACE] = { "nettrace", "#909497", FRAME_NETTRACE },
};
/* clang-format on */

const char *stage_name(enum stage stage)
{
	return table[stage].name;
}

const char *stage_colour(enum stage stage)
{
	return table[stage].colour;
}

static enum stage look_up(const char *name)
{
	enum stage best = STAGE_OTHER;
	size_t longest = 0;

	for (enum stage stage = 0; stage < STAGES; stage++) {
		size_t length = text_match_length(name, table[stage].functions);

		if (length > longest) {
			longest = length;
			best = stage;
		}
	}
	return best;
}

enum stage stages_enter(struct stages *stages, const struct profile *profile, enum stage caller,
			uint32_t frame)
{
	enum frame_kind kind = profile_frame_kind(profile, frame);
	enum stage stage;

	if (frame < stages->by_frame.count && stages->by_frame.at[frame]) {
		stage = stages->by_frame.at[frame] - 1;
	} else {
		/* An interface may well be called br_lan. */
		stage = frame_is_root_kind(kind) ? STAGE_OTHER
						 : look_up(profile_frame_name(profile, frame));
		if (frame < stages->by_frame.count ||
		    vec_extend(&stages->by_frame, frame + 1 - stages->by_frame.count))
			stages->by_frame.at[frame] = stage + 1;
	}
	return stage == STAGE_OTHER ? caller : stage;
}

enum stage stages_of(struct stages *stages, const struct profile *profile,
		     const struct sample *sample)
{
	enum stage stage = STAGE_OTHER;
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, sample->stack, &depth);

	while (stage == STAGE_OTHER && depth)
		stage = stages_enter(stages, profile, stage, frames[--depth]);
	if (stage == STAGE_EXIT && stack_is_halt_polling(profile, sample->stack))
		return STAGE_HALT_POLL;
	return stage;
}

uint64_t stages_own_value(const struct profile *profile)
{
	const struct series *cpu = &profile->series[MEASURE_CPU];
	uint64_t value = 0;

	for (size_t i = 0; i < series_count(cpu); i++) {
		size_t depth;
		const uint32_t *frames =
			profile_stack_frames(profile, series_sample(cpu, i)->stack, &depth);

		if (depth && profile_is_marker(profile, frames[depth - 1], FRAME_NETTRACE))
			value += series_value(cpu, i);
	}
	return value;
}

void stages_free(struct stages *stages)
{
	vec_free(&stages->by_frame);
}

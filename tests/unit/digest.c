// SPDX-License-Identifier: BSD-2-Clause
#include "reading.h"

TEST(a_sample_has_the_stage_of_its_innermost_known_frame)
{
	static const char *const stacks[][2] = {
		{ "eth4|net_rx_action|__napi_poll|new_driver_poll", "driver" },
		{ "eth4|ip_rcv|nf_hook_slow|nft_do_chain|memcmp", "netfilter" },
		{ "eth4|ip_rcv|nf_hook_slow|nf_conntrack_in", "conntrack" },
		{ "eth4|br_handle_frame|br_nf_pre_routing", "netfilter" },
		{ "eth4|dev_gro_receive|tcp_gro_receive", "gro" },
		{ "eth4|tcp_v4_rcv|sock_def_readable|try_to_wake_up", "wakeup" },
		{ "eth4|ip_forward|__dev_queue_xmit|_raw_spin_lock", "transmit" },
		{ "eth4|udp_rcv|kfree_skb_reason|kmem_cache_free", "buffers" },
		{ "eth4|udp_rcv|[nettrace]", "nettrace" },
		{ "br_lan|mystery", "other" },
		{ "web1|[guest]", "guest" },
		{ "web1|[exit:HLT]|kvm_vcpu_halt|ktime_get", "halt-poll" },
		{ "web1|[exit:HLT]|kvm_vcpu_halt|kvm_vcpu_block|schedule", "exit" },
		{ "web1|vhost_worker|handle_tx|vhost_get_vq_desc", "ring" },
		{ "web1|virtio_blk_handle_vq|blk_aio_preadv|io_submit", "host-io" },
	};
	struct profile *profile = profile_new();
	struct stages stages = {};

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		struct sample_draft sample = sample_of(profile, stacks[i][0]);

		assert_string_equal(stage_name(stages_of(&stages, profile, draft_sample(&sample))),
				    stacks[i][1]);
	}
	stages_free(&stages);
	profile_free(profile);
}

/* Each row as "NAME=SELF/TOTAL". */
static void assert_rows(const struct profile *profile, const struct rows *rows,
			const char *expected)
{
	char text[256] = "";

	vec_for_each(row, &rows->all)
		text_append(text, sizeof(text), "%s%s=%d/%d", *text ? " " : "",
			    profile_text(profile, row->name), (int)row->self, (int)row->total);
	assert_string_equal(text, expected);
}

TEST(stages_add_up_and_recursion_counts_once)
{
	struct profile *profile = read_text("a;ip_rcv;f;g;f 5\na;ip_rcv;udp_rcv;f;h 3\nb;g 1\n");
	struct view_options options = {};
	struct selection selection;
	struct rows rows = {};

	assert_int_equal(selection_make(&selection, profile, &options, MEASURE_CPU), 0);
	digest_stages(&selection, NULL, &rows);
	assert_rows(profile, &rows, "ip=5/5 udp=3/3 other=1/1");
	assert_int_equal(rows.sum, 9);
	digest_functions(&selection, NULL, &rows);
	assert_rows(profile, &rows, "f=5/8 h=3/3 g=1/6 ip_rcv=0/8 udp_rcv=0/3");
	digest_callers(&selection, NULL, "f", &rows);
	assert_rows(profile, &rows, "ip_rcv=5/5 udp_rcv=3/3");
	digest_callees(&selection, NULL, "f", &rows);
	assert_rows(profile, &rows, "[self]=5/5 h=3/3");
	vec_free(&rows.all);
	selection_free(&selection);
	profile_free(profile);
}

RUN(CASE(a_sample_has_the_stage_of_its_innermost_known_frame),
    CASE(stages_add_up_and_recursion_counts_once))

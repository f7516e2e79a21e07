// SPDX-License-Identifier: BSD-2-Clause
#include "profiles.h"
#include "util/text.h"

static struct profile *small_profile(void)
{
	struct profile *profile = profile_new();

	add_stack(profile, "eth4|poll|udp_rcv", 1, 5);
	add_stack(profile, "eth4|poll|tcp_rcv", 0, 2);
	add_stack(profile, "eth4|poll|udp_rcv", 0, 1);
	add_stack(profile, "[shared]|net_rx_action", NO_LABEL, 7);
	return profile;
}

TEST(stacks_are_merged_and_sorted)
{
	struct profile *profile = small_profile();

	assert_folded(profile, &(struct view_options){},
		      "[shared];net_rx_action 7\neth4;poll;tcp_rcv 2\neth4;poll;udp_rcv 6\n");
	profile_free(profile);
}

/* A word holds the ranks of at most 32 frames, so these are told apart only in later passes. */
TEST(stacks_that_differ_only_far_down_are_sorted_and_merged)
{
	static const char *const ends[] = { "|b", "|a;b", "", "|a|z", "|a:b", "|a" };
	char trunk[256] = "eth4", stack[272], wanted[2048];
	struct profile *profile = profile_new();

	for (size_t i = 0; i < 50; i++)
		text_append(trunk, sizeof(trunk), "|f");
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		snprintf(stack, sizeof(stack), "%s%s", trunk, ends[i]);
		add_stack(profile, stack, 0, 1 << i);
	}
	for (char *bar = trunk; (bar = strchr(bar, '|'));)
		*bar = ';';
	snprintf(wanted, sizeof(wanted), "%s 4\n%s;a 32\n%s;a:b 18\n%s;a;z 8\n%s;b 1\n", trunk,
		 trunk, trunk, trunk, trunk);
	assert_folded(profile, &(struct view_options){}, wanted);
	profile_free(profile);
}

TEST(shared_work_is_left_out_when_interfaces_were_named)
{
	struct profile *profile = small_profile();

	profile->named_interfaces = true;
	assert_folded(profile, &(struct view_options){ .annotate = true },
		      "eth4;poll_[k];tcp_rcv_[k] 2\neth4;poll_[k];udp_rcv_[k] 6\n");
	profile_free(profile);
}

TEST(labels_follow_the_root_and_the_role_in_the_order_given)
{
	struct view_options options = { .by = { LABEL_QUEUE, LABEL_CPU }, .by_count = 2 };
	struct profile *profile = profile_new();
	struct sample_draft sample = sample_of(profile, "web1|[guest]");

	sample.labels[LABEL_ROLE] = profile_string(profile, "vcpu");
	sample.labels[LABEL_CPU] = 3;
	series_add(&profile->series[MEASURE_CPU], &sample, 9);
	assert_folded(profile, &options, "web1;[vcpu];[queue:?];[cpu:3];[guest] 9\n");
	profile_free(profile);
}

TEST(filters_see_every_frame_and_ignore_wins)
{
	struct view_options options = { .by = { LABEL_CPU }, .by_count = 1 };
	struct profile *profile = small_profile();

	regcomp(&options.focus.at[options.focus.count++], "^(udp|tcp)_", REG_EXTENDED);
	regcomp(&options.ignore.at[options.ignore.count++], "cpu:0", REG_EXTENDED);
	assert_folded(profile, &options, "eth4;[cpu:1];poll;udp_rcv 5\n");
	regfree(options.focus.at);
	regfree(options.ignore.at);
	profile_free(profile);
}

TEST(a_name_cannot_add_frames_lines_counts_or_comments)
{
	struct profile *profile = profile_new();

	add_stack(profile, "#vm|a;b|c\nd 1.5", 0, 1);
	add_stack(profile, "#vm|a:b|c\td 1.5", 0, 2);
	add_stack(profile, "vm||end ", 0, 4);
	assert_folded(profile, &(struct view_options){}, "_vm;a:b;c?d_1.5 3\nvm;?;end_ 4\n");
	profile_free(profile);
}

RUN(CASE(stacks_are_merged_and_sorted),
    CASE(stacks_that_differ_only_far_down_are_sorted_and_merged),
    CASE(shared_work_is_left_out_when_interfaces_were_named),
    CASE(labels_follow_the_root_and_the_role_in_the_order_given),
    CASE(filters_see_every_frame_and_ignore_wins),
    CASE(a_name_cannot_add_frames_lines_counts_or_comments))

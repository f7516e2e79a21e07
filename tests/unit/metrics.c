// SPDX-License-Identifier: BSD-2-Clause
#include "live/metrics.h"
#include "unit.h"

/* A period in which the interfaces numbered from @first on have each received 10 packets. */
static void add_period(struct metrics *metrics, int first, int count)
{
	struct profile *period = profile_new();
	char name[32];

	period->own = (struct profile_cost){};
	for (int i = first; i < first + count; i++) {
		struct profile_interface *interface;
		int root;

		snprintf(name, sizeof(name), "eth%d", i);
		root = profile_frame(period, name, FRAME_INTERFACE);
		interface = map_put(&period->interfaces, &root, sizeof(root));
		if (interface)
			*interface = (struct profile_interface){ .packets = 10, .present = true };
	}
	assert_int_equal(metrics_add(metrics, period), 0);
	profile_free(period);
}

static size_t lines_with(struct metrics *metrics, const char *part)
{
	size_t size, count = 0;
	char *text;
	FILE *out = open_memstream(&text, &size);

	assert_int_equal(metrics_write(metrics, out), 0);
	fclose(out);
	for (const char *at = text; (at = strstr(at, part)); at++)
		count++;
	free(text);
	return count;
}

TEST(past_the_limit_interfaces_share_a_series_and_no_packet_is_lost)
{
	struct metrics metrics = {};

	add_period(&metrics, 0, METRICS_MAX_NAMES + 7);
	add_period(&metrics, 0, METRICS_MAX_NAMES + 7);
	assert_int_equal(lines_with(&metrics, "packets_total{"), METRICS_MAX_NAMES + 1);
	assert_int_equal(lines_with(&metrics, "\"} 20\n"), METRICS_MAX_NAMES);
	assert_int_equal(lines_with(&metrics, "{interface=\"[other]\"} 140\n"), 1);
	assert_int_equal(lines_with(&metrics, "over_limit{kind=\"interface\"} 7\n"), 1);
	metrics_free(&metrics);
}

TEST(those_that_go_make_room_for_others)
{
	struct metrics metrics = {};

	for (int round = 0; round < 20; round++)
		add_period(&metrics, round * 100, 200);
	assert_int_equal(lines_with(&metrics, "packets_total{"), 200);
	assert_int_equal(lines_with(&metrics, "{interface=\"eth1900\"} 20\n"), 1);
	assert_int_equal(lines_with(&metrics, "{interface=\"eth2000\"} 10\n"), 1);
	metrics_free(&metrics);
}

RUN(CASE(past_the_limit_interfaces_share_a_series_and_no_packet_is_lost),
    CASE(those_that_go_make_room_for_others))

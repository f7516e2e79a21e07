// SPDX-License-Identifier: BSD-2-Clause
#include "measures/device_drops.h"

#include "measures/module.h"
#include "profiles.h"

/* Gives what was added to eth4, in one period in which 30 drops with @stack were traced. */
static uint64_t added(struct device_drops *device, const char *stack)
{
	struct profile *profile = profile_new();
	struct series *drops = &profile->series[MEASURE_DROPS];
	struct sample_draft sample = sample_of(profile, stack);
	uint64_t total;

	assert_int_equal(series_add(drops, &sample, 30), 0);
	device->root = profile_frame(profile, "eth4", FRAME_INTERFACE);
	assert_int_equal(device_drops_add(profile, device), 0);
	total = drops->total;
	profile_free(profile);
	return total - 30;
}

TEST(rx_dropped_counts_but_for_the_drops_that_the_core_put_there)
{
	static const struct {
		const char *stack;
		uint64_t expected;
	} cases[] = {
		{ "eth4|udp_rcv|[drop:NO_SOCKET]", 100 },
		{ "eth4|__netif_receive_skb_core|[drop:UNHANDLED_PROTO]", 70 },
		{ "[unknown]|enqueue_to_backlog|[drop:CPU_BACKLOG]", 70 },
		{ "eth5|enqueue_to_backlog|[drop:CPU_BACKLOG]", 100 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct device_drops device = { .changes[LINK_RX_DROPPED] = 100 };

		assert_int_equal(added(&device, cases[i].stack), cases[i].expected);
	}
}

TEST(with_no_reasons_the_place_tells_the_core_s_drops)
{
	struct device_drops device = { .lacks_reasons = true, .changes[LINK_RX_DROPPED] = 100 };

	assert_int_equal(added(&device, "eth4|__netif_receive_skb_core|udp_rcv|[drop:?]"), 100);
	assert_int_equal(added(&device, "eth4|ena_io_poll|__netif_receive_skb_core|[drop:?]"), 70);
	assert_int_equal(added(&device, "eth4|ena_io_poll|enqueue_to_backlog|[drop:?]"), 70);
}

TEST(a_nic_s_rx_dropped_counts_on_a_kernel_with_no_reasons_too_but_not_xdp_s_part)
{
	struct iface ena = { .root = "eth4",
			     .changes[LINK_RX_DROPPED] = 100,
			     .details.xdp_dropped = 60 };
	struct account account = { .profile = profile_new() };

	account.profile->paths = 1U << PATH_ID_RX;
	assert_int_equal(
		drops_module.finish_interface(
			&account, &ena, profile_frame(account.profile, "eth4", FRAME_INTERFACE)),
		0);
	assert_int_equal(account.profile->series[MEASURE_DROPS].total, 40);
	account_free(&account);
}

TEST(a_drop_traced_before_rx_dropped_shows_it_is_not_counted_in_the_next_period)
{
	struct device_drops device = {};

	assert_int_equal(added(&device, "eth4|[drop:UNHANDLED_PROTO]"), 0);
	device.changes[LINK_RX_DROPPED] = 35;
	assert_int_equal(added(&device, "eth4|[drop:NO_SOCKET]"), 5);
	assert_int_equal(added(&device, "eth4|[drop:NO_SOCKET]"), 35);
}

TEST(an_overrun_in_two_counters_is_counted_once)
{
	struct device_drops igb = { .changes = { [LINK_RX_MISSED] = 40, [LINK_RX_FIFO] = 55 } };
	struct device_drops both = { .changes = { [LINK_RX_OVER] = 40, [LINK_RX_DROPPED] = 40 } };

	assert_int_equal(added(&igb, "eth4|[drop:NO_SOCKET]"), 55);
	assert_true(igb.overlapped);
	assert_int_equal(added(&both, "eth4|[drop:NO_SOCKET]"), 40);
}

RUN(CASE(rx_dropped_counts_but_for_the_drops_that_the_core_put_there),
    CASE(with_no_reasons_the_place_tells_the_core_s_drops),
    CASE(a_nic_s_rx_dropped_counts_on_a_kernel_with_no_reasons_too_but_not_xdp_s_part),
    CASE(a_drop_traced_before_rx_dropped_shows_it_is_not_counted_in_the_next_period),
    CASE(an_overrun_in_two_counters_is_counted_once))

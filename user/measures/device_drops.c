// SPDX-License-Identifier: BSD-2-Clause
#include "measures/device_drops.h"

#include "util/text.h"
#include "view/events.h"

/* __netif_receive_skb_core() and enqueue_to_backlog() add these to the driver's rx_dropped. */
#define CORE_REASONS "UNHANDLED_PROTO PFMEMALLOC CPU_BACKLOG DEV_READY"
/*
 * Before Linux 5.18, only the function tells. tc's drops are in __netif_receive_skb_core() too, so
 * the driver's part then comes out too low.
 */
#define CORE_PLACES "__netif_receive_skb_core enqueue_to_backlog"

/*
 * A packet that a veth refuses is in its rx_dropped. If it was being forwarded, it was also traced,
 * under the interface that it came in by.
 */
static bool may_be_in_rx_dropped(const struct profile *profile, const struct sample *sample,
				 const struct device_drops *device)
{
	if (device->lacks_reasons ? text_in_list(sample_frame(profile, sample, 0), CORE_PLACES)
				  : sample_label_in(profile, sample, LABEL_REASON, CORE_REASONS))
		return sample->root == device->root ||
		       profile_is_marker(profile, sample->root, ROOT_UNKNOWN);
	return device->is_veth && sample_has_frame(profile, sample, "__dev_forward_skb*");
}

/* The part of rx_dropped that kfree_skb cannot have reported. A lost drop may be the core's too. */
static uint64_t untraced(const struct profile *profile, struct device_drops *device)
{
	const struct series *drops = &profile->series[MEASURE_DROPS];
	uint64_t rise = device->changes[LINK_RX_DROPPED], early = device->traced_early;
	uint64_t traced = drops->losses[LOSS_MAP_FULL] + drops->losses[LOSS_NESTED] +
			  drops->losses[LOSS_UNTOLD];

	for (size_t i = 0; i < series_count(drops); i++) {
		const struct sample *sample = series_sample(drops, i);

		/* The first test spares a large host the search for each idle interface. */
		if ((rise || sample->root == device->root) &&
		    may_be_in_rx_dropped(profile, sample, device))
			traced += series_value(drops, i);
	}
	rise -= early < rise ? early : rise;
	device->traced_early = traced > rise ? traced - rise : 0;
	return rise > traced ? rise - traced : 0;
}

/* Shares @count among the slices as @rises are, with no rounding left over. */
static int spread(struct series *series, const struct sample_draft *sample, uint64_t count,
		  struct ticks rises)
{
	uint64_t all = 0, so_far = 0, given = 0;
	int err = 0;

	for (size_t i = 0; i < rises.count; i++)
		all += rises.at[i].value;
	for (size_t i = 0; !err && all && i < rises.count; i++) {
		uint64_t due;

		so_far += rises.at[i].value;
		due = so_far == all ? count : (uint64_t)((double)count * so_far / all);
		err = series_add_at(series, sample, due - given, rises.at[i].slice);
		given = due;
	}
	return all ? err : series_add(series, sample, count);
}

/* A device's drops have the frame [device] for a stack, and @counter for a reason. */
static int add(struct profile *profile, const struct device_drops *drops, const char *counter,
	       uint64_t count)
{
	int device = profile_frame(profile, FRAME_DEVICE, FRAME_MARKER);
	int stack = device < 0 ? device : profile_stack(profile, (uint32_t[]){ device }, 1);
	struct sample_draft sample = sample_new(drops->root, stack);

	if (stack < 0 || sample_set_text(profile, &sample, LABEL_REASON, counter) ||
	    sample_set_text(profile, &sample, LABEL_PATH, PATH_RX))
		return -ENOMEM;
	return spread(&profile->series[MEASURE_DROPS], &sample, count, drops->rises);
}

/*
 * igb and igc count an overrun in both rx_missed_errors and rx_fifo_errors, and others in
 * rx_dropped too. So each counter adds only what it has over the largest before it.
 */
int device_drops_add(struct profile *profile, struct device_drops *device)
{
	uint64_t counted = 0;
	int err = 0;

	for (size_t i = LINK_RX_MISSED; !err && i < LINK_COUNTERS; i++) {
		uint64_t rise =
			i == LINK_RX_DROPPED ? untraced(profile, device) : device->changes[i];

		device->overlapped |= rise && counted;
		if (rise <= counted)
			continue;
		err = add(profile, device, link_counter_names[i], rise - counted);
		counted = rise;
	}
	return err;
}

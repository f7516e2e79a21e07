// SPDX-License-Identifier: BSD-2-Clause
/* Advances the current slice of time, and gives each slice its part of the interfaces' counters. */
#include <string.h>

#include "profile/timeline.h"
#include "tracer/state.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* Each sliced interface costs one netlink request for every slice. */
#define MAX_SLICED_INTERFACES 8
/* With more interfaces than that, --trigger drops still reads up to this many NICs. */
#define MAX_WATCHED_NICS 32
/*
 * account->slice is kept ten minutes ahead, since the loader may be stalled between reading the
 * clock and a drain.
 */
#define SLICES_AHEAD 6000
/* A smaller change of the wall clock's offset is an error of reading it. */
#define MIN_STEP_MS 5

/* The slices in which an interface's counters rose. */
struct span {
	uint32_t first, last;
	uint64_t length_ns; /* the longest that the time between the two readings can have been */
};

/* When the capture started, by the wall clock as it is set now. */
static uint64_t read_origin_ms(const struct tracer *tracer)
{
	uint64_t before, wall;

	do {
		before = clock_now();
		wall = clock_read(CLOCK_REALTIME);
	} while (clock_now() - before > NS_PER_MS);
	return (wall - (before - tracer->origin)) / NS_PER_MS;
}

/* The other measures use slices for their own ends, such as quotas. */
static bool has_slices(const struct tracer *tracer)
{
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (measure != MEASURE_CPU && tracer->options->measures[measure])
			return true;
	}
	return !tracer->options->untimed || tracer->options->virtio;
}

void slices_start(struct tracer *tracer)
{
	const double *triggers = tracer->options->triggers;
	double *limits = tracer->account.trigger.limits;

	tracer->origin = clock_now();
	/* With no start, the programs leave every sample in slice 0, and so make fewer keys. */
	if (has_slices(tracer))
		capture_clock(tracer->capture)->start_ns = tracer->origin;
	tracer->origin_ms = read_origin_ms(tracer);
	tracer->counters_read_at = tracer->origin;
	tracer->next_slice = has_slices(tracer) ? tracer->origin + SLICE_NS : UINT64_MAX;
	limits[MEASURE_CPU] =
		triggers[MEASURE_CPU] * SLICE_NS / sampler_period_ns(&tracer->options->sampler);
	limits[MEASURE_DROPS] = triggers[MEASURE_DROPS] * clock_seconds(SLICE_NS);
	limits[MEASURE_DELAY] = triggers[MEASURE_DELAY] * NS_PER_S;
}

uint32_t slices_now(struct tracer *tracer)
{
	uint64_t now = (tracer->stopped_at ? tracer->stopped_at : clock_now()) - tracer->origin;

	tracer->account.profile->timeline.end_ns = now;
	tracer->account.slice = now / SLICE_NS + SLICES_AHEAD;
	return now / SLICE_NS;
}

/* igb and others count one overrun in several counters. */
static uint64_t device_drops_in(const uint64_t rises[LINK_COUNTERS], enum link_counter last)
{
	uint64_t most = 0;

	for (enum link_counter i = LINK_RX_MISSED; i <= last; i++)
		most = rises[i] > most ? rises[i] : most;
	return most;
}

static int add_rises(struct account *account, const char *root, const uint64_t rises[LINK_COUNTERS],
		     uint32_t slice)
{
	static const enum link_counter sources[PROFILE_COUNTERS] = { LINK_RX_PACKETS, LINK_RX_BYTES,
								     LINK_TX_PACKETS,
								     LINK_TX_BYTES };
	int err = account_count(
		account, &account->device_drops, root,
		account->drops_are_paused ? 0 : device_drops_in(rises, LINK_RX_DROPPED), slice);

	for (size_t i = 0; !err && i < PROFILE_COUNTERS; i++)
		err = account_count(account, &account->profile->counters[i], root,
				    rises[sources[i]], slice);
	return err;
}

/*
 * Spreads the counters' rise evenly over the slices of @span. If the loader was stalled while
 * reading, the rise covers more time than those slices, and the trigger gets only their share.
 */
static int count_interface(struct account *account, struct iface *iface,
			   const uint64_t changes[LINK_COUNTERS], const struct span *span)
{
	uint64_t slices = span->last - span->first + 1, passed = span->length_ns / SLICE_NS;
	uint64_t rises[LINK_COUNTERS];
	int err = 0;

	for (uint32_t slice = span->first; !err && slice <= span->last; slice++) {
		for (size_t i = 0; i < LINK_COUNTERS; i++) {
			rises[i] = changes[i] > iface->sliced[i] ? (changes[i] - iface->sliced[i]) /
									   (span->last - slice + 1)
								 : 0;
			iface->sliced[i] += rises[i];
		}
		err = add_rises(account, iface->root, rises, slice);
		/* rx_dropped also has drops that the hook counts. */
		if (!err)
			err = trigger_add(&account->trigger, MEASURE_DROPS, iface->root, slice,
					  device_drops_in(rises, LINK_RX_FIFO) * slices /
						  (passed > slices ? passed : slices));
	}
	return err;
}

/* Of many interfaces, only a trigger needs any read: the NICs, whose rings can overrun. */
static bool is_sliced(struct tracer *tracer, const struct iface *iface, size_t *nics)
{
	if (ifaces_count(tracer->ifaces) <= MAX_SLICED_INTERFACES)
		return true;
	if (iface->is_virtual || strcmp(iface->kind, "nic") != 0)
		return false;
	if (++*nics <= MAX_WATCHED_NICS)
		return true;
	if (!tracer->told_of_nics)
		log_warn(
			"--trigger sees the device's own drops of only %d NICs, and not %s's: name "
			"those that matter with --iface",
			MAX_WATCHED_NICS, iface->root);
	tracer->told_of_nics = true;
	return false;
}

/* The counters are read after @start. With @is_fresh, a refresh has just done that. */
static int count_interfaces(struct tracer *tracer, uint32_t last, uint64_t start, bool is_fresh)
{
	size_t count = tracer->ifaces ? ifaces_count(tracer->ifaces) : 0, nics = 0;
	struct span span = { tracer->open_slice < last ? tracer->open_slice : last, last, 0 };
	int err = 0;

	tracer->account.drops_are_paused = is_paused(tracer, MEASURE_DROPS);
	if (count > MAX_SLICED_INTERFACES && !tracer->options->triggers[MEASURE_DROPS])
		count = 0;
	for (size_t i = 0; !err && i < count; i++) {
		struct iface *iface = ifaces_at(tracer->ifaces, i);
		uint64_t changes[LINK_COUNTERS];

		if (!is_sliced(tracer, iface, &nics))
			continue;
		if (is_fresh || !iface->counted || iface->gone ||
		    !ifaces_peek(tracer->ifaces, iface, changes))
			memcpy(changes, iface->changes, sizeof(changes));
		span.length_ns = clock_now() - tracer->counters_read_at;
		err = count_interface(&tracer->account, iface, changes, &span);
	}
	tracer->counters_read_at = start;
	return err;
}

int slices_advance(struct tracer *tracer)
{
	struct nt_clock *clock = capture_clock(tracer->capture);
	uint64_t start = clock_now();
	uint32_t now = slices_now(tracer);
	int err;

	if (now > __atomic_load_n(&clock->slice, __ATOMIC_RELAXED))
		__atomic_store_n(&clock->slice, now, __ATOMIC_RELAXED);
	err = count_interfaces(tracer, now - 1, start, false);
	trigger_age(&tracer->account.trigger, now);
	tracer->open_slice = now;
	tracer->next_slice = tracer->origin + (now + 1) * SLICE_NS;
	return err;
}

/* After a step of the wall clock, all times follow its new setting, as later logs will. */
static void follow_wall_clock(struct tracer *tracer)
{
	int64_t step_ms = read_origin_ms(tracer) - tracer->origin_ms;

	if (llabs(step_ms) >= MIN_STEP_MS) {
		log_info("the clock has stepped by %+.3f s, and all times are by its new setting",
			 step_ms / 1e3);
		tracer->origin_ms += step_ms;
	}
	timeline_set_origin(tracer->account.profile, tracer->origin_ms);
}

static void note_trigger(struct tracer *tracer, struct profile_trigger *note)
{
	const struct trigger *trigger = &tracer->account.trigger;

	memcpy(note->limits, tracer->options->triggers, sizeof(note->limits));
	if (tracer_triggered_end(tracer) == UINT64_MAX)
		return;
	note->has_fired = true;
	note->measure = trigger->measure;
	note->at_ns = trigger->slice * SLICE_NS;
	text_copy(note->root, sizeof(note->root), trigger->root);
	text_clean(note->root);
}

int slices_end_period(struct tracer *tracer, uint64_t end)
{
	struct profile *profile = tracer->account.profile;
	int err = 0;

	profile->timeline.end_ns = end - tracer->origin;
	if (has_slices(tracer))
		err = count_interfaces(tracer, (end - tracer->origin) / SLICE_NS, end, true);
	follow_wall_clock(tracer);
	note_trigger(tracer, &profile->trigger);
	return err;
}

uint64_t tracer_triggered_end(struct tracer *tracer)
{
	struct trigger *trigger = &tracer->account.trigger;

	if (!trigger->has_fired)
		return UINT64_MAX;
	/* Log this once. Clearing the limits below also keeps the trigger's slice from changing. */
	if (trigger->limits[trigger->measure])
		log_info(
			"%s reached --trigger %s, %s s into the capture%s", trigger->root,
			trigger_spell(trigger->measure, tracer->options->triggers[trigger->measure])
				.text,
			timeline_seconds(trigger->slice * SLICE_NS).text,
			tracer->stopped_at ? "" : ", which ends a second later");
	memset(trigger->limits, 0, sizeof(trigger->limits));
	return tracer->origin + (trigger->slice + 1) * SLICE_NS + AFTER_TRIGGER_NS;
}

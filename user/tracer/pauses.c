// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/pauses.h"

#include <math.h>
#include <string.h>

#include "util/clock.h"

/* Every hook runs for this long, however dear it is. */
#define FIRST_TURN_NS (900 * NS_PER_MS)
/* A later turn lasts until the next drain, which is 250 ms away at most. */
#define PAUSE_NS (3700 * NS_PER_MS)

/* A CPU is saturated if it is idle for less than this share of the time. */
#define SPARE_SHARE 0.2
/* /proc/stat counts in steps of 10 ms. */
#define LOAD_INTERVAL_NS (200 * NS_PER_MS)

#define BIT(measure) (1U << MEASURE_##measure)
#define TIMINGS (BIT(POLLS) | BIT(WAIT) | BIT(IRQ))

/* At its steady rate, each row's hooks take a few percent of one CPU at most. */
static const struct allowance {
	enum measure counted;
	double rate; /* events a second */
	double burst;
	unsigned int pauses;
	bool for_good; /* attaching a uprobe holds up the VMM, and a missed pop would be mistimed */
} allowances[ALLOWANCES] = {
	{ MEASURE_POLLS, 10000, 20000, .pauses = TIMINGS },
	/* The receive hooks can go only if no measure needs them. */
	{ MEASURE_DROPS, 20000, 100000, .pauses = TIMINGS | BIT(DROPS) },
	{ MEASURE_REQUESTS, 5000, 20000, BIT(REQUESTS) | BIT(LATENCY), .for_good = true },
	{ MEASURE_DELAYS, 20000, 20000, .pauses = BIT(DELAY) | BIT(DELAYS) },
};

/* Any wait may be a stall, so its hooks are worth the time of a CPU that has some to spare. */
void pauses_count(struct pauses *pauses, enum measure measure, uint32_t cpu, uint64_t events)
{
	if (measure != MEASURE_DELAYS ||
	    (cpu < pauses->is_saturated.count && pauses->is_saturated.at[cpu]))
		pauses->events[measure] += events;
}

int pauses_read_load(struct pauses *pauses, const char *path, uint64_t now_ns)
{
	uint64_t elapsed = now_ns - pauses->load_read_ns;
	struct idle_times before = pauses->idle;
	int err;

	if (before.ns.count && elapsed < LOAD_INTERVAL_NS)
		return 0;
	pauses->idle = (struct idle_times){};
	pauses->load_read_ns = now_ns;
	pauses->is_saturated.count = 0;
	err = idle_read(path, &pauses->idle);
	for (size_t cpu = 0; !err && cpu < before.ns.count && cpu < pauses->idle.ns.count; cpu++)
		err = vec_add(&pauses->is_saturated,
			      idle_of(&pauses->idle, cpu) <
				      idle_of(&before, cpu) + SPARE_SHARE * elapsed);
	vec_free(&before.ns);
	return err;
}

void pauses_free(struct pauses *pauses)
{
	vec_free(&pauses->idle.ns);
	vec_free(&pauses->is_saturated);
}

/* A turn after a pause starts with nothing left of the burst, so it lasts only at the steady rate.
 */
unsigned int pauses_review(struct pauses *pauses, uint64_t now_ns)
{
	double seconds = clock_seconds(now_ns - pauses->reviewed_ns);
	unsigned int paused = 0;

	for (size_t i = 0; i < ALLOWANCES; i++) {
		const struct allowance *row = &allowances[i];
		struct allowance_use *use = &pauses->of[i];

		if (!use->resumes_ns) {
			use->used = fmax(0, use->used + pauses->events[row->counted] -
						    row->rate * seconds);
			if (use->used > row->burst && now_ns >= FIRST_TURN_NS)
				*use = (struct allowance_use){ row->burst,
							       row->for_good ? UINT64_MAX
									     : now_ns + PAUSE_NS };
		} else if (now_ns >= use->resumes_ns) {
			use->resumes_ns = 0;
		}
		paused |= use->resumes_ns ? row->pauses : 0;
	}
	memset(pauses->events, 0, sizeof(pauses->events));
	pauses->reviewed_ns = now_ns;
	return paused;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* Made profiles of -m delay. */
#ifndef NETTRACE_TESTS_UNIT_DELAYS_H
#define NETTRACE_TESTS_UNIT_DELAYS_H

#include "profile/timeline.h"
#include "profiles.h"
#include "util/clock.h"
#include "util/text.h"

/* Lengths that are the starts of buckets, so that they come out exactly. */
#define US_16 16384
#define MS_2 2097152
#define MS_17 16777216
#define MS_101 100663296

struct made_waits {
	const char *root, *place, *service; /* NULL for eth4, socket and none */
	uint64_t ns, count;		    /* a count of 0 is one */
	uint32_t slice;
	/* "busy|main|f". A function that ends in "_k" is the kernel's. NULL if they are not slow.
	 */
	const char *why;
	const char *cgroup, *qdisc, *data, *packet;
};

/* Ten seconds, from 08:00:00 UTC. */
static inline struct profile *delay_profile(void)
{
	struct profile *profile = profile_new();

	profile->first_measure = MEASURE_DELAY;
	profile->series[MEASURE_DELAY].present = profile->series[MEASURE_DELAYS].present = true;
	profile->duration_ns = 10 * NS_PER_S;
	profile->timeline = (struct timeline){ .end_ns = profile->duration_ns, .width = 1 };
	timeline_set_origin(profile, UINT64_C(8) * 3600 * 1000);
	return profile;
}

static inline void set_if_given(struct profile *profile, struct sample_draft *sample,
				enum label label, const char *text)
{
	if (text)
		assert_int_equal(sample_set_text(profile, sample, label, text), 0);
}

static inline void set_why(struct profile *profile, struct sample_draft *sample, const char *why)
{
	char copy[256], *rest = copy;
	uint32_t frames[16];
	size_t depth = 0;

	text_copy(copy, sizeof(copy), why);
	set_if_given(profile, sample, LABEL_CAUSE, strsep(&rest, "|"));
	while (rest) {
		const char *name = strsep(&rest, "|");

		frames[depth++] = profile_frame(profile, name,
						text_ends(name, "_k") ? FRAME_KERNEL : FRAME_USER);
	}
	sample->stack = profile_stack(profile, frames, depth);
}

static inline void add_made_waits(struct profile *profile, struct made_waits waits)
{
	uint64_t count = waits.count ? waits.count : 1;
	struct sample_draft sample;
	char stack[128];

	snprintf(stack, sizeof(stack), "%s|[delay:%s]|[ns:%llu]", waits.root ? waits.root : "eth4",
		 waits.place ? waits.place : "socket", (unsigned long long)waits.ns);
	sample = sample_of(profile, stack);
	assert_int_equal(label_number(LABEL_DURATION, sample.labels[LABEL_DURATION]), waits.ns);
	set_if_given(profile, &sample, LABEL_PATH, PATH_RX);
	set_if_given(profile, &sample, LABEL_SERVICE, waits.service);
	set_if_given(profile, &sample, LABEL_QDISC, waits.qdisc);
	set_if_given(profile, &sample, LABEL_DATA, waits.data);
	set_if_given(profile, &sample, LABEL_PACKET, waits.packet);
	set_if_given(profile, &sample, LABEL_COMM, waits.place ? NULL : "server");
	sample.labels[LABEL_PID] = waits.place ? NO_LABEL : 77;
	if (!waits.data || strcmp(waits.data, DATA_PROBED) != 0)
		assert_int_equal(series_add_at(&profile->series[MEASURE_DELAYS], &sample, count,
					       waits.slice),
				 0);
	if (waits.why) {
		set_why(profile, &sample, waits.why);
		set_if_given(profile, &sample, LABEL_CGROUP, waits.cgroup);
		assert_int_equal(series_add_at(&profile->series[MEASURE_DELAY], &sample,
					       count * waits.ns / 1000, waits.slice),
				 0);
	}
	timeline_settle(profile);
}

#define WAITS(profile, ...) add_made_waits(profile, (struct made_waits){ __VA_ARGS__ })

#endif

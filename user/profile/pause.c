// SPDX-License-Identifier: BSD-2-Clause
#include "profile/pause.h"

#include <string.h>
#include <sys/param.h>

int pause_sample(struct profile *profile, enum measure measure, struct sample_draft *sample)
{
	int root = profile_frame(profile, measure_types[measure].name, FRAME_MARKER);
	int stack = profile_stack(profile, &sample->root, 0);

	*sample = sample_new(root, stack);
	return root < 0 || stack < 0 ? -ENOMEM : 0;
}

int pause_find(const struct profile *profile, enum measure measure)
{
	for (size_t i = 0; i < series_count(&profile->pauses); i++) {
		if (profile_is_marker(profile, series_sample(&profile->pauses, i)->root,
				      measure_types[measure].name))
			return i;
	}
	return -ENOENT;
}

int pause_add(struct profile *profile, enum measure measure, struct time_range range)
{
	struct sample_draft sample = {};
	int err = pause_sample(profile, measure, &sample);

	while (!err && range.from_ns < range.to_ns) {
		uint32_t slice = range.from_ns / SLICE_NS;
		uint64_t end = MIN(range.to_ns, (slice + 1) * SLICE_NS);

		err = series_add_at(&profile->pauses, &sample, end - range.from_ns, slice);
		range.from_ns = end;
	}
	return err;
}

uint64_t measure_paused_ns(const struct profile *profile, enum measure measure)
{
	int index = pause_find(profile, measure);

	return index < 0 ? 0 : series_value(&profile->pauses, index);
}

uint64_t measure_ran_ns(const struct profile *profile, enum measure measure)
{
	uint64_t duration = profile->duration_ns;

	return duration == UNMEASURED
		       ? duration
		       : duration - MIN(duration, measure_paused_ns(profile, measure));
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The times at which a measure's hooks were detached. Its values cover only the rest. */
#ifndef NETTRACE_PROFILE_PAUSE_H
#define NETTRACE_PROFILE_PAUSE_H

#include "profile/timeline.h"

/* The sample of @profile->pauses that stands for @measure. Gives 0 or -ENOMEM. */
int pause_sample(struct profile *profile, enum measure measure, struct sample_draft *sample);
/* Its index, or -ENOENT if the measure ran throughout. */
int pause_find(const struct profile *profile, enum measure measure);
/* @range counts from the capture's start. */
int pause_add(struct profile *profile, enum measure measure, struct time_range range);

uint64_t measure_paused_ns(const struct profile *profile, enum measure measure);
/* What a rate of @measure is divided by: the duration without its pauses. It may be UNMEASURED. */
uint64_t measure_ran_ns(const struct profile *profile, enum measure measure);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Adds one profile to another. */
#ifndef NETTRACE_PROFILE_MERGE_H
#define NETTRACE_PROFILE_MERGE_H

#include "profile/profile.h"

/* Why two series cannot be added or compared, or NULL if they can. */
const char *series_mismatch(const struct series *a, const struct series *b);

/* Why two profiles cannot be added, or NULL if they can. */
const char *profile_mismatch(const struct profile *a, const struct profile *b);

/*
 * The captures count as one after the other, so their durations add up. Samples at different
 * frequencies become nanoseconds. -EOVERFLOW if a total would pass MAX_TOTAL.
 */
int profile_merge(struct profile *into, const struct profile *from);

/* A new profile with the same contents. */
int profile_clone(const struct profile *from, struct profile **out);

#endif

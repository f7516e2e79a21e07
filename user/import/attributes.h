/* SPDX-License-Identifier: BSD-2-Clause */
/* Parses attributes that are spelled as frames, as a recording has them, back into labels. */
#ifndef NETTRACE_IMPORT_ATTRIBUTES_H
#define NETTRACE_IMPORT_ATTRIBUTES_H

#include "profile/profile.h"

/*
 * Moves frames such as [work:64] from the two ends of the sample's stack into its labels. It is the
 * inverse of sample_spelled_stack(), so a frame that would be spelled differently stays a frame.
 */
int attributes_parse(struct profile *profile, struct sample_draft *sample);

#endif

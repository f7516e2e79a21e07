/* SPDX-License-Identifier: BSD-2-Clause */
/* The rules behind the findings. Each looks at one interface or VM, and at measured figures only.
 */
#ifndef NETTRACE_PROFILE_RULES_H
#define NETTRACE_PROFILE_RULES_H

#include "profile/events.h"
#include "profile/findings.h"

struct evidence {
	struct profile *profile;
	struct selection measures[MEASURES];
	struct subject subject; /* with its CPU samples */
	char name[64];
	struct rows rows; /* for a rule to work in */
};

struct rule {
	/* Sets the finding's weight and evidence if it applies. Gives 0 or a negative errno. */
	int (*check)(struct evidence *evidence, struct finding *finding);
	const char *advice;
};

/* It ends in a rule with no check. */
extern const struct rule rules[];

#endif

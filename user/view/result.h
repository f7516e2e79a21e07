/* SPDX-License-Identifier: BSD-2-Clause */
/* What a writer is given: a profile, or the difference between two, and how to view it. */
#ifndef NETTRACE_VIEW_RESULT_H
#define NETTRACE_VIEW_RESULT_H

#include "view/diff.h"
#include "view/merged.h"

struct result {
	struct profile *profile;
	const struct view_options *options;
	const struct diff *diff;
};

/* The stacks of @result's first measure. Free them even if this fails. */
int result_view(const struct result *result, struct view *view);
/* Only the stacks that are in the total of @diff, as costs. */
int diff_view_total(const struct diff *diff, struct view *view);

#endif

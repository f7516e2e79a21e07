/* SPDX-License-Identifier: BSD-2-Clause */
/* The words above a flame graph: its title, and a subtitle of as many lines as it needs. */
#ifndef NETTRACE_FORMATS_SVG_HEADING_H
#define NETTRACE_FORMATS_SVG_HEADING_H

#include "formats/format.h"
#include "report/wording.h"

struct svg_heading {
	char title[512];
	vec(struct phrase) lines;
	size_t columns;
	int err; /* of the first line that could not be added */
};

/*
 * @selection is of the first measure, without nettrace's own time; a diff needs none. No line is
 * longer than @columns bytes. Free @heading->lines even if this fails.
 */
int svg_heading_make(struct svg_heading *heading, const struct result *result,
		     const struct selection *selection, size_t columns);

#endif

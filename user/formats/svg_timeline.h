/* SPDX-License-Identifier: BSD-2-Clause */
/* The chart above a flame graph: the first measure over time, stacked by stage, and the drops. */
#ifndef NETTRACE_FORMATS_SVG_TIMELINE_H
#define NETTRACE_FORMATS_SVG_TIMELINE_H

#include <stdio.h>

#include "view/result.h"

/* 0 if @result has none. */
int svg_timeline_height(const struct result *result);
/* @selection is of the first measure, without nettrace's own time. */
int svg_timeline_write(const struct result *result, const struct selection *selection, int left,
		       int top, int width, FILE *out);

#endif

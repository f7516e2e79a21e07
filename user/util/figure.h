/* SPDX-License-Identifier: BSD-2-Clause */
/* Numbers and names for people to read. Each gives its text by value, to go into a printf. */
#ifndef NETTRACE_UTIL_FIGURE_H
#define NETTRACE_UTIL_FIGURE_H

#include <stdint.h>

struct figure {
	char text[24];
};

/* Three digits and a suffix: "912", "3.91M". */
struct figure figure_count(double count);
/* "85 ns", "1.08 us", "2.5 s". */
struct figure figure_time(double ns);
/* "45.1%". */
struct figure figure_share(double part, double whole);

#define CELL_MAX_WIDTH 256

struct cell {
	char text[4 * CELL_MAX_WIDTH + 1];
};

/* Clean UTF-8, padded or cut to @width columns. A cut ends in "..". */
struct cell cell_fit(const char *text, int width);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of output formats. */
#ifndef NETTRACE_FORMATS_FORMAT_H
#define NETTRACE_FORMATS_FORMAT_H

#include <stdio.h>

#include "profile/view.h"

struct format {
	const char *name;
	const char *suffix; /* of the files that get it by default */
	/* The caller checks @out for errors. */
	int (*write)(struct profile *profile, const struct view_options *options, FILE *out);
};

/* These give NULL if there is no such format. */
const struct format *format_by_name(const char *name);
const struct format *format_by_suffix(const char *path);

/* "folded, text", for messages. */
const char *format_names(void);

int folded_write(struct profile *profile, const struct view_options *options, FILE *out);

#endif

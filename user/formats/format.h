/* SPDX-License-Identifier: BSD-2-Clause */
/* The table of output formats. */
#ifndef NETTRACE_FORMATS_FORMAT_H
#define NETTRACE_FORMATS_FORMAT_H

#include <stdio.h>

#include "view/result.h"

/* The caller checks @out for errors. */
typedef int (*format_writer)(const struct result *result, FILE *out);

struct format {
	const char *name;
	const char *suffix; /* of the files that get it by default */
	format_writer write;
	bool gzipped;
	bool takes_diff;
	bool uses_facts;
	bool untimed; /* it shows slices only with --by time */
};

/* These give NULL if there is no such format. */
const struct format *format_by_name(const char *name);
const struct format *format_by_suffix(const char *path);

/* "folded, text", for messages. */
const char *format_names(void);

int format_write(const struct format *format, const struct result *result, FILE *out);

int folded_write(const struct result *result, FILE *out);
int svg_write(const struct result *result, FILE *out);
int html_write(const struct result *result, FILE *out);
int pprof_write(const struct result *result, FILE *out);
int recording_write(const struct result *result, FILE *out);

#endif

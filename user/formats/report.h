/* SPDX-License-Identifier: BSD-2-Clause */
/* The parts of the text report. A line is 80 columns at most. */
#ifndef NETTRACE_FORMATS_REPORT_H
#define NETTRACE_FORMATS_REPORT_H

#include "formats/format.h"
#include "formats/wording.h"

#define REPORT_WIDTH 80

/* Cuts a line that is too long, and drops the spaces at its end. */
void report_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Wraps @text at spaces. @lead starts the first line, and the rest are indented as far. */
void report_paragraph(FILE *out, const char *lead, const char *text);

/* report_cpu.c */
int report_subjects(const struct selection *selection, FILE *out);
int report_functions(const struct selection *selection, FILE *out);
int report_callers(const struct selection *selection, FILE *out);

/* report_findings.c */
void report_notes(const struct profile *profile, FILE *out);
int report_findings(struct profile *profile, FILE *out);

/* report_counts.c: every other measure. */
int report_counts(const struct selection *selection, enum measure measure, FILE *out);

#endif

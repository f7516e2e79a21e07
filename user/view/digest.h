/* SPDX-License-Identifier: BSD-2-Clause */
/* Sums a selection by stage, label, root or function, for the report, top and the diff. */
#ifndef NETTRACE_VIEW_DIGEST_H
#define NETTRACE_VIEW_DIGEST_H

#include "view/subject.h"

struct row {
	uint32_t name; /* a string of the profile */
	uint64_t self;
	uint64_t total; /* with callees, for a function; else the same */
};

struct rows {
	vec(struct row) all; /* the largest first */
	uint64_t sum;	     /* of the samples that were looked at */
};

/* A function's callers and callees, and all functions, for its shares. */
struct neighbours {
	struct rows functions, callers, callees;
};

struct row_name {
	char text[300];
};

typedef struct row_name (*row_namer)(const struct selection *selection, const struct item *item);

/*
 * Each of these makes @rows afresh, from the items of @subject. A NULL subject stands for all
 * that the stack views show.
 */
int digest_labels(const struct selection *selection, const struct subject *subject,
		  const enum label *labels, size_t count, struct rows *rows);
/* Adds up the items to which @namer gives the same name. */
int digest_named(const struct selection *selection, const struct subject *subject, row_namer namer,
		 struct rows *rows);
/* By the labels of --by. */
int digest_asked(const struct selection *selection, const struct subject *subject,
		 struct rows *rows);
int digest_stages(const struct selection *selection, const struct subject *subject,
		  struct rows *rows);
/* Receive work, by the device that did it. */
int digest_hops(const struct selection *selection, const struct subject *subject,
		struct rows *rows);
int digest_roots(const struct selection *selection, const struct subject *subject,
		 struct rows *rows);
int digest_functions(const struct selection *selection, const struct subject *subject,
		     struct rows *rows);
/* The frames next to @function. Its own time is the callee "[self]". */
int digest_callers(const struct selection *selection, const struct subject *subject,
		   const char *function, struct rows *rows);
int digest_callees(const struct selection *selection, const struct subject *subject,
		   const char *function, struct rows *rows);

/*
 * An array with the value per second in each slice of the timeline. With @by_stage there is one
 * such array for each stage, end to end. To be freed; NULL if out of memory.
 */
double *digest_times(const struct selection *selection, const struct subject *subject,
		     bool by_stage);

/* Sets @rates to digest_times() of all stages, or to NULL if there are too few slices to draw. */
int digest_timeline(const struct selection *selection, const struct subject *subject,
		    double **rates);

/* Of the function that --callers names. Free its rows even if this fails. */
int digest_neighbours(const struct selection *selection, struct neighbours *neighbours);

/* The item's values for the labels in its measure's rows_by. */
struct row_name name_by_labels(const struct selection *selection, const struct item *item);

/* The heading for the rows of digest_labels(). */
void labels_heading(const enum label *labels, size_t count, char *heading, size_t size);

/* The row with this name, or an empty one. */
struct row rows_find(const struct rows *rows, const struct profile *profile, const char *name);

#endif

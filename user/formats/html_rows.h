/* SPDX-License-Identifier: BSD-2-Clause */
/* One measure's stacks as a page's rows: the heaviest that fit, and sums of the rest. */
#ifndef NETTRACE_FORMATS_HTML_ROWS_H
#define NETTRACE_FORMATS_HTML_ROWS_H

#include "formats/html_data.h"

/* As Rows in page/data.d.ts. */
struct html_row {
	const struct item *item; /* in a merged row, the first */
	bool is_merged;
	int node, subject, self, group;
	uint64_t value;
	size_t ticks;
};

struct html_tick {
	size_t slice; /* from timeline_index() */
	uint64_t value;
};

struct html_rows {
	struct selection selection;
	vec(struct html_row) all;
	vec(struct html_tick) ticks;
	size_t kept; /* the rows that are not merged, which come first */
};

/* As Rows.request in page/data.d.ts. */
enum html_request {
	HTML_OTHER,
	HTML_REQUEST,
	HTML_KICK,
	HTML_INTERRUPT,
};

struct html_room {
	size_t stacks, nodes, ticks;
};

/* Makes the rows of @rows->selection, whose items it reorders. */
int html_rows_make(struct html_rows *rows, struct html *html, struct tree *tree,
		   struct html_room room);
void html_rows_free(struct html_rows *rows);

/* What the rows of the measure's table in the report are named by, or NULL. */
row_namer html_group_namer(const struct selection *selection);
enum html_request html_request_kind(const struct selection *selection, const struct item *item);

#endif

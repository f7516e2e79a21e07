/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where data waited and why: joins the histogram of all waits (the series delays) with the time of
 * the slow ones (the series delay), in a row for each place and service.
 */
#ifndef NETTRACE_VIEW_DELAY_H
#define NETTRACE_VIEW_DELAY_H

#include "view/digest.h"

#define DELAY_CALLS 3
#define WORST_WAITS 3

/* The names are strings of the profile, or NO_LABEL. */
struct delay_id {
	uint32_t root; /* a frame */
	uint32_t place;
	uint32_t service, container; /* NO_LABEL in a queueing discipline, which all flows share */
	uint32_t qdisc;
	uint32_t packet; /* PACKET_REPLY at a client's end, which has its server's service */
};

struct delay_bucket {
	uint64_t ns; /* its start */
	uint64_t count;
};

struct delay_cause {
	uint32_t name;	 /* the value of LABEL_CAUSE: "busy", "behind:backup" */
	uint32_t cgroup; /* that throttled, or NO_LABEL */
	uint64_t ns;
	const struct sample *sample; /* its heaviest, for other labels such as LABEL_PID */
	/*
	 * Frames: the deepest function that has a third of the time with a stack, and then its
	 * callers. They are the reader's own code, unless the cause is another task or there is
	 * none.
	 */
	uint32_t calls[DELAY_CALLS];
	size_t call_count;
	uint64_t function_ns; /* of calls[0], with its callees */
};

/* The longest of a row's slow waits that ended in one slice. */
struct worst_wait {
	uint64_t ns;	/* the start of its bucket, so up to a sixteenth too low */
	uint64_t at_ns; /* the slice's start, from the capture's; UNMEASURED if it has no time */
	uint64_t slow;	/* how many slow waits ended in that slice */
	struct delay_cause cause; /* the largest part of it; its ns is 0 if none is known */
};

struct delay_row {
	struct delay_id id;
	uint64_t count, slow;		/* of waits. --focus on a function leaves none. */
	uint64_t p50, p99, max;		/* the starts of their buckets */
	uint64_t slow_ns;		/* the sum of the slow waits, which may overlap */
	uint64_t backlog_ns, unread_ns; /* the parts of that with each value of LABEL_DATA */
	size_t slow_slices;		/* in how many slices a slow wait ended */
	/* Of the process with the most slow time, or else the most waits: for its comm and pid. */
	const struct sample *reader;
	size_t processes;		      /* how many that was chosen from */
	vec(struct delay_bucket) buckets;     /* in order */
	vec(struct delay_cause) causes;	      /* the most time first */
	struct worst_wait worst[WORST_WAITS]; /* the longest first */
	size_t worst_count;
};

struct delay_digest {
	vec(struct delay_row) rows; /* the most slow time first, and then the most waits */
	uint64_t count, slow, slow_ns;
};

/*
 * @waits is a selection of MEASURE_DELAYS, and @slow one of MEASURE_DELAY. Free the digest even if
 * this fails.
 */
int delay_digest_make(struct delay_digest *digest, const struct selection *waits,
		      const struct selection *slow, const struct subject *subject);
void delay_digest_free(struct delay_digest *digest);

/* The start of the bucket of a sample's wait, in ns, or 0. */
uint64_t delay_length(const struct sample *sample);
/* Whether a sample of either series belongs to @row. */
bool delay_row_has(const struct delay_row *row, const struct sample *sample);
bool delay_row_is_at(const struct profile *profile, const struct delay_row *row,
		     enum nt_place place);
/* The start of the bucket that has the wait at @share of the row's, or 0 if it has none. */
uint64_t delay_quantile(const struct delay_row *row, double share);
/* How many of its waits took @ns or more, going by the middles of their buckets. */
uint64_t delay_count_from(const struct delay_row *row, uint64_t ns);

/* "socket tcp:6379", "qdisc htb 1:", "accept tcp:80 web". */
struct row_name delay_row_name(const struct profile *profile, const struct delay_row *row);
/* The same for the row that @sample belongs to. */
struct row_name delay_sample_name(const struct profile *profile, const struct sample *sample);
/* "fsync < write_log < main", of at most @most functions, or "". */
struct row_name delay_calls(const struct profile *profile, const struct delay_cause *cause,
			    size_t most);

/*
 * For each slice of the timeline, the longest wait that ended in it, in ns. To be freed; NULL if
 * out of memory.
 */
double *delay_longest(const struct selection *slow, const struct subject *subject);

#endif

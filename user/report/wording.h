/* SPDX-License-Identifier: BSD-2-Clause */
/* Phrases that the report, the flame graph and the live view share. */
#ifndef NETTRACE_REPORT_WORDING_H
#define NETTRACE_REPORT_WORDING_H

#include "util/figure.h"
#include "util/text.h"
#include "view/diff.h"

struct phrase {
	char text[256];
};

#define phrase_append(phrase, ...) text_append((phrase).text, sizeof((phrase).text), __VA_ARGS__)

struct phrase phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* "(3 more)", for the row that sums up the rest. */
struct phrase phrase_more(size_t count);
/* Appends @item after a comma, unless it is empty. */
void phrase_add(struct phrase *list, struct phrase item);

/* Fewer samples than this give shares that are off by ten points or more. */
#define TRUSTED_SAMPLES 100

#define FEEDERS_SIZE 512
/* Says where the interface's receive work is. False unless bpf_redirect_peer() feeds it. */
bool describe_feeders(const struct profile *profile, const struct profile_interface *interface,
		      char text[FEEDERS_SIZE]);

/* "10 s of cpu-clock at 997 Hz", or "drops, measured for 10 s". */
struct phrase phrase_capture(const struct profile *profile);
/* "r1, Linux 6.12.9, 24 CPUs, 2026-12-25 08:00 UTC". */
struct phrase phrase_host(const struct profile *profile);
/* "eth4 reached --trigger cpu=2 at 28.9 s (08:00:28.9 UTC)", that it did not fire, or "". */
struct phrase phrase_trigger(const struct profile *profile);
/* "391k packets/s, 4.21 CPUs, 1076 ns/packet, 41900 samples". */
struct phrase phrase_subject(const struct selection *selection, const struct subject *subject);
/* The same for any @value and @workload. */
struct phrase phrase_headline(const struct selection *selection, const struct workload *workload,
			      uint64_t value);
/* Its parts: "391k packets/s" or "9.41 Gbit/s", "4.21 CPUs", "1076 ns/packet". Each may be "". */
struct phrase phrase_rate(const struct profile *profile, const struct workload *workload);
struct phrase phrase_cpus(const struct selection *selection, uint64_t value);
struct phrase phrase_cost(const struct selection *selection, const struct workload *workload,
			  uint64_t value);
/* "peak 0.92 CPUs" or "peak 12.0k drops/s", from a value for each second. */
struct phrase phrase_peak(const struct selection *selection, double rate);
/* "nettrace's own, left out: 0.12 CPUs, 30 ns/packet, 1200 samples", or "" if there is none. */
struct phrase phrase_own(const struct selection *selection, const struct subject *subject);

/* "ns per packet", "CPU time per request". */
struct phrase phrase_diff_unit(const struct diff *diff);
/* Whether each cost is spelt as a time, with a unit of its own. */
bool diff_has_unit(const struct diff *diff);
/* A cost in the diff's unit. */
struct figure figure_diff(const struct diff *diff, double cost);
/* "nettrace's own, left out: 188 before, 340 after", or "" if there is none. */
struct phrase phrase_diff_own(const struct diff *diff);

/* The last column of a subject's table: the cost per packet, KiB or request, or else CPUs. */
struct cost_column {
	char heading[16];
	double factor;
	bool is_cpus;
	bool has_unit; /* each figure is a time with its unit, since the heading has none */
};

/* What a subject's headline and tables divide by. */
struct workload shown_workload(const struct selection *selection, const struct subject *subject);

/* @value is the largest value that the column will show. It decides the unit. */
struct cost_column workload_column(const struct selection *selection,
				   const struct workload *workload, uint64_t value);
struct cost_column cost_column(const struct selection *selection, const struct subject *subject);
struct cost_column cpus_column(const struct selection *selection);
struct figure cost_figure(const struct cost_column *column, uint64_t value);

/* A cost in full, with a decimal only if it is small: "1076", "8.4". */
struct figure figure_cost(double cost);

bool has_few_samples(const struct selection *selection, const struct subject *subject);

/* "1.2k/s" for the time in which @measure ran, or the count alone if that is unknown. */
struct figure figure_rate(const struct profile *profile, enum measure measure, uint64_t count);

#endif

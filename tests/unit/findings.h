/* SPDX-License-Identifier: BSD-2-Clause */
/* Made profiles and assertions, for the tests of the rules behind the findings. */
#ifndef NETTRACE_TESTS_UNIT_FINDINGS_H
#define NETTRACE_TESTS_UNIT_FINDINGS_H

#include <math.h>

#include "findings/grounds.h"
#include "profiles.h"
#include "view/events.h"

#define PID 812

/* Ten seconds at 1,000 Hz, so 10,000 samples are one CPU. */
static inline struct profile *new_profile(void)
{
	struct profile *profile = profile_new();

	profile->duration_ns = UINT64_C(10000000000);
	profile->host.cpus = 8;
	profile->series[MEASURE_CPU].period_ns = 1000000;
	return profile;
}

static inline void add(struct profile *profile, enum measure measure,
		       const struct sample_draft *sample, uint64_t value)
{
	profile->series[measure].present = true;
	assert_int_equal(series_add(&profile->series[measure], sample, value), 0);
}

static inline void count(struct profile *profile, enum measure measure, const char *stack,
			 uint64_t value)
{
	struct sample_draft sample = sample_of(profile, stack);

	add(profile, measure, &sample, value);
}

static inline void set_packets(struct profile *profile, uint64_t packets)
{
	uint32_t root = profile_frame(profile, "eth4", FRAME_INTERFACE);
	struct profile_interface *interface = map_put(&profile->interfaces, &root, sizeof(root));

	if (!interface)
		abort();
	interface->packets = packets;
}

static inline struct sample_draft vm_sample(struct profile *profile, const char *stack,
					    const char *role, uint32_t tid)
{
	struct sample_draft sample = sample_of(profile, stack);

	sample.root = profile_frame(profile, "web1", FRAME_VM);
	sample.labels[LABEL_PID] = PID;
	sample.labels[LABEL_TID] = tid;
	sample.labels[LABEL_ROLE] = profile_string(profile, role);
	if (!profile->vms.count)
		assert_int_equal(vec_add(&profile->vms,
					 ((struct profile_vm){ .root = sample.root, .pid = PID })),
				 0);
	return sample;
}

static inline void count_in_vm(struct profile *profile, enum measure measure, const char *stack,
			       const char *role, uint32_t tid, uint64_t value)
{
	struct sample_draft sample = vm_sample(profile, stack, role, tid);

	add(profile, measure, &sample, value);
}

/* A rule that cannot do without a measure must cite labels that some stack of it has. */
static inline void assert_cited_stacks(struct profile *profile, const struct finding *finding)
{
	const struct citation *cited = &finding->cited;
	struct grounds_maker maker = { .profile = profile };
	struct grounds grounds;

	if (cited->measure == MEASURES || cited->drops || cited->scope == OF_VM)
		return;
	assert_int_equal(grounds_make(&maker, finding, &grounds), 0);
	grounds_maker_free(&maker);
	if (grounds.cited.measure != cited->measure)
		fail_msg("%s cites no stack: %s", finding->id, finding->text);
}

/* Gives the first finding, which must have @id, and sets @count. Frees the profile. */
static inline struct finding first_of(struct profile *profile, const char *id, size_t *count)
{
	struct findings findings = {};
	struct finding first = { .id = "nothing" };

	assert_int_equal(findings_make(profile, &findings), 0);
	if (findings.count)
		first = *findings.at;
	*count = findings.count;
	vec_for_each(finding, &findings)
		assert_cited_stacks(profile, finding);
	findings_free(&findings);
	profile_free(profile);
	if (strcmp(first.id, id) != 0)
		fail_msg("expected %s, found %s: %s", id, first.id, first.text);
	return first;
}

static inline void expect_none(struct profile *profile)
{
	size_t count;

	first_of(profile, "nothing", &count);
}

/* Gives the only finding, which must have @id, and @text in its text. Frees the profile. */
static inline struct finding expect(struct profile *profile, const char *id, const char *text)
{
	size_t count;
	struct finding finding = first_of(profile, id, &count);

	if (!strstr(finding.text, text))
		fail_msg("expected %s, found: %s", text, finding.text);
	assert_int_equal(count, 1);
	return finding;
}

/* The first finding's advice has @wanted in it, and not @harmful. Frees the profile. */
static inline void expect_advice(struct profile *profile, const char *id, const char *wanted,
				 const char *harmful)
{
	size_t count;
	struct finding finding = first_of(profile, id, &count);

	if (!strstr(finding.advice, wanted) || (harmful && strstr(finding.advice, harmful)))
		fail_msg("expected %s, found: %s", wanted, finding.advice);
}

static inline void expect_figure(const struct finding *finding, const char *name, double value)
{
	size_t i = 0;

	while (i < finding->figure_count && strcmp(finding->figures[i].name, name) != 0)
		i++;
	if (i == finding->figure_count || fabs(finding->figures[i].value - value) > 1e-9)
		fail_msg("%s has no %s of %g", finding->id, name, value);
}

static inline struct profile *polled(uint64_t full, uint64_t left)
{
	struct profile *profile = new_profile();

	count(profile, MEASURE_POLLS, "eth4|[budget:full]|[work:64]", full);
	count(profile, MEASURE_POLLS, "eth4|[budget:left]|[work:3]", left);
	return profile;
}

static inline struct profile *with_share(const char *stack, uint64_t part, uint64_t whole)
{
	struct profile *profile = new_profile();

	count(profile, MEASURE_CPU, stack, part);
	count(profile, MEASURE_CPU, "eth4|ip_rcv", whole - part);
	set_packets(profile, 1000000);
	return profile;
}

static inline struct profile *vcpu_with(const char *stack, uint64_t part, uint64_t exits)
{
	struct profile *profile = new_profile();
	char reason[64];
	struct sample_draft sample;

	count_in_vm(profile, MEASURE_CPU, stack, "vcpu", 1, part);
	count_in_vm(profile, MEASURE_CPU, "web1|[guest]", "vcpu", 1, 5000 - part);
	snprintf(reason, sizeof(reason), "%.*s", (int)strcspn(stack, "]") + 1, stack);
	sample = vm_sample(profile, reason, "vcpu", 1);
	assert_int_equal(series_add(&profile->exits, &sample, exits), 0);
	return profile;
}

static inline void count_on_path(struct profile *profile, enum measure measure, const char *path,
				 const char *stack, uint64_t value)
{
	struct sample_draft sample = sample_of(profile, stack);

	sample.labels[LABEL_CPU] = 3;
	assert_int_equal(sample_set_text(profile, &sample, LABEL_PATH, path), 0);
	add(profile, measure, &sample, value);
}

/* With every path, of an interface that sent 1,000,000 packets and got 20,000 ACKs. */
static inline struct profile *sender(void)
{
	struct profile *profile = new_profile();

	profile->paths = (1U << PATHS) - 1;
	set_packets(profile, 20000);
	profile->interfaces.values.at->tx_packets = 1000000;
	return profile;
}

static inline struct profile *sending(const char *stack, uint64_t part)
{
	struct profile *profile = sender();

	count_on_path(profile, MEASURE_CPU, PATH_TX, stack, part);
	count_on_path(profile, MEASURE_CPU, PATH_TX, "eth4|udp_sendmsg", 5000 - part);
	return profile;
}

#define ACKED "eth4|tcp_v4_rcv|tcp_write_xmit|"

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The rules behind the findings. A rule is a row in its file's table, and a check. */
#ifndef NETTRACE_FINDINGS_RULES_H
#define NETTRACE_FINDINGS_RULES_H

#include <stdio.h>

#include "findings/evidence.h"
#include "findings/findings.h"
#include "util/text.h"

/* A narrower diagnosis than its rule's. Its id, severity and advice replace the rule's. */
struct cause {
	const char *id; /* NULL keeps the rule's three */
	enum severity severity;
	const char *names; /* functions; for drops, also reasons */
	const char *what;  /* for the text, or NULL */
	const char *advice;
};

/* The facts that confirm a known cost. The finding quotes those that the profile has. */
struct known_fact {
	enum fact_scope scope; /* OF_HOST or OF_NAMESPACE */
	enum fact_kind kind;
	const char *names;
	uint64_t least;	    /* a smaller sum of rises or levels silences the row */
	const char *values; /* any other setting silences the row */
	const char *item;   /* or NULL for none */
};

/* How a row of rules_known_*.c tells its samples. Each list has functions, or is NULL. */
struct known_cost {
	const char *own;    /* their own time counts */
	const char *total;  /* their time counts with all that they call */
	const char *caller; /* one of these must call it, with nothing but locking between */
	const char *unless; /* the stack must have none of these */
	struct known_fact fact;
	bool names_chain;
	bool without_facts; /* another rule has this id for profiles with facts */
};

/* What a rule's check runs for. */
enum rule_scope {
	FOR_SAMPLES, /* each busy interface or VM */
	FOR_HOST,    /* these three: each subject that has facts */
	FOR_NAMESPACE,
	FOR_INTERFACE,
	FOR_VM, /* each VM, as in FOR_SAMPLES, but however many there are and however idle */
};

#define NEEDS(measure) (1U << MEASURE_##measure)

struct rule {
	const char *id; /* never changes once it is released */
	enum severity severity;
	/*
	 * Runs for each subject, on a finding that has the row's id, severity and advice. The
	 * finding is kept if the check gives it a text. Gives 0 or a negative errno.
	 */
	int (*check)(const struct rule *rule, struct evidence *evidence, struct finding *finding);
	unsigned int needs; /* the measures without which the check does not run */
	enum rule_scope scope;
	/* The ids that it replaces, for its subject and for the interfaces within that. */
	const char *explains;
	const char *advice;	    /* NULL if the check always calls advise() */
	const struct cause *causes; /* NULL, or ended by one with no names */

	/* For the checks that several rules share. */
	const char *verdict;
	double threshold;
	enum stage stage;
	const char *drops; /* drop reasons, and functions for drops that have no reason */
	const char *exits; /* reasons of exits */
	struct known_cost known;
};

/* The table of each rules_*.c, which ends in a row with no id. @rule_tables ends in NULL. */
extern const struct rule burst_rules[], cost_rules[], drop_rules[], label_rules[], limit_rules[],
	tc_rules[], vm_rules[];
extern const struct rule conntrack_rules[], ip_rules[], table_rules[];
extern const struct rule vm_cpu_rules[], vm_memory_rules[];
extern const struct rule path_rules[];
extern const struct rule vm_tap_rules[];
extern const struct rule queue_rules[];
extern const struct rule vm_ring_rules[];
extern const struct rule service_rules[];
extern const struct rule vm_disk_rules[];
extern const struct rule *const rule_tables[];
extern const struct rule known_filter_rules[], known_stack_rules[];
extern const struct rule device_rules[], nic_rules[];
extern const struct rule reader_rules[], socket_rules[], transfer_rules[], unread_rules[];

/* say() appends to the text. report() also sets the weight, and gives 0. */
#define say(finding, ...) text_append((finding)->text, sizeof((finding)->text), __VA_ARGS__)
#define report(finding, its_weight, ...)                                                           \
	((finding)->weight = (its_weight), say(finding, __VA_ARGS__), 0)
/*
 * Replaces the advice. A name from the traced host enters a command only by shell_word(). Put each
 * command in backquotes of its own, as if in the subject's namespace: see localise_advice().
 */
#define advise(finding, ...) snprintf((finding)->advice, sizeof((finding)->advice), __VA_ARGS__)

struct shell_word {
	char text[128];
};

/* @name as one word for a shell, or @placeholder if it is long or could pass for an option. */
struct shell_word shell_word(const char *name, const char *placeholder);

struct command_prefix {
	char text[160];
};

/* "ip netns exec NAME " or the like for a namespace's subject, and "" for nettrace's own. */
struct command_prefix in_namespace(const char *netns);
/* The kernel's name for the interface @root. It is not quoted yet. */
struct shell_word device_name(const struct profile *profile, const char *root);
/*
 * Runs on every finding after its check. It puts in_namespace() before each command that needs it:
 * ip, ss, tc, ethtool, nft, sysctl for a namespace's setting, and the like. For an interface, it
 * replaces the word DEVICE in commands.
 */
void localise_advice(const struct evidence *evidence, struct finding *finding);

/* @name must be a literal. A share is from 0 to 1, and a time ends in its unit: "p99_ns". */
void add_figure(struct finding *finding, const char *name, double value);
/* Whether the rules about facts apply, in place of the known costs that are @without_facts. */
bool has_facts(const struct profile *profile);
/* Orders findings, for qsort(): problems first, then by weight. */
int compare_findings(const void *a, const void *b);

/* A wait on an idle CPU, or behind nettrace itself, is no other task's fault. */
bool wait_is_blameless(const struct profile *profile, const struct sample *sample);
bool wait_is_behind_vcpu(const struct profile *profile, const struct sample *sample);

/* The first of the rule's causes that lists @name, or NULL. */
const struct cause *cause_named(const struct rule *rule, const char *name);
/* Does nothing if @cause is NULL or has no id. */
void blame(struct finding *finding, const struct cause *cause);

/* Some of the subject's CPU samples. Zeroed, it has none. */
struct cost {
	uint64_t all;
	uint64_t by_direction[DIRECTIONS];
};

void cost_add(struct cost *cost, const struct evidence *evidence, const struct item *item);
/* Adds the figures "share" and, if it is known, "cpus" for that many of the subject's samples. */
void add_share(struct finding *finding, const struct evidence *evidence, uint64_t samples);
/* Reports @verdict with the share that @cost is, and what that is for each packet or request. */
int report_cost(const struct evidence *evidence, struct finding *finding, const char *verdict,
		const struct cost *cost);

/* rules_devices.c: adds the driver's counter and the ring to a finding about a device's drops. */
void describe_device_drops(const struct evidence *evidence, struct finding *finding);
/* rules_devices.c: the drops, on any interface, by which shapers hold their senders to a rate. */
uint64_t shapers_drops(const struct evidence *evidence);

/*
 * rules_chains.c: adds the chain that has most of @measure, if any has some. Sets @rules to that
 * chain's number of rules, or to 0 if it is not known.
 */
int report_chain(struct evidence *evidence, enum measure measure, struct finding *finding,
		 uint32_t *rules);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The one data model. Every capture becomes a profile, and every output is made from one.
 * Strings, frames and stacks are interned, so each is a small number.
 */
#ifndef NETTRACE_PROFILE_PROFILE_H
#define NETTRACE_PROFILE_PROFILE_H

#include <stdbool.h>
#include <time.h>

#include "profile/chain.h"
#include "profile/fact.h"
#include "profile/label.h"
#include "profile/measure.h"
#include "util/intern.h"

/* A figure that was not measured. */
#define UNMEASURED UINT64_MAX

/* What one of them did not measure, the sum has not either. */
static inline void figure_add(uint64_t *sum, uint64_t more)
{
	if (*sum == UNMEASURED || more == UNMEASURED || __builtin_add_overflow(*sum, more, sum))
		*sum = UNMEASURED;
}

/* No series adds up to more, so sums need no checks and every format can hold them. */
#define MAX_TOTAL (UINT64_C(1) << 62)

#define UNIT_SAMPLES "samples"
#define UNIT_EVENTS "events"
#define UNIT_NANOSECONDS "nanoseconds"

#define ROOT_SHARED "[shared]"
#define ROOT_UNKNOWN "[unknown]"
#define ROOT_SOCKETS "[sockets]"
#define ROOT_VIRTIO "[virtio]"
#define FRAME_GUEST "[guest]"
#define FRAME_NETTRACE "[nettrace]"
#define FRAME_NO_STACK "[no stack]"
#define FRAME_TRUNCATED "[truncated]"

enum frame_kind {
	FRAME_KERNEL,
	FRAME_USER,
	FRAME_INLINED,
	FRAME_MARKER, /* nettrace's own words, in brackets */
	FRAME_PLAIN,  /* imported, with no word of where it ran */
	FRAME_INTERFACE,
	FRAME_VM,
	FRAME_COMMAND, /* the root of an imported stack */
	FRAME_KINDS,
};

extern const char *const frame_kind_names[FRAME_KINDS];

static inline bool frame_is_root_kind(enum frame_kind kind)
{
	return kind >= FRAME_INTERFACE;
}

struct frame {
	uint32_t name;
	uint32_t kind;
};

/* What a value is counted for. In a series, samples with the same labels share their array. */
struct sample {
	uint32_t root; /* a frame */
	uint32_t stack;
	const uint32_t *labels; /* by enum label */
};

/* A sample that is being made or changed, with labels of its own. */
struct sample_draft {
	uint32_t root;
	uint32_t stack;
	uint32_t labels[LABELS];
};

/* A draft, for the functions that read a sample. It lasts until the end of the block. */
#define draft_sample(d) (&(const struct sample){ (d)->root, (d)->stack, (d)->labels })

/* Whether @event is @wanted, or that with perf's modifiers: "cycles:ppp". */
bool event_matches(const char *event, const char *wanted);

/* What the requests measure counts. Each is a stack of one frame. */
enum request_kind {
	REQUESTS_VMM,
	REQUESTS_VHOST,
	REQUESTS_KICKS,
	REQUESTS_INTERRUPTS,
	REQUEST_KINDS,
};

struct request_type {
	const char *name;
	const char *frame;
	const char *meaning;
};

extern const struct request_type request_kinds[REQUEST_KINDS];

enum loss {
	LOSS_MAP_FULL,
	LOSS_NO_STACK,
	LOSS_PARK_FULL,
	LOSS_UNTOLD,
	LOSS_MISSED,
	LOSS_THROTTLED,
	LOSS_MULTIPLEXED,
	LOSS_ISOLATED,
	LOSS_NESTED,
	LOSS_EXITS,
	LOSS_NO_START,
	LOSS_NO_POP,
	LOSS_NO_ENQUEUE,
	LOSS_DETAILS,
	LOSS_ORIGINS,
	/* Why a user stack is not whole. These come last, and are told together. */
	LOSS_UNWIND_NO_TABLE,
	LOSS_UNWIND_GUESSED,
	LOSS_UNWIND_RULE,
	LOSS_UNWIND_MEMORY,
	LOSS_UNWIND_DEPTH,
	LOSSES,
};

struct loss_type {
	const char *name;
	const char *meaning; /* in a message, it follows the count and its unit */
};

extern const struct loss_type loss_types[LOSSES];

/* Slices are numbered in tenths of a second from the capture's start, even once they have merged.
 */
#define NO_SLICE UINT32_MAX

/* The part of a sample's value that fell in one slice. */
struct tick {
	uint32_t sample; /* its index */
	uint32_t slice;
	uint64_t value;
};

struct ticks {
	const struct tick *at;
	size_t count;
};

/* What a profile covers of its capture. profile/timeline.h works with it. */
struct timeline {
	uint64_t origin_ms; /* of the capture's start since the epoch, or 0 if that is unknown */
	uint64_t start_ns, end_ns; /* from there */
	uint32_t width;		   /* how many slices have merged into each; 0 if it has no times */
};

/* What --trigger waited for, and what reached it. */
struct profile_trigger {
	double limits[MEASURES]; /* CPUs, drops a second, and a wait's seconds; 0 for none */
	bool has_fired;
	enum measure measure;
	char root[64];
	uint64_t at_ns; /* the start of the slice, from the timeline's origin */
};

/* Of each interface, by slice. */
enum profile_counter {
	COUNTED_PACKETS,
	COUNTED_BYTES,
	COUNTED_TX_PACKETS,
	COUNTED_TX_BYTES,
	PROFILE_COUNTERS,
};

/* All that one measure counted. */
struct series {
	bool present;
	char event[64];
	char unit[32];
	uint64_t period_ns; /* what one unit is worth in CPU time, or UNMEASURED */
	uint64_t total;
	uint64_t sample_count; /* the stacks taken, if fewer than @total; else 0 */
	uint64_t losses[LOSSES];
	map(uint64_t) samples;	    /* by struct sample */
	map(uint32_t *) label_sets; /* the samples' arrays, by the labels that each has */
	vec(struct tick) ticks;	    /* what a sample's do not add up to has no time */
	size_t sorted; /* the number of those, unless they have changed since series_sort() */
};

struct profile_interface {
	uint64_t packets;
	/* These may be UNMEASURED, as they are in a recording that lacks them. */
	uint64_t bytes;
	uint64_t tx_packets;
	uint64_t tx_bytes;
	uint64_t gro_packets; /* what GRO made of @packets, and passed to the stack */
	uint64_t unseen_packets, unseen_tx_packets; /* those that passed while drops were paused */
	char kind[16]; /* its link kind, "nic" if it has none, or "" if unknown */
	/* The tunnels, ifbs and switches that take its packets, as "vxlan0 (vxlan)", or "". */
	char taken_by[128];
	/* Those that may have fed it by bpf_redirect_peer(), as "eth4 or eth5", or "". */
	char fed_by[128];
	char container[96]; /* at a veth's other end, or "" */
	bool gro_is_off;
	bool gro_skips_tcp; /* it would if it were on: a veth's peer is not known to lack TSO */
	bool tso_is_off;
	uint64_t to_reader; /* packets that a tap sent the other way */
	bool partial;	    /* it came or went, so some packets were not counted */
	bool unsure;	    /* its counter was reset, stood still or moved in steps */
	bool present;	    /* at the end of a live period; no file keeps this */
};

struct profile_vm {
	uint32_t root;
	uint32_t pid;
	uint64_t requests[REQUEST_KINDS];
	bool is_server; /* diagnose found that it is no VMM */
	bool present;
};

struct profile_vcpu {
	uint32_t pid;
	uint32_t tid;
	uint32_t index; /* NO_LABEL if the kernel does not tell */
};

/* What the kernel itself counted on a CPU, for every interface. */
struct profile_cpu {
	uint32_t cpu;
	uint64_t squeezed;
	uint64_t backlog_drops;
};

/* An interface's interrupt vector. */
struct profile_vector {
	struct vector_id {
		uint32_t root;
		uint32_t number; /* as in /proc/interrupts */
		uint32_t queue;	 /* the receive queue that it serves, or NO_LABEL */
		char name[64];	 /* of its handler */
	} id;
	uint64_t count;
	uint64_t ns;
};

struct profile_host {
	char name[65];
	char kernel[65];
	char arch[65];
	uint32_t cpus; /* 0 if unknown */
	bool has_pmu;
};

/* nettrace's own CPU time, but for that in its hooks, which the samples show. Or UNMEASURED. */
struct profile_cost {
	uint64_t sampler_ns;
	uint64_t process_ns;
};

/* Networking's CPU time that a capture saw and left out, in the cpu measure's unit, or UNMEASURED.
 */
struct profile_left_out {
	uint64_t paths[PATHS];	   /* on paths that --path did not name, for any interface */
	uint64_t other_interfaces; /* on the paths that it did name */
};

/* Why a call of kfree_skb() lost nothing. Such a free is no drop. */
enum harmless {
	HARMLESS_TEARDOWN,
	HARMLESS_DUPLICATE,
	HARMLESS_COPY,
	HARMLESS_CONTROL,
	HARMLESS_KINDS,
};

extern const char *const harmless_names[HARMLESS_KINDS];

struct profile {
	struct profile_host host;
	char target[256];
	time_t start; /* 0 if unknown */
	uint64_t duration_ns;
	struct timeline timeline;
	struct profile_trigger trigger;
	bool is_cut; /* to a part of that by --from or --to; no file keeps this */
	struct profile_cost own;
	char cpu_filter[256];
	uint64_t slower_than_ns;    /* or 0 */
	uint64_t slow_wait_ns;	    /* 0 for DEFAULT_SLOW_WAIT_NS */
	enum measure first_measure; /* the one that the stack views show */
	unsigned int paths;	    /* a bit for each that was captured */
	bool follow;
	bool hooked_packets; /* so a queue that is unknown cannot be had */
	struct profile_left_out left_out;
	uint64_t harmless[HARMLESS_KINDS]; /* of all its interfaces; 0 in a part of a capture */
	bool imported;
	bool all_vms;
	bool named_interfaces; /* stack views then leave [shared] and [sockets] out */

	/* profile_clone() copies the members above with memcpy(). */
	struct intern strings;
	struct intern frames; /* struct frame */
	struct intern stacks; /* arrays of frames, from the root to the leaf */
	struct series series[MEASURES];
	map(struct profile_interface) interfaces; /* by root */
	vec(struct profile_vm) vms;
	vec(struct profile_vcpu) vcpus;
	vec(struct profile_cpu) cpus;
	map(struct profile_vector) vectors; /* by id */
	map(struct profile_chain) chains;   /* by chain_label() */
	map(struct fact_value) facts;
	struct series exits;   /* by VM, thread and exit, with empty stacks */
	struct series details; /* those of them that have a detail, by that too */
	struct series
		counters[PROFILE_COUNTERS]; /* by root alone; empty if reading them was dear */
	struct series pauses;		    /* see profile/pause.h */
};

/* The measures' series, and then the rest. */
#define ALL_SERIES (MEASURES + 3 + PROFILE_COUNTERS)
struct series *profile_series(const struct profile *profile, size_t index);

struct profile *profile_new(void);
void profile_free(struct profile *profile);

/* These give a number or -ENOMEM. Text is cleaned on the way in, so no view need distrust it. */
int profile_string(struct profile *profile, const char *text);
int profile_frame(struct profile *profile, const char *name, enum frame_kind kind);
int profile_stack(struct profile *profile, const uint32_t *frames, size_t depth);
int profile_copy_frame(struct profile *profile, const struct profile *from, uint32_t frame);

/* Does nothing if it is already there. */
int profile_add_vcpu(struct profile *profile, const struct profile_vcpu *vcpu);

/* Replaces what is already there. */
int profile_add_chain(struct profile *profile, const struct profile_chain *chain);

/* These add to what is already there. */
int profile_add_vector(struct profile *profile, const struct profile_vector *vector);
int profile_add_cpu(struct profile *profile, const struct profile_cpu *cpu);

/* Whether the capture left some of the samples out, so that they are not all of the cost. */
bool profile_is_filtered(const struct profile *profile);

static inline uint64_t profile_slow_wait_ns(const struct profile *profile)
{
	return slow_wait_or_default(profile->slow_wait_ns);
}

static inline bool profile_has_path(const struct profile *profile, enum path path)
{
	return profile->paths & 1U << path;
}

/* The interface with this root, or NULL. */
static inline const struct profile_interface *profile_interface_at(const struct profile *profile,
								   uint32_t root)
{
	return map_get(&profile->interfaces, &root, sizeof(root));
}

static inline uint32_t profile_interface_root(const struct profile *profile,
					      const struct profile_interface *interface)
{
	return *(const uint32_t *)map_key(&profile->interfaces, interface);
}

/* Whether to report a loss. A few timer ticks are always missed, and those are not reported. */
bool profile_loss_matters(const struct profile *profile, enum measure measure, enum loss loss);
/* Whether any samples that matter were lost. Cut user stacks are not lost. */
bool profile_has_losses(const struct profile *profile);
/* What a loss is counted in. */
const char *loss_unit(enum measure measure, enum loss loss);

uint32_t profile_frame_string(const struct profile *profile, uint32_t frame);

/* What these point to is valid until more of its kind is added. */
const char *profile_text(const struct profile *profile, uint32_t string);
const char *profile_frame_name(const struct profile *profile, uint32_t frame);
enum frame_kind profile_frame_kind(const struct profile *profile, uint32_t frame);
const uint32_t *profile_stack_frames(const struct profile *profile, uint32_t stack, size_t *depth);
bool profile_is_marker(const struct profile *profile, uint32_t frame, const char *name);

/* A sample with no labels. */
struct sample_draft sample_new(uint32_t root, uint32_t stack);
struct sample_draft sample_copy(const struct sample *sample);
/* For a label of the type VALUE_TEXT. Gives 0 or -ENOMEM. */
int sample_set_text(struct profile *profile, struct sample_draft *sample, enum label label,
		    const char *text);
/* The value that the sample stores for @label, as text, or NULL. It may lie in @buffer. */
const char *sample_label(const struct profile *profile, const struct sample *sample,
			 enum label label, char buffer[LABEL_SIZE]);
/* Whether it has @label, with a value that is in @list, as text_in_list() reads that. */
bool sample_label_in(const struct profile *profile, const struct sample *sample, enum label label,
		     const char *list);
/* A sample with no path, such as a VM's or an import's, counts as rx. */
enum path sample_path(const struct profile *profile, const struct sample *sample);
/* The other device that did this part of a followed packet's work, or NULL. */
const char *sample_hop(const struct profile *profile, const struct sample *sample);
/* The name of the frame that is @back frames from the leaf, or "". */
const char *sample_frame(const struct profile *profile, const struct sample *sample, size_t back);
/* Whether any frame's name is in @list. */
bool sample_has_frame(const struct profile *profile, const struct sample *sample, const char *list);
bool sample_has_marker(const struct profile *profile, const struct sample *sample,
		       const char *marker);

/* -EOVERFLOW if the total would pass MAX_TOTAL. */
int series_add(struct series *series, const struct sample_draft *sample, uint64_t value);
int series_add_at(struct series *series, const struct sample_draft *sample, uint64_t value,
		  uint32_t slice);
/* Gives the sample's index, or -ENOMEM. A new one has no value yet. */
int series_put(struct series *series, const struct sample_draft *sample);
/* As series_add_at(), for the sample at @index. */
int series_add_to(struct series *series, uint32_t index, uint64_t value, uint32_t slice);
void series_free(struct series *series);
/* Its index, or -ENOENT. */
int series_find(const struct series *series, const struct sample_draft *sample);
uint64_t series_sample_count(const struct series *series);
/* What its values count: "samples", or the name of a PMU event. */
const char *series_unit(const struct series *series);
void series_clear(struct series *series);
size_t series_count(const struct series *series);
const struct sample *series_sample(const struct series *series, size_t index);
uint64_t series_value(const struct series *series, size_t index);

/* Puts the ticks in order of sample and slice, as series_ticks() needs them. */
void series_sort(struct series *series);
struct ticks series_ticks(const struct series *series, size_t index);

/* Keeps the samples that pass @test, which may also change their values. */
void series_retain(struct series *series, map_test test, void *arg);
void series_divide(struct series *series, uint64_t divisor);

/* Lets @edit change each sample, and merges those that become equal. */
int series_edit(struct series *series, int (*edit)(struct sample_draft *sample, void *arg),
		void *arg);

#endif

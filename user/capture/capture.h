/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's side of a trace: load, attach, drain. It knows addresses and numbers, no names. */
#ifndef NETTRACE_CAPTURE_CAPTURE_H
#define NETTRACE_CAPTURE_CAPTURE_H

#include "bpf/abi.h"
#include "capture/copies.h"
#include "capture/counters.h"
#include "capture/exits.h"
#include "capture/lookup.h"
#include "capture/receive.h"
#include "capture/rules.h"
#include "capture/sampler.h"
#include "capture/tables.h"
#include "capture/virtio.h"
#include "profile/measure.h"

struct capture_options {
	const struct sampler_options *sampler;
	bool measures[MEASURES];
	unsigned int needs; /* of those measures, and of the labels that were asked for */
	uint64_t slower_than_ns;
	uint64_t slow_wait_ns;	  /* 0 for DEFAULT_SLOW_WAIT_NS */
	uint64_t trigger_wait_ns; /* of --trigger delay=, or 0 */
	unsigned int paths;	  /* a bit for each enum nt_path */
	bool receive;		  /* interfaces are traced, on any of those */
	bool follow;
	bool named; /* interfaces were named, so the others' packets need no hook */
	bool taps;
	bool vms;
	bool all_vms;
	bool guest_symbols;
	bool drivers;
	bool pauses;	       /* capture_pause() may be called */
	size_t probe_programs; /* the most that counters.h will load */
};

struct capture_count {
	const struct nt_key *key;
	uint64_t value;
	const struct nt_stack *kernel; /* NULL if there is none, or it was lost */
	const struct nt_stack *user;
};

typedef int (*capture_visitor)(const struct capture_count *count, void *arg);

struct capture;

/* Fails, with a message, if this host or this user cannot trace at all. */
int capture_check(void);

/* Loads the programs. Then the hooks are attached, but for receive.h's, and sampling starts. */
int capture_open(const struct capture_options *options, struct capture **out);
int capture_attach(struct capture *capture);
int capture_start(struct capture *capture);
struct nt_clock *capture_clock(struct capture *capture);
/* Before a period's last drain: counts the waits that are still open. */
void capture_end_period(struct capture *capture);
void capture_stop(struct capture *capture);
void capture_free(struct capture *capture);
/* A measure with NEED_PROBES takes the probes of all with it, and cannot be resumed. */
int capture_pause(struct capture *capture, enum measure measure);
int capture_resume(struct capture *capture, enum measure measure);

/* The measure delay leaves out the sockets of other namespaces, or with 0 of none. */
void capture_limit_sockets(struct capture *capture, uint32_t netns);
/* Whether the measure delay has found hooks for these. */
bool capture_times_accept(const struct capture *capture);
bool capture_times_udp(const struct capture *capture);

struct sampler *capture_sampler(const struct capture *capture);
struct lookup *capture_lookup(struct capture *capture);
struct receive *capture_receive(struct capture *capture);
struct rules *capture_rules(struct capture *capture);
struct virtio *capture_virtio(struct capture *capture);
int capture_cgroups_fd(const struct capture *capture);
struct counters *capture_counters(const struct capture *capture);
struct exits *capture_exits(const struct capture *capture);
/* NULL if user stacks follow frame pointers. */
struct tables *capture_tables(struct capture *capture);
/* NULL unless readers' stacks are unwound. */
struct copies *capture_copies(struct capture *capture);

/* Readable until capture_tend() if a hook is wanted, or a process's code or the firewall is new. */
int capture_doorbell(const struct capture *capture);

/* Tells the sampler what a kernel function means. It does no harm to repeat one. */
int capture_add_landmark(struct capture *capture, const struct nt_range *range);
/* Call it, add every landmark again, and call it with @done. That removes an unloaded module's. */
void capture_replace_landmarks(struct capture *capture, bool done);
int capture_follow(struct capture *capture, uint32_t pid);
void capture_forget(struct capture *capture, uint32_t pid);
/* Has the kernel leave out an interface's events (NEED_IFACE_FILTER), or count them again. */
void capture_ignore(struct capture *capture, struct nt_iface_id id, bool ignore);

/* How often to call capture_tend(), and then capture_drain() if the maps are filling up. */
uint64_t capture_interval_ns(const struct capture *capture);
/* Follows the CPUs, and answers the doorbell. */
int capture_tend(struct capture *capture);
bool capture_is_filling(const struct capture *capture);
/* Ends the counts that the next capture_drain() gives. */
int capture_flip(struct capture *capture);
/* Exits come before the counts, since they are what tells of a new VM. */
int capture_drain(struct capture *capture, exits_visitor visit_exits, capture_visitor visit,
		  void *arg);

/* The totals since the start. @untaken is as sampler_losses() fills it. */
int capture_stats(const struct capture *capture, struct nt_stats *stats, uint64_t untaken[LOSSES]);

/* Whether one of our BPF functions has this name. */
bool capture_has_function(const struct capture *capture, const char *name);

/* Whether BPF programs, anyone's, may have been loaded since the last call. */
bool capture_programs_changed(struct capture *capture);

#endif

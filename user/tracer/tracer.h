/* SPDX-License-Identifier: BSD-2-Clause */
/* A running trace: follows its targets, and turns what the kernel counts into profiles. */
#ifndef NETTRACE_TRACER_TRACER_H
#define NETTRACE_TRACER_TRACER_H

#include <poll.h>

#include "account/flows.h"
#include "capture/sampler.h"
#include "profile/profile.h"
#include "target/ifaces.h"

struct tracer_options {
	struct iface_options ifaces;
	unsigned int paths; /* a bit for each enum path */
	bool follow;
	bool virtio;
	bool facts;	      /* an output uses them */
	bool untimed;	      /* no output shows when a sample was taken */
	bool back_ends;	      /* the VMs' vhost-user back ends are traced too */
	bool diagnoses;	      /* the measures are nettrace's choice, and not the user's */
	bool with_interfaces; /* beside the VMs or processes, though none is named */
	bool no_vmm;	      /* none of @processes is one */
	vec(const char *) processes;
	bool measures[MEASURES];
	unsigned int may_pause; /* a bit for each of those that need not run throughout */
	enum measure first_measure;
	uint64_t slower_than_ns;
	uint64_t slow_wait_ns;	   /* 0 for DEFAULT_SLOW_WAIT_NS */
	double triggers[MEASURES]; /* CPUs, drops a second, and a wait's seconds; 0 for none */
	unsigned int label_needs;  /* of the labels that --by names */
	struct flow_options flows;
	struct sampler_options sampler;
	const char *guest_symbols; /* a path, or NULL */
	const char *cpu_list;	   /* as the user wrote it, or NULL */
};

struct tracer;

bool tracer_wants_receive(const struct tracer_options *options);

/* @options must outlive the tracer. Free it even if this fails. */
int tracer_start(const struct tracer_options *options, struct tracer **out);

#define TRACER_MAX_FDS 8

/* Waits for one of @fds, for the clock to reach @deadline or for work of its own, and does that. */
int tracer_poll(struct tracer *tracer, struct pollfd *fds, size_t count, uint64_t deadline);

/* Ends the capture. One last tracer_take() gives the rest. */
void tracer_stop(struct tracer *tracer);

/* All that was captured since the last take. */
int tracer_take(struct tracer *tracer, struct profile **out);
/*
 * How long to leave until the next take: @wanted, or longer on a host with so many interfaces that
 * reading their counters at each take would be dear.
 */
uint64_t tracer_period_ns(const struct tracer *tracer, uint64_t wanted);
/* On a large host, only the last take has the idle interfaces. After this call, each has them. */
void tracer_list_idle(struct tracer *tracer);
/* Gives @visit what a take would, and ends no period. It runs in a forked process. */
int tracer_peek(struct tracer *tracer, int (*visit)(struct profile *profile, void *arg), void *arg);
void tracer_free(struct tracer *tracer);

#define AFTER_TRIGGER_NS UINT64_C(1000000000)

/* When --trigger ends the capture, by clock_now(), or UINT64_MAX while it has not fired. */
uint64_t tracer_triggered_end(struct tracer *tracer);
/* Whether everything that was named has gone away. */
bool tracer_done(const struct tracer *tracer);
/* Whether an interface of those can still be made anew, since its namespace is there. */
bool tracer_may_resume(const struct tracer *tracer);
uint64_t tracer_total(const struct tracer *tracer);
struct nt_search_checks tracer_search_checks(const struct tracer *tracer);
void tracer_describe(const struct tracer *tracer, bool with_pids, char *text, size_t size);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives each drained count its one root, its names and its labels, and adds it to the profile. */
#ifndef NETTRACE_TRACER_ACCOUNT_H
#define NETTRACE_TRACER_ACCOUNT_H

#include "target/ifaces.h"
#include "tracer/frames.h"
#include "tracer/roles.h"
#include "tracer/vms.h"

struct account {
	struct profile *profile;
	struct kernel *kernel;
	struct ifaces *ifaces; /* NULL unless the receive path is traced */
	struct vms *vms;
	struct exits *exits;
	const struct cpu_list *cpus;
	struct roles roles;
	struct frames frames;
	bool uprobes;
	bool weighted; /* values are sums of periods, not numbers of samples */
	uint64_t total;
};

/* A capture_visitor. */
int account_count(const struct capture_count *count, void *account);
/* An exits_visitor. */
int account_exits(const struct exit_count *count, void *account);
void account_free(struct account *account);

#endif

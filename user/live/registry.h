/* SPDX-License-Identifier: BSD-2-Clause */
/* Counters that add up over the periods, and their text for Prometheus. */
#ifndef NETTRACE_LIVE_REGISTRY_H
#define NETTRACE_LIVE_REGISTRY_H

#include <stdio.h>

#include "util/intern.h"

struct family {
	const char *name;
	const char *type;
	const char *labels[2]; /* NULL for those that it does not have */
	const char *help;
};

/* Zeroed, it is empty. */
struct registry {
	map(double) series; /* by the address of its family, and its labels' values */
	int err;
};

/* A failure stays in @registry->err. */
void registry_add(struct registry *registry, const struct family *family, const char *first,
		  const char *second, double amount);
void registry_set(struct registry *registry, const struct family *family, const char *first,
		  double value);

typedef bool (*registry_test)(const struct family *family, const char *first, void *arg);

void registry_retain(struct registry *registry, registry_test test, void *arg);
void registry_write(const struct registry *registry, const struct family *family, FILE *out);
void registry_free(struct registry *registry);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Strict parsers: the whole text, or -EINVAL. A number that is too large is -ERANGE. */
#ifndef NETTRACE_UTIL_PARSE_H
#define NETTRACE_UTIL_PARSE_H

#include <stdbool.h>

#include "util/vec.h"

#define MAX_CPU 65535

struct cpu_list {
	vec(bool) has;
};

/* Decimal digits alone. */
int parse_number(const char *text, uint64_t max, uint64_t *value);

/* "30", "1.5s", "500ms", "2m"; also ns, us and h. */
int parse_duration(const char *text, uint64_t *ns);

/* "0-3,8". Adds to @cpus. */
int parse_cpu_list(const char *text, struct cpu_list *cpus);

static inline bool cpu_list_has(const struct cpu_list *cpus, size_t cpu)
{
	return cpu < cpus->has.count && cpus->has.at[cpu];
}

#endif

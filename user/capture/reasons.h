/* SPDX-License-Identifier: BSD-2-Clause */
/* The names of the reasons for dropping a packet. Their numbers change from kernel to kernel. */
#ifndef NETTRACE_CAPTURE_REASONS_H
#define NETTRACE_CAPTURE_REASONS_H

#include <stdbool.h>

#include "util/intern.h"

struct reason_name {
	char text[64];
};

/* Zeroed, it is empty, as it is on kernels that have no reasons. */
struct drop_reasons {
	map(struct reason_name) by_number;
};

int drop_reasons_load(struct drop_reasons *reasons);
void drop_reasons_free(struct drop_reasons *reasons);

bool drop_reasons_have(const struct drop_reasons *reasons, const char *name);

/* Sets @name, to "" if the kernel has no reasons. Gives false for a free that is no drop. */
bool drop_reason_name(struct drop_reasons *reasons, uint32_t number, struct reason_name *name);

#endif

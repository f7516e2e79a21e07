/* SPDX-License-Identifier: BSD-2-Clause */
/* Keeps the kernel's unwind tables in step with what the traced processes have mapped. */
#ifndef NETTRACE_TRACER_UNWIND_H
#define NETTRACE_TRACER_UNWIND_H

#include "tracer/vms.h"

/* Zeroed, it has handed over nothing. */
struct unwind {
	map(struct nt_code) by_object; /* one table a file, however many processes map it */
	size_t rows;
	bool warned;
};

int unwind_sync(struct unwind *unwind, struct vms *vms, struct tables *tables);
void unwind_free(struct unwind *unwind);

#endif

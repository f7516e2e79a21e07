/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds what was built from tests/programs/. */
#ifndef NETTRACE_UNIT_PROGRAMS_H
#define NETTRACE_UNIT_PROGRAMS_H

#include <libgen.h>
#include <limits.h>

#include "unit.h"

static inline const char *program_path(const char *name, char path[PATH_MAX])
{
	char self[PATH_MAX / 2] = "";

	assert_true(readlink("/proc/self/exe", self, sizeof(self) - 1) > 0);
	snprintf(path, PATH_MAX, "%s/../programs/%s", dirname(self), name);
	return path;
}

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the files that the user names. */
#ifndef NETTRACE_CLI_LOAD_H
#define NETTRACE_CLI_LOAD_H

#include "cli/options.h"

/* "-" is stdin. Keeps only what -m and -e pick. Free the profile even if this fails. */
int load_profile(const struct options *options, const char *path, struct profile **out);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The commands. Each gives 0, or a negative errno once it has said what failed. */
#ifndef NETTRACE_CLI_COMMANDS_H
#define NETTRACE_CLI_COMMANDS_H

#include "cli/options.h"

int cmd_record(const struct options *options);
int cmd_top(const struct options *options);
int cmd_serve(const struct options *options);
int cmd_report(const struct options *options);
int cmd_diff(const struct options *options);
int cmd_check(const struct options *options);

#endif

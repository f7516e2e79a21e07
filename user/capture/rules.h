/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's side of naming the firewall's rules: its types, its memory, and the sampler's table.
 */
#ifndef NETTRACE_CAPTURE_RULES_H
#define NETTRACE_CAPTURE_RULES_H

#include "firewall/ruleset.h"

struct nettrace_bpf;

struct rules {
	struct nettrace_bpf *skeleton;
};

/* From the kernel's BTF. A firewall whose module is not loaded is not known. */
int rules_layout(struct layout *layout);

/* As ruleset_read(). */
int rules_read(struct rules *rules, const struct layout *layout, struct chains *chains,
	       struct ruleset *ruleset, enum reading reading);
int rules_publish(struct rules *rules, const struct layout *layout, const struct ruleset *ruleset);
struct nt_rule_news *rules_news(struct rules *rules);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The labels whose values the traffic chooses, and so must be bounded, such as flows and chains. */
#ifndef NETTRACE_ACCOUNT_TRAFFIC_H
#define NETTRACE_ACCOUNT_TRAFFIC_H

#include "account/flows.h"
#include "account/heaviest.h"

/* Zeroed, it gives no flows. */
struct traffic_labels {
	struct flow_options flows;
	bool names_chains; /* --by does, so stderr says how many were not found */
	struct heaviest values[LABELS];
	uint64_t in_firewall[MEASURES], without_chain[MEASURES];
	bool has_told[MEASURES];
};

/* Until traffic_finish(), these labels hold no strings of the profile: see heaviest.h. */
int traffic_label_flow(struct traffic_labels *labels, struct sample_draft *sample,
		       const struct nt_key *key, uint64_t value);
/* For a key with NT_KEY_FIREWALL. @chain may be NULL. */
int traffic_label_rule(struct traffic_labels *labels, struct sample_draft *sample,
		       const struct nt_key *key, uint64_t value, const struct profile_chain *chain);

/* Call it after each drain. */
int traffic_limit(struct traffic_labels *labels, struct profile *profile);
int traffic_finish(struct traffic_labels *labels, struct profile *profile);
void traffic_free(struct traffic_labels *labels);

#endif

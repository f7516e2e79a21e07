// SPDX-License-Identifier: BSD-2-Clause
#include "account/traffic.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/log.h"

/* Entering and leaving a chain is no rule's work, so a few samples always lack one. */
#define USUAL_PERCENT 10

static int set(struct traffic_labels *labels, struct sample_draft *sample, enum label label,
	       const char *text, const struct nt_key *key, uint64_t value)
{
	int number = heaviest_add(&labels->values[label], text, key->measure, value);

	if (number < 0)
		return number;
	sample->labels[label] = number;
	return 0;
}

static const char *packet_kind(uint32_t service)
{
	if (service & NT_SERVICE_TO_GROUP)
		return PACKET_TO_GROUP;
	if (service & NT_SERVICE_REPLY)
		return PACKET_REPLY;
	if (service & NT_SERVICE_FORWARDED)
		return service & NT_SERVICE_SYN ? PACKET_FORWARDED_SYN : PACKET_FORWARDED;
	return service & NT_SERVICE_SYN ? PACKET_SYN : NULL;
}

int traffic_label_flow(struct traffic_labels *labels, struct sample_draft *sample,
		       const struct nt_key *key, uint64_t value)
{
	const char *packet = packet_kind(key->service);
	char text[FLOW_TEXT_SIZE];
	int err = 0;

	if (service_spell(key->service, text))
		err = set(labels, sample, LABEL_SERVICE, text, key, value);
	if (!err && packet)
		err = set(labels, sample, LABEL_PACKET, packet, key, value);
	for (enum label label = 0; !err && label < LABELS; label++) {
		if (labels->flows.labels[label] &&
		    flow_spell(&key->flow, label, &labels->flows, text))
			err = set(labels, sample, label, text, key, value);
	}
	return err;
}

int traffic_label_rule(struct traffic_labels *labels, struct sample_draft *sample,
		       const struct nt_key *key, uint64_t value, const struct profile_chain *chain)
{
	char rule[LABEL_SIZE];
	int err;

	labels->in_firewall[key->measure] += value;
	if (!chain) {
		labels->without_chain[key->measure] += value;
		return 0;
	}
	snprintf(rule, sizeof(rule), "%u", key->rule.rule);
	err = set(labels, sample, LABEL_CHAIN, chain_label(chain).text, key, value);
	return err || !key->rule.rule ? err : set(labels, sample, LABEL_RULE, rule, key, value);
}

int traffic_limit(struct traffic_labels *labels, struct profile *profile)
{
	int err = 0;

	for (enum label label = 0; !err && label < LABELS; label++)
		err = heaviest_limit(&labels->values[label], profile, label);
	if (profile->chains.values.count > MAX_LABEL_VALUES)
		heaviest_retain_chains(&labels->values[LABEL_CHAIN], profile);
	return err;
}

static void log_missing_chains(struct traffic_labels *labels, enum measure measure)
{
	uint64_t all = labels->in_firewall[measure], unnamed = labels->without_chain[measure];
	bool is_time = measure_types[measure].sampled;

	labels->in_firewall[measure] = labels->without_chain[measure] = 0;
	if (!labels->names_chains || labels->has_told[measure] ||
	    unnamed * 100 <= (is_time ? all * USUAL_PERCENT : 0))
		return;
	labels->has_told[measure] = true;
	if (is_time)
		log_info(
			"%.0f%% of the time in the firewall has no chain: it was between rules, or in "
			"rules that had just changed or that `nettrace check` says cannot be read",
			100.0 * unnamed / all);
	else
		log_info(
			"%" PRIu64 " of netfilter's %" PRIu64 " drops have no chain: conntrack may "
			"have made them, or the kernel had left the chain, and several can drop there",
			unnamed, all);
}

int traffic_finish(struct traffic_labels *labels, struct profile *profile)
{
	int err = 0;

	for (enum measure measure = 0; measure < MEASURES; measure++)
		log_missing_chains(labels, measure);
	for (enum label label = 0; !err && label < LABELS; label++)
		err = heaviest_finish(&labels->values[label], profile, label);
	return err;
}

void traffic_free(struct traffic_labels *labels)
{
	for (enum label label = 0; label < LABELS; label++)
		heaviest_free(&labels->values[label]);
}

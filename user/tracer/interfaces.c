// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/interfaces.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "measures/measures.h"
#include "profile/pause.h"
#include "util/log.h"
#include "util/text.h"

/* The first this many interfaces are in every period's profile, even when they are idle. */
#define ALWAYS_LISTED 64

static bool is_receive_work(const struct profile *profile, const struct sample *sample)
{
	uint32_t path = sample->labels[LABEL_PATH];

	return path == NO_LABEL || !strcmp(profile_text(profile, path), PATH_RX);
}

static void gather_evidence(const struct profile *profile, struct counter_evidence *by_root)
{
	const struct series *cpu = &profile->series[MEASURE_CPU];
	const struct series *polls = &profile->series[MEASURE_POLLS];

	for (size_t i = 0; i < series_count(polls); i++) {
		const struct sample *sample = series_sample(polls, i);

		if (sample->labels[LABEL_WORK] != NO_LABEL)
			by_root[sample->root].poll_work +=
				series_value(polls, i) * sample->labels[LABEL_WORK];
	}
	for (size_t i = 0; polls->present && i < series_count(cpu); i++) {
		const struct sample *sample = series_sample(cpu, i);

		if (!is_receive_work(profile, sample))
			continue;
		by_root[sample->root].samples += cpu->sample_count ? 1 : series_value(cpu, i);
		by_root[sample->root].uses_backlog |=
			sample_has_frame(profile, sample, "process_backlog");
	}
}

static void log_fault(const struct iface *iface, const struct packet_count *count, bool has_polls)
{
	static const char *const faults[] = {
		[COUNTER_RESET] = "was reset",
		[COUNTER_STILL] = "stood still while samples arrived",
		[COUNTER_STEPS] = "moves in steps",
		[COUNTER_SHORT] = "leaves packets out, as some drivers' does with XDP",
	};
	const char *source = count->source == COUNT_FROM_POLLS ? "the work of its polls"
			     : count->source == COUNT_FROM_RATE
				     ? "estimated from the rate between the first step and the last"
			     : count->fault == COUNTER_RESET ? "those counted before and after"
							     : "only those that it counted";

	log_line(count->unsure ? LOG_WARNING : LOG_INFO,
		 "%s's rx_packets %s, so its packets are %s%s%s", iface->root, faults[count->fault],
		 source, count->unsure ? ", and its rate and cost per packet are unsure" : "",
		 count->unsure && !has_polls ? "; -m cpu,polls may count them" : "");
}

/* Devices that came and went share an entry. If one was not counted, their sum is not known. */
static void add_count(const struct iface *iface, uint64_t *sum, uint64_t count)
{
	*sum = !iface->counted || *sum == UNMEASURED || count == BYTES_UNKNOWN ? UNMEASURED
									       : *sum + count;
}

static void note_packets(struct account *account, struct iface *iface,
			 const struct counter_evidence *evidence, struct profile_interface *entry)
{
	struct packet_count count = packet_counter_judge(&iface->packets, evidence);
	struct packet_count sent =
		packet_counter_judge_sent(&iface->sent, &count, evidence->is_only_period);

	if (count.fault && account_may_note(account, iface, count.fault))
		log_fault(iface, &count, account->profile->series[MEASURE_POLLS].present);
	if (sent.fault == COUNTER_RESET && account_may_note(account, iface, sent.fault))
		log_warn(
			"%s's tx_packets was reset, so the packets that it sent are those counted before and after, and are unsure",
			iface->root);
	add_count(iface, &entry->packets, count.packets);
	add_count(iface, &entry->bytes, count.bytes);
	add_count(iface, &entry->tx_packets, sent.packets);
	add_count(iface, &entry->tx_bytes, sent.bytes);
	add_count(iface, &entry->unseen_packets, iface->unseen[LINK_RX_PACKETS]);
	add_count(iface, &entry->unseen_tx_packets, iface->unseen[LINK_TX_PACKETS]);
	entry->unsure |= count.unsure || sent.fault == COUNTER_RESET;
}

static void note_details(struct ifaces *ifaces, struct iface *iface,
			 struct profile_interface *entry)
{
	const struct iface_details *details = &iface->details;

	ifaces_read_details(ifaces, iface, entry->taken_by, sizeof(entry->taken_by));
	ifaces_describe_feeders(ifaces, iface, entry->fed_by, sizeof(entry->fed_by));
	text_copy(entry->kind, sizeof(entry->kind), iface->kind);
	if (details->peer[0])
		text_copy(entry->container, sizeof(entry->container), details->peer);
	entry->gro_is_off |= details->features.gro_is_off;
	entry->gro_skips_tcp |= details->gro_skips_tcp;
	entry->tso_is_off |= details->features.tso_is_off;
	entry->gro_packets =
		details->gro_ratio > 0 && !entry->partial && entry->packets != UNMEASURED
			? (uint64_t)llround(details->gro_ratio * entry->packets)
			: UNMEASURED;
}

static bool is_worth_listing(const struct profile *profile, const struct iface *iface)
{
	char root[ROOT_SIZE];

	if (!ifaces_is_idle(iface))
		return true;
	text_copy(root, sizeof(root), iface->root);
	text_clean(root);
	return intern_find(&profile->strings, root, strlen(root)) >= 0;
}

int interfaces_note(struct account *account, struct ifaces *ifaces, bool is_only_period,
		    bool lists_idle)
{
	struct profile *profile = account->profile;
	const struct series *polls = &profile->series[MEASURE_POLLS];
	size_t sampled_roots = intern_count(&profile->frames);
	struct counter_evidence *by_root = calloc(sampled_roots + 1, sizeof(*by_root));
	int err;

	if (!by_root)
		return -ENOMEM;
	err = ifaces_read_far_links(ifaces);
	gather_evidence(profile, by_root);
	for (size_t i = 0; !err && i < ifaces_count(ifaces); i++) {
		struct iface *iface = ifaces_at(ifaces, i);
		struct counter_evidence evidence = {};
		struct profile_interface *entry;
		int root;

		if (!lists_idle && i >= ALWAYS_LISTED && !is_worth_listing(profile, iface))
			continue;
		root = profile_frame(profile, iface->root, FRAME_INTERFACE);
		entry = root < 0 ? NULL : map_put(&profile->interfaces, &root, sizeof(root));
		if (!entry) {
			err = -ENOMEM;
			break;
		}
		if ((size_t)root < sampled_roots)
			evidence = by_root[root];
		/* A device that came or went may share its root, and so its polls, with another. */
		entry->partial |= iface->partial;
		evidence.has_polls = polls->present && !polls->losses[LOSS_MAP_FULL] &&
				     !measure_paused_ns(profile, MEASURE_POLLS) &&
				     !profile->cpu_filter[0] && !entry->partial && !iface->is_tap;
		evidence.is_only_period = is_only_period;
		note_packets(account, iface, &evidence, entry);
		note_details(ifaces, iface, entry);
		entry->present |= !iface->gone;
		if (iface->is_tap)
			entry->to_reader += iface->changes[LINK_TX_PACKETS];
		for (enum measure measure = 0; !err && measure < MEASURES; measure++) {
			if (profile->series[measure].present &&
			    measure_modules[measure]->finish_interface)
				err = measure_modules[measure]->finish_interface(account, iface,
										 root);
		}
	}
	free(by_root);
	return err;
}

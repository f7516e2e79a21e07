// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/firewall.h"

#include <string.h>

#include "util/clock.h"
#include "util/log.h"

/*
 * Looking for changes in every chain gets at most 5% of a CPU, in the sampled chains 2.5%, and all
 * else 0.2%. Commits come in bursts, so the first two can save up for SAVED_NS.
 */
#define CHANGES_PAUSE_FACTOR 20
#define SAMPLED_PAUSE_FACTOR 40
#define PAUSE_FACTOR 500
#define SAVED_NS (2 * NS_PER_S)
/* If every chain can be looked at in this time, the sampled ones need not come first. */
#define QUICK_NS (10 * NS_PER_MS)
/*
 * Replacing a legacy table twice can move its rules and leave its guards unchanged, so all rules
 * are read again this often.
 */
#define REREAD_NS (2 * NS_PER_S)
/* Longer than any sample waits to be named. */
#define FORGET_NS (10 * NS_PER_S)

static int read_layout(struct firewall_watch *watch, unsigned int modules)
{
	const bool *knows = watch->layout.knows;

	if (watch->has_layout && watch->modules == modules)
		return 0;
	watch->has_layout = true;
	watch->modules = modules;
	watch->ruleset.pernets.count = 0;
	if (knows[FIREWALL_NFT] && knows[FIREWALL_LEGACY])
		return 0;
	return rules_layout(&watch->layout);
}

/* Gives what ruleset_read() does. */
static int read_rules(struct firewall_watch *watch, enum reading reading, uint64_t *cost)
{
	struct ruleset *ruleset = &watch->ruleset;
	uint64_t start = clock_own_cpu();
	int result = rules_read(watch->rules, &watch->layout, &watch->chains, ruleset, reading);
	bool is_new = result > 0 && reading != READ_GUARDS;
	/* A new table waits for an RCU grace period, which a host with no rules is spared. */
	int err = is_new && (ruleset->rows.at[0].count || watch->is_asked)
			  ? rules_publish(watch->rules, &watch->layout, ruleset)
			  : 0;

	*cost = clock_own_cpu() - start;
	if (is_new)
		log_debug("read %zu of the firewall's %u rules in %.1f ms", ruleset->fresh,
			  ruleset->rows.at[0].count, (double)*cost / NS_PER_MS);
	if (ruleset->is_cut && !watch->has_told)
		log_warn("the firewall has over %d rules, so the chains of the rest are ?",
			 1 << NT_RULE_ROW_BITS);
	watch->has_told |= ruleset->is_cut;
	return err ? err : result;
}

static void postpone(uint64_t *next, uint64_t now, uint64_t pause)
{
	*next = (*next + SAVED_NS > now ? *next : now - SAVED_NS) + pause;
}

/* Looks for a new namespace or table, which changes none of the guards that the sampler checks. */
static int read_guards(struct firewall_watch *watch)
{
	uint64_t cost;
	int result = read_rules(watch, READ_GUARDS, &cost);

	watch->is_behind = result > 0;
	watch->next_guards = watch->chains.now + cost * PAUSE_FACTOR;
	return result;
}

static int read_sampled(struct firewall_watch *watch, struct nt_rule_news *news)
{
	uint64_t cost;
	int result;

	news->stale = false;
	result = read_rules(watch, READ_SAMPLED, &cost);
	postpone(&watch->next_sampled, watch->chains.now, cost * SAMPLED_PAUSE_FACTOR);
	return result;
}

static int read_every_chain(struct firewall_watch *watch, struct nt_rule_news *news)
{
	uint64_t now = watch->chains.now, cost;
	bool reads_all = now >= watch->next_all;
	int result;

	*news = (struct nt_rule_news){};
	result = read_rules(watch, reads_all ? READ_ALL : READ_CHANGES, &cost);
	watch->is_behind = watch->ruleset.is_torn;
	watch->changes_cost = cost;
	if (!reads_all) {
		postpone(&watch->next_changes, now, cost * CHANGES_PAUSE_FACTOR);
		return result;
	}
	if (watch->read_all_at > FORGET_NS)
		chains_forget(&watch->chains, watch->read_all_at - FORGET_NS);
	watch->read_all_at = now;
	watch->next_all = now + REREAD_NS + cost * PAUSE_FACTOR;
	return result;
}

static int refresh(struct firewall_watch *watch, struct nt_rule_news *news)
{
	uint64_t now = watch->chains.now;
	bool may_read = now >= watch->next_changes;
	int result = 0;

	watch->is_behind |= news->stale || (news->seen && now >= watch->next_all);
	if (!watch->is_behind && now >= watch->next_guards) {
		news->seen = false;
		result = read_guards(watch);
	}
	if (result < 0 || !watch->is_behind)
		return result;
	ruleset_invalidate(&watch->ruleset, news->moved);
	if (now >= watch->next_sampled && (!may_read || watch->changes_cost > QUICK_NS))
		result = read_sampled(watch, news);
	return result < 0 || !may_read ? result : read_every_chain(watch, news);
}

void firewall_update(struct firewall_watch *watch, unsigned int modules, bool is_wanted)
{
	struct nt_rule_news *news = rules_news(watch->rules);
	int result;

	watch->chains.now = clock_now();
	watch->is_behind |= is_wanted;
	watch->is_asked |= news->stale;
	if (watch->has_failed || !(watch->is_behind || news->stale || news->seen))
		return;
	result = read_layout(watch, modules);
	if (!result)
		result = refresh(watch, news);
	if (result >= 0)
		return;
	log_warn("cannot read the firewall's rules, so from here on chains may be ?: %s",
		 strerror(-result));
	/* While news->stale is set, the sampler does not wake the loader again. */
	watch->has_failed = news->stale = true;
}

void firewall_free(struct firewall_watch *watch)
{
	map_free(&watch->chains.all);
	ruleset_free(&watch->ruleset);
}

// SPDX-License-Identifier: BSD-2-Clause
/*
 * Reads what a period's end adds to an interface's counters: its offloads, its peer, and the
 * devices that take its packets over (takers.h) or redirect packets into it (feeders.h).
 */
#include <stdio.h>
#include <string.h>

#include "target/feeders.h"
#include "target/ifaces_state.h"
#include "target/redirects.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/* Asking for settings takes the RTNL, so it is done rarely, and only for a busy interface. */
#define SETTINGS_NS (10 * NS_PER_S)
#define MIN_PACKETS 100
/* Each traced interface adds this to SETTINGS_NS, so that all of them together stay cheap. */
#define SETTINGS_NS_EACH (20 * NS_PER_MS)
/* A pod's veths lead to a few namespaces. Those of a host lead to many, and are not fed. */
#define MAX_FAR_NAMESPACES 8

/* The key of the links of the namespace that @netns knows as @nsid. */
struct far_key {
	uint32_t netns;
	int nsid;
};

static uint64_t rise(uint64_t before, uint64_t now)
{
	return now > before ? now - before : 0;
}

static int keep_links(struct links *kept, struct links *links)
{
	size_t next = 0;

	if (!kept)
		return -ENOMEM;
	vec_for_each(link, &links->all) {
		/* One dump is in the order of the last, but for the links that came or went. */
		const struct link *old =
			next < kept->all.count && kept->all.at[next].ifindex == link->ifindex
				? &kept->all.at[next]
				: links_by_index(kept, link->ifindex);

		if (!old)
			continue;
		next = old - kept->all.at + 1;
		link->traffic.received =
			old->traffic.received +
			rise(old->counters[LINK_RX_PACKETS], link->counters[LINK_RX_PACKETS]);
		link->traffic.sent = old->traffic.sent + rise(old->counters[LINK_TX_PACKETS],
							      link->counters[LINK_TX_PACKETS]);
	}
	links_free(kept);
	*kept = *links;
	*links = (struct links){};
	return 0;
}

int ifaces_keep_links(struct ifaces *ifaces, uint32_t netns, struct links *links)
{
	return keep_links(map_put(&ifaces->links, &netns, sizeof(netns)), links);
}

static bool is_still_there(const void *netns, void *links, void *arg)
{
	const struct ifaces *ifaces = arg;
	bool found = map_get(&ifaces->namespaces.all, netns, sizeof(uint32_t));

	if (!found)
		links_free(links);
	return found;
}

void ifaces_prune_links(struct ifaces *ifaces)
{
	map_retain(&ifaces->links, is_still_there, ifaces);
}

static void note_failure(const struct iface *iface, const char *what, int err)
{
	if (err && err != -EOPNOTSUPP)
		log_debug("cannot read the %s of %s: %s", what, iface->root, strerror(-err));
}

int ifaces_read_far_links(struct ifaces *ifaces)
{
	struct intern done = {};
	int err = 0;

	for (size_t i = 0; !err && ifaces->netns && i < ifaces->all.count &&
			   intern_count(&done) < MAX_FAR_NAMESPACES;
	     i++) {
		const struct iface *iface = &ifaces->all.at[i];
		struct far_key key = { iface->id.netns, iface->details.peer_nsid };
		struct links far;

		if (iface->gone || !iface->details.paired_at || key.nsid == NO_NSID ||
		    intern_find(&done, &key, sizeof(key)) >= 0)
			continue;
		if (intern_add(&done, &key, sizeof(key)) < 0) {
			err = -ENOMEM;
			break;
		}
		note_failure(iface, "peer's counters",
			     links_read_far(&ifaces->namespaces, key.netns, key.nsid, 0, &far));
		err = keep_links(map_put(&ifaces->links, &key, sizeof(key)), &far);
		links_free(&far);
	}
	intern_free(&done);
	return err;
}

static bool read_gro(struct ifaces *ifaces, struct iface *iface)
{
	int err = offloads_read_gro(&ifaces->namespaces, &ifaces->families, iface->id.netns,
				    iface->id.ifindex, &iface->details.gro);

	note_failure(iface, "queue statistics", err);
	iface->details.has_gro = !err;
	return !err;
}

void ifaces_restart_details(struct ifaces *ifaces)
{
	vec_for_each(links, &ifaces->links.values) {
		vec_for_each(link, &links->all)
			link->traffic = (struct link_traffic){};
	}
	vec_for_each(iface, &ifaces->all) {
		if (strcmp(iface->kind, "nic") != 0 || iface->gone || iface->details.asked_for_gro)
			continue;
		iface->details.asked_for_gro = true;
		read_gro(ifaces, iface);
		if (ifaces->drops)
			xdp_drops_start(&iface->details.xdp, &ifaces->namespaces, iface->id.netns,
					iface->id.ifindex);
	}
}

static bool is_due(const struct ifaces *ifaces, uint64_t *read_at)
{
	if (*read_at &&
	    ifaces->refreshed_at - *read_at < SETTINGS_NS + ifaces->all.count * SETTINGS_NS_EACH)
		return false;
	*read_at = ifaces->refreshed_at;
	return true;
}

/* veth_skb_is_eligible_for_gro() takes TCP only from a peer without TSO, which is on by default. */
static void read_features(struct ifaces *ifaces, struct iface *iface, const struct link *link)
{
	struct iface_details *details = &iface->details;
	uint32_t netns = link->lower_nsid == NO_NSID ? iface->id.netns : details->peer_id.inode;
	struct features peer = {};

	note_failure(iface, "features",
		     offloads_read_features(&ifaces->namespaces, &ifaces->families, iface->id.netns,
					    iface->id.ifindex, &details->features));
	if (!details->features.gro_is_off || strcmp(iface->kind, "veth") != 0)
		return;
	if (netns)
		note_failure(iface, "peer's features",
			     offloads_read_features(&ifaces->namespaces, &ifaces->families, netns,
						    link->peer, &peer));
	details->gro_skips_tcp = !peer.tso_is_off;
}

static void read_redirects(struct ifaces *ifaces, struct iface *iface, const struct links *links)
{
	struct iface_details *details = &iface->details;

	if (vec_find(link, &links->all, link->is_ifb && link->traffic.received) &&
	    is_due(ifaces, &details->redirects_at))
		note_failure(iface, "ingress filters",
			     redirects_read(&ifaces->namespaces, iface->id.netns, links,
					    iface->id.ifindex, &details->redirects));
}

void ifaces_note_pairing(const struct ifaces *ifaces, struct iface *iface, const struct link *link)
{
	struct iface_details *details = &iface->details;

	if (!link->is_pair || (details->paired_at && details->peer_nsid == link->lower_nsid))
		return;
	details->paired_at = ifaces->refreshed_at;
	details->peer_nsid = link->lower_nsid;
	details->peer_id = (struct container_id){};
	details->peer_has_hostname = false;
	details->peer_at = 0;
}

/* A veth's peer is looked for once. Its container may get a host name later. */
static void read_peer(struct ifaces *ifaces, struct iface *iface, const struct link *link)
{
	struct iface_details *details = &iface->details;
	const struct container *peer;

	if (!link->is_pair || link->lower_nsid == NO_NSID || details->peer_has_hostname)
		return;
	if (details->peer_id.inode)
		peer = containers_find(&ifaces->containers, details->peer_id);
	else if (is_due(ifaces, &details->peer_at))
		peer = containers_by_nsid(&ifaces->containers, iface->id.netns, link->lower_nsid,
					  details->paired_at);
	else
		return;
	details->peer_id = peer ? peer->id : (struct container_id){};
	details->peer_has_hostname = peer && peer->has_hostname;
	text_copy(details->peer, sizeof(details->peer), peer && !peer->is_host ? peer->name : "");
}

/*
 * The two ends' counters were read at different times, and a burst in between looks the same as a
 * redirect. But a peer that is read last has sent all that ever came from it.
 */
static bool was_ever_fed(const struct ifaces *ifaces, struct iface *iface, const struct link *link)
{
	struct link peer;

	if (!iface->details.was_fed &&
	    !link_read(&ifaces->namespaces, iface->id.netns, link->lower_nsid, link->peer, &peer))
		iface->details.was_fed = link->counters[LINK_RX_PACKETS] >=
					 peer.counters[LINK_TX_PACKETS] + MIN_FED_PACKETS;
	return iface->details.was_fed;
}

void ifaces_describe_feeders(const struct ifaces *ifaces, struct iface *iface, char *text,
			     size_t size)
{
	const struct iface_details *details = &iface->details;
	struct far_key key = { iface->id.netns, details->peer_nsid };
	const struct links *links, *far;
	const struct link *link;
	struct feeders feeders;
	char root[ROOT_SIZE];

	if (iface->gone || !details->paired_at || iface->changes[LINK_RX_PACKETS] < MIN_FED_PACKETS)
		return;
	links = map_get(&ifaces->links, &key.netns, sizeof(key.netns));
	far = ifaces->netns ? map_get(&ifaces->links, &key, sizeof(key))
			    : map_get(&ifaces->links, &details->peer_id.inode, sizeof(uint32_t));
	link = links && far ? links_by_index(links, iface->id.ifindex) : NULL;
	if (!link || !feeders_find(link, far, &feeders) || !was_ever_fed(ifaces, iface, link))
		return;
	*text = '\0';
	for (size_t i = 0; i < MAX_FEEDERS && feeders.at[i]; i++) {
		if (details->peer_id.inode)
			ifaces_make_root(ifaces, details->peer_id.inode, feeders.at[i]->name, root);
		else
			snprintf(root, sizeof(root), "%s@?", feeders.at[i]->name);
		text_append(text, size, "%s%s", i ? " or " : "", root);
	}
	if (feeders.has_more)
		text_append(text, size, "%sanother interface", *text ? " or " : "");
	text_clean(text);
}

void ifaces_read_details(struct ifaces *ifaces, struct iface *iface, char *taken_by, size_t size)
{
	const struct links *links = map_get(&ifaces->links, &iface->id.netns, sizeof(uint32_t));
	struct iface_details *details = &iface->details;
	struct gro_counts before = details->gro;
	const struct link *link;

	details->xdp_dropped = iface->changes[LINK_RX_DROPPED];
	details->xdp_dropped -=
		xdp_drops_exclude(&details->xdp, &ifaces->namespaces, iface->id.netns,
				  iface->id.ifindex, details->xdp_dropped);
	details->gro_ratio = 0;
	if (iface->gone || !links ||
	    (!iface->packets.period.packets && !iface->sent.period.packets))
		return;
	if (details->has_gro && read_gro(ifaces, iface))
		details->gro_ratio = offloads_gro_ratio(&before, &details->gro);
	link = links_by_index(links, iface->id.ifindex);
	if (link)
		read_peer(ifaces, iface, link);
	if (!link || iface->packets.period.packets + iface->sent.period.packets < MIN_PACKETS)
		return;
	if (is_due(ifaces, &details->features_at))
		read_features(ifaces, iface, link);
	read_redirects(ifaces, iface, links);
	takers_describe(links, link, &details->redirects, taken_by, size);
}

// SPDX-License-Identifier: BSD-2-Clause
/* From the names that the user gave to the devices that do their receive work. */
#include <string.h>

#include "target/ifaces_state.h"
#include "util/log.h"
#include "util/text.h"

/* The kernel stacks devices no deeper. */
#define MAX_NESTING 8
#define MAX_LISTED 8

/* NOLINTBEGIN(misc-no-recursion): devices nest, to MAX_NESTING at most. */
static int select_link(struct ifaces *ifaces, uint32_t netns, const struct links *links,
		       const struct link *link, int depth);

/* A container's macvlan sits on a device of the host. Gives the number of devices selected. */
static int select_foreign(struct ifaces *ifaces, uint32_t netns, const struct link *upper,
			  int depth)
{
	int result = netns_scan(&ifaces->namespaces, true);
	uint32_t peer = links_peer_netns(&ifaces->namespaces, netns, upper->lower_nsid);
	struct links links;

	if (result || !peer || ifaces_read_links(ifaces, peer, &links))
		return result;
	result = select_link(ifaces, peer, &links, links_by_index(&links, upper->lower), depth);
	links_free(&links);
	return result;
}

static int select_link(struct ifaces *ifaces, uint32_t netns, const struct links *links,
		       const struct link *link, int depth)
{
	int count = 0;

	if (!link || depth > MAX_NESTING)
		return 0;
	if (link->lower && link->lower_nsid != NO_NSID)
		count = select_foreign(ifaces, netns, link, depth + 1);
	else if (link->lower)
		count = select_link(ifaces, netns, links, links_by_index(links, link->lower),
				    depth + 1);
	for (size_t i = 0; link->is_master && count >= 0 && i < links->all.count; i++) {
		int more =
			links->all.at[i].master != link->ifindex
				? 0
				: select_link(ifaces, netns, links, &links->all.at[i], depth + 1);

		count = more < 0 ? more : count + more;
	}
	if (count)
		return count;
	if (!ifaces_find(ifaces, (struct iface_id){ netns, link->ifindex }) &&
	    !ifaces_add_link(ifaces, netns, link))
		return -ENOMEM;
	return 1;
}
/* NOLINTEND(misc-no-recursion) */

int ifaces_select(struct ifaces *ifaces, uint32_t netns, const struct links *links,
		  const struct link *link)
{
	return select_link(ifaces, netns, links, link, 0);
}

void ifaces_list_roots(const struct ifaces *ifaces, size_t from, char *text, size_t size)
{
	size_t count = ifaces->all.count - from;

	for (size_t i = 0; i < count && i < MAX_LISTED; i++)
		text_append(text, size, "%s%s", i ? ", " : "", ifaces->all.at[from + i].root);
	if (count > MAX_LISTED)
		text_append(text, size, " and %zu more", count - MAX_LISTED);
}

static int select_name(struct ifaces *ifaces, const struct links *links, const char *name)
{
	const struct link *link = links_by_name(links, name);
	size_t before = ifaces->all.count;
	char list[1024] = "", root[ROOT_SIZE] = {};
	struct iface_id id;
	int count;

	if (!link) {
		links_nearest(links, name, list, sizeof(list));
		return log_error(-ENODEV, "no interface '%s' in %s network namespace; nearest: %s",
				 name, ifaces->netns == ifaces->namespaces.own ? "this" : "that",
				 list);
	}
	count = ifaces_select(ifaces, ifaces->netns, links, link);
	if (count < 0)
		return count;
	id = (struct iface_id){ ifaces->netns, link->ifindex };
	if (!link->is_master && !link->lower) {
		ifaces_find(ifaces, id)->named = true;
		return 0;
	}

	ifaces_list_roots(ifaces, before, list, sizeof(list));
	if (ifaces_find(ifaces, id))
		log_warn("%s is a %s, but none of its lower devices was found", name, link->kind);
	else
		log_info(
			"%s is a %s, so it stands for its lower devices, with all their traffic: %s",
			name, link->kind, *list ? list : "already named");
	if (!link->is_master)
		return 0;
	ifaces_make_root(ifaces, id.netns, link->name, root);
	return map_put(&ifaces->uppers, &id, sizeof(id)) &&
			       map_put(&ifaces->uppers, root, ROOT_SIZE)
		       ? 0
		       : -ENOMEM;
}

int ifaces_select_names(struct ifaces *ifaces, const struct iface_options *options)
{
	struct links links;
	int err = ifaces_read_links(ifaces, ifaces->netns, &links);

	if (err)
		return log_error(err, "cannot list the interfaces of that namespace: %s%s",
				 strerror(-err), err == -EPERM ? "; it takes CAP_SYS_ADMIN" : "");
	for (size_t i = 0; !err && i < options->names.count; i++)
		err = select_name(ifaces, &links, options->names.at[i]);
	links_free(&links);
	return err;
}

// SPDX-License-Identifier: BSD-2-Clause
#include "target/link.h"

#include <libmnl/libmnl.h>
#include <linux/if_link.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

#define REQUEST_SIZE 256
#define REPLY_SIZE 65536
#define DUMP_TRIES 8
#define NEAREST 4

/* Kinds that receive nothing from a wire of their own. */
#define MASTER_KINDS "bridge bond team vrf openvswitch"
#define STACKED_KINDS "vlan macvlan macvtap ipvlan ipvtap macsec dsa"

struct request {
	struct nlmsghdr header;
	char payload[REQUEST_SIZE];
};

static int ask(int fd, const struct nlmsghdr *request, mnl_cb_t on_reply, void *arg)
{
	struct mnl_socket *socket = mnl_socket_fdopen(fd);
	char *reply = malloc(REPLY_SIZE);
	ssize_t result = -1;
	int err;

	if (socket && reply)
		result = mnl_socket_sendto(socket, request, request->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(socket, reply, REPLY_SIZE);
		if (result > 0)
			result = mnl_cb_run(reply, result, 0, 0, on_reply, arg);
	}
	err = result < 0 ? -errno : 0;
	free(reply);
	if (socket)
		mnl_socket_close(socket);
	else
		close(fd);
	return err;
}

static int add_name(struct links *links, const char *name, int ifindex)
{
	int *value = map_put(&links->names, name, strlen(name));

	if (value)
		*value = ifindex;
	return value ? 0 : -ENOMEM;
}

static int read_attribute(struct links *links, struct link *link, const struct nlattr *attribute)
{
	struct rtnl_link_stats64 stats = {};
	const struct nlattr *inner;

	switch (mnl_attr_get_type(attribute)) {
	case IFLA_IFNAME:
		text_copy(link->name, sizeof(link->name), mnl_attr_get_str(attribute));
		return add_name(links, link->name, link->ifindex);
	case IFLA_MASTER:
		link->master = mnl_attr_get_u32(attribute);
		break;
	case IFLA_LINK:
		link->lower = mnl_attr_get_u32(attribute);
		break;
	case IFLA_LINK_NETNSID:
		link->lower_nsid = mnl_attr_get_u32(attribute);
		break;
	case IFLA_STATS64:
		memcpy(&stats, mnl_attr_get_payload(attribute),
		       offsetof(struct rtnl_link_stats64, rx_compressed));
		link->counters[LINK_RX_PACKETS] = stats.rx_packets;
		link->counters[LINK_TX_PACKETS] = stats.tx_packets;
		link->counters[LINK_RX_MISSED] = stats.rx_missed_errors;
		link->counters[LINK_RX_OVER] = stats.rx_over_errors;
		link->counters[LINK_RX_FIFO] = stats.rx_fifo_errors;
		break;
	case IFLA_PARENT_DEV_NAME:
		text_copy(link->device, sizeof(link->device), mnl_attr_get_str(attribute));
		break;
	case IFLA_PARENT_DEV_BUS_NAME:
		text_copy(link->bus, sizeof(link->bus), mnl_attr_get_str(attribute));
		break;
	case IFLA_LINKINFO:
		mnl_attr_for_each_nested(inner, attribute) {
			if (mnl_attr_get_type(inner) == IFLA_INFO_KIND)
				text_copy(link->kind, sizeof(link->kind), mnl_attr_get_str(inner));
		}
		break;
	case IFLA_PROP_LIST:
		mnl_attr_for_each_nested(inner, attribute) {
			if (mnl_attr_get_type(inner) == IFLA_ALT_IFNAME &&
			    add_name(links, mnl_attr_get_str(inner), link->ifindex))
				return -ENOMEM;
		}
		break;
	default:
		break;
	}
	return 0;
}

static int on_link(const struct nlmsghdr *message, void *arg)
{
	const struct ifinfomsg *info = mnl_nlmsg_get_payload(message);
	struct links *links = arg;
	struct link *link = vec_push(&links->all);
	const struct nlattr *attribute;

	if (!link)
		return MNL_CB_ERROR;
	link->ifindex = info->ifi_index;
	link->lower_nsid = NO_NSID;
	mnl_attr_for_each(attribute, message, sizeof(*info)) {
		if (read_attribute(links, link, attribute))
			return MNL_CB_ERROR;
	}
	link->is_tap = !strcmp(link->kind, "tun");
	link->is_master = text_in_list(link->kind, MASTER_KINDS);
	/* A veth names its peer in the same attribute. */
	if (!text_in_list(link->kind, STACKED_KINDS))
		link->lower = 0;
	return MNL_CB_OK;
}

int links_read(const struct netns_list *namespaces, uint32_t netns, struct links *links)
{
	struct request buffer;
	struct nlmsghdr *request = mnl_nlmsg_put_header(&buffer);
	int err = -EINTR;

	request->nlmsg_type = RTM_GETLINK;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	mnl_nlmsg_put_extra_header(request, sizeof(struct ifinfomsg));

	/* The kernel flags a dump as interrupted when interfaces come or go during it. */
	*links = (struct links){};
	for (int try = 0; err == -EINTR && try < DUMP_TRIES; try++) {
		int fd = netns_socket(namespaces, netns);

		err = fd < 0 ? fd : ask(fd, request, on_link, links);
		if (err)
			links_free(links);
	}
	return err;
}

void links_free(struct links *links)
{
	vec_free(&links->all);
	map_free(&links->names);
}

const struct link *links_by_index(const struct links *links, int ifindex)
{
	vec_for_each(link, &links->all) {
		if (link->ifindex == ifindex)
			return link;
	}
	return NULL;
}

const struct link *links_by_name(const struct links *links, const char *name)
{
	const int *ifindex = map_get(&links->names, name, strlen(name));

	return ifindex ? links_by_index(links, *ifindex) : NULL;
}

void links_nearest(const struct links *links, const char *name, char *list, size_t size)
{
	size_t listed = 0;

	list[0] = '\0';
	for (unsigned int distance = 0; distance <= 64 && listed < NEAREST; distance++) {
		vec_for_each(ifindex, &links->names.values) {
			const char *other = map_key(&links->names, ifindex);

			if (listed < NEAREST && text_distance(name, other) == distance)
				text_append(list, size, "%s%s", listed++ ? ", " : "", other);
		}
	}
}

static int on_nsid(const struct nlmsghdr *message, void *arg)
{
	const struct nlattr *attribute;

	mnl_attr_for_each(attribute, message, sizeof(struct rtgenmsg)) {
		if (mnl_attr_get_type(attribute) == NETNSA_NSID)
			*(int *)arg = mnl_attr_get_u32(attribute);
	}
	return MNL_CB_STOP;
}

static int nsid_of(const struct netns_list *namespaces, uint32_t netns, uint32_t peer)
{
	int peer_fd = netns_open(namespaces, peer), fd, nsid = NO_NSID;
	struct request buffer;
	struct nlmsghdr *request = mnl_nlmsg_put_header(&buffer);

	if (peer_fd < 0)
		return NO_NSID;
	request->nlmsg_type = RTM_GETNSID;
	request->nlmsg_flags = NLM_F_REQUEST;
	mnl_nlmsg_put_extra_header(request, sizeof(struct rtgenmsg));
	mnl_attr_put_u32(request, NETNSA_FD, peer_fd);
	fd = netns_socket(namespaces, netns);
	if (fd >= 0)
		ask(fd, request, on_nsid, &nsid);
	close(peer_fd);
	return nsid;
}

uint32_t links_peer_netns(const struct netns_list *namespaces, uint32_t netns, int nsid)
{
	vec_for_each(peer, &namespaces->all.values) {
		if (nsid_of(namespaces, netns, peer->inode) == nsid)
			return peer->inode;
	}
	return 0;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The interfaces being traced: which they are, what their roots are, and their packet counts. */
#ifndef NETTRACE_TARGET_IFACES_H
#define NETTRACE_TARGET_IFACES_H

#include "target/containers.h"
#include "target/link.h"
#include "target/offloads.h"
#include "target/packet_counter.h"
#include "target/takers.h"
#include "target/xdp_drops.h"

#define ROOT_SIZE (IF_NAMESIZE + NAME_MAX + 1)

struct iface_options {
	vec(const char *) names; /* none means every interface */
	const char *netns;	 /* NULL means nettrace's own, or with no names all of them */
	bool irqs;
	bool drops; /* their counters of drops will be used */
};

struct iface_id {
	uint32_t netns;
	int ifindex;
};

struct iface_irqs {
	vec(uint32_t) numbers;
	char interface[IF_NAMESIZE], device[IF_NAMESIZE]; /* what its handlers may be named after */
};

struct iface_details {
	struct features features;
	double gro_ratio; /* in this period; see offloads_gro_ratio() */
	struct gro_counts gro;
	bool asked_for_gro, has_gro;
	struct xdp_drops xdp;
	uint64_t xdp_dropped; /* the part of rx_dropped's rise in this period that may be XDP's */
	struct redirects redirects;
	char peer[CONTAINER_NAME_SIZE]; /* the container at a veth's other end, or "" */
	struct container_id peer_id;	/* or 0s if it has not been found */
	bool peer_has_hostname;
	bool gro_skips_tcp; /* it would, if it were turned on */
	int peer_nsid;
	bool was_fed;	    /* by bpf_redirect_peer(), at some time */
	uint64_t paired_at; /* when its peer was first seen in @peer_nsid */
	uint64_t features_at, redirects_at, peer_at; /* when they were read, or 0 */
};

struct iface {
	struct iface_id id;
	struct iface_id
		former_id; /* of the device that it replaced, whose samples may be undrained */
	char root[ROOT_SIZE];
	char kind[16]; /* its link kind, else "loopback" or "nic" */
	bool is_tap, is_veth;
	bool is_virtual; /* it has a link kind, which no NIC has */
	bool named;	 /* --iface named this very device, so it is waited for if it goes */
	bool gone;
	uint64_t seen_at;    /* by a refresh, when that began */
	uint64_t gone_since; /* when a refresh first missed it, or 0 */
	bool counted;	     /* its counters could be read */
	bool partial;	     /* it came or went during the period */
	uint64_t counters[LINK_COUNTERS];
	uint64_t changes[LINK_COUNTERS]; /* since ifaces_restart() */
	uint64_t sliced[LINK_COUNTERS];	 /* the part of those that has been given to slices */
	uint64_t unseen[LINK_COUNTERS];	 /* and the part that came while drops were paused */
	struct packet_counter packets, sent;
	uint64_t traced_early; /* see struct device_drops */
	unsigned int told;     /* a bit for each thing that stderr has said of its counters */
	struct iface_irqs irqs;
	struct iface_details details;
};

struct ifaces;

int ifaces_open(const struct iface_options *options, struct ifaces **out);
void ifaces_free(struct ifaces *ifaces);

/* Cheap: notices new names of namespaces. Call it, or ifaces_refresh(), once before a drain. */
int ifaces_rescan(struct ifaces *ifaces);
/* Reads the counters, and notices the interfaces that came and went. */
int ifaces_refresh(struct ifaces *ifaces);
/* Whether a namespace that --netns or --iface led to has just gone, or may have been made anew. */
bool ifaces_want_refresh(const struct ifaces *ifaces);
/* What @iface->changes would be after a refresh now. False if its counters cannot be read. */
bool ifaces_peek(const struct ifaces *ifaces, const struct iface *iface,
		 uint64_t changes[LINK_COUNTERS]);
/* Starts a new period for the counts, at the last refresh. It may forget those that are gone. */
int ifaces_restart(struct ifaces *ifaces);

/* Whether it was there throughout the period, and none of its counters moved. */
bool ifaces_is_idle(const struct iface *iface);

/*
 * At a period's end, brings @iface's details up to date. If it had traffic, @taken_by gets the
 * list of takers_describe().
 */
void ifaces_read_details(struct ifaces *ifaces, struct iface *iface, char *taken_by, size_t size);
/*
 * After ifaces_read_details(): gives "eth4 or eth5" if bpf_redirect_peer() feeds @iface from one of
 * those.
 */
void ifaces_describe_feeders(const struct ifaces *ifaces, struct iface *iface, char *text,
			     size_t size);
/*
 * At a period's end, before ifaces_read_details(): reads the counters of the peers that are not
 * traced.
 */
int ifaces_read_far_links(struct ifaces *ifaces);

/* Whether the interface that the kernel calls @name is traced. Sets its root anyway. */
bool ifaces_root(const struct ifaces *ifaces, struct iface_id id, const char *name,
		 char root[ROOT_SIZE]);

/* The inode of the namespace that has every traced interface, or 0 if that may be another too. */
uint32_t ifaces_only_netns(const struct ifaces *ifaces);

/* Whether it is a bond, a VLAN or the like that --iface named, and that stands for others. */
bool ifaces_is_named_upper(const struct ifaces *ifaces, struct iface_id id);

/* How many traced interfaces have this interrupt handler. Sets @root to one of them. */
size_t ifaces_by_irq(const struct ifaces *ifaces, uint32_t number, const char *name,
		     char root[ROOT_SIZE]);

/*
 * Whether a packet counter needs the next drain on time; see packet_counter_wants_drain(). Call
 * ifaces_sampled() for each count of a drain, and ifaces_drained() after it.
 */
bool ifaces_want_drain(const struct ifaces *ifaces);
void ifaces_sampled(struct ifaces *ifaces, struct iface_id id, uint64_t samples);
void ifaces_drained(struct ifaces *ifaces);

/* What follows the '@' in the roots of that namespace, or "" for nettrace's own. */
void ifaces_netns_name(const struct ifaces *ifaces, uint32_t netns, char name[NAME_MAX + 1]);
/* As netns_enter(). */
int ifaces_enter(const struct ifaces *ifaces, uint32_t netns, int (*call)(void *arg), void *arg);
/* As netns_cookie(), but 0 for nettrace's own namespace, which cannot be made anew. */
uint32_t ifaces_netns_cookie(const struct ifaces *ifaces, uint32_t netns);
/* As containers_hostname(). */
const char *ifaces_netns_hostname(const struct ifaces *ifaces, uint32_t netns, uint32_t cookie);
/* Whether @netns is nettrace's own. */
bool ifaces_is_home(const struct ifaces *ifaces, uint32_t netns);
/* @iface as the last refresh found it, or NULL. */
const struct link *ifaces_link(const struct ifaces *ifaces, const struct iface *iface);
struct containers *ifaces_containers(struct ifaces *ifaces);

size_t ifaces_count(const struct ifaces *ifaces);
struct iface *ifaces_at(const struct ifaces *ifaces, size_t index);
bool ifaces_may_have_taps(const struct ifaces *ifaces);
/* Whether all have gone, and have stayed away for longer than it takes to make one anew. */
bool ifaces_all_gone(const struct ifaces *ifaces);
/* Whether the namespace in which they were named is still there. */
bool ifaces_may_return(const struct ifaces *ifaces);

/* Names the target, for the user. */
void ifaces_describe(const struct ifaces *ifaces, char *text, size_t size);

#endif

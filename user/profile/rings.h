/* SPDX-License-Identifier: BSD-2-Clause */
/* The names of the facts about a VM's virtqueues. docs/facts.md has their meanings. */
#ifndef NETTRACE_PROFILE_RINGS_H
#define NETTRACE_PROFILE_RINGS_H

/* How a device's item starts. The value of LABEL_DEVICE follows, and for a queue "/NUMBER". */
#define ITEM_VIRTIO "virtio "
/* How a stall's item starts. When it began follows, in ms of the capture, a space and the device.
 */
#define ITEM_STALL "stall "
/* The source, under ITEM_UNREAD. */
#define RINGS_SOURCE "rings"

#define RING_READINGS "readings"
#define RING_DEPTH_SUM "depth_sum"
#define RING_TAP "tap"
#define RING_IN_FLIGHT "in_flight"
#define RING_OLDEST "oldest_ns"
#define RING_STALLED "stalled_ns"
#define RING_DISCARD "discard_ns"

/* Settings, since a merge must keep the last: a disk's state at the end of the profile. */
#define RING_END_IN_FLIGHT "end_in_flight"
#define RING_END_OLDEST "end_oldest_ns"
#define RING_END_STALLED "end_stalled_ns"
#define RING_END_SINCE "end_since"
#define RING_END_HELD_BY "end_held_by"

/* Values of RING_END_SINCE: how the oldest request's age is known. */
#define SINCE_POP "pop"
#define SINCE_READING "reading"
#define SINCE_START "start"
/* Values of RING_END_HELD_BY. */
#define HELD_BY_STORAGE "storage"
#define HELD_BY_VHOST "vhost"
#define HELD_BY_RING "ring"
#define HELD_BY_BROKEN "broken"

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* Between rings.c, which chooses the VMs and writes the facts, and vm_rings.c, which reads one. */
#ifndef NETTRACE_FACTS_VM_RINGS_H
#define NETTRACE_FACTS_VM_RINGS_H

#include "facts/ring_age.h"
#include "profile/fact.h"
#include "target/process.h"

struct watched_queue {
	struct qemu_ring ring;
	struct qemu_queue last;
	struct ring_age age;
	/* When its oldest timed discard was popped, and the oldest of the others. Or 0. */
	uint64_t discard_at, popped_at;
};

struct watched_device {
	struct qemu_device found;
	struct watched_queue *queues;
	char name[sizeof(((struct nt_virtio_device *)0)->path)];
	char tap[NT_NAME_SIZE];
	bool is_disk, is_vhost, is_broken;
	bool is_read;	/* by the VM's last reading */
	bool has_state; /* a profile has its state at the end, which each later one must replace */
};

struct vm_rings {
	struct process process;
	struct vm_fact_subject subject;
	vec(struct watched_device) devices;
	uint64_t listed_in, read_at, next_search_at;
	uint64_t timed_since; /* or 0 */
	uint64_t hint;	      /* as in struct qemu_devices */
	bool is_vmm, is_locked;
	const char *unfound, *unread; /* why its devices were not found, or a queue not read */
};

/* Looks for its devices if that is due, and reads their queues. @hint is as in struct rings. */
int vm_rings_read(struct vm_rings *vm, uint64_t *hint);
/* The queue that a VirtQueueElement was popped from, if it is a disk's. */
struct watched_queue *vm_rings_queue_of(struct vm_rings *vm, uint64_t element, bool *is_discard);
void vm_rings_free(struct vm_rings *vm);

#define for_each_queue(queue, device)                                                              \
	for (struct watched_queue * (queue) = (device)->queues;                                    \
	     (queue) < (device)->queues + (device)->found.queue_count; (queue)++)

#endif

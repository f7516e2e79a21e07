/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds a running QEMU's virtio devices with no symbols and no monitor, and reads their queues. */
#ifndef NETTRACE_TARGET_QEMU_H
#define NETTRACE_TARGET_QEMU_H

#include "bpf/abi.h"
#include "target/vmm_memory.h"
#include "util/vec.h"

struct qemu_device {
	uint64_t address; /* of its VirtIODevice */
	uint64_t state;	  /* of that struct's device_id */
	uint64_t queues;  /* of its first VirtQueue */
	uint32_t queue_size, queue_count;
	uint32_t owner_offset; /* of a VirtQueue's vdev */
	uint16_t id;	       /* VIRTIO_ID_* */
	struct nt_virtio_device named;
};

struct qemu_devices {
	vec(struct qemu_device) all;
	/* Where in the executable's data the search succeeded. The next one starts there. */
	uint64_t hint;
};

/*
 * Lists the disks, SCSI controllers and NICs of a QEMU whose @memory is mapped. -ENODEV if no
 * virtio device is found, and -ENODATA if its structs are not as expected, or could not be read.
 */
int qemu_find_devices(struct vmm_memory *memory, struct qemu_devices *devices);

/* The start of a VirtIODevice's run of flags. */
struct qemu_state {
	uint16_t device_id;
	uint8_t vm_running, broken;
};

/* False if it cannot be read, or the device has been unplugged. */
bool qemu_read_state(struct vmm_memory *memory, const struct qemu_device *device,
		     struct qemu_state *state);

/* Where a split ring is in QEMU's address space. Zeroed, it has not been looked for. */
struct qemu_ring {
	uint64_t caches, guest_avail; /* what it was looked up by */
	uint64_t avail, used;	      /* 0 for a packed ring, and behind a virtual IOMMU */
};

struct qemu_queue {
	uint32_t size;	    /* 0 if the guest has not set it up */
	uint32_t in_flight; /* the guest has offered them, and not got them back */
	uint32_t unpopped;  /* those of them that QEMU has not taken */
	uint16_t used;	    /* an index that moves with each completion */
	bool is_counted;    /* @used rises by one for each */
};

/*
 * With @by_ring only the ring's two indices count, since QEMU's own stand still while vhost serves
 * the queue. -ENOTSUP if those cannot be found, and -EFAULT if something cannot be read.
 */
int qemu_read_queue(struct vmm_memory *memory, const struct qemu_device *device, uint32_t number,
		    bool by_ring, struct qemu_ring *ring, struct qemu_queue *queue);

/* The start of a VirtIOBlockReq or a VirtIOSCSIReq: its VirtQueueElement, and then its VirtQueue.
 */
#define QEMU_REQUEST_WORDS 12

/* Whether a request that is in flight on the disk @device is known to be a discard. */
bool qemu_is_discard(struct vmm_memory *memory, const struct qemu_device *device,
		     const uint64_t request[QEMU_REQUEST_WORDS]);

static inline uint64_t qemu_queue_address(const struct qemu_device *device, uint32_t number)
{
	return device->queues + (uint64_t)number * device->queue_size;
}

#endif

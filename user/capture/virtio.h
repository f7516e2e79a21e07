/* SPDX-License-Identifier: BSD-2-Clause */
/* The loader's side of bpf/virtio/ and of bpf/measures/latency.bpf.c. */
#ifndef NETTRACE_CAPTURE_VIRTIO_H
#define NETTRACE_CAPTURE_VIRTIO_H

#include <stdint.h>

#include "bpf/abi.h"

struct nettrace_bpf;

struct virtio {
	struct nettrace_bpf *skeleton;
};

/* Tells the programs what the kernel's BTF has of KVM, vhost and the taps, if they lack it. */
void virtio_read_layout(struct virtio *virtio);

/* The device that a key stands for. False if it has been evicted. */
bool virtio_find_device(const struct virtio *virtio, uint64_t hash,
			struct nt_virtio_device *device);

/*
 * Visits each address that a VMM's ring pop has been seen to return to, once. If @visit gives
 * -EAGAIN, the next call visits that address again.
 */
int virtio_visit_pop_callers(struct virtio *virtio,
			     int (*visit)(const struct nt_vm_address *caller, void *arg),
			     void *arg);

/* For -m latency: whether it has popped a request that it has not been seen to finish. */
bool virtio_has_pops(const struct virtio *virtio, uint32_t vm);
/* Visits each element that has been popped and not yet filled. */
void virtio_visit_pops(const struct virtio *virtio,
		       void (*visit)(const struct nt_vm_address *element, uint64_t popped_at,
				     void *arg),
		       void *arg);
/* Visits each tap for which vhost-net has finished a request. */
void virtio_visit_taps(const struct virtio *virtio,
		       void (*visit)(const struct nt_virtio_device *tap, void *arg), void *arg);

void virtio_forget(struct virtio *virtio, uint32_t vm);

#endif

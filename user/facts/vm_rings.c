// SPDX-License-Identifier: BSD-2-Clause
#include "facts/vm_rings.h"

#include <linux/virtio_ids.h>
#include <string.h>

#include "account/devices.h"
#include "util/clock.h"
#include "util/text.h"

/* For devices that are plugged in. A QEMU that has only just started has none yet. */
#define SEARCH_INTERVAL_NS (10 * NS_PER_S)
#define FIRST_RETRY_NS NS_PER_S
#define MAX_QUEUES 8192
/* virtio-scsi's first two queues are for control and for events. */
#define SCSI_FIRST_REQUEST_QUEUE 2

#define SWAPPED "swapped out"

/* A device that was known keeps its queues' history. */
static int watch(struct vm_rings *vm, const struct qemu_device *found,
		 struct watched_device *device)
{
	struct watched_device *known =
		vec_find(old, &vm->devices,
			 old->queues && old->found.address == found->address &&
				 old->found.queues == found->queues &&
				 old->found.queue_count == found->queue_count &&
				 !strcmp(old->found.named.path, found->named.path));
	char type[DEVICE_TYPE_SIZE];

	if (known) {
		*device = *known;
		known->queues = NULL;
		return 0;
	}
	*device = (struct watched_device){ .found = *found,
					   .is_disk = found->id != VIRTIO_ID_NET,
					   .is_vhost = text_starts(found->named.type, "vhost-") };
	name_virtio_device(&found->named, type, device->name, sizeof(device->name));
	if (!*device->name)
		text_copy(device->name, sizeof(device->name), found->named.path);
	device->queues = calloc(found->queue_count + 1, sizeof(*device->queues));
	return device->queues ? 0 : -ENOMEM;
}

static int replace_devices(struct vm_rings *vm, const struct qemu_devices *found)
{
	typeof(vm->devices) devices = {};
	size_t queues = 0;
	int err = 0;

	vec_for_each(device, &found->all) {
		struct watched_device *watched;

		queues += device->queue_count;
		if (queues > MAX_QUEUES)
			vm->unfound = "too many queues";
		if (err || queues > MAX_QUEUES)
			break;
		watched = vec_push(&devices);
		err = watched ? watch(vm, device, watched) : -ENOMEM;
	}
	vm_rings_free(vm);
	vm->devices = devices;
	return err;
}

static int search(struct vm_rings *vm, struct vmm_memory *memory, uint64_t *hint)
{
	struct qemu_devices found = { .hint = vm->hint ? vm->hint : *hint };
	bool is_first = !vm->next_search_at;
	int err = vmm_memory_map(memory, vm->process.pid);

	err = err ? err : qemu_find_devices(memory, &found);
	if (found.all.count)
		*hint = vm->hint = found.hint;
	vm->next_search_at =
		clock_now() + (is_first && !found.all.count ? FIRST_RETRY_NS : SEARCH_INTERVAL_NS);
	vm->unfound = err == -ENODEV ? "no virtio device of QEMU found" : NULL;
	if (err && err != -ENODEV)
		vm->unfound = "unknown layout";
	if (memory->met_swap)
		vm->unfound = SWAPPED;
	/* A search that fails halfway must not forget a disk that hangs. */
	if (err != -ENOMEM)
		err = !vm->unfound || found.all.count > vm->devices.count
			      ? replace_devices(vm, &found)
			      : 0;
	vec_free(&found.all);
	return err;
}

/* The last queue of a NIC with an odd number of them is for control. */
static bool is_watched(const struct qemu_device *device, uint32_t number)
{
	if (device->id == VIRTIO_ID_NET)
		return number < (device->queue_count & ~1U);
	return device->id != VIRTIO_ID_SCSI || number >= SCSI_FIRST_REQUEST_QUEUE;
}

static void read_device(struct vm_rings *vm, struct vmm_memory *memory,
			struct watched_device *device, bool is_stopped)
{
	struct qemu_state state = {};
	bool is_there = qemu_read_state(memory, &device->found, &state);
	int err = is_there ? 0 : -EFAULT;

	device->is_broken = state.broken;
	for_each_queue(queue, device)
	{
		uint32_t number = queue - device->queues;

		queue->last = (struct qemu_queue){};
		queue->popped_at = queue->discard_at = 0;
		if (!err && is_watched(&device->found, number))
			err = qemu_read_queue(memory, &device->found, number,
					      device->is_vhost || !device->is_disk, &queue->ring,
					      &queue->last);
		/* A paused VM keeps the requests that failed, to try them again. */
		if (!err)
			ring_age_add(&queue->age,
				     state.vm_running && !is_stopped ? &queue->last
								     : &(struct qemu_queue){},
				     vm->read_at);
	}
	device->is_read = !err;
	if (err == -ENOTSUP && device->is_disk)
		vm->unread = "a vhost disk's ring is packed, or behind an IOMMU";
	else if (err && device->is_disk && memory->met_swap)
		vm->unread = SWAPPED;
	/* pagemap does not tell when shared memory, which vhost-user needs, is swapped out. */
	else if (err && device->is_disk && device->is_vhost && is_there)
		vm->unread = "a vhost disk's ring is not resident";
}

int vm_rings_read(struct vm_rings *vm, uint64_t *hint)
{
	struct process_status status;
	struct vmm_memory memory;
	int err;

	vm->read_at = clock_now();
	if (!vm->devices.count && vm->read_at < vm->next_search_at)
		return 0;
	vm->unread = NULL;
	err = process_status(vm->process.pid, &status);
	vec_for_each(device, &vm->devices)
		device->is_read = false;
	if (err || status.ended || status.started != vm->process.started)
		return 0;
	if (vm->is_locked) {
		vm->unread = "its mmap_lock is held";
		return 0;
	}
	err = vmm_memory_open(&memory, vm->process.pid);
	if (err) {
		vm->unread = err == -ESRCH || err == -ENOENT ? NULL : strerrordesc_np(-err);
		return 0;
	}
	if (vm->read_at >= vm->next_search_at)
		err = search(vm, &memory, hint);
	vm->read_at = clock_now();
	vec_for_each(device, &vm->devices) {
		memory.met_swap = false;
		if (!err)
			read_device(vm, &memory, device, status.is_stopped);
	}
	vmm_memory_close(&memory);
	return err;
}

static struct watched_queue *queue_among(struct watched_device *device, const uint64_t *words)
{
	for (size_t i = 0; device->is_disk && i < QEMU_REQUEST_WORDS; i++) {
		uint64_t offset = words[i] - device->found.queues, size = device->found.queue_size;

		if (offset % size == 0 && offset / size < device->found.queue_count)
			return &device->queues[offset / size];
	}
	return NULL;
}

struct watched_queue *vm_rings_queue_of(struct vm_rings *vm, uint64_t element, bool *is_discard)
{
	struct watched_queue *queue = NULL;
	uint64_t words[QEMU_REQUEST_WORDS];
	struct vmm_memory memory;

	if (vm->is_locked || vmm_memory_open(&memory, vm->process.pid))
		return NULL;
	if (vmm_memory_read(&memory, element, words, sizeof(words))) {
		const struct watched_device *device =
			vec_find(each, &vm->devices, (queue = queue_among(each, words)));

		*is_discard = device && qemu_is_discard(&memory, &device->found, words);
	}
	vmm_memory_close(&memory);
	return queue;
}

void vm_rings_free(struct vm_rings *vm)
{
	vec_for_each(device, &vm->devices)
		free(device->queues);
	vec_free(&vm->devices);
}

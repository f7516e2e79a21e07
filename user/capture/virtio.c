// SPDX-License-Identifier: BSD-2-Clause
#include "capture/virtio.h"

#include <bpf/bpf.h>

#include "capture/kernel_types.h"
#include "capture/skeleton.h"
#include "util/vec.h"

#define MAX_FIELDS 6
#define POPS_AT_ONCE 1024

/* The fields of one module. The last tells the programs that all are set. */
struct module_fields {
	const char *module;
	struct {
		const char *path;
		uint32_t *offset;
	} fields[MAX_FIELDS];
};

static bool is_read(const struct module_fields *module)
{
	bool is = false;

	for (size_t i = 0; i < MAX_FIELDS && module->fields[i].offset; i++)
		is = *module->fields[i].offset;
	return is;
}

static void read_module(const struct module_fields *module)
{
	struct kernel_types *types = kernel_types_open_module(module->module);
	uint32_t bit, bits;

	for (size_t i = 0; i < MAX_FIELDS && module->fields[i].offset; i++) {
		if (!kernel_types_field(types, module->fields[i].path, &bit, &bits))
			break;
		__atomic_store_n(module->fields[i].offset, bit / 8, __ATOMIC_RELEASE);
	}
	kernel_types_close(types);
}

void virtio_read_layout(struct virtio *virtio)
{
	struct nt_vhost_layout *layout = &virtio->skeleton->bss->vhost_layout;
	const struct module_fields modules[] = {
		{ "kvm",
		  { { "_ioeventfd.eventfd", &layout->ioeventfd_context },
		    { "_ioeventfd.dev", &layout->ioeventfd_dev } } },
		{ "kvm", { { "kvm.mm", &layout->kvm_mm } } },
		{ "tun",
		  { { "tun_file.queue_index", &layout->tun.queue_index },
		    { "tun_struct.dev", &layout->tun.owner_dev },
		    { "tun_file.tun", &layout->tun.owner } } },
		{ "tap",
		  { { "tap_queue.queue_index", &layout->macvtap.queue_index },
		    { "tap_dev.dev", &layout->macvtap.owner_dev },
		    { "tap_queue.tap", &layout->macvtap.owner } } },
		{ "vhost",
		  { { "vhost_virtqueue.dev", &layout->queue_dev },
		    { "vhost_virtqueue.kick", &layout->queue_kick },
		    { "vhost_virtqueue.avail", &layout->queue_avail },
		    { "vhost_dev.vqs", &layout->dev_queues },
		    { "vhost_dev.nvqs", &layout->dev_queue_count },
		    { "vhost_virtqueue.private_data", &layout->queue_backend } } },
	};
	struct kernel_types *vmlinux = NULL;

	for (const struct module_fields *module = modules; module < modules + ARRAY_SIZE(modules);
	     module++) {
		if (is_read(module))
			continue;
		vmlinux = vmlinux ? vmlinux : kernel_types_open();
		if (vmlinux)
			read_module(module);
	}
	kernel_types_close(vmlinux);
}

bool virtio_find_device(const struct virtio *virtio, uint64_t hash, struct nt_virtio_device *device)
{
	return !bpf_map_lookup_elem(bpf_map__fd(virtio->skeleton->maps.nt_virtio_names), &hash,
				    device);
}

int virtio_visit_pop_callers(struct virtio *virtio,
			     int (*visit)(const struct nt_vm_address *caller, void *arg), void *arg)
{
	int fd = bpf_map__fd(virtio->skeleton->maps.nt_pop_callers), err = 0;
	struct nt_vm_address caller, *previous = NULL;
	bool is_seen;

	if (!__atomic_exchange_n(&virtio->skeleton->bss->has_new_pop_callers, false,
				 __ATOMIC_SEQ_CST))
		return 0;
	for (; !err && !bpf_map_get_next_key(fd, previous, &caller); previous = &caller) {
		if (bpf_map_lookup_elem(fd, &caller, &is_seen) || is_seen)
			continue;
		err = visit(&caller, arg);
		if (err != -EAGAIN) {
			bpf_map_update_elem(fd, &caller, &(bool){ true }, BPF_EXIST);
			continue;
		}
		virtio->skeleton->bss->has_new_pop_callers = true;
		err = 0;
	}
	return err;
}

bool virtio_has_pops(const struct virtio *virtio, uint32_t vm)
{
	const struct bpf_map *pops = virtio->skeleton->maps.nt_pops;
	struct nt_vm_address pop, *previous = NULL;

	/* The walk starts anew whenever its last key has been deleted, so it needs a bound. */
	for (uint32_t left = bpf_map__max_entries(pops);
	     left && !bpf_map_get_next_key(bpf_map__fd(pops), previous, &pop); left--) {
		if (pop.vm == vm)
			return true;
		previous = &pop;
	}
	return false;
}

/* A walk by key would start again whenever its last request had finished. A batch goes on. */
void virtio_visit_pops(const struct virtio *virtio,
		       void (*visit)(const struct nt_vm_address *element, uint64_t popped_at,
				     void *arg),
		       void *arg)
{
	int fd = bpf_map__fd(virtio->skeleton->maps.nt_pops), err = 0;
	struct nt_vm_address elements[POPS_AT_ONCE];
	uint64_t times[POPS_AT_ONCE];

	for (uint32_t bucket = 0; !err;) {
		uint32_t count = POPS_AT_ONCE;

		err = bpf_map_lookup_batch(fd, &bucket, &bucket, elements, times, &count, NULL);
		for (uint32_t i = 0; (!err || err == -ENOENT) && i < count; i++)
			visit(&elements[i], times[i], arg);
	}
}

void virtio_visit_taps(const struct virtio *virtio,
		       void (*visit)(const struct nt_virtio_device *tap, void *arg), void *arg)
{
	int fd = bpf_map__fd(virtio->skeleton->maps.nt_virtio_names);
	uint64_t hash, *previous = NULL;
	struct nt_virtio_device device;

	for (size_t i = 0; i < NT_MAX_VIRTIO_DEVICES && !bpf_map_get_next_key(fd, previous, &hash);
	     i++, previous = &hash) {
		if (virtio_find_device(virtio, hash, &device) && *device.path &&
		    *device.path != '/')
			visit(&device, arg);
	}
}

void virtio_forget(struct virtio *virtio, uint32_t vm)
{
	int fd = bpf_map__fd(virtio->skeleton->maps.nt_pop_callers);
	struct nt_vm_address caller, next;
	bool has_next = !bpf_map_get_next_key(fd, NULL, &next);

	while (has_next) {
		caller = next;
		has_next = !bpf_map_get_next_key(fd, &caller, &next);
		if (caller.vm == vm)
			bpf_map_delete_elem(fd, &caller);
	}
	bpf_map_delete_elem(bpf_map__fd(virtio->skeleton->maps.nt_qemu_layouts), &vm);
}

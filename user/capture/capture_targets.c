// SPDX-License-Identifier: BSD-2-Clause
/* Tells the programs what to look for: landmarks, VMs, interfaces and sockets. */
#include <bpf/bpf.h>
#include <string.h>

#include "capture/state.h"
#include "util/log.h"

int capture_add_landmark(struct capture *capture, const struct nt_range *range)
{
	struct nt_landmarks *landmarks = &capture->skeleton->bss->landmarks;
	uint32_t slot = landmarks->count;

	for (uint32_t i = 0; i < landmarks->count; i++) {
		if (!memcmp(&landmarks->ranges[i], range, sizeof(*range))) {
			capture->is_confirmed[i] = true;
			return 0;
		}
		if (!landmarks->ranges[i].size)
			slot = i;
	}
	if (slot == NT_MAX_LANDMARKS)
		return log_error(-ENOSPC, "this kernel has over %d functions to watch for",
				 NT_MAX_LANDMARKS);
	for (uint64_t at = 0; at < range->size + NT_BLOCK_BYTES; at += NT_BLOCK_BYTES) {
		uint64_t block = NT_BLOCK(range->start + at);

		landmarks->blocks[block / 8] |= 1 << block % 8;
	}
	landmarks->ranges[slot].start = range->start;
	landmarks->ranges[slot].landmark = range->landmark;
	landmarks->has_poller |= range->landmark == NT_LANDMARK_POLLER;
	__atomic_store_n(&landmarks->ranges[slot].size, range->size, __ATOMIC_RELEASE);
	landmarks->count += slot == landmarks->count;
	capture->is_confirmed[slot] = true;
	return 0;
}

void capture_replace_landmarks(struct capture *capture, bool done)
{
	for (size_t i = 0; i < NT_MAX_LANDMARKS; i++) {
		if (done && !capture->is_confirmed[i])
			capture->skeleton->bss->landmarks.ranges[i].size = 0;
		capture->is_confirmed[i] &= done;
	}
}

int capture_follow(struct capture *capture, uint32_t pid)
{
	uint32_t code_pages = 0;

	if (bpf_map_update_elem(bpf_map__fd(capture->skeleton->maps.nt_vms), &pid, &code_pages,
				BPF_ANY))
		return log_error(-errno, "cannot follow process %u (the limit is %d at once): %m",
				 pid, NT_MAX_VMS);
	capture->isolated.has_new_vms = true;
	return 0;
}

void capture_forget(struct capture *capture, uint32_t pid)
{
	bpf_map_delete_elem(bpf_map__fd(capture->skeleton->maps.nt_vms), &pid);
	counters_detach_process(capture->counters, pid);
	exits_forget(capture->exits, pid);
	virtio_forget(&capture->virtio, pid);
	drain_forget(capture->drain, pid);
}

void capture_ignore(struct capture *capture, struct nt_iface_id id, bool ignore)
{
	int fd = bpf_map__fd(capture->skeleton->maps.nt_ignored);

	if (ignore)
		bpf_map_update_elem(fd, &id, &ignore, BPF_NOEXIST);
	else
		bpf_map_delete_elem(fd, &id);
}

void capture_limit_sockets(struct capture *capture, uint32_t netns)
{
	capture->skeleton->bss->only_netns = netns;
}

// SPDX-License-Identifier: BSD-2-Clause
#include "account/roles.h"

#include <string.h>

#include "util/text.h"

#define VCPU_KERNEL_FRAMES "kvm_vcpu_ioctl kvm_arch_vcpu_ioctl_run"
#define VHOST_KERNEL_FRAMES "vhost_worker vhost_task_fn vhost_run_work_*"
#define VCPU_USER_FRAMES "kvm_cpu_exec cpu_exec helper_lookup_tb_ptr"
#define IOTHREAD_USER_FRAMES                                                                       \
	"iothread_run aio_poll aio_dispatch aio_bh_poll virtqueue_* virtio_queue_* virtio_blk_* "  \
	"virtio_scsi_* vring_pop vu_queue_*"

/* Threads come and go, so one is forgotten when it has had no sample for this long. */
#define MAX_QUIET_PERIODS 250

struct thread_id {
	uint32_t pid;
	uint32_t tid;
};

struct labeller {
	const struct roles *roles;
	struct profile *profile;
};

static const char *const names[] = {
	[ROLE_OTHER] = "other", [ROLE_IOTHREAD] = "iothread", [ROLE_MAIN] = "main",
	[ROLE_VCPU] = "vcpu",	[ROLE_VHOST] = "vhost",
};

/* Whether @comm ends in @word and a number. */
static bool ends_in_numbered(const char *comm, const char *word)
{
	const char *last = strrchr(comm, *word);

	if (!last || !text_starts(last, word))
		return false;
	last += strlen(word);
	return *last && !last[strspn(last, "0123456789")];
}

/*
 * Cloud Hypervisor names a queue's thread by the device's id, as in "_disk0_q1" and "_net2_qp0".
 * Firecracker serves its devices in its main thread, or in "fc_vmm" in old releases.
 */
static bool is_io_thread(const char *comm)
{
	return text_starts(comm, "IO ") || ends_in_numbered(comm, "_q") ||
	       ends_in_numbered(comm, "_qp") ||
	       text_in_list(comm,
			    "fc_vmm _disk* _net* _fs* _pmem* _vsock* __rng __console __balloon");
}

enum role role_of_comm(const char *comm)
{
	if (text_starts(comm, "CPU ") || text_starts(comm, "ALL CPUs/"))
		return text_ends(comm, "/KVM") || text_ends(comm, "/TCG") ? ROLE_VCPU : ROLE_OTHER;
	if (text_starts(comm, "fc_vcpu "))
		return ROLE_VCPU;
	return is_io_thread(comm) ? ROLE_IOTHREAD : ROLE_OTHER;
}

enum role role_of_frame(const char *name, enum frame_kind kind)
{
	if (kind == FRAME_KERNEL)
		return text_in_list(name, VHOST_KERNEL_FRAMES)	? ROLE_VHOST
		       : text_in_list(name, VCPU_KERNEL_FRAMES) ? ROLE_VCPU
								: ROLE_OTHER;
	return text_in_list(name, VCPU_USER_FRAMES)	  ? ROLE_VCPU
	       : text_in_list(name, IOTHREAD_USER_FRAMES) ? ROLE_IOTHREAD
							  : ROLE_OTHER;
}

int roles_note(struct roles *roles, uint32_t pid, uint32_t tid, enum role role)
{
	struct thread_id id = { pid, tid };
	struct known_role *known;

	if (pid == tid && role < ROLE_MAIN)
		role = ROLE_MAIN;
	/* ROLE_OTHER is the default, so the many threads that come and go need no entry. */
	if (role == ROLE_OTHER && !map_get(&roles->by_thread, &id, sizeof(id)))
		return 0;
	known = map_put(&roles->by_thread, &id, sizeof(id));
	if (!known)
		return -ENOMEM;
	if (role > known->role)
		known->role = role;
	known->quiet_periods = 0;
	return 0;
}

enum role roles_of_thread(const struct roles *roles, uint32_t pid, uint32_t tid)
{
	struct thread_id id = { pid, tid };
	const struct known_role *known = map_get(&roles->by_thread, &id, sizeof(id));

	return known ? known->role : ROLE_OTHER;
}

enum role roles_of(const struct roles *roles, const struct sample *sample)
{
	return roles_of_thread(roles, sample->labels[LABEL_PID], sample->labels[LABEL_TID]);
}

int roles_label(const struct roles *roles, struct profile *profile, struct sample_draft *sample)
{
	int name;

	if (profile_frame_kind(profile, sample->root) != FRAME_VM ||
	    sample->labels[LABEL_ROLE] != NO_LABEL)
		return 0;
	name = profile_string(profile, names[roles_of(roles, draft_sample(sample))]);
	sample->labels[LABEL_ROLE] = name;
	return name < 0 ? name : 0;
}

static bool is_among(const struct intern *tids, const struct thread_id *id)
{
	return intern_find(tids, &id->tid, sizeof(id->tid)) >= 0;
}

void roles_retain(struct roles *roles, struct intern *tids)
{
	map_keep_if(known, &roles->by_thread,
		    known->role == ROLE_VCPU || is_among(tids, map_key(&roles->by_thread, known)));
}

static int label(struct sample_draft *sample, void *arg)
{
	const struct labeller *labeller = arg;

	return roles_label(labeller->roles, labeller->profile, sample);
}

int roles_apply(struct roles *roles, struct profile *profile)
{
	struct labeller labeller = { roles, profile };
	int err = 0;

	for (size_t i = 0; !err && profile->vms.count && i < MEASURES; i++)
		err = series_edit(&profile->series[i], label, &labeller);
	map_keep_if(known, &roles->by_thread, ++known->quiet_periods < MAX_QUIET_PERIODS);
	return err;
}

void roles_free(struct roles *roles)
{
	map_free(&roles->by_thread);
}

// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/vms.h"

#include <string.h>

#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/*
 * Mappings are read again after this many drains, of 250 ms at most, since a library can replace
 * another with no other sign.
 */
#define MAX_STALE_ROUNDS 4
/* Reading all of /proc is slow, so it gets at most 1% of a CPU. */
#define SEARCH_PAUSE_FACTOR 100

static bool may_log(struct vms *vms)
{
	return log_limit_allows(&vms->change_lines, "VMs that started or exited");
}

static struct image *find_image(struct vm *vm, uint64_t id)
{
	struct image *image = vec_find(known, &vm->images, known->id == id);

	if (!image && (image = vec_push(&vm->images)))
		image->id = id;
	return image;
}

/* Reads the mappings, unless an exec has replaced @image: its addresses would mean other things. */
static int refresh_image(struct vms *vms, const struct vm *vm, struct image *image)
{
	struct process_status status;

	if (vm->is_locked || process_status(vm->process.pid, &status) || status.image != image->id)
		return 0;
	image->changed = true;
	return space_refresh(&image->space, vm->process.pid, &vms->objects);
}

int vms_add(struct vms *vms, const struct process *process)
{
	struct vm *vm = map_put(&vms->by_pid, &process->pid, sizeof(process->pid));
	struct process_status status = {};
	struct image *image;
	int err;

	if (!vm)
		return -ENOMEM;
	vm->process = *process;
	vm->ended = vm->gone = vm->replaced = vm->hooked = false;
	vm->is_server = vms->finds_servers && !process_is_vmm(process);
	vm->runs_guest = vm->is_back_end = vm->is_locked = vm->told_of_lock = false;
	vm->pop_callers = 0;
	process_status(process->pid, &status);
	vm->code = status.code;
	image = find_image(vm, status.image);
	if (image)
		image->sampled = vms->round;
	err = image ? refresh_image(vms, vm, image) : -ENOMEM;
	if (err == -ENOMEM)
		return err;
	if (err == -EACCES && log_limit_allows(&vms->unreadable, "unreadable mappings"))
		log_warn("cannot read the mappings of %s, so its own code will have no names; that "
			 "takes CAP_SYS_PTRACE",
			 process_name(process));
	return vms->capture ? capture_follow(vms->capture, process->pid) : 0;
}

int vms_discover(struct vms *vms, uint32_t pid, const char *comm)
{
	struct process process;
	int err = process_read(pid, &process);

	if (err == -ESRCH) {
		process = (struct process){ .pid = pid };
		text_copy(process.executable, NT_NAME_SIZE, comm);
	} else if (err) {
		return err;
	}
	if (may_log(vms))
		log_info("found the VM %s (pid %u)", process_name(&process), pid);
	return vms_add(vms, &process);
}

const struct mapping *vm_mapping(const struct vm *vm, uint64_t address)
{
	for (size_t i = vm->images.count; i--;) {
		const struct mapping *mapping = space_find(&vm->images.at[i].space, address);

		if (mapping)
			return mapping;
	}
	return NULL;
}

struct object *vm_program(const struct vm *vm)
{
	const struct mapping *mapping = vm_mapping(vm, vm->code);

	return mapping ? mapping->object : NULL;
}

int vm_note_probed(struct vm *vm, struct object *object)
{
	return vec_find(known, &vm->probed, *known == object) ? 0 : vec_add(&vm->probed, object);
}

void vms_note_completion(struct vms *vms, uint32_t pid)
{
	struct vm *vm = vms_find(vms, pid);

	if (vm)
		vm->awaits_completion = false;
}

void vms_check(struct vms *vms)
{
	vec_for_each(vm, &vms->by_pid.values)
		vm->ended = vm->gone || !process_is_alive(&vm->process);
}

int vms_try_locks(struct vms *vms)
{
	vms->locks.pids.count = 0;
	vec_for_each(vm, &vms->by_pid.values) {
		if (!vm->gone && vec_add(&vms->locks.pids, vm->process.pid))
			return -ENOMEM;
	}
	if (mmap_locks_try(&vms->locks))
		return -ENOMEM;
	vec_for_each(vm, &vms->by_pid.values) {
		vm->is_locked = mmap_lock_is_held(&vms->locks, vm->process.pid);
		if (vm->is_locked && !vm->told_of_lock &&
		    log_limit_allows(&vms->locked, "VMs whose mmap_lock was held"))
			log_warn(
				"the mmap_lock of %s is held for long; while it is, its rings and any "
				"code that it newly maps are not read",
				process_name(&vm->process));
		vm->told_of_lock |= vm->is_locked;
	}
	return 0;
}

void vms_refresh(struct vms *vms)
{
	vms->round++;
	vec_for_each(vm, &vms->by_pid.values) {
		if (vm->gone || !vm->ended)
			continue;
		vm->gone = true;
		vm->gone_in = vms->round;
		capture_forget(vms->capture, vm->process.pid);
		if (may_log(vms))
			log_line(vms->named ? LOG_WARNING : LOG_INFO, "%s (pid %u) has exited",
				 process_name(&vm->process), vm->process.pid);
	}
}

static bool is_awaited(const struct vms *vms, const struct vm *vm)
{
	return vms->named && vm->gone && !vm->replaced && process_can_return(&vm->process);
}

static int adopt(struct vms *vms, struct process *process)
{
	const struct vm *known = vms_find(vms, process->pid);

	if (known && !known->gone)
		return 0;
	vec_for_each(vm, &vms->by_pid.values) {
		if (!is_awaited(vms, vm) || !process_succeeds(process, &vm->process))
			continue;
		vm->replaced = true;
		process->by_name = vm->process.by_name;
		if (may_log(vms))
			log_info("%s is back (pid %u)", process_name(process), process->pid);
		return vms_add(vms, process);
	}
	return 0;
}

int vms_find_restarted(struct vms *vms)
{
	struct processes running = {};
	uint64_t start;
	int err;

	if (!vec_find(vm, &vms->by_pid.values, is_awaited(vms, vm)) ||
	    clock_now() < vms->next_search)
		return 0;
	start = clock_own_cpu();
	err = match_all(&running);
	vms->next_search = clock_now() + (clock_own_cpu() - start) * SEARCH_PAUSE_FACTOR;
	for (size_t i = 0; !err && i < running.all.count; i++)
		err = adopt(vms, &running.all.at[i]);
	vec_free(&running.all);
	return err;
}

static void free_images(struct vm *vm)
{
	vec_for_each(image, &vm->images) {
		space_free(&image->space);
		space_free(&image->in_kernel);
	}
	vec_free(&vm->images);
	vec_free(&vm->probed);
}

/* An image that an exec has replaced is emptied first, so that unwind_sync() unmaps its code. */
static void release_replaced(struct vms *vms, struct vm *vm)
{
	struct process_status status;
	size_t kept = 0;

	if (vm->images.count < 2 || process_status(vm->process.pid, &status))
		return;
	vec_for_each(image, &vm->images) {
		if (image->id != status.image && vms->round > image->sampled + MAX_STALE_ROUNDS) {
			space_free(&image->space);
			image->changed = true;
			if (!image->in_kernel.mappings.count) {
				space_free(&image->in_kernel);
				continue;
			}
		}
		vm->images.at[kept++] = *image;
	}
	vm->images.count = kept;
}

void vms_release_images(struct vms *vms)
{
	uint64_t now = clock_now();

	vec_for_each(vm, &vms->by_pid.values) {
		if (vm->gone && vms->round > vm->gone_in + MAX_STALE_ROUNDS)
			free_images(vm);
		else if (!vm->gone)
			release_replaced(vms, vm);
	}
	vec_for_each(object, &vms->objects.all)
		object_unload_if_idle(*object, now);
}

static bool keep_vm(const struct vms *vms, struct vm *vm)
{
	if (!vm->gone || (vms->named && !vm->replaced && !vm->is_back_end))
		return true;
	free_images(vm);
	return false;
}

bool vms_prune(struct vms *vms)
{
	size_t before = vms->by_pid.values.count;

	return map_keep_if(vm, &vms->by_pid, keep_vm(vms, vm)) < before;
}

int vms_note_objects(const struct vms *vms, struct intern *used)
{
	vec_for_each(vm, &vms->by_pid.values) {
		vec_for_each(image, &vm->images) {
			if (space_note_objects(&image->space, used) ||
			    space_note_objects(&image->in_kernel, used))
				return -ENOMEM;
		}
		vec_for_each(object, &vm->probed) {
			uintptr_t key = (uintptr_t)*object;

			if (intern_add(used, &key, sizeof(key)) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

void vms_free(struct vms *vms)
{
	vec_for_each(vm, &vms->by_pid.values)
		free_images(vm);
	log_limit_flush(&vms->change_lines);
	log_limit_flush(&vms->unreadable);
	log_limit_flush(&vms->locked);
	mmap_locks_free(&vms->locks);
	map_free(&vms->by_pid);
	objects_free(&vms->objects);
}

struct vm *vms_find(const struct vms *vms, uint32_t pid)
{
	return map_get(&vms->by_pid, &pid, sizeof(pid));
}

bool vms_all_gone(const struct vms *vms)
{
	return !vec_find(vm, &vms->by_pid.values, !vm->gone && !vm->is_back_end);
}

const struct space *vms_space(struct vms *vms, struct vm *vm, const struct nt_stack *stack)
{
	struct image *image = find_image(vm, stack->image);
	uint64_t age;

	if (!image)
		return NULL;
	image->sampled = vms->round;
	age = vms->round + 1 - image->refreshed;
	if (!age || (age < MAX_STALE_ROUNDS && stack->code_pages == image->code_pages &&
		     space_find(&image->space, stack->ips[0])))
		return &image->space;
	image->code_pages = stack->code_pages;
	image->refreshed = vms->round + 1;
	return refresh_image(vms, vm, image) == -ENOMEM ? NULL : &image->space;
}

// SPDX-License-Identifier: BSD-2-Clause
#include "tracer/vms.h"

#include <string.h>

#include "util/log.h"
#include "util/text.h"

/* One library can take another's place and leave no other sign. A round is 250 ms at most. */
#define MAX_STALE_ROUNDS 4

static struct image *find_image(struct vm *vm, uint64_t id)
{
	struct image *added;

	vec_for_each(image, &vm->images) {
		if (image->id == id)
			return image;
	}
	added = vec_push(&vm->images);
	if (added)
		added->id = id;
	return added;
}

/* Only while the process still runs this program: after an exec its addresses mean other things. */
static int refresh_image(struct vms *vms, const struct vm *vm, struct image *image)
{
	struct process_status status;

	if (process_status(vm->process.pid, &status) || status.image != image->id)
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
	vm->ended = vm->gone = vm->hooked = false;
	process_status(process->pid, &status);
	vm->code = status.code;
	image = find_image(vm, status.image);
	err = image ? refresh_image(vms, vm, image) : -ENOMEM;
	if (err == -ENOMEM)
		return err;
	if (err == -EACCES)
		log_warn("cannot read the mappings of %s, so its own code will have no names; that "
			 "takes CAP_SYS_PTRACE",
			 process_name(process));
	return capture_follow(vms->capture, process->pid);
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
	log_info("found the VM %s (pid %u)", process_name(&process), pid);
	return vms_add(vms, &process);
}

struct object *vm_program(const struct vm *vm)
{
	for (size_t i = vm->images.count; i--;) {
		const struct mapping *mapping = space_find(&vm->images.at[i].space, vm->code);

		if (mapping)
			return mapping->object;
	}
	return NULL;
}

void vms_check(struct vms *vms)
{
	vec_for_each(vm, &vms->by_pid.values)
		vm->ended = vm->gone || !process_is_alive(&vm->process);
}

void vms_refresh(struct vms *vms)
{
	vms->round++;
	vec_for_each(vm, &vms->by_pid.values) {
		if (vm->gone || !vm->ended)
			continue;
		vm->gone = true;
		capture_forget(vms->capture, vm->process.pid);
		log_line(vms->named ? LOG_WARNING : LOG_INFO, "%s (pid %u) has exited",
			 process_name(&vm->process), vm->process.pid);
	}
}

static void free_images(struct vm *vm)
{
	vec_for_each(image, &vm->images) {
		space_free(&image->space);
		space_free(&image->in_kernel);
	}
	vec_free(&vm->images);
}

static bool keep_vm(const void *pid, void *value, void *unused)
{
	struct vm *vm = value;

	(void)pid, (void)unused;
	if (vm->gone)
		free_images(vm);
	return !vm->gone;
}

bool vms_prune(struct vms *vms)
{
	size_t before = vms->by_pid.values.count;

	return map_retain(&vms->by_pid, keep_vm, NULL) < before;
}

int vms_note_objects(const struct vms *vms, struct intern *used)
{
	vec_for_each(vm, &vms->by_pid.values) {
		vec_for_each(image, &vm->images) {
			if (space_note_objects(&image->space, used) ||
			    space_note_objects(&image->in_kernel, used))
				return -ENOMEM;
		}
	}
	return 0;
}

void vms_free(struct vms *vms)
{
	vec_for_each(vm, &vms->by_pid.values)
		free_images(vm);
	map_free(&vms->by_pid);
	objects_free(&vms->objects);
}

struct vm *vms_find(const struct vms *vms, uint32_t pid)
{
	return map_get(&vms->by_pid, &pid, sizeof(pid));
}

bool vms_all_gone(const struct vms *vms)
{
	vec_for_each(vm, &vms->by_pid.values) {
		if (!vm->gone)
			return false;
	}
	return true;
}

const struct space *vms_space(struct vms *vms, struct vm *vm, const struct nt_stack *stack)
{
	struct image *image = find_image(vm, stack->image);
	uint64_t age;

	if (!image)
		return NULL;
	age = vms->round + 1 - image->refreshed;
	if (!age || (age < MAX_STALE_ROUNDS && stack->code_pages == image->code_pages &&
		     space_find(&image->space, stack->ips[0])))
		return &image->space;
	image->code_pages = stack->code_pages;
	image->refreshed = vms->round + 1;
	return refresh_image(vms, vm, image) == -ENOMEM ? NULL : &image->space;
}

/* SPDX-License-Identifier: BSD-2-Clause */
/* The processes being traced, with the code that they run. */
#ifndef NETTRACE_TRACER_VMS_H
#define NETTRACE_TRACER_VMS_H

#include "capture/capture.h"
#include "symbols/space.h"
#include "target/match.h"
#include "target/mmap_locks.h"
#include "util/log_limit.h"

/* One program that a process runs or ran. An exec starts another. */
struct image {
	uint64_t id;
	uint32_t code_pages;
	uint64_t refreshed; /* in which round, counting from 1 */
	uint64_t sampled;   /* the round of its last sample */
	struct space space;
	bool changed; /* since @in_kernel was last brought in step */
	struct space in_kernel;
};

struct vm {
	struct process process;
	bool ended;
	bool gone;
	bool replaced; /* it was restarted, and the new process is traced */
	bool hooked;
	bool is_locked, told_of_lock; /* reading its memory or its mappings would block */
	bool is_server;		      /* with @finds_servers: it is no VMM */
	bool runs_guest;	      /* only back_ends.c finds that out */
	bool is_back_end;	      /* it is traced only because it serves a VM that is */
	int back_ends_error;
	bool counts_requests;
	bool awaits_completion; /* completions are hooked, and none has been seen */
	unsigned int pop_callers;
	uint64_t gone_in; /* which round */
	uint64_t code;	  /* an address in its executable */
	vec(struct image) images;
	vec(struct object *) probed; /* its uprobes outlast an exec, and so must these */
};

struct vms {
	struct capture *capture; /* NULL if the sampler need not follow them */
	map(struct vm) by_pid;
	struct objects objects;
	struct mmap_locks locks;
	uint64_t round;
	bool named;
	bool finds_servers;
	uint64_t next_search;
	struct log_limit change_lines, unreadable, locked;
};

int vms_add(struct vms *vms, const struct process *process);
/* Adds a VM that was seen to run guest code. If it has already gone, @comm names it. */
int vms_discover(struct vms *vms, uint32_t pid, const char *comm);
/* Lets go of those that vms_check() found to have ended. Call it after each drain. */
void vms_refresh(struct vms *vms);
/* Notices the processes that have ended. Call it before a drain, which has their last exits. */
void vms_check(struct vms *vms);
/* Sets each one's is_locked. Call it shortly before reading their mappings or memory. */
int vms_try_locks(struct vms *vms);
/* Looks for the named ones that have exited, in case they were started again. */
int vms_find_restarted(struct vms *vms);
/* Frees idle symbols, and the mappings of programs that have ended. Call it after unwind_sync(). */
void vms_release_images(struct vms *vms);
/* Forgets those that are gone and not waited for, and gives whether there were any. */
bool vms_prune(struct vms *vms);
int vms_note_objects(const struct vms *vms, struct intern *used);
void vms_free(struct vms *vms);

/* The code at @address in its newest program that has any, or NULL. */
const struct mapping *vm_mapping(const struct vm *vm, uint64_t address);
/* Its executable, or NULL. */
struct object *vm_program(const struct vm *vm);

int vm_note_probed(struct vm *vm, struct object *object);
void vms_note_completion(struct vms *vms, uint32_t pid);

struct vm *vms_find(const struct vms *vms, uint32_t pid);
bool vms_all_gone(const struct vms *vms);

/* The mappings that a user stack of @vm was taken in. They may be empty. NULL if out of memory. */
const struct space *vms_space(struct vms *vms, struct vm *vm, const struct nt_stack *stack);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* An executable or a library, shared by all the processes that map it. */
#ifndef NETTRACE_SYMBOLS_OBJECT_H
#define NETTRACE_SYMBOLS_OBJECT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "symbols/references.h"
#include "symbols/unwind.h"

struct object;

/*
 * Takes over @fd. With a negative or malformed one, the object just has no names. The process
 * sees the file at @path, under the directory @root.
 */
int object_open(int fd, const char *root, const char *path, struct object **out);
/* The vDSO that the kernel gives every 64-bit process. */
int object_open_vdso(struct object **out);
void object_free(struct object *object);
/* Call it now and then. Gives whether it has freed the symbols, which the next use reads again. */
bool object_unload_if_idle(struct object *object, uint64_t now);

/* Whether @fd, a file of @size bytes, is the object's own inode, seen through another overlay. */
bool object_is_file(const struct object *object, int fd, off_t size);
/* Whether object_is_file() works, so that no other object can have the same inode. */
bool object_is_unique(const struct object *object);
/* Tries another process's view of the file, if no debug file has been found yet. */
void object_find_debug_file(struct object *object, const char *root, const char *path);

/* Turns an offset in the file into the address that the file's symbols use. */
uint64_t object_address(const struct object *object, uint64_t offset);

/* Sets @address to that of the function @name, as the file's symbols have it. Or -ENOENT. */
int object_find_function(struct object *object, const char *name, uint64_t *address);

int object_unwind_table(const struct object *object, struct unwind_table *table);

bool object_has_function(struct object *object, const char *name);

#define OBJECT_PATH_SIZE 32

/* A path by which the kernel finds the file, even if it has been deleted. */
void object_path(const struct object *object, char path[OBJECT_PATH_SIZE]);

/*
 * These give the offset for a uprobe: on the function @name, or after the call of it that returns
 * to the offset @returns_to. They give -ENOENT if there is no such function or call, and -EILSEQ if
 * the kernel may run the instruction there wrongly.
 */
int object_probe_entry(struct object *object, const char *name, unsigned int arguments,
		       uint64_t *offset);
int object_probe_return(struct object *object, const char *name, uint64_t returns_to,
			uint64_t *offset);
/*
 * The offsets that the file's own calls of the ring pop @name return to, valid until the next
 * call. Left out are QEMU's calls for a bare VirtQueueElement, which serve no disk.
 */
int object_pop_returns(struct object *object, const char *name, const struct references **returns);
/* Whether a thread may go on at @offset when the trap of such a uprobe returns. */
bool object_follows_uprobe(const struct object *object, uint64_t offset);

typedef int (*object_visitor)(const char *name, bool inlined, void *arg);

/* Visits the frames that @address stands for, the outermost first. There is always one. */
int object_frames(struct object *object, uint64_t address, object_visitor visit, void *arg);

#endif

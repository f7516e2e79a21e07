/* SPDX-License-Identifier: BSD-2-Clause */
/* The code that a process has mapped. */
#ifndef NETTRACE_SYMBOLS_SPACE_H
#define NETTRACE_SYMBOLS_SPACE_H

#include "symbols/object.h"
#include "util/intern.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	bool is_uprobe_slot;   /* where the kernel steps an instruction that a uprobe replaced */
	struct object *object; /* NULL for anonymous code, such as a JIT's */
};

/* Zeroed, it is empty. */
struct space {
	vec(struct mapping) mappings;
};

/* Every file that any space maps. Zeroed, it is empty. */
struct objects {
	map(struct object *) by_file; /* NULL if it had gone before it could be opened */
};

/*
 * Reads the mappings again and opens the new files at once, since the process may exit before
 * their names are needed. Mappings that have gone stay until others take their place.
 */
int space_refresh(struct space *space, uint32_t pid, struct objects *objects);
const struct mapping *space_find(const struct space *space, uint64_t address);
void space_free(struct space *space);
/* Adds the address of each of its objects to @used. */
int space_note_objects(const struct space *space, struct intern *used);
/* Closes those that are not in @used. */
void objects_prune(struct objects *objects, struct intern *used);
void objects_free(struct objects *objects);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The BTF of the running kernel and its modules, with an index of the types' names. */
#ifndef NETTRACE_CAPTURE_KERNEL_TYPES_H
#define NETTRACE_CAPTURE_KERNEL_TYPES_H

#include <stdbool.h>
#include <stdint.h>

#define BTF_DIRECTORY "/sys/kernel/btf"

struct btf;
struct kernel_types;

/*
 * The types of vmlinux, or NULL with errno. They take 6 MB and are slow to read, so all who have
 * them open at one time share a copy. Only the main thread may use this.
 */
struct kernel_types *kernel_types_open(void);
/* Those of vmlinux and a module, or only the first if the module is built in or not loaded. */
struct kernel_types *kernel_types_open_module(const char *module);
void kernel_types_close(struct kernel_types *types);

const struct btf *kernel_types_btf(const struct kernel_types *types);

/* The first type with this name and BTF_KIND_*, or 0. A function takes a search of all types. */
uint32_t kernel_types_find(const struct kernel_types *types, const char *name, uint32_t kind);
/* The typedef that a tp_btf program is bound to, or 0. */
uint32_t kernel_types_tracepoint(const struct kernel_types *types, const char *name);
/*
 * Gives each struct, union, enum and typedef that CO-RE takes for @name in turn, and then 0. Start
 * @cursor at 0. A module's leave out those of vmlinux.
 */
uint32_t kernel_types_next_namesake(const struct kernel_types *types, const char *name,
				    uint32_t *cursor);

/* Finds a field such as "net.ns.inum": its offset and its size, in bits. */
bool kernel_types_field(const struct kernel_types *types, const char *path, uint32_t *bit,
			uint32_t *bits);

#endif

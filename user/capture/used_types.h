/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The kernel's BTF, cut down to the types that the programs use. libbpf goes through all of its
 * target's types for each of ours, and again for each probe, which would be a third of the start.
 */
#ifndef NETTRACE_CAPTURE_USED_TYPES_H
#define NETTRACE_CAPTURE_USED_TYPES_H

struct btf;
struct kernel_types;

/* Those of @kernel that have a namesake in @own, with all that they hold by value. Or NULL. */
struct btf *used_types_of(const struct kernel_types *kernel, const struct btf *own);

#endif

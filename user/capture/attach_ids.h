/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the BTF id that each program of SEC("tp_btf/NAME") or SEC("fentry/NAME") is bound to, which
 * must be in vmlinux. For that libbpf would read a copy of its own, and search it for each program.
 */
#ifndef NETTRACE_CAPTURE_ATTACH_IDS_H
#define NETTRACE_CAPTURE_ATTACH_IDS_H

/* Call it before an object is opened. It does no harm to repeat it. Sets errno if it fails. */
int attach_ids_take_over(void);

#endif

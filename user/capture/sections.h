/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Takes libbpf's place in preparing the programs of SEC("tp_btf/NAME"), SEC("fentry/NAME") and
 * SEC("perf_event"), so that they load sooner. Each loses its dead code. NAME must be in vmlinux,
 * and is found in our index: libbpf would read the BTF again, and search it for each program.
 */
#ifndef NETTRACE_CAPTURE_SECTIONS_H
#define NETTRACE_CAPTURE_SECTIONS_H

/* Call it before an object is opened. It does no harm to repeat it. Sets errno if it fails. */
int sections_take_over(void);

#endif

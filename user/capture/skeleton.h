/* SPDX-License-Identifier: BSD-2-Clause */
/* The BPF object, as bpftool embeds it. Only this folder may use it. */
#ifndef NETTRACE_CAPTURE_SKELETON_H
#define NETTRACE_CAPTURE_SKELETON_H

#include <bpf/libbpf.h>

#include "bpf/abi.h"

#ifdef __clang_analyzer__
/* The analyzer takes it that a library never frees, and would see a leak in the skeleton. */
void analyzer_destroy_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton analyzer_destroy_skeleton
#endif

#include <nettrace.skel.h>

#endif

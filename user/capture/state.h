/* SPDX-License-Identifier: BSD-2-Clause */
/* The state that the files behind capture.h share. */
#ifndef NETTRACE_CAPTURE_STATE_H
#define NETTRACE_CAPTURE_STATE_H

#include "capture/capture.h"
#include "capture/drain.h"
#include "capture/pause.h"
#include "capture/sizes.h"
#include "capture/skeleton.h"
#include "capture/tallies.h"
#include "capture/unread.h"

struct capture {
	struct capture_options options;
	struct nettrace_bpf *skeleton;
	int types_fd;
	struct sampler *sampler;
	struct isolated isolated;
	struct drain *drain;
	struct counters *counters;
	struct exits *exits;
	struct tables tables;
	struct copies copies;
	struct tallies tallies;
	struct receive receive;
	struct lookup lookup;
	struct rules rules;
	struct virtio virtio;
	struct unread unread;
	struct pause pause;
	struct ring_buffer *doorbell;
	struct sizes sizes;
	uint32_t drained; /* of the insertions */
	uint32_t newest_program;
	uint64_t programs_changed_at;
	bool is_confirmed[NT_MAX_LANDMARKS];
	bool stopped;
};

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/* The format file of the kvm_exit tracepoint: where its fields are, and how it spells reasons. */
#ifndef NETTRACE_CAPTURE_EXIT_FORMAT_H
#define NETTRACE_CAPTURE_EXIT_FORMAT_H

#include "bpf/abi.h"
#include "util/vec.h"

#define EXIT_NAME_SIZE 48

struct exit_name {
	uint32_t value;
	char name[EXIT_NAME_SIZE];
};

struct exit_format {
	struct nt_exit_layout layout;
	bool is_arm64;
	/* On x86, Intel's reasons and AMD's. On arm64, kinds of exception and classes of trap. */
	vec(struct exit_name) tables[2];
};

/* -EINVAL if it has no fields that nettrace knows. */
int exit_format_parse(const char *text, struct exit_format *format);
void exit_format_free(struct exit_format *format);

/* @exit is from NT_EXIT(). A reason with no name is given in hexadecimal. */
void exit_format_name(const struct exit_format *format, uint32_t exit, char name[EXIT_NAME_SIZE]);

#endif

/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What each thread of a VM is for. Threads seldom have telling names, so they are known by what
 * they are seen to do, and a profile's samples get their roles only when it is complete.
 */
#ifndef NETTRACE_ACCOUNT_ROLES_H
#define NETTRACE_ACCOUNT_ROLES_H

#include "profile/profile.h"

/* A thread that shows signs of several roles has the last. */
enum role {
	ROLE_OTHER,
	ROLE_IOTHREAD,
	ROLE_MAIN,
	ROLE_VCPU,
	ROLE_VHOST,
};

struct known_role {
	uint8_t role;
	uint8_t quiet_periods;
};

struct roles {
	map(struct known_role) by_thread;
};

/* The role that a thread's name, or a function in its stack, is a sign of. */
enum role role_of_comm(const char *comm);
enum role role_of_frame(const char *name, enum frame_kind kind);

int roles_note(struct roles *roles, uint32_t pid, uint32_t tid, enum role role);
enum role roles_of_thread(const struct roles *roles, uint32_t pid, uint32_t tid);
/* The role so far of the thread that a VM's sample is of. */
enum role roles_of(const struct roles *roles, const struct sample *sample);
/* Labels @sample with that, if it is a VM's and has no role yet. */
int roles_label(const struct roles *roles, struct profile *profile, struct sample_draft *sample);
/* Forgets the threads whose tid is not in @tids, but for vCPUs. */
void roles_retain(struct roles *roles, struct intern *tids);
/* Labels every sample of a VM with its thread's role. */
int roles_apply(struct roles *roles, struct profile *profile);
void roles_free(struct roles *roles);

#endif

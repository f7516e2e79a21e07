// SPDX-License-Identifier: BSD-2-Clause
#include "capture/pause.h"

#include <bpf/bpf.h>
#include <stdlib.h>
#include <sys/param.h>

#include "capture/programs.h"
#include "capture/skeleton.h"
#include "util/log.h"
#include "util/text.h"

/*
 * A stall that is found during a pause of delay needs its reader's history, and the table of
 * sockets must follow the connections that come and go.
 */
#define KEPT_HOOKS "nt_reader_switch nt_reader_move nt_established nt_tcp_gone"

/* The series delays comes and goes with the measure delay. */
static unsigned int bits_of(enum measure measure)
{
	return 1U << measure | (measure == MEASURE_DELAY) << MEASURE_DELAYS;
}

/* The softirq's hooks serve two measures, and go only if both are paused. */
static bool is_unwanted(const struct pause *pause, const struct bpf_program *program)
{
	unsigned int served = 0;

	for (enum measure measure = 0; measure < MEASURES; measure++) {
		if (programs_is_hook_of(&pause->skeleton->rodata->config, measure, program))
			served |= 1U << measure;
	}
	/* Linux 5.10 cannot attach an fentry program twice. Those of delay return at once in a
	 * pause. */
	return served && !(served & ~pause->measures) &&
	       bpf_program__expected_attach_type(program) != BPF_TRACE_FENTRY &&
	       !text_in_list(bpf_program__name(program), KEPT_HOOKS);
}

/* A softirq that was raised as its hooks went would seem to wait until they are back. */
static int forget_softirqs(const struct nettrace_bpf *skeleton)
{
	const struct bpf_map *map = skeleton->maps.nt_softirqs;
	void *empty = calloc(libbpf_num_possible_cpus(), roundup(bpf_map__value_size(map), 8));
	uint32_t key = 0;
	int err = empty ? bpf_map_update_elem(bpf_map__fd(map), &key, empty, BPF_ANY) : -ENOMEM;

	free(empty);
	return err;
}

/* The object has the hook that begins a wait or an interrupt before the one that ends it. */
static int detach_unwanted(struct pause *pause)
{
	struct nettrace_bpf *skeleton = pause->skeleton;
	bool timed_softirqs = skeleton->links.nt_raised;

	for (int i = 0; i < skeleton->skeleton->prog_cnt; i++) {
		const struct bpf_prog_skeleton *hook = &skeleton->skeleton->progs[i];

		if (!*hook->link || !is_unwanted(pause, *hook->prog))
			continue;
		if (vec_add(&pause->detached, i))
			return -ENOMEM;
		bpf_link__destroy(*hook->link);
		*hook->link = NULL;
	}
	return timed_softirqs && !skeleton->links.nt_raised ? forget_softirqs(skeleton) : 0;
}

int pause_hooks(struct pause *pause, enum measure measure)
{
	struct nettrace_bpf *skeleton = pause->skeleton;

	pause->measures |= bits_of(measure);
	if (measure == MEASURE_POLLS)
		skeleton->bss->hooks.polls_are_paused = true;
	if (measure == MEASURE_WAIT)
		skeleton->bss->softirq_wait_turn++;
	if (measure == MEASURE_DELAY)
		unread_pause(pause->unread);
	return detach_unwanted(pause);
}

/* A wait that began before the pause has ended unseen, and would seem to have lasted through it. */
static int forget_waits(const struct nettrace_bpf *skeleton)
{
	const struct bpf_map *histories = skeleton->maps.nt_histories;
	int waiters = bpf_map__fd(skeleton->maps.nt_waiters), err = 0;
	void *empty = calloc(1, bpf_map__value_size(histories));
	/* The measure delay has kept the histories up to date. */
	uint32_t cpus = skeleton->rodata->config.measures >> MEASURE_DELAY & 1
				? 0
				: bpf_map__max_entries(histories);
	uint32_t tid;

	if (!empty)
		return -ENOMEM;
	for (uint32_t cpu = 0; !err && cpu < cpus; cpu++)
		err = bpf_map_update_elem(bpf_map__fd(histories), &cpu, empty, BPF_ANY);
	free(empty);
	while (!bpf_map_get_next_key(waiters, NULL, &tid) && !bpf_map_delete_elem(waiters, &tid))
		;
	return err;
}

/* The reverse of detach_unwanted(), so that nothing is seen to begin whose end could be missed. */
static int attach_backwards(struct pause *pause)
{
	const struct bpf_prog_skeleton *hooks = pause->skeleton->skeleton->progs;

	for (size_t i = pause->detached.count; i--;) {
		const struct bpf_prog_skeleton *hook = &hooks[pause->detached.at[i]];

		if (is_unwanted(pause, *hook->prog))
			continue;
		*hook->link = bpf_program__attach(*hook->prog);
		if (!*hook->link)
			return log_error(-errno, "cannot attach to the kernel's tracepoints: %m");
	}
	vec_keep(index, &pause->detached, !*hooks[*index].link);
	return 0;
}

int resume_hooks(struct pause *pause, enum measure measure)
{
	struct nettrace_bpf *skeleton = pause->skeleton;
	int err = measure == MEASURE_WAIT ? forget_waits(skeleton) : 0;

	pause->measures &= ~bits_of(measure);
	if (measure == MEASURE_POLLS)
		skeleton->bss->hooks.polls_are_paused = false;
	if (measure == MEASURE_WAIT)
		skeleton->bss->softirq_wait_turn++;
	if (!err)
		err = attach_backwards(pause);
	if (!err && measure == MEASURE_DELAY)
		unread_resume(pause->unread);
	return err;
}

// SPDX-License-Identifier: BSD-2-Clause
#include "capture/receive.h"

#include <bpf/bpf.h>
#include <math.h>

#include "capture/skeleton.h"
#include "util/log.h"

#define BOTH_HOOKS (NT_HOOK_POLL | NT_HOOK_PACKET)
/* The warm-up takes this much receive work, in CPU seconds, and starts after a tenth as much. */
#define WARM_UP_SECONDS 0.5
#define MIN_WARM_UP_SAMPLES 200

bool receive_trace(struct receive *receive, struct nt_iface_id id)
{
	struct nettrace_bpf *skeleton = receive->skeleton;
	bool traced = true;

	return !(skeleton->rodata->config.lazy_hooks || skeleton->rodata->config.follow ||
		 skeleton->bss->watch_named_devices) ||
	       !bpf_map_update_elem(bpf_map__fd(skeleton->maps.nt_traced), &id, &traced, BPF_ANY);
}

void receive_forget(struct receive *receive)
{
	int fd = bpf_map__fd(receive->skeleton->maps.nt_traced);
	struct nt_iface_id id;

	while (!bpf_map_get_next_key(fd, NULL, &id) && !bpf_map_delete_elem(fd, &id))
		;
}

void receive_want_all(struct receive *receive)
{
	struct nt_hooks *hooks = &receive->skeleton->bss->hooks;

	hooks->poll_wanted = hooks->packet_wanted = true;
	receive->skeleton->bss->watch_named_devices = false;
}

/* Gives @hook if it is wanted and new. */
static int attach(struct nt_hooks *hooks, enum nt_hook hook, const struct bpf_program *program,
		  struct bpf_link **link)
{
	if (*link || !bpf_program__autoload(program) ||
	    !(hooks->warm_up || NT_HOOKS_WANTED(hooks) & hook))
		return 0;
	*link = bpf_program__attach(program);
	if (!*link)
		return log_error(-errno, "cannot attach to the kernel's tracepoints: %m");
	__atomic_or_fetch(&hooks->attached, hook, __ATOMIC_SEQ_CST);
	return hook;
}

static void survey(struct receive *receive)
{
	LIBBPF_OPTS(bpf_test_run_opts, run);
	int err;

	do
		err = bpf_prog_test_run_opts(bpf_program__fd(receive->skeleton->progs.nt_survey),
					     &run);
	while (!err && run.retval == NT_SURVEY_PAUSED);
	if (err)
		receive_want_all(receive);
	receive->has_surveyed = true;
}

static void detach(struct bpf_link **link, const char *name)
{
	bpf_link__destroy(*link);
	*link = NULL;
	log_debug("unhooked %s", name);
}

void receive_end_warm_up(struct receive *receive)
{
	struct nettrace_bpf *skeleton = receive->skeleton;
	struct nt_hooks *hooks = &skeleton->bss->hooks;
	unsigned int wanted;

	if (!hooks->warm_up || receive->is_held)
		return;
	hooks->warm_up = NT_WARM_UP_ENDING;
	survey(receive);
	hooks->warm_up = NT_WARM_UP_OVER;
	/*
	 * The programs are told first, so that no sample waits for a hook that has gone. They are
	 * told of both at once, or a shared backlog's samples would ask for napi_poll in between.
	 */
	wanted = NT_HOOKS_WANTED(hooks);
	__atomic_and_fetch(&hooks->attached, wanted, __ATOMIC_SEQ_CST);
	if (!(wanted & NT_HOOK_POLL))
		detach(&skeleton->links.nt_poll, "napi_poll");
	if (!(wanted & NT_HOOK_PACKET))
		detach(&skeleton->links.nt_packet, "netif_receive_skb");
}

/* A quiet host is not surveyed, and keeps its hooks, which cost it nothing. */
static void warm_up(struct receive *receive)
{
	struct nt_hooks *hooks = &receive->skeleton->bss->hooks;
	double enough = fmax(WARM_UP_SECONDS * receive->frequency, MIN_WARM_UP_SAMPLES);

	if (!receive->has_surveyed && hooks->samples >= enough / 10) {
		survey(receive);
		hooks->samples = hooks->need_poll = hooks->need_packet = 0;
	}
	if (hooks->samples >= enough)
		receive_end_warm_up(receive);
}

int receive_attach(struct receive *receive)
{
	struct nettrace_bpf *skeleton = receive->skeleton;
	struct nt_hooks *hooks = &skeleton->bss->hooks;
	int poll = attach(hooks, NT_HOOK_POLL, skeleton->progs.nt_poll, &skeleton->links.nt_poll);
	int packet = poll < 0 ? poll
			      : attach(hooks, NT_HOOK_PACKET, skeleton->progs.nt_packet,
				       &skeleton->links.nt_packet);

	return packet < 0 ? packet : poll | packet;
}

int receive_hold(struct receive *receive)
{
	int added;

	receive->is_held = true;
	if (receive->skeleton->rodata->config.lazy_hooks)
		receive->skeleton->bss->hooks.warm_up = NT_WARM_UP_RUNNING;
	added = receive_attach(receive);
	return added < 0 ? added : 0;
}

void receive_release(struct receive *receive)
{
	receive->is_held = false;
	receive_review(receive);
}

void receive_review(struct receive *receive)
{
	const struct nt_hooks *hooks = &receive->skeleton->bss->hooks;

	if (hooks->warm_up)
		warm_up(receive);
	else if (receive->skeleton->rodata->config.lazy_hooks && hooks->attached != BOTH_HOOKS)
		survey(receive);
}

bool receive_is_warming_up(const struct receive *receive)
{
	return receive->skeleton->bss->hooks.warm_up;
}

bool receive_has(const struct receive *receive, enum nt_hook hook)
{
	return receive->skeleton->bss->hooks.attached & hook;
}

struct nt_search_checks receive_search_checks(const struct receive *receive)
{
	return receive->skeleton->bss->search_checks;
}

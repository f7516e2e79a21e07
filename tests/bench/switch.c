/*
 * Preloaded into a tracer, any tracer, to switch it on and off from outside: its perf events are
 * disabled, and its tracepoint and fentry programs detached. The tracer itself goes on running.
 */
#include <bpf/bpf.h>
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "switch.h"

#define MAX_HOOKS 64

struct hook {
	int fd, program;
	char tracepoint[64]; /* empty if the program itself names its place */
};

static struct hook detached[MAX_HOOKS];
static size_t detached_count;

/* The tracer's descriptor stays taken, so that the hook can be put back there. */
static void detach(int fd)
{
	struct bpf_link_info link = {};
	struct bpf_prog_info program = {};
	struct hook *hook = &detached[detached_count];
	__u32 size = sizeof(link);

	if (bpf_obj_get_info_by_fd(fd, &link, &size) || detached_count == MAX_HOOKS ||
	    (link.type != BPF_LINK_TYPE_RAW_TRACEPOINT && link.type != BPF_LINK_TYPE_TRACING))
		return;
	*hook = (struct hook){ .fd = fd, .program = bpf_prog_get_fd_by_id(link.prog_id) };
	size = sizeof(program);
	if (bpf_obj_get_info_by_fd(hook->program, &program, &size))
		err(1, "switch: a hook's program");
	if (program.type != BPF_PROG_TYPE_TRACING) {
		link.raw_tracepoint.tp_name = (uintptr_t)hook->tracepoint;
		link.raw_tracepoint.tp_name_len = sizeof(hook->tracepoint);
		size = sizeof(link);
		bpf_obj_get_info_by_fd(fd, &link, &size);
	}
	dup2(hook->program, fd);
	detached_count++;
}

static void attach_again(void)
{
	while (detached_count) {
		const struct hook *hook = &detached[--detached_count];
		int link = bpf_raw_tracepoint_open(*hook->tracepoint ? hook->tracepoint : NULL,
						   hook->program);

		if (link < 0 || dup2(link, hook->fd) < 0)
			err(1, "switch: attach");
		close(link);
		close(hook->program);
	}
}

static bool turn(bool on)
{
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;
	bool samples = false;

	if (on)
		attach_again();
	while (directory && (entry = readdir(directory))) {
		char kind[64] = "";
		int fd = atoi(entry->d_name);

		if (readlinkat(dirfd(directory), entry->d_name, kind, sizeof(kind) - 1) < 0)
			continue;
		if (strstr(kind, "[perf_event]"))
			samples |=
				!ioctl(fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
		else if (!on && !strcmp(kind, "anon_inode:bpf_link"))
			detach(fd);
	}
	if (directory)
		closedir(directory);
	return samples;
}

static void *serve(void *unused)
{
	char byte;

	while (read(SWITCH_FD, &byte, 1) == 1) {
		byte = turn(byte);
		if (write(SWITCH_FD, &byte, 1) != 1)
			break;
	}
	return unused;
}

__attribute__((constructor)) static void start(void)
{
	sigset_t all, before;
	pthread_t thread;

	unsetenv("LD_PRELOAD");
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, serve, NULL))
		errx(1, "switch: no thread");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

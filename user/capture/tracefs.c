// SPDX-License-Identifier: BSD-2-Clause
#include "capture/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/file.h"

#define MOUNTED "/sys/kernel/tracing"
#define MAX_FORMAT 65536

/* A mount that is attached nowhere, and goes when its descriptor is closed. */
static int mount_detached(void)
{
	int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1;

	if (context < 0)
		return -errno;
	if (!syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	if (mount < 0)
		mount = -errno;
	close(context);
	return mount;
}

int tracefs_format(const char *event, char **text)
{
	int root = file_inode(MOUNTED "/events") ? open(MOUNTED, O_PATH | O_CLOEXEC)
						 : mount_detached();
	ssize_t length = -ENOMEM;

	*text = NULL;
	if (root < 0)
		return root;
	*text = malloc(MAX_FORMAT);
	if (*text)
		length = file_read(*text, MAX_FORMAT, "/proc/self/fd/%d/events/%s/format", root,
				   event);
	close(root);
	return length < 0 ? length : 0;
}

/* An event on one CPU is enough: the program runs wherever the tracepoint fires. */
int tracefs_open_event(const char *format)
{
	const char *id = strstr(format, "\nID: ");
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = id ? strtoul(id + strlen("\nID: "), NULL, 10) : 0,
	};
	int fd = syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

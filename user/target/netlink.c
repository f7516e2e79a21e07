// SPDX-License-Identifier: BSD-2-Clause
#include "target/netlink.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define REPLY_SIZE 65536
#define MORE 1

static int visit_all(const struct nlmsghdr *message, int size, netlink_visitor visit, void *arg)
{
	int err = 0;

	for (; !err && NLMSG_OK(message, size); message = NLMSG_NEXT(message, size)) {
		if (message->nlmsg_flags & NLM_F_DUMP_INTR)
			return -EINTR;
		/* Both start with a negative errno, or 0. */
		if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
			return *(const int *)NLMSG_DATA(message);
		err = visit(message, arg);
		if (!(message->nlmsg_flags & NLM_F_MULTI))
			return err;
	}
	return err ? err : MORE;
}

int netlink_ask(int fd, const struct nlmsghdr *request, netlink_visitor visit, void *arg)
{
	struct nlmsghdr *reply = malloc(REPLY_SIZE);
	int result = reply && send(fd, request, request->nlmsg_len, 0) >= 0 ? MORE : -errno;

	while (reply && result == MORE) {
		struct sockaddr_nl sender = {};
		ssize_t size = recvfrom(fd, reply, REPLY_SIZE, MSG_TRUNC,
					(struct sockaddr *)&sender, &(socklen_t){ sizeof(sender) });

		if (size <= 0 || size > REPLY_SIZE)
			result = size < 0 ? -errno : -EMSGSIZE;
		else if (!sender.nl_pid) /* root in a container could write to the socket too */
			result = visit_all(reply, size, visit, arg);
	}
	free(reply);
	close(fd);
	return result;
}

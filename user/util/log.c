// SPDX-License-Identifier: BSD-2-Clause
#include "util/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/text.h"

#define PREFIX "nettrace: "

static enum log_level threshold = LOG_INFO;
static bool failed;
static int progress_width;
static void (*diversion)(const char *line, void *arg);
static void *diversion_arg;

void log_set_level(enum log_level level)
{
	threshold = level;
}

bool log_is_shown(enum log_level level)
{
	return level <= threshold;
}

void log_divert(void (*sink)(const char *line, void *arg), void *arg)
{
	diversion = sink;
	diversion_arg = arg;
}

bool log_has_failed(void)
{
	return failed;
}

bool log_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fd) && !(no_colour && *no_colour) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

/* With spaces, so that a terminal without colour gets no escape sequence at all. */
static void erase_progress(void)
{
	if (progress_width)
		fprintf(stderr, "\r%*s\r", progress_width, "");
	progress_width = 0;
}

void log_line(enum log_level level, const char *format, ...)
{
	static const char *const labels[][2] = {
		[LOG_ERROR] = { "error: ", "\033[1;31merror:\033[0m " },
		[LOG_WARNING] = { "warning: ", "\033[1;33mwarning:\033[0m " },
		[LOG_INFO] = { "", "" },
		[LOG_DEBUG] = { "", "" },
	};
	int saved_errno = errno;
	char line[4096];
	va_list args;

	failed |= level == LOG_ERROR;
	if (level > threshold)
		return;
	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	text_clean(line);

	erase_progress();
	if (diversion)
		diversion(line, diversion_arg);
	else
		fprintf(stderr, PREFIX "%s%s\n", labels[level][log_colour(STDERR_FILENO)], line);
	errno = saved_errno;
}

void log_progress(const char *text)
{
	struct winsize size = {};
	char line[256];

	erase_progress();
	if (!text || threshold < LOG_INFO || ioctl(STDERR_FILENO, TIOCGWINSZ, &size))
		return;
	/* A line that wrapped could not be erased. */
	snprintf(line, size.ws_col && size.ws_col < sizeof(line) ? size.ws_col : sizeof(line),
		 PREFIX "%s", text);
	text_clean(line);
	progress_width = strlen(line);
	fprintf(stderr, log_colour(STDERR_FILENO) ? "\033[2m%s\033[0m" : "%s", line);
}

/*
 * What a command costs. With SECONDS above 0, it gets SIGINT that long after it has started to
 * sample. Prints the seconds from then to its exit, its CPU seconds, its peak resident KiB, and the
 * KiB of its BPF maps. Its stdout goes to FILE.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define START_TRIES 3000
#define START_PAUSE_US 10000

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static long memory_of_map(pid_t pid, const char *fd)
{
	char path[512], line[256];
	long bytes = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%s", pid, fd);
	file = fopen(path, "re");
	while (file && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, "memlock:", strlen("memlock:")))
			bytes = atol(line + strlen("memlock:"));
	}
	if (file)
		fclose(file);
	return bytes;
}

/* Gives its number of perf events. */
static int look_at(pid_t pid, long *map_bytes)
{
	const struct dirent *entry;
	int events = 0;
	char path[64];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	*map_bytes = 0;
	while (fds && (entry = readdir(fds))) {
		char kind[64] = "";

		if (readlinkat(dirfd(fds), entry->d_name, kind, sizeof(kind) - 1) < 0)
			continue;
		events += !!strstr(kind, "[perf_event]");
		if (strstr(kind, "bpf-map"))
			*map_bytes += memory_of_map(pid, entry->d_name);
	}
	if (fds)
		closedir(fds);
	return events;
}

static void interrupt_after(pid_t pid, double seconds, long *map_bytes)
{
	for (int try = 0; look_at(pid, map_bytes) < sysconf(_SC_NPROCESSORS_ONLN); try++) {
		if (try == START_TRIES && !kill(pid, SIGKILL))
			errx(1, "the command does not sample");
		usleep(START_PAUSE_US);
	}
	usleep(seconds * 1e6);
	look_at(pid, map_bytes);
	kill(pid, SIGINT);
}

int main(int argc, char **argv)
{
	struct rusage usage;
	long map_bytes = 0;
	double start;
	int status;
	pid_t pid;

	if (argc < 4)
		errx(2, "usage: cost SECONDS FILE COMMAND...");
	pid = fork();
	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		signal(SIGINT, SIG_DFL);
		if (dup2(open(argv[2], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644), 1) < 0)
			err(1, "%s", argv[2]);
		execvp(argv[3], argv + 3);
		err(1, "%s", argv[3]);
	}
	if (atof(argv[1]) > 0)
		interrupt_after(pid, atof(argv[1]), &map_bytes);
	start = now();
	/* perf ends by the signal that it was sent. */
	if (wait4(pid, &status, 0, &usage) < 0 || (status && status != SIGINT))
		errx(1, "%s failed", argv[3]);
	printf("%.4f %.4f %ld %ld\n", now() - start,
	       usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
		       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
	       usage.ru_maxrss, map_bytes / 1024);
	return 0;
}

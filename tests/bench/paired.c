/*
 * How much tracers slow a load down. All of them run at once, switched off. Each round has a burst
 * with none on, one with each in turn, and one more with none as a control, in a random order.
 * Prints a line for each: the median slowdown in percent, with its 95% confidence interval, and the
 * same for its difference from the first tracer's.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "switch.h"

#define BURST_S 0.010
/* A guest finishes its requests in batches, and shares both CPUs with the tracer. */
#define GUEST_BURST_S 0.050
#define WARM_UP_S 0.002
/*
 * -m delay spends its quotas anew in each slice of 100 ms, so a shorter burst would bear a whole
 * slice's work. The warm-up outlasts the waits that were open when its hooks were switched off.
 */
#define COUNTER_BURST_S 0.100
#define COUNTER_WARM_UP_S 0.030
#define SETTLE_S 2.0
#define START_TRIES 200
#define MAX_TRACERS 8
#define MAX_ROUNDS 10000
#define PORT 9000
#define PAYLOAD 64
#define POLL_BUDGET 64
#define TCP_WRITE 1024
/* Where tests/programs/diskload.s has the index of its used ring. */
#define USED_INDEX 0x22002

struct tracer {
	const char *name;
	int fd; /* -1 for the bursts with none */
	pid_t pid;
	double rates[MAX_ROUNDS];
};

static struct tracer tracers[MAX_TRACERS + 2] = { { "none", -1, 0, {} }, { "control", -1, 0, {} } };
static size_t tracer_count = 2;

static int sender = -1, reader = -1, segments = 1, payload_size = PAYLOAD;
static const volatile uint16_t *used_index;
static int counter = -1; /* a file with a number that another process's load raises */
static double burst_s = BURST_S, warm_up_s = WARM_UP_S;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static double read_counter(void)
{
	char text[32] = "";

	if (pread(counter, text, sizeof(text) - 1, 0) <= 0)
		err(1, "the counter");
	return strtod(text, NULL);
}

/* Packets, writes to TCP, the guest's requests or the counter's rise, a second. */
static double burst(double seconds)
{
	static char payload[POLL_BUDGET * PAYLOAD];
	double start = now(), end;
	uint16_t before;
	long count = 0;

	if (counter >= 0) {
		end = -read_counter();
		usleep(seconds * 1e6);
		end += read_counter();
		return end / (now() - start);
	}
	if (used_index) {
		before = *used_index;
		usleep(seconds * 1e6);
		return (uint16_t)(*used_index - before) / (now() - start);
	}
	do {
		if (send(sender, payload, (size_t)payload_size * segments, 0) < 0)
			err(1, "send");
		if (reader >= 0 && recv(reader, payload, payload_size, MSG_WAITALL) < 0)
			err(1, "recv");
		count += segments;
		end = now();
	} while (end - start < seconds);
	return count / (end - start);
}

/* A write that the device must cut up arrives all at once, and fills a poll. */
static void open_sender(const char *host, bool full_polls)
{
	struct sockaddr_in to = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int size = full_polls ? PAYLOAD : 0;

	segments = full_polls ? POLL_BUDGET : 1;
	sender = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sender < 0 || inet_pton(AF_INET, host, &to.sin_addr) != 1 ||
	    connect(sender, (struct sockaddr *)&to, sizeof(to)) ||
	    setsockopt(sender, SOL_UDP, UDP_SEGMENT, &size, sizeof(size)))
		err(1, "%s", host);
}

/* Both ends are this thread's, so no task sleeps or wakes and the rate is steady. */
static void open_stream(const char *host)
{
	struct sockaddr_in to = { .sin_family = AF_INET };
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
	socklen_t size = sizeof(to);

	payload_size = TCP_WRITE;
	sender = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (sender < 0 || listener < 0 || inet_pton(AF_INET, host, &to.sin_addr) != 1 ||
	    bind(listener, (struct sockaddr *)&to, size) || listen(listener, 1) ||
	    getsockname(listener, (struct sockaddr *)&to, &size) ||
	    setsockopt(sender, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) ||
	    connect(sender, (struct sockaddr *)&to, size))
		err(1, "%s", host);
	reader = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (reader < 0)
		err(1, "accept");
	close(listener);
}

static void open_guest(const char *memory)
{
	int fd = open(memory, O_RDONLY | O_CLOEXEC);
	char *bytes = mmap(NULL, USED_INDEX + sizeof(*used_index), PROT_READ, MAP_SHARED, fd, 0);

	if (bytes == MAP_FAILED)
		err(1, "%s", memory);
	used_index = (uint16_t *)(bytes + USED_INDEX);
	burst_s = GUEST_BURST_S;
}

static void open_counter(const char *path)
{
	counter = open(path, O_RDONLY | O_CLOEXEC);
	if (counter < 0)
		err(1, "%s", path);
	burst_s = COUNTER_BURST_S;
	warm_up_s = COUNTER_WARM_UP_S;
}

static bool turn(const struct tracer *tracer, char on)
{
	if (tracer->fd >= 0 && (write(tracer->fd, &on, 1) != 1 || read(tracer->fd, &on, 1) != 1))
		errx(1, "%s has stopped", tracer->name);
	return on;
}

/* It traces the load for a while first, so that it has attached whatever that takes. */
static void start_tracer(const char *name, const char *command)
{
	struct tracer *tracer = &tracers[tracer_count++];
	int pair[2], tries = 0;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		err(1, "socketpair");
	tracer->name = name;
	tracer->fd = pair[0];
	tracer->pid = fork();
	if (tracer->pid < 0)
		err(1, "fork");
	if (!tracer->pid) {
		prctl(PR_SET_PDEATHSIG, SIGINT);
		signal(SIGINT, SIG_DFL);
		dup2(pair[1], SWITCH_FD);
		execlp("bash", "bash", "-c", command, NULL);
		err(1, "bash");
	}
	close(pair[1]);
	do
		burst(SETTLE_S / 4);
	while (!turn(tracer, true) && ++tries < START_TRIES);
	burst(SETTLE_S);
	if (!turn(tracer, false))
		errx(1, "%s does not sample", name);
}

static void run_round(int round)
{
	size_t order[MAX_TRACERS + 2] = {};

	for (size_t i = 0; i < tracer_count; i++) {
		size_t other = random() % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < tracer_count; i++) {
		struct tracer *tracer = &tracers[order[i]];

		turn(tracer, true);
		burst(warm_up_s);
		tracer->rates[round] = burst(burst_s);
		turn(tracer, false);
	}
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* The interval lies between two ranks, so it assumes nothing of the noise. */
static void print_median(double *values, int count)
{
	int low = fmax(0, floor(count / 2.0 - 0.98 * sqrt(count)));

	qsort(values, count, sizeof(*values), compare);
	printf("\t%.2f\t%.2f\t%.2f", values[count / 2], values[low], values[count - 1 - low]);
}

static void print_slowdown(const struct tracer *tracer, const struct tracer *against, int rounds)
{
	static double values[MAX_ROUNDS];

	for (int i = 0; i < rounds; i++)
		values[i] = 100 * (against->rates[i] / fmax(tracer->rates[i], 1) - 1);
	print_median(values, rounds);
}

int main(int argc, char **argv)
{
	int rounds = argc > 3 ? atoi(argv[1]) : 0;
	cpu_set_t first = {};

	if (rounds < 1 || rounds > MAX_ROUNDS || argc % 2 || argc < 6 || argc > 4 + 2 * MAX_TRACERS)
		errx(2,
		     "usage: paired ROUNDS single|full|tcp|guest|counter ADDRESS|FILE {NAME COMMAND}...");
	signal(SIGPIPE, SIG_IGN);
	if (!strcmp(argv[2], "guest"))
		open_guest(argv[3]);
	else if (!strcmp(argv[2], "counter"))
		open_counter(argv[3]);
	else if (!strcmp(argv[2], "tcp"))
		open_stream(argv[3]);
	else
		open_sender(argv[3], !strcmp(argv[2], "full"));
	for (int i = 4; i < argc; i += 2)
		start_tracer(argv[i], argv[i + 1]);
	CPU_SET(0, &first);
	if (sender >= 0 && sched_setaffinity(0, sizeof(first), &first))
		err(1, "CPU 0");

	for (int round = 0; round < rounds; round++)
		run_round(round);
	for (size_t i = 1; i < tracer_count; i++) {
		fputs(tracers[i].name, stdout);
		print_slowdown(&tracers[i], &tracers[0], rounds);
		print_slowdown(&tracers[i], &tracers[2], rounds);
		putchar('\n');
		if (tracers[i].pid && !kill(tracers[i].pid, SIGINT))
			waitpid(tracers[i].pid, NULL, 0);
	}
	fputs("rate", stdout);
	print_median(tracers[0].rates, rounds);
	putchar('\n');
	return 0;
}

/*
 * Sends data to itself over loopback, and reads it late in the given ways, each on its own port.
 * For each it prints the way, the service, the place, the label data, the number of waits, and the
 * least and the most nanoseconds that they can have lasted by this program's clock.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "address.h"

#define USAGE "usage: lateread ADDR FIRST-PORT WAY..."
#define LATE_US 20000
#define SIZE 100
#define LOST_SIZE 777 /* for a firewall to know the segment by */
#define STREAM_SIZE 32768
#define THREADS 4
#define MANY 2000
#define CHURN 100000

static union address address;
static char bytes[STREAM_SIZE];

/* The data came between the first two times, and was read between the others. */
static uint64_t not_yet, has_come, still_there;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static int must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

static int bound(int type)
{
	int fd = must(socket(address.any.sa_family, type, 0), "socket");

	must(bind(fd, &address.any, sizeof(address)), "bind");
	if (type == SOCK_STREAM)
		must(listen(fd, 1), "listen");
	return fd;
}

static int connected(int type)
{
	int fd = must(socket(address.any.sa_family, type, 0), "socket"), on = 1;

	if (type == SOCK_STREAM)
		must(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "TCP_NODELAY");
	must(connect(fd, &address.any, sizeof(address)), "connect");
	return fd;
}

struct pair {
	int from, to;
};

/* The read tells a kernel with no hook on accept() that the connection has been accepted. */
static struct pair tcp_pair(int listener)
{
	struct pair pair = { .from = connected(SOCK_STREAM) };

	pair.to = must(accept(listener, NULL, NULL), "accept");
	must(write(pair.from, bytes, 1), "write");
	must(read(pair.to, bytes, 1), "read");
	return pair;
}

static struct pair pair_of(int type)
{
	int fd = bound(type);

	return type == SOCK_STREAM ? tcp_pair(fd) : (struct pair){ connected(type), fd };
}

/*
 * It keeps the CPU, since some hosts hide from BPF what happens on top of their own processes. On
 * PREEMPT_RT a retransmission needs the thread ktimers, which has the same real-time priority.
 */
static void await(int fd)
{
	for (uint64_t before = now_ns(); !poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0);
	     before = now_ns()) {
		not_yet = before;
		sched_yield();
	}
	has_come = now_ns();
}

static void linger(void)
{
	usleep(LATE_US);
	still_there = now_ns();
}

static struct pair sent(int type, int messages)
{
	struct pair pair = pair_of(type);

	not_yet = now_ns();
	while (messages--)
		must(write(pair.from, bytes, SIZE), "write");
	await(pair.to);
	linger();
	return pair;
}

static void by_read(int type)
{
	must(read(sent(type, 1).to, bytes, SIZE), "read");
}

static void after_peek(int type)
{
	int fd = sent(type, 1).to;

	must(recv(fd, bytes, SIZE, MSG_PEEK), "peek");
	linger();
	must(read(fd, bytes, SIZE), "read");
}

static void in_halves(int type)
{
	int fd = sent(type, 1).to;

	must(read(fd, bytes, SIZE / 2), "read");
	linger();
	must(read(fd, bytes, SIZE / 2), "read");
}

static void by_recvmmsg(int type)
{
	struct mmsghdr messages[3] = {};

	must(recvmmsg(sent(type, 3).to, messages, 3, 0, NULL), "recvmmsg");
}

static void by_splice(int type)
{
	int ends[2];

	must(pipe(ends), "pipe");
	must(splice(sent(type, 1).to, NULL, ends[1], NULL, SIZE, 0), "splice");
}

static void *map_ring(int ring, size_t size, off_t part)
{
	void *at = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);

	if (at == MAP_FAILED)
		err(1, "mmap");
	return at;
}

static void by_io_uring(int type)
{
	struct io_uring_params ring = {};
	int fd = must(syscall(SYS_io_uring_setup, 1, &ring), "io_uring_setup");
	uint32_t *queue = map_ring(fd, ring.sq_off.array + sizeof(*queue), IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = map_ring(fd, sizeof(*entry), IORING_OFF_SQES);

	*entry = (struct io_uring_sqe){ .opcode = IORING_OP_RECV,
					.fd = sent(type, 1).to,
					.addr = (uintptr_t)bytes,
					.len = SIZE };
	queue[ring.sq_off.tail / sizeof(*queue)] = 1;
	must(syscall(SYS_io_uring_enter, fd, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), "io_uring");
}

static void *read_one(void *fd)
{
	must(read(*(int *)fd, bytes, SIZE), "read");
	return NULL;
}

static void by_threads(int type)
{
	int fd = sent(type, THREADS).to;
	pthread_t thread;

	for (int i = 0; i < THREADS; i++) {
		if (pthread_create(&thread, NULL, read_one, &fd) || pthread_join(thread, NULL))
			errx(1, "cannot run a thread");
	}
}

static void from_many(int type)
{
	static struct pair pairs[MANY];
	int listener = bound(type);

	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * MANY + 96, 2 * MANY + 96 }), "rlimit");
	for (int i = 0; i < MANY; i++)
		pairs[i] = tcp_pair(listener);
	not_yet = now_ns();
	for (int i = 0; i < MANY; i++)
		must(write(pairs[i].from, bytes, SIZE), "write");
	/* Up to Linux 6.4, a burst can be left to ksoftirqd, which needs this CPU. */
	for (int i = 0; i < MANY; i++)
		must(poll(&(struct pollfd){ pairs[i].to, POLLIN, 0 }, 1, -1), "poll");
	has_come = now_ns();
	linger();
	for (int i = 0; i < MANY; i++)
		must(read(pairs[i].to, bytes, SIZE), "read");
}

static void after_loss(int type)
{
	struct pair pair = pair_of(type);

	not_yet = now_ns();
	must(write(pair.from, bytes, LOST_SIZE), "write");
	must(write(pair.from, bytes, SIZE), "write");
	await(pair.to);
	linger();
	must(read(pair.to, bytes, LOST_SIZE + SIZE), "read");
}

/* The kernel doubles SO_RCVBUF, and a quarter of that is a backlog. */
static void as_stream(int type)
{
	struct pair pair = pair_of(type);
	int size = STREAM_SIZE;

	must(setsockopt(pair.to, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)), "SO_RCVBUF");
	not_yet = now_ns();
	must(write(pair.from, bytes, STREAM_SIZE * 3 / 4), "write");
	await(pair.to);
	linger();
	must(recv(pair.to, bytes, STREAM_SIZE * 3 / 4, MSG_WAITALL), "read");
}

static void by_accept(int type)
{
	int listener = bound(type);

	not_yet = now_ns();
	must(write(connected(type), bytes, SIZE), "write");
	await(listener);
	linger();
	must(read(must(accept(listener, NULL, NULL), "accept"), bytes, SIZE), "read");
}

static void never_accepted(int type)
{
	int listener = bound(type);

	not_yet = now_ns();
	connected(type);
	await(listener);
	linger();
	close(listener);
}

static void never(int type)
{
	close(sent(type, 1).to);
}

/* Half of the sockets go with their data unread. A reset leaves no socket in TIME_WAIT. */
static void with_churn(int type)
{
	int listener = type == SOCK_STREAM ? bound(type) : -1;

	for (int i = 0; i < CHURN; i++) {
		struct pair pair = type == SOCK_STREAM ? tcp_pair(listener) : pair_of(type);

		must(write(pair.from, bytes, SIZE), "write");
		if (i % 2)
			must(read(pair.to, bytes, SIZE), "read");
		setsockopt(pair.to, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
		close(pair.to);
		close(pair.from);
	}
}

static const struct way {
	const char *name;
	void (*run)(int type);
	const char *place, *data;
	int waits;
} ways[] = {
	{ "read", by_read, "socket", "?", 1 },
	{ "peek", after_peek, "socket", "?", 1 },
	{ "halves", in_halves, "socket", "?", 1 },
	{ "recvmmsg", by_recvmmsg, "socket", "?", 3 },
	{ "splice", by_splice, "socket", "?", 1 },
	{ "io_uring", by_io_uring, "socket", "?", 1 },
	{ "threads", by_threads, "socket", "?", THREADS },
	{ "many", from_many, "socket", "?", MANY },
	{ "loss", after_loss, "socket", "?", 1 },
	{ "stream", as_stream, "socket", "backlog", 1 },
	{ "accept", by_accept, "accept", "?", 1 },
	{ "unaccepted", never_accepted, "accept", "unread", 1 },
	{ "never", never, "socket", "unread", 1 },
	{ "churn", with_churn, "socket", "unread", CHURN / 2 },
};

/* @name is tcp-WAY or udp-WAY. */
static void run(const char *name, int port)
{
	for (const struct way *way = ways; way < ways + sizeof(ways) / sizeof(*ways); way++) {
		if (strlen(name) < 4 || strcmp(name + 4, way->name) != 0)
			continue;
		way->run(name[0] == 't' ? SOCK_STREAM : SOCK_DGRAM);
		printf("%s %.3s/%d %s %s %d %llu %llu\n", name, name, port, way->place, way->data,
		       way->waits, (unsigned long long)(still_there - has_come),
		       (unsigned long long)(now_ns() - not_yet));
		return;
	}
	errx(2, USAGE);
}

int main(int argc, char **argv)
{
	char text[8];

	if (argc < 4)
		errx(2, USAGE);
	for (int i = 3, port = (int)number(argv[2], 1, 65000); i < argc; i++, port++) {
		snprintf(text, sizeof(text), "%hu", (unsigned short)port);
		address = parse_address(argv[1], text);
		run(argv[i], port);
	}
	return 0;
}

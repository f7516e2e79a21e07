/*
 * A process whose stacks are known. On SIGUSR1 it starts a thread, which spends its time under
 * worker;worker_leaf, while the main thread spends as much under main;outer;inner;leaf. It prints
 * "ready" when it can take the signal, and exits when both threads are done. Given a number, it
 * starts that many threads instead, all alive at once, each of which works for 2 ms.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "ready.h"

#define MAX_SECONDS 60
#define MAX_THREADS 4096
#define CROWD_WORK_NS 2000000

#define FRAME __attribute__((noinline))
/* Keeps the call before it from becoming a jump, which would leave no frame. */
#define NO_TAIL_CALL() __asm__ volatile("")

static long work_ns = 150000000;
static int slowness = 1; /* of the machine: the lab's tests set it */
static pthread_barrier_t all_started;

/* It enters the kernel, so that the stacks have kernel frames too. */
static int has_work(void)
{
	struct timespec used;

	syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000L + used.tv_nsec < work_ns;
}

static FRAME void leaf(void)
{
	while (has_work()) {
		for (volatile int i = 0; i < 2000 * slowness * slowness; i++)
			continue;
	}
}

static FRAME void inner(void)
{
	leaf();
	NO_TAIL_CALL();
}

static FRAME void outer(void)
{
	inner();
	NO_TAIL_CALL();
}

/* Not leaf()'s twin, or the compiler would merge the two. */
static FRAME void worker_leaf(void)
{
	while (has_work()) {
		for (volatile int i = 0; i < 3000 * slowness * slowness; i++)
			continue;
	}
}

static void *worker(void *result)
{
	pthread_barrier_wait(&all_started);
	worker_leaf();
	return result;
}

int main(int argc, char **argv)
{
	static pthread_t threads[MAX_THREADS];
	int count = argc > 1 ? atoi(argv[1]) : 1;
	const char *factor = getenv("SLOWNESS");

	if (count < 1 || count > MAX_THREADS)
		errx(2, "usage: callchain [THREADS]");
	if (factor)
		slowness = atoi(factor);
	work_ns *= slowness;
	if (count > 1)
		work_ns = CROWD_WORK_NS;
	pthread_barrier_init(&all_started, NULL, count);
	alarm(MAX_SECONDS);
	wait_for_start();

	for (int i = 0; i < count; i++) {
		if (pthread_create(&threads[i], NULL, worker, NULL))
			errx(1, "cannot start a thread");
	}
	outer();
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

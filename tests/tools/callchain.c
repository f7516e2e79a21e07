/*
 * A process whose stacks are known. On SIGUSR1 it starts a thread, which spends its time under
 * worker;worker_leaf, while the main thread spends as much under main;outer;inner;leaf. It prints
 * "ready" when it can take the signal, and exits when both threads are done.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAX_SECONDS 60
#define WORK_NS 150000000

#define FRAME __attribute__((noinline))
/* Keeps the call before it from becoming a jump, which would leave no frame. */
#define NO_TAIL_CALL() __asm__ volatile("")

/* It enters the kernel, so that the stacks have kernel frames too. */
static int has_work(void)
{
	struct timespec used;

	syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
	return !used.tv_sec && used.tv_nsec < WORK_NS;
}

static FRAME void leaf(void)
{
	while (has_work()) {
		for (volatile int i = 0; i < 2000; i++)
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
		for (volatile int i = 0; i < 3000; i++)
			continue;
	}
}

static void *worker(void *result)
{
	worker_leaf();
	return result;
}

int main(void)
{
	pthread_t thread;
	sigset_t start;
	int signo;

	alarm(MAX_SECONDS);
	sigemptyset(&start);
	sigaddset(&start, SIGUSR1);
	sigprocmask(SIG_BLOCK, &start, NULL);
	puts("ready");
	fflush(stdout);
	sigwait(&start, &signo);

	if (pthread_create(&thread, NULL, worker, NULL))
		errx(1, "cannot start a thread");
	outer();
	return pthread_join(thread, NULL);
}

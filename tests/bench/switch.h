/* How the benchmark talks to the switch in a tracer: a byte each way, on this descriptor. */
#ifndef NETTRACE_BENCH_SWITCH_H
#define NETTRACE_BENCH_SWITCH_H

#define SWITCH_FD 100

/* The request is 1 for on and 0 for off. The answer is whether the tracer samples yet. */

#endif

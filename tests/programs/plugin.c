/* The library in the middle of the chain of stacks.c. */
#include "program.h"

/* The frame's size is not known until it runs, so its rule needs the frame pointer. */
static FRAME void plugin_hidden(int size)
{
	volatile char *room = __builtin_alloca(size);

	room[0] = 0;
	raise(SIGUSR2);
	room[0] = 1;
}

static inline __attribute__((always_inline)) void plugin_inlined(void)
{
	plugin_hidden(100);
	NO_TAIL_CALL();
}

void plugin_enter(void)
{
	plugin_inlined();
	NO_TAIL_CALL();
}

void plugin_spin(const volatile sig_atomic_t *done)
{
	while (!*done)
		continue;
}

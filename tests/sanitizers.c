/* Linked into the sanitized build. */
#include <sys/auxv.h>

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
int __lsan_is_turned_off(void);

/* A status that no test takes for an ordinary failure. */
const char *__asan_default_options(void)
{
	return "exitcode=99";
}

const char *__ubsan_default_options(void)
{
	return "exitcode=99";
}

/* The leak checker traces its own process, which file capabilities forbid. */
int __lsan_is_turned_off(void)
{
	return getauxval(AT_SECURE) != 0;
}

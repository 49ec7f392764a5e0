/*
 * Calls that say when they ran. Each that returns prints its function's name and four times: before
 * it, at the first and the last mark within it, and after it.
 */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define APART __attribute__((noinline, used))

static __thread uint64_t marks[4096];
static __thread unsigned mark_count;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

APART static void mark(void)
{
	marks[mark_count++] = now_ns();
}

APART static void say(const char *name, uint64_t before_ns, unsigned first)
{
	const uint64_t after_ns = now_ns();

	printf("%s %llu %llu %llu %llu\n", name, (unsigned long long)before_ns,
	       (unsigned long long)marks[first], (unsigned long long)marks[mark_count - 1],
	       (unsigned long long)after_ns);
}

#define TIMED(name, call)                                                                          \
	do {                                                                                       \
		const uint64_t before_ns = now_ns();                                               \
		const unsigned first = mark_count;                                                 \
                                                                                                   \
		call;                                                                              \
		say(name, before_ns, first);                                                       \
	} while (0)

/*
 * Programs for the live and interactive views.
 *
 * watched threads: two named threads, of which "first" has 3 parts of the CPU time to the
 * other's 1. watched phases:  spins in early(); after a line of input in late(); after another it
 * sleeps. watched waits:   sleeps 300 ms in long_wait() and 100 ms in short_wait().
 */
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

APART static void early(void)
{
	for (volatile long early_rounds = 0; early_rounds < 500000; early_rounds++)
		;
}

APART static void late(void)
{
	for (volatile long late_rounds = 1; late_rounds < 500000; late_rounds++)
		;
}

APART static void *first(void *unused)
{
	pthread_setname_np(pthread_self(), "first");
	while (cpu_seconds() < 0.15)
		early();
	return unused;
}

APART static void *second(void *unused)
{
	pthread_setname_np(pthread_self(), "2\033[31m\n\xff");
	while (cpu_seconds() < 0.05)
		late();
	return unused;
}

APART static void long_wait(void)
{
	poll(NULL, 0, 300);
}

APART static void short_wait(void)
{
	poll(NULL, 0, 100);
}

/* Mostly asleep, so that tests can take their time. */
static bool has_line(void)
{
	char line[16];

	return poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, 10) > 0 &&
	       read(0, line, sizeof(line)) >= 0;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	if (argc > 1 && strcmp(argv[1], "threads") == 0) {
		pthread_create(&threads[0], NULL, first, NULL);
		pthread_create(&threads[1], NULL, second, NULL);
		pthread_join(threads[0], NULL);
		pthread_join(threads[1], NULL);
	} else if (argc > 1 && strcmp(argv[1], "phases") == 0) {
		while (!has_line())
			early();
		while (!has_line())
			late();
		poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, -1);
	} else {
		long_wait();
		short_wait();
	}
	return 0;
}

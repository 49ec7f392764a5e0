/*
 * One slow request in 5,000, and a decoy that is in many of the others and takes longer in all.
 * Usage: server sleep|spin|serve|hurry. It prints the time in the cause, and that of the slow
 * request.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, used))
#define CAUSE_US 250000

static uint64_t cause_ns;
static int spins;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

APART static void decoy(void)
{
	usleep(1000);
}

APART static void cause(void)
{
	const uint64_t start_ns = now_ns();

	if (!spins)
		usleep(CAUSE_US);
	while (now_ns() - start_ns < CAUSE_US * UINT64_C(1000))
		for (volatile int i = 0; i < 10000; i++)
			continue;
	cause_ns = now_ns() - start_ns;
}

APART static void handle(int request)
{
	if (request % 16 == 0)
		decoy();
	if (request == 3200)
		cause();
}

/* Ten requests for each line. */
static void serve(void)
{
	do {
		for (int request = 0; request < 10; request++)
			handle(request);
		puts("ok");
		fflush(stdout);
	} while (getchar() != EOF);
}

int main(int argc, char **argv)
{
	uint64_t slow_ns = 0;

	spins = argc > 1 && strcmp(argv[1], "spin") == 0;
	if (argc > 1 && strcmp(argv[1], "serve") == 0) {
		serve();
		return 0;
	}
	if (argc > 1 && strcmp(argv[1], "hurry") == 0) {
		for (int i = 0; i < 30000; i++)
			handle(1);
		return 0;
	}
	for (int request = 0; request < 5000; request++) {
		const uint64_t start_ns = now_ns();

		handle(request);
		slow_ns = request == 3200 ? now_ns() - start_ns : slow_ns;
	}
	printf("%llu %llu\n", (unsigned long long)cause_ns, (unsigned long long)slow_ns);
	return 0;
}

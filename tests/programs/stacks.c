/* stacks SCENARIO [DEPTH FRAME_BYTES]: spins for a moment under a stack that is known. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

/* `used` keeps the compiler from making copies under other names. */
#define FRAME __attribute__((noinline, used))
#define SPIN_NS 60000000L

static volatile sig_atomic_t handled;

static long thread_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

FRAME static void spin(void)
{
	for (long end = thread_time_ns() + SPIN_NS; thread_time_ns() < end;)
		for (volatile int i = 0; i < 200000; i++)
			;
}

FRAME static void recurse(long depth, long frame_bytes)
{
	volatile char *frame = memset(alloca(frame_bytes), 0, frame_bytes);

	if (depth > 1)
		recurse(depth - 1, frame_bytes);
	else
		spin();
	frame[0] = 1;
}

FRAME static void *worker(void *result)
{
	spin();
	return result;
}

FRAME static void run_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

FRAME static void handler(int signal)
{
	spin();
	handled = signal;
}

FRAME static void interrupted(void)
{
	signal(SIGVTALRM, handler);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 10000 }, NULL);
	while (!handled)
		;
}

FRAME static void read_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 2000000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int argc, char **argv)
{
	const char *scenario = argc > 1 ? argv[1] : "";

	if (strcmp(scenario, "recurse") == 0 && argc == 4)
		recurse(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10));
	else if (strcmp(scenario, "threads") == 0)
		run_threads();
	else if (strcmp(scenario, "signal") == 0)
		interrupted();
	else if (strcmp(scenario, "clock") == 0)
		read_clock();
	else
		return 1;
	return 0;
}

/*
 * Threads that all start at once, and each spin for so many microseconds of CPU time: first in
 * shallow(), then in deep() under 40 KiB of frames.
 * Usage: crowd THREADS SHALLOW_US DEEP_US
 */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define MAX_THREADS 1024

struct work {
	pthread_barrier_t start;
	long shallow_us, deep_us;
};

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((always_inline)) static inline void spin(long us)
{
	for (const long end = cpu_us() + us; us && cpu_us() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}

__attribute__((noinline)) static void shallow(long us)
{
	spin(us);
}

__attribute__((noinline)) static int deep(int frames, long us)
{
	volatile char room[1000];

	room[0] = 0;
	if (frames)
		deep(frames - 1, us);
	else
		spin(us);
	return room[0];
}

static void *worker(void *argument)
{
	struct work *work = argument;

	pthread_barrier_wait(&work->start);
	shallow(work->shallow_us);
	if (work->deep_us)
		deep(40, work->deep_us);
	return NULL;
}

int main(int argc, char **argv)
{
	const long count = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
	/* On the stack, this would make a sample of main() a deep one. */
	static pthread_t threads[MAX_THREADS];

	if (count < 1 || count > MAX_THREADS)
		return 2;

	struct work work = { .shallow_us = strtol(argv[2], NULL, 10),
			     .deep_us = strtol(argv[3], NULL, 10) };
	pthread_barrier_init(&work.start, NULL, (unsigned)count);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, worker, &work) != 0)
			return 1;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

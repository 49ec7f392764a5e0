/*
 * Each mode has one cause of its elapsed time, and a decoy that is more frequent or adds up to more
 * over the threads. It prints the nanoseconds that the cause took, and when it began and ended.
 */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS UINT64_C(1000000)
#define KEPT __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
#define POOL 16
#define WORKERS 8
#define ITEMS 20

static INLINED uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

/* Use this much of a CPU, and return how long that took. */
static INLINED uint64_t burn(uint64_t ns)
{
	const uint64_t start = now(CLOCK_MONOTONIC), until = now(CLOCK_THREAD_CPUTIME_ID) + ns;

	while (now(CLOCK_THREAD_CPUTIME_ID) < until)
		for (volatile int i = 0; i < 20000; i++)
			continue;
	return now(CLOCK_MONOTONIC) - start;
}

static void start_all(pthread_t *threads, int count, void *(*function)(void *))
{
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, function, NULL) != 0)
			exit(1);
}

static void join_all(pthread_t *threads, int count)
{
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* A serial phase. The threads after it take more time together, but side by side. */

static KEPT void *parallel_phase(void *unused)
{
	for (int i = 0; i < 10; i++) {
		burn(MS / 2);
		usleep(8000);
	}
	return unused;
}

static KEPT uint64_t serial_phase(void)
{
	return burn(300 * MS);
}

static uint64_t serial(void)
{
	const uint64_t cause_ns = serial_phase();
	pthread_t threads[WORKERS];

	start_all(threads, WORKERS, parallel_phase);
	join_all(threads, WORKERS);
	return cause_ns;
}

/* Three processes. The last two stages wait for nearly as long as the first works. */

static INLINED void spin_until_asleep(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	for (char state = 0; state != 'S'; sched_yield()) {
		FILE *file = fopen(path, "r");

		if (!file || fscanf(file, "%*d %*s %c", &state) != 1)
			exit(1);
		fclose(file);
	}
}

static KEPT uint64_t slow_stage(int out, pid_t next)
{
	const uint64_t start = now(CLOCK_MONOTONIC);

	for (int i = 0; i < ITEMS; i++)
		if (!burn(15 * MS) || write(out, "0123456789", 10) != 10)
			exit(1);
	/* On a busy machine, a stage that had fallen behind would be the slow one. */
	spin_until_asleep(next);
	spin_until_asleep(getppid());
	return now(CLOCK_MONOTONIC) - start;
}

static KEPT void quick_stage(int in, int out)
{
	for (char byte; read(in, &byte, 1) == 1;)
		if (!burn(MS / 20) || (out >= 0 && write(out, &byte, 1) != 1))
			exit(1);
}

static uint64_t pipeline(void)
{
	int first[2], second[2], result[2];
	uint64_t cause_ns = 0;

	if (pipe(first) != 0 || pipe(second) != 0)
		exit(1);

	const pid_t middle = fork();
	if (middle == 0) {
		close(first[1]);
		quick_stage(first[0], second[1]);
		_exit(close(second[1]) != 0);
	}
	close(second[1]);
	if (pipe(result) != 0)
		exit(1);
	if (fork() == 0) {
		cause_ns = slow_stage(first[1], middle);
		_exit(write(result[1], &cause_ns, sizeof(cause_ns)) < 0 || close(first[1]) != 0);
	}
	close(first[1]);
	quick_stage(second[0], -1);
	if (read(result[0], &cause_ns, sizeof(cause_ns)) < 0)
		exit(1);
	while (wait(NULL) > 0)
		continue;
	return cause_ns;
}

/* Eight threads on one CPU. With a CPU each, they would take as long as one does. */

#define CROWDED_NS (40 * MS)

static KEPT void *crowded_work(void *unused)
{
	burn(CROWDED_NS);
	return unused;
}

static uint64_t crowd(void)
{
	pthread_t threads[WORKERS];
	const uint64_t start = now(CLOCK_MONOTONIC);
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) != 0)
		exit(1);
	start_all(threads, WORKERS, crowded_work);
	join_all(threads, WORKERS);
	return now(CLOCK_MONOTONIC) - start - CROWDED_NS;
}

/* A pool that is never given work, beside one thread that waits for a slow device. */

static pthread_barrier_t pool_barrier;

static KEPT void *idle_worker(void *unused)
{
	pthread_barrier_wait(&pool_barrier);
	return unused;
}

static KEPT uint64_t slow_device(void)
{
	const uint64_t start = now(CLOCK_MONOTONIC);

	usleep(100 * 1000);
	return now(CLOCK_MONOTONIC) - start;
}

static uint64_t pool(void)
{
	pthread_t threads[POOL];
	uint64_t cause_ns = 0;

	pthread_barrier_init(&pool_barrier, NULL, POOL + 1);
	start_all(threads, POOL, idle_worker);
	for (int i = 0; i < 3; i++) {
		cause_ns += slow_device();
		burn(5 * MS);
	}
	pthread_barrier_wait(&pool_barrier);
	join_all(threads, POOL);
	return cause_ns;
}

/* One thread holds a lock for most of the run, and others need it for a moment. */

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static KEPT void *lookup(void *unused)
{
	for (int i = 0; i < ITEMS; i++) {
		pthread_mutex_lock(&table_lock);
		burn(MS / 20);
		pthread_mutex_unlock(&table_lock);
	}
	return unused;
}

static KEPT uint64_t rebuild(void)
{
	const uint64_t cause_ns = burn(300 * MS);

	pthread_mutex_unlock(&table_lock);
	return cause_ns;
}

static uint64_t lock(void)
{
	pthread_t thread;

	pthread_mutex_lock(&table_lock);
	start_all(&thread, 1, lookup);

	const uint64_t cause_ns = rebuild();
	join_all(&thread, 1);
	return cause_ns;
}

/* More causes than a screen has rows for: sleeps on as many locks, after some work. */

static KEPT void *nothing(void *unused)
{
	return unused;
}

static uint64_t scattered(void)
{
	static sem_t never[POOL];
	pthread_t thread;

	start_all(&thread, 1, nothing);
	join_all(&thread, 1);
	for (int i = 0; i < POOL; i++) {
		const uint64_t until = now(CLOCK_REALTIME) + 15 * MS;

		sem_init(&never[i], 0, 0);
		sem_timedwait(&never[i], &(struct timespec){ (time_t)(until / (1000 * MS)),
							     (long)(until % (1000 * MS)) });
	}
	return burn(10 * MS);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		uint64_t (*run)(void);
	} modes[] = { { "serial", serial }, { "pipeline", pipeline }, { "crowd", crowd },
		      { "pool", pool },	    { "lock", lock },	      { "scattered", scattered } };
	const uint64_t start = now(CLOCK_MONOTONIC);

	for (size_t i = 0; argc == 2 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;

		const uint64_t cause_ns = modes[i].run();
		printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", cause_ns, start,
		       now(CLOCK_MONOTONIC));
		return 0;
	}
	return 2;
}

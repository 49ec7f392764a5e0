/*
 * recorded SCENARIO [NUMBER]: programs whose recordings are known in advance.
 *
 * Those that are attached to print a line when they are ready, and another for each line they read.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define SPINNERS 8
#define MOST_THREADS 1000
#define TICKS_EACH 5

static atomic_long rounds[SPINNERS];
static atomic_bool over;
static pthread_barrier_t barrier;
static volatile long watched;
static long number;

static long now_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000L + now.tv_nsec / 1000;
}

FRAME static void spin(long us)
{
	for (long end = now_us(CLOCK_THREAD_CPUTIME_ID) + us;
	     now_us(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 20000; i++)
			;
}

FRAME static void tick(void)
{
	watched = getppid();
}

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument))
		abort();
	return thread;
}

static int answer_and_listen(void)
{
	char line[16];

	puts("ok");
	fflush(stdout);
	return fgets(line, sizeof(line), stdin) != NULL;
}

static void *spinner(void *count)
{
	pthread_setname_np(pthread_self(), "spinner");
	for (; !over; ++*(atomic_long *)count) {
		spin(200);
		usleep(3000);
	}
	return NULL;
}

static void *nothing(void *argument)
{
	return argument;
}

static void *churner(void *argument)
{
	for (; !over; usleep(100))
		pthread_join(start(nothing, NULL), NULL);
	return argument;
}

/* Answers once every spinner has had a few turns. */
static void churn(void)
{
	pthread_detach(start(churner, NULL));
	for (int i = 0; i < SPINNERS; i++)
		pthread_detach(start(spinner, &rounds[i]));
	do {
		for (int i = 0; i < SPINNERS; i++)
			rounds[i] = 0;
		for (int i = 0; i < SPINNERS; i++)
			while (rounds[i] < 6)
				usleep(1000);
	} while (answer_and_listen());
}

static void *breeder(void *argument)
{
	static atomic_long born;

	usleep(300);
	if (++born < number)
		pthread_detach(start(breeder, NULL));
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < TICKS_EACH; i++)
		tick();
	pthread_barrier_wait(&barrier);
	return argument;
}

/* Each of NUMBER threads starts the next. After a line, they all tick. */
static void breed(void)
{
	pthread_barrier_init(&barrier, NULL, (unsigned)number + 1);
	pthread_detach(start(breeder, NULL));
	answer_and_listen();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	answer_and_listen();
}

static void *busy(void *argument)
{
	pthread_barrier_wait(&barrier);
	spin(1000);
	return argument;
}

static void crowd(void)
{
	pthread_t threads[MOST_THREADS];

	pthread_barrier_init(&barrier, NULL, MOST_THREADS);
	for (int i = 0; i < MOST_THREADS; i++)
		threads[i] = start(busy, NULL);
	for (int i = 0; i < MOST_THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *tick_many(void *argument)
{
	for (long i = 0; i < number; i++)
		tick();
	return argument;
}

/* NUMBER ticks each: here, in a thread and in a child. */
static void family(void)
{
	tick_many(NULL);
	pthread_join(start(tick_many, NULL), NULL);
	if (fork() == 0) {
		tick_many(NULL);
		_exit(0);
	}
	wait(NULL);
}

FRAME static void serve(void)
{
	while (answer_and_listen())
		tick_many(NULL);
}

FRAME static long one_long_sleep(void)
{
	long began = now_us(CLOCK_MONOTONIC);

	usleep(600000);
	return now_us(CLOCK_MONOTONIC) - began;
}

FRAME static long many_short_sleeps(void)
{
	long began = now_us(CLOCK_MONOTONIC);

	for (int i = 0; i < 100; i++)
		usleep(2000);
	return now_us(CLOCK_MONOTONIC) - began;
}

/* Prints how long each took, as a busy machine makes them longer. */
static void sleeps(void)
{
	long once = one_long_sleep(), often = many_short_sleeps();

	printf("%ld %ld\n", once, often);
}

static void *rival(void *argument)
{
	spin(100000);
	return argument;
}

static void contend(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);

	pthread_t first = start(rival, NULL), second = start(rival, NULL);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

/* Naps until its parent has gone, or for NUMBER milliseconds. */
static void nap(void)
{
	pid_t parent = getppid();

	for (long end = now_us(CLOCK_MONOTONIC) + number * 1000;
	     getppid() == parent && now_us(CLOCK_MONOTONIC) < end;)
		usleep(10000);
}

/* Switches thousands of times a second. */
static void doze(void)
{
	for (int i = 0; i < 5000; i++)
		usleep(1);
}

static void spin_on_request(void)
{
	while (answer_and_listen())
		spin(number * 1000);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {
		{ "churn", churn },	{ "breed", breed }, { "crowd", crowd },
		{ "family", family },	{ "serve", serve }, { "sleeps", sleeps },
		{ "contend", contend }, { "nap", nap },	    { "spin", spin_on_request },
		{ "doze", doze },
	};

	number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run();
			over = 1;
			return 0;
		}
	}
	return 1;
}

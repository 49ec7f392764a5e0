/*
 * Two threads on one CPU that take turns through pipes, with some work in each turn.
 * Usage: switches TURNS WORK      prints the seconds that it took, and its context switches
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"

struct player {
	int from, to;
	long turns, work;
};

static void *play(void *argument)
{
	const struct player *player = argument;
	char ball;

	for (long turn = 0; turn < player->turns; turn++) {
		if (read(player->from, &ball, 1) != 1)
			abort();
		for (long i = 0, value = 1; i < player->work; i++) {
			value = (long)((unsigned long)value * 0x9e3779b1);
			__asm__ volatile("" : "+r"(value));
		}
		if (write(player->to, &ball, 1) != 1)
			abort();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int there[2], back[2];
	struct rusage usage;
	cpu_set_t cpus;
	pthread_t other;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (argc != 3 || pipe(there) || pipe(back) || write(back[1], "", 1) != 1 ||
	    sched_setaffinity(0, sizeof(cpus), &cpus))
		return 1;

	const long turns = strtol(argv[1], NULL, 10) / 2, work = strtol(argv[2], NULL, 10);
	struct player players[] = { { back[0], there[1], turns, work },
				    { there[0], back[1], turns, work } };
	const uint64_t start_ns = tacho_clock_ns();
	pthread_create(&other, NULL, play, &players[1]);
	play(&players[0]);
	pthread_join(other, NULL);
	getrusage(RUSAGE_SELF, &usage);
	printf("%.6f %ld\n", (double)(tacho_clock_ns() - start_ns) / TACHO_NS_PER_S,
	       usage.ru_nvcsw + usage.ru_nivcsw);
	return 0;
}

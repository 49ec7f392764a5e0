/* Spends 3 parts of its CPU time in heavy() and 1 in light(), both under work(). Usage: spin
 * SECONDS */
#include <stdlib.h>
#include <time.h>

#define LOOP(rounds) for (volatile long i = (rounds) / 512L * (seed >> 24); i < (rounds); i++)
static unsigned seed; /* rounds of one length could keep step with the timer */

__attribute__((noinline)) static void heavy(void)
{
	LOOP(300000);
}

__attribute__((noinline)) static void light(void)
{
	LOOP(100000);
}

__attribute__((noinline)) static void work(double seconds)
{
	while ((double)clock() < seconds * CLOCKS_PER_SEC) {
		heavy();
		light();
		seed = seed * 1664525 + 1013904223;
	}
}

int main(int argc, char **argv)
{
	work(argc > 1 ? strtod(argv[1], NULL) : 0.2);
	return 0;
}

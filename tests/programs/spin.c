/* Spends 3 parts of its CPU time in heavy() and 1 in light(), both under work(). Usage: spin
 * SECONDS */
#include <stdlib.h>
#include <time.h>

#define LOOP(rounds) for (volatile long i = 0; i < (rounds); i++)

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
	}
}

int main(int argc, char **argv)
{
	work(argc > 1 ? strtod(argv[1], NULL) : 0.2);
	return 0;
}

/* Of 8 parts of its CPU time, leaf() takes 6: 4 under first(), 1 under second() and 1 under
 * recursion(). first() takes 2 itself. Usage: callers SECONDS [THREAD_NAME] */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define PART 100000L
#define APART __attribute__((noinline))

APART static void leaf(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		continue;
}

APART static void first(void)
{
	leaf(4 * PART);
	for (volatile long i = 0; i < 2 * PART; i++)
		continue;
}

APART static void second(void)
{
	leaf(PART);
}

APART static void recursion(int depth)
{
	if (depth)
		recursion(depth - 1);
	else
		leaf(PART);
}

int main(int argc, char **argv)
{
	const double seconds = argc > 1 ? strtod(argv[1], NULL) : 0.2;

	if (argc > 2)
		pthread_setname_np(pthread_self(), argv[2]);
	while ((double)clock() < seconds * CLOCKS_PER_SEC) {
		first();
		second();
		recursion(3);
	}
	return 0;
}

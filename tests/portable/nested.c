/* Spends a third of a second in main -> outer -> inner. Build it without frame pointers. */
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) static void inner(void)
{
	for (unsigned long i = 0; i < 2000000; i++)
		sink += i; /* the hot line */
}

__attribute__((noinline)) static void outer(void)
{
	while (clock() < CLOCKS_PER_SEC / 3)
		inner();
}

int main(void)
{
	outer();
	return !sink;
}

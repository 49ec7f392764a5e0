/* Leaves that have no frame pointer, and functions for return probes, by the first argument. */
#include <string.h>
#include <time.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* static functions would be specialised */
#define KEEP __attribute__((noinline))

static char buffer[1 << 20];

KEEP long leaf(long count)
{
	long sum = 0;

	while (count--)
		sum = sum * 31 + count;
	return sum;
}

KEEP long first(long count)
{
	return leaf(count) + 1;
}

/* Its frame is larger than the other's. */
KEEP long second(long count)
{
	volatile long padding[8] = { count };

	return leaf(padding[0]) + padding[1];
}

KEEP long clearing(long count)
{
	memset(buffer, (int)count, sizeof(buffer));
	return buffer[count % 100];
}

int main(int argc, char **argv)
{
	long (*const other)(long) = argc > 1 && strcmp(argv[1], "libc") == 0 ? clearing : NULL;
	long sum = 0;

	for (long count = 1000000 + argc; clock() < CLOCKS_PER_SEC / 10; count++)
		sum += first(count) + 1;
	for (long count = 1000000 + argc; clock() < CLOCKS_PER_SEC / 5; count++)
		sum += other ? other(count) : second(count);
	return sum == 1;
}

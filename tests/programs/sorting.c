/* Spends its time in the C library: in main, and with an argument, also in a thread. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEEP __attribute__((noinline, used))

KEEP static int order(const void *a, const void *b)
{
	return -strcmp(b, a);
}

KEEP static void sort(int tenths)
{
	static char lines[500][24];

	while (clock() < CLOCKS_PER_SEC / 10 * tenths) {
		for (unsigned i = 0; i < sizeof(lines) / sizeof(*lines); i++)
			snprintf(lines[i], sizeof(*lines), "%g", i * 7919 % 503 / 7.0);
		qsort(lines, sizeof(lines) / sizeof(*lines), sizeof(*lines), order);
		free(strdup(lines[0]));
	}
}

KEEP static void *in_thread(void *unused)
{
	sort(4);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sort(2);
	if (argc > 1 && !pthread_create(&thread, NULL, in_thread, argv))
		pthread_join(thread, NULL);
	return 0;
}

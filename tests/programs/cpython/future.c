/* Looks like CPython 3.99, and works for as many milliseconds as its argument says. */
#include <stdlib.h>
#include <time.h>

char _PyRuntime[4096]; /* NOLINT(bugprone-reserved-identifier) */
const unsigned long Py_Version = 0x036300f0;

__asm__(".text; .skip 16384"); /* no interpreter is smaller than a page */

int main(int argc, char **argv)
{
	while (clock() < atol(argv[argc - 1]) * (CLOCKS_PER_SEC / 1000))
		for (volatile int i = 0; i < 100000; i++)
			;
	return 0;
}

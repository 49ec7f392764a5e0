/* phases PARSE SOLVE PRINT: spends so many milliseconds of CPU time in each. */
#include <stdlib.h>
#include <time.h>

#define PHASE(name)                                                                                \
	__attribute__((noinline, used)) static void name(const char *ms)                           \
	{                                                                                          \
		const clock_t end = clock() + strtol(ms, NULL, 10) * (CLOCKS_PER_SEC / 1000);      \
                                                                                                   \
		while (clock() < end)                                                              \
			for (volatile int i = 0; i < 200000; i++)                                  \
				;                                                                  \
	}

PHASE(parse)
PHASE(solve)
PHASE(print)

int main(int argc, char **argv)
{
	if (argc != 4)
		return 1;
	parse(argv[1]);
	solve(argv[2]);
	print(argv[3]);
	return 0;
}

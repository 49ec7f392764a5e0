/* inlined [ROUNDS]: most of its time goes to one line, which is inlined twice over. */
#include <stdlib.h>

#define INLINED __attribute__((always_inline)) static inline

static volatile unsigned long sink = 7;

INLINED unsigned long scramble(unsigned long value, unsigned long by)
{
	return ~0UL / (~0UL / (~0UL / (~0UL / (value | 1) + by) + by) + by); /* the hot line */
}

INLINED void stir(long rounds)
{
	for (long i = 0; i < rounds; i++)
		sink = scramble(sink, rounds); /* the inner call */
}

__attribute__((noinline)) void finish(void);
__attribute__((noinline)) void compute(long rounds);

void finish(void)
{
	sink = scramble(sink, 5);
}

void compute(long rounds)
{
	stir(rounds / 100); /* the cool call */
	stir(rounds);	    /* the hot call */
	finish();
	sink = 0;
}

int main(int argc, char **argv)
{
	compute(argc > 1 ? strtol(argv[1], NULL, 10) : 4000000);
	return 0;
}

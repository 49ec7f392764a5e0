/* regress STEADY CHANGING: does so many thousand steps of the same work in each of two functions.
 */
#include <stdint.h>
#include <stdlib.h>

/* Each has its own constant, so that the compiler does not merge them. */
#define WORK(name, constant)                                                                       \
	__attribute__((noinline)) static uint64_t name(uint64_t state, const char *thousands)      \
	{                                                                                          \
		for (long step = 1000 * strtol(thousands, NULL, 10); step > 0; step--)             \
			state = (state ^ state >> 29) * (constant) + 1;                            \
		return state;                                                                      \
	}

WORK(steady, UINT64_C(0xbf58476d1ce4e5b9))
WORK(changing, UINT64_C(0x94d049bb133111eb))

int main(int argc, char **argv)
{
	return argc != 3 || !changing(steady(1, argv[1]), argv[2]);
}

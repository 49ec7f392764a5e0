/* Spins below 80 KiB of frames that have no frame pointers, with pauses for the recorder. */
#include <unistd.h>

/* NOLINTNEXTLINE(*unknown-pragmas): the tests build this with GCC */
#pragma GCC optimize("omit-frame-pointer")

__attribute__((noinline)) static void spin(void)
{
	for (int round = 0; round < 8; round++) {
		for (volatile int i = 0; i < 3000000; i++)
			;
		usleep(200000);
	}
}

__attribute__((noinline)) static void descend(int depth)
{
	volatile char padding[2048];

	padding[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		spin();
	padding[1] = padding[0];
}

int main(void)
{
	descend(40);
	return 0;
}

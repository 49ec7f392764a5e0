/*
 * Stacks that the kernel's copy does not reach the end of, by the first argument: `deep`, `signal`
 * for an alternate stack, or `hole` for a buffer that is never used. Two callers take turns.
 */
#include <signal.h>
#include <time.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* static functions would be specialised */
#define KEEP __attribute__((noinline))
#define AFTER_CALL() __asm__ volatile("" ::: "memory")

static void (*volatile spin)(void);

KEEP void spin_left(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

KEEP void spin_right(void)
{
	for (volatile int i = 100000; i > 0; i--)
		;
}

KEEP void descend(int depth)
{
	volatile char padding[2048];

	padding[0] = 0;
	if (depth > 1)
		descend(depth - 1);
	else
		spin();
	padding[1] = padding[0];
}

KEEP void handler(int signal)
{
	spin();
	__asm__ volatile("" : : "r"(signal));
}

KEEP void with_hole(void)
{
	volatile char unused[40000];

	unused[0] = 0;
	spin();
	unused[1] = unused[0];
}

static inline __attribute__((always_inline)) void work(char mode)
{
	if (mode == 'd')
		descend(40);
	else if (mode == 's')
		raise(SIGUSR1);
	else
		with_hole();
	AFTER_CALL();
}

KEEP void left(char mode)
{
	spin = spin_left;
	work(mode);
}

KEEP void right(char mode)
{
	spin = spin_right;
	work(mode);
}

int main(int argc, char **argv)
{
	static char alternate[1 << 17];
	const time_t start = time(NULL);

	sigaltstack(&(stack_t){ .ss_sp = alternate, .ss_size = sizeof(alternate) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	/* By the wall clock too, so that the recorder has had its turn on a busy machine. */
	while (argc > 1 && (clock() < CLOCKS_PER_SEC / 2 || time(NULL) < start + 2)) {
		left(argv[1][0]);
		right(argv[1][0]);
	}
	return 0;
}

/* Ways for a stack not to reach main, chosen by the first argument. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* static functions would be specialised */
#define KEEP __attribute__((noinline))

KEEP void spin(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
		for (volatile int i = 0; i < 1000000; i++)
			;
}

KEEP void descend(int kilobytes)
{
	volatile char padding[1024];

	padding[0] = 0;
	if (kilobytes)
		descend(kilobytes - 1);
	else
		spin();
	padding[1] = padding[0];
}

KEEP void handler(int signal)
{
	descend(0);
	__asm__ volatile("" : : "r"(signal));
}

/* Unlike raise, it has a frame pointer when the signal comes. */
KEEP void trapping(void)
{
	clock();
#ifdef __x86_64__
	__asm__ volatile("int3");
#else
	raise(SIGTRAP);
#endif
}

/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes) */
KEEP __attribute__((optimize("omit-frame-pointer"))) void without_pointer(void)
{
	descend(80);
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	const stack_t stack = { .ss_sp = malloc(1 << 17), .ss_size = 1 << 17 };
	ucontext_t home, away;

	sigaltstack(&stack, NULL);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	if (argc > 1 && strcmp(argv[1], "signal") == 0) {
		raise(SIGTRAP);
	} else if (argc > 1 && strcmp(argv[1], "trap") == 0) {
		trapping();
	} else if (argc > 1 && strcmp(argv[1], "gap") == 0) {
		without_pointer();
	} else if (argc > 1 && strcmp(argv[1], "fiber") == 0) {
		getcontext(&away);
		away.uc_stack = stack;
		away.uc_link = &home;
		makecontext(&away, spin, 0);
		swapcontext(&home, &away);
	} else {
		descend(argc > 1 ? atoi(argv[1]) : 0);
	}
	return 0;
}

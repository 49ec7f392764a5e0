/* The ways in which an optimized function can end. Build it with -O2. */
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <ucontext.h>

#include "timed.h"

static volatile int sink;

APART static void recursive(int depth) /* NOLINT(misc-no-recursion) */
{
	mark();
	if (depth)
		TIMED("recursive", recursive(depth - 1));
	mark();
	sink++;
}

APART static void finish(void)
{
	mark();
	sink++;
}

APART static void tail_call(void)
{
	mark();
	finish();
}

static void pong(int left);

APART static void ping(int left) /* NOLINT(misc-no-recursion) */
{
	mark();
	if (left)
		pong(left - 1);
}

APART static void pong(int left) /* NOLINT(misc-no-recursion) */
{
	mark();
	ping(left);
}

static int compare(const void *a, const void *b)
{
	mark();
	return *(const int *)a - *(const int *)b;
}

APART static void into_library(void)
{
	static int numbers[] = { 2, 1, 3 };

	mark();
	qsort(numbers, 3, sizeof(*numbers), compare);
}

APART static __attribute__((cold)) void rarely(void)
{
	mark();
	sink++;
}

APART static int with_cold_part(int rare)
{
	mark();
	if (rare) {
		rarely();
		return sink * 3;
	}
	return sink;
}

APART static int with_switch(int choice)
{
	switch (choice) {
	case 0:
		mark();
		return sink + 1;
	case 1:
		sink = 5;
		mark();
		return 7;
	case 2:
		sink *= 3;
		finish();
		return sink;
	case 3:
		rarely();
		return sink / 3;
	case 4:
		sink ^= 9;
		mark();
		return sink - 2;
	default:
		finish();
		return 0;
	}
}

static jmp_buf landing;

/* The innermost calls jump out to the one at depth 2. */
APART static void jumps_out(int depth) /* NOLINT(misc-no-recursion) */
{
	mark();
	if (!depth)
		longjmp(landing, 1);
	if (depth != 2 || !setjmp(landing))
		jumps_out(depth - 1);
	mark();
	sink++;
}

static ucontext_t contexts[2];

APART static void yields(int self)
{
	mark();
	swapcontext(&contexts[self], &contexts[!self]);
	mark();
	sink++;
}

static void coroutine(void)
{
	TIMED("yields", yields(1));
}

/* Their calls overlap, and neither is within the other. */
static void run_coroutines(void)
{
	static char stack[1 << 16];

	getcontext(&contexts[1]);
	contexts[1].uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	contexts[1].uc_link = &contexts[0];
	makecontext(&contexts[1], coroutine, 0);
	TIMED("yields", yields(0));
	swapcontext(&contexts[0], &contexts[1]);
}

/* `loops` starts with its loop, `vector_first` with what may not be probed. */
void loops(long turns, void (*then)(void)), vector_first(void), has_data(void);
#if defined(__x86_64__)
__asm__(".text; .globl loops, vector_first, has_data\n"
	".type loops, @function; loops: dec %rdi; jnz loops; push %rsi; call *%rsi; pop %rsi; ret\n"
	".size loops, .-loops\n"
	".type vector_first, @function; vector_first: vzeroupper; jmp finish\n"
	".size vector_first, .-vector_first\n"
	".type has_data, @function; has_data: mov 1f(%rip), %eax; ret; 1: .long 0xc3c3c3c3\n"
	".size has_data, .-has_data\n");
#else
__asm__(".text; .globl loops, vector_first\n"
	".type loops, %function; loops: subs x0, x0, 1; b.ne loops; str x30, [sp, -16]!; blr x1\n"
	"ldr x30, [sp], 16; ret; .size loops, .-loops\n"
	".type vector_first, %function; vector_first: mrs x0, tpidr_el0; b finish\n"
	".size vector_first, .-vector_first\n");
#endif

static void *in_thread(void *unused)
{
	for (int i = 0; i < 20; i++)
		TIMED("recursive", recursive(i % 4));
	return unused;
}

int main(void)
{
	void (*volatile by_pointer[])(void) = { tail_call, finish, into_library };
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, in_thread, NULL);
	for (int i = 0; i < 6; i++) {
		TIMED("tail_call", by_pointer[0]());
		by_pointer[1]();
		TIMED("ping", ping(i));
		TIMED("into_library", into_library());
		TIMED("with_cold_part", sink = with_cold_part(i % 2));
		TIMED("with_switch", sink = with_switch(i));
		TIMED("jumps_out", jumps_out(2));
		TIMED("loops", loops(i + 1, mark));
		TIMED("vector_first", vector_first());
	}
	by_pointer[2]();
	run_coroutines();
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

/* Threads that block for ever in frames of many shapes, each named after its shape. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* static functions would be specialised */
#define KEEP __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile int zero, small = 16, large = 4000;

KEEP void plain(void)
{
	pause();
	USE(0);
}

KEEP void leaf_call(void)
{
	syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
	USE(0);
}

KEEP void recursive(int depth)
{
	if (depth)
		recursive(depth - 1);
	else
		pause();
	USE(0);
}

KEEP void buffered(int block)
{
	char buffer[3000];

	USE(buffer);
	if (block)
		pause();
	USE(buffer);
}

KEEP void allocating(int size)
{
	char *buffer = alloca(size);

	USE(buffer);
	if (size == large)
		pause();
	USE(buffer);
}

KEEP void aligned(void)
{
	_Alignas(64) char buffer[100];

	USE(buffer);
	pause();
	USE(buffer);
}

/* It leaves frames on the stack that have called the same functions. */
KEEP void stale(int depth)
{
	char padding[200];

	USE(padding);
	if (depth)
		stale(depth - 1);
	allocating(small);
	buffered(zero);
	USE(padding);
}

KEEP void by_pointer(void)
{
	pause();
	USE(0);
}

/* Its stack is just as if `middle` had called it again, so its caller cannot be known. */
KEEP void ambiguous(int size)
{
	char *buffer = alloca(size);

	USE(buffer);
	if (size == large)
		pause();
	USE(buffer);
}

KEEP void middle(int size)
{
	char padding[500];

	(void)size;
	USE(padding);
	ambiguous(small);
	USE(padding);
}

KEEP void dispatch(void)
{
	static void (*volatile const handlers[])(int) = { middle, ambiguous };

	for (int i = 0; i < small / 8; i++)
		/* NOLINTNEXTLINE(*CallAndMessage): `small` stays 16 */
		handlers[i](large);
}

KEEP void handler(int signal)
{
	pause();
	USE(signal);
}

static const char *const shapes[] = { "plain",	    "leaf_call",  "recursive",
				      "buffered",   "allocating", "aligned",
				      "by_pointer", "ambiguous",  "handler" };

KEEP void serve(long shape)
{
	static void (*volatile pointer)(void) = by_pointer;

	prctl(PR_SET_NAME, shapes[shape]);
	stale(small / 4);
	if (shape == 0)
		plain();
	if (shape == 1)
		leaf_call();
	if (shape == 2)
		recursive(small / 8);
	if (shape == 3)
		buffered(small);
	if (shape == 4)
		allocating(large);
	if (shape == 5)
		aligned();
	if (shape == 6)
		pointer();
	if (shape == 7)
		dispatch();
	raise(SIGUSR1);
	USE(0);
}

KEEP void *start(void *shape)
{
	serve((long)shape);
	USE(0);
	return NULL;
}

int main(void)
{
	char *buffer = alloca(large);
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGUSR1, handler);
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		pthread_create(&thread, NULL, start, (void *)i);
	puts("ok");
	fflush(stdout);
	USE(buffer);
	pause();
	USE(buffer);
	return 0;
}

/* For stepper.c: passes once through each kind of frame that an unwinder must know. */
#include <alloca.h>
#include <sched.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

/* `used` keeps the compiler from making copies under other names. */
#define FRAME __attribute__((noinline, used))
/* Keeps a call from becoming a jump. */
#define AFTER_CALL() __asm__ volatile("" ::: "memory")

static volatile int sink;

FRAME static void leaf(const volatile void *pointer)
{
	sink += pointer != NULL;
}

/* Its frame is found through a register, and at times an expression. */
FRAME static void realigned(int size)
{
	_Alignas(64) char aligned[64];

	leaf(aligned);
	leaf(alloca(size));
	AFTER_CALL();
}

FRAME static void lazily_bound(void)
{
	sink += getppid();
}

FRAME static void in_vdso(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	AFTER_CALL();
}

static int child(void *unused)
{
	return unused != NULL;
}

FRAME static void cloning(void)
{
	_Alignas(16) static char stack[4096];

	clone(child, stack + sizeof(stack), 0, NULL);
	AFTER_CALL();
}

FRAME static void handler(int signal)
{
	leaf(&signal);
	AFTER_CALL();
}

FRAME static void interrupted(pid_t pid)
{
	kill(pid, SIGUSR1);
	AFTER_CALL();
}

/* Its caller's return address is past the caller's end. */
FRAME __attribute__((noreturn)) static void never_returns(pid_t pid)
{
	for (;;)
		kill(pid, SIGSTOP);
}

FRAME static void ends_in_call(pid_t pid)
{
	never_returns(pid);
}

int main(void)
{
	pid_t pid = getpid();

	signal(SIGUSR1, handler);
	kill(pid, SIGSTOP);
	realigned(sink + 100);
	lazily_bound();
	in_vdso();
	cloning();
	interrupted(pid);
	ends_in_call(pid);
}

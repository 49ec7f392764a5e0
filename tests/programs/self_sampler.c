/*
 * Link this into an AArch64 program to have it write a recording of itself to standard output.
 * That works under qemu-user, which has neither perf events nor ptrace.
 */
#ifdef __aarch64__
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "raw_stacks.h"

static const char *stack_top;

static void take_sample(int signal, siginfo_t *info, void *context)
{
	struct user_regs_struct regs;

	memcpy(&regs, ((ucontext_t *)context)->uc_mcontext.regs, sizeof(regs));

	size_t used = (size_t)(stack_top - (const char *)regs.sp);

	put_sample(getpid(), &regs, (const void *)regs.sp, used < STACK_BYTES ? used : STACK_BYTES);
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
	const struct timeval tick = { .tv_usec = 1000 };

	stack_top = (const char *)argv;
	put_start(getpid());
	sigaction(SIGPROF,
		  &(struct sigaction){ .sa_sigaction = take_sample, .sa_flags = SA_SIGINFO }, NULL);
	setitimer(ITIMER_PROF, &(struct itimerval){ tick, tick }, NULL);
}

__attribute__((destructor)) static void stop(void)
{
	signal(SIGPROF, SIG_IGN);
}
#endif

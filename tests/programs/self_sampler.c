/*
 * Link or preload this into an AArch64 program with one thread, to have it write a recording of
 * itself to standard output.
 * That works under qemu-user, which has neither perf events nor ptrace.
 */
#ifdef __aarch64__
#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "raw_stacks.h"

#ifndef PERIOD_US
#define PERIOD_US 3000
#endif

static const char *stack_top;

/* By the wall clock: on a busy machine the ticks that drive CPU timers can miss a process. */
static void ask_for_sample(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = PERIOD_US }, NULL);
}

static void take_sample(int signal, siginfo_t *info, void *context)
{
	struct user_regs_struct regs;

	memcpy(&regs, ((ucontext_t *)context)->uc_mcontext.regs, sizeof(regs));

	size_t used = (size_t)(stack_top - (const char *)regs.sp);

	put_sample(getpid(), &regs, (const void *)regs.sp, used < STACK_BYTES ? used : STACK_BYTES);
	ask_for_sample();
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
	stack_top = (const char *)argv;
	put_start(getpid());
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_sigaction = take_sample,
				       .sa_flags = SA_SIGINFO | SA_RESTART },
		  NULL);
	ask_for_sample();
}

__attribute__((destructor)) static void stop(void)
{
	signal(SIGALRM, SIG_IGN);
}
#endif

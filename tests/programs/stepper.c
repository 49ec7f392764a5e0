/*
 * stepper PROGRAM: single-step it from its first SIGSTOP to its second, and write a recording in
 * perf's pipe form, with a raw stack for every instruction, to standard output.
 */
#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "raw_stacks.h"

static void take_sample(pid_t pid, int memory)
{
	static char stack[STACK_BYTES];
	struct user_regs_struct regs = { 0 };

	ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){ &regs, sizeof(regs) });
	put_sample(pid, &regs, stack, (size_t)pread(memory, stack, sizeof(stack), (off_t)regs.SP));
}

/* Returns the signal that it stops with. */
static int resume(pid_t pid, int request, int signal)
{
	int status = 0;

	ptrace(request, pid, NULL, (long)signal);
	if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
		exit(1);
	return WSTOPSIG(status);
}

int main(int argc, char **argv)
{
	char path[64];
	pid_t pid = argc > 1 ? fork() : -1;

	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execve(argv[1], argv + 1, (char *[]){ NULL });
		_exit(1);
	}
	if (pid < 0 || waitpid(pid, NULL, 0) < 0 || resume(pid, PTRACE_CONT, 0) != SIGSTOP)
		return 1;
	snprintf(path, sizeof(path), "/proc/%d/mem", pid);

	int memory = open(path, O_RDONLY);

	put_start(pid);
	for (int signal = SIGTRAP; signal != SIGSTOP;) {
		take_sample(pid, memory);
		signal = resume(pid, PTRACE_SINGLESTEP, signal == SIGTRAP ? 0 : signal);
	}
	return kill(pid, SIGKILL);
}

/*
 * stepper PROGRAM: single-step it from its first SIGSTOP to its second, and write a recording in
 * perf's pipe form, with a raw stack for every instruction, to standard output.
 */
#include <elf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECORD_ATTR 64
#define STACK_BYTES 32768

#ifdef __x86_64__
#define REGISTER_MASK 0xff01ff
#define SAMPLED(r)                                                                                 \
	{                                                                                          \
		(r).rax, (r).rbx, (r).rcx, (r).rdx, (r).rsi, (r).rdi, (r).rbp, (r).rsp, (r).rip,   \
			(r).r8, (r).r9, (r).r10, (r).r11, (r).r12, (r).r13, (r).r14, (r).r15       \
	}
#define PC rip
#define SP rsp
#else
#define REGISTER_MASK 0x1ffffffff
#define PC pc
#define SP sp
#endif

static void put(const void *bytes, size_t size)
{
	fwrite(bytes, 1, size, stdout);
}

static void put_header(uint32_t type, size_t size)
{
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER, sizeof(header) + size };

	put(&header, sizeof(header));
}

static void put_start(void)
{
	const uint64_t header_size = 16;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.exclude_callchain_user = 1,
		.sample_regs_user = REGISTER_MASK,
		.sample_stack_user = STACK_BYTES,
	};

	put("PERFILE2", 8);
	put(&header_size, sizeof(header_size));
	put_header(RECORD_ATTR, sizeof(attr));
	put(&attr, sizeof(attr));
}

static void put_maps(pid_t pid)
{
	char line[1024], access[5];

	snprintf(line, sizeof(line), "/proc/%d/maps", pid);

	FILE *maps = fopen(line, "r");

	while (maps && fgets(line, sizeof(line), maps)) {
		struct {
			pid_t pid, tid;
			uint64_t start, size, offset;
			char path[1024];
		} map = { pid, pid };

		/* NOLINTNEXTLINE(cert-err34-c) */
		sscanf(line, "%lx-%lx %4s %lx %*s %*s %1023[^\n]", &map.start, &map.size, access,
		       &map.offset, map.path);
		map.size -= map.start;
		if (access[2] == 'x') {
			put_header(PERF_RECORD_MMAP, sizeof(map));
			put(&map, sizeof(map));
		}
	}
	if (maps)
		fclose(maps);
}

static void put_sample(pid_t pid, int memory)
{
	static char stack[STACK_BYTES];
	struct user_regs_struct regs = { 0 };

	ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){ &regs, sizeof(regs) });

	struct {
		uint64_t ip;
		pid_t pid, tid;
		uint64_t callchain_depth, abi;
	} head = { regs.PC, pid, pid, 0, PERF_SAMPLE_REGS_ABI_64 };
	size_t register_bytes = 8 * (size_t)__builtin_popcountll(REGISTER_MASK);
	ssize_t copied = pread(memory, stack, sizeof(stack), (off_t)regs.SP);
	uint64_t size = (uint64_t)copied & ~7U;

	put_header(PERF_RECORD_SAMPLE, sizeof(head) + register_bytes + size + 2 * sizeof(size));
	put(&head, sizeof(head));
#ifdef SAMPLED
	put((uint64_t[])SAMPLED(regs), register_bytes);
#else
	put(&regs, register_bytes);
#endif
	put(&size, sizeof(size));
	put(stack, size);
	put(&size, sizeof(size));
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

	put_start();
	put_maps(pid);
	for (int signal = SIGTRAP; signal != SIGSTOP;) {
		put_sample(pid, memory);
		signal = resume(pid, PTRACE_SINGLESTEP, signal == SIGTRAP ? 0 : signal);
	}
	return kill(pid, SIGKILL);
}

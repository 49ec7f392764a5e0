/* Writes a recording in perf's pipe form, with raw stacks, to standard output. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/user.h>
#include <sys/utsname.h>
#include <unistd.h>

#define RECORD_ATTR 64
#define RECORD_FEATURE 80
#define FEATURE_HOSTNAME 3
#define FEATURE_OS_RELEASE 4
#define FEATURE_ARCH 6
#define STACK_BYTES 32768

#ifdef __x86_64__
#define REGISTER_MASK 0xff01ff
#define SAMPLED(r)                                                                                 \
	{                                                                                          \
		(r)->rax, (r)->rbx, (r)->rcx, (r)->rdx, (r)->rsi, (r)->rdi, (r)->rbp, (r)->rsp,    \
			(r)->rip, (r)->r8, (r)->r9, (r)->r10, (r)->r11, (r)->r12, (r)->r13,        \
			(r)->r14, (r)->r15                                                         \
	}
#define PC rip
#define SP rsp
#else
#define REGISTER_MASK 0x1ffffffff
#define PC pc
#define SP sp
#endif

static FILE *recording;

static void put(const void *bytes, size_t size)
{
	fwrite(bytes, 1, size, recording);
}

static void put_header(uint32_t type, size_t size)
{
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER, sizeof(header) + size };

	put(&header, sizeof(header));
}

static void put_feature(uint64_t id, const char *text)
{
	struct {
		uint64_t id;
		uint32_t length;
		char text[68];
	} feature = { id, sizeof(feature.text), "" };

	snprintf(feature.text, sizeof(feature.text), "%s", text);
	put_header(RECORD_FEATURE, sizeof(feature));
	put(&feature, sizeof(feature));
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
		} map = { .pid = pid, .tid = pid };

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

static void put_start(pid_t pid)
{
	const uint64_t header_size = 16;
	struct utsname host;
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

	/* What the program itself prints goes to standard error. */
	recording = fdopen(dup(STDOUT_FILENO), "w");
	dup2(STDERR_FILENO, STDOUT_FILENO);
	put("PERFILE2", 8);
	put(&header_size, sizeof(header_size));
	put_header(RECORD_ATTR, sizeof(attr));
	put(&attr, sizeof(attr));
	uname(&host);
	put_feature(FEATURE_HOSTNAME, host.nodename);
	put_feature(FEATURE_OS_RELEASE, host.release);
	put_feature(FEATURE_ARCH, host.machine);
	put_maps(pid);
}

static void put_sample(pid_t pid, const struct user_regs_struct *regs, const void *stack,
		       size_t copied)
{
	struct {
		uint64_t ip;
		pid_t pid, tid;
		uint64_t callchain_depth, abi;
	} head = { regs->PC, pid, pid, 0, PERF_SAMPLE_REGS_ABI_64 };
	size_t register_bytes = 8 * (size_t)__builtin_popcountll(REGISTER_MASK);
	uint64_t size = copied & ~7U;

	put_header(PERF_RECORD_SAMPLE, sizeof(head) + register_bytes + size + 2 * sizeof(size));
	put(&head, sizeof(head));
#ifdef SAMPLED
	put((uint64_t[])SAMPLED(regs), register_bytes);
#else
	put(regs, register_bytes);
#endif
	put(&size, sizeof(size));
	put(stack, size);
	put(&size, sizeof(size));
}

/*
 * confined HOW COMMAND...: runs the command as a container might.
 *
 * HOW is "seccomp", behind a filter that refuses perf_event_open; "bare", as root without
 * capabilities; "perfmon", as user 1000 with CAP_PERFMON alone; or "service", as that user with
 * the capabilities of packaging/tacho.service.
 */
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool add_filter(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(steps) / sizeof(*steps), steps };

	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

#define BIT(capability) (1ULL << (capability))
#define SERVICE                                                                                    \
	(BIT(CAP_PERFMON) | BIT(CAP_BPF) | BIT(CAP_SYS_PTRACE) | BIT(CAP_DAC_READ_SEARCH) |        \
	 BIT(CAP_SYSLOG))

static bool keep_only(unsigned long long kept)
{
	const unsigned low = (unsigned)kept, high = (unsigned)(kept >> 32);
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[] = { { low, low, low }, { high, high, high } };

	if (prctl(PR_SET_KEEPCAPS, 1) != 0 || setuid(1000) != 0 ||
	    syscall(SYS_capset, &header, sets) != 0)
		return false;
	for (int i = 0; i <= CAP_LAST_CAP; i++)
		if (kept & BIT(i) && prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, i, 0, 0) != 0)
			return false;
	return true;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	if (strcmp(argv[1], "seccomp") == 0 ? add_filter()
	    : strcmp(argv[1], "bare") == 0
		    ? prctl(PR_SET_SECUREBITS, SECBIT_NOROOT) == 0
		    : keep_only(strcmp(argv[1], "service") ? BIT(CAP_PERFMON) : SERVICE))
		execvp(argv[2], argv + 2);
	perror("confined");
	return 2;
}

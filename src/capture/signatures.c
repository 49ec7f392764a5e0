#include "capture/signatures.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "capture/call_arguments.h"
#include "format/syscalls.h"

static_assert(TACHO_CALL_NUMBERS == TACHO_SYSCALL_LIMIT, "every named call can have a signature");

#define OPERAND(kind, at) .operand = TACHO_OPERAND_##kind, .operand_at = (at)
#define OPERANDS(kind, at, second) OPERAND(kind, at), .second_at = (second)
#define TIMEOUT(form, at) .timeout = TACHO_TIMEOUT_##form, .timeout_at = (at)

static const struct {
	struct tacho_call_signature signature;
	const char *names;
} calls[] = {
	{ { OPERAND(DESCRIPTOR, 0) },
	  "read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 fsync fdatasync "
	  "syncfs sync_file_range fallocate ftruncate fadvise64 readahead lseek flock fcntl ioctl "
	  "fstat fstatfs fchmod fchown fgetxattr fsetxattr getdents getdents64 vmsplice accept "
	  "accept4 connect shutdown sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg io_uring_enter "
	  "io_uring_register bind listen getsockopt setsockopt flistxattr fremovexattr fchdir "
	  "epoll_ctl mq_timedsend mq_timedreceive finit_module" },
	{ { OPERANDS(TRANSFER, 1, 0) }, "sendfile" },
	{ { OPERANDS(TRANSFER, 0, 1) }, "tee" },
	{ { OPERANDS(TRANSFER, 0, 2) }, "splice copy_file_range" },
	{ { OPERAND(PATH, 0) },
	  "open creat stat lstat statfs access readlink unlink rename link mkdir rmdir truncate "
	  "chmod chown chdir execve lchown mknod utime utimes getxattr lgetxattr setxattr lsetxattr "
	  "listxattr llistxattr removexattr lremovexattr" },
	{ { OPERAND(PATH, 1) }, "symlink inotify_add_watch" },
	{ { OPERANDS(PATH_AT, 2, 1) }, "symlinkat" },
	{ { OPERANDS(PATH_AT, 1, 0) },
	  "openat openat2 newfstatat statx faccessat faccessat2 readlinkat unlinkat renameat "
	  "renameat2 linkat mkdirat fchmodat fchownat utimensat fchmodat2 mknodat futimesat" },
	{ { OPERAND(POLLED, 0), TIMEOUT(MILLISECONDS, 2) }, "poll" },
	{ { OPERAND(POLLED, 0), TIMEOUT(TIMESPEC, 2) }, "ppoll" },
	{ { OPERAND(DESCRIPTOR, 0), TIMEOUT(MILLISECONDS, 3) }, "epoll_wait epoll_pwait" },
	{ { OPERAND(DESCRIPTOR, 0), TIMEOUT(TIMESPEC, 3) }, "epoll_pwait2" },
	{ { OPERAND(FUTEX, 0), TIMEOUT(OF_FUTEX, 3) }, "futex" },
	{ { OPERAND(FUTEX, 0) }, "futex_wait" },
	{ { OPERAND(CHILD, 0) }, "wait4" },
	{ { OPERAND(CHILD_ID, 1) }, "waitid" },
	{ { OPERAND(NEW_CHILD, 0) }, "vfork" },
	{ { TIMEOUT(TIMESPEC, 0) }, "nanosleep" },
	{ { TIMEOUT(OF_CLOCK, 2) }, "clock_nanosleep" },
	{ { TIMEOUT(TIMESPEC, 2) }, "rt_sigtimedwait" },
	{ { TIMEOUT(TIMESPEC, 3) }, "semtimedop" },
	{ { TIMEOUT(TIMESPEC, 4) }, "io_getevents io_pgetevents" },
	{ { OPERAND(SELECTED, 0), TIMEOUT(TIMESPEC, 4) }, "pselect6" },
	{ { OPERAND(SELECTED, 0), TIMEOUT(TIMEVAL, 4) }, "select" },
};

void tacho_call_signatures(struct tacho_call_signature *out)
{
	struct utsname host;
	const struct tacho_syscalls *syscalls =
		sizeof(void *) == 8 && uname(&host) == 0 ? tacho_syscalls_find(host.machine) : NULL;

	memset(out, 0, TACHO_CALL_NUMBERS * sizeof(*out));
	for (size_t i = 0; i < TACHO_COUNT(calls); i++) {
		for (const char *at = calls[i].names; *at; at += strspn(at, " ")) {
			const size_t length = strcspn(at, " ");
			char name[32];

			snprintf(name, sizeof(name), "%.*s", (int)length, at);

			const int number = tacho_syscall_number(syscalls, name);
			if (number >= 0)
				out[number] = calls[i].signature;
			at += length;
		}
	}
}

TACHO_WAIT_INLINE bool tacho_wait_call_fetch(int tid, uint64_t address, void *out, uint32_t size)
{
	return tacho_proc_read_memory(tid, address, out, size) == size;
}

static void read_path(pid_t tid, uint64_t address, struct tacho_open_file *out)
{
	const size_t size = tacho_proc_read_memory(tid, address, out->text, sizeof(out->text));

	out->length = (uint16_t)strnlen(out->text, size);
	if (out->length < size || !address)
		out->kind = TACHO_OPEN_FILE;
}

void tacho_wait_call_read(const struct tacho_call_signature *signatures, pid_t pid, pid_t tid,
			  const struct tacho_blocked_call *blocked, struct tacho_wait_call *out,
			  struct tacho_open_file *out_file, struct tacho_open_file *out_second)
{
	*out = (struct tacho_wait_call){ .number = TACHO_CALL_UNKNOWN,
					 .timeout_clock = TACHO_TIMEOUT_ABSENT };
	*out_file = *out_second = (struct tacho_open_file){ 0 };
	/* A 32-bit program numbers its calls differently. */
	if ((blocked->sp | blocked->ip) <= UINT32_MAX)
		return;
	out->number = TACHO_MAX(blocked->number, TACHO_CALL_PAGE_FAULT);
	if (out->number < 0 || out->number >= TACHO_CALL_NUMBERS)
		return;
	tacho_wait_call_operand(tid, signatures[out->number], blocked->arguments, out);
	tacho_wait_call_timeout(tid, signatures[out->number], blocked->arguments, out);
	if (out->operand == TACHO_OPERAND_DESCRIPTOR || out->operand == TACHO_OPERAND_TRANSFER)
		tacho_open_file_read(pid, tid, (int)out->value, out_file);
	else if (out->operand == TACHO_OPERAND_PATH)
		read_path(tid, out->value, out_file);
	if (!tacho_wait_call_has_second(out, out_file))
		return;
	if (out->second_fd != TACHO_WORKING_DIRECTORY)
		tacho_open_file_read(pid, tid, out->second_fd, out_second);
	else if (tacho_proc_is_single_threaded(pid)) /* or another may have called chdir since */
		tacho_open_file_read_directory(pid, out_second);
}

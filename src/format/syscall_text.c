/* The numbers here are those of the recorded machine: the same on x86 and AArch64, unless noted. */
#include "format/syscall_text.h"

#include <errno.h>
#include <inttypes.h>

#include "base/os_names.h"

#define CWD (-100)
#define CREATES (0x40 | 0x400000) /* O_CREAT, __O_TMPFILE */
#define ANONYMOUS 0x20
#define FIRST_RESTART 512

/*
 * The bits of `mask` are a number, and `numbers` has their names from 0 up. `bits` has those of the
 * others, from bit 0 up. A space ends each name, and "-" stands for none.
 */
struct argument_spelling {
	uint32_t mask;
	const char *numbers, *bits;
};

#define OPEN_BITS(from_14_to_17)                                                                   \
	"- - - - - - CREAT EXCL NOCTTY TRUNC APPEND NONBLOCK DSYNC ASYNC " from_14_to_17           \
	" NOATIME CLOEXEC SYNC PATH TMPFILE"
#define FD_BITS "- - - - - - - - - - - NONBLOCK - - - - - - - CLOEXEC"
#define OPEN_MODES "RDONLY WRONLY RDWR"

static const struct argument_spelling arm_open = {
	3, OPEN_MODES, OPEN_BITS("DIRECTORY NOFOLLOW DIRECT LARGEFILE")
};

static const struct argument_spelling spellings[TACHO_ARGUMENT_KIND_COUNT] = {
	[TACHO_ARGUMENT_FLAGS] = { .bits = "" },
	[TACHO_ARGUMENT_OPEN] = { 3, OPEN_MODES, OPEN_BITS("DIRECT LARGEFILE DIRECTORY NOFOLLOW") },
	[TACHO_ARGUMENT_FD_FLAGS] = { .bits = FD_BITS },
	[TACHO_ARGUMENT_AT] = { .bits = "- - - - - - - - SYMLINK_NOFOLLOW - SYMLINK_FOLLOW "
					"NO_AUTOMOUNT EMPTY_PATH" },
	[TACHO_ARGUMENT_ACCESS] = { 7, "F X W WX R RX RW RWX", "" },
	[TACHO_ARGUMENT_WHENCE] = { UINT32_MAX, .numbers = "SET CUR END DATA HOLE" },
	[TACHO_ARGUMENT_FCNTL] = { UINT32_MAX, .numbers =
						       "DUPFD GETFD SETFD GETFL SETFL GETLK SETLK "
						       "SETLKW SETOWN GETOWN SETSIG GETSIG" },
	[TACHO_ARGUMENT_PROT] = { .bits = "READ WRITE EXEC" },
	[TACHO_ARGUMENT_MAP] = { 3, "- SHARED PRIVATE SHARED_VALIDATE",
				 "- - - - FIXED ANONYMOUS 32BIT - GROWSDOWN - - DENYWRITE EXECUTABLE "
				 "LOCKED NORESERVE POPULATE NONBLOCK STACK HUGETLB SYNC "
				 "FIXED_NOREPLACE" },
	[TACHO_ARGUMENT_MADVISE] = { UINT32_MAX,
				     .numbers =
					     "NORMAL RANDOM SEQUENTIAL WILLNEED DONTNEED - - - FREE "
					     "REMOVE DONTFORK DOFORK MERGEABLE UNMERGEABLE HUGEPAGE "
					     "NOHUGEPAGE DONTDUMP DODUMP WIPEONFORK KEEPONFORK COLD "
					     "PAGEOUT POPULATE_READ POPULATE_WRITE" },
	[TACHO_ARGUMENT_FUTEX] = { 0x7f,
				   "WAIT WAKE FD REQUEUE CMP_REQUEUE WAKE_OP LOCK_PI UNLOCK_PI "
				   "TRYLOCK_PI WAIT_BITSET WAKE_BITSET WAIT_REQUEUE_PI CMP_REQUEUE_PI "
				   "LOCK_PI2",
				   "- - - - - - - PRIVATE_FLAG CLOCK_REALTIME" },
	[TACHO_ARGUMENT_CLONE] = { .bits = "- - - - - - - - VM FS FILES SIGHAND PIDFD PTRACE VFORK "
					   "PARENT THREAD NEWNS SYSVSEM SETTLS PARENT_SETTID "
					   "CHILD_CLEARTID DETACHED UNTRACED CHILD_SETTID NEWCGROUP "
					   "NEWUTS NEWIPC NEWUSER NEWPID NEWNET IO" },
	[TACHO_ARGUMENT_WAIT] = { .bits = "NOHANG UNTRACED EXITED CONTINUED" },
	[TACHO_ARGUMENT_SIGNAL] = { UINT32_MAX,
				    .numbers =
					    "- HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV "
					    "USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP TTIN "
					    "TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS" },
	[TACHO_ARGUMENT_SIGMASK] = { UINT32_MAX, .numbers = "BLOCK UNBLOCK SETMASK" },
	[TACHO_ARGUMENT_CLOCK] = { UINT32_MAX,
				   .numbers =
					   "REALTIME MONOTONIC PROCESS_CPUTIME_ID THREAD_CPUTIME_ID "
					   "MONOTONIC_RAW REALTIME_COARSE MONOTONIC_COARSE BOOTTIME "
					   "REALTIME_ALARM BOOTTIME_ALARM - TAI" },
	[TACHO_ARGUMENT_RESOURCE] = { UINT32_MAX,
				      .numbers =
					      "CPU FSIZE DATA STACK CORE RSS NPROC NOFILE MEMLOCK AS "
					      "LOCKS SIGPENDING MSGQUEUE NICE RTPRIO RTTIME" },
	[TACHO_ARGUMENT_FAMILY] = { UINT32_MAX, .numbers =
							"UNSPEC LOCAL INET - - - - - - - INET6 - - "
							"- - - NETLINK PACKET" },
	[TACHO_ARGUMENT_SOCKET] = { 0xf, "- STREAM DGRAM RAW RDM SEQPACKET", FD_BITS },
	[TACHO_ARGUMENT_MESSAGE] = { .bits = "OOB PEEK DONTROUTE CTRUNC - TRUNC DONTWAIT EOR WAITALL "
					     "- - CONFIRM - ERRQUEUE NOSIGNAL MORE WAITFORONE" },
	[TACHO_ARGUMENT_EPOLL] = { UINT32_MAX, .numbers = "- ADD DEL MOD" },
};

/* False if the list has no name at this index. */
static bool add_word(struct tacho_text *out, const char *joint, const char *list, uint32_t index)
{
	for (; index && *list; index--) {
		list += strcspn(list, " ");
		list += *list == ' ';
	}
	if (!*list || *list == '-')
		return false;
	tacho_text_add(out, joint);
	tacho_text_append(out, list, strcspn(list, " "));
	return true;
}

static void add_spelled(struct tacho_text *out, const struct argument_spelling *spelling,
			uint32_t value)
{
	const size_t start = out->length;
	uint32_t left = value & ~spelling->mask;

	if (spelling->numbers && !add_word(out, "", spelling->numbers, value & spelling->mask))
		tacho_text_printf(out, "%d", (int32_t)(value & spelling->mask));
	for (uint32_t bits = left; bits; bits &= bits - 1)
		if (add_word(out, out->length > start ? "|" : "", spelling->bits,
			     (uint32_t)__builtin_ctz(bits)))
			left &= ~(bits & -bits);
	if (left)
		tacho_text_printf(out, "%s%#x", out->length > start ? "|" : "", left);
}

/* Neither a path's quotes nor its brackets can be taken for the end of it. */
static void add_path(struct tacho_text *out, char open, const char *path, char close)
{
	TACHO_LOCAL(tacho_text) escaped = { 0 };

	tacho_text_char(out, open);
	for (; *path; path++) {
		if (*path == close || *path == '\\')
			tacho_text_char(&escaped, '\\');
		tacho_text_char(&escaped, *path);
	}
	tacho_text_name(out, tacho_text_string(&escaped));
	tacho_text_char(out, close);
	out->failed |= escaped.failed;
}

static void add_signed(struct tacho_text *out, int64_t value)
{
	if (value < 0)
		tacho_text_char(out, '-');
	tacho_text_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0, ' ');
}

static void add_address(struct tacho_text *out, uint64_t value)
{
	tacho_text_add(out, "0x");
	tacho_text_hex(out, value, 0, ' ');
}

static void add_value(struct tacho_text *out, enum tacho_argument_kind kind, bool is_arm,
		      uint64_t value, const char *path)
{
	if (kind == TACHO_ARGUMENT_PATH && path)
		add_path(out, '"', path, '"');
	else if (kind == TACHO_ARGUMENT_PATH || kind == TACHO_ARGUMENT_HEX)
		add_address(out, value);
	else if (kind == TACHO_ARGUMENT_DIRFD && (int32_t)value == CWD)
		tacho_text_add(out, "CWD");
	else if (kind == TACHO_ARGUMENT_SIZE || kind == TACHO_ARGUMENT_UINT)
		tacho_text_decimal(out, kind == TACHO_ARGUMENT_SIZE ? value : (uint32_t)value, 0,
				   ' ');
	else if (kind == TACHO_ARGUMENT_MODE)
		tacho_text_printf(out, "%#o", (uint16_t)value);
	else if (spellings[kind].numbers || spellings[kind].bits)
		add_spelled(out,
			    kind == TACHO_ARGUMENT_OPEN && is_arm ? &arm_open : &spellings[kind],
			    (uint32_t)value);
	else
		add_signed(out, kind == TACHO_ARGUMENT_LONG ? (int64_t)value : (int32_t)value);
	if (kind != TACHO_ARGUMENT_PATH && path)
		add_path(out, '<', path, '>');
}

/* What a call ignores is whatever the register held. */
static bool is_ignored(const struct tacho_syscall_arguments *arguments, const uint64_t *values,
		       int index)
{
	const enum tacho_argument_kind before = index ? arguments->items[index - 1].kind : 0;
	const uint32_t gets[] = { 1, 3, 9, 11 }; /* F_GETFD, F_GETFL, F_GETOWN, F_GETSIG */
	const int map = tacho_syscall_argument_find(arguments, TACHO_ARGUMENT_MAP);
	const int futex = tacho_syscall_argument_find(arguments, TACHO_ARGUMENT_FUTEX);

	for (size_t i = 0; before == TACHO_ARGUMENT_FCNTL && i < TACHO_COUNT(gets); i++)
		if ((uint32_t)values[index - 1] == gets[i])
			return true;
	if (futex >= 0 && index > futex) {
		/* For each operation, a bit for each of val, utime, uaddr2 and val3 that it uses.
		 */
		static const uint8_t used[] = { 3, 1, 1, 7, 15, 15, 2, 0, 0, 11, 9, 7, 15, 2 };
		const uint64_t operation = values[futex] & spellings[TACHO_ARGUMENT_FUTEX].mask;

		return operation < TACHO_COUNT(used) &&
		       !(used[operation] >> (index - futex - 1) & 1);
	}
	return (before == TACHO_ARGUMENT_OPEN && !(values[index - 1] & CREATES)) ||
	       (map >= 0 && index > map && values[map] & ANONYMOUS);
}

static bool is_left_out(enum tacho_argument_kind kind, uint64_t value)
{
	const bool is_wide = kind == TACHO_ARGUMENT_SIZE || kind == TACHO_ARGUMENT_HEX ||
			     kind == TACHO_ARGUMENT_LONG || kind == TACHO_ARGUMENT_PATH;

	return !(is_wide ? value : (uint32_t)value) && kind != TACHO_ARGUMENT_FD &&
	       kind != TACHO_ARGUMENT_DIRFD &&
	       (!spellings[kind].numbers || kind == TACHO_ARGUMENT_OPEN);
}

void tacho_syscall_add_arguments(struct tacho_text *out,
				 const struct tacho_syscall_arguments *arguments,
				 const uint64_t *values, const char *const *paths)
{
	const size_t start = out->length;

	for (int i = 0; i < arguments->count; i++) {
		const struct tacho_syscall_argument *argument = &arguments->items[i];

		if (is_left_out(argument->kind, values[i]) || is_ignored(arguments, values, i))
			continue;
		tacho_text_add(out, out->length > start ? ", " : "");
		tacho_text_append(out, argument->name, argument->name_length);
		tacho_text_add(out, ": ");
		add_value(out, argument->kind, arguments->is_arm, values[i], paths[i]);
	}
}

/* The kernel's own, which a program never sees: it gets EINTR, or the call is made again. */
static const char *restart_name(int errnum)
{
	static const char *const names[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
					     NULL, "ERESTART_RESTARTBLOCK" };

	return (size_t)(errnum - FIRST_RESTART) < TACHO_COUNT(names) ? names[errnum - FIRST_RESTART]
								     : NULL;
}

bool tacho_syscall_was_interrupted(int64_t result)
{
	return result == -EINTR || restart_name(tacho_syscall_errno(result));
}

void tacho_syscall_add_errno(struct tacho_text *out, int errnum)
{
	const char *name = restart_name(errnum) ? restart_name(errnum) : tacho_errno_name(errnum);

	if (name)
		tacho_text_add(out, name);
	else
		add_signed(out, errnum);
}

void tacho_syscall_add_result(struct tacho_text *out,
			      const struct tacho_syscall_arguments *arguments, int64_t result)
{
	const int errnum = tacho_syscall_errno(result);

	if (errnum) {
		const char *meaning = restart_name(errnum)	 ? "Interrupted by a signal"
				      : tacho_errno_name(errnum) ? strerror(errnum)
								 : "Unknown error";

		tacho_text_add(out, "-1 ");
		tacho_syscall_add_errno(out, errnum);
		tacho_text_printf(out, " (%s)", meaning);
	} else if (arguments->returns_address) {
		add_address(out, (uint64_t)result);
	} else {
		add_signed(out, result);
	}
}

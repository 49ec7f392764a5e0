/* The arguments of system calls: their names, as the kernel has them, and what they hold. */
#ifndef TACHO_FORMAT_SYSCALL_ARGUMENTS_H
#define TACHO_FORMAT_SYSCALL_ARGUMENTS_H

#include "format/syscalls.h"

#define TACHO_SYSCALL_ARGUMENTS 6

/* clang-format off */
#define TACHO_ARGUMENT_KINDS(X) \
	X(SIZE, "") X(HEX, "*") X(INT, "int") X(UINT, "uint") X(LONG, "long") X(FLAGS, "flags") \
	X(FD, "fd") X(DIRFD, "dirfd") X(PATH, "path") X(MODE, "mode") X(OPEN, "open") \
	X(FD_FLAGS, "fd_flags") X(AT, "at") X(ACCESS, "access") X(WHENCE, "whence") \
	X(FCNTL, "fcntl") X(PROT, "prot") X(MAP, "map") X(MADVISE, "madvise") X(FUTEX, "futex") \
	X(CLONE, "clone") X(WAIT, "wait") X(SIGNAL, "signal") X(SIGMASK, "sigmask") \
	X(CLOCK, "clock") X(RESOURCE, "resource") X(FAMILY, "family") X(SOCKET, "socket") \
	X(MESSAGE, "message") X(EPOLL, "epoll")

enum tacho_argument_kind {
#define X(kind, word) TACHO_ARGUMENT_##kind,
	TACHO_ARGUMENT_KINDS(X)
#undef X
	TACHO_ARGUMENT_KIND_COUNT
};
/* clang-format on */

struct tacho_syscall_argument {
	const char *name; /* does not end in NUL */
	uint8_t name_length;
	enum tacho_argument_kind kind;
};

struct tacho_syscall_arguments {
	struct tacho_syscall_argument items[TACHO_SYSCALL_ARGUMENTS];
	uint8_t count;
	bool returns_address;
	bool is_arm; /* some flags have other values there */
};

/** A call that is not known, whose name may be NULL, has six numbers called arg0 to arg5. */
struct tacho_syscall_arguments tacho_syscall_arguments(const struct tacho_syscalls *syscalls,
						       const char *name);

/** The index of the first of this kind, or -1. */
int tacho_syscall_argument_find(const struct tacho_syscall_arguments *arguments,
				enum tacho_argument_kind kind);

#endif

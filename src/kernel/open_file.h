/* What a process's descriptor refers to, and its name. BPF programs include this too. */
#ifndef TACHO_KERNEL_OPEN_FILE_H
#define TACHO_KERNEL_OPEN_FILE_H

#include <stdbool.h>
#include <stdint.h>

#define TACHO_OPEN_FILE_TEXT 1024

enum tacho_open_file_kind {
	TACHO_OPEN_UNKNOWN,
	TACHO_OPEN_FILE,
	TACHO_OPEN_PIPE,
	TACHO_OPEN_ANONYMOUS, /* such as an eventfd */
	TACHO_OPEN_SOCKET,    /* of none of these kinds: */
	TACHO_OPEN_UNIX,
	TACHO_OPEN_TCP,
	TACHO_OPEN_UDP,
};

struct tacho_socket_ends {
	uint8_t addresses[2][16]; /* its own, then its peer's */
	uint16_t ports[2];
	uint32_t is_ipv6;
};

/** Only the first `length` bytes of the union count, so a copy may end there. */
struct tacho_open_file {
	uint64_t inode;
	uint16_t kind, length;
	uint32_t is_reversed; /* `text` has a path's parts, the last first, each ending in NUL */
	union {
		char text[TACHO_OPEN_FILE_TEXT];
		struct tacho_socket_ends ends; /* of TCP and UDP */
	};
};

struct tacho_text;

/** Append such as "/tmp/x", "pipe:[1234]", "unix:/run/x" or "tcp:10.0.0.1:41234->10.0.0.2:80". */
void tacho_open_file_name(const struct tacho_open_file *file, struct tacho_text *out);

/** What a descriptor is now, by /proc. Its kind is unknown if that cannot be read. */
void tacho_open_file_read(int pid, int tid, int fd, struct tacho_open_file *out);

/** Likewise for a process's working directory. */
void tacho_open_file_read_directory(int pid, struct tacho_open_file *out);

#endif

/* Reading files, and writing to descriptors. */
#ifndef TACHO_BASE_FILE_H
#define TACHO_BASE_FILE_H

#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"

/** A printf format: the path of one of our descriptors, for calls that take only paths. */
#define TACHO_FD_PATH "/proc/self/fd/%d"

/** Open for reading, but only a regular file: never wait on a FIFO, or touch a device. */
TACHO_MUST_CHECK struct tacho_error *tacho_file_open(const char *path, int *out_fd,
						     struct stat *out_status);

/** Append all of a regular file, which may be one of /proc or /sys. */
TACHO_MUST_CHECK struct tacho_error *tacho_file_read(const char *path, struct tacho_text *out);

/** Append what is left to read from fd. */
TACHO_MUST_CHECK struct tacho_error *tacho_file_read_fd(int fd, const char *name,
							struct tacho_text *out);

/** The first line of a small file at a formatted path, without its newline; false if unreadable. */
TACHO_PRINTF(3, 4) bool tacho_file_line(char *out, size_t size, const char *path, ...);

/** Write every byte. `name` is what an error calls the destination. */
TACHO_MUST_CHECK struct tacho_error *tacho_file_write(int fd, const void *bytes, size_t size,
						      const char *name);

/** The same for a text, which is emptied. */
TACHO_MUST_CHECK struct tacho_error *tacho_text_flush(struct tacho_text *text, int fd,
						      const char *name);

/** Make the private directories that lead to a file. If that fails, so will making the file. */
void tacho_make_directories(const char *path);

/** The absolute path of an open file; false if that cannot be found. */
bool tacho_file_path(int fd, char out[PATH_MAX]);

#endif

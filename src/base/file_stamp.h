/* Noticing that a file has been truncated or overwritten while it was being read. */
#ifndef TACHO_BASE_FILE_STAMP_H
#define TACHO_BASE_FILE_STAMP_H

#include <sys/stat.h>

#include "base/macros.h"

/** What a regular file was like. All zeros is any other kind of file, which never changes. */
struct tacho_file_stamp {
	off_t size;
	struct timespec modified;
	uint32_t tail_checksum;
};

struct tacho_file_stamp tacho_file_stamp_of(int fd, const struct stat *status);

/**
 * Whether the bytes that the file had may be different now. Appending is no change.
 *
 * With `still_written`, nor is a write that leaves its size and its last bytes as they were: a
 * recorder keeps its file's header up to date.
 */
bool tacho_file_stamp_changed(const struct tacho_file_stamp *stamp, int fd, bool still_written);

/** Of the first kilobyte, where an ELF file has its build-id. */
uint32_t tacho_file_head_checksum(int fd);

#endif

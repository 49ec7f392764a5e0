#include "base/file_stamp.h"

#include <zlib.h>

#define HEADER_BYTES 128
#define TRAILER_BYTES 16 /* what a recorder may write over when it appends */
#define SAMPLE_BYTES 1024

static uint32_t checksum(int fd, off_t start, off_t end)
{
	unsigned char bytes[SAMPLE_BYTES];
	const ssize_t got = end > start ? pread(fd, bytes, (size_t)(end - start), start) : 0;

	return got > 0 ? (uint32_t)crc32(0, bytes, (uInt)got) : 0;
}

uint32_t tacho_file_head_checksum(int fd)
{
	return checksum(fd, 0, SAMPLE_BYTES);
}

static uint32_t tail_checksum(int fd, off_t size)
{
	return checksum(fd, TACHO_MAX(size - SAMPLE_BYTES, HEADER_BYTES), size - TRAILER_BYTES);
}

struct tacho_file_stamp tacho_file_stamp_of(int fd, const struct stat *status)
{
	if (!S_ISREG(status->st_mode))
		return (struct tacho_file_stamp){ 0 };
	return (struct tacho_file_stamp){ status->st_size, status->st_mtim,
					  tail_checksum(fd, status->st_size) };
}

bool tacho_file_stamp_changed(const struct tacho_file_stamp *stamp, int fd, bool still_written)
{
	struct stat now;

	if (!stamp->size || fstat(fd, &now) != 0)
		return false;
	if (now.st_size == stamp->size && now.st_mtim.tv_sec == stamp->modified.tv_sec &&
	    now.st_mtim.tv_nsec == stamp->modified.tv_nsec)
		return false;
	return now.st_size < stamp->size || (now.st_size == stamp->size && !still_written) ||
	       tail_checksum(fd, stamp->size) != stamp->tail_checksum;
}

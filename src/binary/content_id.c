#include "binary/content_id.h"

#include <endian.h>
#include <errno.h>
#include <lzma.h>

#include "binary/build_id.h"
#include "format/layout.h"

#define CONTENT_TAG "tachoCRC"
#define LIFE_TAG "tachoJIT"
#define TAG_BYTES 8
#define READ_BYTES (32 * 1024)

uint64_t tacho_checksum(const void *bytes, size_t size)
{
	return size ? lzma_crc64(bytes, size, 0) : 0;
}

uint64_t tacho_content_id_of_fd(int fd)
{
	uint8_t buffer[READ_BYTES];
	uint64_t checksum = 0;
	ssize_t got;

	for (off_t at = 0; (got = TEMP_FAILURE_RETRY(pread(fd, buffer, sizeof(buffer), at))) > 0;
	     at += got)
		checksum = lzma_crc64(buffer, (size_t)got, checksum);
	return got < 0 ? 0 : checksum & ~TACHO_MMAP_STAMP;
}

static struct tacho_build_id tagged(const char *tag, uint64_t number)
{
	struct tacho_build_id id = { .size = number ? TAG_BYTES + sizeof(number) : 0 };

	number = htobe64(number);
	if (id.size)
		memcpy(mempcpy(id.bytes, tag, TAG_BYTES), &number, sizeof(number));
	return id;
}

struct tacho_build_id tacho_identity_of_content(uint64_t content_id)
{
	return tagged(CONTENT_TAG, content_id);
}

struct tacho_build_id tacho_identity_of_life(uint64_t copy_id)
{
	return tagged(LIFE_TAG, copy_id);
}

bool tacho_identity_is_of_content(const struct tacho_build_id *identity)
{
	return memcmp(identity->bytes, CONTENT_TAG, TAG_BYTES) == 0;
}

bool tacho_file_has_identity(int fd, const struct tacho_build_id *identity)
{
	const struct tacho_build_id found =
		tacho_identity_is_of_content(identity)
			? tacho_identity_of_content(tacho_content_id_of_fd(fd))
			: tacho_build_id_of_fd(fd);

	return found.size && tacho_build_id_equal(&found, identity);
}

#include "format/zip.h"

#include <sys/stat.h>

#include "base/cursor.h"

#define END_MAGIC 0x06054b50
#define END_BYTES 22
#define END64_MAGIC 0x06064b50
#define END64_BYTES 56
#define LOCATOR_BYTES 20 /* between the two */
#define ENTRY_MAGIC 0x02014b50
#define LOCAL_MAGIC 0x04034b50
#define LOCAL_BYTES 30
#define ZIP64_FIELD 1
#define IS_ENCRYPTED 1
#define MAX_DIRECTORY_BYTES (256 << 20)

struct zip_directory {
	uint64_t offset, size;
	uint64_t prefix; /* bytes that were put before the zip, which its offsets do not count */
};

struct zip_entry {
	const char *name;
	size_t name_length;
	uint64_t header_offset, size;
	bool is_stored;
};

/* It has overrun unless all could be read. */
static struct tacho_cursor read_at(int fd, uint64_t offset, void *buffer, size_t size)
{
	const bool complete = buffer && offset <= INT64_MAX &&
			      pread(fd, buffer, size, (off_t)offset) == (ssize_t)size;

	return (struct tacho_cursor){ buffer, complete ? size : 0,
				      __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, !complete };
}

/* `cur` is after the magic number of the record at `end`, which closes the directory. */
static bool read_end(int fd, struct tacho_cursor cur, uint64_t end, struct zip_directory *out)
{
	unsigned char bytes[END64_BYTES];
	struct tacho_cursor wide =
		read_at(fd, end - LOCATOR_BYTES - END64_BYTES, bytes, END64_BYTES);

	tacho_cursor_take(&cur, 4, sizeof(uint16_t)); /* disks and counts */
	out->size = tacho_cursor_u32(&cur);

	uint64_t stated_offset = tacho_cursor_u32(&cur);

	if (tacho_cursor_u32(&wide) == END64_MAGIC) {
		tacho_cursor_take(&wide, END64_BYTES - sizeof(uint32_t) - 2 * sizeof(uint64_t), 1);
		out->size = tacho_cursor_u64(&wide);
		stated_offset = tacho_cursor_u64(&wide);
		end -= LOCATOR_BYTES + END64_BYTES;
	}
	out->offset = end - out->size;
	out->prefix = out->offset - stated_offset;
	return out->size <= TACHO_MIN(end, MAX_DIRECTORY_BYTES) && stated_offset <= out->offset;
}

/* The last record is followed by a comment, whose length it gives. */
static bool find_directory(int fd, uint64_t file_size, struct zip_directory *out)
{
	const size_t size = TACHO_MIN(file_size, END_BYTES + UINT16_MAX);
	TACHO_AUTOFREE unsigned char *bytes = malloc(size + 1);
	const struct tacho_cursor tail = read_at(fd, file_size - size, bytes, size);

	for (size_t left = END_BYTES; left <= tail.left; left++) {
		struct tacho_cursor cur = tail, length = tail;

		tacho_cursor_take(&cur, size - left, 1);
		tacho_cursor_take(&length, size - left + END_BYTES - sizeof(uint16_t), 1);
		if (tacho_cursor_u32(&cur) == END_MAGIC &&
		    tacho_cursor_u16(&length) <= left - END_BYTES)
			return read_end(fd, cur, file_size - left, out);
	}
	return false;
}

/* Each of the three numbers that is too large for its own field is in an extra one. */
static void widen(struct tacho_cursor extra, uint64_t *const numbers[3])
{
	while (!extra.overrun) {
		const uint16_t kind = tacho_cursor_u16(&extra);
		struct tacho_cursor field = tacho_cursor_slice(&extra, tacho_cursor_u16(&extra));

		for (size_t i = 0; kind == ZIP64_FIELD && i < 3; i++)
			if (*numbers[i] == UINT32_MAX)
				*numbers[i] = tacho_cursor_u64(&field);
	}
}

static bool next_entry(struct tacho_cursor *cur, struct zip_entry *out)
{
	const uint32_t magic = tacho_cursor_u32(cur);

	tacho_cursor_take(cur, 2, sizeof(uint16_t)); /* versions */

	const uint16_t flags = tacho_cursor_u16(cur), method = tacho_cursor_u16(cur);

	tacho_cursor_take(cur, 2, sizeof(uint32_t)); /* time and checksum */

	uint64_t packed_size = tacho_cursor_u32(cur);

	out->size = tacho_cursor_u32(cur);
	out->name_length = tacho_cursor_u16(cur);

	const uint16_t extra_size = tacho_cursor_u16(cur), comment_size = tacho_cursor_u16(cur);

	tacho_cursor_take(cur, 2, sizeof(uint32_t)); /* disk and attributes */
	out->header_offset = tacho_cursor_u32(cur);
	out->name = tacho_cursor_take(cur, out->name_length, 1);
	widen(tacho_cursor_slice(cur, extra_size),
	      (uint64_t *const[]){ &out->size, &packed_size, &out->header_offset });
	tacho_cursor_take(cur, comment_size, 1);
	out->is_stored = !method && !(flags & IS_ENCRYPTED) && packed_size == out->size;
	return magic == ENTRY_MAGIC && !cur->overrun;
}

/* The padding that aligns a member is only in the header before it. */
static bool locate(int fd, uint64_t file_size, const struct zip_entry *entry,
		   struct tacho_zip_member *out)
{
	unsigned char bytes[LOCAL_BYTES];
	struct tacho_cursor header = read_at(fd, entry->header_offset, bytes, sizeof(bytes));

	if (!entry->is_stored || entry->name_length >= sizeof(out->name) ||
	    tacho_cursor_u32(&header) != LOCAL_MAGIC)
		return false;
	tacho_cursor_take(&header, LOCAL_BYTES - 2 * sizeof(uint32_t), 1);
	out->offset = entry->header_offset + LOCAL_BYTES + tacho_cursor_u16(&header);
	out->offset += tacho_cursor_u16(&header);
	out->size = entry->size;
	*(char *)mempcpy(out->name, entry->name, entry->name_length) = '\0';
	return out->offset <= file_size && out->size <= file_size - out->offset;
}

/* By its name; or if that is NULL, the last that starts at or before the offset. */
static bool find_member(int fd, const char *name, uint64_t offset, struct tacho_zip_member *out)
{
	struct zip_entry entry, best = { 0 };
	struct zip_directory directory;
	struct stat status;

	if (fstat(fd, &status) != 0 || !find_directory(fd, (uint64_t)status.st_size, &directory))
		return false;

	TACHO_AUTOFREE void *bytes = malloc(directory.size + 1);
	struct tacho_cursor cur = read_at(fd, directory.offset, bytes, directory.size);

	while (next_entry(&cur, &entry)) {
		entry.header_offset += directory.prefix;
		if (name ? entry.name_length == strlen(name) &&
				    memcmp(entry.name, name, entry.name_length) == 0
			 : entry.header_offset <= offset &&
				    entry.header_offset >= best.header_offset)
			best = entry;
	}
	return best.name && locate(fd, (uint64_t)status.st_size, &best, out);
}

bool tacho_file_is_zip(int fd)
{
	struct zip_directory directory;
	struct stat status;

	return fstat(fd, &status) == 0 && find_directory(fd, (uint64_t)status.st_size, &directory);
}

bool tacho_zip_member_at(int fd, uint64_t offset, struct tacho_zip_member *out)
{
	return find_member(fd, NULL, offset, out) && offset - out->offset < out->size;
}

bool tacho_zip_member_named(int fd, const char *name, struct tacho_zip_member *out)
{
	return find_member(fd, name, 0, out);
}

#include "format/archive.h"

#include <errno.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/intern.h"
#include "format/block.h"
#include "format/tar.h"

#define MAX_MEMBERS 1000000
#define CHUNK_BYTES (128 << 10)

struct extent {
	uint64_t offset, size;
};

struct tacho_archive {
	int recording_fd, spool_fd; /* the second holds all other members */
	uint64_t spooled;
	struct tacho_strings members;
	TACHO_VEC(struct extent) extents; /* numbered as `members` */
	struct timespec end;
};

struct archive_reader {
	struct tacho_input *input;
	const char *name;
	uint64_t unpacked; /* of the members */
	unsigned char chunk[CHUNK_BYTES];
};

void tacho_archive_close(struct tacho_archive *archive)
{
	if (!archive)
		return;
	tacho_autoclose(&archive->recording_fd);
	tacho_autoclose(&archive->spool_fd);
	tacho_strings_fini(&archive->members);
	tacho_vec_fini(&archive->extents);
	free(archive);
}

static struct tacho_error *damaged(const struct archive_reader *reader, const char *how)
{
	return tacho_error_new(TACHO_ERR_FORMAT, "copy the archive again, or make it again",
			       "%s is damaged: %s", reader->name, how);
}

static struct tacho_error *foreign(const char *name)
{
	return tacho_error_new(TACHO_ERR_FORMAT, "unpack it, and name the recording in it",
			       "%s is a tar file, but 'tacho archive' did not make it", name);
}

/* Fill the chunk with `size` bytes, or as many as there are. */
static struct tacho_error *fill(struct archive_reader *reader, size_t size, size_t *out_size)
{
	*out_size = 0;
	for (size_t got = 1; got && *out_size < size; *out_size += got)
		TACHO_TRY(tacho_input_read(reader->input, reader->chunk + *out_size,
					   size - *out_size, &got));
	return *out_size < size && reader->input->truncated ? damaged(reader, "it is truncated")
							    : NULL;
}

static struct tacho_error *fill_all(struct archive_reader *reader, size_t size)
{
	size_t got = 0;

	TACHO_TRY(fill(reader, size, &got));
	return got < size ? damaged(reader, "it is truncated") : NULL;
}

static struct tacho_error *check_room(const struct archive_reader *reader, uint64_t size, int fd)
{
	struct statvfs disk;

	if (size > TACHO_MAX_UNPACKED_BYTES - reader->unpacked)
		return tacho_error_new(TACHO_ERR_LIMIT,
				       "unpack it with tar, and read its perf.data",
				       "%s holds more than the limit of 256 GiB", reader->name);
	if (fstatvfs(fd, &disk) == 0 && disk.f_blocks && size / disk.f_frsize > disk.f_bavail)
		return tacho_error_new(TACHO_ERR_LIMIT, "set TMPDIR to a directory with more room",
				       "there is no room to unpack %s", reader->name);
	return NULL;
}

static struct tacho_error *copy_member(struct archive_reader *reader, uint64_t size, int fd)
{
	TACHO_TRY(check_room(reader, size, fd));
	reader->unpacked += size;
	for (uint64_t done = 0; done < size; done += CHUNK_BYTES) {
		const size_t part = TACHO_MIN(size - done, CHUNK_BYTES);

		TACHO_TRY(fill_all(reader, TACHO_ALIGN(part, TACHO_TAR_BLOCK)));
		TACHO_TRY(tacho_spool_write(fd, reader->chunk, part));
	}
	return NULL;
}

static struct tacho_error *take_member(struct tacho_archive *archive, struct archive_reader *reader,
				       const struct tacho_tar_member *member)
{
	const struct extent extent = { archive->spooled, member->size };

	if (member->is_file && archive->recording_fd < 0 &&
	    (strcmp(member->name, TACHO_ARCHIVE_RECORDING) == 0 ||
	     strcmp(member->name, TACHO_ARCHIVE_RECORDING "/data") == 0)) {
		TACHO_TRY(tacho_spool_open(&archive->recording_fd));
		return copy_member(reader, member->size, archive->recording_fd);
	}
	TACHO_TRY(copy_member(reader, member->size, archive->spool_fd));
	archive->spooled += member->size;
	if (!member->is_file)
		return NULL;
	if (!tacho_strings_intern(&archive->members, member->name) ||
	    (archive->members.list.count > archive->extents.count &&
	     !tacho_vec_push(&archive->extents, extent)))
		return tacho_error_no_memory();
	return NULL;
}

/* zstd's checksum comes after tar's end, which is padded by as much as the writer likes. */
static struct tacho_error *read_end(struct archive_reader *reader)
{
	size_t got = CHUNK_BYTES;

	for (int chunks = 0; got == CHUNK_BYTES; chunks++) {
		if (chunks == 64)
			return damaged(reader, "it goes on after its end");
		TACHO_TRY(fill(reader, CHUNK_BYTES, &got));
	}
	return NULL;
}

static struct tacho_error *read_members(struct tacho_archive *archive,
					struct archive_reader *reader)
{
	static const unsigned char end[TACHO_TAR_BLOCK];
	struct tacho_tar_member member;
	size_t got = 0;

	TACHO_TRY(fill(reader, TACHO_TAR_BLOCK, &got));
	if (got < TACHO_TAR_BLOCK || !tacho_tar_decode(reader->chunk, &member))
		return foreign(reader->name);
	for (size_t count = 0; count < MAX_MEMBERS; count++) {
		TACHO_TRY(take_member(archive, reader, &member));
		TACHO_TRY(fill_all(reader, TACHO_TAR_BLOCK));
		if (memcmp(reader->chunk, end, sizeof(end)) == 0)
			return read_end(reader);
		if (!tacho_tar_decode(reader->chunk, &member))
			return damaged(reader, "a member has a bad header");
	}
	return tacho_error_new(TACHO_ERR_LIMIT, "unpack it with tar, and read its perf.data",
			       "%s has more than the limit of a million members", reader->name);
}

static const struct extent *find(const struct tacho_archive *archive, const char *member)
{
	const uint32_t id = tacho_strings_find(&archive->members, member, strlen(member));

	return id < archive->extents.count ? &archive->extents.items[id] : NULL;
}

/* Step over a word and the number after it; 0 if that is not what comes. */
static long long take_number(char **pos, const char *word)
{
	*pos += strspn(*pos, " \r\n");
	return tacho_starts_with(*pos, word) ? strtoll(*pos + strlen(word), pos, 10) : 0;
}

static struct tacho_error *read_manifest(struct tacho_archive *archive, const char *name)
{
	const struct extent *extent = find(archive, TACHO_ARCHIVE_MANIFEST);
	char text[256] = "", *pos = text;

	if (!extent || archive->recording_fd < 0 ||
	    pread(archive->spool_fd, text, TACHO_MIN(extent->size, sizeof(text) - 1),
		  (off_t)extent->offset) < 0)
		return foreign(name);

	const long long version = take_number(&pos, "version");
	if (version != TACHO_ARCHIVE_VERSION)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use a newer tacho",
				       "%s is an archive of version %lld", name, version);
	archive->end.tv_sec = take_number(&pos, "ended");
	archive->end.tv_nsec = take_number(&pos, ".");
	return NULL;
}

struct tacho_error *tacho_archive_open(struct tacho_input *input, struct tacho_archive **out)
{
	TACHO_SCOPED(tacho_archive) archive = malloc(sizeof(*archive));
	TACHO_AUTOFREE struct archive_reader *reader = calloc(1, sizeof(*reader));

	if (archive)
		*archive = (struct tacho_archive){ .recording_fd = -1, .spool_fd = -1 };
	if (!archive || !reader)
		return tacho_error_no_memory();
	reader->input = input;
	reader->name = input->name;
	TACHO_TRY(tacho_spool_open(&archive->spool_fd));
	TACHO_TRY(tacho_input_outcome(input, read_members(archive, reader)));
	TACHO_TRY(read_manifest(archive, input->name));
	*out = TACHO_STEAL(archive);
	return NULL;
}

bool tacho_archive_is_likely(const unsigned char start[TACHO_TAR_BLOCK])
{
	struct tacho_tar_member member;

	return tacho_tar_decode(start, &member) && strcmp(member.name, TACHO_ARCHIVE_MANIFEST) == 0;
}

int tacho_archive_recording(const struct tacho_archive *archive)
{
	return archive->recording_fd;
}

struct timespec tacho_archive_end(const struct tacho_archive *archive)
{
	return archive->end;
}

const char *tacho_archive_member(const struct tacho_archive *archive, size_t index)
{
	return index < archive->extents.count ? tacho_strings_at(&archive->members, (uint32_t)index)
					      : NULL;
}

struct tacho_error *tacho_archive_extract(const struct tacho_archive *archive, const char *member,
					  int *out_fd)
{
	const struct extent *extent = find(archive, member);
	TACHO_AUTOCLOSE int fd = -1;

	if (!extent)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "the archive has no %s", member);
	TACHO_TRY(tacho_spool_open(&fd));
	for (off_t at = (off_t)extent->offset, end = at + (off_t)extent->size; at < end;)
		if (TEMP_FAILURE_RETRY(sendfile(fd, archive->spool_fd, &at, (size_t)(end - at))) <=
		    0)
			return tacho_error_advise(tacho_error_os(errno, "cannot unpack %s", member),
						  "set TMPDIR to a directory with more room");
	*out_fd = fd;
	fd = -1;
	return NULL;
}

#include <stdio.h>
#include <zstd.h>

#include "base/file.h"
#include "base/intern.h"
#include "format/archive.h"
#include "format/tar.h"

struct tacho_archive_writer {
	int fd;
	const char *name;
	uint64_t time_s, written;
	ZSTD_CCtx *zstd;
	struct tacho_strings members;
	unsigned char buffer[128 << 10];
};

static const unsigned char zeros[2 * TACHO_TAR_BLOCK];

static struct tacho_error *put(struct tacho_archive_writer *writer, const void *bytes, size_t size,
			       ZSTD_EndDirective directive)
{
	ZSTD_inBuffer input = { bytes, size, 0 };
	size_t left;

	do {
		ZSTD_outBuffer output = { writer->buffer, sizeof(writer->buffer), 0 };

		left = ZSTD_compressStream2(writer->zstd, &output, &input, directive);
		if (ZSTD_isError(left))
			return tacho_error_new(TACHO_ERR_OS, NULL, "cannot compress %s: %s",
					       writer->name, ZSTD_getErrorName(left));
		TACHO_TRY(tacho_file_write(writer->fd, writer->buffer, output.pos, writer->name));
		writer->written += output.pos;
	} while (directive == ZSTD_e_end ? left : input.pos < input.size);
	return NULL;
}

struct tacho_error *tacho_archive_writer_new(int fd, const char *name, struct timespec end,
					     struct tacho_archive_writer **out)
{
	TACHO_SCOPED(tacho_archive_writer) writer = calloc(1, sizeof(*writer));
	char manifest[80];

	if (writer)
		writer->zstd = ZSTD_createCCtx();
	if (!writer || !writer->zstd)
		return tacho_error_no_memory();
	writer->fd = fd;
	writer->name = name;
	writer->time_s = (uint64_t)TACHO_MAX(end.tv_sec, 0);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	snprintf(manifest, sizeof(manifest), "version %d\nended %lld.%09ld\n",
		 TACHO_ARCHIVE_VERSION, (long long)end.tv_sec, end.tv_nsec);
	TACHO_TRY(tacho_archive_writer_add(writer, TACHO_ARCHIVE_MANIFEST, manifest,
					   strlen(manifest)));
	*out = TACHO_STEAL(writer);
	return NULL;
}

void tacho_archive_writer_free(struct tacho_archive_writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->zstd);
	tacho_strings_fini(&writer->members);
	free(writer);
}

struct tacho_error *tacho_archive_writer_add(struct tacho_archive_writer *writer,
					     const char *member, const void *bytes, size_t size)
{
	const size_t known = writer->members.list.count;
	unsigned char header[TACHO_TAR_BLOCK];

	if (strlen(member) >= TACHO_TAR_NAME)
		return tacho_error_new(TACHO_ERR_LIMIT, "give it a shorter name",
				       "the name %s is too long for an archive", member);
	if (!tacho_strings_intern(&writer->members, member))
		return tacho_error_no_memory();
	if (writer->members.list.count == known)
		return NULL;
	tacho_tar_encode(member, size, writer->time_s, header);
	TACHO_TRY(put(writer, header, sizeof(header), ZSTD_e_continue));
	TACHO_TRY(put(writer, bytes, size, ZSTD_e_continue));
	return put(writer, zeros, TACHO_ALIGN(size, TACHO_TAR_BLOCK) - size, ZSTD_e_continue);
}

struct tacho_error *tacho_archive_writer_finish(struct tacho_archive_writer *writer,
						uint64_t *out_bytes)
{
	TACHO_TRY(put(writer, zeros, sizeof(zeros), ZSTD_e_end));
	*out_bytes = writer->written;
	return NULL;
}

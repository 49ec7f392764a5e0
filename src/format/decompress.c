#include "format/decompress.h"

#define ZLIB_CONST
#include <errno.h>
#include <limits.h>
#include <lzma.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include <zstd_errors.h>

#define MAX_WINDOW_LOG 31
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct tacho_decompressor {
	enum tacho_compression compression;
	bool in_member;
	z_stream gzip;
	lzma_stream xz;
	ZSTD_DStream *zstd;
};

struct tacho_decompressor *tacho_decompressor_new(enum tacho_compression compression)
{
	struct tacho_decompressor *decompressor = calloc(1, sizeof(*decompressor));

	if (!decompressor)
		return NULL;
	decompressor->compression = compression;
	if ((compression == TACHO_GZIP &&
	     inflateInit2(&decompressor->gzip, GZIP_WINDOW_BITS) != Z_OK) ||
	    (compression == TACHO_ZSTD && !(decompressor->zstd = ZSTD_createDStream()))) {
		free(decompressor);
		return NULL;
	}
	if (decompressor->zstd)
		ZSTD_DCtx_setParameter(decompressor->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
	return decompressor;
}

void tacho_decompressor_free(struct tacho_decompressor *decompressor)
{
	if (!decompressor)
		return;
	inflateEnd(&decompressor->gzip);
	lzma_end(&decompressor->xz);
	ZSTD_freeDStream(decompressor->zstd);
	free(decompressor);
}

static struct tacho_error *damaged(const char *name, const char *format, const char *reason)
{
	return tacho_error_new(TACHO_ERR_FORMAT, "copy the file again, or compress it again",
			       "%s is damaged: %s: %s", name, format, reason);
}

static struct tacho_error *window_too_large(const char *name)
{
	return tacho_error_new(TACHO_ERR_LIMIT, "decompress it first",
			       "%s needs too much memory to decompress (maximum 2 GiB)", name);
}

static void advance(struct tacho_decompress_buffers *buffers, size_t consumed, size_t produced)
{
	buffers->in += consumed;
	buffers->in_size -= consumed;
	buffers->out += produced;
	buffers->out_size -= produced;
}

static struct tacho_error *step_gzip(struct tacho_decompressor *decompressor,
				     struct tacho_decompress_buffers *buffers, const char *name)
{
	z_stream *gzip = &decompressor->gzip;

	if (!decompressor->in_member)
		inflateReset(gzip);
	gzip->next_in = buffers->in;
	gzip->avail_in = (uInt)TACHO_MIN(buffers->in_size, UINT_MAX);
	gzip->next_out = buffers->out;
	gzip->avail_out = (uInt)TACHO_MIN(buffers->out_size, UINT_MAX);

	const int result = inflate(gzip, Z_NO_FLUSH);
	advance(buffers, (size_t)(gzip->next_in - buffers->in),
		(size_t)(gzip->next_out - buffers->out));
	decompressor->in_member = result != Z_STREAM_END;
	if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
		return NULL;
	return result == Z_MEM_ERROR
		       ? tacho_error_no_memory()
		       : damaged(name, "gzip", gzip->msg ? gzip->msg : "invalid data");
}

static struct tacho_error *step_xz(struct tacho_decompressor *decompressor,
				   struct tacho_decompress_buffers *buffers, const char *name)
{
	lzma_stream *xz = &decompressor->xz;

	if (!decompressor->in_member &&
	    lzma_stream_decoder(xz, UINT64_C(1) << MAX_WINDOW_LOG, 0) != LZMA_OK)
		return tacho_error_no_memory();
	xz->next_in = buffers->in;
	xz->avail_in = buffers->in_size;
	xz->next_out = buffers->out;
	xz->avail_out = buffers->out_size;

	const lzma_ret result = lzma_code(xz, LZMA_RUN);
	advance(buffers, buffers->in_size - xz->avail_in, buffers->out_size - xz->avail_out);
	decompressor->in_member = result != LZMA_STREAM_END;
	if (result == LZMA_OK || result == LZMA_STREAM_END || result == LZMA_BUF_ERROR)
		return NULL;
	if (result == LZMA_MEMLIMIT_ERROR)
		return window_too_large(name);
	return result == LZMA_MEM_ERROR ? tacho_error_no_memory()
					: damaged(name, "xz", "invalid data");
}

static struct tacho_error *step_zstd(struct tacho_decompressor *decompressor,
				     struct tacho_decompress_buffers *buffers, const char *name)
{
	ZSTD_inBuffer in = { buffers->in, buffers->in_size, 0 };
	ZSTD_outBuffer out = { buffers->out, buffers->out_size, 0 };
	const size_t result = ZSTD_decompressStream(decompressor->zstd, &out, &in);

	advance(buffers, in.pos, out.pos);
	decompressor->in_member = result != 0;
	switch (ZSTD_getErrorCode(result)) {
	case ZSTD_error_no_error:
		return NULL;
	case ZSTD_error_memory_allocation:
		return tacho_error_no_memory();
	case ZSTD_error_frameParameter_windowTooLarge:
		return window_too_large(name);
	default:
		return damaged(name, "zstd", ZSTD_getErrorName(result));
	}
}

struct tacho_error *tacho_decompressor_step(struct tacho_decompressor *decompressor,
					    struct tacho_decompress_buffers *buffers,
					    const char *name)
{
	if (!decompressor->in_member) {
		/* Members may be padded with zeros, and none starts with one. */
		while (buffers->in_size && !*buffers->in)
			advance(buffers, 1, 0);
		if (!buffers->in_size)
			return NULL;
	}
	if (decompressor->compression == TACHO_GZIP)
		return step_gzip(decompressor, buffers, name);
	if (decompressor->compression == TACHO_XZ)
		return step_xz(decompressor, buffers, name);
	return step_zstd(decompressor, buffers, name);
}

bool tacho_decompressor_in_member(const struct tacho_decompressor *decompressor)
{
	return decompressor->in_member;
}

static bool starts_with(const unsigned char *start, size_t size, const char *magic)
{
	return size >= strlen(magic) && memcmp(start, magic, strlen(magic)) == 0;
}

enum tacho_compression tacho_compression_of(const unsigned char *start, size_t size)
{
	if (starts_with(start, size, "\x1f\x8b"))
		return TACHO_GZIP;
	if (starts_with(start, size, "\3757zXZ"))
		return TACHO_XZ;
	/* The second is a skippable frame, which pzstd writes first. */
	if (starts_with(start, size, "\x28\xb5\x2f\xfd") ||
	    (size && start[0] >> 4 == 5 && starts_with(start + 1, size - 1, "\x2a\x4d\x18")))
		return TACHO_ZSTD;
	return TACHO_UNCOMPRESSED;
}

static struct tacho_error *decompress_all(struct tacho_decompressor *decompressor,
					  struct tacho_bytes packed, size_t max_bytes,
					  const char *name, int fd)
{
	struct tacho_decompress_buffers buffers = { .in = packed.data, .in_size = packed.size };
	unsigned char chunk[32 * 1024];

	for (size_t total = 0; buffers.in_size || tacho_decompressor_in_member(decompressor);) {
		const size_t in_size = buffers.in_size;

		buffers.out = chunk;
		buffers.out_size = sizeof(chunk);
		TACHO_TRY(tacho_decompressor_step(decompressor, &buffers, name));

		const size_t size = sizeof(chunk) - buffers.out_size;

		total += size;
		if (!size && buffers.in_size == in_size &&
		    tacho_decompressor_in_member(decompressor))
			return tacho_error_new(TACHO_ERR_FORMAT, NULL, "%s is truncated", name);
		if (total > max_bytes)
			return tacho_error_new(TACHO_ERR_FORMAT, NULL,
					       "%s is too large (maximum %zu bytes)", name,
					       max_bytes);
		TACHO_TRY(tacho_file_write(fd, chunk, size, name));
	}
	return NULL;
}

struct tacho_error *tacho_decompress_to_file(struct tacho_bytes packed, size_t max_bytes,
					     const char *name, int *out_fd)
{
	const enum tacho_compression compression = tacho_compression_of(packed.data, packed.size);

	if (!compression)
		return tacho_error_new(TACHO_ERR_FORMAT, NULL, "%s is not compressed", name);

	TACHO_AUTOCLOSE int fd = memfd_create("decompressed", MFD_CLOEXEC);

	if (fd < 0)
		return tacho_error_os(errno, "cannot decompress %s", name);

	struct tacho_decompressor *decompressor = tacho_decompressor_new(compression);
	struct tacho_error *err =
		decompressor ? decompress_all(decompressor, packed, max_bytes, name, fd)
			     : tacho_error_no_memory();

	tacho_decompressor_free(decompressor);
	if (!err) {
		*out_fd = fd;
		fd = -1;
	}
	return err;
}

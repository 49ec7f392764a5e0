#include "format/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#include "base/file.h"
#include "format/block.h"
#include "format/decompress.h"
#include "format/tar.h"

#define MAGIC_BYTES 8
#define PEEK_BYTES 4096
#define BUFFER_BYTES (128 << 10)
#define MAX_COMPRESSIONS 3

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define DECOMPRESS_IT "decompress it first; tacho reads gzip, xz and zstd"

struct tacho_foreign_format {
	const char *magic;
	size_t size;
	const char *description, *remedy;
};

static const struct tacho_foreign_format foreign_formats[] = {
	{ MAGIC("\177ELF"), "an ELF file", "to profile a program, use 'tacho run PROGRAM'" },
	{ MAGIC("PK\3\4"), "a zip file", "unpack it, and name the recording in it" },
	{ MAGIC("\4\"M\30"), "compressed with lz4", DECOMPRESS_IT },
	{ MAGIC("BZh91AY&"), "compressed with bzip2", DECOMPRESS_IT },
	{ MAGIC("FLR\0"), "a Java Flight Recorder file", "convert it to folded stacks" },
	{ MAGIC("\xff\xfe"), "UTF-16 text", "save it as UTF-8" },
	{ MAGIC("\xfe\xff"), "UTF-16 text", "save it as UTF-8" },
};

/* The bytes of the file, or those that come of decompressing the layer below. */
struct tacho_input_layer {
	struct tacho_input_layer *below;
	struct tacho_decompressor *decompressor;
	bool may_have_output;
	size_t start, end; /* of what has been read ahead */
	unsigned char buffer[BUFFER_BYTES];
};

static void free_layers(struct tacho_input *input)
{
	while (input->top) {
		struct tacho_input_layer *layer = input->top;

		input->top = layer->below;
		tacho_decompressor_free(layer->decompressor);
		free(layer);
	}
}

static struct tacho_error *push_layer(struct tacho_input *input, enum tacho_compression compression)
{
	struct tacho_input_layer *layer = malloc(sizeof(*layer));

	if (!layer)
		return tacho_error_no_memory();
	memset(layer, 0, offsetof(struct tacho_input_layer, buffer));
	layer->below = input->top;
	input->top = layer;
	if (compression && !(layer->decompressor = tacho_decompressor_new(compression)))
		return tacho_error_no_memory();
	return NULL;
}

void tacho_input_close(struct tacho_input *input)
{
	if (!input)
		return;
	free_layers(input);
	if (input->owns_fd)
		close(input->fd);
	free(input->name);
	free(input);
}

struct tacho_error *tacho_input_read_at(const struct tacho_input *input, uint64_t offset,
					void *buffer, size_t size, size_t *out_size)
{
	const bool seekable = input->is_copy || S_ISREG(input->status.st_mode);
	const ssize_t got =
		TEMP_FAILURE_RETRY(seekable ? pread(input->fd, buffer, size, (off_t)offset)
					    : read(input->fd, buffer, size));

	*out_size = (size_t)TACHO_MAX(got, 0);
	return got < 0 ? tacho_error_os(errno, "cannot read %s", input->name) : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): there are at most MAX_COMPRESSIONS layers below */
static struct tacho_error *produce(struct tacho_input *input, struct tacho_input_layer *layer,
				   unsigned char *buffer, size_t size, size_t *out_size)
{
	struct tacho_input_layer *below = layer->below;

	if (!below) {
		TACHO_TRY(tacho_input_read_at(input, input->offset, buffer, size, out_size));
		input->offset += *out_size;
		return NULL;
	}
	for (*out_size = 0; !*out_size;) {
		if (below->start == below->end && !layer->may_have_output) {
			below->start = below->end = 0;
			TACHO_TRY(produce(input, below, below->buffer, BUFFER_BYTES, &below->end));
			if (!below->end) {
				input->truncated |=
					tacho_decompressor_in_member(layer->decompressor);
				return NULL;
			}
		}

		struct tacho_decompress_buffers buffers = { below->buffer + below->start,
							    below->end - below->start, buffer,
							    size };
		TACHO_TRY(tacho_decompressor_step(layer->decompressor, &buffers, input->name));
		below->start = below->end - buffers.in_size;
		layer->may_have_output = !buffers.out_size;
		*out_size = size - buffers.out_size;
	}
	return NULL;
}

struct tacho_error *tacho_input_read(struct tacho_input *input, void *buffer, size_t size,
				     size_t *out_size)
{
	struct tacho_input_layer *top = input->top;

	*out_size = TACHO_MIN(size, top->end - top->start);
	if (*out_size || !size) {
		memcpy(buffer, top->buffer + top->start, *out_size);
		top->start += *out_size;
		return NULL;
	}

	struct tacho_error *err = produce(input, top, buffer, size, out_size);
	input->failed |= err != NULL;
	return err;
}

struct tacho_error *tacho_input_peek(struct tacho_input *input, size_t size,
				     const unsigned char **out, size_t *out_size)
{
	struct tacho_input_layer *top = input->top;

	memmove(top->buffer, top->buffer + top->start, top->end - top->start);
	top->end -= top->start;
	top->start = 0;
	for (size_t got = 1; got && top->end < size; top->end += got)
		TACHO_TRY(produce(input, top, top->buffer + top->end, PEEK_BYTES - top->end, &got));
	*out = top->buffer;
	*out_size = TACHO_MIN(size, top->end);
	return NULL;
}

bool tacho_input_would_wait(const struct tacho_input *input)
{
	if (input->is_copy || S_ISREG(input->status.st_mode))
		return false;
	for (const struct tacho_input_layer *layer = input->top; layer; layer = layer->below)
		if (layer->start < layer->end)
			return false;
	return poll(&(struct pollfd){ .fd = input->fd, .events = POLLIN }, 1, 0) == 0;
}

static bool has_magic(const unsigned char *start, size_t size, const char *magic, size_t magic_size)
{
	return size >= magic_size && memcmp(start, magic, magic_size) == 0;
}

/* Also true of a file that ends within the magic number. */
static bool is_perf_data(const unsigned char *start, size_t size)
{
	return memcmp(start, "PERFILE2", size) == 0 || memcmp(start, "2ELIFREP", size) == 0 ||
	       memcmp(start, "PERFFILE", size) == 0;
}

static struct tacho_error *recognise(struct tacho_input *input)
{
	const unsigned char *start;
	struct tacho_tar_member member;
	size_t size;

	for (unsigned depth = 0;; depth++) {
		TACHO_TRY(tacho_input_peek(input, MAGIC_BYTES, &start, &size));

		const enum tacho_compression compression = tacho_compression_of(start, size);
		if (!compression)
			break;
		if (depth == MAX_COMPRESSIONS)
			return tacho_error_new(TACHO_ERR_LIMIT, "decompress it first",
					       "%s is compressed too many times over (maximum %d)",
					       input->name, MAX_COMPRESSIONS);
		input->is_plain_file = false;
		TACHO_TRY(push_layer(input, compression));
	}
	if (!size && input->truncated)
		return tacho_error_new(TACHO_ERR_FORMAT, "copy the file again",
				       "%s is truncated: none of it can be decompressed",
				       input->name);
	/* A live recording must not have to send more than its magic number to be recognised. */
	if (is_perf_data(start, size))
		return NULL;
	TACHO_TRY(tacho_input_peek(input, TACHO_TAR_BLOCK, &start, &size));
	input->format = size == TACHO_TAR_BLOCK && tacho_tar_decode(start, &member)
				? TACHO_INPUT_ARCHIVE
				: TACHO_INPUT_TEXT;
	for (size_t i = 0; input->format == TACHO_INPUT_TEXT && i < TACHO_COUNT(foreign_formats);
	     i++) {
		if (has_magic(start, size, foreign_formats[i].magic, foreign_formats[i].size)) {
			input->format = TACHO_INPUT_FOREIGN;
			input->foreign = &foreign_formats[i];
		}
	}
	return NULL;
}

static struct tacho_error *new_input(int fd, bool owns_fd, const char *name, bool has_magic_number,
				     struct tacho_input **out)
{
	TACHO_SCOPED(tacho_input) input = malloc(sizeof(*input));

	if (!input) {
		if (owns_fd)
			close(fd);
		return tacho_error_no_memory();
	}
	*input = (struct tacho_input){ .name = strdup(name), .fd = fd, .owns_fd = owns_fd };
	if (!input->name)
		return tacho_error_no_memory();
	if (fstat(fd, &input->status) != 0)
		return tacho_error_os(errno, "cannot read %s", name);
	input->is_plain_file = S_ISREG(input->status.st_mode);
	input->size = (uint64_t)input->status.st_size;
	input->stamp = tacho_file_stamp_of(fd, &input->status);
	TACHO_TRY(push_layer(input, TACHO_UNCOMPRESSED));
	if (has_magic_number && !S_ISDIR(input->status.st_mode))
		TACHO_TRY(recognise(input));
	*out = TACHO_STEAL(input);
	return NULL;
}

struct tacho_error *tacho_input_open_fd(int fd, const char *name, struct tacho_input **out)
{
	return new_input(fd, false, name, true, out);
}

struct tacho_error *tacho_input_open_raw(int fd, const char *name, struct tacho_input **out)
{
	return new_input(fd, true, name, false, out);
}

static const char *remedy_for_open(int errnum)
{
	switch (errnum) {
	case EACCES:
		return "recordings are private to their owner: use sudo, or chown it";
	case EMFILE:
		return "raise the limit on open files with 'ulimit -n'";
	case ENOENT:
		return "make a recording with 'tacho record', or name an existing one";
	default:
		return NULL;
	}
}

struct tacho_error *tacho_input_open(const char *path, struct tacho_input **out)
{
	if (strcmp(path, "-") == 0)
		return tacho_input_open_fd(STDIN_FILENO, "standard input", out);

	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0) {
		const char *remedy = remedy_for_open(errno);
		struct tacho_error *err = tacho_error_os(errno, "cannot open %s", path);

		return remedy ? tacho_error_advise(err, "%s", remedy) : err;
	}
	TACHO_TRY(new_input(fd, true, path, true, out));
	(*out)->by_path = true;
	return NULL;
}

struct tacho_error *tacho_input_spool(struct tacho_input *input)
{
	if (input->is_plain_file || S_ISDIR(input->status.st_mode))
		return NULL;

	TACHO_AUTOFREE unsigned char *buffer = malloc(BUFFER_BYTES);
	TACHO_AUTOCLOSE int fd = -1;
	uint64_t total = 0;

	if (!buffer)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_spool_open(&fd));
	for (size_t size = 1; size;) {
		TACHO_TRY(tacho_input_read(input, buffer, BUFFER_BYTES, &size));
		if ((total += size) > TACHO_MAX_UNPACKED_BYTES)
			return tacho_error_new(TACHO_ERR_LIMIT, "save it as an uncompressed file",
					       "%s is too large (maximum 256 GiB)", input->name);
		TACHO_TRY(tacho_spool_write(fd, buffer, size));
	}
	TACHO_TRY(tacho_input_check_unchanged(input, false));
	if (input->owns_fd)
		close(input->fd);
	input->fd = fd;
	fd = -1;
	input->owns_fd = input->is_plain_file = input->is_copy = true;
	input->offset = 0;
	input->size = total;
	free_layers(input);
	return push_layer(input, TACHO_UNCOMPRESSED);
}

struct tacho_error *tacho_input_check_unchanged(const struct tacho_input *input, bool still_written)
{
	if (input->is_copy || !tacho_file_stamp_changed(&input->stamp, input->fd, still_written))
		return NULL;
	return tacho_error_new(TACHO_ERR_OS, "run the command again when the file is complete",
			       "%s was truncated or overwritten while it was being read",
			       input->name);
}

struct tacho_error *tacho_input_outcome(const struct tacho_input *input, struct tacho_error *err)
{
	return tacho_error_prefer(tacho_input_check_unchanged(input, false), err);
}

void tacho_input_warn_truncated(const struct tacho_input *input,
				struct tacho_diagnostics *diagnostics)
{
	if (input->truncated)
		tacho_warn(diagnostics, TACHO_WARN_TRUNCATED_INPUT, NULL, "copy the file again",
			   "%s is truncated: its compressed data ends early", input->name);
}

struct tacho_error *tacho_input_require_recording(struct tacho_input *input)
{
	const unsigned char *start;
	size_t size;

	if (input->foreign)
		return tacho_error_new(TACHO_ERR_FORMAT, input->foreign->remedy,
				       "%s is not a perf.data file: it is %s", input->name,
				       input->foreign->description);
	if (input->format != TACHO_INPUT_TEXT)
		return NULL;
	TACHO_TRY(tacho_input_peek(input, TACHO_TAR_BLOCK, &start, &size));
	return tacho_error_new(
		TACHO_ERR_FORMAT,
		memchr(start, 0, size)
			? "give a file that 'tacho record' or 'perf record' wrote"
			: "if it is folded stacks, use 'tacho report', 'export' or 'diff'",
		"%s is not a perf.data file", input->name);
}

struct tacho_error *tacho_input_check_owner(const struct tacho_input *input, bool force)
{
	const uid_t owner = input->status.st_uid;

	if (force || !input->by_path || !owner || owner == geteuid())
		return NULL;
	return tacho_error_new(TACHO_ERR_DENIED, "if you trust it, use -f",
			       "%s belongs to another user (uid %u)", input->name, owner);
}

struct tacho_error *tacho_input_protect(const char *path, bool replaces_archive)
{
	TACHO_SCOPED(tacho_input) input = NULL;
	struct stat status;
	int fd;

	/* What cannot be read, or is damaged past recognition, is not known to be precious. */
	TACHO_SCOPED(tacho_error) unread = tacho_file_open(path, &fd, &status);
	if (unread || (unread = new_input(fd, true, path, true, &input)) || !input ||
	    !status.st_size || input->format == TACHO_INPUT_TEXT ||
	    (input->format == TACHO_INPUT_ARCHIVE && replaces_archive))
		return NULL;
	return tacho_error_new(TACHO_ERR_INVALID,
			       "give the output another name, or remove that file",
			       "will not overwrite %s: it is %s", path,
			       input->foreign			      ? input->foreign->description
			       : input->format == TACHO_INPUT_ARCHIVE ? "an archive"
								      : "a recording");
}

bool tacho_input_is_public(const struct tacho_input *input)
{
	const mode_t everyone = S_IRGRP | S_IROTH;
	struct stat status = input->status;

	if (S_ISDIR(status.st_mode) &&
	    (!(status.st_mode & S_IXOTH) || fstatat(input->fd, "data", &status, 0) != 0))
		return false;
	return S_ISREG(status.st_mode) && (status.st_mode & everyone) == everyone;
}

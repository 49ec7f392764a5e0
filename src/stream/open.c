/* Opening and closing a stream. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "stream/queue.h"
#include "stream/stream.h"
#include "stream/tracepoints.h"

#define BATCH_BYTES ((size_t)4 << 20)
#define KNOWN_FLAGS (TACHO_STREAM_FORCE | TACHO_STREAM_NO_DEMANGLE | TACHO_STREAM_DEBUGINFOD)

static struct tacho_error *import_opts(const struct tacho_stream_opts *given,
				       struct tacho_stream_opts *out)
{
	TACHO_TRY(tacho_import_struct(given, "tacho_stream_opts", out, sizeof(*out)));
	if (out->flags & ~(uint32_t)KNOWN_FLAGS)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use a newer libtacho",
				       "unknown stream flags 0x%x", out->flags);
	return NULL;
}

void tacho_stream_close(struct tacho_stream *stream)
{
	if (!stream)
		return;
	tacho_pool_free(stream->pool);
	tacho_tracepoints_free(stream->tracepoints);
	tacho_queue_free(stream->queue);
	tacho_source_close(stream->source);
	tacho_machines_free(stream->machines);
	tacho_images_free(stream->images);
	tacho_archive_close(stream->archive);
	tacho_recording_fini(&stream->recording);
	tacho_diagnostics_fini(&stream->diagnostics);
	if (stream->own_fd >= 0)
		close(stream->own_fd);
	free(stream->name);
	free(stream);
}

static struct tacho_error *add_archived_parts(struct tacho_stream *stream)
{
	static const char directory[] = TACHO_ARCHIVE_RECORDING "/";
	const char *member;

	for (size_t i = 0; (member = tacho_archive_member(stream->archive, i)); i++) {
		TACHO_AUTOCLOSE int fd = -1;

		if (!tacho_starts_with(member, directory) ||
		    !tacho_source_is_part(member + strlen(directory)))
			continue;
		TACHO_TRY(tacho_archive_extract(stream->archive, member, &fd));
		TACHO_TRY(tacho_source_add_part(stream->source, fd));
	}
	return NULL;
}

static struct tacho_error *open_source(struct tacho_stream *stream, int fd, const char *name)
{
	struct stat status, header;

	if (fstat(fd, &status) != 0)
		return tacho_error_os(errno, "cannot read %s", name);
	TACHO_TRY(tacho_archive_open(fd, name, &stream->archive));
	if (stream->archive) {
		fd = tacho_archive_recording(stream->archive);
		stream->end = tacho_archive_end(stream->archive);
	} else if (S_ISREG(status.st_mode)) {
		stream->end = status.st_mtim;
	} else if (S_ISDIR(status.st_mode) && fstatat(fd, "data", &header, 0) == 0) {
		stream->end = header.st_mtim;
	}
	TACHO_TRY(tacho_source_open(fd, name, &stream->recording, &stream->diagnostics,
				    &stream->source));
	if (stream->archive)
		TACHO_TRY(add_archived_parts(stream));
	if (stream->recording.features[TACHO_FEATURE_DIR_FORMAT].data && !S_ISDIR(status.st_mode) &&
	    tacho_source_has_one_input(stream->source))
		return tacho_error_new(TACHO_ERR_FORMAT, "give the folder that it is in",
				       "%s is only the header of a recording made with --threads",
				       name);
	return NULL;
}

struct tacho_error *tacho_stream_open_fd(int fd, const char *name,
					 const struct tacho_stream_opts *given,
					 struct tacho_stream **out)
{
	struct tacho_stream_opts opts;

	TACHO_TRY(import_opts(given, &opts));

	TACHO_SCOPED(tacho_stream) stream = calloc(1, sizeof(*stream));
	if (!stream)
		return tacho_error_no_memory();
	stream->own_fd = -1;
	stream->batch_bytes = BATCH_BYTES;
	tacho_recording_init(&stream->recording);
	TACHO_TRY(open_source(stream, fd, name));

	stream->name = strdup(name);
	stream->pool = tacho_pool_new(opts.jobs);
	stream->images = tacho_images_new(&(struct tacho_images_opts){
		.symfs = opts.symfs,
		.kallsyms = opts.kallsyms,
		.vmlinux = opts.vmlinux,
		.force = opts.flags & TACHO_STREAM_FORCE,
		.no_demangle = opts.flags & TACHO_STREAM_NO_DEMANGLE,
		.debuginfod = opts.flags & TACHO_STREAM_DEBUGINFOD,
		.diagnostics = &stream->diagnostics,
	});
	stream->machines = stream->images ? tacho_machines_new(stream->images) : NULL;
	if (!stream->name || !stream->pool || !stream->machines)
		return tacho_error_no_memory();
	tacho_images_set_end(stream->images, stream->end);
	tacho_images_set_archive(stream->images, stream->archive);
	TACHO_TRY(tacho_queue_open(stream, &stream->queue));
	if (!stream->recording.events.count)
		return tacho_error_new(TACHO_ERR_FORMAT,
				       "see whether its recorder failed, and record again",
				       "%s describes no events", name);
	*out = TACHO_STEAL(stream);
	return NULL;
}

static struct tacho_error *open_path(const char *path, int held_fd, bool force, int *out_fd)
{
	struct stat status;

	*out_fd = held_fd < 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)
			      : fcntl(held_fd, F_DUPFD_CLOEXEC, 0);
	if (*out_fd < 0 || fstat(*out_fd, &status) != 0) {
		const int errnum = errno;

		return tacho_error_advise(
			tacho_error_os(errnum, "cannot open %s", path), "%s",
			errnum == EACCES
				? "recordings are private to who made them: use sudo, or chown it"
				: "make a recording with 'tacho record', or name one with -i");
	}
	/* It names the files to read, so it acts with the rights of whoever reads it. */
	if (!force && status.st_uid && status.st_uid != geteuid())
		return tacho_error_new(TACHO_ERR_DENIED, "if you trust it, use -f",
				       "%s belongs to another user (uid %u)", path, status.st_uid);
	return NULL;
}

struct tacho_error *tacho_stream_open_held(const char *path, int held_fd,
					   const struct tacho_stream_opts *given,
					   struct tacho_stream **out)
{
	struct tacho_stream_opts opts;
	TACHO_AUTOCLOSE int fd = -1;

	if (strcmp(path, "-") == 0)
		return tacho_stream_open_fd(STDIN_FILENO, "standard input", given, out);
	TACHO_TRY(import_opts(given, &opts));
	TACHO_TRY(open_path(path, held_fd, opts.flags & TACHO_STREAM_FORCE, &fd));
	TACHO_TRY(tacho_stream_open_fd(fd, path, given, out));
	(*out)->own_fd = fd;
	fd = -1;
	return NULL;
}

struct tacho_error *tacho_stream_open(const char *path, const struct tacho_stream_opts *given,
				      struct tacho_stream **out)
{
	return tacho_stream_open_held(path, -1, given, out);
}

const struct tacho_error *tacho_stream_warning(struct tacho_stream *stream, size_t index)
{
	return tacho_diagnostics_at(&stream->diagnostics, index);
}

const struct tacho_recorded_event *tacho_stream_event(const struct tacho_stream *stream,
						      size_t index)
{
	return index < stream->recording.events.count ? stream->recording.events.items[index]
						      : NULL;
}

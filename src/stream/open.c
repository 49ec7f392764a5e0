/* Opening and closing a stream. */
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "format/input_files.h"
#include "stream/queue.h"
#include "stream/spans.h"
#include "stream/stream.h"
#include "stream/tracepoints.h"

#define BATCH_BYTES ((size_t)4 << 20)
#define KNOWN_FLAGS                                                                                \
	(TACHO_STREAM_FORCE | TACHO_STREAM_NO_DEMANGLE | TACHO_STREAM_DEBUGINFOD |                 \
	 TACHO_STREAM_NATIVE | TACHO_STREAM_NO_RUNTIMES)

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
	tacho_stream_close(stream->ahead);
	tacho_tracepoints_free(stream->tracepoints);
	tacho_queue_free(stream->queue);
	tacho_source_close(stream->source);
	tacho_machines_free(stream->machines);
	tacho_images_free(stream->images);
	tacho_archive_close(stream->archive);
	tacho_recording_fini(&stream->recording);
	tacho_diagnostics_fini(&stream->diagnostics);
	tacho_input_close(stream->input);
	free(stream->name);
	free(stream);
}

struct tacho_error *tacho_stream_trim(struct tacho_stream *stream)
{
	TACHO_TRY(tacho_stream_extent(stream, &stream->extent));
	tacho_pool_finish_aside(stream->pool);
	tacho_images_set_look_ahead(stream->images, NULL, NULL);
	tacho_images_leave_archive(stream->images);
	tacho_stream_close(TACHO_STEAL(stream->ahead));
	tacho_tracepoints_free(TACHO_STEAL(stream->tracepoints));
	stream->tracepoints_tried = false;
	tacho_queue_free(TACHO_STEAL(stream->queue));
	tacho_source_close(TACHO_STEAL(stream->source));
	tacho_machines_keep_only_names(stream->machines);
	tacho_archive_close(TACHO_STEAL(stream->archive));
	tacho_input_close(TACHO_STEAL(stream->input));
	return NULL;
}

/* Read the file a second time, without its samples. */
static const struct tacho_lives *look_ahead(void *context)
{
	const struct tacho_stream_opts opts = { sizeof(opts), .jobs = 1,
						.flags = TACHO_STREAM_FORCE };
	const struct tacho_tool nothing = { .size = sizeof(nothing) };
	struct tacho_stream *stream = context;
	char path[32];

	if (!stream->looked_ahead) {
		stream->looked_ahead = true;
		snprintf(path, sizeof(path), TACHO_FD_PATH, stream->input->fd);
		tacho_error_free(tacho_stream_open(path, &opts, &stream->ahead));
		if (stream->ahead)
			tacho_error_free(tacho_stream_run(stream->ahead, &nothing, NULL));
	}
	return stream->ahead ? tacho_images_lives(stream->ahead->images) : NULL;
}

static void tell_images_of_input(struct tacho_stream *stream)
{
	struct statx status;
	const bool is_file = !stream->archive &&
			     statx(stream->input->fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_BTIME,
				   &status) == 0 &&
			     (S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode));
	struct timespec created = { 0 };

	if (is_file && status.stx_mask & STATX_BTIME)
		created = (struct timespec){ status.stx_btime.tv_sec, status.stx_btime.tv_nsec };
	tacho_images_set_file_times(stream->images, created, stream->end);
	tacho_images_set_archive(stream->images, stream->archive);
	if (is_file)
		tacho_images_set_look_ahead(stream->images, look_ahead, stream);
}

static struct tacho_error *make_parts(struct tacho_stream *stream, const char *name,
				      const struct tacho_stream_opts *opts)
{
	stream->batch_bytes = BATCH_BYTES;
	stream->end = tacho_source_end(stream->source);
	stream->name = strdup(name);
	stream->pool = tacho_pool_new(opts->jobs);
	stream->images = tacho_images_new(&(struct tacho_images_opts){
		.symfs = opts->symfs,
		.kallsyms = opts->kallsyms,
		.vmlinux = opts->vmlinux,
		.force = opts->flags & TACHO_STREAM_FORCE,
		.no_demangle = opts->flags & TACHO_STREAM_NO_DEMANGLE,
		.debuginfod = opts->flags & TACHO_STREAM_DEBUGINFOD,
		.threads = tacho_pool_workers(stream->pool),
		.diagnostics = &stream->diagnostics,
	});
	stream->machines = stream->images ? tacho_machines_new(stream->images) : NULL;
	return stream->name && stream->pool && stream->machines ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_stream_open_input(struct tacho_input *input,
					    const struct tacho_stream_opts *given,
					    struct tacho_stream **out)
{
	TACHO_SCOPED(tacho_stream) stream = calloc(1, sizeof(*stream));
	struct tacho_stream_opts opts;

	if (!stream) {
		tacho_input_close(input);
		return tacho_error_no_memory();
	}
	stream->input = input;
	tacho_recording_init(&stream->recording);
	TACHO_TRY(import_opts(given, &opts));
	stream->runtimes = opts.flags & TACHO_STREAM_NO_RUNTIMES ? TACHO_RUNTIMES_HIDDEN
			   : opts.flags & TACHO_STREAM_NATIVE	 ? TACHO_RUNTIMES_WITH_NATIVE
								 : TACHO_RUNTIMES_IN_PLACE;
	TACHO_TRY(tacho_input_check_owner(input, opts.flags & TACHO_STREAM_FORCE));
	TACHO_TRY(tacho_source_open(input, &stream->recording, &stream->diagnostics,
				    &stream->archive, &stream->source));
	TACHO_TRY(make_parts(stream, input->name, &opts));
	tell_images_of_input(stream);
	TACHO_TRY(tacho_queue_open(stream, &stream->queue));
	if (!stream->recording.events.count)
		return tacho_error_new(TACHO_ERR_FORMAT,
				       "see whether its recorder failed, and record again",
				       "%s describes no events", stream->name);
	*out = TACHO_STEAL(stream);
	return NULL;
}

struct tacho_error *tacho_stream_reopen(const struct tacho_stream *original, const char *purpose,
					struct tacho_stream **out)
{
	TACHO_SCOPED(tacho_stream) stream = calloc(1, sizeof(*stream));

	if (!stream)
		return tacho_error_no_memory();
	tacho_recording_init(&stream->recording);
	stream->runtimes = original->runtimes;
	TACHO_TRY(tacho_source_reopen(original->source, &stream->recording, &stream->source));
	if (!stream->source)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "save the recording to a file first",
				       "%s reads the recording twice, but %s is a pipe", purpose,
				       original->name);

	const struct tacho_images_opts *search = tacho_images_opts(original->images);
	const struct tacho_stream_opts opts = { .jobs = tacho_pool_workers(original->pool),
						.symfs = search->symfs,
						.flags = search->force ? TACHO_STREAM_FORCE : 0 };
	TACHO_TRY(make_parts(stream, original->name, &opts));
	tacho_images_set_archive(stream->images, original->archive);
	TACHO_TRY(tacho_queue_open(stream, &stream->queue));
	*out = TACHO_STEAL(stream);
	return NULL;
}

struct tacho_error *tacho_stream_open_fd(int fd, const char *name,
					 const struct tacho_stream_opts *given,
					 struct tacho_stream **out)
{
	struct tacho_input *input = NULL;

	TACHO_TRY(tacho_input_open_fd(fd, name, &input));
	return tacho_stream_open_input(input, given, out);
}

struct tacho_error *tacho_stream_open(const char *path, const struct tacho_stream_opts *given,
				      struct tacho_stream **out)
{
	TACHO_LOCAL(tacho_input_list) list = { 0 };
	struct tacho_input *input = NULL;

	TACHO_TRY(tacho_input_list_add(&list, path));
	if (list.paths.count > 1)
		return tacho_error_new(TACHO_ERR_INVALID, "open a stream for each of them",
				       "%s holds %zu recordings", path, list.paths.count);
	TACHO_TRY(tacho_input_open(list.paths.items[0], &input));
	return tacho_stream_open_input(input, given, out);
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

#include "format/writer.h"

#include <errno.h>
#include <zstd.h>

#include "base/file.h"
#include "base/output_file.h"
#include "format/decode.h"
#include "format/writer_header.h"

struct tacho_writer {
	const struct tacho_recording *recording;
	struct tacho_compression_totals compression;
	int fd;
	const char *name, *old_suffix;
	bool pipe_form;
	struct tacho_draft draft;
	struct tacho_file_header header;
	uint64_t size;
	uint64_t features_end;	      /* of the records that stand in for the feature table */
	struct tacho_section tracing; /* the formats of tracepoints, in a file that has them */
	size_t build_ids_written;
	struct tacho_text records; /* the caller's */
	struct tacho_text staged;  /* as it will be written */
	ZSTD_CCtx *zstd;
};

void tacho_writer_close(struct tacho_writer *writer)
{
	if (!writer)
		return;
	tacho_draft_fini(&writer->draft);
	tacho_text_fini(&writer->records);
	tacho_text_fini(&writer->staged);
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

struct tacho_text *tacho_writer_records(struct tacho_writer *writer)
{
	return &writer->records;
}

uint64_t tacho_writer_size(const struct tacho_writer *writer)
{
	return writer->size;
}

static struct tacho_error *write_header(const struct tacho_writer *writer)
{
	if (writer->pipe_form ||
	    pwrite(writer->fd, &writer->header, sizeof(writer->header), 0) >= 0)
		return NULL;
	return tacho_error_os(errno, "cannot write %s", writer->name);
}

/*
 * Make the data reach to the end of what has been written. perf opens no file that lacks the
 * formats of its tracepoints, so a table of that one feature follows, for the next write to
 * replace.
 */
static struct tacho_error *publish(struct tacho_writer *writer)
{
	const struct tacho_section *table = &writer->tracing;

	writer->header.features[0] = 0;
	if (table->size &&
	    pwrite(writer->fd, table, sizeof(*table), (off_t)writer->size) == sizeof(*table))
		writer->header.features[0] = UINT64_C(1) << TACHO_FEATURE_TRACING_DATA;
	writer->header.data.size = writer->size - writer->header.data.offset;
	return write_header(writer);
}

static struct tacho_error *write_text(struct tacho_writer *writer, struct tacho_text *text)
{
	TACHO_TRY(tacho_text_check(text));
	TACHO_TRY(tacho_file_write(writer->fd, text->bytes, text->length, writer->name));
	writer->size += text->length;
	text->length = 0;
	return NULL;
}

/* After a failed write, count the records that are whole on disk, and cut off the rest. */
static void keep_whole_records(struct tacho_writer *writer, const struct tacho_text *records)
{
	off_t reached = lseek(writer->fd, 0, SEEK_CUR);

	for (size_t at = 0; at < records->length;) {
		struct perf_event_header header = tacho_peek_header(records->bytes + at, false);
		uint64_t size =
			header.size + tacho_peek_payload_size(records->bytes + at, header, false);

		if ((off_t)(writer->size + size) > reached)
			break;
		writer->size += size;
		at += size;
	}
	if (ftruncate(writer->fd, (off_t)writer->size) == 0)
		tacho_error_free(publish(writer));
}

static struct tacho_error *write_records(struct tacho_writer *writer, struct tacho_text *records)
{
	struct tacho_error *err = write_text(writer, records);

	if (err && !writer->pipe_form && !records->failed)
		keep_whole_records(writer, records);
	return err;
}

/* All chunks are one zstd stream, flushed after each, so that any number of them can be read. */
static struct tacho_error *stage_chunk(struct tacho_writer *writer, const char *bytes, size_t size)
{
	struct perf_event_header header = { .type = TACHO_RECORD_COMPRESSED };
	char *record = tacho_text_extend(&writer->staged, TACHO_MAX_RECORD_SIZE);
	ZSTD_outBuffer to = { record, TACHO_MAX_RECORD_SIZE, sizeof(header) };
	ZSTD_inBuffer from = { bytes, size, 0 };

	if (!record)
		return tacho_error_no_memory();

	size_t left = ZSTD_compressStream2(writer->zstd, &to, &from, ZSTD_e_flush);
	if (left)
		return tacho_error_new(TACHO_ERR_OS, "record without -z", "cannot compress %s: %s",
				       writer->name, ZSTD_getErrorName(left));
	header.size = (uint16_t)to.pos;
	memcpy(record, &header, sizeof(header));
	writer->staged.length -= to.size - to.pos;
	writer->compression.plain_bytes += size;
	writer->compression.packed_bytes += to.pos;
	return NULL;
}

static struct tacho_error *stage_compressed(struct tacho_writer *writer)
{
	struct tacho_text *records = &writer->records;

	TACHO_TRY(tacho_text_check(records));
	for (size_t at = 0; at < records->length; at += TACHO_CHUNK_BYTES)
		TACHO_TRY(stage_chunk(writer, records->bytes + at,
				      TACHO_MIN(TACHO_CHUNK_BYTES, records->length - at)));
	records->length = 0;
	return NULL;
}

static void stage_build_ids(struct tacho_writer *writer)
{
	const struct tacho_recording *recording = writer->recording;

	while (writer->build_ids_written < recording->build_ids.count)
		tacho_encode_build_id(&writer->staged, TACHO_RECORD_BUILD_ID,
				      &recording->build_ids.items[writer->build_ids_written++]);
}

static struct tacho_error *flush(struct tacho_writer *writer, bool ends_round)
{
	struct tacho_text *last = writer->zstd ? &writer->staged : &writer->records;

	stage_build_ids(writer);
	if (writer->zstd)
		TACHO_TRY(stage_compressed(writer));
	if (ends_round)
		tacho_encode_end(last, tacho_encode_begin(last, TACHO_RECORD_FINISHED_ROUND, 0));
	TACHO_TRY(write_records(writer, &writer->staged));
	TACHO_TRY(write_records(writer, &writer->records));
	return publish(writer);
}

struct tacho_error *tacho_writer_flush(struct tacho_writer *writer)
{
	return flush(writer, false);
}

struct tacho_error *tacho_writer_end_round(struct tacho_writer *writer)
{
	return flush(writer, true);
}

static struct tacho_error *start_compressing(struct tacho_writer *writer)
{
	writer->zstd = ZSTD_createCCtx();
	if (!writer->zstd)
		return tacho_error_no_memory();
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel,
			       (int)writer->compression.level);
	return NULL;
}

static struct tacho_error *open_destination(struct tacho_writer *writer,
					    const struct tacho_writer_opts *opts)
{
	writer->name = opts->path ? opts->path : "the recording";
	if (opts->path)
		TACHO_TRY(tacho_draft_init(&writer->draft, opts->path, 0600));
	writer->pipe_form = !opts->path || writer->draft.in_place;
	writer->fd = opts->path ? writer->draft.fd : opts->fd;
	return NULL;
}

struct tacho_error *tacho_writer_open(const struct tacho_recording *recording,
				      const struct tacho_writer_opts *opts,
				      struct tacho_writer **out)
{
	TACHO_SCOPED(tacho_writer) writer = calloc(1, sizeof(*writer));

	if (!writer)
		return tacho_error_no_memory();
	*writer = (struct tacho_writer){ .recording = recording,
					 .compression.level = opts->compression,
					 .old_suffix = opts->old_suffix ? opts->old_suffix : ".old",
					 .fd = -1 };
	TACHO_TRY(open_destination(writer, opts));
	if (opts->compression)
		TACHO_TRY(start_compressing(writer));

	if (writer->pipe_form) {
		TACHO_TRY(tacho_write_pipe_events(&writer->staged, recording));
	} else {
		writer->header = tacho_write_file_events(&writer->staged, recording);
		writer->tracing = tacho_write_tracing_record(&writer->staged, recording);
		writer->header.data.offset = writer->staged.length;
	}
	tacho_write_feature_records(&writer->staged, recording, &writer->compression);
	if (writer->pipe_form)
		tacho_write_tracing_record(&writer->staged, recording);
	writer->features_end = writer->staged.length;
	tacho_vec_each(event, &recording->events)
		tacho_encode_event_updates(&writer->staged, *event);
	TACHO_TRY(write_text(writer, &writer->staged));
	TACHO_TRY(publish(writer));
	*out = TACHO_STEAL(writer);
	return NULL;
}

struct tacho_draft *tacho_writer_file(struct tacho_writer *writer)
{
	return writer->pipe_form ? NULL : &writer->draft;
}

struct tacho_error *tacho_writer_install(struct tacho_writer *writer)
{
	if (writer->pipe_form)
		return NULL;

	struct tacho_error *err = tacho_draft_publish_keeping(&writer->draft, writer->old_suffix);
	writer->fd = writer->draft.fd;
	return err;
}

struct tacho_error *tacho_writer_complete(struct tacho_writer *writer)
{
	TACHO_TRY(tacho_writer_flush(writer));
	if (writer->pipe_form)
		return NULL;

	writer->header.data =
		(struct tacho_section){ writer->features_end, writer->size - writer->features_end };
	tacho_write_feature_table(&writer->staged, writer->recording, &writer->compression,
				  &writer->header);
	TACHO_TRY(write_text(writer, &writer->staged));
	return write_header(writer);
}

struct tacho_error *tacho_writer_finish(struct tacho_writer *writer)
{
	TACHO_TRY(tacho_writer_complete(writer));
	return tacho_writer_install(writer);
}

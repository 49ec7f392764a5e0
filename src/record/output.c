#include "record/output.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "record/unsampled.h"

#define NS_PER_HUNDREDTH (10 * TACHO_NS_PER_MS)

void tacho_output_fini(struct tacho_output *output)
{
	tacho_writer_close(output->writer);
	tacho_writer_close(output->copy);
	tacho_flight_buffer_fini(&output->window);
	tacho_text_fini(&output->records);
	tacho_output_close_ended(output);
	tacho_vec_each(path, &output->finished)
		free(*path);
	tacho_vec_fini(&output->finished);
}

static struct tacho_error *cannot_split(void)
{
	return tacho_error_new(TACHO_ERR_INVALID, "name a file with -o",
			       "a pipe cannot be renamed, or split into files");
}

struct tacho_error *tacho_output_begin(struct tacho_output *output)
{
	const char *path = output->opts.writer.path;
	const bool has_series = output->opts.timestamped || tacho_output_has_window(&output->opts);
	struct stat status;

	if (has_series && (!path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))))
		return cannot_split();
	TACHO_TRY(tacho_writer_open(output->recording, &output->opts.writer, &output->writer));
	return has_series && !tacho_writer_file(output->writer) ? cannot_split() : NULL;
}

struct tacho_error *tacho_output_open(struct tacho_output *output)
{
	output->window.opts = output->opts.last;
	if (output->opts.has_copy)
		TACHO_TRY(tacho_writer_open(
			output->recording,
			&(struct tacho_writer_opts){ .fd = output->opts.copy_fd }, &output->copy));
	if (output->opts.no_file)
		return NULL;
	TACHO_TRY(tacho_output_begin(output));
	if (tacho_output_has_window(&output->opts))
		tacho_writer_close(TACHO_STEAL(output->writer));
	return NULL;
}

struct tacho_text *tacho_output_records(struct tacho_output *output)
{
	return output->writer ? tacho_writer_records(output->writer) : &output->records;
}

static struct tacho_error *flush(struct tacho_writer *writer, bool ends_round)
{
	return ends_round ? tacho_writer_end_round(writer) : tacho_writer_flush(writer);
}

struct tacho_error *tacho_output_flush(struct tacho_output *output, bool ends_round,
				       tacho_moment end, uint64_t now_ns)
{
	struct tacho_text *records = tacho_output_records(output);

	TACHO_TRY(tacho_text_check(records));
	if (output->copy && (records->length || ends_round)) {
		tacho_copy_without_unsampled(output->recording, records,
					     tacho_writer_records(output->copy));
		TACHO_TRY(flush(output->copy, ends_round));
	}
	if (output->writer)
		return records->length || ends_round ? flush(output->writer, ends_round) : NULL;
	if (tacho_output_has_window(&output->opts) &&
	    !tacho_flight_buffer_add(&output->window, records, ends_round, end, now_ns))
		return tacho_error_no_memory();
	records->length = 0;
	return NULL;
}

uint64_t tacho_output_size(const struct tacho_output *output)
{
	return output->writer ? tacho_writer_size(output->writer) : 0;
}

/* Move a file to the first free name from now on, in hundredths of a second. */
static struct tacho_error *add_timestamp(struct tacho_draft *file, char **out_path)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	for (uint64_t hundredths = now.tv_nsec / NS_PER_HUNDREDTH;; hundredths++) {
		time_t seconds = now.tv_sec + (time_t)(hundredths / 100);
		char date[32], suffix[40];
		struct tm local;

		strftime(date, sizeof(date), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
		snprintf(suffix, sizeof(suffix), ".%s%02u", date, (unsigned)(hundredths % 100));

		struct tacho_error *err = tacho_draft_publish_as(file, suffix);
		if (!err)
			return asprintf(out_path, "%s%s", file->path, suffix) < 0
				       ? tacho_error_no_memory()
				       : NULL;
		if (tacho_error_errno(err) != EEXIST)
			return err;
		tacho_error_free(err);
	}
}

static struct tacho_error *rotate(struct tacho_output *output, struct tacho_draft *file)
{
	if (!tacho_vec_reserve(&output->finished, 1))
		return tacho_error_no_memory();
	TACHO_TRY(add_timestamp(file, &output->finished.items[output->finished.count]));
	output->finished.count++;
	if (output->finished.count <= TACHO_MAX(output->opts.max_files, 1))
		return NULL;
	if (output->opts.max_files && output->opts.remove)
		output->opts.remove(output->opts.context, output->finished.items[0]);
	else if (output->opts.max_files)
		unlink(output->finished.items[0]);
	free(output->finished.items[0]);
	memmove(output->finished.items, output->finished.items + 1,
		--output->finished.count * sizeof(char *));
	return NULL;
}

struct tacho_error *tacho_output_end(struct tacho_output *output, bool timestamped,
				     struct tacho_finished_file *out)
{
	struct tacho_draft *file = tacho_writer_file(output->writer);

	TACHO_TRY(tacho_writer_complete(output->writer));
	TACHO_TRY(timestamped ? rotate(output, file) : tacho_writer_install(output->writer));
	*out = (struct tacho_finished_file){
		.path = timestamped ? *tacho_vec_last(&output->finished) : output->opts.writer.path,
		.fd = file ? file->fd : -1,
		.bytes = tacho_writer_size(output->writer),
	};
	output->earlier_bytes += out->bytes;
	output->ended = TACHO_STEAL(output->writer);
	return NULL;
}

void tacho_output_close_ended(struct tacho_output *output)
{
	tacho_writer_close(TACHO_STEAL(output->ended));
}

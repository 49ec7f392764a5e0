#include "record/output.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"

#define NS_PER_HUNDREDTH (10 * TACHO_NS_PER_MS)

void tacho_output_fini(struct tacho_output *output)
{
	tacho_writer_close(output->writer);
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
	struct stat status;

	if (output->opts.timestamped &&
	    (!path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))))
		return cannot_split();
	TACHO_TRY(tacho_writer_open(output->recording, &output->opts.writer, &output->writer));
	return output->opts.timestamped && !tacho_writer_file(output->writer) ? cannot_split()
									      : NULL;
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
	if (output->opts.max_files)
		unlink(output->finished.items[0]);
	free(output->finished.items[0]);
	memmove(output->finished.items, output->finished.items + 1,
		--output->finished.count * sizeof(char *));
	return NULL;
}

struct tacho_error *tacho_output_end(struct tacho_output *output, struct tacho_finished_file *out)
{
	struct tacho_draft *file = tacho_writer_file(output->writer);

	TACHO_TRY(tacho_writer_complete(output->writer));
	TACHO_TRY(output->opts.timestamped ? rotate(output, file)
					   : tacho_writer_install(output->writer));
	*out = (struct tacho_finished_file){
		.path = output->opts.timestamped ? *tacho_vec_last(&output->finished)
						 : output->opts.writer.path,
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

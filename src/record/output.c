#include "record/output.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"

#define NS_PER_HUNDREDTH (10 * TACHO_NS_PER_MS)

void tacho_output_fini(struct tacho_output *output)
{
	tacho_writer_close(output->writer);
	tacho_vec_each(path, &output->finished)
		free(*path);
	tacho_vec_fini(&output->finished);
}

struct tacho_error *tacho_output_begin(struct tacho_output *output)
{
	const char *path = output->opts.writer.path;
	struct stat status;

	if (output->opts.timestamped &&
	    (!path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))))
		return tacho_error_new(TACHO_ERR_INVALID, "name a file with -o",
				       "a pipe cannot be renamed, or split into files");
	return tacho_writer_open(output->recording, &output->opts.writer, &output->writer);
}

/* The first free name from now on, in hundredths of a second. */
static char *timestamped_name(const char *path)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	for (uint64_t hundredths = now.tv_nsec / NS_PER_HUNDREDTH;; hundredths++) {
		time_t seconds = now.tv_sec + (time_t)(hundredths / 100);
		char date[32], *name;
		struct tm local;

		strftime(date, sizeof(date), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
		if (asprintf(&name, "%s.%s%02u", path, date, (unsigned)(hundredths % 100)) < 0)
			return NULL;
		if (access(name, F_OK) != 0)
			return name;
		free(name);
	}
}

static struct tacho_error *set_aside(struct tacho_output *output)
{
	const char *path = output->opts.writer.path;
	char *name = tacho_vec_reserve(&output->finished, 1) ? timestamped_name(path) : NULL;

	if (!name)
		return tacho_error_no_memory();
	output->finished.items[output->finished.count++] = name;
	if (rename(path, name) != 0)
		return tacho_error_os(errno, "cannot rename %s to %s", path, name);
	if (output->finished.count <= TACHO_MAX(output->opts.max_files, 1))
		return NULL;
	if (output->opts.max_files)
		unlink(output->finished.items[0]);
	free(output->finished.items[0]);
	memmove(output->finished.items, output->finished.items + 1,
		--output->finished.count * sizeof(char *));
	return NULL;
}

struct tacho_error *tacho_output_end(struct tacho_output *output, const char **out_path,
				     uint64_t *out_bytes)
{
	TACHO_SCOPED(tacho_writer) writer = TACHO_STEAL(output->writer);

	TACHO_TRY(tacho_writer_finish(writer));
	*out_bytes = tacho_writer_size(writer);
	output->earlier_bytes += *out_bytes;
	if (output->opts.timestamped)
		TACHO_TRY(set_aside(output));
	*out_path = output->opts.timestamped ? *tacho_vec_last(&output->finished)
					     : output->opts.writer.path;
	return NULL;
}

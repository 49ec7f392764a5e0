#include "record/copy.h"

#include <sys/stat.h>

struct tacho_error *tacho_copy_open(struct tacho_recording *recording, const char *name,
				    const struct tacho_writer_opts *opts, struct tacho_writer **out)
{
	if (recording->swapped)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "'tacho report' reads it as it is; rewrite it on a machine "
				       "like the one that made it",
				       "%s is in the other byte order", name);
	/* These speak of where things were in the input. */
	recording->features[TACHO_FEATURE_AUXTRACE] = (struct tacho_bytes){ 0 };
	recording->features[TACHO_FEATURE_DIR_FORMAT] = (struct tacho_bytes){ 0 };
	return tacho_writer_open(recording, opts, out);
}

bool tacho_copy_keeps(const struct tacho_source *source, uint32_t type)
{
	if (type == TACHO_RECORD_FINISHED_ROUND)
		return tacho_source_has_one_input(source);
	return type != TACHO_RECORD_ATTR && type != TACHO_RECORD_FEATURE &&
	       type != TACHO_RECORD_TRACING_DATA && type != TACHO_RECORD_BUILD_ID &&
	       type != TACHO_RECORD_EVENT_TYPE && type <= TACHO_RECORD_FINISHED_INIT;
}

struct tacho_error *tacho_copy_check_events(const struct tacho_recording *recording,
					    const char *name, size_t written)
{
	if (recording->events.count <= written)
		return NULL;
	return tacho_error_new(TACHO_ERR_UNSUPPORTED, "'tacho report' reads it as it is",
			       "%s gains events after its start, which a file cannot", name);
}

struct tacho_error *tacho_copy_finish(struct tacho_writer *writer,
				      const struct tacho_source *source)
{
	/* Readers take this for when recording ended, to tell which programs have changed since. */
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, tacho_source_end(source) };

	TACHO_TRY(tacho_writer_finish(writer));
	if (times[1].tv_sec && tacho_writer_file(writer))
		futimens(tacho_writer_file(writer)->fd, times);
	return NULL;
}

/* What a recording says about where and when it was made, for the public API. */
#include "base/clock.h"
#include "format/features.h"
#include "stream/stream.h"

struct tacho_error *tacho_stream_describe(const struct tacho_stream *stream,
					  struct tacho_stream_info *out)
{
	const struct tacho_recording *recording = &stream->recording;
	struct tacho_cursor times = tacho_recording_feature(recording, TACHO_FEATURE_SAMPLE_TIME);
	struct tacho_clock_reference reference;
	struct tacho_stream_info info = {
		.size = out->size,
		.hostname = recording->hostname,
		.os_release = recording->os_release,
		.arch = recording->arch,
		.written_unix_ns = (uint64_t)stream->end.tv_sec * TACHO_NS_PER_S +
				   (uint64_t)stream->end.tv_nsec,
	};

	if (info.size < sizeof(info.size))
		return tacho_error_new(TACHO_ERR_INVALID, "set its size member to its sizeof",
				       "struct tacho_stream_info has size %zu", info.size);
	info.first_sample_ns = tacho_cursor_u64(&times);
	info.last_sample_ns = tacho_cursor_u64(&times);
	tacho_feature_clock(recording, &reference);
	info.reference_unix_ns = reference.unix_ns;
	info.reference_ns = reference.time_ns;
	memset(out, 0, info.size);
	memcpy(out, &info, TACHO_MIN(info.size, sizeof(info)));
	return NULL;
}

const char *tacho_stream_command(const struct tacho_stream *stream, size_t index)
{
	struct tacho_cursor cur =
		tacho_recording_feature(&stream->recording, TACHO_FEATURE_CMDLINE);
	const char *word = NULL;

	if (index >= tacho_cursor_u32(&cur))
		return NULL;
	for (size_t i = 0; i <= index && !cur.overrun; i++)
		word = tacho_feature_string(&cur);
	return cur.overrun ? NULL : word;
}

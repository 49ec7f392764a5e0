/* Taking in what a recording says about itself, from its header or from records in its stream. */
#ifndef TACHO_FORMAT_FEATURES_H
#define TACHO_FORMAT_FEATURES_H

#include "base/diagnostics.h"
#include "format/decode.h"

/** Step over a length and that many bytes, which hold a string; "" on overrun. */
const char *tacho_feature_string(struct tacho_cursor *cur);

/** Keep a copy of a feature and act on it. A damaged one costs only a warning. */
TACHO_MUST_CHECK struct tacho_error *tacho_feature_take(struct tacho_recording *recording,
							uint64_t feature, struct tacho_bytes bytes,
							struct tacho_diagnostics *diagnostics);

/** Act on a decoded record of the recorder's, if it describes the recording. */
TACHO_MUST_CHECK struct tacho_error *tacho_feature_take_record(
	struct tacho_recording *recording, const struct tacho_decoder *decoded,
	struct tacho_diagnostics *diagnostics);

/** The socket that a CPU was in; -1 if the recording does not say. */
int32_t tacho_feature_socket(const struct tacho_recording *recording, int32_t cpu);

/** perf's name for a feature, such as "BUILD_ID"; NULL for an unknown one. */
const char *tacho_feature_name(unsigned feature);

/** One instant, by the wall clock and by the samples'. */
struct tacho_clock_reference {
	uint64_t unix_ns, time_ns;
};

/** False if the recording has none, as perf's have without -k. */
bool tacho_feature_clock(const struct tacho_recording *recording,
			 struct tacho_clock_reference *out);

static inline uint64_t tacho_clock_unix_ns(struct tacho_clock_reference reference, uint64_t time_ns)
{
	return reference.unix_ns + (time_ns - reference.time_ns);
}

#endif

/* Saying what a recording lacks: what the kernel lost or held back, and what could not be read. */
#include <inttypes.h>

#include "stream/stream.h"

uint64_t tacho_stream_lost(const struct tacho_stream *stream)
{
	return TACHO_MAX(stream->losses.records, stream->losses.samples);
}

void tacho_stream_warn_losses(struct tacho_stream *stream, uint64_t damaged, uint64_t without_event)
{
	const uint64_t *records = tacho_source_totals(stream->source)->records;
	const uint64_t lost = tacho_stream_lost(stream);
	struct tacho_diagnostics *diagnostics = &stream->diagnostics;

	if (lost)
		tacho_warn(
			diagnostics, TACHO_WARN_LOST_RECORDS, stream->name,
			"record at a lower frequency (-F), or with larger buffers (-m) if 'ulimit -l' allows",
			"%" PRIu64
			" records were lost while recording, %.2f%% of the samples at most",
			lost,
			100.0 * (double)lost /
				((double)lost + (double)records[PERF_RECORD_SAMPLE]));
	if (stream->losses.throttles)
		tacho_warn(diagnostics, TACHO_WARN_THROTTLED, stream->name,
			   "record with a lower frequency (-F) or a longer period (-c)",
			   "the kernel throttled sampling %" PRIu64
			   " times, so some samples were never taken",
			   stream->losses.throttles);
	if (damaged)
		tacho_warn(diagnostics, TACHO_WARN_DAMAGED_INPUT, NULL,
			   "copy or record the file again",
			   "%" PRIu64 " damaged records were skipped", damaged);
	if (without_event)
		tacho_warn(diagnostics, TACHO_WARN_DAMAGED_INPUT, NULL,
			   "copy or record the file again",
			   "%" PRIu64 " samples of unknown events were skipped", without_event);
	if (records[0])
		tacho_warn(diagnostics, TACHO_WARN_UNKNOWN_RECORDS, stream->name,
			   "if a newer perf or kernel wrote them, a newer tacho may know them",
			   "%" PRIu64 " records of unknown types were skipped", records[0]);
	if (records[TACHO_RECORD_AUXTRACE] && !stream->trace_unwanted)
		tacho_warn(
			diagnostics, TACHO_WARN_HARDWARE_TRACE, stream->name,
			"perf decodes it, with --itrace",
			"%s holds a hardware trace, which tacho does not decode: only its ordinary samples are used",
			stream->name);
}

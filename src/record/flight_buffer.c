#include "record/flight_buffer.h"

#include "format/decode.h"

#define WORD sizeof(uint64_t)

struct tacho_flight_segment {
	struct tacho_flight_segment *next;
	tacho_moment end;
	uint64_t added_ns;
	size_t size;
	bool ends_round;
	uint64_t words[];
};

#define each_record(record, segment)                                                               \
	for (const struct perf_event_header *(record) = (const void *)(segment)->words;            \
	     (const char *)(record) < (const char *)(segment)->words + (segment)->size;            \
	     (record) = (const void *)((const char *)(record) + (record)->size))

void tacho_flight_buffer_fini(struct tacho_flight_buffer *window)
{
	while (window->oldest) {
		struct tacho_flight_segment *next = window->oldest->next;

		free(window->oldest);
		window->oldest = next;
	}
	tacho_text_fini(&window->definitions);
}

static void drop_oldest(struct tacho_flight_buffer *window)
{
	struct tacho_flight_segment *segment = window->oldest;

	each_record(record, segment) if (record->type == TACHO_RECORD_EVENT_UPDATE &&
					 tacho_peek_word(record, record->size, WORD, false) ==
						 TACHO_UPDATE_RUNTIME_FUNCTION)
		tacho_text_append(&window->definitions, record, record->size);
	window->start = segment->end;
	window->start_ns = segment->added_ns;
	window->bytes -= sizeof(*segment) + segment->size;
	window->oldest = segment->next;
	if (!window->oldest)
		window->newest = NULL;
	free(segment);
}

static bool append(struct tacho_flight_buffer *window, const struct tacho_text *records,
		   bool ends_round, tacho_moment end, uint64_t now_ns)
{
	struct tacho_flight_segment *segment = malloc(sizeof(*segment) + records->length);

	if (!segment)
		return false;
	*segment = (struct tacho_flight_segment){ NULL, end, now_ns, records->length, ends_round };
	if (records->length)
		memcpy(segment->words, records->bytes, records->length);
	*(window->newest ? &window->newest->next : &window->oldest) = segment;
	window->newest = segment;
	window->bytes += sizeof(*segment) + segment->size;
	return true;
}

bool tacho_flight_buffer_add(struct tacho_flight_buffer *window, const struct tacho_text *records,
			     bool ends_round, tacho_moment end, uint64_t now_ns)
{
	const struct tacho_flight_buffer_opts *opts = &window->opts;
	const uint64_t max_bytes = opts->bytes ? opts->bytes : TACHO_DEFAULT_WINDOW_BYTES;

	if (records->failed ||
	    ((records->length || ends_round) && !append(window, records, ends_round, end, now_ns)))
		return false;
	while (window->oldest && opts->ns && window->oldest->added_ns + opts->ns < now_ns)
		drop_oldest(window);
	while (window->bytes > max_bytes && window->oldest && window->oldest->next) {
		drop_oldest(window);
		window->full_ns = now_ns;
	}
	return !window->definitions.failed;
}

static void count(const struct tacho_flight_segment *segment,
		  const struct tacho_recording *recording, struct tacho_file_totals *totals)
{
	each_record(record, segment)
	{
		if (record->type == PERF_RECORD_SAMPLE)
			tacho_file_totals_add(totals, tacho_peek_time(recording, record, *record));
		else if (record->type == PERF_RECORD_LOST)
			totals->lost += tacho_peek_word(record, record->size, 2 * WORD, false);
		totals->throttles += record->type == PERF_RECORD_THROTTLE;
	}
}

struct tacho_error *tacho_flight_buffer_write(const struct tacho_flight_buffer *window,
					      const struct tacho_recording *recording,
					      struct tacho_writer *writer,
					      struct tacho_file_totals *out)
{
	struct tacho_text *records = tacho_writer_records(writer);

	*out = (struct tacho_file_totals){ 0 };
	tacho_text_append(records, window->definitions.bytes, window->definitions.length);
	for (const struct tacho_flight_segment *segment = window->oldest; segment;
	     segment = segment->next) {
		count(segment, recording, out);
		tacho_text_append(records, segment->words, segment->size);
		TACHO_TRY(segment->ends_round ? tacho_writer_end_round(writer)
					      : tacho_writer_flush(writer));
	}
	return NULL;
}

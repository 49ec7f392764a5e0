/* Fields that samples and other records share. For the decoders only. */
#ifndef TACHO_FORMAT_FIELDS_H
#define TACHO_FORMAT_FIELDS_H

#include "format/decode.h"

/* A record's words can each become a counter's three, beside a copy of the record. */
#define TACHO_SCRATCH_WORDS (4 * (TACHO_MAX_RECORD_SIZE + 1) / 8)

/** Room for an array that lasts as long as the record. NULL, and an overrun, if there is none. */
static inline void *tacho_decoder_room(struct tacho_decoder *decoder, struct tacho_cursor *cur,
				       uint64_t count, size_t size)
{
	if (cur->overrun || count > (TACHO_SCRATCH_WORDS - decoder->scratch_used) * 8 / size) {
		cur->overrun = true;
		return NULL;
	}

	void *room = decoder->scratch + decoder->scratch_used;
	decoder->scratch_used += (count * size + 7) / 8;
	return room;
}

/** A copy of the next words, aligned and in our byte order; NULL on overrun. */
uint64_t *tacho_decoder_copy_words(struct tacho_decoder *decoder, struct tacho_cursor *cur,
				   uint64_t count);

/** As tacho_decoder_copy_words, but in place where that will do. */
static inline const uint64_t *tacho_decoder_words(struct tacho_decoder *decoder,
						  struct tacho_cursor *cur, uint64_t count)
{
	if (TACHO_UNLIKELY(cur->swapped || (uintptr_t)cur->pos % sizeof(uint64_t)))
		return tacho_decoder_copy_words(decoder, cur, count);
	return tacho_cursor_take(cur, count, sizeof(uint64_t));
}

/** A count, and then that many items of `words` words each. */
static inline const void *tacho_decoder_list(struct tacho_decoder *decoder,
					     struct tacho_cursor *cur, size_t words,
					     size_t *out_count)
{
	const uint64_t claimed = tacho_cursor_u64(cur);

	*out_count = TACHO_MIN(claimed, TACHO_MAX_RECORD_SIZE);
	return tacho_decoder_words(decoder, cur, *out_count * words);
}

struct tacho_counter_values tacho_decoder_counters(struct tacho_decoder *decoder,
						   struct tacho_cursor *cur, uint64_t read_format);

/** All that its body does not give, but for its byte order. */
static TACHO_HOT_INLINE void tacho_decoder_set_record(struct tacho_decoder *decoder,
						      const void *bytes,
						      struct perf_event_header header,
						      uint64_t position,
						      const struct tacho_recorded_event *event)
{
	struct tacho_record *record = &decoder->record;

	/* Member by member: GCC clears a whole struct with `rep stos`, which is slow to start. */
	decoder->scratch_used = 0;
	record->type = header.type;
	record->misc = header.misc;
	record->size = header.size;
	record->bytes = bytes;
	record->position = position;
	record->payload = NULL;
	record->payload_size = record->time_ns = record->id = record->stream_id = 0;
	record->event = event;
	record->pid = record->tid = record->cpu = -1;
}

/** Start on a record, and return a cursor over its body. */
static inline struct tacho_cursor tacho_decoder_begin(struct tacho_decoder *decoder,
						      const void *bytes, uint64_t position)
{
	const bool swapped = decoder->recording->swapped;
	const struct perf_event_header header = tacho_peek_header(bytes, swapped);

	tacho_decoder_set_record(decoder, bytes, header, position,
				 header.type < TACHO_RECORD_ATTR
					 ? tacho_peek_event(decoder->recording, bytes, header)
					 : NULL);
	decoder->record.swapped = swapped;
	return (struct tacho_cursor){ .pos = (const unsigned char *)bytes + sizeof(header),
				      .left = header.size - sizeof(header),
				      .swapped = swapped };
}

/** Decode the body of a record that the recorder made, of type 64 or above. */
void tacho_decode_recorder_body(struct tacho_decoder *decoder, struct tacho_cursor *cur);

/** The body of a BUILD_ID record, or of an entry of that feature. */
struct tacho_build_id_entry tacho_decode_build_id(struct tacho_cursor *cur, uint16_t misc);

#endif

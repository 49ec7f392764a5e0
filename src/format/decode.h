/* One record's bytes to its struct. */
#ifndef TACHO_FORMAT_DECODE_H
#define TACHO_FORMAT_DECODE_H

#include "format/recording.h"

/** For one thread. What it holds lasts until the next record is decoded. */
struct tacho_decoder {
	const struct tacho_recording *recording;
	struct tacho_record record;
	struct tacho_sample sample;
	/** The member that `record.type` selects, for records other than samples. */
	union tacho_decoded {
		struct tacho_read read;
		struct tacho_mmap mmap;
		struct tacho_comm comm;
		struct tacho_task task;
		struct tacho_lost lost;
		struct tacho_aux aux;
		struct tacho_itrace_start itrace_start;
		struct tacho_switch context_switch;
		struct tacho_throttle throttle;
		struct tacho_namespaces namespaces;
		struct tacho_cgroup cgroup;
		struct tacho_ksymbol ksymbol;
		struct tacho_attr attr;
		struct tacho_event_update event_update;
		struct tacho_tracing_data tracing_data;
		struct tacho_build_id_entry build_id;
		struct tacho_id_index id_index;
		struct tacho_auxtrace_info auxtrace_info;
		struct tacho_auxtrace auxtrace;
		struct tacho_auxtrace_error auxtrace_error;
		struct tacho_time_conv time_conv;
		struct tacho_thread_map thread_map;
		struct tacho_cpu_map cpu_map;
		struct tacho_stat_config stat_config;
		struct tacho_stat stat;
		struct tacho_stat_round stat_round;
		struct tacho_deferred {
			const struct tacho_record *record;
			uint64_t cookie;
			size_t depth;
			const uint64_t *callchain;
		} deferred;
	} as;

	/* The event whose fields `sample` last held: others' must be cleared, its own need not. */
	const struct tacho_recorded_event *sample_event;
	size_t common_words; /* that its samples start with */
	size_t usual_size;   /* of those and the header, if they are laid out as most are; else 0 */
	/* Room for arrays that must be aligned, swapped or widened. */
	size_t scratch_used;
	uint64_t scratch[];
};

/** NULL without memory. Free it with free(). */
struct tacho_decoder *tacho_decoder_new(const struct tacho_recording *recording);

enum tacho_decode_result {
	TACHO_DECODED,	       /* unknown types too: only `record` is set for them */
	TACHO_DECODE_NO_EVENT, /* a sample whose id belongs to no event */
	TACHO_DECODE_DAMAGED,  /* too short for what it claims to hold */
};

/** Decode a record whose header, header.size bytes and any payload are all there. */
enum tacho_decode_result tacho_decode(struct tacho_decoder *decoder, const void *bytes,
				      uint64_t position);

/** As tacho_decode, for a record that is known to be a sample. */
enum tacho_decode_result tacho_decode_sample(struct tacho_decoder *decoder, const void *bytes,
					     uint64_t position);

/** Whether its callchain ends in a marker and a cookie, for a CALLCHAIN_DEFERRED to replace. */
static inline bool tacho_sample_awaits_user_frames(const struct tacho_sample *sample)
{
	return sample->callchain_depth >= 2 &&
	       sample->callchain[sample->callchain_depth - 2] == TACHO_CONTEXT_USER_DEFERRED;
}

static inline struct perf_event_header tacho_peek_header(const void *bytes, bool swapped)
{
	struct perf_event_header header;

	memcpy(&header, bytes, sizeof(header));
	if (TACHO_UNLIKELY(swapped))
		header = (struct perf_event_header){ __builtin_bswap32(header.type),
						     __builtin_bswap16(header.misc),
						     __builtin_bswap16(header.size) };
	return header;
}

/** The distance to the next record. Never 0, even in a mapped file that has been overwritten. */
static inline size_t tacho_peek_step(struct perf_event_header header)
{
	return TACHO_MAX(header.size, sizeof(header));
}

/** Start fetching the records a page or so ahead, as the CPU's own fetching stops at each. */
static TACHO_HOT_INLINE void tacho_peek_ahead(const unsigned char *record,
					      struct perf_event_header header)
{
	/* Large records hold copies of stacks, which have one size. */
	const unsigned char *later = record + (header.size > 1024 ? header.size * 16 : 3072);

	__builtin_prefetch(later);
	__builtin_prefetch(later + 64);
	__builtin_prefetch(later + 128);
}

/** The word at `offset` in a record; 0 if the offset is 0 or outside it. */
static inline uint64_t tacho_peek_word(const void *bytes, size_t size, size_t offset, bool swapped)
{
	uint64_t word = 0;

	if (offset && offset < size && size - offset >= sizeof(word))
		memcpy(&word, (const char *)bytes + offset, sizeof(word));
	return TACHO_UNLIKELY(swapped) ? __builtin_bswap64(word) : word;
}

/** The event that a record of the kernel's belongs to, or NULL. */
static inline const struct tacho_recorded_event *tacho_peek_event(
	const struct tacho_recording *recording, const void *bytes, struct perf_event_header header)
{
	if (recording->events.count <= 1)
		return tacho_recording_event(recording, 0);

	const struct tacho_recorded_event *first = recording->events.items[0];
	size_t offset = header.type == PERF_RECORD_SAMPLE
				? first->id_offset
				: (size_t)header.size - first->trailer_id_distance;
	return tacho_recording_event(
		recording, tacho_peek_word(bytes, header.size, offset, recording->swapped));
}

/** The time in a record's trailer, or 0 if it has none. */
uint64_t tacho_peek_trailer_time(const struct tacho_recording *recording, const void *bytes,
				 struct perf_event_header header);

/** Likewise, in a sample. */
uint64_t tacho_peek_sample_time(const struct tacho_recording *recording, const void *bytes,
				struct perf_event_header header);

/** A record's time without decoding it, or 0 if it has none. */
static TACHO_HOT_INLINE uint64_t tacho_peek_time(const struct tacho_recording *recording,
						 const void *bytes, struct perf_event_header header)
{
	const size_t offset = recording->time_offset;
	uint64_t time;

	if (TACHO_UNLIKELY(header.type != PERF_RECORD_SAMPLE))
		return tacho_peek_trailer_time(recording, bytes, header);
	if (TACHO_UNLIKELY(!offset || header.size < offset + sizeof(time)))
		return tacho_peek_sample_time(recording, bytes, header);
	memcpy(&time, (const char *)bytes + offset, sizeof(time));
	return time == UINT64_MAX ? 0 : time;
}

/** How many bytes follow a whole record without being counted in its header. */
uint64_t tacho_peek_payload_size(const void *bytes, struct perf_event_header header, bool swapped);

/** perf's name for a record type, such as "MMAP2"; NULL for an unknown one. */
const char *tacho_record_type_name(uint32_t type);

#endif

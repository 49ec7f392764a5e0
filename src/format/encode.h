/*
 * Records to bytes, in this machine's byte order: the reverse of decode.h.
 *
 * Each function appends to a text, where running out of memory sticks. The kernel's record types
 * take their misc and trailer from the struct's `record`, laid out as `record->event` has them.
 */
#ifndef TACHO_FORMAT_ENCODE_H
#define TACHO_FORMAT_ENCODE_H

#include "base/text.h"
#include "format/recording.h"

static inline void tacho_encode_u16(struct tacho_text *out, uint16_t value)
{
	tacho_text_append(out, &value, sizeof(value));
}

static inline void tacho_encode_u32(struct tacho_text *out, uint32_t value)
{
	tacho_text_append(out, &value, sizeof(value));
}

static inline void tacho_encode_u64(struct tacho_text *out, uint64_t value)
{
	tacho_text_append(out, &value, sizeof(value));
}

static inline void tacho_encode_address(struct tacho_text *out, bool is_64_bit, uint64_t value)
{
	if (is_64_bit)
		tacho_encode_u64(out, value);
	else
		tacho_encode_u32(out, (uint32_t)value);
}

/** Start a record. The result is for tacho_encode_end. */
size_t tacho_encode_begin(struct tacho_text *out, uint32_t type, uint16_t misc);

/** Pad the record to whole words and set its size. One that is too large is taken back: false. */
bool tacho_encode_end(struct tacho_text *out, size_t start);

/** The fields that `event` has. False, appending nothing, if they do not fit in a record. */
bool tacho_encode_sample(struct tacho_text *out, const struct tacho_recorded_event *event,
			 const struct tacho_sample *sample);

/** `record->type` chooses between MMAP and MMAP2, FORK and EXIT, and LOST and LOST_SAMPLES. */
void tacho_encode_mmap(struct tacho_text *out, const struct tacho_mmap *mmap);
void tacho_encode_task(struct tacho_text *out, const struct tacho_task *task);
void tacho_encode_lost(struct tacho_text *out, const struct tacho_lost *lost);
void tacho_encode_comm(struct tacho_text *out, const struct tacho_comm *comm);
void tacho_encode_cgroup(struct tacho_text *out, const struct tacho_cgroup *cgroup);

/** The feature's entries are these records with a `type` of 0. */
void tacho_encode_build_id(struct tacho_text *out, uint32_t type,
			   const struct tacho_known_build_id *entry);

/** EVENT_UPDATE records for an event's name, and its unit and scale if it has them. */
void tacho_encode_event_updates(struct tacho_text *out, const struct tacho_recorded_event *event);

/* These do not look at `record`. The maps are false if they do not fit in a record. */
bool tacho_encode_thread_map(struct tacho_text *out, const struct tacho_thread_map *map);
bool tacho_encode_cpu_map(struct tacho_text *out, const struct tacho_cpu_map *map);
void tacho_encode_stat_config(struct tacho_text *out, const struct tacho_stat_config *config);
void tacho_encode_stat(struct tacho_text *out, const struct tacho_stat *stat);
void tacho_encode_stat_round(struct tacho_text *out, const struct tacho_stat_round *round);

/** A string as features hold it: its padded length, then its bytes. */
void tacho_encode_string(struct tacho_text *out, const char *string);

/** Keep a copy of `bytes`, which may be empty, as one of the recording's features. */
TACHO_MUST_CHECK struct tacho_error *tacho_encode_feature(struct tacho_recording *recording,
							  enum tacho_feature feature,
							  struct tacho_text *bytes);

#endif

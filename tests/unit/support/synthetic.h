/*
 * Made-up recordings, in either byte order and any form. They are laid out here, without the
 * library's writer, so that the reader is not tested against its own mirror image.
 */
#ifndef TACHO_TESTS_SYNTHETIC_H
#define TACHO_TESTS_SYNTHETIC_H

#include "base/text.h"
#include "stream/stream.h"
#include "support/check.h"

/** An integer of `size` bytes, or else `size` bytes as they are. All zeros ends a list. */
struct piece {
	size_t size;
	uint64_t number;
	const void *bytes;
	size_t room; /* zeros fill what is left of it */
};

/* clang-format off */
#define U8(value) { 1, .number = (uint64_t)(value) }
#define U16(value) { 2, .number = (uint64_t)(value) }
#define U32(value) { 4, .number = (uint64_t)(value) }
#define U64(value) { 8, .number = (uint64_t)(value) }
#define BYTES(literal) { sizeof(literal) - 1, .bytes = (literal) }
#define PADDED(text, width) { strlen(text), .bytes = (text), .room = (width) }
#define STRING(text) PADDED(text, strlen(text) / 8 * 8 + 8)
#define PIECES(...) (const struct piece[]){ __VA_ARGS__, { 0 } }
/* clang-format on */
/** A string as features hold it. */
#define SIZED(text) U32(strlen(text) / 8 * 8 + 8), STRING(text)

#define USUAL_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD)
#define SYNTHETIC_EVENTS 4
/** The id of the event at this index. */
#define ID_OF(event) (100 + (event))

enum synthetic_form {
	FILE_FORM,
	PIPE_FORM
};

struct synthetic {
	enum synthetic_form form;
	bool swapped;
	uint32_t attr_size; /* 0: 128 */
	struct perf_event_attr attrs[SYNTHETIC_EVENTS];
	size_t event_count;
	struct tacho_text records;
	struct tacho_text features[TACHO_FEATURE_BITS];

	/* What the next sample, or the next trailer, says. */
	size_t event;
	int32_t pid, tid, cpu;
	uint64_t time_ns;
};

void synthetic_fini(struct synthetic *made);

/** Add an event whose other records have trailers. */
struct perf_event_attr *synthetic_event(struct synthetic *made, uint64_t sample_type);

void synthetic_put(const struct synthetic *made, struct tacho_text *out,
		   const struct piece *pieces);

/** Add a record, and its trailer if it has one. `body` may be NULL. */
void synthetic_record(struct synthetic *made, uint32_t type, uint16_t misc,
		      const struct piece *body);

/** The fields up to the period, which is 1000, and then `rest`, which may be NULL. */
void synthetic_sample(struct synthetic *made, uint16_t misc, uint64_t ip, const struct piece *rest);

/** Set who and when, and return the recording. */
struct synthetic *at(struct synthetic *made, uint64_t time_ns, int32_t pid, int32_t tid);

void synthetic_mmap(struct synthetic *made, uint16_t misc, uint64_t start, uint64_t length,
		    uint64_t file_offset, const char *path);
void synthetic_comm(struct synthetic *made, const char *name, bool exec);
/** FORK or EXIT. */
void synthetic_task(struct synthetic *made, uint32_t type, uint16_t misc, int32_t parent_pid,
		    int32_t parent_tid);
void synthetic_round(struct synthetic *made);

/** Put the records from this byte on into one zstd stream, cut into records of `type`. */
void synthetic_compress(struct synthetic *made, size_t from, uint32_t type, size_t chunk_bytes);

/** Append the whole recording. Returns where its records start. */
size_t synthetic_bytes(const struct synthetic *made, struct tacho_text *out);

/** Open bytes as a file, or through a real pipe. */
struct tacho_error *open_bytes(const void *bytes, size_t size, bool piped,
			       struct tacho_stream **out);

struct tacho_stream *synthetic_open(const struct synthetic *made);

/** Whether one of the stream's warnings has these words. */
bool has_warning(struct tacho_stream *stream, const char *words);

#endif

/*
 * Chunks that have been read and not yet delivered, and the watermark that says when they can be.
 *
 * A recorder ends a round after each pass over all its buffers. So once a round has ended, nothing
 * still to come is older than the newest record of the round before: up to that time the machine
 * can be brought up to date, and all chunks of that earlier round can be resolved in any order.
 */
#ifndef TACHO_STREAM_QUEUE_H
#define TACHO_STREAM_QUEUE_H

#include "stream/stream.h"

struct tacho_queued {
	struct tacho_chunk chunk;
	uint64_t watermark_ns; /* when it was read; stands for the time of records that have none */
	const struct tacho_recorded_event *defines; /* for an attr record */
};

struct tacho_queue {
	struct tacho_stream *stream;
	TACHO_VEC(struct tacho_queued) chunks;
	size_t ready, ready_bytes; /* the first chunks, which can be delivered */
	size_t last_round;	   /* the chunks up to the end of the last round */
	bool ended;
	/** Whether side-band records have times. If not, the position in the file is the only
	 * clock. */
	bool timed;

	uint64_t watermark_ns, next_watermark_ns, newest_ns;
	TACHO_VEC(struct tacho_sideband)
	changes; /* side-band records that wait for the watermark */
	struct tacho_decoder *decoder;
	uint64_t damaged;
};

/** Reads ahead to the first record of the kernel's, so that a pipe's events and features are known.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_queue_open(struct tacho_stream *stream,
						      struct tacho_queue **out);
void tacho_queue_free(struct tacho_queue *queue);

/** Append one more chunk, or set `ended`. The machine follows the watermark. */
TACHO_MUST_CHECK struct tacho_error *tacho_queue_read(struct tacho_queue *queue);

/** For when nothing that has been read needs to wait. */
void tacho_queue_ready_all(struct tacho_queue *queue);

/** Let the first ready chunks go, once they are delivered, and the past that only they could ask
 * about. */
void tacho_queue_drop(struct tacho_queue *queue, size_t count);

static inline tacho_moment tacho_queue_moment(const struct tacho_queue *queue,
					      uint64_t watermark_ns, uint64_t time_ns,
					      uint64_t position)
{
	if (TACHO_UNLIKELY(time_ns == 0 || time_ns == UINT64_MAX))
		time_ns = watermark_ns;
	return tacho_moment_at(queue->timed ? time_ns : 0, position);
}

#endif

/* A stream's insides, for the rest of the library and the command. */
#ifndef TACHO_STREAM_STREAM_H
#define TACHO_STREAM_STREAM_H

#include <tacho/stream.h>

#include "base/pool.h"
#include "base/span.h"
#include "format/archive.h"
#include "format/source.h"
#include "machine/machine.h"
#include "stack/runtime_frames.h"

#define TACHO_STACK_ENDS (TACHO_STACK_TOO_DEEP + 1)

/** What went wrong in the kernel while recording, by the records so far. */
struct tacho_losses {
	uint64_t records; /* of any type, by LOST */
	uint64_t samples; /* by LOST_SAMPLES, which may count the same again */
	uint64_t throttles;
};

struct tacho_slices;

struct tacho_stream {
	char *name;
	struct tacho_input *input;     /* NULL if it was reopened */
	struct tacho_archive *archive; /* that holds the recording, or NULL */
	struct timespec end;	       /* when the recording was last written; 0: unknown */
	struct tacho_recording recording;
	struct tacho_source *source;
	struct tacho_images *images;
	struct tacho_machines *machines;
	const struct tacho_machine *host; /* of those, once it runs */
	enum tacho_runtime_view runtimes;
	struct tacho_pool *pool;
	struct tacho_queue *queue;
	struct tacho_resolver *resolver; /* the caller's thread's, during the run */
	struct tacho_diagnostics diagnostics;
	struct tacho_losses losses;
	struct tacho_stream *ahead; /* the same recording, read to its end; NULL until needed */
	bool looked_ahead;
	struct tacho_tracepoints *tracepoints; /* use tacho_stream_tracepoints */
	pthread_mutex_t tracepoints_lock;
	_Atomic bool tracepoints_tried;
	bool has_run;
	struct tacho_span extent; /* once it is trimmed */
	bool trace_unwanted;	  /* so a hardware trace needs no warning */

	/**
	 * Called on the caller's thread after each batch of records, while no worker runs: to show
	 * progress, or a live profile. An error stops the stream. May be NULL.
	 */
	struct tacho_error *(*after_batch)(void *context, struct tacho_stream *stream);
	/** Likewise, and with the same context, when the next read would wait for a writer. */
	struct tacho_error *(*before_wait)(void *context, struct tacho_stream *stream);
	/**
	 * Likewise, for a tool with `ordered_events`: it gets batches of records to deliver itself.
	 * The recorder's own, and those without a time, still come the usual way, between batches.
	 * Ends of rounds and updates of events may come early.
	 */
	struct tacho_error *(*take_slices)(void *context, struct tacho_slices *slices);
	void *after_batch_context;
	/** Bytes of records that make a batch. Tests lower it. */
	size_t batch_bytes;
};

TACHO_DEFINE_SCOPED(tacho_stream, tacho_stream_close)

/** As tacho_stream_open. Takes the input, even if this fails. */
TACHO_MUST_CHECK struct tacho_error *tacho_stream_open_input(struct tacho_input *input,
							     const struct tacho_stream_opts *opts,
							     struct tacho_stream **out);

/**
 * A second stream of the same recording, for a first pass over its records; close it before the
 * first. It downloads no symbol files. A pipe is refused, in the name of `purpose`.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_stream_reopen(const struct tacho_stream *stream,
							 const char *purpose,
							 struct tacho_stream **out);

/**
 * After its run, close its files and free all but its description, its images, its threads' names,
 * its extent, its warnings and its pool.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_stream_trim(struct tacho_stream *stream);

/** How many records the kernel lost, each counted once. */
uint64_t tacho_stream_lost(const struct tacho_stream *stream);

/** At the end of a run: add a warning for each kind of gap in what was delivered. */
void tacho_stream_warn_losses(struct tacho_stream *stream, uint64_t damaged,
			      uint64_t without_event);

#endif

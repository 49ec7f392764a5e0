/*
 * The stage that makes spans of tracepoints: it follows threads in time order, and keeps what each
 * has begun until the record that ends it. A kind of span is a table of operations.
 */
#ifndef TACHO_ANALYSIS_SPANS_STAGE_H
#define TACHO_ANALYSIS_SPANS_STAGE_H

#include "stream/spans.h"
#include "stream/stream.h"

#define TACHO_MAX_SPAN_FIELDS 5

struct tacho_open_span {
	uint64_t key; /* tells apart those of one thread, such as a lock's address */
	uint64_t start_ns;
	uint32_t detail; /* the kind's own */
};

/** One life of a tid. It lasts as long as its stage. */
struct tacho_span_thread {
	uint32_t index;
	int32_t pid, tid, parent_pid; /* -1: unknown */
	char name[TACHO_COMM_BUFFER]; /* its latest; ":TID" unless `named` */
	bool named, exited;
	TACHO_VEC(struct tacho_open_span) open;
	void *own; /* the kind's `thread_size` bytes, at first zeros */
};

/** A sample of one of a kind's tracepoints. */
struct tacho_span_sample {
	const struct tacho_sample *sample;
	const struct tacho_machine *machine;
	uint64_t time_ns;
	struct tacho_span_thread *thread;
	struct tacho_trace_value fields[TACHO_MAX_SPAN_FIELDS];
};

struct tacho_span_source {
	const char *tracepoint; /* SYSTEM:NAME, where NAME may be a wildcard */
	const char *fields[TACHO_MAX_SPAN_FIELDS];
	struct tacho_error *(*take)(void *state, const struct tacho_span_sample *sample);
	bool required;
	const char *unless; /* another that says the same, and is preferred */
};

/** The callbacks may be NULL. They get the stage's `state`. */
struct tacho_span_kind {
	const struct tacho_span_source *sources; /* ends with { 0 } */
	const char *remedy; /* for a recording that lacks one that is required */
	size_t thread_size;
	void (*thread_fini)(void *own);

	/** Before the first record that has a time, when the recording has described itself. */
	struct tacho_error *(*start)(void *state);
	struct tacho_error *(*fork)(void *state, const struct tacho_task *task);
	struct tacho_error *(*exec)(void *state, struct tacho_span_thread *thread);
	struct tacho_error *(*exit)(void *state, struct tacho_span_thread *thread);
	struct tacho_error *(*mmap)(void *state, const struct tacho_mmap *mmap);
	/** Records were lost, so every open span has been dropped. */
	void (*lost)(void *state);
};

/** Set the first two members, and leave the rest zero. */
struct tacho_span_stage {
	const struct tacho_span_kind *kind;
	void *state;

	struct tacho_stream *stream;
	TACHO_VEC(struct tacho_span_thread *) threads;

	/* Private. */
	struct tacho_table by_tid;
	struct tacho_span_thread *latest;
	TACHO_VEC(struct tacho_bound_source) bound; /* by event */
	bool started;
};

void tacho_span_stage_fini(struct tacho_span_stage *stage);

/** Run the stream, which stays the caller's. */
TACHO_MUST_CHECK struct tacho_error *tacho_span_stage_run(struct tacho_span_stage *stage,
							  struct tacho_stream *stream);

/** The thread that has a tid now, made if it is new; NULL without memory. */
struct tacho_span_thread *tacho_span_stage_thread(struct tacho_span_stage *stage, int32_t tid);

/** Name a thread that has no name, from a tracepoint's string. */
void tacho_span_thread_suggest_name(struct tacho_span_thread *thread, struct tacho_bytes name);

/** NULL if none is open. */
struct tacho_open_span *tacho_span_find(const struct tacho_span_thread *thread, uint64_t key);

/** Replaces one that is open with the same key. */
TACHO_MUST_CHECK struct tacho_error *tacho_span_begin(struct tacho_span_thread *thread,
						      struct tacho_open_span span);

/** False if none was open, or it began after `end_ns`. Either way it is then closed. */
bool tacho_span_end(struct tacho_span_thread *thread, uint64_t key, uint64_t end_ns,
		    struct tacho_span *out);

#endif

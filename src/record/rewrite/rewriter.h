/*
 * From the kernel's records, in time order, to the file's. It follows threads and mappings, unwinds
 * stacks, turns context switches into time off the CPU, and has sampled images kept.
 */
#ifndef TACHO_RECORD_REWRITE_REWRITER_H
#define TACHO_RECORD_REWRITE_REWRITER_H

#include "capture/drain.h"
#include "kernel/target.h"
#include "record/cache_writer.h"
#include "record/schema.h"
#include "record/totals.h"
#include "record/triggers.h"

/** For one thread. */
struct tacho_rewriter;

/** The schema and the diagnostics must outlive it. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_new(
	struct tacho_schema *schema, const struct tacho_sampling *sampling,
	const struct tacho_cache_writer_opts *keeping, struct tacho_diagnostics *diagnostics,
	struct tacho_rewriter **out);
void tacho_rewriter_free(struct tacho_rewriter *rewriter);
TACHO_DEFINE_SCOPED(tacho_rewriter, tacho_rewriter_free)

/** Open the file behind an MMAP2 record before its turn, while it is still there. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_preview(void *rewriter, const void *record);

/** As below, leaving out the samples of runtimes whose readers are patient. */
uint64_t tacho_rewriter_runtime_hurried_ns(const struct tacho_rewriter *rewriter);
/** When a language runtime was last mapped or sampled; 0 if never. Its samples should not wait. */
uint64_t tacho_rewriter_runtime_seen_ns(const struct tacho_rewriter *rewriter);

struct tacho_python_capture;
struct tacho_python_bpf;

/** Call it before the first record. Both must outlive the rewriter; `bpf` may be NULL. */
void tacho_rewriter_set_python(struct tacho_rewriter *rewriter,
			       struct tacho_python_capture *capture, struct tacho_python_bpf *bpf);

struct tacho_waits_bpf;

/** Likewise; it may be NULL. */
void tacho_rewriter_set_waits(struct tacho_rewriter *rewriter, struct tacho_waits_bpf *bpf);

/** For rare samples: hold little, and do not hurry for Python's known functions if BPF has them. */
void tacho_rewriter_be_frugal(struct tacho_rewriter *rewriter);

/** What to tell how much of their stacks samples need; it may be NULL. */
void tacho_rewriter_set_rate_control(struct tacho_rewriter *rewriter,
				     struct tacho_rate_control *rate);

/** What to tell of the CPU's use and of calls. */
void tacho_rewriter_set_triggers(struct tacho_rewriter *rewriter, struct tacho_triggers *triggers);

/** That of the last record that it took. */
tacho_moment tacho_rewriter_moment(const struct tacho_rewriter *rewriter);

/** Remember the machine from this moment on, for a file that will start there. */
void tacho_rewriter_keep_from(struct tacho_rewriter *rewriter, tacho_moment moment);

/** Keep the symbols that may yet change, for a snapshot. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_keep_symbols(struct tacho_rewriter *rewriter);

/** How many wake-ups have been taken in. */
uint64_t tacho_rewriter_wakeups(const struct tacho_rewriter *rewriter);

/** Take in the BPF program's notes. Call it between collecting records and taking them. */
void tacho_rewriter_read_notes(struct tacho_rewriter *rewriter);

/** For want of such notes, see in /proc where the threads are that have gone to sleep. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_look(struct tacho_rewriter *rewriter);

/** How many different images have been mapped. */
size_t tacho_rewriter_images(const struct tacho_rewriter *rewriter);

/** Have this many threads unwind, if it is more than one. False without memory. */
bool tacho_rewriter_set_jobs(struct tacho_rewriter *rewriter, unsigned jobs);

/** Get ready for the first *out_count of these, which must be the next to be taken. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_look_ahead(struct tacho_rewriter *rewriter,
							       struct tacho_due_records due,
							       size_t *out_count);

/** Take in a record, and append what the file should have of it. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_take(struct tacho_rewriter *rewriter,
							 const void *record,
							 struct tacho_text *out);

/** Ignore the samples of CPU-wide probes until a process has run exec. */
void tacho_rewriter_await_exec(struct tacho_rewriter *rewriter, const char *program);

/** Start the time off the CPU of each known thread that is blocked now; `only` may be NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_resume(struct tacho_rewriter *rewriter,
							   uint64_t now_ns, const tacho_ids *only);

/** End all time off the CPU, and all calls. */
void tacho_rewriter_pause(struct tacho_rewriter *rewriter, uint64_t now_ns, struct tacho_text *out);

/** For a snapshot: append the calls that are going on, which remain so. */
void tacho_rewriter_add_running_calls(const struct tacho_rewriter *rewriter, uint64_t now_ns,
				      struct tacho_file_totals *totals, struct tacho_text *out);

/**
 * Say that all records up to this time have been taken: append what has passed of the waits that
 * have lasted `max_span_ns`, and forget the past.
 */
void tacho_rewriter_advance(struct tacho_rewriter *rewriter, uint64_t time_ns, uint64_t max_span_ns,
			    struct tacho_text *out);

/** Append the samples that still wait for their deferred user frames, without those. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_release_all(struct tacho_rewriter *rewriter,
								struct tacho_text *out);

/** Whether such a sample has waited so long that no round may end before it is written. */
bool tacho_rewriter_holds_round(const struct tacho_rewriter *rewriter);

/** Say that the file gets a FINISHED_ROUND here. */
void tacho_rewriter_end_round(struct tacho_rewriter *rewriter);

/** Append the records that give a new file the kernel, threads and mappings as they are now. */
void tacho_rewriter_synthesize(const struct tacho_rewriter *rewriter, tacho_moment moment,
			       struct tacho_text *out);

/** The totals since the last file was closed. */
struct tacho_file_totals tacho_rewriter_totals(const struct tacho_rewriter *rewriter);

/** Keep what can only be kept last, and start a new totals. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_close_file(struct tacho_rewriter *rewriter);

#endif

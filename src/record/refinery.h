/*
 * From the kernel's records, in time order, to the file's. It follows threads and mappings, unwinds
 * stacks, turns context switches into time off the CPU, and has sampled images kept.
 */
#ifndef TACHO_RECORD_REFINERY_H
#define TACHO_RECORD_REFINERY_H

#include "kernel/target.h"
#include "record/keeper.h"
#include "record/schema.h"
#include "record/tally.h"

/** For one thread. */
struct tacho_refinery;

/** The schema and the notes must outlive it. */
TACHO_MUST_CHECK struct tacho_error *tacho_refinery_new(struct tacho_schema *schema,
							const struct tacho_keeper_opts *keeping,
							struct tacho_notes *notes,
							struct tacho_refinery **out);
void tacho_refinery_free(struct tacho_refinery *refinery);
TACHO_DEFINE_SCOPED(tacho_refinery, tacho_refinery_free)

/** Open the file behind an MMAP2 record before its turn, while it is still there. */
TACHO_MUST_CHECK struct tacho_error *tacho_refinery_preview(void *refinery, const void *record);

/** How many different images have been mapped. */
size_t tacho_refinery_images(const struct tacho_refinery *refinery);

/** Take in a record, and append what the file should have of it. */
TACHO_MUST_CHECK struct tacho_error *tacho_refinery_take(struct tacho_refinery *refinery,
							 const void *record,
							 struct tacho_text *out);

/** Ignore what is overheard until a process has run exec. */
void tacho_refinery_await_exec(struct tacho_refinery *refinery);

/** Start the time off the CPU of each known thread that is blocked now; `only` may be NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_refinery_resume(struct tacho_refinery *refinery,
							   uint64_t now_ns, const tacho_ids *only);

/** End all time off the CPU. */
void tacho_refinery_pause(struct tacho_refinery *refinery, uint64_t now_ns, struct tacho_text *out);

/** Say that all records up to this time have been taken: append long waits, and forget the past. */
void tacho_refinery_advance(struct tacho_refinery *refinery, uint64_t time_ns,
			    struct tacho_text *out);

/** Append the records that give a new file the kernel, threads and mappings as they are now. */
void tacho_refinery_restate(const struct tacho_refinery *refinery, struct tacho_text *out);

/** The tally since the last file was closed. */
struct tacho_file_tally tacho_refinery_tally(const struct tacho_refinery *refinery);

/** Keep what can only be kept last, and start a new tally. */
TACHO_MUST_CHECK struct tacho_error *tacho_refinery_close_file(struct tacho_refinery *refinery);

#endif

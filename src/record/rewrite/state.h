/* For the files that make up the rewriter. Each takes the record that `decoder` has. */
#ifndef TACHO_RECORD_REWRITE_STATE_H
#define TACHO_RECORD_REWRITE_STATE_H

#include "record/blocked_stack.h"
#include "record/calls.h"
#include "record/deferred.h"
#include "record/duplicates.h"
#include "record/far_stacks.h"
#include "record/labeller.h"
#include "record/moved_text.h"
#include "record/probe_traps.h"
#include "record/rewrite/rewriter.h"
#include "record/unwind_workers.h"
#include "record/wall.h"
#include "stack/chain.h"

/* What fits in a record, beside the other fields of most samples. */
#define TACHO_MAX_STORED_FRAMES 7680

struct tacho_rewriter {
	const struct tacho_schema *schema;
	struct tacho_cache_writer_opts keeping;
	struct tacho_decoder *decoder;
	struct tacho_images *images;
	struct tacho_machines *machines;
	struct tacho_cache_writer *cache_writer;
	struct tacho_chain_builder chains;
	struct tacho_unwind_workers *workers; /* may be NULL */
	const struct tacho_unwound *unwound;  /* by them, of the record that is being taken */
	struct tacho_far_stacks far;
	struct tacho_runtimes runtimes;
	struct tacho_wall_clock wall;
	struct tacho_call_timer calls;
	struct tacho_probe_traps traps;
	struct tacho_blocked blocked;
	uint32_t next_look;
	struct tacho_duplicates duplicates;
	struct tacho_deferred_samples deferred;
	bool defers;
	struct tacho_moved_text moved_text;
	struct tacho_labeller labeller;
	struct tacho_rate_control *rate;
	clockid_t clock;
	struct tacho_file_totals totals;
	uint64_t position, newest_ns;
	tacho_moment kept_from;
	bool awaits_exec;
};

static inline struct tacho_record tacho_rewriter_as_stored(const struct tacho_record *record,
							   const struct tacho_route *route)
{
	struct tacho_record stored = *record;

	stored.event = route->stored;
	stored.id = route->stored_id;
	return stored;
}

static inline struct tacho_error *tacho_rewriter_apply(struct tacho_rewriter *rewriter)
{
	return tacho_machines_apply(rewriter->machines, rewriter->decoder,
				    tacho_moment_at(rewriter->newest_ns, ++rewriter->position));
}

static inline struct tacho_view tacho_rewriter_view_of(const struct tacho_rewriter *rewriter,
						       int32_t pid, int32_t tid)
{
	struct tacho_view view;

	tacho_machine_view(tacho_machines_find(rewriter->machines, PERF_RECORD_MISC_USER, pid), pid,
			   tid, TACHO_END_OF_TIME - 1, &view);
	return view;
}

static inline struct tacho_error *tacho_rewriter_label(struct tacho_rewriter *rewriter,
						       const struct tacho_record *record,
						       struct tacho_text *out)
{
	return tacho_labeller_see(&rewriter->labeller, rewriter->machines, record,
				  rewriter->schema->synthetic.stored->ids.items[0], out);
}

static inline void tacho_rewriter_set_stack_end(struct tacho_record *record,
						enum tacho_stack_end end)
{
	record->misc = (uint16_t)((record->misc & ~TACHO_MISC_STACK_END_MASK) |
				  end << TACHO_MISC_STACK_END_SHIFT);
}

/* In mappings.c. */

TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_take_mapping(struct tacho_rewriter *rewriter,
								 const struct tacho_route *route,
								 struct tacho_text *out);

/** Map a file again wherever anonymous memory has proved to be a copy of it. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_restore_moved_text(
	struct tacho_rewriter *rewriter, struct tacho_text *out);

/* In samples.c. */

TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_keep_images(struct tacho_rewriter *rewriter,
								const struct tacho_view *view,
								const struct tacho_sample *sample);

/** Give a sample the callchain that its copy of the stack unwinds to. */
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_unwind(struct tacho_rewriter *rewriter,
							   const struct tacho_route *route,
							   const struct tacho_view *view,
							   struct tacho_sample *sample,
							   struct tacho_record *record);
TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_take_sample(struct tacho_rewriter *rewriter,
								const struct tacho_route *route,
								struct tacho_text *out);

/* In waits.c. */

TACHO_MUST_CHECK struct tacho_error *tacho_rewriter_take_wakeup(struct tacho_rewriter *rewriter,
								const struct tacho_route *route,
								struct tacho_text *out);

#endif

#include "runtime/runtimes.h"

#include "base/clock.h"
#include "format/encode.h"
#include "runtime/sources.h"
#include "stack/recover.h"

/* Of a callchain and its overlay together: what fits in a record, beside the other fields. */
#define MAX_WORDS 7680

void tacho_runtimes_init(struct tacho_runtimes *runtimes, clockid_t clock,
			 struct tacho_diagnostics *diagnostics)
{
	*runtimes = (struct tacho_runtimes){ .functions = TACHO_RUNTIME_FUNCTIONS,
					     .processes = { .functions = &runtimes->functions,
							    .diagnostics = diagnostics },
					     .clock = clock };
}

void tacho_runtimes_fini(struct tacho_runtimes *runtimes)
{
	tacho_runtime_processes_fini(&runtimes->processes);
	tacho_runtime_functions_fini(&runtimes->functions);
	tacho_vec_fini(&runtimes->walk.frames);
	tacho_vec_fini(&runtimes->overlay.words);
}

static bool extend_run(struct tacho_addresses *words, enum tacho_frame_role role, uint32_t count)
{
	if (!words->count || *tacho_vec_last(words) >> 32 != role)
		return tacho_vec_push(words, tacho_overlay_run(role, count));
	*tacho_vec_last(words) += count;
	return true;
}

/* Append the native frames to the chain, and put the rest in the overlay. False without memory. */
static bool split(const struct tacho_runtime_walk *walk, struct tacho_addresses *chain,
		  enum tacho_stack_end *native_end, struct tacho_live_overlay *overlay)
{
	struct tacho_addresses *words = &overlay->words;

	overlay->end = walk->end;
	if (!extend_run(words, TACHO_FRAME_SHOWN, (uint32_t)chain->count))
		return false;
	tacho_vec_each(frame, &walk->frames) {
		if (chain->count + words->count >= MAX_WORDS) {
			*native_end = overlay->end = TACHO_STACK_TOO_DEEP;
			break;
		}
		if (tacho_address_language(frame->address)
			    ? !tacho_vec_push(words, frame->address)
			    : !tacho_vec_push(chain, frame->address) ||
				      !extend_run(words, frame->role, 1))
			return false;
	}
	/* Words that no run covers are shown. */
	words->count -= *tacho_vec_last(words) >> 32 == TACHO_FRAME_SHOWN;
	return true;
}

static uint64_t sample_clock_ns(const struct tacho_runtimes *runtimes)
{
	struct timespec now = { 0 };

	clock_gettime(runtimes->clock, &now);
	return (uint64_t)now.tv_sec * TACHO_NS_PER_S + (uint64_t)now.tv_nsec;
}

static uint64_t monotonic_time(const struct tacho_runtimes *runtimes, uint64_t time_ns)
{
	return runtimes->clock == CLOCK_MONOTONIC
		       ? time_ns
		       : time_ns + tacho_clock_ns() - sample_clock_ns(runtimes);
}

/* The kernel copies no stack while it faults in the top page, but generated code needs its name. */
static bool has_frames_to_read(const struct tacho_sample *sample, const struct tacho_view *view,
			       struct tacho_unwinder *unwinder)
{
	struct tacho_walk leaf;
	enum tacho_stack_end end;
	uint64_t pc;

	if (sample->user_regs.abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	return sample->user_stack.size ||
	       (tacho_walk_start(&leaf, unwinder, view->user, &sample->user_regs,
				 sample->user_stack, &pc, &end) &&
		leaf.map && leaf.map->image->spec.kind == TACHO_IMAGE_JIT);
}

struct tacho_error *tacho_runtimes_unwind(void *context, struct tacho_unwinder *unwinder,
					  const struct tacho_sample *sample,
					  const struct tacho_view *view,
					  struct tacho_addresses *out,
					  enum tacho_stack_end *out_end)
{
	struct tacho_runtimes *runtimes = context;
	struct tacho_runtime_walk *walk = &runtimes->walk;
	const uint32_t known = runtimes->functions.table.count;
	const struct tacho_runtime_process *process =
		has_frames_to_read(sample, view, unwinder)
			? tacho_runtime_processes_find(&runtimes->processes, view,
						       tacho_unwinder_arch(unwinder))
			: NULL;
	uint64_t pc;

	runtimes->has_jit_reader = false;
	for (size_t i = 0; process && i < TACHO_RUNTIME_KINDS; i++)
		runtimes->has_jit_reader |=
			process->runtimes[i].ops && !process->runtimes[i].ops->join;
	if (!process || !tacho_walk_start(&walk->native, unwinder, view->user, &sample->user_regs,
					  sample->user_stack, &pc, &walk->end))
		return walk->lacks_registers
			       ? tacho_unwind_recovering(unwinder, view->user, &sample->user_regs,
							 sample->user_stack, out, out_end)
			       : tacho_unwind(unwinder, view->user, sample, out, out_end);
	walk->tid = view->tid;
	runtimes->seen_ns = walk->time_ns = monotonic_time(runtimes, sample->record->time_ns);
	walk->has_snapshot = false;
	TACHO_TRY(
		tacho_runtime_walk_run(walk, process->runtimes, TACHO_RUNTIME_KINDS, pc, out_end));

	const bool can_wait = runtimes->trusts_bpf && walk->has_snapshot &&
			      runtimes->functions.table.count == known;
	for (size_t i = 0; i < TACHO_RUNTIME_KINDS; i++)
		if (process->runtimes[i].ops && !process->runtimes[i].ops->is_patient && !can_wait)
			runtimes->hurried_ns = walk->time_ns;
	if (runtimes->functions.table.count > known)
		tacho_runtime_functions_set_origin(&runtimes->functions, known, process->pid,
						   process->origin);
	return split(walk, out, out_end, &runtimes->overlay) ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_runtimes_unwind_blocked(
	struct tacho_runtimes *runtimes, struct tacho_unwinder *unwinder,
	const struct tacho_view *view, const struct tacho_registers *regs, struct tacho_bytes stack,
	struct tacho_addresses *out, enum tacho_stack_end *out_end)
{
	const struct tacho_record record = { .time_ns = sample_clock_ns(runtimes) };
	const struct tacho_sample sample = { .record = &record,
					     .user_regs = *regs,
					     .user_stack = stack };

	runtimes->walk.leaves_cpu = runtimes->walk.lacks_registers = true;

	struct tacho_error *err =
		tacho_runtimes_unwind(runtimes, unwinder, &sample, view, out, out_end);

	runtimes->walk.lacks_registers = false;
	return err;
}

bool tacho_runtimes_encode(struct tacho_runtimes *runtimes, const struct tacho_sample *sample,
			   const struct tacho_live_overlay *overlay, struct tacho_text *out)
{
	const struct tacho_addresses *words = &overlay->words;

	tacho_runtime_functions_define(&runtimes->functions, words->items, words->count,
				       sample->record->id, out);

	const size_t start = out->length;
	return tacho_encode_sample(out, sample->record->event, sample) &&
	       (!words->count ||
		tacho_encode_overlay(out, start, words->items, words->count, overlay->end));
}

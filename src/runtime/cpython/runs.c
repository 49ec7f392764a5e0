#include "runtime/cpython/runs.h"

/* How many eval loops at each end of a stack are tried, to line it up by addresses. */
#define TRIED_EVALS 4
#define MAX_EVAL_FRAME_BYTES 2048

enum python_evidence {
	IN_REGISTER,
	ON_STACK,
};

static bool holds_word(const struct tacho_python_stack *stack, const struct tacho_python_eval *eval,
		       enum python_evidence where, uint64_t wanted)
{
	const uint64_t sp = stack->walk->frames.items[eval->index].sp;
	const uint64_t top =
		TACHO_MIN(tacho_python_eval_top(stack, eval), sp + MAX_EVAL_FRAME_BYTES);
	uint64_t word;

	for (size_t i = 0; where == IN_REGISTER && i < TACHO_PYTHON_REGISTERS; i++)
		if (eval->registers[i] == wanted)
			return true;
	for (uint64_t at = sp; where == ON_STACK && at < top; at += sizeof(word))
		if (!tacho_frame_load(&stack->walk->native.frame, at, &word) && word == wanted)
			return true;
	return false;
}

/* A loop's native frame holds its run's shim, and before 3.12 points to the frame that it runs. */
static bool executes(const struct tacho_python_stack *stack, const struct tacho_python_eval *eval,
		     enum python_evidence where, const struct tacho_python_frame *frames,
		     uint32_t count)
{
	const struct tacho_python_frame *last = &frames[count - 1];

	if (last->code)
		return holds_word(stack, eval, where, frames->address);
	return last->address >= stack->walk->frames.items[eval->index].sp &&
	       last->address < tacho_python_eval_top(stack, eval);
}

static bool align_eval(struct tacho_python_runs *runs, const struct tacho_python_stack *stack,
		       size_t eval, enum python_evidence where)
{
	tacho_vec_each(run, &runs->slices) {
		if (executes(stack, &stack->evals.items[eval], where, runs->frames + run->first,
			     run->count)) {
			runs->shift = run - runs->slices.items - (ptrdiff_t)eval;
			return true;
		}
	}
	return false;
}

/* The outermost change least, but a greenlet's are those of whatever started it. */
static bool align(struct tacho_python_runs *runs, const struct tacho_python_stack *stack)
{
	const bool have_roots = runs->complete && stack->walk->end == TACHO_STACK_WHOLE;
	const size_t evals = stack->evals.count;

	runs->shift = (ptrdiff_t)runs->slices.count - (ptrdiff_t)evals;
	if (have_roots && !runs->shift)
		return true;
	for (enum python_evidence where = IN_REGISTER; where <= ON_STACK; where++)
		for (size_t eval = evals; eval--;)
			if ((eval < TRIED_EVALS || evals - eval <= TRIED_EVALS) &&
			    align_eval(runs, stack, eval, where))
				return true;
	return have_roots;
}

void tacho_python_runs_set(struct tacho_python_runs *runs, const struct tacho_python_stack *stack,
			   const struct tacho_python_layout *layout,
			   const struct tacho_python_frame *frames, size_t count, bool complete)
{
	/* From 3.15 each thread has one more shim, at its root. */
	if (layout->minor >= 15 && complete && count && !frames[count - 1].code &&
	    (count == 1 || !frames[count - 2].code))
		count--;
	runs->frames = frames;
	runs->complete = complete;
	runs->slices.count = 0;
	for (uint32_t first = 0, end = 1; end <= count; end++) {
		if (!frames[end - 1].ends_run && end < count)
			continue;
		stack->walk->failed |= !tacho_vec_push(
			&runs->slices, (struct tacho_python_slice){ first, end - first });
		first = end;
	}
	runs->aligned = align(runs, stack);
}

/* Outermost first, as a module's code helps to name the code in it. */
bool tacho_python_run_name(const struct tacho_python_runs *runs, struct tacho_python_slice run,
			   struct tacho_python_codes *codes, struct tacho_addresses *out)
{
	if (!run.count || !tacho_vec_reserve(out, run.count))
		return !run.count;

	uint64_t *const start = out->items + out->count, *const end = start + run.count, *at = end;
	for (const struct tacho_python_frame *frame = runs->frames + run.first + run.count;
	     frame-- > runs->frames + run.first;) {
		const uint64_t name = frame->code ? tacho_python_codes_name(codes, frame) : 0;

		if (name)
			*--at = name;
	}
	memmove(start, at, (size_t)(end - at) * sizeof(*at));
	out->count += (size_t)(end - at);
	return true;
}

static struct tacho_python_slice add_names(struct tacho_python_stack *stack,
					   const struct tacho_python_runs *runs,
					   struct tacho_python_slice run,
					   struct tacho_python_codes *codes)
{
	const uint32_t first = (uint32_t)stack->names.count;

	stack->walk->failed |= !tacho_python_run_name(runs, run, codes, &stack->names);
	return (struct tacho_python_slice){ first, (uint32_t)stack->names.count - first };
}

void tacho_python_stack_name_beyond(struct tacho_python_stack *stack,
				    const struct tacho_python_runs *runs,
				    struct tacho_python_codes *codes)
{
	const struct tacho_python_slice *run = tacho_python_run_of(runs, stack->evals.count);

	if (stack->walk->end == TACHO_STACK_WHOLE || !runs->aligned || !runs->slices.count)
		return;
	stack->reaches_root = runs->complete;
	if (!run)
		return;

	const struct tacho_python_slice *last = tacho_vec_last(&runs->slices);
	stack->beyond = add_names(
		stack, runs,
		(struct tacho_python_slice){ run->first, last->first + last->count - run->first },
		codes);
}

void tacho_python_stack_name(struct tacho_python_stack *stack, struct tacho_python_runs *runs,
			     struct tacho_python_codes *codes,
			     const struct tacho_python_snapshot *snapshot)
{
	tacho_python_runs_set(runs, stack, &codes->python->layout, snapshot->frames,
			      snapshot->count, snapshot->complete);
	if (!runs->aligned)
		runs->shift = 0;
	runs->aligned = true;
	tacho_python_stack_name_beyond(stack, runs, codes);
	for (size_t eval = stack->evals.count; eval--;) {
		const struct tacho_python_slice *found = tacho_python_run_of(runs, eval);
		struct tacho_python_slice run = found ? *found : (struct tacho_python_slice){ 0 };

		/* A loop that is not recognised, such as a JIT's, may run inside the innermost. */
		if (!eval)
			run = (struct tacho_python_slice){ 0, run.first + run.count };
		stack->evals.items[eval].names = add_names(stack, runs, run, codes);
	}
}

/* One sample's native frames of the eval loop, and the run of Python frames that each executes. */
#ifndef TACHO_RUNTIME_CPYTHON_RUNS_H
#define TACHO_RUNTIME_CPYTHON_RUNS_H

#include "runtime/cpython/codes.h"

#define TACHO_PYTHON_REGISTERS 11

/** Some consecutive items of an array. */
struct tacho_python_slice {
	uint32_t first, count;
};

struct tacho_python_eval {
	size_t index; /* among the walk's frames */
	/** Those that calls preserve; 0 if unknown. */
	uint64_t registers[TACHO_PYTHON_REGISTERS];
	struct tacho_python_slice names;
};

/** Everything is innermost first. */
struct tacho_python_stack {
	struct tacho_runtime_walk *walk;
	TACHO_VEC(struct tacho_python_eval) evals;
	/** Whether any code but the interpreter's runs inside the innermost eval loop. */
	bool calls_out;

	struct tacho_addresses names;	  /* pseudo-addresses, for the slices */
	struct tacho_python_slice beyond; /* the callers of a truncated native stack */
	bool reaches_root;		  /* those do */
};

/** A chain of frames, cut into runs, and lined up with a stack's eval loops. */
struct tacho_python_runs {
	const struct tacho_python_frame *frames;
	TACHO_VEC(struct tacho_python_slice) slices;
	bool complete;
	bool aligned;
	ptrdiff_t shift; /* from the number of an eval loop to that of its run */
};

void tacho_python_runs_set(struct tacho_python_runs *runs, const struct tacho_python_stack *stack,
			   const struct tacho_python_layout *layout,
			   const struct tacho_python_frame *frames, size_t count, bool complete);

/** The run of an eval loop, or NULL. Numbers past the last stand for those that were not unwound.
 */
static inline const struct tacho_python_slice *tacho_python_run_of(
	const struct tacho_python_runs *runs, size_t eval)
{
	const size_t run = eval + (size_t)runs->shift;

	return runs->aligned && run < runs->slices.count ? &runs->slices.items[run] : NULL;
}

/** Append the names of a run's frames. False without memory. */
bool tacho_python_run_name(const struct tacho_python_runs *runs, struct tacho_python_slice run,
			   struct tacho_python_codes *codes, struct tacho_addresses *out);

/** Set `beyond` to the runs whose eval loops were not unwound. */
void tacho_python_stack_name_beyond(struct tacho_python_stack *stack,
				    const struct tacho_python_runs *runs,
				    struct tacho_python_codes *codes);

/** Give all the eval loops their names, from a snapshot that was taken with the sample. */
void tacho_python_stack_name(struct tacho_python_stack *stack, struct tacho_python_runs *runs,
			     struct tacho_python_codes *codes,
			     const struct tacho_python_snapshot *snapshot);

/** Where an eval loop's native frame ends; 0 if it was not unwound. */
static inline uint64_t tacho_python_eval_top(const struct tacho_python_stack *stack,
					     const struct tacho_python_eval *eval)
{
	return eval->index + 1 < stack->walk->frames.count
		       ? stack->walk->frames.items[eval->index + 1].sp
		       : 0;
}

#endif

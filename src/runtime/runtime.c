#include "runtime/runtime.h"

#include "stack/recover.h"

static bool step_in_runtime(struct tacho_runtime_walk *walk, const struct tacho_attached *runtimes,
			    size_t count)
{
	for (const struct tacho_attached *at = runtimes; at < runtimes + count; at++)
		if (at->reader && at->ops->step && at->ops->step(at->reader, walk))
			return true;
	return false;
}

static void add_native(struct tacho_runtime_walk *walk, uint64_t address)
{
	const struct tacho_frame_state *frame = &walk->native.frame;

	tacho_runtime_walk_add(walk,
			       (struct tacho_mixed_frame){ address, frame->values[frame->cpu->sp],
							   walk->native.map, TACHO_FRAME_SHOWN });
}

struct tacho_error *tacho_runtime_walk_run(struct tacho_runtime_walk *walk,
					   const struct tacho_attached *runtimes, size_t count,
					   uint64_t pc, enum tacho_stack_end *out_native_end)
{
	walk->frames.count = 0;
	walk->native.has_readers = true;
	add_native(walk, pc);
	while (!walk->end && !walk->failed) {
		if (!step_in_runtime(walk, runtimes, count))
			TACHO_TRY((walk->lacks_registers ? tacho_walk_step_recovering
							 : tacho_walk_step)(
				&walk->native, &tacho_vec_last(&walk->frames)->address,
				&walk->end));
		if (!walk->end && walk->frames.count >= TACHO_RUNTIME_MAX_FRAMES)
			walk->end = TACHO_STACK_TOO_DEEP;
		if (!walk->end)
			add_native(walk, tacho_walk_caller_address(&walk->native));
	}
	*out_native_end = walk->end;
	for (const struct tacho_attached *at = runtimes; at < runtimes + count; at++)
		if (at->reader && at->ops->join && !walk->failed)
			at->ops->join(at->reader, walk);
	return walk->failed ? tacho_error_no_memory() : NULL;
}

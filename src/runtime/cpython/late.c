#include "runtime/cpython/late.h"

#include "base/clock.h"

#define MAX_READINGS 4
#define MAX_FRAMES_TO_READ_AGAIN 256
#define MAX_LOOPS_TO_READ_AGAIN 8
#define COMPARED_BYTES 2048
/* A run's first frame is also the loop's argument, so only a later one tells the two apart. */
#define WEIGHT_OF_LATER_FRAME 8

/* One eval loop of the sample in hand. */
struct python_loop {
	size_t eval;
	uint64_t outside; /* the name of the frame that called it, or 0 */
	/* The innermost frame of its run, as last read; TACHO_NO_ID if no reading had that run. */
	uint32_t current;
	uint64_t current_address;
	bool is_still;
	uint64_t running; /* the name of `current`, unless the reading lost its callees; or 0 */
};

void tacho_python_late_init(struct tacho_python_late *late, struct tacho_python_codes *codes)
{
	*late = (struct tacho_python_late){ .codes = codes };
	tacho_python_chains_init(&late->chains, codes->python);
	tacho_python_history_init(&late->history);
	tacho_python_locals_init(&late->locals, codes);
}

void tacho_python_late_fini(struct tacho_python_late *late)
{
	tacho_python_chains_fini(&late->chains);
	tacho_python_history_fini(&late->history);
	tacho_python_locals_fini(&late->locals);
	tacho_vec_fini(&late->runs.slices);
}

static uint64_t unread(void)
{
	return tacho_runtime_unread(TACHO_LANGUAGE_PYTHON).address;
}

static uint64_t function_of(uint64_t name)
{
	return name >> TACHO_RUNTIME_LINE_BITS;
}

static void set_runs(struct tacho_python_late *late)
{
	const struct tacho_python_frames *frames = &late->chains.frames;

	tacho_python_runs_set(&late->runs, late->stack, &late->codes->python->layout, frames->items,
			      frames->count, late->chains.complete);
}

static void read_chain(struct tacho_python_late *late)
{
	const int32_t tid = late->stack->walk->tid;

	if (late->readings || late->read_ns != late->codes->now_ns || late->read_tid != tid)
		tacho_python_chains_read(&late->chains, tid);
	late->read_ns = late->codes->now_ns;
	late->read_tid = tid;
	set_runs(late);
	late->readings++;
}

/*
 * A coroutine that ends sooner than a system call tears every reading from the top, if each has a
 * new address, as when threads are free. The frame that resumes them is still in reach.
 */
static void read_sampled_frame(struct tacho_python_late *late, size_t eval)
{
	uint64_t addresses[TACHO_PYTHON_FRAME_CANDIDATES];
	const size_t count =
		tacho_python_locals_frames(&late->locals, late->stack, eval, addresses);

	for (size_t i = 0; i < count && !late->chains.frames.count; i++)
		tacho_python_chains_read_from(&late->chains, addresses[i]);
	set_runs(late);
}

/* Whether this part of the native stack is still as the sample has it. */
static bool is_unchanged(const struct tacho_python_late *late, uint64_t start, uint64_t end)
{
	const struct tacho_frame_state *copy = &late->stack->walk->native.frame;
	const uint64_t at = start - copy->stack_addr;
	unsigned char now[COMPARED_BYTES];

	if (at >= copy->stack.size || end <= start)
		return false;

	const size_t size = TACHO_MIN(TACHO_MIN(end - start, copy->stack.size - at), sizeof(now));
	return tacho_runtime_read(late->codes->python->target, start, now, size) &&
	       memcmp(now, (const char *)copy->stack.data + at, size) == 0;
}

/* A loop's state is in its frame, or is saved in those of the functions that it has called. */
static bool is_in_same_call(const struct tacho_python_late *late, size_t eval)
{
	const struct tacho_python_eval *loop = &late->stack->evals.items[eval];
	const struct tacho_mixed_frame *frames = late->stack->walk->frames.items;
	const uint64_t top = tacho_python_eval_top(late->stack, loop);
	const size_t first = eval ? loop[-1].index + 1 : 1;
	size_t callee = loop->index;

	while (callee > first && frames[callee - 1].map == frames[loop->index].map &&
	       top - frames[callee - 1].sp < COMPARED_BYTES / 2)
		callee--;
	return is_unchanged(late, frames[callee].sp - sizeof(uint64_t), top);
}

/* Add a loop's run, as last read, to the history. */
static void note_run(struct tacho_python_late *late, struct python_loop *loop)
{
	const struct tacho_python_slice *run = tacho_python_run_of(&late->runs, loop->eval);
	const struct tacho_python_slice *outer = tacho_python_run_of(&late->runs, loop->eval + 1);
	const struct tacho_python_frame *frames = late->runs.frames;
	struct tacho_python_sighting seen = { 0 };
	uint32_t id = TACHO_NO_ID;

	if (!run || !frames[run->first + run->count - 1].ends_run)
		return;
	if (outer && frames[outer->first].code)
		seen.outside = tacho_python_codes_name(late->codes, &frames[outer->first]);
	for (uint32_t i = run->first + run->count; i-- > run->first;) {
		seen.name = frames[i].code ? tacho_python_codes_name(late->codes, &frames[i]) : 0;
		seen.address = frames[i].in_generator ? 0 : frames[i].address;
		if (seen.name == unread())
			return;
		if (seen.name)
			id = tacho_python_history_add(&late->history, id, seen);
		if (seen.name && id == TACHO_NO_ID)
			return;
	}
	/* The outer run may have moved on, and started another in the same place. */
	if (id == TACHO_NO_ID || (seen.outside != loop->outside && loop->outside != unread()))
		return;
	loop->outside = seen.outside;
	loop->current = id;
	loop->current_address = frames[run->first].address;
	loop->is_still = run->first || !late->chains.moving;
	loop->running = run->first || !late->chains.is_cut
				? tacho_python_history_call(&late->history, id)->key.name
				: 0;
}

static void add_name(struct tacho_python_late *late, uint64_t name)
{
	late->stack->walk->failed |= !tacho_vec_push(&late->stack->names, name);
}

static void add_calls(struct tacho_python_late *late, uint64_t id)
{
	for (const struct tacho_python_call *call;
	     (call = tacho_python_history_call(&late->history, id)); id = call->key.caller)
		add_name(late, call->key.name);
}

/* Time that is spent on one sample makes the next one's reading later. */
static bool may_read_again(const struct tacho_python_late *late)
{
	return late->readings < MAX_READINGS && late->chains.frames.count &&
	       late->chains.frames.count <= MAX_FRAMES_TO_READ_AGAIN &&
	       late->stack->evals.count <= MAX_LOOPS_TO_READ_AGAIN;
}

static bool is_own_work(const struct tacho_python_late *late, const struct python_loop *loop)
{
	return !loop->eval && !late->stack->calls_out && !late->stack->walk->leaves_cpu;
}

/* Add a sampled frame and its callers in the run, if the history has it at this address. */
static bool name_at_address(struct tacho_python_late *late, const struct python_loop *loop,
			    struct tacho_python_place place, uint64_t address)
{
	const struct tacho_python_history *history = &late->history;
	struct tacho_python_sighting frame = { loop->outside, address, place.before };
	const struct tacho_python_sighting next = { loop->outside, address, place.at };

	/* After a jump, the instruction before the pointer is not the one that ran. */
	if (is_own_work(late, loop) && !tacho_python_history_has(history, frame) &&
	    tacho_python_history_has(history, next))
		frame = next;

	const struct tacho_python_call *call = tacho_python_history_match(
		history, frame, tacho_python_history_lasting(history, loop->current, address));
	if (call) {
		add_name(late, frame.name);
		add_calls(late, call->key.caller);
	}
	return call;
}

static bool name_from_history(struct tacho_python_late *late, const struct python_loop *loop,
			      struct tacho_python_place place)
{
	const struct tacho_python_history *history = &late->history;
	const struct tacho_python_call *current = tacho_python_history_call(history, loop->current);
	uint64_t addresses[TACHO_PYTHON_FRAME_CANDIDATES];

	if (current && function_of(current->key.name) == function_of(place.at))
		tacho_python_locals_learn_frame(
			&late->locals, late->stack, loop->eval, loop->current_address,
			tacho_python_history_call(history, current->key.caller)
				? WEIGHT_OF_LATER_FRAME
				: 1);

	const size_t count =
		tacho_python_locals_frames(&late->locals, late->stack, loop->eval, addresses);
	for (size_t i = 0; i < count; i++)
		if (name_at_address(late, loop, place, addresses[i]))
			return true;
	if (name_at_address(late, loop, place, 0))
		return true;
	/* In a call or a return, the loop changes its frame and its pointer one after the other. */
	for (size_t i = 0; i < count && !loop->eval; i++)
		if (name_at_address(late, loop, place, addresses[i] | TACHO_PYTHON_NEXT_TO))
			return true;
	return false;
}

/* `callee` is the name of the frame that was running, or 0. */
static void name_unread(struct tacho_python_late *late, const struct python_loop *loop,
			uint64_t callee)
{
	uint64_t addresses[TACHO_PYTHON_FRAME_CANDIDATES] = { 0 };

	tacho_python_locals_frames(&late->locals, late->stack, loop->eval, addresses);

	uint32_t id = tacho_python_history_lasting(&late->history, loop->current, addresses[0]);
	for (size_t i = 0; callee && i < TACHO_COUNT(addresses); i++)
		id = tacho_python_history_agreed(
			&late->history,
			(struct tacho_python_sighting){ loop->outside, addresses[i], callee }, id);

	const struct tacho_python_call *lasting = tacho_python_history_call(&late->history, id);
	add_name(late, unread());
	if (!lasting)
		return;
	/* What has never been read is likely to have been called from some other line. */
	add_name(late, function_of(lasting->key.name) << TACHO_RUNTIME_LINE_BITS);
	add_calls(late, lasting->key.caller);
}

/* Code that was first read after the sample may have taken the address of what ran, as in imports.
 */
static bool is_doubtful(const struct tacho_python_late *late, struct tacho_python_place place)
{
	return place.known_since_ns > late->stack->walk->time_ns;
}

/* Before 3.11 a code object keeps its frame object between calls, and a register points to that. */
static bool name_only_frame(struct tacho_python_late *late, size_t eval)
{
	const uint64_t *registers = late->stack->evals.items[eval].registers;
	struct tacho_python_place place;

	if (!tacho_python_locals_place(&late->locals, late->stack, eval, &place))
		return false;

	bool is_sure = !place.is_shared && !is_doubtful(late, place);
	for (size_t i = 0; i < TACHO_PYTHON_REGISTERS && !is_sure; i++)
		is_sure = tacho_python_codes_locate_in_frame(late->codes, registers[i],
							     place.pointer, &place);
	add_name(late, is_sure ? place.before : unread());
	return true;
}

static void name_from_place(struct tacho_python_late *late, struct python_loop *loop,
			    struct tacho_python_place place)
{
	/* Code that has moved on so soon may well come by again. */
	while (!name_from_history(late, loop, place)) {
		if (!may_read_again(late)) {
			if (!is_doubtful(late, place))
				add_name(late, place.before);
			name_unread(late, loop, place.before);
			return;
		}
		read_chain(late);
		note_run(late, loop);
	}
}

/* Without a place, a loop is starting or ending a run, or is in code that has since been freed. */
static bool may_be_in_freed_code(struct tacho_python_late *late)
{
	return late->codes->replaced_ns + TACHO_NS_PER_S > late->stack->walk->time_ns &&
	       tacho_python_locals_is_running(&late->locals, late->stack);
}

/* The interpreter's own work may be given to a prompt reading, but other code's only to its caller.
 */
static void name_from_reading(struct tacho_python_late *late, const struct python_loop *loop)
{
	const struct tacho_python_stack *stack = late->stack;
	const bool is_prompt =
		late->codes->now_ns <= stack->walk->time_ns + TACHO_PYTHON_MAX_LAG_NS;

	if (loop->current != TACHO_NO_ID && ((is_own_work(late, loop) && is_prompt) ||
					     (loop->is_still && is_in_same_call(late, loop->eval))))
		add_calls(late, loop->current);
	/* The interpreter's work in starting or ending a run goes to the frame that called it. */
	else if (!is_own_work(late, loop) || stack->evals.count == 1 || may_be_in_freed_code(late))
		name_unread(late, loop, 0);
}

static void name_run(struct tacho_python_late *late, size_t eval, uint64_t outside)
{
	const bool has_one_frame = late->codes->python->layout.minor < 11;
	struct python_loop loop = { .eval = eval, .outside = outside, .current = TACHO_NO_ID };
	struct tacho_python_place place;

	if (has_one_frame && name_only_frame(late, eval))
		return;
	if (!late->readings)
		read_chain(late);
	if (eval && !late->chains.frames.count)
		read_sampled_frame(late, eval);
	note_run(late, &loop);
	tacho_python_locals_learn_place(&late->locals, late->stack, eval, loop.running);
	if (!has_one_frame && tacho_python_locals_place(&late->locals, late->stack, eval, &place))
		name_from_place(late, &loop, place);
	else if (!has_one_frame || !name_only_frame(late, eval))
		name_from_reading(late, &loop);
}

/* The frames outside a truncated native stack have not changed if the end of that has not. */
static void name_beyond(struct tacho_python_late *late)
{
	struct tacho_python_stack *stack = late->stack;
	const uint64_t sp = tacho_vec_last(&stack->walk->frames)->sp;

	read_chain(late);
	if (!stack->evals.count) {
		late->runs.aligned = is_unchanged(late, sp - sizeof(sp), sp + COMPARED_BYTES);
		late->runs.shift = 0;
	}
	tacho_python_stack_name_beyond(stack, &late->runs, late->codes);
	if (!stack->evals.count && !late->runs.aligned && late->runs.slices.count) {
		add_name(late, unread());
		stack->beyond = (struct tacho_python_slice){ 0, (uint32_t)stack->names.count };
	}
}

void tacho_python_late_name(struct tacho_python_late *late, struct tacho_python_stack *stack)
{
	late->stack = stack;
	late->readings = 0;
	tacho_python_history_begin(&late->history, stack->walk->tid, stack->walk->time_ns,
				   late->codes->now_ns);
	if (stack->walk->end != TACHO_STACK_WHOLE)
		name_beyond(late);

	uint64_t outside = stack->beyond.count ? stack->names.items[stack->beyond.first] : 0;
	for (size_t eval = stack->evals.count; eval--;) {
		const uint32_t first = (uint32_t)stack->names.count;

		name_run(late, eval, outside);

		const uint32_t count = (uint32_t)stack->names.count - first;
		stack->evals.items[eval].names = (struct tacho_python_slice){ first, count };
		outside = count ? stack->names.items[first] : 0;
	}
}

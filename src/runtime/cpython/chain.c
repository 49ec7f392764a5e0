#include "runtime/cpython/chain.h"

#include "kernel/proc.h"
#include "runtime/cpython/opcodes.h"

#define WINDOW_BYTES 4096
#define MAX_ATTEMPTS 3
/* From 3.11 to 3.13 a frame's depth of values is -1 while its own instructions are executing. */
#define STACK_TOP_WORD 8

struct python_thread {
	int64_t tid;
	uint64_t state;
	uint32_t own_tid;
};

/* Neighbouring frames are read together, which is quicker and leaves less time for change. */
struct python_window {
	uint64_t start;
	size_t size;
	uint64_t words[WINDOW_BYTES / 8 + TACHO_PYTHON_FRAME_WORDS];
};

void tacho_python_chains_init(struct tacho_python_chains *chains, const struct tacho_python *python)
{
	const int32_t pid = python->target->pid;

	*chains = (struct tacho_python_chains){
		.python = python,
		.in_namespace = pid && tacho_proc_namespace_pid(pid) != pid,
		.threads = TACHO_TABLE(int64_t, struct python_thread),
	};
}

void tacho_python_chains_fini(struct tacho_python_chains *chains)
{
	tacho_table_fini(&chains->threads);
	tacho_vec_fini(&chains->frames);
	tacho_vec_fini(&chains->second);
}

static uint64_t find_top_frame(struct tacho_python_chains *chains, int64_t tid)
{
	const struct tacho_python *python = chains->python;
	struct tacho_python_threads at = { 0 };

	if (chains->threads.count > TACHO_PYTHON_MAX_THREADS)
		tacho_table_fini(&chains->threads);

	struct python_thread *thread = tacho_table_get(&chains->threads, &tid);
	if (!thread)
		return 0;

	uint64_t top = thread->state ? tacho_python_top_frame(python->target, &python->layout,
							      thread->state, thread->own_tid)
				     : 0;
	if (top)
		return top;
	thread->own_tid =
		(uint32_t)(chains->in_namespace ? tacho_proc_namespace_pid((pid_t)tid) : tid);
	for (size_t i = 0;
	     !top && i < TACHO_PYTHON_MAX_THREADS &&
	     tacho_python_next_thread(python->target, &python->layout, python->runtime, &at);
	     i++)
		if (at.state)
			top = tacho_python_top_frame(python->target, &python->layout, at.state,
						     thread->own_tid);
	thread->state = top ? at.state : 0;
	return top;
}

static bool holds(const struct python_window *window, uint64_t address, size_t size)
{
	return window->size >= size && address - window->start <= window->size - size;
}

static bool read_frame(const struct tacho_python *python, struct python_window *window,
		       uint64_t address, uint64_t *out)
{
	const size_t size = python->layout.frame_size;

	if (!holds(window, address, size)) {
		window->start = address / WINDOW_BYTES * WINDOW_BYTES;
		/* Callers are at lower addresses, but for generators and before 3.11. */
		window->size = python->target->read(python->target, window->start, window->words,
						    address - window->start + size);
	}
	if (address % 8 || !holds(window, address, size))
		return false;
	memcpy(out, window->words + (address - window->start) / 8, size);
	return true;
}

static void keep_outermost(struct tacho_python_frames *frames, size_t count)
{
	if (count)
		memmove(frames->items, frames->items + frames->count - count,
			count * sizeof(*frames->items));
	frames->count = count;
}

/*
 * A generator's frame is read apart from its caller's and its callee's. Only the caller's
 * instruction may show that the callee has yielded or returned meanwhile.
 */
static void drop_finished(const struct tacho_python *python, struct tacho_python_frames *frames)
{
	for (size_t kept = 1; kept < frames->count; kept++) {
		const struct tacho_python_frame *caller = &frames->items[frames->count - kept];
		const struct tacho_python_frame *callee = caller - 1;

		if (caller->code && !callee->ends_run &&
		    (caller->in_generator || callee->in_generator) &&
		    !tacho_python_is_entering(python, caller, callee))
			keep_outermost(frames, kept);
	}
}

/* Returns whether it reached the root. */
static bool read_once(const struct tacho_python *python, uint64_t address,
		      struct tacho_python_frames *out)
{
	const struct tacho_python_layout *layout = &python->layout;
	/* A shim is on the C stack, so it would move the window away from the frames around it. */
	struct python_window windows[2];
	uint64_t words[TACHO_PYTHON_FRAME_WORDS] = { 0 };
	size_t last = 0;

	windows[0].start = windows[1].start = 0;
	windows[0].size = windows[1].size = out->count = 0;
	for (size_t i = 0; address && i < TACHO_PYTHON_MAX_FRAMES; i++) {
		struct tacho_python_frame frame;

		last ^= !holds(&windows[last], address, layout->frame_size);
		if (!read_frame(python, &windows[last], address, words))
			return false;
		address = tacho_python_parse_frame(layout, words, address, &frame);
		/* What a frame seems to call has returned, if that frame is executing. */
		if (layout->minor >= 11 && layout->minor <= 13 && frame.code &&
		    (int32_t)words[STACK_TOP_WORD] < 0 && out->count &&
		    !tacho_vec_last(out)->ends_run)
			out->count = 0;
		/* From 3.14 a frame that has returned has no code. */
		if (!frame.code && !frame.ends_run)
			out->count = 0;
		else if (!tacho_vec_push(out, frame))
			return false;
	}
	/* A generator that yields loses its caller before it stops being the innermost frame. */
	if (!address && out->count && !tacho_vec_last(out)->ends_run)
		out->count = 0;
	drop_finished(python, out);
	return !address;
}

/* A reading that was torn says only that the thread is moving. */
static void read_again(struct tacho_python_chains *chains, int32_t tid)
{
	for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		read_once(chains->python, find_top_frame(chains, tid), &chains->second);
		if (chains->second.count)
			return;
		chains->moving = true;
	}
}

/* Keep the outermost frames that are in both readings, each at the same call of the next. */
static void keep_common(struct tacho_python_chains *chains)
{
	struct tacho_python_frames *frames = &chains->frames;
	const struct tacho_python_frames *other = &chains->second;
	size_t kept = 0;

	while (kept < frames->count && kept < other->count) {
		const struct tacho_python_frame *a = &frames->items[frames->count - 1 - kept];
		const struct tacho_python_frame *b = &other->items[other->count - 1 - kept];

		/* Each call of a generator's function may put its frame somewhere else. */
		if (a->code != b->code || (a->address != b->address && !a->in_generator))
			break;
		chains->moving |= a->address != b->address;
		kept++;
		if (a->code && (uint32_t)a->position != (uint32_t)b->position) {
			chains->moving = true;
			break;
		}
	}
	chains->is_cut |= kept < frames->count;
	chains->moving |= kept < frames->count || kept < other->count;
	keep_outermost(frames, kept);
}

/*
 * Before 3.14 a frame that has returned looks like one that has not, and may seem to call another
 * such. Only its instruction tells.
 */
static void drop_returned(struct tacho_python_chains *chains)
{
	struct tacho_python_frames *frames = &chains->frames;

	while (chains->python->layout.minor < 14 && frames->count > 1 && !frames->items->ends_run &&
	       frames->items[1].code) {
		const struct tacho_python_frame *caller = &frames->items[1];
		uint64_t *site =
			&chains->call_sites[caller->position / 2 % TACHO_COUNT(chains->call_sites)];

		if (*site == caller->position ||
		    tacho_python_is_entering(chains->python, caller, frames->items)) {
			*site = caller->position;
			return;
		}
		keep_outermost(frames, frames->count - 1);
		chains->moving = true;
	}
}

void tacho_python_chains_read(struct tacho_python_chains *chains, int32_t tid)
{
	for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		const uint64_t top = find_top_frame(chains, tid);

		chains->complete = read_once(chains->python, top, &chains->frames);
		if (!top)
			return;
		if (!chains->frames.count)
			continue;
		chains->moving = chains->is_cut = false;
		read_again(chains, tid);
		keep_common(chains);
		/* A generator's frame, read apart from its neighbours, is more often torn. */
		if (chains->moving) {
			read_again(chains, tid);
			keep_common(chains);
		}
		drop_returned(chains);
		if (chains->frames.count)
			return;
	}
}

void tacho_python_chains_read_from(struct tacho_python_chains *chains, uint64_t frame)
{
	chains->frames.count = 0;
	/* Before 3.14 a frame that has returned looks like one that has not. */
	if (chains->python->layout.minor < 14)
		return;
	chains->moving = true;
	chains->is_cut = false;
	chains->complete = read_once(chains->python, frame, &chains->frames) &&
			   read_once(chains->python, frame, &chains->second);
	if (chains->complete)
		keep_common(chains);
	else
		chains->frames.count = 0;
}

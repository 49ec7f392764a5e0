/* The reader for V8, as Node has it. Every JavaScript frame is on the native stack. */
#include "base/clock.h"
#include "runtime/readers.h"
#include "runtime/v8/code.h"
#include "runtime/v8/flow.h"

#define WORD TACHO_JS_WORD
/* The slots of a frame, below fp. Frames that are not JavaScript's have a number for a context. */
#define CONTEXT_SLOT (1 * WORD)
#define CLOSURE_SLOT (2 * WORD)
#define BYTECODE_SLOT (4 * WORD)
#define BYTECODE_OFFSET_SLOT (5 * WORD)
/* Registers, as DWARF numbers them. */
#define CLOSURE_REGISTER 5
#define BYTECODE_OFFSET_REGISTER 9
#define BYTECODE_REGISTER 12

#define MAX_BARRIER_DEPTH 4
#define PAGE_BYTES 4096
#define COMPARED_BYTES 256

struct js_step {
	struct tacho_js *js;
	struct tacho_runtime_walk *walk;
	const struct tacho_frame_state *frame;
	uint64_t pc, sp, fp;
};

static struct tacho_error *attach(const struct tacho_runtime_target *target, void **out_reader)
{
	struct tacho_js_layout layout;

	TACHO_TRY(tacho_js_layout_read(target, &layout));
	if (!layout.at.major)
		return NULL;

	struct tacho_js *js = calloc(1, sizeof(*js));
	if (!js)
		return tacho_error_no_memory();
	js->target = target;
	js->layout = layout;
	tacho_js_clear(js);
	*out_reader = js;
	return NULL;
}

static void detach(void *reader)
{
	tacho_js_clear(reader);
	free(reader);
}

/* 0 if the frame does not reach that far. */
static uint64_t slot(const struct js_step *step, uint64_t below_fp)
{
	uint64_t word;

	return step->fp - below_fp < step->sp ||
			       tacho_frame_load(step->frame, step->fp - below_fp, &word)
		       ? 0
		       : word;
}

static bool has_context(const struct js_step *step)
{
	return tacho_js_is_object(slot(step, CONTEXT_SLOT));
}

static uint64_t closure_of(const struct js_step *step)
{
	return has_context(step) ? slot(step, CLOSURE_SLOT) : 0;
}

static void add_unread(const struct js_step *step)
{
	tacho_runtime_walk_add(step->walk, tacho_runtime_unread(TACHO_LANGUAGE_JAVASCRIPT));
}

static void leave_frame(const struct js_step *step)
{
	enum tacho_stack_end *end = &step->walk->end;
	uint64_t caller_pc = 0, caller_fp = 0;

	*end = step->fp % WORD || step->fp - step->sp > UINT32_MAX
		       ? TACHO_STACK_BAD_FRAME
		       : tacho_frame_load(step->frame, step->fp, &caller_fp);
	if (!*end)
		*end = tacho_frame_load(step->frame, step->fp + WORD, &caller_pc);
	if (!*end)
		*end = tacho_walk_move(&step->walk->native, caller_pc, step->fp + 2 * WORD,
				       caller_fp);
}

/* False if the return address is not where the site says. */
static bool leave_frameless(const struct js_step *step, struct tacho_js_site site)
{
	/* DWARF numbers the first eight registers in another order than instructions do. */
	static const uint8_t numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	const bool on_stack = site.link == TACHO_JS_LINK_STACK;
	const uint64_t caller_sp = step->sp + (on_stack ? (site.index + 1) * WORD : 0);
	uint64_t caller_pc;

	if (on_stack ? tacho_frame_load(step->frame, caller_sp - WORD, &caller_pc)
		     : site.link != TACHO_JS_LINK_REGISTER ||
			       tacho_frame_register(step->frame, numbers[site.index], &caller_pc))
		return false;
	if (!tacho_maps_find(step->walk->native.maps, caller_pc))
		return false;
	step->walk->end = tacho_walk_move(&step->walk->native, caller_pc, caller_sp, step->fp);
	return true;
}

/*
 * A handler saves the offset in the frame only before it calls. Until then it is in a register,
 * unless the handler has put that to another use. A move to a caller leaves the leaf's values.
 */
static int32_t bytecode_offset(const struct js_step *step, const struct tacho_js_code *code)
{
	const uint64_t header = step->js->layout.at.bytecode_header - 1U,
		       live = step->frame->values[BYTECODE_OFFSET_REGISTER] - header,
		       saved = (uint64_t)tacho_js_integer(slot(step, BYTECODE_OFFSET_SLOT)) -
			       header;
	const struct tacho_runtime_walk *walk = step->walk;

	if (walk->frames.count == 2 && walk->frames.items[0].role == TACHO_FRAME_INTERPRETER &&
	    step->frame->values[BYTECODE_REGISTER] == code->start &&
	    tacho_js_starts_bytecode(&code->positions, live))
		return (int32_t)live;
	return saved == UINT64_MAX || tacho_js_starts_bytecode(&code->positions, saved)
		       ? (int32_t)saved
		       : TACHO_JS_NOWHERE;
}

/* Built-ins that JavaScript calls have frames that start as the interpreter's do. */
static bool add_interpreted(const struct js_step *step, bool is_certain)
{
	const uint64_t bytecode = slot(step, BYTECODE_SLOT),
		       offset = slot(step, BYTECODE_OFFSET_SLOT);

	if (!has_context(step) || !tacho_js_is_object(bytecode) ||
	    (!is_certain && !(offset && tacho_js_is_integer(offset))))
		return false;

	const struct tacho_js_code *code =
		tacho_js_bytecode_at(step->js, bytecode, closure_of(step), is_certain);

	if (code)
		tacho_js_positions_add_frames(&code->positions, bytecode_offset(step, code),
					      step->walk);
	else if (is_certain)
		add_unread(step);
	return code || is_certain;
}

/* `as_interpreter` is the code's role if it turns out to run a function's bytecode. */
static void step_in_builtin(const struct js_step *step, struct tacho_js_site site,
			    enum tacho_frame_role as_interpreter)
{
	const size_t native = step->walk->frames.count - 1;

	step->walk->frames.items[native].role = TACHO_FRAME_INTERPRETER;
	if (leave_frameless(step, site))
		return;
	/* If the frame may not be the built-in's own, it is that of a function whose place is lost.
	 */
	if (add_interpreted(step, site.dispatches))
		step->walk->frames.items[native].role = as_interpreter;
	else if (site.link != TACHO_JS_LINK_FRAME && has_context(step))
		add_unread(step);
	leave_frame(step);
}

static struct tacho_js_site compiled_site(const struct js_step *step)
{
	return step->walk->native.interrupted
		       ? tacho_js_compiled_site(step->js, step->pc)
		       : (struct tacho_js_site){ .link = TACHO_JS_LINK_FRAME };
}

/* WebAssembly has no code objects to find, so do not search its pages at every sample. */
static const struct tacho_js_code *find_code(const struct js_step *step, uint64_t closure)
{
	struct tacho_js *js = step->js;
	const struct tacho_walk *native = &step->walk->native;
	const uint64_t page = step->pc / PAGE_BYTES, marker = slot(step, CONTEXT_SLOT);
	const bool is_marked = marker && marker < PAGE_BYTES;

	if (is_marked && js->sample_ns < tacho_js_cached(&js->foreign_pages, page).number)
		return NULL;

	const uint64_t pc = step->pc - !native->interrupted;
	const struct tacho_js_code *code = tacho_js_code_at(js, pc, native->map->start, closure);

	/* Code that was found too late for this sample will do for later ones. */
	if (!code && is_marked && !tacho_js_code_last_read(js, pc))
		tacho_js_cache(
			js, &js->foreign_pages,
			(struct tacho_js_entry){ page, .number = js->sample_ns + TACHO_NS_PER_S });
	return code;
}

static int32_t code_offset(const struct js_step *step, const struct tacho_js_code *code)
{
	const int32_t offset = (int32_t)(step->pc - code->start);

	if (code->tier == TACHO_JS_OPTIMIZED) {
		/* Deoptimizing a frame makes its call return to the start of an exit. */
		if (offset >= code->positions.first_lazy_exit)
			return offset;

		/* Write barriers follow all the code that has positions, and call little. */
		const uint64_t branch =
			offset >= code->positions.last_offset &&
					step->walk->frames.count <= MAX_BARRIER_DEPTH
				? tacho_js_branch_to_slow_path(step->js, step->pc)
				: 0;

		if (branch - code->start < code->size)
			return (int32_t)(branch - code->start);
	}
	return offset - !step->walk->native.interrupted;
}

static void step_in_generated(const struct js_step *step)
{
	struct tacho_runtime_walk *walk = step->walk;
	struct tacho_js_site site = compiled_site(step);
	const bool has_frame = site.link <= TACHO_JS_LINK_FRAME;
	/* A function is entered with its closure in a register. */
	const struct tacho_js_code *code = find_code(
		step, has_frame ? closure_of(step) : step->frame->values[CLOSURE_REGISTER]);

	if (code && code->tier == TACHO_JS_STUB) {
		/* With --interpreted-frames-native-stack, each function has a copy of the entry. */
		site.dispatches =
			has_context(step) && tacho_js_follows_dispatch(step->js, step->pc);
		step_in_builtin(step, site, TACHO_FRAME_REPLACED);
		return;
	}
	if (code) {
		tacho_vec_last(&walk->frames)->role = TACHO_FRAME_REPLACED;
		tacho_js_positions_add_frames(&code->positions, code_offset(step, code), walk);
		if (code->tier == TACHO_JS_BASELINE && walk->native.interrupted &&
		    tacho_js_precedes_prologue(step->js, code->start, step->pc))
			site = (struct tacho_js_site){ .link = TACHO_JS_LINK_STACK };
	} else if (has_context(step)) {
		tacho_vec_last(&walk->frames)->role = TACHO_FRAME_INTERPRETER;
		add_unread(step);
	}
	if (leave_frameless(step, site))
		return;
	if (code && !has_frame)
		add_unread(step);
	leave_frame(step);
}

/* For shorter calls, V8 may map or copy the built-ins next to each heap's code. */
static bool is_copy_of_builtins(struct tacho_js *js, const struct tacho_map *map)
{
	const struct tacho_js_layout *layout = &js->layout;
	unsigned char original[COMPARED_BYTES], copy[COMPARED_BYTES];

	if (map->end - map->start != TACHO_ALIGN(layout->builtins_size, PAGE_BYTES))
		return false;
	if (tacho_js_cached(&js->builtin_copies, map->start).key)
		return true;
	if (tacho_js_read(js, layout->builtins, original, sizeof(original)) != sizeof(original) ||
	    tacho_js_read(js, map->start, copy, sizeof(copy)) != sizeof(copy) ||
	    memcmp(original, copy, sizeof(copy)) != 0)
		return false;
	tacho_js_cache(js, &js->builtin_copies, (struct tacho_js_entry){ .key = map->start });
	return true;
}

static bool step(void *reader, struct tacho_runtime_walk *walk)
{
	struct tacho_js *js = reader;
	const struct tacho_frame_state *frame = &walk->native.frame;
	const struct tacho_map *map = walk->native.map;
	struct js_step step = {
		js, walk, frame, frame->values[TACHO_CFI_PC], frame->values[frame->cpu->sp], .fp = 0
	};
	uint64_t builtin = step.pc;

	if (walk->frames.count == 1)
		tacho_js_begin_sample(js, walk->time_ns);
	if (!map)
		return false;
	if (is_copy_of_builtins(js, map))
		builtin = step.pc - map->start + js->layout.builtins;

	const bool is_builtin = builtin - js->layout.builtins < js->layout.builtins_size;

	if ((!is_builtin && map->image->spec.kind != TACHO_IMAGE_JIT) ||
	    tacho_frame_register(frame, frame->cpu->fp, &step.fp))
		return false;
	if (is_builtin)
		step_in_builtin(&step, tacho_js_builtin_site(js, builtin), TACHO_FRAME_INTERPRETER);
	else
		step_in_generated(&step);
	return true;
}

const struct tacho_runtime_ops tacho_v8 = {
	.name = "V8",
	.library = "libnode.so",
	.program = "node",
	.marker = "v8dbg_HeapObjectTag",
	.attach = attach,
	.detach = detach,
	.step = step,
};

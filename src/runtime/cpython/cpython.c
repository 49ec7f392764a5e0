/* CPython's frames are not on the native stack: find its eval loops there, and put them after
 * those.
 */
#include <elf.h>

#include "runtime/cpython/capture.h"
#include "runtime/cpython/interpreter.h"
#include "runtime/cpython/late.h"
#include "runtime/readers.h"

struct python_reader {
	struct tacho_python python;
	const struct tacho_python_interpreter *interpreter;
	struct tacho_python_codes codes;
	struct tacho_python_late late;
	struct tacho_python_stack stack;
	struct tacho_python_runs runs;
	/* All of -X perf's trampolines are alike; the map is where the last one was. */
	const struct python_trampoline *trampoline;
	struct tacho_map trampolines;
};

static struct tacho_error *attach(const struct tacho_runtime_target *target, void **out_reader)
{
	const struct tacho_python_capture *capture = target->python;
	struct tacho_python_layout layout;

	TACHO_TRY(tacho_python_layout_find(target, &layout));
	if (!layout.minor)
		return NULL;

	const struct tacho_python_interpreter *interpreter = tacho_python_interpreter_get(target);
	struct python_reader *reader = interpreter ? calloc(1, sizeof(*reader)) : NULL;
	if (!reader)
		return tacho_error_no_memory();
	reader->interpreter = interpreter;
	reader->python = (struct tacho_python){
		.target = target,
		.layout = layout,
		.runtime = target->symbol(target, "_PyRuntime", NULL),
		.code_type = target->symbol(target, "PyCode_Type", NULL),
		.string_type = target->symbol(target, "PyUnicode_Type", NULL),
		.bytes_type = target->symbol(target, "PyBytes_Type", NULL),
		.frame_type = target->symbol(target, "PyFrame_Type", NULL),
	};
	tacho_python_codes_init(&reader->codes, &reader->python);
	tacho_python_late_init(&reader->late, &reader->codes);
	if (capture && capture->context)
		capture->watch(capture->context, target->pid, &layout, reader->python.runtime);
	*out_reader = reader;
	return NULL;
}

static void detach(void *context)
{
	struct python_reader *reader = context;
	const struct tacho_runtime_target *target = reader->python.target;

	if (target->python && target->python->context)
		target->python->forget(target->python->context, target->pid);
	tacho_python_late_fini(&reader->late);
	tacho_python_codes_fini(&reader->codes);
	tacho_vec_fini(&reader->stack.evals);
	tacho_vec_fini(&reader->stack.names);
	tacho_vec_fini(&reader->runs.slices);
	free(reader);
}

/* False unless the frame's code is in the runtime's image. */
static bool elf_addr_of(const struct python_reader *reader, const struct tacho_runtime_walk *walk,
			size_t index, uint64_t *out)
{
	const struct tacho_runtime_target *target = reader->python.target;
	const struct tacho_mixed_frame *frame = &walk->frames.items[index];

	*out = frame->address - (index > 0) - target->load_bias;
	return frame->map && frame->map->image == target->image;
}

static void add_eval(struct python_reader *reader, struct tacho_runtime_walk *walk)
{
	static const uint8_t x86_64[] = { 3, 6, 12, 13, 14, 15 };
	static const uint8_t aarch64[] = { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29 };
	const struct tacho_frame_state *frame = &walk->native.frame;
	const bool is_x86 = frame->cpu->machine == EM_X86_64;
	struct tacho_python_eval eval = { .index = walk->frames.count - 1 };

	for (size_t i = 0; i < (is_x86 ? TACHO_COUNT(x86_64) : TACHO_COUNT(aarch64)); i++)
		if (tacho_frame_register(frame, is_x86 ? x86_64[i] : aarch64[i],
					 &eval.registers[i]))
			eval.registers[i] = 0;
	walk->failed |= !tacho_vec_push(&reader->stack.evals, eval);
}

/* What follows the call in a trampoline. Each has a frame of two words: the second is the return.
 */
static const struct python_trampoline {
	unsigned char code[5], size;
	bool saves_fp;
} trampolines[] = {
	{ { 0x48, 0x83, 0xc4, 0x08, 0xc3 }, 5, false }, /* add $8, %rsp; ret */
	{ { 0x5d, 0xc3 }, 2, true },			/* pop %rbp; ret */
	{ { 0xfd, 0x7b, 0xc1, 0xa8 }, 4, true },	/* ldp x29, x30, [sp], 16 */
};

static bool is_among_trampolines(const struct python_reader *reader, uint64_t address)
{
	return address >= reader->trampolines.start && address < reader->trampolines.end;
}

static void recognize_trampoline(struct python_reader *reader,
				 const struct tacho_mixed_frame *frame)
{
	unsigned char code[sizeof(trampolines->code)];

	if (!tacho_runtime_read(reader->python.target, frame->address, code, sizeof(code)))
		return;
	for (size_t i = 0; i < TACHO_COUNT(trampolines); i++) {
		if (memcmp(code, trampolines[i].code, trampolines[i].size) == 0) {
			reader->trampoline = &trampolines[i];
			reader->trampolines = *frame->map;
		}
	}
}

/* They have no unwind rules. */
static void leave_trampoline(const struct python_reader *reader, struct tacho_runtime_walk *walk)
{
	struct tacho_frame_state *frame = &walk->native.frame;
	const uint64_t sp = frame->values[frame->cpu->sp], known = frame->known;
	uint64_t fp = frame->values[frame->cpu->fp], pc;

	walk->end = tacho_frame_load(frame, sp + 8, &pc);
	if (!walk->end && reader->trampoline->saves_fp)
		walk->end = tacho_frame_load(frame, sp, &fp);
	if (!walk->end)
		walk->end = tacho_walk_move(&walk->native, pc, sp + 16, fp);
	frame->known |= known;
}

static bool step(void *context, struct tacho_runtime_walk *walk)
{
	struct python_reader *reader = context;
	struct tacho_mixed_frame *frame = tacho_vec_last(&walk->frames);
	const size_t index = walk->frames.count - 1;
	uint64_t elf_addr;

	if (!index) /* the last walk may have failed before it was joined */
		reader->stack.evals.count = 0;
	if (elf_addr_of(reader, walk, index, &elf_addr)) {
		if (tacho_python_is_loop(reader->interpreter, elf_addr))
			add_eval(reader, walk);
		return false;
	}
	if (!frame->map || frame->map->image->spec.kind != TACHO_IMAGE_JIT)
		return false;

	const bool calls_loop = reader->stack.evals.count &&
				tacho_vec_last(&reader->stack.evals)->index + 1 == index;
	if (calls_loop && !is_among_trampolines(reader, frame->address))
		recognize_trampoline(reader, frame);
	if (!is_among_trampolines(reader, frame->address))
		return false;
	frame->role = TACHO_FRAME_REPLACED;
	if (calls_loop)
		leave_trampoline(reader, walk);
	return calls_loop;
}

static bool is_interpreters(const struct python_reader *reader,
			    const struct tacho_runtime_walk *walk, size_t index)
{
	uint64_t elf_addr;

	if (elf_addr_of(reader, walk, index, &elf_addr))
		return tacho_python_is_interpreter(reader->interpreter, elf_addr);
	return is_among_trampolines(reader, walk->frames.items[index].address);
}

/* The first of the interpreter's frames that lead without a break to the one at `index`. */
static size_t first_around(const struct python_reader *reader,
			   const struct tacho_runtime_walk *walk, size_t index)
{
	while (index && is_interpreters(reader, walk, index - 1))
		index--;
	return index;
}

static void hide_interpreter(const struct python_reader *reader, struct tacho_runtime_walk *walk)
{
	size_t end = 0;

	tacho_vec_each(eval, &reader->stack.evals) {
		if (eval->index < end || !eval->names.count)
			continue;
		for (end = first_around(reader, walk, eval->index);
		     end < walk->frames.count && is_interpreters(reader, walk, end); end++)
			if (walk->frames.items[end].role == TACHO_FRAME_SHOWN)
				walk->frames.items[end].role = TACHO_FRAME_INTERPRETER;
	}
	/* The native stack may end before the loop that its last frames belong to. */
	for (size_t i = first_around(reader, walk, walk->frames.count);
	     reader->stack.beyond.count && i < walk->frames.count; i++)
		if (walk->frames.items[i].role == TACHO_FRAME_SHOWN)
			walk->frames.items[i].role = TACHO_FRAME_INTERPRETER;
}

static struct tacho_mixed_frame *put_before(struct tacho_mixed_frame *end, const uint64_t *names,
					    struct tacho_python_slice slice)
{
	for (uint32_t i = slice.count; i--;)
		*--end = (struct tacho_mixed_frame){ .address = names[slice.first + i] };
	return end;
}

static void insert_names(const struct tacho_python_stack *stack, struct tacho_runtime_walk *walk)
{
	size_t native = walk->frames.count;

	if (!tacho_vec_reserve(&walk->frames, stack->names.count)) {
		walk->failed = true;
		return;
	}
	walk->frames.count += stack->names.count;

	struct tacho_mixed_frame *to = walk->frames.items + walk->frames.count;
	to = put_before(to, stack->names.items, stack->beyond);
	for (size_t eval = stack->evals.count; eval--;) {
		while (native > stack->evals.items[eval].index + 1)
			*--to = walk->frames.items[--native];
		to = put_before(to, stack->names.items, stack->evals.items[eval].names);
	}
}

/* A generator that yields loses its caller before it stops being the innermost frame. */
static bool is_detached(const struct tacho_python_snapshot *snapshot)
{
	return snapshot->complete && snapshot->count &&
	       !snapshot->frames[snapshot->count - 1].ends_run;
}

static void name_frames(struct python_reader *reader, struct tacho_runtime_walk *walk)
{
	struct tacho_python_capture *capture = reader->python.target->python;
	struct tacho_python_stack *stack = &reader->stack;
	const struct tacho_python_snapshot *snapshot =
		capture && capture->context
			? capture->find(capture->context, walk->tid, walk->time_ns)
			: NULL;

	stack->calls_out =
		!stack->evals.count || first_around(reader, walk, stack->evals.items->index);
	tacho_python_codes_begin(&reader->codes, walk->time_ns);
	if (!snapshot || is_detached(snapshot)) {
		tacho_python_late_name(&reader->late, stack);
		return;
	}
	walk->has_snapshot = true;
	tacho_python_stack_name(stack, &reader->runs, &reader->codes, snapshot);
	if (!snapshot->complete)
		walk->end = snapshot->count < TACHO_PYTHON_MAX_FRAMES ? TACHO_STACK_BAD_FRAME
								      : TACHO_STACK_TOO_DEEP;
}

static void join(void *context, struct tacho_runtime_walk *walk)
{
	struct python_reader *reader = context;
	struct tacho_python_stack *stack = &reader->stack;

	*stack = (struct tacho_python_stack){
		.walk = walk,
		.evals = stack->evals,
		.names = { .items = stack->names.items, .capacity = stack->names.capacity },
	};
	if (stack->evals.count || walk->end != TACHO_STACK_WHOLE)
		name_frames(reader, walk);
	if (stack->names.count) {
		hide_interpreter(reader, walk);
		insert_names(stack, walk);
		if (stack->reaches_root)
			walk->end = TACHO_STACK_WHOLE;
	}
	stack->evals.count = 0;
}

const struct tacho_runtime_ops tacho_cpython = {
	.name = "CPython",
	.library = "libpython",
	.program = "python",
	.marker = "_PyRuntime",
	.attach = attach,
	.detach = detach,
	.free_shared = tacho_python_interpreters_free,
	.step = step,
	.join = join,
};

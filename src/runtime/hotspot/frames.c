#include "runtime/hotspot/frames.h"

#include "runtime/hotspot/methods.h"
#include "runtime/hotspot/sites.h"

#define WORD UINT64_C(8)
/* The slots of an interpreted frame, below fp. */
#define SENDER_SP_SLOT (1 * WORD)
#define METHOD_SLOT (3 * WORD)
#define BYTECODE_SLOT (8 * WORD)
/* Room for a call's arguments, or for those and a ContinuationEntry. */
#define MAX_ARGUMENT_BYTES (320 * WORD)

struct jvm_step {
	struct tacho_jvm *vm;
	struct tacho_runtime_walk *walk;
	const struct tacho_jvm_site *site;
	struct tacho_jvm_machine now; /* no path is run on it */
	uint64_t sp, fp;
};

struct jvm_caller {
	uint64_t pc, sp, fp;
};

static uint64_t load(struct jvm_step *step, uint64_t address)
{
	return tacho_jvm_machine_load(&step->now, address);
}

static void add_frame(struct jvm_step *step, uint64_t address)
{
	tacho_runtime_walk_add(step->walk, (struct tacho_mixed_frame){ .address = address });
}

/* For a frame that ends at `top` with the return address, after the saved fp. */
static struct jvm_caller caller_above(struct tacho_jvm_machine *machine, uint64_t top)
{
	return (struct jvm_caller){ tacho_jvm_machine_load(machine, top - WORD), top,
				    tacho_jvm_machine_load(machine, top - 2 * WORD) };
}

static struct jvm_caller caller_by_fp(struct jvm_step *step)
{
	return step->fp >= step->sp && step->fp - step->sp < UINT32_MAX
		       ? caller_above(&step->now, step->fp + 2 * WORD)
		       : (struct jvm_caller){ 0 };
}

static struct jvm_caller caller_by_size(struct jvm_step *step)
{
	const uint32_t size = step->site->blob->frame_bytes;

	return size ? caller_above(&step->now, step->sp + size) : (struct jvm_caller){ 0 };
}

static struct jvm_caller caller_by_path(struct jvm_step *step)
{
	const struct tacho_jvm_path *path = &step->site->path;
	struct tacho_jvm_machine machine;
	struct jvm_caller caller = { 0 };

	if (path->goal == TACHO_JVM_FULL_FRAME && !path->step_count)
		return caller_by_size(step);
	tacho_jvm_machine_init(&machine, step->now.frame);
	tacho_jvm_machine_run(&machine, path);

	const uint64_t sp = machine.values[TACHO_X86_RSP], fp = machine.values[TACHO_X86_RBP];

	if (path->goal == TACHO_JVM_FULL_FRAME)
		caller = caller_above(&machine, sp + step->site->blob->frame_bytes);
	else if (path->goal == TACHO_JVM_METHOD_ENTRY)
		caller = caller_above(&machine, sp + 2 * WORD);
	else if (path->goal == TACHO_JVM_JUMP_BACK)
		caller = (struct jvm_caller){ machine.values[path->reg], sp, fp };
	else if (path->goal)
		caller = (struct jvm_caller){ tacho_jvm_machine_load(&machine, sp), sp + WORD, fp };
	step->now.copy_ended |= machine.copy_ended;
	return caller;
}

/* The method of an interpreted frame that is complete, and where it last saved its place. */
static const struct tacho_jvm_method *interpreted_at(struct jvm_step *step, uint64_t fp,
						     uint64_t live_bytecode, uint32_t *out_index)
{
	const struct tacho_jvm_method *method =
		tacho_jvm_method_at(step->vm, load(step, fp - METHOD_SLOT), UINT64_MAX);

	*out_index = 0;
	if (!method || !method->bytecode_size)
		return method;

	const uint64_t live = live_bytecode - method->bytecodes,
		       saved = load(step, fp - BYTECODE_SLOT) - method->bytecodes;

	*out_index = (uint32_t)(live < method->bytecode_size ? live : saved);
	return TACHO_MIN(live, saved) < method->bytecode_size ? method : NULL;
}

/* The site that a caller would be at, if it can be one. */
static const struct tacho_jvm_site *site_of(struct jvm_step *step, struct jvm_caller caller)
{
	const struct tacho_jvm_site *site = caller.sp >= step->sp && caller.sp % WORD == 0
						    ? tacho_jvm_site_at(step->vm, caller.pc, false)
						    : NULL;

	return site && site->follows_call ? site : NULL;
}

/* For a caller that is only a guess, as the stack holds stale return addresses: check its frame. */
static bool is_confirmed(struct jvm_step *step, struct jvm_caller caller)
{
	const struct tacho_jvm_site *site = site_of(step, caller);
	uint32_t index;

	if (!site)
		return false;
	if (site->blob->kind == TACHO_JVM_INTERPRETER)
		return caller.fp > caller.sp && interpreted_at(step, caller.fp, 0, &index);
	if (caller.pc == step->vm->call_stub_return)
		return caller.fp > caller.sp && caller.fp - caller.sp < MAX_ARGUMENT_BYTES;
	return site->blob->frame_bytes && caller.sp % (2 * WORD) == 0 &&
	       site_of(step, caller_above(&step->now, caller.sp + site->blob->frame_bytes));
}

static bool move_to(struct jvm_step *step, struct jvm_caller caller)
{
	step->walk->end = tacho_walk_move(&step->walk->native, caller.pc, caller.sp, caller.fp);
	return true;
}

static bool try_guess(struct jvm_step *step, struct jvm_caller caller)
{
	return is_confirmed(step, caller) && move_to(step, caller);
}

/*
 * Find the frame that runs a virtual thread, from just below the VM's own entry frame. The size of
 * that depends on arguments that the thread's outermost frame has on the stack.
 */
static bool try_carrier(struct jvm_step *step, uint64_t sp)
{
	for (uint64_t top = sp + 2 * WORD; top - sp < MAX_ARGUMENT_BYTES; top += WORD) {
		const struct jvm_caller caller = caller_above(&step->now, top);
		const struct tacho_jvm_site *site = site_of(step, caller);
		uint32_t index;

		if (!site)
			continue;

		const struct tacho_jvm_method *method =
			site->blob->kind == TACHO_JVM_INTERPRETER
				? interpreted_at(step, caller.fp, 0, &index)
				: NULL;

		if ((site->runs_continuation || (method && method->runs_continuation)) &&
		    try_guess(step, caller))
			return true;
	}
	return false;
}

/* A virtual thread returns to a barrier stub where its outer frames are still on the heap. */
static bool try_return_barrier(struct jvm_step *step, struct jvm_caller caller)
{
	const struct tacho_jvm_site *site = tacho_jvm_site_at(step->vm, caller.pc, false);

	if (!site || site->blob->kind != TACHO_JVM_STUB || !try_carrier(step, caller.sp))
		return false;
	add_frame(step, tacho_jvm_frame(NULL, 0));
	return true;
}

static bool try_caller(struct jvm_step *step, struct jvm_caller caller)
{
	return site_of(step, caller) ? move_to(step, caller) : try_return_barrier(step, caller);
}

static bool try_native_caller(struct jvm_step *step, struct jvm_caller caller)
{
	const struct tacho_map *map = tacho_maps_find(step->walk->native.maps, caller.pc);

	return map && caller.sp > step->sp && !tacho_jvm_is_generated(step->vm, caller.pc) &&
	       (step->now.frame->values[TACHO_CFI_PC] == step->vm->call_stub_return ||
		tacho_jvm_follows_call(step->vm, caller.pc)) &&
	       move_to(step, caller);
}

/*
 * Between methods there is no frame, and arguments are being moved. The return address is on top
 * of the stack or in rax, and the caller's sp is in r13 once the stack has been extended.
 */
static bool leave_adapter(struct jvm_step *step)
{
	const uint64_t sp = step->sp, fp = step->fp, top = load(step, sp),
		       rax = step->now.values[TACHO_X86_RAX], r13 = step->now.values[TACHO_X86_R13];

	if (r13 - sp < MAX_ARGUMENT_BYTES &&
	    (try_guess(step, (struct jvm_caller){ top, r13, fp }) ||
	     try_guess(step, (struct jvm_caller){ rax, r13, fp })))
		return true;
	return try_guess(step, (struct jvm_caller){ top, sp + WORD, fp }) ||
	       try_guess(step, (struct jvm_caller){ rax, sp, fp }) ||
	       /* While the VM patches the caller, r13 has the adapter's first sp. */
	       (r13 - sp < 4 * MAX_ARGUMENT_BYTES &&
		try_guess(step, (struct jvm_caller){ load(step, r13), r13 + WORD, fp }));
}

static const struct tacho_jvm_method *method_in_rbx(struct jvm_step *step)
{
	return tacho_jvm_method_at(step->vm, step->now.values[TACHO_X86_RBX], UINT64_MAX);
}

/* On entry, rbx has the method and r13 the caller's sp, until they are pushed. */
static bool leave_method_entry(struct jvm_step *step, struct jvm_caller caller)
{
	caller.sp = step->now.values[TACHO_X86_R13];
	add_frame(step, tacho_jvm_frame(method_in_rbx(step), 0));
	return try_caller(step, caller);
}

static bool leave_interpreter(struct jvm_step *step)
{
	const enum tacho_jvm_goal goal = step->site->path.goal;
	const uint64_t fp = step->fp, pushed = fp - step->sp, r13 = step->now.values[TACHO_X86_R13];
	uint32_t index = 0;

	if (goal == TACHO_JVM_METHOD_ENTRY)
		return leave_method_entry(step, caller_by_path(step));
	if (goal == TACHO_JVM_JUMP_BACK && try_guess(step, caller_by_path(step)))
		return true;

	struct jvm_caller caller = caller_by_fp(step);

	if (!caller.pc)
		return false;
	if (pushed < METHOD_SLOT) {
		add_frame(step, tacho_jvm_frame(method_in_rbx(step), 0));
	} else {
		const struct tacho_jvm_method *method =
			pushed < BYTECODE_SLOT
				? tacho_jvm_method_at(step->vm, load(step, fp - METHOD_SLOT),
						      UINT64_MAX)
				: interpreted_at(step, fp, r13, &index);

		add_frame(step, tacho_jvm_frame(method, index));
	}
	caller.sp = pushed < SENDER_SP_SLOT ? r13 : load(step, fp - SENDER_SP_SLOT);
	return try_caller(step, caller);
}

/* A poll for a safepoint is no call, so the code that stopped there is as if interrupted. */
static bool try_poll(struct jvm_step *step, struct jvm_caller caller)
{
	const struct tacho_jvm_site *site = tacho_jvm_site_at(step->vm, caller.pc, true);

	if (!site || site->blob->kind != TACHO_JVM_COMPILED)
		return false;
	move_to(step, caller);
	step->walk->native.interrupted = !site->is_deopt_handler;
	return true;
}

/* A stub that unwinds an exception pops the return address, and jumps to the caller's handler. */
static bool try_popped(struct jvm_step *step, struct jvm_caller by_path)
{
	const uint64_t sp = by_path.sp - WORD;

	return step->site->path.goal == TACHO_JVM_TAIL_JUMP && sp > step->sp &&
	       try_guess(step, (struct jvm_caller){ load(step, sp - WORD), sp, by_path.fp });
}

static bool leave_stub(struct jvm_step *step)
{
	const bool is_sure = step->site->path.goal == TACHO_JVM_RETURN;
	const struct jvm_caller by_path = caller_by_path(step);

	/* A poll in an epilogue leaves the method's own return address, to code of any kind. */
	if (step->site->blob->kind == TACHO_JVM_SAFEPOINT)
		return try_guess(step, by_path) || try_poll(step, by_path) ||
		       try_guess(step, caller_by_size(step)) ||
		       try_poll(step, caller_by_size(step));
	if (is_sure && (try_caller(step, by_path) || try_native_caller(step, by_path)))
		return true;
	if (!step->walk->native.interrupted && try_guess(step, caller_by_size(step)))
		return true;
	return try_popped(step, by_path) || try_guess(step, by_path) ||
	       try_guess(step, caller_by_size(step)) || try_guess(step, caller_by_fp(step)) ||
	       try_guess(step,
			 (struct jvm_caller){ load(step, step->sp), step->sp + WORD, step->fp });
}

static bool leave_compiled(struct jvm_step *step)
{
	const enum tacho_jvm_goal goal = step->site->path.goal;

	if (goal == TACHO_JVM_FULL_FRAME || goal == TACHO_JVM_RETURN)
		return try_caller(step, caller_by_path(step));
	return try_guess(step, caller_by_path(step)) || try_guess(step, caller_by_size(step));
}

static bool leave(struct jvm_step *step)
{
	switch (step->site->blob->kind) {
	case TACHO_JVM_COMPILED:
		return leave_compiled(step);
	case TACHO_JVM_INTERPRETER:
		return leave_interpreter(step);
	case TACHO_JVM_ADAPTER:
		return leave_adapter(step);
	case TACHO_JVM_NATIVE_WRAPPER:
		return (!step->walk->native.interrupted && try_guess(step, caller_by_size(step))) ||
		       leave_stub(step) || try_carrier(step, step->sp);
	default:
		return leave_stub(step);
	}
}

/* Deoptimising a frame replaces the address that returns to it, which is then kept in the frame. */
static const struct tacho_jvm_site *original_site(struct jvm_step *step,
						  const struct tacho_jvm_site *handler)
{
	const struct tacho_jvm_site *site = tacho_jvm_site_at(
		step->vm, load(step, step->sp + handler->blob->original_pc_offset), false);

	return site && site->blob == handler->blob ? site : handler;
}

bool tacho_jvm_step_in_assembly(struct tacho_jvm *vm, struct tacho_runtime_walk *walk)
{
	struct tacho_walk trial = walk->native;
	const uint64_t sp = trial.frame.values[trial.frame.cpu->sp];
	uint64_t unused = 0, pc, fp;
	enum tacho_stack_end end = TACHO_STACK_GOES_ON;

	tacho_error_free(tacho_walk_step(&trial, &unused, &end));
	if (end != TACHO_STACK_NO_RULE || tacho_frame_load(&walk->native.frame, sp, &pc) ||
	    tacho_frame_register(&walk->native.frame, trial.frame.cpu->fp, &fp) ||
	    !tacho_jvm_follows_call(vm, pc))
		return false;
	walk->end = tacho_walk_move(&walk->native, pc, sp + WORD, fp);
	return true;
}

void tacho_jvm_step(struct tacho_jvm *vm, struct tacho_runtime_walk *walk)
{
	const struct tacho_frame_state *frame = &walk->native.frame;
	const uint64_t unread = tacho_jvm_frame(NULL, 0);
	struct jvm_step step;

	step.vm = vm;
	step.walk = walk;
	step.site = tacho_jvm_site_at(vm, frame->values[TACHO_CFI_PC], walk->native.interrupted);
	tacho_jvm_machine_init(&step.now, frame);
	step.sp = step.now.values[TACHO_X86_RSP];
	step.fp = step.now.values[TACHO_X86_RBP];
	tacho_vec_last(&walk->frames)->role = TACHO_FRAME_REPLACED;
	if (step.site && step.site->is_deopt_handler)
		step.site = original_site(&step, step.site);
	for (size_t i = 0; step.site && i < step.site->frame_count; i++)
		add_frame(&step, step.site->frames[i]);
	if (step.site && leave(&step))
		return;
	walk->end = step.now.copy_ended ? TACHO_STACK_COPY_ENDED : TACHO_STACK_BAD_FRAME;

	const struct tacho_mixed_frame *last = tacho_vec_last(&walk->frames);

	if (step.now.copy_ended ? last->role == TACHO_FRAME_REPLACED : last->address != unread)
		add_frame(&step, unread);
}

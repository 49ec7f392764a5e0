#include "record/blocked_stack.h"

#include "kernel/proc.h"
#include "kernel/registers.h"
#include "stack/recover.h"

#define STACK_BYTES ((size_t)256 * 1024)

void tacho_blocked_fini(struct tacho_blocked *blocked)
{
	tacho_vec_fini(&blocked->chain);
	tacho_unwinder_free(blocked->unwinder);
	tacho_text_fini(&blocked->stack);
}

static struct tacho_error *unwind(struct tacho_blocked *blocked, const struct tacho_view *thread,
				  uint64_t sp)
{
	const uint64_t values[] = { sp, blocked->ip };
	const struct tacho_registers regs = { PERF_SAMPLE_REGS_ABI_64, tacho_registers_position(),
					      values };

	if (!blocked->unwinder)
		TACHO_TRY(tacho_unwinder_new(NULL, &blocked->unwinder));
	blocked->stack.length = 0;

	void *stack = tacho_text_extend(&blocked->stack, STACK_BYTES);
	if (!stack)
		return tacho_error_no_memory();

	size_t size = tacho_proc_read_memory(thread->tid, sp, stack, STACK_BYTES);
	struct tacho_blocked_call after;

	/* If it has run meanwhile, the copy may be of two stacks. */
	if (!tacho_proc_blocked_at(thread->pid, thread->tid, &after) || after.sp != sp ||
	    after.ip != blocked->ip)
		size = 0;
	if (!blocked->runtimes)
		return tacho_unwind_recovering(blocked->unwinder, thread->user, &regs,
					       (struct tacho_bytes){ stack, size }, &blocked->chain,
					       &blocked->end);
	return tacho_runtimes_unwind_blocked(blocked->runtimes, blocked->unwinder, thread, &regs,
					     (struct tacho_bytes){ stack, size }, &blocked->chain,
					     &blocked->end);
}

struct tacho_error *tacho_blocked_look(struct tacho_blocked *blocked,
				       const struct tacho_view *thread, bool with_stack,
				       bool *out_is_blocked)
{
	struct tacho_thread_status status;
	struct tacho_blocked_call at;

	blocked->call.number = TACHO_CALL_UNKNOWN;
	blocked->ip = blocked->chain.count = 0;
	blocked->end = TACHO_STACK_UNCHECKED;
	*out_is_blocked = tacho_proc_thread_status(thread->pid, thread->tid, &status) &&
			  !strchr("RZX", status.state);
	/* A kernel thread has no user stack. */
	if (!*out_is_blocked || !tacho_unwind_registers() || !thread->user)
		return NULL;
	if (!tacho_vec_push(&blocked->chain, (uint64_t)PERF_CONTEXT_USER))
		return tacho_error_no_memory();
	blocked->end = TACHO_STACK_BAD_FRAME;
	if (!tacho_proc_blocked_at(thread->pid, thread->tid, &at))
		return NULL;
	blocked->ip = at.ip;
	if (!blocked->has_signatures)
		tacho_call_signatures(blocked->signatures);
	blocked->has_signatures = true;
	/* Outside a call, a thread that is not stopped can only be in a page fault. */
	if (at.number >= 0 || !strchr("Tt", status.state))
		tacho_wait_call_read(blocked->signatures, thread->pid, thread->tid, &at,
				     &blocked->call, &blocked->file, &blocked->second_file);
	return with_stack ? unwind(blocked, thread, at.sp) : NULL;
}

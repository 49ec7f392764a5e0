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
	uint64_t sp_after, ip_after;

	/* If it has run meanwhile, the copy may be of two stacks. */
	if (!tacho_proc_blocked_at(thread->pid, thread->tid, &sp_after, &ip_after) ||
	    sp_after != sp || ip_after != blocked->ip)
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
				       const struct tacho_view *thread, bool *out_is_blocked)
{
	struct tacho_thread_status status;
	uint64_t sp;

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
	return tacho_proc_blocked_at(thread->pid, thread->tid, &sp, &blocked->ip)
		       ? unwind(blocked, thread, sp)
		       : NULL;
}

#include "stack/go.h"

#include "binary/code.h"
#include "binary/elf/gopclntab.h"

/* A closure's code comes after that of the function that makes it, and of its other closures. */
#define MAX_CLOSURES 32

static bool is_among(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

static void add_frame(const struct tacho_arch *cpu, int32_t size, struct tacho_rules *out)
{
	struct tacho_cfi_row *row = &out->row;

	if (cpu->link == TACHO_CFI_PC || !size) {
		tacho_rules_add_call_state(cpu, size, row);
		if (out->has_frame_record)
			tacho_rules_add(row, cpu->fp, TACHO_CFI_CFA, -2 * cpu->word, true);
		return;
	}

	/* To make an interruption look like a call, the runtime pushes the link register. */
	const int32_t pushed = out->interrupts ? 2 * cpu->word : 0;

	tacho_rules_add(row, TACHO_CFI_CFA, cpu->sp, size + pushed, false);
	tacho_rules_add(row, TACHO_CFI_PC, TACHO_CFI_CFA, -size - pushed, true);
	tacho_rules_add(row, cpu->fp, cpu->sp, -cpu->word, true);
	if (pushed)
		tacho_rules_add(row, cpu->link, TACHO_CFI_CFA, -pushed, true);
}

bool tacho_go_rules(const struct tacho_rules_query *query, struct tacho_rules *out)
{
	/* The scheduler, and the growing of a stack, work for a goroutine that is parked. */
	static const char *const roots[] = { "runtime.goexit",	  "runtime.mstart",
					     "runtime.rt0_go",	  "runtime.mcall",
					     "runtime.morestack", NULL };
	static const char *const interrupters[] = { "runtime.asyncPreempt", "runtime.sigpanic",
						    "runtime.sigpanic0", NULL };
	struct tacho_go_frame frame;

	/* It stands for the system stack, in the stack of a goroutine that has left for there. */
	if (query->is_return && tacho_go_frame(query->image, query->offset, &frame) &&
	    strcmp(frame.function, "runtime.systemstack_switch") == 0)
		out->arrival = TACHO_ARRIVAL_PLANTED;
	else if (!tacho_go_frame(query->image, tacho_rules_offset(query), &frame))
		return false;
	if (frame.size > INT32_MAX / 2)
		return false;
	out->is_go = true;
	out->has_frame_record = frame.size && query->cpu->word == 8;
	out->interrupts = is_among(frame.function, interrupters);
	out->may_link_twice = strcmp(frame.function, "crosscall2") == 0; /* as in Go 1.26 */
	if (is_among(frame.function, roots)) {
		out->end = TACHO_STACK_WHOLE;
		out->arrival = TACHO_ARRIVAL_CALL;
	} else if (strcmp(frame.function, "runtime.cgocallback") == 0) {
		out->stack_switch = TACHO_SWITCH_CALLBACK;
	} else if (frame.writes_sp) {
		out->source = TACHO_RULE_DERIVED;
		return true;
	}
	add_frame(query->cpu, (int32_t)frame.size, out);
	return true;
}

/* Closures are named NAME.func1, NAME.func1.2 and so on. */
static bool find_maker(const struct tacho_image *image, uint64_t closure,
		       struct tacho_go_frame *out)
{
	if (!tacho_go_frame(image, closure, out))
		return false;

	const char *name = out->function, *last = strrchr(name, '.');

	if (!last || !strstr(name, ".func"))
		return false;
	for (unsigned i = 0; i < MAX_CLOSURES && tacho_go_function(image, out->start - 1, out); i++)
		if (strncmp(out->function, name, (size_t)(last - name)) == 0 &&
		    !out->function[last - name])
			return true;
	/* Some versions put closures before it. */
	out->end = closure;
	for (unsigned i = 0; i < MAX_CLOSURES && tacho_go_function(image, out->end, out); i++)
		if (strncmp(out->function, name, (size_t)(last - name)) == 0 &&
		    !out->function[last - name])
			return true;
	return false;
}

static bool find_call(const struct tacho_arch *cpu, const struct tacho_image *image,
		      const struct tacho_go_frame *caller, uint64_t callee, uint64_t *out_offset)
{
	const struct tacho_bytes code = tacho_image_code(image, caller->start, caller->end);
	size_t count = 0;
	uint64_t target;

	for (size_t at = 0; tacho_arch_next_call(cpu, code, &at, &target);) {
		const size_t start = at - cpu->code_alignment;

		if (caller->start + target == callee)
			*out_offset = caller->start +
				      (count++ ? 1 : start + cpu->branch_at(code, start).size);
	}
	return count;
}

bool tacho_go_skipped_caller(const struct tacho_arch *cpu, const struct tacho_image *image,
			     uint64_t frameless, uint64_t next, uint64_t callee,
			     uint64_t *out_offset)
{
	struct tacho_go_frame own, caller;
	uint64_t target;

	if (!tacho_go_function(image, frameless, &own))
		return false;
	if (tacho_call_target(cpu, image, next, &target) &&
	    tacho_go_function(image, target, &caller) &&
	    find_call(cpu, image, &caller, own.start, out_offset))
		return true;
	return strcmp(own.function, "runtime.systemstack") == 0 &&
	       find_maker(image, callee, &caller) &&
	       find_call(cpu, image, &caller, own.start, out_offset);
}

/* Choosing how to leave the code at one place: by its unwind table, or by what the code is. */
#ifndef TACHO_STACK_RULES_H
#define TACHO_STACK_RULES_H

#include "stack/code/paths.h"
#include "stack/frame.h"

enum tacho_rule_source {
	TACHO_RULE_TABLE,
	TACHO_RULE_DERIVED,
	TACHO_RULE_WEAK,	  /* derived, and true only if the caller's stack is aligned */
	TACHO_RULE_FRAME_POINTER, /* which only the code's habits vouch for */
};

/** Whether an address can be a return address. */
enum tacho_arrival {
	TACHO_ARRIVAL_UNKNOWN, /* the code cannot be read */
	TACHO_ARRIVAL_CALL,
	TACHO_ARRIVAL_PLANTED, /* no call is before it, but a kernel or a runtime puts it on stacks
				*/
	TACHO_ARRIVAL_NONE,
};

/** Code whose row may lead past its true callers, or to them with the wrong stack pointer. */
enum tacho_stack_switch {
	TACHO_SWITCH_NONE,
	TACHO_SWITCH_CALLBACK, /* Go's, from C on another stack */
	TACHO_SWITCH_HANDLER,  /* it raises an exception */
};

struct tacho_rules {
	enum tacho_stack_end end; /* TACHO_STACK_GOES_ON: follow the row */
	uint8_t source, arrival, stack_switch;
	bool has_frame_record; /* the caller's frame pointer and the return address, side by side */
	bool is_go;
	bool interrupts; /* the caller made no call */
	struct tacho_cfi_row row;
};

enum tacho_rules_choice {
	TACHO_RULES_FIRST,
	TACHO_RULES_SECOND, /* for when the first do not lead to a caller */
	TACHO_RULES_BASE,   /* only `end`: whether the C library starts a thread's work here */
};

struct tacho_rules_query {
	const struct tacho_arch *cpu;
	const struct tacho_image *image;
	uint64_t offset; /* of the next instruction, or a return address */
	bool is_return;
	enum tacho_rules_choice choice;
	struct tacho_table *callees;
	const struct tacho_machine_code *generated; /* JIT code as a live process has it, or NULL */
};

/** A call may be its function's last instruction. */
static inline uint64_t tacho_rules_offset(const struct tacho_rules_query *query)
{
	return query->offset - query->is_return;
}

/** Every byte of `out` is set, so that equal rules compare equal. */
void tacho_rules_find(const struct tacho_rules_query *query, struct tacho_rules *out);

/** Replace the row and the end with what the instructions show. */
void tacho_rules_derive(const struct tacho_rules_query *query, struct tacho_rules *out);

static inline void tacho_rules_add(struct tacho_cfi_row *row, uint8_t target, uint8_t base,
				   int32_t offset, bool load)
{
	row->rules[row->count++] = (struct tacho_cfi_rule){ target, base, load, .offset = offset };
}

/** For code that has touched nothing but the stack pointer since it was called. */
void tacho_rules_add_call_state(const struct tacho_arch *cpu, int32_t pushed,
				struct tacho_cfi_row *row);

/** The way back from a signal handler that this offset is in or just before, or NULL. */
const struct tacho_sigreturn *tacho_sigreturn_at(const struct tacho_arch *cpu,
						 const struct tacho_image *image, uint64_t offset);

/** Whether the rules show that the function between two offsets has a frame, but no pointer to it.
 */
bool tacho_rules_lack_frame_pointer(const struct tacho_image *image, uint64_t start, uint64_t end);

/** How many of its bytes are in use. */
static inline size_t tacho_rules_size(const struct tacho_rules *rules)
{
	return (size_t)((const char *)&rules->row.rules[rules->row.count] - (const char *)rules);
}

#endif

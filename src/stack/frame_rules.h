/* All that the unwinder knows of the code at one place, and how it asks for that. */
#ifndef TACHO_STACK_FRAME_RULES_H
#define TACHO_STACK_FRAME_RULES_H

#include "stack/code/derive.h"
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
	bool may_link_twice; /* a record without a return address may come before that one */
	bool interrupts;     /* the caller made no call */
	/**
	 * Not 0 if the rules are plain: they only load registers from this many bytes below the
	 * CFA, and that is a register plus a constant.
	 */
	uint32_t plain_bytes;
	uint32_t plain_loaded; /* a bit for each of those registers */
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
	struct tacho_table *callees, *rows;	    /* see TACHO_CALLEES and TACHO_SCANNED_ROWS */
	const struct tacho_machine_code *generated; /* JIT code as a live process has it, or NULL */
};

/** A call may be its function's last instruction. */
static inline uint64_t tacho_rules_offset(const struct tacho_rules_query *query)
{
	return query->offset - query->is_return;
}

struct tacho_machine_code tacho_rules_code(const struct tacho_rules_query *query);

/** See tacho_derive. */
enum tacho_derivation tacho_rules_derive(const struct tacho_rules_query *query,
					 uint32_t max_sure_nodes, struct tacho_cfi_row *out);

static inline void tacho_rules_add(struct tacho_cfi_row *row, uint8_t target, uint8_t base,
				   int32_t offset, bool load)
{
	row->rules[row->count++] = (struct tacho_cfi_rule){ target, base, load, .offset = offset };
}

/** For code that has touched nothing but the stack pointer since it was called. */
static inline void tacho_rules_add_call_state(const struct tacho_arch *cpu, int32_t pushed,
					      struct tacho_cfi_row *row)
{
	if (cpu->link == TACHO_CFI_PC) {
		tacho_rules_add(row, TACHO_CFI_CFA, cpu->sp, pushed + cpu->word, false);
		tacho_rules_add(row, TACHO_CFI_PC, TACHO_CFI_CFA, -cpu->word, true);
	} else {
		tacho_rules_add(row, TACHO_CFI_CFA, cpu->sp, pushed, false);
		tacho_rules_add(row, TACHO_CFI_PC, cpu->link, 0, false);
	}
}

/** How many of its bytes are in use. */
static inline size_t tacho_rules_size(const struct tacho_rules *rules)
{
	return (size_t)((const char *)&rules->row.rules[rules->row.count] - (const char *)rules);
}

#endif

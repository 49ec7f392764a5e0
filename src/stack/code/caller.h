/* A caller's registers, worked out from the path to a return or from the path since an entry. */
#ifndef TACHO_STACK_CODE_CALLER_H
#define TACHO_STACK_CODE_CALLER_H

#include "stack/code/effects.h"

/** In terms of the registers at the start of `ahead`. */
struct tacho_caller {
	struct tacho_value pc, registers[TACHO_CFI_REGISTERS];
};

/** At the end of `ahead` the function returns, or jumps to another. `link` has the address. */
void tacho_caller_at_exit(const struct tacho_effects *ahead, uint8_t link,
			  struct tacho_caller *out);

/** `behind` leads from the function's entry to where `ahead` ends. */
void tacho_caller_at_meeting(const struct tacho_effects *behind, const struct tacho_effects *ahead,
			     struct tacho_caller *out);

/** Whether the path's calls were made as a function with this caller's stack pointer would. */
bool tacho_calls_fit(const struct tacho_effects *effects, struct tacho_value caller_sp);

/** False if no row can say it, or if it cannot be true of a frame. Every byte of `out` is set. */
bool tacho_caller_row(const struct tacho_arch *cpu, const struct tacho_caller *caller,
		      struct tacho_cfi_row *out);

#endif

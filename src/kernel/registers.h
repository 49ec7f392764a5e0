/* The registers that this machine's samples can hold, as bits of sample_regs_user. */
#ifndef TACHO_KERNEL_REGISTERS_H
#define TACHO_KERNEL_REGISTERS_H

#include "base/error.h"

/** The bits for names such as "ax,sp"; for all registers if `names` is NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_registers_parse(const char *names, uint64_t *out_mask);

/** The bits of the stack pointer and the instruction pointer, which is the higher of the two. */
uint64_t tacho_registers_position(void);

#endif

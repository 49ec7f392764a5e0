/* The machine code around one place, and what is known of where its functions start. */
#ifndef TACHO_STACK_CODE_TEXT_H
#define TACHO_STACK_CODE_TEXT_H

#include "stack/arch.h"

struct tacho_machine_code {
	const struct tacho_arch *cpu;
	const struct tacho_image *image; /* NULL for generated code, which has only its bytes */
	struct tacho_bytes bytes;
	uint64_t start; /* the offset of the first byte */
};

/** The segment that holds an offset, or the function in a jitdump. It is empty if there is none. */
struct tacho_machine_code tacho_machine_code_at(const struct tacho_arch *cpu,
						const struct tacho_image *image, uint64_t offset);

static inline bool tacho_machine_code_has(const struct tacho_machine_code *code, uint64_t offset)
{
	return offset - code->start < code->bytes.size;
}

static inline void tacho_machine_code_decode(const struct tacho_machine_code *code, uint64_t offset,
					     struct tacho_insn *out)
{
	code->cpu->decode(code->bytes, offset - code->start, out);
}

/** The start of a call that ends at `after`. False if the bytes there cannot be one. */
bool tacho_machine_code_call_before(const struct tacho_machine_code *code, uint64_t after,
				    uint64_t *out_start);

/** Whether an instruction starts here, rather than only bytes that look like one. */
bool tacho_machine_code_is_instruction(const struct tacho_machine_code *code, uint64_t offset);

/** Whether a symbol or a direct call shows that a function starts here. */
bool tacho_machine_code_is_entry(const struct tacho_machine_code *code, uint64_t offset);

/** The name of the function of another image that a call here leads to, or NULL. */
const char *tacho_machine_code_import(const struct tacho_machine_code *code, uint64_t offset,
				      const struct tacho_insn *call);

#endif

/* What the unwinder must know about the profiled CPU. Registers go by their DWARF numbers. */
#ifndef TACHO_STACK_ARCH_H
#define TACHO_STACK_ARCH_H

#include "binary/dwarf/cfi.h"

enum tacho_frame_shape {
	TACHO_SHAPE_UNKNOWN,
	TACHO_SHAPE_AS_CALLED,
	TACHO_SHAPE_FRAME_POINTER,
};

enum tacho_branch_kind {
	TACHO_BRANCH_NONE,
	TACHO_BRANCH_CALL,
	TACHO_BRANCH_JUMP,
	TACHO_BRANCH_INDIRECT_CALL,
	TACHO_BRANCH_INDIRECT_JUMP,
};

struct tacho_branch {
	enum tacho_branch_kind kind;
	size_t size;
	int64_t distance; /* from its first byte to its target, if it is direct */
};

struct tacho_arch {
	const char *names[2]; /* as uname gives it, and as perf may */
	uint16_t machine;     /* EM_* */
	uint8_t sp, fp;
	/** Where a call leaves the return address; TACHO_CFI_PC if it is pushed. */
	uint8_t link;
	/** The register that instruction pointers are read from in CFI expressions. */
	uint8_t pc;

	/** Each register's bit in sample_regs_user, and its word in the kernel's signal context. */
	const struct tacho_arch_register {
		uint8_t number, sample_bit, context_word;
	} * registers;
	size_t register_count;

	/** The code that returns from a signal handler, and how far above sp the context is. */
	struct tacho_bytes sigreturn;
	int32_t context_offset;

	/** Widths that addresses may have, below a pointer's signature: widest first, then 0. */
	uint8_t address_bits[8];

	/** How many bytes have been pushed since the call, at this place in a section of stubs. */
	int32_t (*stub_pushed)(struct tacho_bytes section, size_t at);
	/** What a function's code shows of its frame at this place in it. */
	enum tacho_frame_shape (*frame_shape)(struct tacho_bytes function, size_t at);

	/** Instructions start at multiples of this. */
	uint8_t code_alignment;
	/** The branch that starts here, supposing that an instruction does. */
	struct tacho_branch (*branch_at)(struct tacho_bytes code, size_t at);
	/** Whether an instruction here in a file may compute the address of the code at `offset`.
	 */
	bool (*takes_address)(struct tacho_bytes file, size_t at, uint64_t offset,
			      uint64_t elf_addr);
	/**
	 * The bytes that a prologue takes below its frame pointer, of which `pushed` are registers.
	 * *out_fixed says that the frame still has that size at `at`. May be NULL.
	 */
	size_t (*frame_size)(struct tacho_bytes function, size_t at, size_t pushed,
			     bool *out_fixed);
};

/** The CPU with this name, or NULL. */
const struct tacho_arch *tacho_arch_find(const char *arch);

#endif

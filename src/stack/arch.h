/* What the unwinder must know about the profiled CPU. Registers go by their DWARF numbers. */
#ifndef TACHO_STACK_ARCH_H
#define TACHO_STACK_ARCH_H

#include "binary/dwarf/cfi.h"
#include "binary/instructions/instruction.h"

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
	uint8_t word;	      /* the size of an address */
	uint8_t sp, fp;
	/** A bit for each register that a function keeps for its caller, but the stack pointer. */
	uint32_t preserved;
	/** Where a call leaves the return address; TACHO_CFI_PC if it is pushed. */
	uint8_t link;
	/** The register that instruction pointers are read from in CFI expressions. */
	uint8_t pc;

	/** Each register's bit in sample_regs_user, and its word in the kernel's signal context. */
	const struct tacho_arch_register {
		uint8_t number, sample_bit, context_word;
	} * registers;
	size_t register_count;

	/** The ways to return from a signal handler, and how far above sp each has the context. */
	struct tacho_sigreturn {
		struct tacho_bytes code;
		int32_t context_offset;
	} sigreturns[2];

	/** Widths that addresses may have, below a pointer's signature: widest first, then 0. */
	uint8_t address_bits[8];

	/** How many bytes have been pushed since the call, at this place in a section of stubs. */
	int32_t (*stub_pushed)(struct tacho_bytes section, size_t at);

	/** Instructions start at multiples of this. */
	uint8_t code_alignment;
	tacho_decode_insn *decode;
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

/** The CPU with this name, or NULL. A NULL name is this machine's. */
const struct tacho_arch *tacho_arch_find(const char *arch);
const struct tacho_arch *tacho_arch_of_machine(uint16_t machine);

/** Move *at past the next bytes that look like a direct call. Its target counts from the start. */
bool tacho_arch_next_call(const struct tacho_arch *cpu, struct tacho_bytes code, size_t *at,
			  uint64_t *out_target);

#endif

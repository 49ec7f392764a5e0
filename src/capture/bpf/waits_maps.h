/* What the BPF program for waits and its readers agree on. */
#ifndef TACHO_CAPTURE_BPF_WAITS_MAPS_H
#define TACHO_CAPTURE_BPF_WAITS_MAPS_H

#include "capture/wait_call.h"

#define TACHO_SAVED_REGISTERS 36
#define TACHO_KNOWN_STACKS 1024
#define TACHO_KNOWN_STACK_WAYS 8
#define TACHO_KNOWN_STACK_SLOTS 64

/** Places in the kernel's struct pt_regs, in words. */
struct tacho_saved_registers {
	uint8_t count, ip, sp, number;
	uint8_t link; /* the register for a return address, or else `ip` again */
	uint8_t arguments[TACHO_CALL_ARGUMENTS];
	/* A 64-bit program has these bits in this register. */
	uint8_t mode;
	uint16_t mode_mask, mode_bits;
};

struct tacho_waits_bpf_settings {
	uint64_t namespace_device, namespace_inode; /* of the recorder's pids; 0 for the first */
	struct tacho_saved_registers registers;
	struct tacho_call_signature signatures[TACHO_CALL_NUMBERS];
};

/** A thread that leaves the CPU. In the ring it ends with the part of `file` that counts. */
struct tacho_switch_note {
	uint64_t time_ns;
	/* How long it has waited for a CPU in its life, and how often it got one; 0: unknown. */
	uint64_t run_delay_ns;
	uint32_t arrivals;
	uint32_t known_stack; /* if not 0, its stack is this one, and no sample follows */
	int32_t tid, kernel_tid;
	struct tacho_wait_call call;
	struct tacho_open_file file;
};

/** Stacks that agree in all else take the ways in turn. */
struct tacho_known_stack_key {
	uint64_t ip, sp, link;
	uint32_t pid, way;
};

/** A stack is this one if it has these return addresses in these places. */
struct tacho_known_stack {
	uint32_t id, count;
	uint64_t words[TACHO_KNOWN_STACK_SLOTS];
	uint16_t offsets[TACHO_KNOWN_STACK_SLOTS]; /* in bytes, from the stack pointer */
};

#endif

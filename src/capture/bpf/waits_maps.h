/* What the BPF program for waits and its readers agree on. */
#ifndef TACHO_CAPTURE_BPF_WAITS_MAPS_H
#define TACHO_CAPTURE_BPF_WAITS_MAPS_H

#include "capture/wait_call.h"

#define TACHO_KERNEL_FRAMES 64
#define TACHO_KNOWN_STACKS 1024
#define TACHO_KNOWN_STACK_WAYS 8
#define TACHO_KNOWN_STACK_SLOTS 64
#define TACHO_KNOWN_STACK_TOP 2048 /* bytes */

/** Places in the kernel's struct pt_regs, in words. */
struct tacho_saved_registers {
	uint8_t ip, sp, number;
	uint8_t link; /* the register for a return address, or else `ip` again */
	uint8_t arguments[TACHO_CALL_ARGUMENTS];
	/* A 64-bit program has these bits in this register. */
	uint8_t mode;
	uint16_t mode_mask, mode_bits;
};

struct tacho_waits_bpf_settings {
	uint64_t namespace_device, namespace_inode; /* of the recorder's pids; 0 for the first */
	bool kernel_frames; /* the samples lack them, so the notes are to have them */
	struct tacho_saved_registers registers;
	struct tacho_call_signature signatures[TACHO_CALL_NUMBERS];
};

/**
 * A thread that leaves the CPU. In the ring, the part of `file` that counts is followed at the next
 * word by that of the call's second file, if it has one, and then by the kernel's frames.
 */
struct tacho_switch_note {
	uint64_t time_ns;
	/* How long it has waited for a CPU in its life, and how often it got one; 0: unknown. */
	uint64_t run_delay_ns;
	uint32_t arrivals;
	uint32_t known_stack; /* if not 0, its stack is this one, and no sample follows */
	int32_t tid, kernel_tid;
	uint32_t frame_count;
	uint32_t second_file_size; /* in the ring */
	struct tacho_wait_call call;
	struct tacho_open_file file;
};

static inline uint64_t tacho_open_file_ring_size(const struct tacho_open_file *file)
{
	return (__builtin_offsetof(struct tacho_open_file, text) + file->length + 7) / 8 * 8;
}

static inline uint64_t tacho_switch_note_second_file_at(const struct tacho_switch_note *note)
{
	return __builtin_offsetof(struct tacho_switch_note, file) +
	       tacho_open_file_ring_size(&note->file);
}

/** NULL if it has none. */
static inline const struct tacho_open_file *tacho_switch_note_second_file(
	const struct tacho_switch_note *note)
{
	const void *at = (const char *)note + tacho_switch_note_second_file_at(note);

	return note->second_file_size ? at : 0;
}

static inline uint64_t tacho_switch_note_frames_at(const struct tacho_switch_note *note)
{
	return tacho_switch_note_second_file_at(note) + note->second_file_size;
}

/** Stacks that agree in all else take the ways in turn. */
struct tacho_known_stack_key {
	uint64_t ip, sp, link;
	uint32_t pid, way;
};

/** A stack is this one if it has these return addresses in these places. */
struct tacho_known_stack {
	uint32_t id;
	uint16_t count;
	uint16_t top_size; /* the end of the last that is within TACHO_KNOWN_STACK_TOP */
	uint64_t words[TACHO_KNOWN_STACK_SLOTS];
	uint16_t offsets[TACHO_KNOWN_STACK_SLOTS]; /* in bytes, from the stack pointer */
};

#endif

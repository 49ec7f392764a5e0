/* Noting in the kernel what each thread waits for, at the instant at which it leaves the CPU. */
#ifndef TACHO_CAPTURE_BPF_WAITS_H
#define TACHO_CAPTURE_BPF_WAITS_H

#include "base/error.h"
#include "capture/bpf/waits_maps.h"

/** For one thread. */
struct tacho_waits_bpf;

/** `note` has only `size` bytes. */
typedef void tacho_switch_note_visit(void *context, const struct tacho_switch_note *note,
				     size_t size);

/**
 * `next_fd` is a program to run on the samples that are kept, or -1. With `kernel_frames`, their
 * notes have those: the kernel would walk a sample's callchain before the program could drop it.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_waits_bpf_open(int next_fd, bool kernel_frames,
							  struct tacho_waits_bpf **out);
void tacho_waits_bpf_close(struct tacho_waits_bpf *bpf);
TACHO_DEFINE_SCOPED(tacho_waits_bpf, tacho_waits_bpf_close)

/** The program for PERF_EVENT_IOC_SET_BPF, on an event that samples every context switch. */
int tacho_waits_bpf_program(const struct tacho_waits_bpf *bpf);

/** Hand over the notes so far. Each thread's come in time order. */
void tacho_waits_bpf_drain(struct tacho_waits_bpf *bpf, tacho_switch_note_visit *visit,
			   void *context);

/** Have samples with this stack dropped; or if it is NULL, no longer. */
void tacho_waits_bpf_set_known(struct tacho_waits_bpf *bpf, const struct tacho_known_stack_key *key,
			       const struct tacho_known_stack *stack);

#endif

/*
 * Taking a thread's Python frames in the kernel, at the instant of each sample.
 *
 * An inherited event copies its BPF program when it is created, so one must be there from the
 * start. That one is a stub that is quick to load, and jumps to the real program once a Python
 * process has been seen. Neither ever drops a sample.
 */
#ifndef TACHO_CAPTURE_BPF_PYTHON_H
#define TACHO_CAPTURE_BPF_PYTHON_H

#include "runtime/cpython/capture.h"

/** For one thread. */
struct tacho_python_bpf;

/** Load the stub, and set the functions of `capture`. An error says why BPF cannot be used. */
TACHO_MUST_CHECK struct tacho_error *tacho_python_bpf_open(struct tacho_python_capture *capture,
							   struct tacho_python_bpf **out);
void tacho_python_bpf_close(struct tacho_python_bpf *bpf);
TACHO_DEFINE_SCOPED(tacho_python_bpf, tacho_python_bpf_close)

/** The program for PERF_EVENT_IOC_SET_BPF, on events that are not tracepoints or probes. */
int tacho_python_bpf_stub(const struct tacho_python_bpf *bpf);

/** The places in the stub's map of programs. It runs the first that is set. */
enum {
	TACHO_JUMP_FIRST,
	TACHO_JUMP_PYTHON,
	TACHO_JUMPS
};

int tacho_python_bpf_jumps(const struct tacho_python_bpf *bpf);

/** The program that one at TACHO_JUMP_FIRST must end by jumping to. It lasts as long as `bpf`. */
TACHO_MUST_CHECK struct tacho_error *tacho_python_bpf_rest(struct tacho_python_bpf *bpf,
							   int *out_fd);

/**
 * NULL if Python's frames would be taken with BPF. Otherwise they would be read just after each
 * sample, and the error says why, and what would change that.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_python_bpf_check(void);

#endif

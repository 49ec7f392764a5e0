/* In place of the loaders, in a build without clang or libbpf's headers. */
#include "capture/bpf/far_stacks.h"
#include "capture/bpf/python.h"
#include "capture/bpf/waits.h"

#ifndef TACHO_HAS_BPF

struct tacho_error *tacho_python_bpf_check(void)
{
	return tacho_error_new(TACHO_ERR_UNSUPPORTED,
			       "install clang and libbpf-dev 1.0 or later, and build it again",
			       "tacho was built without BPF");
}

struct tacho_error *tacho_python_bpf_open(struct tacho_python_capture *capture,
					  struct tacho_python_bpf **out)
{
	(void)capture;
	*out = NULL;
	return tacho_python_bpf_check();
}

void tacho_python_bpf_close(struct tacho_python_bpf *bpf)
{
	(void)bpf;
}

int tacho_python_bpf_stub(const struct tacho_python_bpf *bpf)
{
	(void)bpf;
	return -1;
}

struct tacho_error *tacho_far_stacks_bpf_open(struct tacho_python_bpf *stub,
					      struct tacho_far_stacks_bpf **out)
{
	(void)stub;
	*out = NULL;
	return tacho_python_bpf_check();
}

void tacho_far_stacks_bpf_close(struct tacho_far_stacks_bpf *bpf)
{
	(void)bpf;
}

void tacho_far_stacks_bpf_watch(struct tacho_far_stacks_bpf *bpf, int32_t tid,
				const struct tacho_far_blocks *blocks)
{
	(void)bpf;
	(void)tid;
	(void)blocks;
}

const struct tacho_far_snapshot *tacho_far_stacks_bpf_find(struct tacho_far_stacks_bpf *bpf,
							   int32_t tid, uint64_t time_ns)
{
	(void)bpf;
	(void)tid;
	(void)time_ns;
	return NULL;
}

struct tacho_error *tacho_waits_bpf_open(int next_fd, bool kernel_frames,
					 struct tacho_waits_bpf **out)
{
	(void)next_fd;
	(void)kernel_frames;
	*out = NULL;
	return tacho_python_bpf_check();
}

void tacho_waits_bpf_close(struct tacho_waits_bpf *bpf)
{
	(void)bpf;
}

int tacho_waits_bpf_program(const struct tacho_waits_bpf *bpf)
{
	(void)bpf;
	return -1;
}

void tacho_waits_bpf_drain(struct tacho_waits_bpf *bpf, tacho_switch_note_visit *visit,
			   void *context)
{
	(void)bpf;
	(void)visit;
	(void)context;
}

void tacho_waits_bpf_set_known(struct tacho_waits_bpf *bpf, const struct tacho_known_stack_key *key,
			       const struct tacho_known_stack *stack)
{
	(void)bpf;
	(void)key;
	(void)stack;
}

#endif

/* In place of python.c, in a build without clang or libbpf's headers. */
#include "capture/bpf/python.h"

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

#endif

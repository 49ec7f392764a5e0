/* What the BPF program for Python and its loader agree on. */
#ifndef TACHO_CAPTURE_BPF_PYTHON_MAPS_H
#define TACHO_CAPTURE_BPF_PYTHON_MAPS_H

#include "runtime/cpython/snapshot.h"

#define TACHO_PYTHON_MAX_PROCESSES 4096

struct tacho_python_bpf_settings {
	uint64_t namespace_device, namespace_inode; /* of the recorder's pids; 0 for the first */
};

struct tacho_python_process {
	struct tacho_python_layout layout;
	uint64_t runtime;
	uint64_t namespace_device, namespace_inode;
};

#endif

/* Loading one of our BPF objects with libbpf, which is opened on first use. */
#ifndef TACHO_CAPTURE_BPF_LOADER_H
#define TACHO_CAPTURE_BPF_LOADER_H

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/dynlib.h"

/* clang-format off */
#define TACHO_LIBBPF_FUNCTIONS(X) \
	X(bpf_map_update_elem) X(bpf_map_delete_elem) \
	X(bpf_object__open_mem) X(bpf_object__load) X(bpf_object__close) \
	X(bpf_object__find_map_by_name) X(bpf_object__next_program) X(bpf_program__fd) \
	X(bpf_map__fd) X(bpf_map__set_max_entries) X(bpf_map__set_initial_value) \
	X(ring_buffer__new) X(ring_buffer__consume) X(ring_buffer__free) \
	X(libbpf_num_possible_cpus) X(libbpf_set_print)
/* clang-format on */

/** An object with one program, which writes to one ring. */
struct tacho_bpf_source {
	const void *file, *settings; /* the latter is all of its read-only data */
	size_t file_size, settings_size;
	const char *by_cpu; /* a map that is to have an entry for each CPU, or NULL */
	const char *ring;
	uint32_t ring_bytes_per_cpu;
	ring_buffer_sample_fn take; /* each of the ring's records */
	void *context;
};

/** All zeros is not loaded. */
struct tacho_bpf_object {
	struct {
		TACHO_LIBBPF_FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} api;
	struct bpf_object *object;
	struct ring_buffer *ring; /* NULL unless it is loaded */
	int program_fd;
};

/** Finish it even if this fails. */
TACHO_MUST_CHECK struct tacho_error *tacho_bpf_object_init(struct tacho_bpf_object *loaded,
							   const struct tacho_bpf_source *source);
void tacho_bpf_object_fini(struct tacho_bpf_object *loaded);

int tacho_bpf_object_map(const struct tacho_bpf_object *loaded, const char *name);

/** NULL if this user may load programs. */
TACHO_MUST_CHECK struct tacho_error *tacho_bpf_check_permission(void);

TACHO_NEW_ERROR struct tacho_error *tacho_bpf_explain_refusal(int errnum);

/** The recorder's pid namespace, as tacho_bpf_thread_ids takes it. */
TACHO_MUST_CHECK struct tacho_error *tacho_bpf_namespace(uint64_t *out_device, uint64_t *out_inode);

#endif

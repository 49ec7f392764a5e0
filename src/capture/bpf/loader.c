#include "base/error.h"

#ifdef TACHO_HAS_BPF

#include "capture/bpf/loader.h"

#include <errno.h>
#include <linux/capability.h>

#include "kernel/access.h"
#include "kernel/proc.h"

#define MIB (1024 * 1024)
#define SMALLEST_RING (4 * MIB)
#define LARGEST_RING (64 * MIB)

void tacho_bpf_object_fini(struct tacho_bpf_object *loaded)
{
	if (!loaded->object)
		return;
	loaded->api.ring_buffer__free(loaded->ring);
	loaded->api.bpf_object__close(loaded->object);
}

struct tacho_error *tacho_bpf_check_permission(void)
{
	if (tacho_access_capable(CAP_SYS_ADMIN) ||
	    (tacho_access_capable(CAP_BPF) && tacho_access_capable(CAP_PERFMON)))
		return NULL;
	return tacho_error_new(TACHO_ERR_DENIED, "run as root, or with CAP_BPF and CAP_PERFMON",
			       "this user may not load BPF programs");
}

struct tacho_error *tacho_bpf_explain_refusal(int errnum)
{
	if (errnum == EACCES)
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED, "try a newer tacho, or one built with another clang",
			"the kernel's verifier or security policy rejected the BPF program");
	return tacho_error_advise(tacho_error_os(errnum, "the kernel refused the BPF program"),
				  errnum == EPERM
					  ? "run as root, outside any container or lockdown "
					    "that forbids BPF"
					  : "use Linux 5.17 or later, with BPF enabled");
}

struct tacho_error *tacho_bpf_namespace(uint64_t *out_device, uint64_t *out_inode)
{
	if (!tacho_proc_pid_namespace(0, out_device, out_inode))
		return tacho_error_os(errno, "cannot identify the pid namespace");
	if (*out_inode == TACHO_FIRST_PID_NAMESPACE)
		*out_inode = 0;
	return NULL;
}

static struct bpf_map *find_map(const struct tacho_bpf_object *loaded, const char *name)
{
	return loaded->api.bpf_object__find_map_by_name(loaded->object, name);
}

int tacho_bpf_object_map(const struct tacho_bpf_object *loaded, const char *name)
{
	return loaded->api.bpf_map__fd(find_map(loaded, name));
}

/* These return 0, or an errno negated, as libbpf does. */

static int configure(const struct tacho_bpf_object *loaded, const struct tacho_bpf_source *source)
{
	const int cpus = loaded->api.libbpf_num_possible_cpus();
	uint32_t ring_size = SMALLEST_RING;

	if (cpus < 0)
		return cpus;
	while (ring_size < LARGEST_RING && ring_size / source->ring_bytes_per_cpu < (uint32_t)cpus)
		ring_size *= 2;
	if (source->by_cpu)
		loaded->api.bpf_map__set_max_entries(find_map(loaded, source->by_cpu),
						     (uint32_t)cpus);
	loaded->api.bpf_map__set_max_entries(find_map(loaded, source->ring), ring_size);
	return loaded->api.bpf_map__set_initial_value(find_map(loaded, ".rodata"), source->settings,
						      source->settings_size);
}

static int load(struct tacho_bpf_object *loaded, const struct tacho_bpf_source *source)
{
	loaded->object = loaded->api.bpf_object__open_mem(source->file, source->file_size, NULL);

	int status = loaded->object ? configure(loaded, source) : -errno;
	if (status || (status = loaded->api.bpf_object__load(loaded->object)))
		return status;
	loaded->program_fd = loaded->api.bpf_program__fd(
		loaded->api.bpf_object__next_program(loaded->object, NULL));
	loaded->ring = loaded->api.ring_buffer__new(tacho_bpf_object_map(loaded, source->ring),
						    source->take, source->context, NULL);
	return loaded->ring ? 0 : -errno;
}

struct tacho_error *tacho_bpf_object_init(struct tacho_bpf_object *loaded,
					  const struct tacho_bpf_source *source)
{
	TACHO_TRY(TACHO_DYNLIB_LOAD(LIBBPF, TACHO_LIBBPF_FUNCTIONS, &loaded->api));

	const libbpf_print_fn_t print = loaded->api.libbpf_set_print(NULL);
	const int status = load(loaded, source);

	loaded->api.libbpf_set_print(print);
	return status ? tacho_bpf_explain_refusal(-status) : NULL;
}

#endif

#include "capture/bpf/python.h"

#ifdef TACHO_HAS_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "base/dynlib.h"
#include "capture/bpf/python_maps.h"
#include "capture/bpf/snapshots.h"
#include "kernel/access.h"
#include "kernel/proc.h"

#define MIB (1024 * 1024)
#define SMALLEST_RING (4 * MIB)
#define LARGEST_RING (64 * MIB)
#define RING_BYTES_PER_CPU (MIB / 2)
#define FIRST_PID_NAMESPACE 0xeffffffc

/* clang-format off */
#define FUNCTIONS(X) \
	X(bpf_map_update_elem) X(bpf_map_delete_elem) \
	X(bpf_object__open_mem) X(bpf_object__load) X(bpf_object__close) \
	X(bpf_object__find_map_by_name) X(bpf_object__next_program) X(bpf_program__fd) \
	X(bpf_map__fd) X(bpf_map__set_max_entries) X(bpf_map__set_initial_value) \
	X(ring_buffer__new) X(ring_buffer__consume) X(ring_buffer__free) \
	X(libbpf_num_possible_cpus) X(libbpf_set_print)
/* clang-format on */

/* python.bpf.c, compiled. */
static const _Alignas(8) unsigned char object_file[] = {
#include "python.bpf.inc"
};

struct tacho_python_bpf {
	struct {
		FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} api;
	int jumps_fd, stub_fd;

	bool tried; /* to load the real program */
	struct bpf_object *object;
	struct ring_buffer *ring; /* NULL unless that worked */
	int processes_fd;
	struct tacho_snapshots snapshots;
};

void tacho_python_bpf_close(struct tacho_python_bpf *bpf)
{
	if (!bpf)
		return;
	if (bpf->object) {
		bpf->api.ring_buffer__free(bpf->ring);
		bpf->api.bpf_object__close(bpf->object);
	}
	tacho_snapshots_fini(&bpf->snapshots);
	tacho_autoclose(&bpf->stub_fd);
	tacho_autoclose(&bpf->jumps_fd);
	free(bpf);
}

int tacho_python_bpf_stub(const struct tacho_python_bpf *bpf)
{
	return bpf->stub_fd;
}

static struct tacho_error *explain_refusal(int errnum)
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

/* Opening libbpf would take longer than these two system calls, at the start of every recording. */
static struct tacho_error *load_stub(struct tacho_python_bpf *bpf)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_PROG_ARRAY;
	attr.key_size = attr.value_size = sizeof(uint32_t);
	attr.max_entries = 1;
	bpf->jumps_fd = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &attr, sizeof(attr));
	if (bpf->jumps_fd < 0)
		return explain_refusal(errno);

	/* bpf_tail_call(context, &jumps, 0); return 1; */
	const struct bpf_insn stub[] = {
		{ BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, bpf->jumps_fd },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_3, 0, 0, 0 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_tail_call },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	attr.insns = (uintptr_t)stub;
	attr.insn_cnt = TACHO_COUNT(stub);
	attr.license = (uintptr_t) "Dual MIT/GPL";
	strcpy(attr.prog_name, "tacho_stub");
	bpf->stub_fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
	return bpf->stub_fd < 0 ? explain_refusal(errno) : NULL;
}

static struct bpf_map *find_map(const struct tacho_python_bpf *bpf, const char *name)
{
	return bpf->api.bpf_object__find_map_by_name(bpf->object, name);
}

/* These return 0, or an errno negated, as libbpf does. */

static int configure(const struct tacho_python_bpf *bpf)
{
	const int cpus = bpf->api.libbpf_num_possible_cpus();
	struct tacho_python_bpf_settings settings;
	uint32_t ring_size = SMALLEST_RING;

	if (cpus < 0)
		return cpus;
	if (!tacho_proc_pid_namespace(0, &settings.namespace_device, &settings.namespace_inode))
		return -errno;
	if (settings.namespace_inode == FIRST_PID_NAMESPACE)
		settings.namespace_inode = 0;
	while (ring_size < LARGEST_RING && ring_size / RING_BYTES_PER_CPU < (uint32_t)cpus)
		ring_size *= 2;
	bpf->api.bpf_map__set_max_entries(find_map(bpf, "scratches"), (uint32_t)cpus);
	bpf->api.bpf_map__set_max_entries(find_map(bpf, "snapshots"), ring_size);
	return bpf->api.bpf_map__set_initial_value(find_map(bpf, ".rodata"), &settings,
						   sizeof(settings));
}

/* Stop once one is later than needed: the rest can wait in the ring, which bounds their memory. */
static int take_snapshot(void *snapshots, void *snapshot, size_t size)
{
	return tacho_snapshots_add(snapshots, snapshot, size) ? 0 : -EAGAIN;
}

static int load_object(struct tacho_python_bpf *bpf)
{
	bpf->object = bpf->api.bpf_object__open_mem(object_file, sizeof(object_file), NULL);

	int status = bpf->object ? configure(bpf) : -errno;
	if (status || (status = bpf->api.bpf_object__load(bpf->object)))
		return status;

	const int program_fd =
		bpf->api.bpf_program__fd(bpf->api.bpf_object__next_program(bpf->object, NULL));
	status =
		bpf->api.bpf_map_update_elem(bpf->jumps_fd, &(uint32_t){ 0 }, &program_fd, BPF_ANY);
	if (status)
		return status;
	bpf->processes_fd = bpf->api.bpf_map__fd(find_map(bpf, "processes"));
	bpf->ring = bpf->api.ring_buffer__new(bpf->api.bpf_map__fd(find_map(bpf, "snapshots")),
					      take_snapshot, &bpf->snapshots, NULL);
	return bpf->ring ? 0 : -errno;
}

static struct tacho_error *load_program(struct tacho_python_bpf *bpf)
{
	bpf->tried = true;
	TACHO_TRY(tacho_dynlib_load("libbpf.so.1", "libbpf1", FUNCTIONS(TACHO_DYNLIB_NAME),
				    &bpf->api));

	const libbpf_print_fn_t print = bpf->api.libbpf_set_print(NULL);
	const int status = load_object(bpf);

	bpf->api.libbpf_set_print(print);
	return status ? explain_refusal(-status) : NULL;
}

static void prepare(void *context)
{
	struct tacho_python_bpf *bpf = context;

	if (!bpf->tried)
		tacho_error_free(load_program(bpf));
}

static void watch(void *context, int32_t pid, const struct tacho_python_layout *layout,
		  uint64_t runtime)
{
	struct tacho_python_bpf *bpf = context;
	struct tacho_python_process process = { .layout = *layout, .runtime = runtime };

	prepare(bpf);
	if (bpf->ring &&
	    tacho_proc_pid_namespace(pid, &process.namespace_device, &process.namespace_inode))
		bpf->api.bpf_map_update_elem(bpf->processes_fd, &pid, &process, BPF_ANY);
}

static void forget(void *context, int32_t pid)
{
	const struct tacho_python_bpf *bpf = context;

	if (bpf->ring)
		bpf->api.bpf_map_delete_elem(bpf->processes_fd, &pid);
}

static const struct tacho_python_snapshot *find(void *context, int32_t tid, uint64_t time_ns)
{
	struct tacho_python_bpf *bpf = context;

	if (bpf->ring && tacho_snapshots_advance(&bpf->snapshots, time_ns))
		bpf->api.ring_buffer__consume(bpf->ring);
	return tacho_snapshots_find(&bpf->snapshots, tid);
}

struct tacho_error *tacho_python_bpf_open(struct tacho_python_capture *capture,
					  struct tacho_python_bpf **out)
{
	if (!tacho_access_capable(CAP_SYS_ADMIN) &&
	    !(tacho_access_capable(CAP_BPF) && tacho_access_capable(CAP_PERFMON)))
		return tacho_error_new(TACHO_ERR_DENIED,
				       "run as root, or with CAP_BPF and CAP_PERFMON",
				       "this user may not load BPF programs");

	TACHO_SCOPED(tacho_python_bpf) bpf = malloc(sizeof(*bpf));
	if (!bpf)
		return tacho_error_no_memory();
	*bpf = (struct tacho_python_bpf){ .jumps_fd = -1, .stub_fd = -1 };
	TACHO_TRY(load_stub(bpf));
	*capture = (struct tacho_python_capture){
		.context = bpf, .prepare = prepare, .watch = watch, .forget = forget, .find = find
	};
	*out = TACHO_STEAL(bpf);
	return NULL;
}

struct tacho_error *tacho_python_bpf_check(void)
{
	TACHO_SCOPED(tacho_python_bpf) bpf = NULL;
	struct tacho_python_capture capture;
	struct tacho_error *err = tacho_python_bpf_open(&capture, &bpf);

	return bpf ? load_program(bpf) : err;
}

#endif

#include "capture/bpf/python.h"

#ifdef TACHO_HAS_BPF

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "capture/bpf/loader.h"
#include "capture/bpf/python_maps.h"
#include "capture/bpf/snapshots.h"
#include "kernel/proc.h"

#define RING_BYTES_PER_CPU (512 * 1024)

/* python.bpf.c, compiled. */
static const _Alignas(8) unsigned char object_file[] = {
#include "python.bpf.inc"
};

struct tacho_python_bpf {
	int jumps_fd, stub_fd, rest_fd;

	bool tried; /* to load the real program */
	struct tacho_bpf_object loaded;
	bool ready; /* that worked */
	int processes_fd;
	struct tacho_snapshots snapshots;
};

void tacho_python_bpf_close(struct tacho_python_bpf *bpf)
{
	if (!bpf)
		return;
	tacho_bpf_object_fini(&bpf->loaded);
	tacho_snapshots_fini(&bpf->snapshots);
	tacho_autoclose(&bpf->stub_fd);
	tacho_autoclose(&bpf->rest_fd);
	tacho_autoclose(&bpf->jumps_fd);
	free(bpf);
}

int tacho_python_bpf_stub(const struct tacho_python_bpf *bpf)
{
	return bpf->stub_fd;
}

/*
 * Before Linux 5.11, BPF's memory counts against 'ulimit -l' even for root, and the rings have used
 * that up. libbpf lifts the limit for its own calls in the same way.
 */
static int create_bpf_object(enum bpf_cmd command, union bpf_attr *attr)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	const int fd = (int)syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (fd >= 0 || errno != EPERM || setrlimit(RLIMIT_MEMLOCK, &unlimited) != 0)
		return fd;
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

/* A program that jumps to the first there is, from `first` on, or else keeps the sample. */
static int load_jumps(const struct tacho_python_bpf *bpf, int32_t first)
{
	const struct bpf_insn stub[] = {
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1, 0, 0 },
		{ BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, bpf->jumps_fd },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_3, 0, 0, first },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_tail_call },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_6, 0, 0 },
		{ BPF_LD | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, bpf->jumps_fd },
		{ 0 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_3, 0, 0, TACHO_JUMP_PYTHON },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_tail_call },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 1 },
		{ BPF_JMP | BPF_EXIT, 0, 0, 0, 0 },
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	attr.insns = (uintptr_t)stub;
	attr.insn_cnt = TACHO_COUNT(stub);
	attr.license = (uintptr_t) "Dual MIT/GPL";
	strcpy(attr.prog_name, "tacho_stub");
	return create_bpf_object(BPF_PROG_LOAD, &attr);
}

/* Opening libbpf would take longer than these two system calls, at the start of every recording. */
static struct tacho_error *load_stub(struct tacho_python_bpf *bpf)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_PROG_ARRAY;
	attr.key_size = attr.value_size = sizeof(uint32_t);
	attr.max_entries = TACHO_JUMPS;
	bpf->jumps_fd = create_bpf_object(BPF_MAP_CREATE, &attr);
	if (bpf->jumps_fd < 0)
		return tacho_bpf_explain_refusal(errno);
	bpf->stub_fd = load_jumps(bpf, TACHO_JUMP_FIRST);
	return bpf->stub_fd < 0 ? tacho_bpf_explain_refusal(errno) : NULL;
}

struct tacho_error *tacho_python_bpf_rest(struct tacho_python_bpf *bpf, int *out_fd)
{
	if (bpf->rest_fd < 0)
		bpf->rest_fd = load_jumps(bpf, TACHO_JUMP_PYTHON);
	*out_fd = bpf->rest_fd;
	return *out_fd < 0 ? tacho_bpf_explain_refusal(errno) : NULL;
}

int tacho_python_bpf_jumps(const struct tacho_python_bpf *bpf)
{
	return bpf->jumps_fd;
}

static struct tacho_error *load_program(struct tacho_python_bpf *bpf)
{
	struct tacho_python_bpf_settings settings;
	const struct tacho_bpf_source source = { .file = object_file,
						 .file_size = sizeof(object_file),
						 .settings = &settings,
						 .settings_size = sizeof(settings),
						 .by_cpu = "scratches",
						 .ring = "snapshots",
						 .ring_bytes_per_cpu = RING_BYTES_PER_CPU,
						 .take = tacho_snapshots_take,
						 .context = &bpf->snapshots };

	bpf->tried = true;
	TACHO_TRY(tacho_bpf_namespace(&settings.namespace_device, &settings.namespace_inode));
	TACHO_TRY(tacho_bpf_object_init(&bpf->loaded, &source));

	const int status = bpf->loaded.api.bpf_map_update_elem(
		bpf->jumps_fd, &(uint32_t){ TACHO_JUMP_PYTHON }, &bpf->loaded.program_fd, BPF_ANY);
	bpf->processes_fd = tacho_bpf_object_map(&bpf->loaded, "processes");
	bpf->ready = !status;
	return status ? tacho_bpf_explain_refusal(-status) : NULL;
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
	if (bpf->ready &&
	    tacho_proc_pid_namespace(pid, &process.namespace_device, &process.namespace_inode))
		bpf->loaded.api.bpf_map_update_elem(bpf->processes_fd, &pid, &process, BPF_ANY);
}

static void forget(void *context, int32_t pid)
{
	const struct tacho_python_bpf *bpf = context;

	if (bpf->ready)
		bpf->loaded.api.bpf_map_delete_elem(bpf->processes_fd, &pid);
}

static const struct tacho_python_snapshot *find(void *context, int32_t tid, uint64_t time_ns)
{
	struct tacho_python_bpf *bpf = context;

	if (bpf->ready && tacho_snapshots_advance(&bpf->snapshots, time_ns))
		bpf->loaded.api.ring_buffer__consume(bpf->loaded.ring);
	return tacho_snapshots_find(&bpf->snapshots, tid);
}

struct tacho_error *tacho_python_bpf_open(struct tacho_python_capture *capture,
					  struct tacho_python_bpf **out)
{
	TACHO_TRY(tacho_bpf_check_permission());

	TACHO_SCOPED(tacho_python_bpf) bpf = malloc(sizeof(*bpf));
	if (!bpf)
		return tacho_error_no_memory();
	*bpf = (struct tacho_python_bpf){ .jumps_fd = -1, .stub_fd = -1, .rest_fd = -1 };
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

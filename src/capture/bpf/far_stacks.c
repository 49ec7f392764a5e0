#include "capture/bpf/far_stacks.h"

#ifdef TACHO_HAS_BPF

#include "capture/bpf/loader.h"
#include "capture/bpf/snapshots.h"

#define RING_BYTES_PER_CPU (8 * 1024 * 1024)

/* far_stacks.bpf.c, compiled. */
static const _Alignas(8) unsigned char object_file[] = {
#include "far_stacks.bpf.inc"
};

struct tacho_far_stacks_bpf {
	struct tacho_bpf_object loaded;
	int threads_fd;
	struct tacho_snapshots snapshots;
};

void tacho_far_stacks_bpf_close(struct tacho_far_stacks_bpf *bpf)
{
	if (!bpf)
		return;
	tacho_bpf_object_fini(&bpf->loaded);
	tacho_snapshots_fini(&bpf->snapshots);
	free(bpf);
}

struct tacho_error *tacho_far_stacks_bpf_open(struct tacho_python_bpf *stub,
					      struct tacho_far_stacks_bpf **out)
{
	TACHO_SCOPED(tacho_far_stacks_bpf) bpf = calloc(1, sizeof(*bpf));
	struct tacho_far_stacks_settings settings;
	int next_fd;

	if (!bpf)
		return tacho_error_no_memory();

	const struct tacho_bpf_source source = { .file = object_file,
						 .file_size = sizeof(object_file),
						 .settings = &settings,
						 .settings_size = sizeof(settings),
						 .by_cpu = "scratches",
						 .ring = "snapshots",
						 .ring_bytes_per_cpu = RING_BYTES_PER_CPU,
						 .take = tacho_snapshots_take,
						 .context = &bpf->snapshots };
	TACHO_TRY(tacho_bpf_namespace(&settings.namespace_device, &settings.namespace_inode));
	TACHO_TRY(tacho_bpf_object_init(&bpf->loaded, &source));
	bpf->threads_fd = tacho_bpf_object_map(&bpf->loaded, "threads");
	TACHO_TRY(tacho_python_bpf_rest(stub, &next_fd));

	int status = bpf->loaded.api.bpf_map_update_elem(
		tacho_bpf_object_map(&bpf->loaded, "next_program"), &(uint32_t){ 0 }, &next_fd,
		BPF_ANY);
	if (!status)
		status = bpf->loaded.api.bpf_map_update_elem(tacho_python_bpf_jumps(stub),
							     &(uint32_t){ TACHO_JUMP_FIRST },
							     &bpf->loaded.program_fd, BPF_ANY);
	if (status)
		return tacho_bpf_explain_refusal(-status);
	*out = TACHO_STEAL(bpf);
	return NULL;
}

void tacho_far_stacks_bpf_watch(struct tacho_far_stacks_bpf *bpf, int32_t tid,
				const struct tacho_far_blocks *blocks)
{
	if (blocks)
		bpf->loaded.api.bpf_map_update_elem(bpf->threads_fd, &tid, blocks, BPF_ANY);
	else
		bpf->loaded.api.bpf_map_delete_elem(bpf->threads_fd, &tid);
}

const struct tacho_far_snapshot *tacho_far_stacks_bpf_find(struct tacho_far_stacks_bpf *bpf,
							   int32_t tid, uint64_t time_ns)
{
	if (tacho_snapshots_advance(&bpf->snapshots, time_ns))
		bpf->loaded.api.ring_buffer__consume(bpf->loaded.ring);
	return tacho_snapshots_find(&bpf->snapshots, tid);
}

#endif

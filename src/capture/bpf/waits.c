#include "capture/bpf/waits.h"

#ifdef TACHO_HAS_BPF

#include "capture/bpf/loader.h"
#include "capture/signatures.h"

#define RING_BYTES_PER_CPU (4 * 1024 * 1024)

/* waits.bpf.c, compiled. */
static const _Alignas(8) unsigned char object_file[] = {
#include "waits.bpf.inc"
};

static const struct tacho_saved_registers saved_registers = {
#if defined(__x86_64__)
	.ip = 16,
	.sp = 19,
	.number = 15,
	.link = 16,
	.arguments = { 14, 13, 12, 7, 9, 8 },
	.mode = 17,
	.mode_mask = 0xffff,
	.mode_bits = 0x33
#elif defined(__aarch64__)
	.ip = 32,
	.sp = 31,
	.number = 35,
	.link = 30,
	.arguments = { 34, 1, 2, 3, 4, 5 },
	.mode = 33,
	.mode_mask = 0x1f,
	.mode_bits = 0
#else
	0
#endif
};

struct tacho_waits_bpf {
	struct tacho_bpf_object loaded;
	int known_fd;
	tacho_switch_note_visit *visit;
	void *context;
};

void tacho_waits_bpf_close(struct tacho_waits_bpf *bpf)
{
	if (bpf)
		tacho_bpf_object_fini(&bpf->loaded);
	free(bpf);
}

static int take_note(void *context, void *note, size_t size)
{
	const struct tacho_waits_bpf *bpf = context;

	bpf->visit(bpf->context, note, size);
	return 0;
}

struct tacho_error *tacho_waits_bpf_open(int next_fd, bool kernel_frames,
					 struct tacho_waits_bpf **out)
{
	struct tacho_waits_bpf_settings settings = { .kernel_frames = kernel_frames,
						     .registers = saved_registers };

	if (!saved_registers.sp)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
				       "tacho's BPF program does not know this CPU's registers");
	TACHO_TRY(tacho_bpf_check_permission());
	TACHO_TRY(tacho_bpf_namespace(&settings.namespace_device, &settings.namespace_inode));
	tacho_call_signatures(settings.signatures);

	TACHO_SCOPED(tacho_waits_bpf) bpf = calloc(1, sizeof(*bpf));
	if (!bpf)
		return tacho_error_no_memory();

	const struct tacho_bpf_source source = { .file = object_file,
						 .file_size = sizeof(object_file),
						 .settings = &settings,
						 .settings_size = sizeof(settings),
						 .ring = "notes",
						 .ring_bytes_per_cpu = RING_BYTES_PER_CPU,
						 .take = take_note,
						 .context = bpf };
	TACHO_TRY(tacho_bpf_object_init(&bpf->loaded, &source));
	bpf->known_fd = tacho_bpf_object_map(&bpf->loaded, "known_stacks");

	const int status = next_fd < 0 ? 0
				       : bpf->loaded.api.bpf_map_update_elem(
						 tacho_bpf_object_map(&bpf->loaded, "next_program"),
						 &(uint32_t){ 0 }, &next_fd, BPF_ANY);
	if (status)
		return tacho_bpf_explain_refusal(-status);
	*out = TACHO_STEAL(bpf);
	return NULL;
}

int tacho_waits_bpf_program(const struct tacho_waits_bpf *bpf)
{
	return bpf->loaded.program_fd;
}

void tacho_waits_bpf_drain(struct tacho_waits_bpf *bpf, tacho_switch_note_visit *visit,
			   void *context)
{
	bpf->visit = visit;
	bpf->context = context;
	bpf->loaded.api.ring_buffer__consume(bpf->loaded.ring);
}

void tacho_waits_bpf_set_known(struct tacho_waits_bpf *bpf, const struct tacho_known_stack_key *key,
			       const struct tacho_known_stack *stack)
{
	if (stack)
		bpf->loaded.api.bpf_map_update_elem(bpf->known_fd, key, stack, BPF_ANY);
	else
		bpf->loaded.api.bpf_map_delete_elem(bpf->known_fd, key);
}

#endif

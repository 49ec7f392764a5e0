#include "record/far_stacks.h"

#include "base/clock.h"
#include "kernel/proc.h"

/* The kernel's copy reaches this far, unless it meets a hole. */
#define COPIED_BYTES (56 * 1024)
#define LOOK_INTERVAL_NS (2 * TACHO_NS_PER_MS)
#define BLOCK_MASK (~(uint64_t)(TACHO_FAR_BLOCK_BYTES - 1))

struct far_thread {
	int64_t tid;
	uint64_t looked_ns;
	struct tacho_far_blocks blocks;
};

struct far_look {
	int32_t tid;
	uint64_t sp;
	struct tacho_far_blocks blocks;
	uint64_t last_address; /* of `last` */
	unsigned char last[TACHO_FAR_BLOCK_BYTES];
};

void tacho_far_stacks_fini(struct tacho_far_stacks *far)
{
	tacho_far_stacks_bpf_close(far->bpf);
	tacho_table_fini(&far->threads);
}

static const void *read_snapshot(void *context, uint64_t address)
{
	const struct tacho_far_snapshot *snapshot = context;

	for (uint32_t i = 0; address > TACHO_FAR_BLOCK_BYTES && i < snapshot->count; i++)
		if (snapshot->blocks[i].address == (address & BLOCK_MASK))
			return snapshot->blocks[i].bytes + (address & ~BLOCK_MASK);
	return NULL;
}

/* False if there is no room. */
static bool add_block(struct tacho_far_blocks *blocks, uint64_t address)
{
	for (size_t i = 0; i < blocks->count; i++)
		if (blocks->addresses[i] == address)
			return true;
	if (blocks->count == TACHO_FAR_MAX_BLOCKS)
		return false;
	blocks->addresses[blocks->count++] = address;
	return true;
}

static const void *read_process(void *context, uint64_t address)
{
	struct far_look *look = context;
	const uint64_t block = address & BLOCK_MASK;

	if (block != look->last_address) {
		look->last_address = 1;
		if (tacho_proc_read_memory(look->tid, block, look->last, sizeof(look->last)) !=
			    sizeof(look->last) ||
		    (address - look->sp >= COPIED_BYTES && !add_block(&look->blocks, block)))
			return NULL;
		look->last_address = block;
	}
	return look->last + (address - block);
}

static struct tacho_error *look_ahead(struct tacho_unwinder *unwinder,
				      const struct tacho_sample *sample,
				      const struct tacho_view *view, struct far_look *look)
{
	struct tacho_walk walk;
	enum tacho_stack_end end;
	struct tacho_error *err = NULL;
	uint64_t pc;

	tacho_unwinder_set_far_memory(unwinder, (struct tacho_far_memory){ read_process, look });
	if (tacho_walk_start(&walk, unwinder, view->user, &sample->user_regs, sample->user_stack,
			     &pc, &end)) {
		look->sp = walk.frame.stack_addr;
		for (size_t frames = 0; !err && !end && frames < TACHO_MAX_UNWOUND_FRAMES; frames++)
			err = tacho_walk_step(&walk, &pc, &end);
	}
	tacho_unwinder_set_far_memory(unwinder, (struct tacho_far_memory){ 0 });
	return err;
}

static struct tacho_error *watch(struct tacho_far_stacks *far, struct tacho_unwinder *unwinder,
				 const struct tacho_sample *sample, const struct tacho_view *view)
{
	const int64_t tid = sample->record->tid;
	struct far_look look = { .tid = (int32_t)tid, .last_address = 1 };

	if (!far->threads.key_words)
		far->threads = TACHO_TABLE(int64_t, struct far_thread);
	/* The threads that are watched go on being so, and are only looked at afresh. */
	if (far->threads.count >= 2 * TACHO_FAR_MAX_THREADS)
		tacho_table_fini(&far->threads);

	struct far_thread *thread = tacho_table_get(&far->threads, &tid);
	if (!thread)
		return tacho_error_no_memory();
	if (sample->record->time_ns < thread->looked_ns + LOOK_INTERVAL_NS)
		return NULL;
	thread->looked_ns = sample->record->time_ns;
	TACHO_TRY(look_ahead(unwinder, sample, view, &look));
	if (!look.blocks.count)
		return NULL;
	/* The newest come first, so the oldest make room. */
	for (size_t i = 0; i < thread->blocks.count; i++)
		add_block(&look.blocks, thread->blocks.addresses[i]);
	thread->blocks = look.blocks;
	if (!far->bpf)
		tacho_error_free(tacho_far_stacks_bpf_open(far->stub, &far->bpf));
	if (far->bpf)
		tacho_far_stacks_bpf_watch(far->bpf, look.tid, &look.blocks);
	else
		far->stub = NULL;
	return NULL;
}

const struct tacho_far_snapshot *tacho_far_stacks_find(struct tacho_far_stacks *far,
						       const struct tacho_sample *sample)
{
	return far->bpf ? tacho_far_stacks_bpf_find(far->bpf, sample->record->tid,
						    sample->record->time_ns)
			: NULL;
}

struct tacho_error *tacho_far_stacks_build(struct tacho_far_stacks *far,
					   struct tacho_chain_builder *builder,
					   const struct tacho_sample *sample,
					   const struct tacho_view *view,
					   const struct tacho_far_snapshot *snapshot,
					   struct tacho_chain *out)
{
	if (snapshot)
		tacho_unwinder_set_far_memory(
			builder->unwinder,
			(struct tacho_far_memory){ read_snapshot, (void *)snapshot });

	struct tacho_error *err = tacho_chain_build(builder, sample, view, out);

	if (snapshot)
		tacho_unwinder_set_far_memory(builder->unwinder, (struct tacho_far_memory){ 0 });
	if (err || out->end != TACHO_STACK_COPY_ENDED || !far->stub || !sample->user_stack.size ||
	    *far->has_jit_reader)
		return err;
	return watch(far, builder->unwinder, sample, view);
}

void tacho_far_stacks_exit(struct tacho_far_stacks *far, int32_t tid)
{
	struct far_thread *thread =
		far->bpf ? tacho_table_find(&far->threads, &(int64_t){ tid }) : NULL;

	if (thread)
		thread->blocks.count = 0;
	if (far->bpf)
		tacho_far_stacks_bpf_watch(far->bpf, tid, NULL);
}

#include "record/cache_writer.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "binary/build_id.h"
#include "binary/jit/jit_copies.h"
#include "binary/locate/mapped_files.h"
#include "binary/locate/retain.h"
#include "kernel/proc.h"
#include "machine/mapping.h"

/* Looking for images that nothing maps goes through every process, so wait for one of these. */
#define SWEEP_INTERVAL_NS TACHO_NS_PER_S
#define SWEEP_NEW_IMAGES 64

struct image_status {
	bool is_kept, is_held;
	uint32_t sweep;	    /* the last that found it mapped */
	size_t queued_as;   /* its position in `to_copy`, plus 1 */
	uint64_t mapped_ns; /* last; its record may not have been applied yet */
};

struct tacho_cache_writer {
	struct tacho_cache_writer_opts opts;
	struct tacho_images *images;
	struct tacho_recording *recording;
	struct tacho_diagnostics *diagnostics;
	struct tacho_build_id vdso_id, vdso32_id;
	struct tacho_text vdso32;
	struct tacho_mapped_files files;
	TACHO_VEC(struct image_status) status;	    /* by the image's id */
	TACHO_VEC(const struct tacho_image *) last; /* to copy when a file ends */

	TACHO_VEC(const struct tacho_image *) held;
	uint32_t sweeps;
	uint64_t sweep_due_ns;
	size_t sweep_due_count;

	TACHO_VEC(struct tacho_jit_copies) jit; /* of the lives that are not over */
	TACHO_VEC(uint32_t) jit_positions;	/* there, plus 1, by the life's index */

	pthread_t thread;
	bool started;
	int niceness; /* for that thread, which would inherit the raised priority of its maker */
	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	TACHO_VEC(const struct tacho_image *) to_copy;
	size_t copied; /* of those, completely */
	bool closing;
};

struct tacho_cache_writer *tacho_cache_writer_new(const struct tacho_cache_writer_opts *opts,
						  struct tacho_images *images,
						  struct tacho_recording *recording,
						  struct tacho_diagnostics *diagnostics)
{
	struct tacho_cache_writer *cache_writer = malloc(sizeof(*cache_writer));

	if (cache_writer)
		*cache_writer =
			(struct tacho_cache_writer){ .opts = *opts,
						     .images = images,
						     .recording = recording,
						     .vdso_id = tacho_build_id_of_vdso(),
						     .diagnostics = diagnostics,
						     .niceness = getpriority(PRIO_PROCESS, 0),
						     .lock = PTHREAD_MUTEX_INITIALIZER,
						     .changed = PTHREAD_COND_INITIALIZER };
	return cache_writer;
}

void tacho_cache_writer_free(struct tacho_cache_writer *cache_writer)
{
	if (!cache_writer)
		return;
	pthread_mutex_lock(&cache_writer->lock);
	cache_writer->closing = true;
	pthread_cond_signal(&cache_writer->changed);
	pthread_mutex_unlock(&cache_writer->lock);
	if (cache_writer->started)
		pthread_join(cache_writer->thread, NULL);
	tacho_mapped_files_fini(&cache_writer->files);
	tacho_text_fini(&cache_writer->vdso32);
	tacho_vec_fini(&cache_writer->status);
	tacho_vec_fini(&cache_writer->held);
	tacho_vec_fini(&cache_writer->jit);
	tacho_vec_fini(&cache_writer->jit_positions);
	tacho_vec_fini(&cache_writer->last);
	tacho_vec_fini(&cache_writer->to_copy);
	free(cache_writer);
}

/* NULL once there will be no more. */
static const struct tacho_image *await_image(struct tacho_cache_writer *cache_writer, size_t copied)
{
	const struct tacho_image *image = NULL;

	pthread_mutex_lock(&cache_writer->lock);
	cache_writer->copied = copied;
	while (copied == cache_writer->to_copy.count && !cache_writer->closing)
		pthread_cond_wait(&cache_writer->changed, &cache_writer->lock);
	if (copied < cache_writer->to_copy.count)
		image = cache_writer->to_copy.items[copied];
	pthread_mutex_unlock(&cache_writer->lock);
	return image;
}

static void *copy_images(void *argument)
{
	struct tacho_cache_writer *cache_writer = argument;
	const struct tacho_image *image;

	setpriority(PRIO_PROCESS, (id_t)gettid(), cache_writer->niceness);
	for (size_t copied = 0; (image = await_image(cache_writer, copied)); copied++)
		tacho_warn_error(cache_writer->diagnostics, TACHO_WARN_NOT_CACHED, NULL,
				 tacho_image_keep(image));
	return NULL;
}

static struct tacho_error *copy_soon(struct tacho_cache_writer *cache_writer,
				     const struct tacho_image *image)
{
	int errnum = cache_writer->started ? 0
					   : pthread_create(&cache_writer->thread, NULL,
							    copy_images, cache_writer);

	if (errnum)
		return tacho_error_os(errnum, "cannot start a thread to copy sampled files");
	cache_writer->started = true;
	pthread_mutex_lock(&cache_writer->lock);

	bool queued = tacho_vec_push(&cache_writer->to_copy, image);
	cache_writer->status.items[image->id].queued_as = cache_writer->to_copy.count;
	pthread_cond_signal(&cache_writer->changed);
	pthread_mutex_unlock(&cache_writer->lock);
	return queued ? NULL : tacho_error_no_memory();
}

static struct tacho_error *list(struct tacho_cache_writer *cache_writer,
				const struct tacho_image *image, struct tacho_build_id id)
{
	const enum tacho_image_kind kind = image->spec.kind;
	const struct tacho_known_build_id entry = {
		.path = image->spec.path,
		.build_id = id,
		.machine_pid = -1,
		.cpumode = kind == TACHO_IMAGE_KERNEL || kind == TACHO_IMAGE_MODULE
				   ? PERF_RECORD_MISC_KERNEL
				   : PERF_RECORD_MISC_USER,
	};

	if (!id.size)
		return NULL;
	/* A module that is loaded again is another image; a program with this path and id is not.
	 */
	if (kind == TACHO_IMAGE_MODULE)
		tacho_vec_each(listed, &cache_writer->recording->build_ids)
			if (tacho_build_id_equal(&listed->build_id, &id) &&
			    strcmp(listed->path, entry.path) == 0)
				return NULL;
	return tacho_recording_add_build_id(cache_writer->recording, &entry);
}

/*
 * The vDSO's id is only in its mappings: once it is in the table, perf looks for the vDSO in its
 * own cache and nowhere else.
 */
static struct tacho_build_id id_to_list(const struct tacho_image *image)
{
	switch (image->spec.kind) {
	case TACHO_IMAGE_ELF:
		return tacho_image_build_id(image);
	case TACHO_IMAGE_KERNEL:
		return tacho_build_id_of_kernel();
	case TACHO_IMAGE_MODULE:
		return tacho_build_id_of_module(image->name);
	default:
		return (struct tacho_build_id){ 0 };
	}
}

/* NULL without memory. */
static struct image_status *status_of(struct tacho_cache_writer *cache_writer,
				      const struct tacho_image *image)
{
	while (TACHO_UNLIKELY(image->id >= cache_writer->status.count))
		if (!tacho_vec_push(&cache_writer->status, (struct image_status){ 0 }))
			return NULL;
	return &cache_writer->status.items[image->id];
}

/* Every reader, perf too, takes anonymous code for a JIT compiler's, and looks for its perf map. */
static void make_anonymous(struct tacho_mmap *mmap)
{
	mmap->path = "//anon";
	mmap->file_offset = mmap->start;
	mmap->major = mmap->minor = 0;
	mmap->inode = mmap->generation = 0;
}

/* A 32-bit process has another vDSO than ours. The first that is still running shows it. */
static struct tacho_build_id identify_vdso32(struct tacho_cache_writer *cache_writer,
					     const struct tacho_mmap *mmap)
{
	if (cache_writer->vdso32_id.size)
		return cache_writer->vdso32_id;
	cache_writer->vdso32.length = 0;

	void *bytes = tacho_text_extend(&cache_writer->vdso32, mmap->length);
	if (bytes &&
	    tacho_proc_read_memory(mmap->tid, mmap->start, bytes, mmap->length) == mmap->length)
		cache_writer->vdso32_id = tacho_build_id_of_bytes(bytes, mmap->length);
	return cache_writer->vdso32_id;
}

struct tacho_error *tacho_cache_writer_identify(struct tacho_cache_writer *cache_writer,
						struct tacho_mmap *mmap, struct tacho_map *out)
{
	const bool is_code = !(mmap->record->misc & PERF_RECORD_MISC_MMAP_DATA);
	bool is_program = is_code && tacho_mmap_is_program(mmap), is_jit = false;

	if (is_code && !cache_writer->opts.no_table && strcmp(mmap->path, "[vdso]") == 0)
		mmap->build_id = mmap->start > UINT32_MAX ? cache_writer->vdso_id
							  : identify_vdso32(cache_writer, mmap);
	if (is_program && !mmap->build_id.size &&
	    !tacho_mapped_files_identify(&cache_writer->files, cache_writer->images, mmap, &is_jit))
		return tacho_error_no_memory();
	if (is_jit || tacho_mmap_is_shared_code(mmap)) {
		make_anonymous(mmap);
		is_program = false;
	}
	TACHO_TRY(tacho_map_from_mmap(cache_writer->images, NULL, mmap, out));
	if (out->image->spec.is_32_bit && mmap->build_id.size)
		tacho_image_hold_bytes(
			out->image, (struct tacho_bytes){ tacho_text_string(&cache_writer->vdso32),
							  cache_writer->vdso32.length });
	if (!is_program)
		return NULL;

	struct image_status *status = status_of(cache_writer, out->image);
	if (!status || (!status->is_held && !tacho_vec_push(&cache_writer->held, out->image)))
		return tacho_error_no_memory();
	status->is_held = true;
	status->mapped_ns = TACHO_MAX(status->mapped_ns, mmap->record->time_ns);
	tacho_image_hold(out->image, mmap);
	return NULL;
}

/* NULL if it is over, or was never followed. */
static struct tacho_jit_copies *copies_of(const struct tacho_cache_writer *cache_writer,
					  const struct tacho_life *life)
{
	const uint32_t position = life->index < cache_writer->jit_positions.count
					  ? cache_writer->jit_positions.items[life->index]
					  : 0;

	return position ? &cache_writer->jit.items[position - 1] : NULL;
}

struct tacho_error *tacho_cache_writer_follow(struct tacho_cache_writer *cache_writer,
					      struct tacho_life *life)
{
	if (!life || cache_writer->opts.no_table)
		return NULL;
	while (life->index >= cache_writer->jit_positions.count)
		if (!tacho_vec_push(&cache_writer->jit_positions, 0))
			return tacho_error_no_memory();
	if (!copies_of(cache_writer, life)) {
		/* NOLINTNEXTLINE(*NullDereference): a vector with room has items */
		if (!tacho_vec_push(&cache_writer->jit, (struct tacho_jit_copies){ .life = life }))
			return tacho_error_no_memory();
		cache_writer->jit_positions.items[life->index] = (uint32_t)cache_writer->jit.count;
	}
	tacho_jit_hold(cache_writer->images, life);
	return NULL;
}

struct tacho_error *tacho_cache_writer_add(struct tacho_cache_writer *cache_writer,
					   const struct tacho_image *image)
{
	struct image_status *status = status_of(cache_writer, image);

	if (!status)
		return tacho_error_no_memory();
	if (status->is_kept || cache_writer->opts.no_table)
		return NULL;
	if (image->spec.life) {
		struct tacho_jit_copies *copies = copies_of(cache_writer, image->spec.life);

		if (copies)
			copies->is_sampled = !cache_writer->opts.no_copies;
		return NULL;
	}
	status->is_kept = true;
	TACHO_TRY(list(cache_writer, image, id_to_list(image)));
	if (cache_writer->opts.no_copies)
		return NULL;
	if (image->spec.kind == TACHO_IMAGE_ELF || image->spec.kind == TACHO_IMAGE_VDSO)
		return copy_soon(cache_writer, image);
	/* Files can be overwritten at any moment, so the kernel's slow copy must not delay them. */
	return cache_writer->opts.no_kernel || tacho_vec_push(&cache_writer->last, image)
		       ? NULL
		       : tacho_error_no_memory();
}

static void mark_mapped(void *context, const struct tacho_map *map)
{
	struct tacho_cache_writer *cache_writer = context;

	if (map->image->id < cache_writer->status.count)
		cache_writer->status.items[map->image->id].sweep = cache_writer->sweeps;
}

static void release_unmapped(struct tacho_cache_writer *cache_writer,
			     const struct tacho_machines *machines, uint64_t settled_ns)
{
	size_t count = 0;

	cache_writer->sweeps++;
	tacho_machines_each_mapping(machines, mark_mapped, cache_writer);
	pthread_mutex_lock(&cache_writer->lock);

	const size_t copied = cache_writer->copied;
	pthread_mutex_unlock(&cache_writer->lock);
	tacho_vec_each(image, &cache_writer->held) {
		struct image_status *status = &cache_writer->status.items[(*image)->id];

		status->is_held = status->sweep == cache_writer->sweeps ||
				  status->mapped_ns >= settled_ns || status->queued_as > copied;
		if (status->is_held)
			cache_writer->held.items[count++] = *image;
		else
			tacho_image_unload(*image);
	}
	cache_writer->held.count = count;
	cache_writer->sweep_due_count = count + count / 2 + SWEEP_NEW_IMAGES;
	cache_writer->sweep_due_ns = settled_ns + SWEEP_INTERVAL_NS;
}

void tacho_cache_writer_advance(struct tacho_cache_writer *cache_writer,
				const struct tacho_machines *machines, uint64_t settled_ns)
{
	uint32_t count = 0;

	tacho_vec_each(copies, &cache_writer->jit) {
		const bool is_over = tacho_jit_copies_are_over(copies, settled_ns);

		tacho_warn_error(cache_writer->diagnostics, TACHO_WARN_NOT_CACHED, NULL,
				 is_over ? tacho_jit_copies_finish(cache_writer->images, copies)
					 : tacho_jit_copies_update(cache_writer->images, copies,
								   settled_ns));
		cache_writer->jit_positions.items[copies->life->index] = is_over ? 0 : count + 1;
		if (!is_over)
			cache_writer->jit.items[count++] = *copies;
	}
	cache_writer->jit.count = count;
	if (settled_ns >= cache_writer->sweep_due_ns ||
	    cache_writer->held.count >= cache_writer->sweep_due_count)
		release_unmapped(cache_writer, machines, settled_ns);
}

struct tacho_error *tacho_cache_writer_add_last(struct tacho_cache_writer *cache_writer)
{
	tacho_vec_each(copies, &cache_writer->jit)
		tacho_warn_error(cache_writer->diagnostics, TACHO_WARN_NOT_CACHED, NULL,
				 tacho_jit_copies_finish(cache_writer->images, copies));
	tacho_vec_each(image, &cache_writer->last)
		TACHO_TRY(copy_soon(cache_writer, *image));
	return NULL;
}

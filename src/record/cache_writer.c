#include "record/cache_writer.h"

#include <sys/resource.h>

#include "binary/build_id.h"
#include "binary/locate/retain.h"

struct tacho_cache_writer {
	struct tacho_cache_writer_opts opts;
	struct tacho_recording *recording;
	struct tacho_diagnostics *diagnostics;
	TACHO_VEC(bool) known;			    /* by the image's id */
	TACHO_VEC(const struct tacho_image *) last; /* to copy when a file ends */

	pthread_t thread;
	bool started;
	int niceness; /* for that thread, which would inherit the raised priority of its maker */
	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	TACHO_VEC(const struct tacho_image *) to_copy;
	size_t copied;
	bool closing;
};

struct tacho_cache_writer *tacho_cache_writer_new(const struct tacho_cache_writer_opts *opts,
						  struct tacho_recording *recording,
						  struct tacho_diagnostics *diagnostics)
{
	struct tacho_cache_writer *cache_writer = malloc(sizeof(*cache_writer));

	if (cache_writer)
		*cache_writer =
			(struct tacho_cache_writer){ .opts = *opts,
						     .recording = recording,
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
	tacho_vec_fini(&cache_writer->known);
	tacho_vec_fini(&cache_writer->last);
	tacho_vec_fini(&cache_writer->to_copy);
	free(cache_writer);
}

/* NULL once there will be no more. */
static const struct tacho_image *await_image(struct tacho_cache_writer *cache_writer)
{
	const struct tacho_image *image = NULL;

	pthread_mutex_lock(&cache_writer->lock);
	while (cache_writer->copied == cache_writer->to_copy.count && !cache_writer->closing)
		pthread_cond_wait(&cache_writer->changed, &cache_writer->lock);
	if (cache_writer->copied < cache_writer->to_copy.count)
		image = cache_writer->to_copy.items[cache_writer->copied++];
	pthread_mutex_unlock(&cache_writer->lock);
	return image;
}

static void *copy_images(void *argument)
{
	struct tacho_cache_writer *cache_writer = argument;

	setpriority(PRIO_PROCESS, (id_t)gettid(), cache_writer->niceness);
	for (const struct tacho_image *image; (image = await_image(cache_writer));)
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

struct tacho_error *tacho_cache_writer_add(struct tacho_cache_writer *cache_writer,
					   const struct tacho_image *image)
{
	while (TACHO_UNLIKELY(image->id >= cache_writer->known.count))
		if (!tacho_vec_push(&cache_writer->known, false))
			return tacho_error_no_memory();
	if (cache_writer->known.items[image->id] || cache_writer->opts.no_table)
		return NULL;
	cache_writer->known.items[image->id] = true;

	TACHO_TRY(list(cache_writer, image, id_to_list(image)));
	if (cache_writer->opts.no_copies)
		return NULL;
	/* Files can be overwritten at any moment, so the kernel's slow copy must not hold them up.
	 */
	if (image->spec.kind == TACHO_IMAGE_ELF || image->spec.kind == TACHO_IMAGE_VDSO)
		return copy_soon(cache_writer, image);
	return tacho_vec_push(&cache_writer->last, image) ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_cache_writer_add_last(struct tacho_cache_writer *cache_writer)
{
	tacho_vec_each(image, &cache_writer->last) {
		if ((*image)->spec.kind != TACHO_IMAGE_JIT) {
			TACHO_TRY(copy_soon(cache_writer, *image));
			continue;
		}
		tacho_warn_error(cache_writer->diagnostics, TACHO_WARN_NOT_CACHED, NULL,
				 tacho_image_keep(*image));
		TACHO_TRY(list(cache_writer, *image, tacho_image_build_id(*image)));
	}
	return NULL;
}

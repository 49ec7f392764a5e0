#include "record/keeper.h"

#include <sys/resource.h>

#include "binary/build_id.h"
#include "binary/keep.h"

struct tacho_keeper {
	struct tacho_keeper_opts opts;
	struct tacho_recording *recording;
	struct tacho_notes *notes;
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

struct tacho_keeper *tacho_keeper_new(const struct tacho_keeper_opts *opts,
				      struct tacho_recording *recording, struct tacho_notes *notes)
{
	struct tacho_keeper *keeper = malloc(sizeof(*keeper));

	if (keeper)
		*keeper = (struct tacho_keeper){ .opts = *opts,
						 .recording = recording,
						 .notes = notes,
						 .niceness = getpriority(PRIO_PROCESS, 0),
						 .lock = PTHREAD_MUTEX_INITIALIZER,
						 .changed = PTHREAD_COND_INITIALIZER };
	return keeper;
}

void tacho_keeper_free(struct tacho_keeper *keeper)
{
	if (!keeper)
		return;
	pthread_mutex_lock(&keeper->lock);
	keeper->closing = true;
	pthread_cond_signal(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	if (keeper->started)
		pthread_join(keeper->thread, NULL);
	tacho_vec_fini(&keeper->known);
	tacho_vec_fini(&keeper->last);
	tacho_vec_fini(&keeper->to_copy);
	free(keeper);
}

/* NULL once there will be no more. */
static const struct tacho_image *await_image(struct tacho_keeper *keeper)
{
	const struct tacho_image *image = NULL;

	pthread_mutex_lock(&keeper->lock);
	while (keeper->copied == keeper->to_copy.count && !keeper->closing)
		pthread_cond_wait(&keeper->changed, &keeper->lock);
	if (keeper->copied < keeper->to_copy.count)
		image = keeper->to_copy.items[keeper->copied++];
	pthread_mutex_unlock(&keeper->lock);
	return image;
}

static void *copy_images(void *argument)
{
	struct tacho_keeper *keeper = argument;

	setpriority(PRIO_PROCESS, (id_t)gettid(), keeper->niceness);
	for (const struct tacho_image *image; (image = await_image(keeper));)
		tacho_notes_take(keeper->notes, tacho_image_keep(image));
	return NULL;
}

static struct tacho_error *copy_soon(struct tacho_keeper *keeper, const struct tacho_image *image)
{
	int errnum =
		keeper->started ? 0 : pthread_create(&keeper->thread, NULL, copy_images, keeper);

	if (errnum)
		return tacho_error_os(errnum, "cannot start a thread to copy sampled files");
	keeper->started = true;
	pthread_mutex_lock(&keeper->lock);

	bool queued = tacho_vec_push(&keeper->to_copy, image);
	pthread_cond_signal(&keeper->changed);
	pthread_mutex_unlock(&keeper->lock);
	return queued ? NULL : tacho_error_no_memory();
}

static struct tacho_error *list(struct tacho_keeper *keeper, const struct tacho_image *image,
				struct tacho_build_id id)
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
	tacho_vec_each(listed, &keeper->recording->build_ids)
		if (tacho_build_id_equal(&listed->build_id, &id) &&
		    strcmp(listed->path, entry.path) == 0)
			return NULL;
	return tacho_recording_add_build_id(keeper->recording, &entry);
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

struct tacho_error *tacho_keeper_add(struct tacho_keeper *keeper, const struct tacho_image *image)
{
	while (TACHO_UNLIKELY(image->id >= keeper->known.count))
		if (!tacho_vec_push(&keeper->known, false))
			return tacho_error_no_memory();
	if (keeper->known.items[image->id] || keeper->opts.no_table)
		return NULL;
	keeper->known.items[image->id] = true;

	TACHO_TRY(list(keeper, image, id_to_list(image)));
	if (keeper->opts.no_copies)
		return NULL;
	/* Files can be overwritten at any moment, so the kernel's slow copy must not hold them up.
	 */
	if (image->spec.kind == TACHO_IMAGE_ELF || image->spec.kind == TACHO_IMAGE_VDSO)
		return copy_soon(keeper, image);
	return tacho_vec_push(&keeper->last, image) ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_keeper_add_last(struct tacho_keeper *keeper)
{
	tacho_vec_each(image, &keeper->last) {
		if ((*image)->spec.kind != TACHO_IMAGE_JIT) {
			TACHO_TRY(copy_soon(keeper, *image));
			continue;
		}
		tacho_notes_take(keeper->notes, tacho_image_keep(*image));
		TACHO_TRY(list(keeper, *image, tacho_image_build_id(*image)));
	}
	return NULL;
}

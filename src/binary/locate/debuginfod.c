#include "binary/locate/debuginfod.h"

#include "binary/image_state.h"
#include "binary/symbol_failures.h"

char *tacho_image_download(const struct tacho_image *image, const struct tacho_build_id *id,
			   enum tacho_download what)
{
	struct tacho_images *set = image->state->set;
	char *path = NULL;

	if (!set->opts.debuginfod || !id->size)
		return NULL;

	/* One at a time, so that their progress can be shown. */
	pthread_mutex_lock(&set->lock);
	if (!set->downloads_failed) {
		struct tacho_error *err = tacho_debuginfod_fetch(image, id, what, &path);

		set->downloads_failed = err;
		tacho_image_warn(image, TACHO_WARN_DOWNLOAD_FAILED, err);
	}
	pthread_mutex_unlock(&set->lock);
	return path;
}

void tacho_images_set_progress(struct tacho_images *images, tacho_download_progress *progress,
			       void *context)
{
	images->progress = progress;
	images->progress_context = context;
}

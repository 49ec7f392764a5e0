#include "record/inject/build_ids.h"

#include "binary/build_id.h"
#include "binary/image_state.h"
#include "binary/locate/files.h"
#include "binary/locate/retain.h"

void tacho_id_injector_fini(struct tacho_id_injector *injector)
{
	tacho_image_marks_fini(&injector->seen);
}

static bool is_in_kernel(const struct tacho_image *image)
{
	return image->spec.kind == TACHO_IMAGE_KERNEL || image->spec.kind == TACHO_IMAGE_MODULE;
}

static struct tacho_build_id find_id(const struct tacho_image *image)
{
	const struct tacho_build_id recorded = tacho_image_build_id(image);

	if (recorded.size)
		return recorded;
	if (is_in_kernel(image) && tacho_image_has_this_release(image) &&
	    !tacho_image_opts(image)->vmlinux)
		return image->spec.kind == TACHO_IMAGE_KERNEL
			       ? tacho_build_id_of_kernel()
			       : tacho_build_id_of_module(image->name);

	const struct tacho_found_files *found = tacho_image_found_files(image);
	return found ? found->open[0].build_id : recorded;
}

/* The table goes by path, so the entry would be taken for that of the other file too. */
static bool shares_its_path(const struct tacho_images *images, const struct tacho_image *image)
{
	for (uint32_t id = 0; id < tacho_images_count(images); id++) {
		const struct tacho_image *other = tacho_images_at(images, id);

		if (other != image && other->spec.kind == TACHO_IMAGE_ELF &&
		    other->state->listed == image->state->listed && !other->spec.build_id.size &&
		    (uint32_t)other->spec.inode != (uint32_t)image->spec.inode)
			return true;
	}
	return false;
}

struct tacho_error *tacho_id_injector_add(struct tacho_id_injector *injector,
					  const struct tacho_image *image)
{
	struct tacho_stream *stream = injector->stream;

	/* Not the vDSO: given its id, perf looks only in its cache, and so loses its symbols. */
	if (!image || tacho_image_is_marked(&injector->seen, image->id) || image->spec.guest ||
	    !(is_in_kernel(image) || image->spec.kind == TACHO_IMAGE_ELF))
		return NULL;
	TACHO_TRY(tacho_image_mark(&injector->seen, image));
	if (image->state->listed->build_id.size || shares_its_path(stream->images, image))
		return NULL;

	const struct tacho_known_build_id entry = { image->spec.path, find_id(image), -1,
						    is_in_kernel(image) ? PERF_RECORD_MISC_KERNEL
									: PERF_RECORD_MISC_USER };
	if (!tacho_build_id_is_set(&entry.build_id))
		return NULL;
	injector->added++;
	TACHO_TRY(tacho_recording_add_build_id(&stream->recording, &entry));
	tacho_pool_finish_aside(stream->pool);
	return tacho_images_follow(stream->images, &stream->recording);
}

void tacho_id_injector_cache(struct tacho_id_injector *injector)
{
	struct tacho_stream *stream = injector->stream;

	for (uint32_t id = 0; id < tacho_images_count(stream->images); id++) {
		const struct tacho_image *image = tacho_images_at(stream->images, id);

		if (tacho_image_is_marked(&injector->seen, id) && tacho_image_build_id(image).size)
			tacho_warn_error(&stream->diagnostics, TACHO_WARN_NOT_CACHED, NULL,
					 tacho_image_keep(image));
	}
}

/* For inject -b: finding the build-ids that a recording lacks, and adding them to its table. */
#ifndef TACHO_RECORD_INJECT_BUILD_IDS_H
#define TACHO_RECORD_INJECT_BUILD_IDS_H

#include "stream/sampled_images.h"

/** Start with `stream` set, and the rest zero. */
struct tacho_id_injector {
	struct tacho_stream *stream;
	struct tacho_image_marks seen;
	size_t added;
};

void tacho_id_injector_fini(struct tacho_id_injector *injector);

/** Give an image, which may be NULL, its entry. A file must be shown to be the one that ran. */
TACHO_MUST_CHECK struct tacho_error *tacho_id_injector_add(struct tacho_id_injector *injector,
							   const struct tacho_image *image);

/** After the run: copy the files of those images to the cache. */
void tacho_id_injector_cache(struct tacho_id_injector *injector);

#endif

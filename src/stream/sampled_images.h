/* The code and data that samples point to. */
#ifndef TACHO_STREAM_SAMPLED_IMAGES_H
#define TACHO_STREAM_SAMPLED_IMAGES_H

#include "stream/resolver.h"

/** A sample's frames, branches, data address and own place. They last until the next sample. */
TACHO_MUST_CHECK struct tacho_error *tacho_sample_locations(const struct tacho_sample *sample,
							    const struct tacho_machine *machine,
							    const struct tacho_locations **out);

/** A set of one recording's images. All zeros is empty. */
struct tacho_image_marks {
	TACHO_VEC(bool) by_id;
};

void tacho_image_marks_fini(struct tacho_image_marks *marks);

static inline bool tacho_image_is_marked(const struct tacho_image_marks *marks, uint32_t id)
{
	return id < marks->by_id.count && marks->by_id.items[id];
}

/** `image` may be NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_image_mark(struct tacho_image_marks *marks,
						      const struct tacho_image *image);

/** Run the stream, and mark the image of each of those locations. */
TACHO_MUST_CHECK struct tacho_error *tacho_stream_mark_sampled(struct tacho_stream *stream,
							       struct tacho_image_marks *marks);

#endif

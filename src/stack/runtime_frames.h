/* Merging the runtimes' frames of a recorded sample with its callchain. */
#ifndef TACHO_STACK_RUNTIME_FRAMES_H
#define TACHO_STACK_RUNTIME_FRAMES_H

#include "format/overlay.h"
#include "stack/unwind.h"

enum tacho_runtime_view {
	TACHO_RUNTIMES_IN_PLACE, /* their frames take the place of the interpreter's own */
	TACHO_RUNTIMES_WITH_NATIVE,
	TACHO_RUNTIMES_HIDDEN,
};

/** Replace `out` with the merged callchain. False without memory. */
bool tacho_overlay_merge(struct tacho_overlay overlay, const struct tacho_sample *sample,
			 enum tacho_runtime_view view, struct tacho_addresses *out);

/** Where a sample with an overlay was taken, in the merged callchain's terms. */
uint64_t tacho_overlay_leaf(const struct tacho_sample *sample, enum tacho_runtime_view view);

#endif

/*
 * From a location to its frames: function, inlined calls, file and line. Profiles, script and the
 * public API all symbolize here, and label a frame in the same way.
 */
#ifndef TACHO_STACK_SYMBOLIZER_H
#define TACHO_STACK_SYMBOLIZER_H

#include <tacho/stream.h>

#include "binary/dwarf/lines.h"
#include "stack/chain.h"

/** The label of the frame that stands for the missing callers of a truncated stack. */
#define TACHO_TRUNCATED_LABEL "[cut short]"
#define TACHO_NO_STACK_LABEL "[no stack]"

/** The result of the latest lookup. For one thread; all zeros is ready for use. */
struct tacho_symbolizer {
	const struct tacho_symbol *symbol; /* NULL if none covers the code */
	/** At least one, the innermost first. A function is NULL if the code has no symbol. */
	struct tacho_source_frames frames;
};

void tacho_symbolizer_fini(struct tacho_symbolizer *symbolizer);

/**
 * Look up the code at an offset of an image, which may be NULL. `flags` are TACHO_FRAMES_*; without
 * inlined frames, the one frame has the innermost line. Fails only without memory.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_symbolize(struct tacho_symbolizer *symbolizer,
						     const struct tacho_image *image,
						     uint64_t offset, unsigned flags);

/** After looking up tacho_location_code(location): one of its frames, as the public API has it. */
struct tacho_frame tacho_symbolizer_frame(const struct tacho_symbolizer *symbolizer,
					  const struct tacho_location *location, size_t index);

/** A location's outermost frame, without its line. This cannot fail. */
struct tacho_frame tacho_location_frame(const struct tacho_location *location);

/**
 * A function's name as a programmer writes it: "wait4" where `name`, which is perf's choice, is
 * "__GI___wait4" or "wait4@@GLIBC_2.2.5". It is always one that the file gives to the same code.
 *
 * Gives `name` if that is plain already, or if it or `symbol` is NULL. May use `scratch`.
 */
const char *tacho_plain_name(const struct tacho_image *image, const struct tacho_symbol *symbol,
			     const char *name, struct tacho_text *scratch);

/**
 * A function's label: its name; else IMAGE+0xSTART, made in `scratch`; else "[unknown]". `name` and
 * `image_name` may be NULL. It is not escaped.
 */
const char *tacho_function_label(const char *name, const char *image_name, uint64_t start,
				 struct tacho_text *scratch);

#endif

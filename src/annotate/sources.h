/* The text of source files, wherever they are now. For one thread at a time. */
#ifndef TACHO_ANNOTATE_SOURCES_H
#define TACHO_ANNOTATE_SOURCES_H

#include "binary/image.h"

struct tacho_source_paths {
	/** Each "DIRECTORY", to look under, or "OLD=NEW", to replace the start of paths. */
	TACHO_VEC(const char *) directories;
	/** Takes the place of the first `prefix_strip` parts of absolute paths. NULL: none. */
	const char *prefix;
	unsigned prefix_strip;
};

struct tacho_sources;

/** `source_paths` may be NULL; it and `diagnostics` must outlive the result. NULL without memory.
 */
struct tacho_sources *tacho_sources_new(const struct tacho_source_paths *source_paths,
					struct tacho_diagnostics *diagnostics);
void tacho_sources_free(struct tacho_sources *sources);
TACHO_DEFINE_SCOPED(tacho_sources, tacho_sources_free)

/**
 * Append a line of one of an image's source files, fit for a terminal.
 *
 * Nothing is appended if the file is missing, has changed since the build, or is not for root to
 * show. An image's first file of each sort leaves a warning.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_sources_line(struct tacho_sources *sources,
							const struct tacho_image *image,
							const char *path, uint32_t line,
							struct tacho_text *out);

/** Whether it has read a file that not everyone may read. */
bool tacho_sources_are_private(const struct tacho_sources *sources);

/** 0 if tacho_sources_line has no text for this file. */
size_t tacho_sources_count_lines(struct tacho_sources *sources, const struct tacho_image *image,
				 const char *path);

#endif

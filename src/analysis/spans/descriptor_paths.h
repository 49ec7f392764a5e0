/* The paths of one process's descriptors, as far as they are known. */
#ifndef TACHO_ANALYSIS_SPANS_DESCRIPTOR_PATHS_H
#define TACHO_ANALYSIS_SPANS_DESCRIPTOR_PATHS_H

#include "base/error.h"
#include "base/vec.h"

struct tacho_descriptor_path {
	uint32_t fd;
	bool close_on_exec;
	uint64_t since_ns; /* before this, the descriptor may have been another file */
	char *path;
};

/** A vector, sorted by descriptor. All zeros is empty. */
struct tacho_descriptor_paths {
	struct tacho_descriptor_path *items;
	size_t count, capacity;
};

/** Leaves it empty. */
void tacho_descriptor_paths_fini(struct tacho_descriptor_paths *paths);

/** NULL if its path at this time is unknown. It lasts until the next change. */
struct tacho_descriptor_path *tacho_descriptor_paths_find(
	const struct tacho_descriptor_paths *paths, uint32_t fd, uint64_t time_ns);

/** Copies the path. If that is NULL, the descriptor becomes unknown. */
TACHO_MUST_CHECK struct tacho_error *tacho_descriptor_paths_set(
	struct tacho_descriptor_paths *paths, struct tacho_descriptor_path entry);

/** Forget the descriptors from `first` to `last`; with `on_exec`, only those that exec closes. */
void tacho_descriptor_paths_close(struct tacho_descriptor_paths *paths, uint32_t first,
				  uint32_t last, bool on_exec);

/** Give a child what is known of its parent's at this time. */
TACHO_MUST_CHECK struct tacho_error *tacho_descriptor_paths_inherit(
	struct tacho_descriptor_paths *child, const struct tacho_descriptor_paths *parent,
	uint64_t time_ns);

/** Add a running process's, each from the time at which it is read. */
TACHO_MUST_CHECK struct tacho_error *tacho_descriptor_paths_read(
	struct tacho_descriptor_paths *paths, int32_t pid);

#endif

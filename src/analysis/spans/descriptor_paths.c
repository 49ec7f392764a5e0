#include "analysis/spans/descriptor_paths.h"

#include <limits.h>

#include "base/clock.h"
#include "kernel/proc.h"

void tacho_descriptor_paths_fini(struct tacho_descriptor_paths *paths)
{
	tacho_vec_each(entry, paths)
		free(entry->path);
	tacho_vec_fini(paths);
}

/* The index of the first entry that is not below `fd`. */
static size_t place_of(const struct tacho_descriptor_paths *paths, uint32_t fd)
{
	size_t low = 0, high = paths->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (paths->items[middle].fd < fd)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct tacho_descriptor_path *tacho_descriptor_paths_find(
	const struct tacho_descriptor_paths *paths, uint32_t fd, uint64_t time_ns)
{
	const size_t at = place_of(paths, fd);

	return at < paths->count && paths->items[at].fd == fd &&
			       paths->items[at].since_ns <= time_ns
		       ? &paths->items[at]
		       : NULL;
}

void tacho_descriptor_paths_close(struct tacho_descriptor_paths *paths, uint32_t first,
				  uint32_t last, bool on_exec)
{
	size_t kept = place_of(paths, first), at = kept;

	for (; at < paths->count && paths->items[at].fd <= last; at++) {
		if (on_exec && !paths->items[at].close_on_exec)
			paths->items[kept++] = paths->items[at];
		else
			free(paths->items[at].path);
	}
	if (kept < at)
		memmove(paths->items + kept, paths->items + at,
			(paths->count - at) * sizeof(*paths->items));
	paths->count -= at - kept;
}

struct tacho_error *tacho_descriptor_paths_set(struct tacho_descriptor_paths *paths,
					       struct tacho_descriptor_path entry)
{
	TACHO_AUTOFREE char *copy = entry.path ? strdup(entry.path) : NULL;

	tacho_descriptor_paths_close(paths, entry.fd, entry.fd, false);
	if (!entry.path)
		return NULL;
	if (!copy || !tacho_vec_reserve(paths, 1))
		return tacho_error_no_memory();

	const size_t at = place_of(paths, entry.fd);
	memmove(paths->items + at + 1, paths->items + at, (paths->count++ - at) * sizeof(entry));
	entry.path = TACHO_STEAL(copy);
	paths->items[at] = entry;
	return NULL;
}

struct tacho_error *tacho_descriptor_paths_inherit(struct tacho_descriptor_paths *child,
						   const struct tacho_descriptor_paths *parent,
						   uint64_t time_ns)
{
	tacho_vec_each(entry, parent)
		if (entry->since_ns <= time_ns)
			TACHO_TRY(tacho_descriptor_paths_set(child, *entry));
	return NULL;
}

struct tacho_error *tacho_descriptor_paths_read(struct tacho_descriptor_paths *paths, int32_t pid)
{
	TACHO_AUTOFREE tacho_ids fds = { 0 };
	char path[PATH_MAX];

	TACHO_TRY(tacho_proc_descriptors(pid, &fds));
	tacho_vec_each(fd, &fds) {
		struct tacho_descriptor_path entry = { (uint32_t)*fd,
						       tacho_proc_closes_on_exec(pid, *fd),
						       .path = path };

		if (!tacho_proc_descriptor(pid, pid, *fd, path, sizeof(path)))
			continue;
		entry.since_ns = tacho_clock_ns();
		TACHO_TRY(tacho_descriptor_paths_set(paths, entry));
	}
	return NULL;
}

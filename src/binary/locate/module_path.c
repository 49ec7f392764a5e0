#include "binary/locate/module_path.h"

#include <stdio.h>

#include "binary/image_state.h"
#include "binary/locate/search_paths.h"

#define SUFFIX ".ko"

/* The length of `path` up to the end of ".ko", if it is of the module called "[name]"; else 0. */
static size_t length_if_named(const char *path, size_t size, const char *name)
{
	const char *slash = memrchr(path, '/', size), *end = path + size;
	const char *at = slash ? slash + 1 : path;

	for (name++; *name && *name != ']'; name++, at++)
		if (at == end || (*at == '-' ? '_' : *at) != *name)
			return 0;
	if ((size_t)(end - at) < strlen(SUFFIX) || memcmp(at, SUFFIX, strlen(SUFFIX)) != 0)
		return 0;
	return (size_t)(at - path) + strlen(SUFFIX);
}

/* Each line starts with a path from the list's directory. In modules.dep, a colon ends that. */
static bool find_listed(const struct tacho_image *image, const char *list, char out[PATH_MAX])
{
	TACHO_LOCAL(tacho_mapped) file = { 0 };
	uid_t owner;

	if (!tacho_search_map(&(struct tacho_search_keys){ .image = image }, list, &file, &owner))
		return false;
	for (size_t at = 0, size; at < file.size; at += size + 1) {
		const char *line = (const char *)file.bytes + at;
		const char *end = memchr(line, '\n', file.size - at);

		size = end ? (size_t)(end - line) : file.size - at;
		end = memchr(line, ':', size);

		const size_t length =
			length_if_named(line, end ? (size_t)(end - line) : size, image->name);

		if (length && length < PATH_MAX)
			return snprintf(out, PATH_MAX, "/lib/modules/%s/%.*s",
					image->state->set->os_release, (int)length,
					line) < PATH_MAX;
	}
	return false;
}

bool tacho_module_path(const struct tacho_image *image, char out[PATH_MAX])
{
	const char *path = image->spec.path;

	if (image->name[0] != '[')
		return false;
	if (path[0] != '/')
		return find_listed(image, "%S/lib/modules/%V/modules.dep", out) ||
		       find_listed(image, "%S/lib/modules/%V/modules.order", out);

	const size_t length = length_if_named(path, strlen(path), image->name);

	return length && length < PATH_MAX &&
	       snprintf(out, PATH_MAX, "%.*s", (int)length, path) > 0;
}

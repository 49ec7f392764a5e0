#include "binary/locate/cached_files.h"

#include <stdio.h>

#include "base/file.h"
#include "base/mapped.h"
#include "binary/locate/symbol_files.h"

struct cache_listing {
	struct tacho_cached_files *files;
	const char *only_path; /* NULL: any */
};

void tacho_cached_files_fini(struct tacho_cached_files *files)
{
	tacho_vec_fini(&files->list);
	tacho_arena_fini(&files->arena);
}

static struct tacho_error *list_file(void *context, const struct tacho_build_id *id,
				     const char *path)
{
	const struct cache_listing *listing = context;

	if (listing->only_path && strcmp(path, listing->only_path) != 0)
		return NULL;

	const struct tacho_cached_file file = { *id,
						tacho_arena_strdup(&listing->files->arena, path) };
	return file.path && tacho_vec_push(&listing->files->list, file) ? NULL
									: tacho_error_no_memory();
}

static int by_id_and_path(const void *a, const void *b)
{
	const struct tacho_cached_file *left = a, *right = b;
	const int order = memcmp(left->id.bytes, right->id.bytes, sizeof(left->id.bytes));

	return order ? order : strcmp(left->path, right->path);
}

/* As realpath, also if the last parts of the path no longer exist. NULL if that fails too. */
static char *canonical_path(const char *path)
{
	char *found = path[0] == '[' ? strdup(path) : realpath(path, NULL);
	const char *slash = strrchr(path, '/');

	if (found || slash == path || strcmp(path, ".") == 0)
		return found || slash != path ? found : strdup(path);

	TACHO_AUTOFREE char *given = slash ? strndup(path, (size_t)(slash - path)) : strdup(".");
	TACHO_AUTOFREE char *parent = given ? canonical_path(given) : NULL;
	return parent && asprintf(&found, "%s/%s", parent[1] ? parent : "",
				  slash ? slash + 1 : path) >= 0
		       ? found
		       : NULL;
}

struct tacho_error *tacho_cached_files_init(struct tacho_cached_files *files, const char *path)
{
	TACHO_AUTOFREE char *canonical = path ? canonical_path(path) : NULL;
	struct cache_listing listing = { files, canonical ? canonical : path };
	size_t kept = 0;

	TACHO_TRY(tacho_perf_cache_each(list_file, &listing));
	TACHO_TRY(tacho_cache_each(list_file, &listing));
	tacho_vec_sort(&files->list, by_id_and_path);
	tacho_vec_each(file, &files->list)
		if (!kept || by_id_and_path(file, &files->list.items[kept - 1]) != 0)
			files->list.items[kept++] = *file;
	files->list.count = kept;
	return NULL;
}

bool tacho_cached_file_is_current(const struct tacho_cached_file *file)
{
	const struct tacho_build_id id = strcmp(file->path, "[kernel.kallsyms]") == 0
						 ? tacho_build_id_of_kernel()
						 : tacho_build_id_of_file(file->path);

	return tacho_build_id_equal(&id, &file->id);
}

static struct tacho_error *map_with_id(const char *path, struct tacho_mapped *out,
				       struct tacho_build_id *out_id)
{
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;

	TACHO_TRY(tacho_file_open(path, &fd, &status));
	*out_id = tacho_build_id_of_fd(fd);
	if (!tacho_build_id_is_set(out_id))
		return tacho_error_new(TACHO_ERR_FORMAT,
				       "name a program or library that was linked with --build-id",
				       "%s has no build-id", path);
	return out ? tacho_mapped_init(out, fd, (size_t)status.st_size, path) : NULL;
}

struct tacho_error *tacho_require_build_id(const char *path, struct tacho_build_id *out)
{
	return map_with_id(path, NULL, out);
}

bool tacho_caches_have(const struct tacho_build_id *id)
{
	return tacho_perf_cache_has(id) || tacho_cache_has(id);
}

static struct tacho_error *add_installed_debug_file(struct tacho_perf_cache_file file)
{
	TACHO_LOCAL(tacho_mapped) mapped = { 0 };
	char name[TACHO_BUILD_ID_TEXT], path[PATH_MAX];
	struct tacho_build_id id;

	tacho_build_id_text(file.id, name);
	snprintf(path, sizeof(path), "/usr/lib/debug/.build-id/%.2s/%s.debug", name, name + 2);

	TACHO_SCOPED(tacho_error) absent = map_with_id(path, &mapped, &id);
	if (absent || !tacho_build_id_equal(&id, file.id))
		return NULL;
	file.is_debug_file = true;
	file.bytes = (struct tacho_bytes){ mapped.bytes, mapped.size };
	return tacho_perf_cache_add(&file);
}

struct tacho_error *tacho_caches_add_file(const char *path, bool replaces,
					  struct tacho_build_id *out)
{
	TACHO_LOCAL(tacho_mapped) mapped = { 0 };
	TACHO_AUTOFREE char *canonical = realpath(path, NULL);

	TACHO_TRY(map_with_id(path, &mapped, out));

	const struct tacho_perf_cache_file file = { out, canonical ? canonical : path,
						    .bytes = { mapped.bytes, mapped.size },
						    .replaces = replaces };
	TACHO_TRY(replaces ? tacho_caches_remove(out) : NULL);
	TACHO_TRY(tacho_perf_cache_add(&file));
	return add_installed_debug_file(file);
}

struct image_addition {
	struct tacho_perf_cache_file file;
	bool added;
};

static struct tacho_error *add_symbol_file(void *context, const struct tacho_symbol_file *found)
{
	struct image_addition *addition = context;
	struct tacho_perf_cache_file file = addition->file;

	file.is_debug_file = strcmp(found->suffix, "debug") == 0;
	file.bytes = (struct tacho_bytes){ found->bytes, found->size };
	if (found->own_id || (!file.is_debug_file && strcmp(found->suffix, "elf") != 0))
		return NULL;
	addition->added = true;
	return tacho_perf_cache_add(&file);
}

struct tacho_error *tacho_caches_add_image(const struct tacho_image *image, bool replaces,
					   bool *out_added)
{
	const struct tacho_build_id id = tacho_image_build_id(image);
	struct image_addition addition = { .file = { &id, image->spec.path,
						     .replaces = replaces } };

	if (id.size &&
	    (image->spec.kind == TACHO_IMAGE_ELF || image->spec.kind == TACHO_IMAGE_VDSO))
		TACHO_TRY(tacho_image_symbol_files(image, add_symbol_file, &addition));
	*out_added = addition.added;
	return NULL;
}

struct tacho_error *tacho_caches_remove(const struct tacho_build_id *id)
{
	TACHO_TRY(tacho_perf_cache_remove(id));
	return tacho_cache_remove(id);
}

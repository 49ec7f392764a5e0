#include "annotate/sources.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/table.h"

#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source_file {
	uint64_t key; /* the ids of its image and of its path */
	struct tacho_mapped text;
	TACHO_VEC(size_t) line_ends;
	struct timespec modified;
};

enum complaint {
	MISSING,
	NEWER
};

struct tacho_sources {
	struct tacho_source_paths source_paths;
	struct tacho_diagnostics *diagnostics;
	struct tacho_strings paths;
	struct tacho_table files, complaints;
};

struct tacho_sources *tacho_sources_new(const struct tacho_source_paths *source_paths,
					struct tacho_diagnostics *diagnostics)
{
	struct tacho_sources *sources = calloc(1, sizeof(*sources));

	if (!sources)
		return NULL;
	if (source_paths)
		sources->source_paths = *source_paths;
	sources->diagnostics = diagnostics;
	sources->files = TACHO_TABLE(uint64_t, struct source_file);
	sources->complaints = TACHO_TABLE(uint64_t, uint64_t);
	return sources;
}

void tacho_sources_free(struct tacho_sources *sources)
{
	if (!sources)
		return;
	for (uint32_t id = 0; id < sources->files.count; id++) {
		struct source_file *file = tacho_table_at(&sources->files, id);

		tacho_mapped_fini(&file->text);
		tacho_vec_fini(&file->line_ends);
	}
	tacho_table_fini(&sources->files);
	tacho_table_fini(&sources->complaints);
	tacho_strings_fini(&sources->paths);
	free(sources);
}

static bool try_path(struct source_file *file, const char *directory, const char *rest)
{
	TACHO_AUTOCLOSE int fd = -1;
	char path[PATH_MAX];
	struct stat status;

	if (snprintf(path, sizeof(path), "%s%s%s", directory, *directory && *rest ? "/" : "",
		     rest) >= PATH_MAX)
		return false;

	TACHO_SCOPED(tacho_error) err = tacho_file_open(path, &fd, &status);

	if (!err)
		err = tacho_mapped_init(&file->text, fd, (size_t)status.st_size, path);
	if (!err)
		file->modified = status.st_mtim;
	return !err;
}

/* What follows the first part of a path, or NULL. */
static const char *after_first_part(const char *path)
{
	const char *slash = strchr(path + strspn(path, "/"), '/');

	return slash ? slash + 1 : NULL;
}

static bool try_directory(struct source_file *file, const char *directory, const char *path)
{
	const char *equals = strchr(directory, '=');
	size_t old = equals ? (size_t)(equals - directory) : 0;

	if (old && strncmp(path, directory, old) == 0 && (path[old] == '/' || path[old - 1] == '/'))
		return try_path(file, equals + 1, path + old);
	for (; path; path = after_first_part(path))
		if (try_path(file, directory, path))
			return true;
	return false;
}

static bool try_prefix(struct source_file *file, const struct tacho_source_paths *source_paths,
		       const char *path)
{
	if (!source_paths->prefix || path[0] != '/')
		return false;
	for (unsigned i = 0; i < source_paths->prefix_strip && after_first_part(path); i++)
		path = after_first_part(path);
	return try_path(file, source_paths->prefix, path);
}

static bool find_file(struct source_file *file, const struct tacho_source_paths *source_paths,
		      const char *symfs, const char *path)
{
	tacho_vec_each(directory, &source_paths->directories)
		if (try_directory(file, *directory, path))
			return true;
	return try_prefix(file, source_paths, path) || (symfs && try_path(file, symfs, path)) ||
	       try_path(file, "", path);
}

/* As compilers count lines: a carriage return ends one too, unless a newline follows. */
static bool find_lines(struct source_file *file)
{
	const unsigned char *text = file->text.bytes;

	for (size_t at = 0, size = file->text.size; at < size; at++)
		if ((text[at] == '\n' ||
		     (text[at] == '\r' && at + 1 < size && text[at + 1] != '\n')) &&
		    !tacho_vec_push(&file->line_ends, at))
			return false;
	return tacho_vec_push(&file->line_ends, file->text.size);
}

static bool is_newer(const struct source_file *file, const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	struct stat built;

	return files && files->runtime_path && stat(files->runtime_path, &built) == 0 &&
	       (file->modified.tv_sec != built.st_mtim.tv_sec
			? file->modified.tv_sec > built.st_mtim.tv_sec
			: file->modified.tv_nsec > built.st_mtim.tv_nsec);
}

static bool is_first(struct tacho_sources *sources, const struct tacho_image *image,
		     enum complaint complaint)
{
	const uint64_t key = (uint64_t)image->id << 32 | complaint;

	return !tacho_table_find(&sources->complaints, &key) &&
	       tacho_table_get(&sources->complaints, &key);
}

static bool load_file(struct tacho_sources *sources, const struct tacho_image *image,
		      const char *path, struct source_file *file)
{
	bool found = find_file(file, &sources->source_paths, tacho_image_opts(image)->symfs, path);

	if (!found && is_first(sources, image, MISSING))
		tacho_warn(sources->diagnostics, TACHO_WARN_SOURCE_MISSING, path,
			   "say where it is with --source-dir",
			   "cannot find source of %s, such as %s", image->name, path);
	if (found && is_newer(file, image) && is_first(sources, image, NEWER))
		tacho_warn(sources->diagnostics, TACHO_WARN_SOURCE_CHANGED, path,
			   "rebuild and record again, or name the source as it was in "
			   "--source-dir",
			   "%s is newer than %s, so its lines may not match", path, image->name);
	return find_lines(file);
}

/* NULL without memory. */
static const struct source_file *get_file(struct tacho_sources *sources,
					  const struct tacho_image *image, const char *path)
{
	const uint32_t path_id = tacho_strings_add(&sources->paths, path, strlen(path));
	const uint64_t key = (uint64_t)image->id << 32 | path_id;
	struct source_file *file = tacho_table_find(&sources->files, &key);

	if (file)
		return file;
	file = path_id == TACHO_NO_ID ? NULL : tacho_table_get(&sources->files, &key);
	return file && load_file(sources, image, path, file) ? file : NULL;
}

/* Expand tabs, and escape what a terminal would act on. */
static void add_printable(struct tacho_text *out, char *line)
{
	size_t start = out->length;

	tacho_text_name(out, strsep(&line, "\t"));
	while (line) {
		size_t width =
			tacho_text_width(tacho_text_string(out) + start, out->length - start);

		tacho_text_repeat(out, ' ', TAB_WIDTH - (ptrdiff_t)(width % TAB_WIDTH));
		tacho_text_name(out, strsep(&line, "\t"));
	}
}

struct tacho_error *tacho_sources_line(struct tacho_sources *sources,
				       const struct tacho_image *image, const char *path,
				       uint32_t line, struct tacho_text *out)
{
	const struct source_file *file = get_file(sources, image, path);

	if (!file)
		return tacho_error_no_memory();
	if (!line || line > file->line_ends.count || !file->text.size)
		return NULL;

	const char *text = (const char *)file->text.bytes;
	size_t start = line > 1 ? file->line_ends.items[line - 2] + 1 : 0;
	size_t end = file->line_ends.items[line - 1];

	if (end > start && text[end - 1] == '\r')
		end--;

	TACHO_AUTOFREE char *copy = strndup(text + start, end - start);

	if (!copy)
		return tacho_error_no_memory();
	add_printable(
		out,
		copy + (tacho_starts_with(copy, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
	return tacho_text_check(out);
}

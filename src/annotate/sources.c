#include "annotate/sources.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/intern.h"
#include "base/table.h"
#include "binary/dwarf/checksums.h"
#include "binary/jit/runtime_image.h"
#include "binary/provenance.h"

#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_FILE_BYTES (256 << 20)

/* What a search found; a later one says more. */
enum source_state {
	SOURCE_MISSING,
	SOURCE_DENIED,
	SOURCE_NEWER,
	SOURCE_DIFFERENT,
	SOURCE_UNVERIFIED, /* newer, but in a directory that the user named */
	SOURCE_GOOD,
};

struct source_file {
	uint64_t key; /* the ids of its image and of its path */
	struct tacho_text text;
	TACHO_VEC(size_t) line_ends;
};

struct source_image {
	uint64_t id;
	struct timespec built;
	struct tacho_users authors;
	bool has_built, has_authors;
	unsigned warned; /* a bit for each source_state */
};

struct source_search {
	const struct tacho_image *image;
	struct source_image *known;
	const char *path; /* as the image has it */
	struct tacho_text *text;
	bool is_private;
	enum source_state state;
};

struct tacho_sources {
	struct tacho_source_paths source_paths;
	struct tacho_diagnostics *diagnostics;
	struct tacho_strings paths;
	struct tacho_table files, images;
	bool read_private;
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
	sources->images = TACHO_TABLE(uint64_t, struct source_image);
	return sources;
}

void tacho_sources_free(struct tacho_sources *sources)
{
	if (!sources)
		return;
	for (uint32_t id = 0; id < sources->files.count; id++) {
		struct source_file *file = tacho_table_at(&sources->files, id);

		tacho_text_fini(&file->text);
		tacho_vec_fini(&file->line_ends);
	}
	tacho_table_fini(&sources->files);
	tacho_table_fini(&sources->images);
	tacho_strings_fini(&sources->paths);
	free(sources);
}

/* Root reads a file only if those who could have named it could read it too. */
static int open_as_root(struct source_search *search, const char *directory, const char *rest,
			struct stat *out_status)
{
	struct tacho_users users = { { TACHO_ANY_USER }, 1 };
	const int fd = tacho_path_open_for(&users, true, directory, rest, out_status);

	if (fd >= 0 || errno != EACCES)
		return fd;
	if (search->image->spec.language) {
		users = tacho_runtime_image_source(search->image, search->path).authors;
		return tacho_path_open_for(&users, true, directory, rest, out_status);
	}
	if (!search->known->has_authors)
		tacho_image_add_authors(search->image, &search->known->authors);
	search->known->has_authors = true;
	users = search->known->authors;
	return tacho_path_open_for(&users, true, directory, rest, out_status);
}

static int open_source(struct source_search *search, const char *directory, const char *rest,
		       struct stat *out_status)
{
	if (geteuid() == 0)
		return open_as_root(search, directory, rest, out_status);
	return tacho_path_open_for(&(struct tacho_users){ 0 }, false,
				   *directory || rest[0] == '/' ? directory : ".", rest,
				   out_status);
}

/* Java runs what was compiled, which may be older than a source that the process never read. */
static bool has_older_class(const char *path, struct timespec modified)
{
	static const char *const outputs[] = { ".", "target/classes", "build/classes/java/main",
					       "out", "bin" };
	const char *suffix = strrchr(path, '.');
	char full[PATH_MAX];
	struct stat status;
	bool any = false;

	for (size_t i = 0; suffix && i < TACHO_COUNT(outputs); i++) {
		if (snprintf(full, sizeof(full), "%s/%.*s.class", outputs[i], (int)(suffix - path),
			     path) >= PATH_MAX ||
		    stat(full, &status) != 0)
			continue;
		if (!tacho_time_is_later(modified, status.st_mtim))
			return false;
		any = true;
	}
	return any;
}

static enum source_state verify_loaded(const struct source_search *search, struct timespec modified,
				       bool named)
{
	const struct tacho_runtime_source loaded =
		tacho_runtime_image_source(search->image, search->path);

	if (loaded.size && loaded.size != search->text->length)
		return SOURCE_DIFFERENT;
	if (tacho_timespec_ns(modified) <= loaded.latest_ns &&
	    !(search->image->spec.language == TACHO_LANGUAGE_JAVA &&
	      has_older_class(search->path, modified)))
		return SOURCE_GOOD;
	return named ? SOURCE_UNVERIFIED : SOURCE_NEWER;
}

static enum source_state verify(struct source_search *search, struct timespec modified, bool named)
{
	if (search->image->spec.language)
		return verify_loaded(search, modified, named);

	const enum tacho_checksum_result checksum = tacho_image_compare_source(
		search->image, search->path,
		(struct tacho_bytes){ tacho_text_string(search->text), search->text->length });

	if (checksum != TACHO_CHECKSUM_ABSENT)
		return checksum == TACHO_CHECKSUM_EQUAL ? SOURCE_GOOD : SOURCE_DIFFERENT;
	if (!search->known->has_built)
		search->known->built = tacho_image_build_time(search->image);
	search->known->has_built = true;
	if (!search->known->built.tv_sec || !tacho_time_is_later(modified, search->known->built))
		return SOURCE_GOOD;
	return named ? SOURCE_UNVERIFIED : SOURCE_NEWER;
}

/* True if the search's text may be shown. */
static bool try_path(struct source_search *search, const char *directory, const char *rest)
{
	struct stat status;
	TACHO_AUTOCLOSE int fd = open_source(search, directory, rest, &status);
	enum source_state state = fd < 0 && errno == EACCES ? SOURCE_DENIED : SOURCE_MISSING;

	if (fd >= 0 && status.st_size <= MAX_FILE_BYTES) {
		TACHO_SCOPED(tacho_error) err = tacho_file_read_fd(fd, rest, search->text);

		if (!err && fstat(fd, &status) == 0)
			state = verify(search, status.st_mtim, *directory);
		search->is_private = !(status.st_mode & S_IROTH);
	}
	search->state = TACHO_MAX(search->state, state);
	if (state < SOURCE_UNVERIFIED)
		search->text->length = 0;
	return state >= SOURCE_UNVERIFIED;
}

/* What follows the first part of a path, or NULL. */
static const char *after_first_part(const char *path)
{
	const char *slash = strchr(path + strspn(path, "/"), '/');

	return slash ? slash + 1 : NULL;
}

static bool try_directory(struct source_search *search, const char *directory, const char *path)
{
	const char *equals = strchr(directory, '=');
	size_t old = equals ? (size_t)(equals - directory) : 0;

	if (old && strncmp(path, directory, old) == 0 && (path[old] == '/' || path[old - 1] == '/'))
		return try_path(search, equals + 1, path + old);
	for (; path; path = after_first_part(path))
		if (try_path(search, directory, path))
			return true;
	return false;
}

static bool try_prefix(struct source_search *search, const struct tacho_source_paths *source_paths,
		       const char *path)
{
	if (!source_paths->prefix || path[0] != '/')
		return false;
	for (unsigned i = 0; i < source_paths->prefix_strip && after_first_part(path); i++)
		path = after_first_part(path);
	return try_path(search, source_paths->prefix, path);
}

/* A class knows only its package and the name of its file. */
static bool try_source_roots(struct source_search *search, const char *path)
{
	static const char *const roots[] = { "src", "src/main/java", "src/main/kotlin",
					     "src/main/scala", "src/test/java" };
	char full[PATH_MAX];

	for (size_t i = 0;
	     search->image->spec.language == TACHO_LANGUAGE_JAVA && i < TACHO_COUNT(roots); i++)
		if (snprintf(full, sizeof(full), "%s/%s", roots[i], path) < PATH_MAX &&
		    try_path(search, "", full))
			return true;
	return false;
}

static bool find_file(struct source_search *search, const struct tacho_source_paths *source_paths,
		      const char *symfs, const char *path)
{
	tacho_vec_each(directory, &source_paths->directories)
		if (try_directory(search, *directory, path))
			return true;
	return try_prefix(search, source_paths, path) || (symfs && try_path(search, symfs, path)) ||
	       try_path(search, "", path) || try_source_roots(search, path);
}

/* As compilers count lines: a carriage return ends one too, unless a newline follows. */
static bool find_lines(struct source_file *file)
{
	const char *text = file->text.bytes;

	for (size_t at = 0, size = file->text.length; at < size; at++)
		if ((text[at] == '\n' ||
		     (text[at] == '\r' && at + 1 < size && text[at + 1] != '\n')) &&
		    !tacho_vec_push(&file->line_ends, at))
			return false;
	return tacho_vec_push(&file->line_ends, file->text.length);
}

static void warn(struct tacho_diagnostics *diagnostics, const struct source_search *search)
{
	const char *path = search->path, *image = search->image->name;

	if (search->image->spec.language &&
	    (search->state == SOURCE_NEWER || search->state == SOURCE_DIFFERENT)) {
		tacho_warn(
			diagnostics, TACHO_WARN_SOURCE_CHANGED, path,
			"record the program as it is now, or give --source-dir a directory "
			"with the source that it ran",
			"%s is not as it was when the program was compiled or started, so it is not shown",
			path);
		return;
	}
	switch (search->state) {
	case SOURCE_MISSING:
		tacho_warn(diagnostics, TACHO_WARN_SOURCE_MISSING, path,
			   "give its directory with --source-dir",
			   "cannot find source of %s, such as %s", image, path);
		break;
	case SOURCE_DENIED:
		tacho_warn(
			diagnostics, TACHO_WARN_SOURCE_MISSING, path,
			"give --source-dir a directory with a copy that all users can read",
			geteuid()
				? "the source of %s is not shown: cannot read %s: Permission denied"
				: "the source of %s is not shown: another user could have chosen "
				  "the path %s, and may not read that file",
			image, path);
		break;
	case SOURCE_NEWER:
		tacho_warn(diagnostics, TACHO_WARN_SOURCE_CHANGED, path,
			   "rebuild and record again, or give --source-dir a directory with the "
			   "source as it was built",
			   "%s is newer than %s, so it is not shown", path, image);
		break;
	case SOURCE_DIFFERENT:
		tacho_warn(diagnostics, TACHO_WARN_SOURCE_CHANGED, path,
			   "rebuild and record again, or give --source-dir a directory with the "
			   "source as it was built",
			   "%s has changed since %s was built, so it is not shown", path, image);
		break;
	case SOURCE_UNVERIFIED:
		tacho_warn(diagnostics, TACHO_WARN_SOURCE_CHANGED, path,
			   "check that it is the version that was built",
			   "the given copy of %s is newer than %s, so its lines may not match",
			   path, image);
		break;
	case SOURCE_GOOD:
		break;
	}
}

static bool load_file(struct tacho_sources *sources, const struct tacho_image *image,
		      const char *path, struct source_file *file)
{
	struct source_search search = {
		image,		tacho_table_get(&sources->images, &(uint64_t){ image->id }),
		path,		&file->text,
		SOURCE_MISSING, false
	};

	if (!search.known)
		return false;
	/* Such as "<frozen os>" and "node:fs". */
	if (image->spec.language && (path[0] == '<' || tacho_starts_with(path, "node:")))
		return find_lines(file);
	find_file(&search, &sources->source_paths, tacho_image_opts(image)->symfs, path);
	sources->read_private |= search.is_private && file->text.length;
	if (!(search.known->warned & 1U << search.state))
		warn(sources->diagnostics, &search);
	search.known->warned |= 1U << search.state;
	return !file->text.failed && find_lines(file);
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

bool tacho_sources_are_private(const struct tacho_sources *sources)
{
	return sources->read_private;
}

size_t tacho_sources_count_lines(struct tacho_sources *sources, const struct tacho_image *image,
				 const char *path)
{
	const struct source_file *file = get_file(sources, image, path);

	if (!file || !file->text.length)
		return 0;
	return file->line_ends.count - (file->text.bytes[file->text.length - 1] == '\n');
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
	if (!line || line > file->line_ends.count || !file->text.length)
		return NULL;

	const char *text = file->text.bytes;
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

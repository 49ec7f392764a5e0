#include "format/input_files.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "format/archive.h"
#include "format/folded.h"
#include "format/input.h"

#define TIMESTAMP_DIGITS 16
#define FIRST_LINES_BYTES 4096

/* From the least to the most wanted. */
enum content {
	OTHER,
	FOLDED,
	RECORDING,
};

void tacho_input_list_fini(struct tacho_input_list *list)
{
	tacho_vec_fini(&list->paths);
	tacho_arena_fini(&list->arena);
}

static bool is_named_as_recording(const char *path)
{
	const char *name = basename(path);

	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		if (strspn(dot + 1, "0123456789") == TIMESTAMP_DIGITS)
			return true;
	return strstr(name, ".data");
}

/* A recording that cannot be opened still counts, so that it is reported and not passed over. */
static enum content content_of(const char *path)
{
	TACHO_SCOPED(tacho_input) input = NULL;
	const unsigned char *start = NULL;
	struct stat status;
	size_t size = 0;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return OTHER;

	TACHO_SCOPED(tacho_error) err = tacho_input_open(path, &input);
	if (!err)
		err = tacho_input_peek(input, FIRST_LINES_BYTES, &start, &size);
	if (err)
		return is_named_as_recording(path) ? RECORDING : OTHER;
	if (input->format == TACHO_INPUT_TEXT)
		return tacho_folded_is_likely((const char *)start, size, size < FIRST_LINES_BYTES)
			       ? FOLDED
			       : OTHER;
	if (input->format == TACHO_INPUT_ARCHIVE)
		return tacho_archive_is_likely(start) ? RECORDING : OTHER;
	return input->format == TACHO_INPUT_RECORDING && size ? RECORDING : OTHER;
}

/* Whether it is a backup, or a compressed copy or an archive of a file beside it. */
static bool is_copy(const char *path)
{
	static const char *const suffixes[] = { ".gz", ".xz", ".zst", ".tar" };
	char stem[PATH_MAX];

	snprintf(stem, sizeof(stem), "%s", path);
	for (size_t i = 0; i < TACHO_COUNT(suffixes); i++) {
		if (!tacho_ends_with(stem, suffixes[i]))
			continue;
		stem[strlen(stem) - strlen(suffixes[i])] = '\0';
		if (content_of(stem) != OTHER)
			return true;
	}
	return tacho_ends_with(stem, TACHO_OLD_SUFFIX) ||
	       tacho_ends_with(stem, TACHO_UNREPAIRED_SUFFIX);
}

static bool has_file(const char *directory, const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_threads_directory(const char *path)
{
	return has_file(path, "data") && has_file(path, "data.0");
}

static bool add_entry(struct tacho_input_list *list, size_t first, const char *directory,
		      const char *name, enum content *best)
{
	const char *path = tacho_arena_printf(&list->arena, "%s%s%s", directory,
					      tacho_ends_with(directory, "/") ? "" : "/", name);
	if (!path)
		return false;

	const enum content content = is_threads_directory(path) ? RECORDING : content_of(path);
	if (content == OTHER || content < *best || is_copy(path))
		return true;
	if (content > *best)
		list->paths.count = first;
	*best = content;
	return tacho_vec_push(&list->paths, path);
}

static struct tacho_error *add_directory(struct tacho_input_list *list, const char *directory)
{
	TACHO_AUTOFREE struct dirent **entries = NULL;
	const int count = scandir(directory, &entries, NULL, versionsort);
	const size_t first = list->paths.count;
	enum content best = OTHER;
	bool added = true;

	if (count < 0)
		return tacho_error_os(errno, "cannot list %s", directory);
	for (int i = 0; i < count; i++) {
		if (added && entries[i]->d_name[0] != '.')
			added = add_entry(list, first, directory, entries[i]->d_name, &best);
		free(entries[i]);
	}
	return added ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_input_list_add(struct tacho_input_list *list, const char *path)
{
	const size_t first = list->paths.count;
	struct stat status;

	if (strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
	    !is_threads_directory(path) && access(path, R_OK | X_OK) == 0) {
		TACHO_TRY(add_directory(list, path));
		/* 'perf record --kcore' makes a directory with only a header file. */
		if (list->paths.count > first + has_file(path, "data"))
			return NULL;
		list->paths.count = first;
	}
	return tacho_vec_push(&list->paths, path) ? NULL : tacho_error_no_memory();
}

bool tacho_is_input(const char *path)
{
	TACHO_LOCAL(tacho_input_list) list = { 0 };
	struct stat status;

	if (stat(path, &status) != 0)
		return false;
	if (!S_ISDIR(status.st_mode))
		return S_ISFIFO(status.st_mode) || content_of(path) != OTHER ||
		       is_named_as_recording(path);
	tacho_error_free(add_directory(&list, path));
	return list.paths.count;
}

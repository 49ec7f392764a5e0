#include "binary/locate/perf_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/output_file.h"

#define LINKS "/.build-id"

static const char *chosen_directory(void)
{
	const char *path = secure_getenv(TACHO_BUILD_ID_DIR_VARIABLE);

	return path && path[0] == '/' ? path : NULL;
}

bool tacho_perf_cache_is_chosen(void)
{
	return chosen_directory();
}

bool tacho_perf_cache_directory(struct tacho_text *out)
{
	const char *chosen = chosen_directory(), *home = secure_getenv("HOME");

	if (!chosen && !(home && *home))
		return false;
	tacho_text_printf(out, "%s%s", chosen ? chosen : home, chosen ? "" : "/.debug");
	return !out->failed;
}

static bool link_path(const struct tacho_build_id *id, struct tacho_text *out)
{
	char name[TACHO_BUILD_ID_TEXT];

	if (!*tacho_build_id_text(id, name) || !tacho_perf_cache_directory(out))
		return false;
	tacho_text_printf(out, LINKS "/%.2s/%s", name, name + 2);
	return !out->failed;
}

bool tacho_perf_cache_has(const struct tacho_build_id *id)
{
	static const char *const names[] = { "elf", "vdso", "kallsyms" };
	TACHO_LOCAL(tacho_text) path = { 0 };

	if (!link_path(id, &path))
		return false;
	for (size_t i = 0, length = path.length; i < TACHO_COUNT(names); i++) {
		path.length = length;
		tacho_text_printf(&path, "/%s", names[i]);
		if (access(tacho_text_string(&path), R_OK) == 0)
			return true;
	}
	return false;
}

/* Another user's directory may be full of links, which root must not follow. */
static struct tacho_error *check_writable(void)
{
	TACHO_LOCAL(tacho_text) path = { 0 };
	struct stat status = { 0 };
	char *slash;

	if (!tacho_perf_cache_directory(&path))
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "set HOME, or give --buildid-dir",
				       "there is no directory for the build-id cache");
	while (stat(tacho_text_string(&path), &status) != 0 && (slash = strrchr(path.bytes, '/')))
		path.length = (size_t)(slash - path.bytes);
	if (geteuid() == 0 && status.st_uid != 0)
		return tacho_error_new(TACHO_ERR_DENIED,
				       "run it as that user, or choose another with --buildid-dir",
				       "root does not change a build-id cache in %s, which belongs "
				       "to another user",
				       path.bytes);
	return NULL;
}

/* The real path of an id's copies; NULL unless the link leads where it should, inside the cache. */
static char *resolve_entry(const struct tacho_build_id *id, size_t *out_root_length)
{
	TACHO_LOCAL(tacho_text) directory = { 0 };
	TACHO_LOCAL(tacho_text) link = { 0 };
	char name[TACHO_BUILD_ID_TEXT];

	if (!tacho_perf_cache_directory(&directory) || !link_path(id, &link))
		return NULL;

	TACHO_AUTOFREE char *root = realpath(tacho_text_string(&directory), NULL);
	TACHO_AUTOFREE char *entry = realpath(tacho_text_string(&link), NULL);
	if (!root || !entry || !tacho_starts_with(entry, root) || entry[strlen(root)] != '/' ||
	    !tacho_starts_with(basename(entry), tacho_build_id_text(id, name)))
		return NULL;
	*out_root_length = strlen(root);
	return TACHO_STEAL(entry);
}

static struct tacho_error *make_entry(const struct tacho_perf_cache_file *file, const char *link)
{
	TACHO_LOCAL(tacho_text) target = { 0 };
	TACHO_LOCAL(tacho_text) inside = { 0 };
	char name[TACHO_BUILD_ID_TEXT];

	tacho_text_printf(&target, "../../%s/%s", file->path + (file->path[0] == '/'),
			  tacho_build_id_text(file->id, name));
	tacho_perf_cache_directory(&inside);
	tacho_text_printf(&inside, "%s/", tacho_text_string(&target) + strlen("../.."));
	TACHO_TRY(tacho_text_check(&target));
	TACHO_TRY(tacho_text_check(&inside));
	if (strstr(target.bytes + strlen("../.."), "/../"))
		return tacho_error_new(TACHO_ERR_INVALID, NULL,
				       "%s is not a canonical path, so it cannot be cached",
				       file->path);
	tacho_make_directories(tacho_text_string(&inside));
	tacho_make_directories(link);
	unlink(link);
	if (access(inside.bytes, W_OK) != 0 ||
	    (symlink(target.bytes, link) != 0 && errno != EEXIST))
		return tacho_error_os(errno, "cannot make %s", inside.bytes);
	return NULL;
}

struct tacho_error *tacho_perf_cache_add(const struct tacho_perf_cache_file *file)
{
	TACHO_LOCAL(tacho_text) path = { 0 };
	TACHO_LOCAL(tacho_draft) draft = { 0 };
	size_t root_length;

	TACHO_TRY(check_writable());
	if (!link_path(file->id, &path))
		return tacho_text_check(&path);

	TACHO_AUTOFREE char *entry = resolve_entry(file->id, &root_length);
	if (!entry)
		TACHO_TRY(make_entry(file, tacho_text_string(&path)));
	tacho_text_add(&path, file->is_debug_file		       ? "/debug"
			      : tacho_starts_with(file->path, "[vdso") ? "/vdso"
								       : "/elf");
	TACHO_TRY(tacho_text_check(&path));

	const char *name = tacho_text_string(&path);
	if (!file->replaces &&
	    (access(name, F_OK) == 0 || (file->copy && link(file->copy, name) == 0)))
		return NULL;
	TACHO_TRY(tacho_draft_init(&draft, name, 0600));
	TACHO_TRY(tacho_file_write(draft.fd, file->bytes.data, file->bytes.size, name));
	return tacho_draft_publish(&draft);
}

/* Before Linux 4.8, perf made an entry a file. */
static struct tacho_error *remove_entry(char *entry, size_t root_length)
{
	DIR *directory = opendir(entry);

	for (const struct dirent *found; directory && (found = readdir(directory));)
		unlinkat(dirfd(directory), found->d_name, 0);
	if (directory)
		closedir(directory);
	if (remove(entry) != 0 && errno != ENOENT)
		return tacho_error_os(errno, "cannot remove %s", entry);
	do
		*strrchr(entry, '/') = '\0';
	while (strlen(entry) > root_length && rmdir(entry) == 0);
	return NULL;
}

struct tacho_error *tacho_perf_cache_remove(const struct tacho_build_id *id)
{
	TACHO_LOCAL(tacho_text) link = { 0 };
	struct stat status;
	size_t root_length;

	if (!link_path(id, &link) || lstat(tacho_text_string(&link), &status) != 0)
		return tacho_text_check(&link);
	TACHO_TRY(check_writable());

	TACHO_AUTOFREE char *entry = resolve_entry(id, &root_length);
	if (entry)
		TACHO_TRY(remove_entry(entry, root_length));
	if (S_ISLNK(status.st_mode) && unlink(link.bytes) != 0 && errno != ENOENT)
		return tacho_error_os(errno, "cannot remove %s", link.bytes);
	return NULL;
}

static struct tacho_error *visit_link(unsigned first_byte, const char *rest,
				      tacho_cache_visitor *visit, void *context)
{
	char name[2 + NAME_MAX + 1];
	struct tacho_build_id id;
	size_t root_length;

	snprintf(name, sizeof(name), "%02x%s", first_byte, rest);

	const char *end = tacho_build_id_parse(name, &id);
	TACHO_AUTOFREE char *entry = id.size && !*end ? resolve_entry(&id, &root_length) : NULL;
	if (!entry)
		return NULL;
	*strrchr(entry, '/') = '\0';

	const char *path = entry + root_length;
	return visit(context, &id, path + tacho_starts_with(path, "/["));
}

struct tacho_error *tacho_perf_cache_each(tacho_cache_visitor *visit, void *context)
{
	struct tacho_error *err = NULL;

	for (unsigned first_byte = 0; first_byte <= UINT8_MAX && !err; first_byte++) {
		TACHO_LOCAL(tacho_text) path = { 0 };

		if (!tacho_perf_cache_directory(&path))
			return tacho_text_check(&path);
		tacho_text_printf(&path, LINKS "/%02x", first_byte);

		DIR *directory = opendir(tacho_text_string(&path));
		if (!directory && errno != ENOENT)
			return tacho_error_os(errno, "cannot list %s", tacho_text_string(&path));
		if (!directory)
			continue;
		for (const struct dirent *found; !err && (found = readdir(directory));)
			err = visit_link(first_byte, found->d_name, visit, context);
		closedir(directory);
	}
	return err;
}

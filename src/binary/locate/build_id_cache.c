#include "binary/locate/build_id_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/file.h"
#include "base/output_file.h"
#include "binary/build_id.h"
#include "binary/content_id.h"
#include "binary/image_state.h"
#include "binary/kernel/stored_symtab.h"
#include "binary/locate/snapshot.h"

#define SIZE_VARIABLE "TACHO_CACHE_MIB"
#define PATH_SUFFIX "path"
#define DEFAULT_MEBIBYTES 2048
/* Measuring the directory takes long, so it is done once for each such part of it that is added. */
#define MEASURED_PARTS 64

struct build_id_cache_entry {
	struct timespec used;
	uint64_t size;
	char name[96];
};

/* sudo may leave root another user's environment, whose cache root must neither trust nor spoil. */
static const char *own_directory(const char *variable)
{
	const char *path = secure_getenv(variable);
	struct stat status;

	if (!path || path[0] != '/')
		return NULL;
	return geteuid() == 0 && stat(path, &status) == 0 && status.st_uid != 0 ? NULL : path;
}

bool tacho_cache_directory(struct tacho_text *out)
{
	const char *chosen = own_directory(TACHO_BUILD_ID_DIR_VARIABLE);

	if (chosen) {
		tacho_text_printf(out, "%s/.tacho", chosen);
		return !out->failed;
	}

	const char *cache = own_directory("XDG_CACHE_HOME"),
		   *home = cache ? NULL : own_directory("HOME");
	struct passwd user, *found;
	char strings[4096];

	if (!cache && !home && !getpwuid_r(geteuid(), &user, strings, sizeof(strings), &found) &&
	    found)
		home = user.pw_dir;
	if (cache || home)
		tacho_text_printf(out, "%s%s/tacho/images", cache ? cache : home,
				  cache ? "" : "/.cache");
	return (cache || home) && !out->failed;
}

static uint64_t max_bytes(void)
{
	const char *setting = secure_getenv(SIZE_VARIABLE);
	char *end;
	uint64_t mebibytes = setting ? strtoull(setting, &end, 10) : 0;

	if (!setting || end == setting || *end)
		mebibytes = DEFAULT_MEBIBYTES;
	return TACHO_MIN(mebibytes, UINT32_MAX) << 20;
}

static bool entry_path(const struct tacho_build_id *id, const char *suffix, struct tacho_text *out)
{
	char name[TACHO_BUILD_ID_TEXT];

	if (!tacho_cache_directory(out))
		return false;
	tacho_text_printf(out, "/%s.%s", tacho_build_id_text(id, name), suffix);
	return !out->failed;
}

bool tacho_cache_touch(const struct tacho_build_id *id, const char *suffix, size_t size)
{
	TACHO_LOCAL(tacho_text) path = { 0 };
	struct stat status;

	/* A smaller file with the same build-id is a stripped one. */
	if (!entry_path(id, suffix, &path) || stat(tacho_text_string(&path), &status) != 0 ||
	    (size_t)status.st_size < size)
		return false;
	utimensat(AT_FDCWD, path.bytes, NULL, 0);
	return true;
}

static int by_age(const void *a, const void *b)
{
	const struct timespec *left = &((const struct build_id_cache_entry *)a)->used;
	const struct timespec *right = &((const struct build_id_cache_entry *)b)->used;

	return left->tv_sec != right->tv_sec ? TACHO_CMP(left->tv_sec, right->tv_sec)
					     : TACHO_CMP(left->tv_nsec, right->tv_nsec);
}

/* Another process may be doing the same, or reading what is removed; neither does harm. */
static void shrink(const char *path, uint64_t size)
{
	DIR *directory = opendir(path);
	TACHO_LOCAL_VEC(struct build_id_cache_entry) entries = { 0 };
	uint64_t total = 0;
	struct stat status;

	if (!directory)
		return;
	for (const struct dirent *found; (found = readdir(directory));) {
		if (fstatat(dirfd(directory), found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    !S_ISREG(status.st_mode))
			continue;

		struct build_id_cache_entry entry = { .used = status.st_mtim,
						      .size = (uint64_t)status.st_size };
		if (memccpy(entry.name, found->d_name, '\0', sizeof(entry.name)) &&
		    tacho_vec_push(&entries, entry))
			total += entry.size;
	}
	tacho_vec_sort(&entries, by_age);
	for (size_t i = 0; i < entries.count && total > size; i++) {
		unlinkat(dirfd(directory), entries.items[i].name, 0);
		total -= entries.items[i].size;
	}
	closedir(directory);
}

static bool is_copy_of(const struct tacho_draft *draft, const struct tacho_build_id *id,
		       const struct tacho_symbol_file *file)
{
	/* A DWARF package, and the debug file of a program without a build-id, have no id. */
	return strcmp(file->suffix, "dwp") == 0 ||
	       (tacho_identity_is_of_content(id) && strcmp(file->suffix, "elf") != 0) ||
	       tacho_file_has_identity(draft->fd, id);
}

static struct tacho_error *write_entry(const char *path, const struct tacho_build_id *id,
				       const struct tacho_symbol_file *file)
{
	TACHO_LOCAL(tacho_draft) draft = { 0 };
	struct stat status;

	/* A link or device that is there must not be written through. */
	if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
		unlink(path);
	TACHO_TRY(tacho_draft_init(&draft, path, 0600));

	const bool is_copied = tacho_copy_mapped(draft.fd, file->bytes, file->size);
	if (!is_copied && errno != EFAULT)
		return tacho_error_os(errno, "cannot write %s", path);

	/* A copy must not be trusted more than its original. */
	if (file->owner != geteuid() && file->owner != 0 && fchown(draft.fd, file->owner, -1) != 0)
		return NULL;
	if (!is_copied || (file->elf_path && !file->own_id && !is_copy_of(&draft, id, file)))
		return tacho_error_new(TACHO_ERR_FORMAT, "record again",
				       "%s was overwritten before it could be copied to the cache",
				       file->elf_path ? file->elf_path : file->suffix);
	return tacho_draft_publish(&draft);
}

bool tacho_cache_takes(size_t size)
{
	return size <= max_bytes() / 2;
}

struct tacho_error *tacho_cache_store(struct tacho_images *images, const struct tacho_build_id *id,
				      const struct tacho_symbol_file *file)
{
	TACHO_LOCAL(tacho_text) path = { 0 };
	const uint64_t limit = max_bytes(), part = limit / MEASURED_PARTS;

	if (!tacho_cache_takes(file->size) || !entry_path(id, file->suffix, &path))
		return NULL;
	tacho_text_string(&path);
	tacho_make_directories(path.bytes);

	struct tacho_error *err = write_entry(path.bytes, id, file);
	*strrchr(path.bytes, '/') = '\0';
	if (atomic_fetch_sub(&images->cache_room, (int64_t)file->size) <= (int64_t)file->size) {
		images->cache_room = (int64_t)part;
		shrink(path.bytes, limit - part);
	}
	if (!err || tacho_error_code(err) == TACHO_ERR_FORMAT)
		return err;

	int errnum = tacho_error_errno(err);
	tacho_error_free(err);
	return tacho_error_advise(
		tacho_error_os(errnum, "cannot cache the profiled files in %s", path.bytes),
		"set XDG_CACHE_HOME to a writable directory with free space, or set " SIZE_VARIABLE
		"=0");
}

struct tacho_error *tacho_cache_keep(struct tacho_images *images, const struct tacho_build_id *id,
				     const struct tacho_symbol_file *file, const char *path)
{
	TACHO_LOCAL(tacho_text) copy = { 0 };
	const bool is_code = strcmp(file->suffix, "elf") == 0,
		   is_debug_file = strcmp(file->suffix, "debug") == 0;

	if (file->replaces || !tacho_cache_touch(id, file->suffix, file->size))
		TACHO_TRY(tacho_cache_store(images, id, file));
	if (file->own_id || tacho_identity_is_of_content(id) || !tacho_cache_takes(file->size))
		return NULL;
	if ((is_code || strcmp(file->suffix, TACHO_STORED_SUFFIX) == 0) &&
	    !tacho_cache_touch(id, PATH_SUFFIX, 1))
		TACHO_TRY(tacho_cache_store(images, id,
					    &(struct tacho_symbol_file){ PATH_SUFFIX, path,
									 strlen(path),
									 .owner = geteuid() }));
	if (!tacho_perf_cache_is_chosen() || !(is_code || is_debug_file) ||
	    !entry_path(id, file->suffix, &copy))
		return NULL;
	return tacho_perf_cache_add(
		&(struct tacho_perf_cache_file){ id,
						 path,
						 is_debug_file,
						 { file->bytes, file->size },
						 .copy = tacho_text_string(&copy) });
}

bool tacho_cache_has(const struct tacho_build_id *id)
{
	return tacho_cache_touch(id, "elf", 1) || tacho_cache_touch(id, TACHO_STORED_SUFFIX, 1);
}

typedef struct tacho_error *entry_visitor(void *context, const struct tacho_build_id *id,
					  const char *suffix);

static struct tacho_error *each_entry(entry_visitor *visit, void *context)
{
	TACHO_LOCAL(tacho_text) path = { 0 };
	struct tacho_error *err = NULL;

	if (!tacho_cache_directory(&path))
		return tacho_text_check(&path);

	DIR *directory = opendir(tacho_text_string(&path));
	if (!directory)
		return errno == ENOENT ? NULL : tacho_error_os(errno, "cannot list %s", path.bytes);
	for (const struct dirent *found; !err && (found = readdir(directory));) {
		struct tacho_build_id id;
		const char *end = tacho_build_id_parse(found->d_name, &id);

		if (id.size && *end == '.')
			err = visit(context, &id, end + 1);
	}
	closedir(directory);
	return err;
}

struct cache_visit {
	tacho_cache_visitor *visit;
	void *context;
};

static struct tacho_error *visit_original(void *context, const struct tacho_build_id *id,
					  const char *suffix)
{
	const struct cache_visit *with = context;
	TACHO_LOCAL(tacho_text) note = { 0 };
	TACHO_LOCAL(tacho_text) path = { 0 };

	if (tacho_identity_is_of_content(id) ||
	    (strcmp(suffix, "elf") != 0 && strcmp(suffix, TACHO_STORED_SUFFIX) != 0))
		return NULL;
	if (entry_path(id, PATH_SUFFIX, &note))
		tacho_error_free(tacho_file_read(tacho_text_string(&note), &path));
	if (!path.length && !entry_path(id, suffix, &path))
		return tacho_error_no_memory();
	return with->visit(with->context, id, tacho_text_string(&path));
}

struct tacho_error *tacho_cache_each(tacho_cache_visitor *visit, void *context)
{
	return each_entry(visit_original, &(struct cache_visit){ visit, context });
}

static struct tacho_error *remove_if_wanted(void *wanted, const struct tacho_build_id *id,
					    const char *suffix)
{
	TACHO_LOCAL(tacho_text) path = { 0 };

	if ((wanted && !tacho_build_id_equal(wanted, id)) || !entry_path(id, suffix, &path) ||
	    unlink(tacho_text_string(&path)) == 0 || errno == ENOENT)
		return tacho_text_check(&path);
	return tacho_error_os(errno, "cannot remove %s", path.bytes);
}

struct tacho_error *tacho_cache_remove(const struct tacho_build_id *id)
{
	return each_entry(remove_if_wanted, (void *)id);
}

void tacho_cache_move(const struct tacho_build_id *id, const char *suffix, const char *new_suffix)
{
	TACHO_LOCAL(tacho_text) path = { 0 };
	TACHO_LOCAL(tacho_text) new_path = { 0 };

	if (!entry_path(id, suffix, &path))
		return;
	if (!new_suffix)
		unlink(tacho_text_string(&path));
	else if (entry_path(id, new_suffix, &new_path))
		rename(tacho_text_string(&path), tacho_text_string(&new_path));
}

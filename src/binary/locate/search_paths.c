#include "binary/locate/search_paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/mapped.h"
#include "binary/image_state.h"
#include "binary/locate/build_id_cache.h"
#include "binary/locate/perf_cache.h"
#include "binary/locate/zipped.h"
#include "format/archive.h"
#include "kernel/proc.h"

char *tacho_image_archive_name(const struct tacho_image *image, char out[TACHO_BUILD_ID_TEXT])
{
	const struct tacho_build_id identity = tacho_image_identity(image);
	const struct tacho_image_spec *spec = &image->spec;
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	if (identity.size)
		return tacho_build_id_text(&identity, out);

	/* FNV-1a, which unlike the hash table's function must never change. */
	for (const char *c = spec->path; *c; c++)
		hash = (hash ^ (unsigned char)*c) * UINT64_C(0x100000001b3);
	snprintf(out, TACHO_BUILD_ID_TEXT, "%016" PRIx64 "-%" PRIx64 "-%04x", hash, spec->inode,
		 (uint16_t)(spec->life ? spec->life->ordinal : spec->generation));
	return out;
}

static bool add_present(struct tacho_text *out, const char *value)
{
	if (value)
		tacho_text_add(out, value);
	return value && *value;
}

static bool add_path_part(struct tacho_text *out, const struct tacho_search_keys *keys, char field)
{
	const char *path = keys->image->spec.path, *base = tacho_path_base(path);
	const char *start = field == 'F' ? base : path, *end = path + strlen(path);

	if (path[0] != '/')
		return false;
	/* Only an id can show that a file at the same path is the one that was deleted. */
	if ((keys->build_id.size || keys->image->spec.stamped) &&
	    tacho_ends_with(base, TACHO_DELETED))
		end -= strlen(TACHO_DELETED);
	tacho_text_append(out, start, (size_t)((field == 'D' ? base - 1 : end) - start));
	return true;
}

static bool add_field(struct tacho_text *out, const struct tacho_search_keys *keys, char field)
{
	const struct tacho_images *set = keys->image->state->set;
	const struct tacho_build_id identity =
		keys->build_id.size ? keys->build_id : tacho_image_identity(keys->image);
	char name[TACHO_BUILD_ID_TEXT];

	switch (field) {
	case 'R':
		return !set->end.tv_sec && set->host == TACHO_HOST_THIS &&
		       keys->image->spec.pid > 0;
	case 'S':
		add_present(out, set->opts.symfs);
		return true;
	case 'L':
		return add_present(out, keys->debug_link);
	case 'M':
		return add_present(out, keys->module_path);
	case 'N':
		if (keys->image->name[0] != '[')
			return false;
		tacho_text_append(out, keys->image->name + 1, strcspn(keys->image->name + 1, "]/"));
		return true;
	case 'V':
		return add_present(out, set->os_release);
	case 'H':
		return tacho_perf_cache_directory(out);
	case 'K':
		return add_present(out, set->opts.vmlinux);
	case 'I':
		if (!*tacho_build_id_text(&keys->build_id, name))
			return false;
		tacho_text_printf(out, "%.2s/%s", name, name + 2);
		return true;
	case 'C':
		return tacho_cache_directory(out) && add_present(out, "/") &&
		       add_present(out, tacho_build_id_text(&identity, name));
	case 'A':
		return set->archive && add_present(out, TACHO_ARCHIVE_IMAGES) &&
		       add_present(out, tacho_build_id_text(&keys->build_id, name));
	case 'B':
		return set->archive && add_present(out, TACHO_ARCHIVE_IMAGES) &&
		       add_present(out, tacho_image_archive_name(keys->image, name));
	default:
		return add_path_part(out, keys, field);
	}
}

static bool expand(const struct tacho_search_keys *keys, const char *pattern, char out[PATH_MAX])
{
	TACHO_LOCAL(tacho_text) path = { 0 };

	for (; *pattern; pattern++) {
		if (*pattern != '%')
			tacho_text_char(&path, *pattern);
		else if (!add_field(&path, keys, *++pattern))
			return false;
	}
	return !path.failed && snprintf(out, PATH_MAX, "%s", tacho_text_string(&path)) < PATH_MAX;
}

static struct tacho_error *extract(const struct tacho_image *image, const char *member, int *out_fd,
				   struct stat *out_status)
{
	struct tacho_error *err = tacho_archive_extract(image->state->set->archive, member, out_fd);

	if (!err)
		fstat(*out_fd, out_status);
	else if (tacho_error_code(err) != TACHO_ERR_NOT_FOUND)
		tacho_warn(tacho_image_opts(image)->diagnostics, TACHO_WARN_DAMAGED_INPUT, member,
			   tacho_error_remedy(err), "%s", tacho_error_cause(err));
	return err;
}

static struct tacho_error *open_file_or_member(const char *path, int *out_fd,
					       struct stat *out_status)
{
	struct tacho_error *err = tacho_file_open(path, out_fd, out_status);
	char zip[PATH_MAX];
	const char *member = err ? tacho_zipped_split(path, zip) : NULL;

	if (!member)
		return err;
	tacho_error_free(err);
	TACHO_TRY(tacho_file_open(zip, out_fd, out_status));
	*out_fd = tacho_zipped_open(*out_fd, member);
	return *out_fd >= 0 && fstat(*out_fd, out_status) == 0 ? NULL
							       : tacho_error_os(ENOENT, "%s", path);
}

struct tacho_error *tacho_search_open(const struct tacho_search_keys *keys, const char *pattern,
				      char out_path[PATH_MAX], int *out_fd, struct stat *out_status)
{
	if (!expand(keys, pattern, out_path))
		return tacho_error_os(ENOENT, "%s", pattern);
	if (tacho_starts_with(pattern, "%A") || tacho_starts_with(pattern, "%B"))
		return extract(keys->image, out_path, out_fd, out_status);
	if (tacho_starts_with(pattern, "%R")) {
		*out_fd = tacho_proc_open_file(keys->image->spec.pid, out_path);
		return *out_fd >= 0 && fstat(*out_fd, out_status) == 0
			       ? NULL
			       : tacho_error_os(ENOENT, "%s", out_path);
	}
	TACHO_TRY(open_file_or_member(out_path, out_fd, out_status));

	/* The cache evicts what has gone unused for longest. */
	if (tacho_starts_with(pattern, "%C"))
		futimens(*out_fd, NULL);
	return NULL;
}

bool tacho_search_map(const struct tacho_search_keys *keys, const char *pattern,
		      struct tacho_mapped *out, uid_t *out_owner)
{
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status = { 0 };
	char path[PATH_MAX];
	TACHO_SCOPED(tacho_error) err = tacho_search_open(keys, pattern, path, &fd, &status);

	if (!err)
		err = tacho_mapped_init(out, fd, (size_t)status.st_size, path);
	*out_owner = status.st_uid;
	return !err;
}

#include "binary/provenance.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/mapped.h"
#include "binary/dwarf/dwarf.h"
#include "binary/image_state.h"
#include "binary/jit/jit.h"
#include "binary/locate/search_paths.h"

#define IN_ARCHIVE "%B." TACHO_PROVENANCE_SUFFIX
#define IN_CACHE "%C." TACHO_PROVENANCE_SUFFIX
#define SYSTEM_DEBUG_FILES "/usr/lib/debug/"

/* Stored as one line: "SECONDS NANOSECONDS UID". */
struct provenance {
	struct timespec built;
	uid_t author;
};

static bool map_copy(const struct tacho_image *image, const char *pattern, struct tacho_mapped *out)
{
	uid_t owner;

	return tacho_search_map(
		&(struct tacho_search_keys){ .image = image,
					     .build_id = tacho_image_build_id(image) },
		pattern, out, &owner);
}

static bool read_stored(const struct tacho_image *image, const char *pattern,
			struct provenance *out)
{
	TACHO_LOCAL(tacho_mapped) file = { 0 };
	char line[64] = "", *at = line;

	if (!map_copy(image, pattern, &file) || !file.size || file.size >= sizeof(line))
		return false;
	memcpy(line, file.bytes, file.size);
	out->built.tv_sec = (time_t)strtoll(at, &at, 10);
	out->built.tv_nsec = strtol(at, &at, 10);
	out->author = (uid_t)strtoul(at, &at, 10);
	return *at == '\n';
}

/* Reproducible builds set times to 0 or 1, and a file written after the recording is a copy. */
static bool is_plausible(const struct tacho_image *image, struct timespec time)
{
	const struct timespec end = image->state->set->end;

	return time.tv_sec > 1 && (!end.tv_sec || !tacho_time_is_later(time, end));
}

static bool time_of_original(const struct tacho_image *image, const char *pattern,
			     struct timespec *out)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	const struct tacho_search_keys keys = { .image = image };
	TACHO_AUTOCLOSE int fd = -1;
	char path[PATH_MAX];
	struct stat status;

	if (!files || !files->runtime)
		return false;

	TACHO_SCOPED(tacho_error) err = tacho_search_open(&keys, pattern, path, &fd, &status);
	if (err)
		return false;
	tacho_image_lock(image);

	const struct tacho_build_id used = tacho_build_id_of_elf(files->runtime);
	tacho_image_unlock(image);

	const struct tacho_build_id found = tacho_build_id_of_fd(fd);
	*out = status.st_mtim;
	return used.size ? tacho_build_id_equal(&used, &found)
			 : strcmp(path, files->runtime_path) == 0;
}

struct timespec tacho_image_build_time(const struct tacho_image *image)
{
	static const char *const originals[] = { "%K", "%S%P" }, *const copies[] = { IN_ARCHIVE,
										     IN_CACHE };
	struct provenance found;

	if (image->spec.kind == TACHO_IMAGE_ELF && image->state->held.data &&
	    is_plausible(image, image->state->held_mtime))
		return image->state->held_mtime;
	for (size_t i = 0; i < TACHO_COUNT(originals); i++)
		if (time_of_original(image, originals[i], &found.built) &&
		    is_plausible(image, found.built))
			return found.built;
	for (size_t i = 0; i < TACHO_COUNT(copies); i++)
		if (read_stored(image, copies[i], &found) && is_plausible(image, found.built))
			return found.built;
	return image->state->set->end;
}

static bool has_content(const struct tacho_mapped *file, struct tacho_bytes content)
{
	return file->size == content.size && content.size &&
	       memcmp(file->bytes, content.data, content.size) == 0;
}

/* Anyone can forge a build-id, or mount a file at any path of a container: compare the bytes. */
static bool add_local_authors(const char *path, struct tacho_bytes content,
			      struct tacho_users *users)
{
	struct tacho_users found = *users;
	struct stat status;
	TACHO_LOCAL(tacho_mapped) file = { 0 };
	TACHO_AUTOCLOSE int fd = path ? tacho_path_open_for(&found, false, "", path, &status) : -1;

	if (fd < 0)
		return false;
	tacho_error_free(tacho_mapped_init(&file, fd, (size_t)status.st_size, path));
	if (!has_content(&file, content))
		return false;
	tacho_users_add(&found, status.st_mode & S_IWOTH ? TACHO_ANY_USER : status.st_uid);
	*users = found;
	return true;
}

static bool add_cached_author(const struct tacho_image *image, const char *pattern,
			      struct tacho_bytes content, struct tacho_users *users)
{
	TACHO_LOCAL(tacho_mapped) file = { 0 };
	struct provenance stored;

	if (!read_stored(image, IN_CACHE, &stored) || !map_copy(image, pattern, &file) ||
	    !has_content(&file, content))
		return false;
	tacho_users_add(users, stored.author);
	return true;
}

/* The owner of a file in a cache, or under --symfs, is only whoever copied it. */
static bool is_original(const struct tacho_image *image, const char *path)
{
	const char *own = image->spec.path, *vmlinux = tacho_image_opts(image)->vmlinux;
	const size_t length = (size_t)(tacho_path_base(own) - own);

	if (tacho_starts_with(path, SYSTEM_DEBUG_FILES))
		return true;
	if (image->spec.kind == TACHO_IMAGE_KERNEL)
		return (vmlinux && strcmp(path, vmlinux) == 0) ||
		       tacho_starts_with(path, "/boot/") ||
		       tacho_starts_with(path, "/lib/modules/");
	if (strncmp(path, own, length) != 0)
		return false;
	path += length;
	return !strchr(tacho_starts_with(path, ".debug/") ? path + strlen(".debug/") : path, '/');
}

static struct tacho_bytes content_of(const struct tacho_image *image, Elf *elf)
{
	struct tacho_bytes content = { 0 };

	tacho_image_lock(image);
	content.data = elf_rawfile(elf, &content.size);
	tacho_image_unlock(image);
	return content;
}

static bool add_file_authors(const struct tacho_image *image, Elf *elf, const char *path,
			     struct tacho_users *users)
{
	const struct tacho_bytes content = content_of(image, elf);

	return add_local_authors(is_original(image, path) ? path : image->spec.path, content,
				 users) ||
	       add_cached_author(image, "%C.elf", content, users) ||
	       add_cached_author(image, "%C.debug", content, users);
}

/* Go's own table is in the program, and dwz moves the names of directories to its shared file. */
static bool add_elf_authors(const struct tacho_image *image, struct tacho_users *users)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	struct tacho_build_id id;
	const char *path;

	if (!files || (files->runtime && files->runtime != files->debug &&
		       !add_file_authors(image, files->runtime, files->runtime_path, users)))
		return false;
	if (!files->debug)
		return true;
	tacho_image_lock(image);

	GElf_Shdr header;
	Elf *shared = tacho_elf_section(files->debug, ".gnu_debugaltlink", &header) ||
				      tacho_elf_section(files->debug, ".debug_sup", &header)
			      ? tacho_image_shared_dwarf(image, &id, &path)
			      : NULL;
	tacho_image_unlock(image);
	return add_file_authors(image, files->debug, files->debug_path, users) &&
	       (!shared || add_file_authors(image, shared, path, users));
}

static bool add_jitdump_authors(const struct tacho_image *image, struct tacho_users *users)
{
	TACHO_LOCAL(tacho_mapped) file = { 0 };
	uid_t owner;

	return tacho_jit_map_file(image, TACHO_JIT_DUMP, &file, &owner) &&
	       add_local_authors(tacho_jit_path(image, TACHO_JIT_DUMP),
				 (struct tacho_bytes){ file.bytes, file.size }, users);
}

void tacho_image_add_authors(const struct tacho_image *image, struct tacho_users *users)
{
	if (!(image->spec.kind == TACHO_IMAGE_JIT ? add_jitdump_authors : add_elf_authors)(image,
											   users))
		tacho_users_add(users, TACHO_ANY_USER);
	/* Another user's recording chooses the program, and the lines to show. */
	if (tacho_image_opts(image)->force)
		tacho_users_add(users, TACHO_ANY_USER);
}

static bool has_own_lines(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	GElf_Shdr header;

	if (!files || files->debug)
		return files && !tacho_starts_with(files->debug_path, SYSTEM_DEBUG_FILES);
	tacho_image_lock(image);

	const bool is_go = tacho_elf_section(files->runtime, ".go.buildinfo", &header);
	tacho_image_unlock(image);
	return is_go;
}

bool tacho_image_write_provenance(const struct tacho_image *image, struct tacho_text *out)
{
	struct tacho_users authors = { 0 };
	struct provenance stored = { 0 };

	if (!has_own_lines(image))
		return false;

	const struct timespec built = tacho_image_build_time(image);
	const bool known = read_stored(image, IN_CACHE, &stored);

	/* The cache may keep the file of an earlier author with the same build-id. */
	tacho_users_add(&authors, stored.author);
	if (geteuid() == 0)
		tacho_image_add_authors(image, &authors);
	else
		tacho_users_add(&authors, geteuid());

	const uid_t author = authors.count > 1 ? TACHO_ANY_USER : authors.ids[0];
	tacho_text_printf(out, "%" PRId64 " %ld %u\n", (int64_t)built.tv_sec, built.tv_nsec,
			  author);
	return known && (author != stored.author || tacho_time_is_later(built, stored.built));
}

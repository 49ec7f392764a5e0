#include "binary/locate/retain.h"

#include "base/file.h"
#include "binary/build_id.h"
#include "binary/image_state.h"
#include "binary/kernel/stored_symtab.h"
#include "binary/locate/build_id_cache.h"
#include "binary/locate/identity.h"
#include "kernel/proc.h"

/* -1 unless it is a regular file. */
static int open_regular(const char *path)
{
	struct stat status;
	int fd = -1;

	tacho_error_free(tacho_file_open(path, &fd, &status));
	return fd;
}

/* Takes fd, and returns it or -1: the last quarter of the descriptors is left for others. */
static int unless_scarce(int fd)
{
	if (fd < getdtablesize() / 4 * 3)
		return fd;
	close(fd);
	return -1;
}

static struct timespec mtime_of(int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	return status.st_mtim;
}

/* Takes fd. */
static bool hold_if_mapped(const struct tacho_image *image, int fd)
{
	if (fd < 0)
		return false;

	const struct timespec mtime = mtime_of(fd);
	struct tacho_build_id id = tacho_build_id_of_fd(fd);
	if (tacho_build_id_is_set(&image->spec.build_id)
		    ? !tacho_build_id_equal(&image->spec.build_id, &id)
		    : !tacho_image_has_inode_of(image, fd)) {
		close(fd);
		return false;
	}
	image->state->held_fd = unless_scarce(fd);
	image->state->held_mtime = mtime;
	image->state->listed_id = id;
	return true;
}

static bool hold_file(const struct tacho_image *image, int32_t pid, uint64_t start, uint64_t end)
{
	const char *path = image->spec.path;

	/* map_files is the surest, but only for root, and only while the mapping is unsplit. */
	return hold_if_mapped(image, open_regular(path)) ||
	       hold_if_mapped(image, tacho_proc_open_file(pid, path)) ||
	       hold_if_mapped(image, tacho_proc_open_mapping(pid, start, end)) ||
	       hold_if_mapped(image, tacho_proc_open_exe(pid));
}

/* The perf map may be written only at exit, so hold the directory that it will be in. */
static void hold_jit_files(struct tacho_image_state *state, int32_t pid)
{
	if (state->held_fd < 0) {
		state->own_pid = tacho_proc_namespace_pid(pid);
		state->held_fd = unless_scarce(tacho_proc_open_directory(pid, "/tmp"));
	}
	if (state->jitdump && state->held_jitdump_fd < 0)
		state->held_jitdump_fd = unless_scarce(tacho_proc_open_file(pid, state->jitdump));
}

void tacho_image_hold(const struct tacho_image *image, int32_t pid, uint64_t start, uint64_t end)
{
	tacho_image_lock(image);
	if (image->spec.kind == TACHO_IMAGE_ELF && image->state->held_fd < 0)
		hold_file(image, pid, start, end);
	else if (image->spec.kind == TACHO_IMAGE_JIT)
		hold_jit_files(image->state, image->spec.pid);
	tacho_image_unlock(image);
}

static struct tacho_error *hash_symbol_file(void *context, const struct tacho_symbol_file *file)
{
	struct tacho_build_id *id = context;
	uint64_t words[2];

	memcpy(words, id->bytes, sizeof(words));
	words[0] = tacho_hash_mix(words[0], tacho_hash_bytes(file->bytes, file->size));
	words[1] = tacho_hash_mix(words[1] + file->size, file->owner);
	memcpy(id->bytes, words, sizeof(words));
	id->size = sizeof(words);
	return NULL;
}

/* The id of what this machine is running. JIT code has none, so it gets a hash of its files. */
static struct tacho_build_id learn_id(const struct tacho_image *image)
{
	struct tacho_build_id id = { 0 };

	switch (image->spec.kind) {
	case TACHO_IMAGE_ELF:
		if (image->state->held_fd < 0)
			hold_if_mapped(image, open_regular(image->spec.path));
		return image->state->listed_id;
	case TACHO_IMAGE_VDSO:
		return strcmp(image->spec.path, "[vdso]") == 0 ? tacho_build_id_of_vdso() : id;
	case TACHO_IMAGE_KERNEL:
		return tacho_build_id_of_kernel();
	case TACHO_IMAGE_MODULE:
		return tacho_build_id_of_module(image->name);
	case TACHO_IMAGE_JIT:
		tacho_error_free(tacho_image_symbol_files(image, hash_symbol_file, &id));
		return id;
	default:
		return id;
	}
}

static struct tacho_error *store_symbol_file(void *image_id, const struct tacho_symbol_file *file)
{
	const struct tacho_build_id *id = file->own_id ? file->own_id : image_id;

	/* Installed debug files are large, and can be installed again by their build-id. */
	if (file->elf_path && tacho_starts_with(file->elf_path, "/usr/lib/debug/"))
		return NULL;
	return !file->replaces && tacho_cache_touch(id, file->suffix, file->size)
		       ? NULL
		       : tacho_cache_store(id, file);
}

/* A copy that was made while its file was being overwritten may be partly of the new one. */
static void drop_if_overwritten(const struct tacho_image *image, const struct tacho_build_id *id)
{
	const struct tacho_image_state *state = image->state;

	tacho_image_lock(image);
	if (state->held_fd >= 0) {
		const struct timespec mtime = mtime_of(state->held_fd);

		if (mtime.tv_sec != state->held_mtime.tv_sec ||
		    mtime.tv_nsec != state->held_mtime.tv_nsec)
			tacho_cache_drop(id, "elf");
	}
	tacho_image_unlock(image);
}

struct tacho_error *tacho_image_keep(const struct tacho_image *image)
{
	bool in_kernel =
		image->spec.kind == TACHO_IMAGE_KERNEL || image->spec.kind == TACHO_IMAGE_MODULE;

	if (image->spec.guest)
		return NULL;
	tacho_image_lock(image);
	if (!tacho_image_build_id(image).size || image->spec.kind == TACHO_IMAGE_JIT)
		image->state->listed_id = learn_id(image);

	struct tacho_build_id id = tacho_image_build_id(image);
	tacho_image_unlock(image);
	if (!id.size || (in_kernel && tacho_cache_touch(&id, TACHO_STORED_SUFFIX, 1)))
		return NULL;

	const bool is_new =
		image->spec.kind == TACHO_IMAGE_ELF && !tacho_cache_touch(&id, "elf", 1);
	struct tacho_error *err = tacho_image_symbol_files(image, store_symbol_file, &id);
	if (is_new)
		drop_if_overwritten(image, &id);
	return err;
}

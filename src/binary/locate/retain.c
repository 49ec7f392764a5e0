#include "binary/locate/retain.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "binary/build_id.h"
#include "binary/image_state.h"
#include "binary/kernel/stored_symtab.h"
#include "binary/locate/build_id_cache.h"
#include "binary/locate/mapped_files.h"
#include "binary/locate/symbol_files.h"

struct retained_image {
	struct tacho_images *set;
	struct tacho_build_id identity;
	const char *path;
};

/* False, with errno, on failure. */
static bool map_file(struct tacho_image_state *state, const struct tacho_mmap *mapping)
{
	const int fd = tacho_mapped_file_open(mapping);
	struct stat status;

	if (fd < 0)
		return false;

	/* Shared, so that it gets no breakpoints of probes. */
	void *bytes = fstat(fd, &status) == 0
			      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, fd, 0)
			      : MAP_FAILED;
	close(fd);
	if (bytes == MAP_FAILED)
		return false;
	pthread_mutex_lock(&state->lock);
	state->held = (struct tacho_bytes){ bytes, (size_t)status.st_size };
	state->held_mtime = status.st_mtim;
	pthread_mutex_unlock(&state->lock);
	return true;
}

void tacho_image_hold(const struct tacho_image *image, const struct tacho_mmap *mmap)
{
	if (image->state->held.data || !tacho_image_identity(image).size ||
	    map_file(image->state, mmap) || (errno != EMFILE && errno != ENOMEM))
		return;
	tacho_warn(tacho_image_opts(image)->diagnostics, TACHO_WARN_NOT_CACHED, "holding",
		   errno == EMFILE ? "raise 'ulimit -n'" : "raise vm.max_map_count and 'ulimit -v'",
		   "cannot hold every mapped file (%m): one that is deleted or replaced may lose "
		   "its symbols");
}

void tacho_image_hold_bytes(const struct tacho_image *image, struct tacho_bytes bytes)
{
	if (image->state->held.data)
		return;

	void *copy =
		mmap(NULL, bytes.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (copy == MAP_FAILED)
		return;
	pthread_mutex_lock(&image->state->lock);
	image->state->held =
		(struct tacho_bytes){ memcpy(copy, bytes.data, bytes.size), bytes.size };
	pthread_mutex_unlock(&image->state->lock);
}

static struct tacho_error *store_symbol_file(void *context, const struct tacho_symbol_file *file)
{
	const struct retained_image *image = context;
	const struct tacho_build_id *id = file->own_id ? file->own_id : &image->identity;

	/* Installed debug files are large, and can be installed again by their build-id. */
	if (file->elf_path && tacho_starts_with(file->elf_path, "/usr/lib/debug/"))
		return NULL;
	return tacho_cache_keep(image->set, id, file, image->path);
}

struct tacho_error *tacho_image_keep(const struct tacho_image *image)
{
	bool in_kernel =
		image->spec.kind == TACHO_IMAGE_KERNEL || image->spec.kind == TACHO_IMAGE_MODULE;
	struct retained_image retained = { image->state->set, tacho_image_identity(image),
					   image->spec.path };

	if (in_kernel && !retained.identity.size) {
		retained.identity = image->spec.kind == TACHO_IMAGE_KERNEL
					    ? tacho_build_id_of_kernel()
					    : tacho_build_id_of_module(image->name);
		tacho_image_lock(image);
		image->state->listed->build_id = retained.identity;
		tacho_image_unlock(image);
	}
	if (image->spec.guest || !retained.identity.size ||
	    (in_kernel && tacho_cache_touch(&retained.identity, TACHO_STORED_SUFFIX, 1)))
		return NULL;

	struct tacho_error *err = tacho_image_symbol_files(image, store_symbol_file, &retained);
	tacho_image_evict(image); /* copying it has made all of it resident */
	return err;
}

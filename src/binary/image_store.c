/*
 * Loading each image once for all the inputs of a command.
 *
 * Every recording has images of its own, as their paths and addresses differ. When one is first
 * needed it looks in the store for an owner: an earlier image with the same identity, loaded from
 * equally complete files. From then on it uses the owner's parts and lock.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "binary/build_id.h"
#include "binary/content_id.h"
#include "binary/dwarf/dwarf.h"
#include "binary/dwarf/package.h"
#include "binary/image_state.h"
#include "binary/locate/files.h"
#include "binary/locate/identity.h"

/* What decides the symbols besides the files: the kind of image, and the options. */
static void start_key(const struct tacho_image *image, const struct tacho_build_id *identity,
		      struct tacho_text *key)
{
	const struct tacho_images_opts *opts = tacho_image_opts(image);
	const char *const paths[] = { opts->symfs, opts->kallsyms, opts->vmlinux };
	char id[TACHO_BUILD_ID_TEXT];

	tacho_text_printf(key, "%d %d%d%d%d %s", image->spec.kind, image->spec.guest, opts->force,
			  opts->no_demangle, opts->debuginfod, tacho_build_id_text(identity, id));
	for (size_t i = 0; i < TACHO_COUNT(paths); i++)
		tacho_text_printf(key, "\n%s", paths[i] ? paths[i] : "");
}

/* The same for two images that would search the same paths. Empty if there is no telling. */
static void key_of_search(const struct tacho_image *image, struct tacho_text *key)
{
	const struct tacho_image_spec *spec = &image->spec;
	const struct tacho_build_id identity = tacho_image_identity(image);

	if (spec->kind == TACHO_IMAGE_KERNEL || spec->kind == TACHO_IMAGE_MODULE) {
		if (!identity.size && image->state->set->from_archive)
			return;
		start_key(image, &identity, key);
		tacho_text_printf(key, "\n%s %s %" PRIx64 " %d", spec->path,
				  spec->anchor ? spec->anchor : "", spec->load_addr,
				  !identity.size && tacho_image_has_this_release(image));
	} else if (identity.size && !image->state->set->from_archive &&
		   !tacho_image_was_replaced_early(image)) {
		start_key(image, &identity, key);
		tacho_text_printf(key, "\npath %s", spec->path);
	}
}

/* A stripped file and its original have one build-id, so the sizes of the files count too. */
static void key_of_files(const struct tacho_image *image, const struct tacho_found_files *found,
			 struct tacho_text *key)
{
	struct tacho_build_id identity = tacho_image_identity(image);
	const char *path = found->summary.runtime_path;
	struct stat status = { 0 };
	size_t size = 0;

	if (!identity.size)
		identity = found->open[0].build_id;
	if (!identity.size && image->state->set->from_archive) {
		const char *bytes = elf_rawfile(found->open[0].elf, &size);

		identity = tacho_identity_of_content(tacho_checksum(bytes, size));
	}
	if (!identity.size && (!path || stat(path, &status) != 0))
		return;
	start_key(image, &identity, key);
	tacho_text_printf(key, "\nfiles %jx %jx %" PRIx64, (uintmax_t)status.st_dev,
			  (uintmax_t)status.st_ino, tacho_timespec_ns(status.st_ctim));
	for (size_t role = 0; role < TACHO_ROLE_COUNT; role++) {
		const bool plays =
			found->roles[role] && elf_rawfile(found->roles[role]->elf, &size);

		tacho_text_printf(key, " %zx", plays ? size : 0);
	}
}

/* The owner of a key. If it has none that gave symbols, `candidate` becomes it, and may be NULL. */
static const struct tacho_image *claim(struct tacho_image_store *store,
				       const struct tacho_text *key,
				       const struct tacho_image *candidate)
{
	if (!key->length || key->failed)
		return candidate;
	pthread_mutex_lock(&store->lock);

	const uint32_t id = tacho_vec_reserve(&store->owners, 1)
				    ? tacho_strings_add(&store->keys, key->bytes, key->length)
				    : TACHO_NO_ID;
	if (id == store->owners.count)
		store->owners.items[store->owners.count++] = NULL;
	if (id != TACHO_NO_ID) {
		const struct tacho_image **owner = &store->owners.items[id];

		if (!*owner || (*owner)->state->is_missing)
			*owner = candidate;
		candidate = *owner;
	}
	pthread_mutex_unlock(&store->lock);
	return candidate;
}

static const struct tacho_image *find_owner(const struct tacho_image *image)
{
	struct tacho_image_store *store = image->state->set->store;
	const enum tacho_image_kind kind = image->spec.kind;
	const bool in_kernel = kind == TACHO_IMAGE_KERNEL || kind == TACHO_IMAGE_MODULE;
	TACHO_LOCAL(tacho_text) search = { 0 };
	TACHO_LOCAL(tacho_text) files = { 0 };

	if (!store || !(in_kernel || kind == TACHO_IMAGE_ELF || kind == TACHO_IMAGE_VDSO))
		return image;
	key_of_search(image, &search);

	const struct tacho_image *owner = claim(store, &search, in_kernel ? image : NULL);
	if (owner)
		return owner;

	const struct tacho_found_files *found = tacho_image_found_files(image);
	if (!found)
		return image;
	key_of_files(image, found, &files);
	owner = claim(store, &files, image);
	claim(store, &search, owner);
	if (owner != image)
		tacho_image_unload(image);
	return owner;
}

/* While an image looks for its owner, it is its own for the thread that does the looking. */
static const struct tacho_image *owner_of(const struct tacho_image *image)
{
	struct tacho_image_state *state = image->state;
	const struct tacho_image *owner = atomic_load_explicit(&state->owner, memory_order_acquire);

	if (TACHO_LIKELY(owner))
		return owner;
	pthread_mutex_lock(&state->lock);
	if (!state->seeks_owner) {
		state->seeks_owner = true;
		state->owner = find_owner(image);
	}
	owner = state->owner;
	pthread_mutex_unlock(&state->lock);
	return owner ? owner : image;
}

void tacho_image_lock(const struct tacho_image *image)
{
	pthread_mutex_lock(&owner_of(image)->state->lock);
}

bool tacho_image_try_lock(const struct tacho_image *image)
{
	return pthread_mutex_trylock(&owner_of(image)->state->lock) == 0;
}

void tacho_image_unlock(const struct tacho_image *image)
{
	pthread_mutex_unlock(&owner_of(image)->state->lock);
}

void tacho_image_evict(const struct tacho_image *image)
{
	tacho_image_lock(image);

	const struct tacho_found_files *found =
		owner_of(image)->state->parts[TACHO_PART_FILES].value;
	for (size_t i = 0; found && i < found->open_count; i++)
		tacho_elf_file_evict(&found->open[i]);
	/* A vDSO's bytes are in no file. */
	if (image->state->held.data && image->spec.kind == TACHO_IMAGE_ELF)
		madvise((void *)image->state->held.data, image->state->held.size, MADV_DONTNEED);
	tacho_image_unlock(image);
}

void tacho_images_be_frugal(struct tacho_images *images)
{
	images->is_frugal = true;
}

void *tacho_image_part(const struct tacho_image *image, const struct tacho_image_part *part)
{
	image = owner_of(image);

	__typeof__(&image->state->parts[0]) slot = &image->state->parts[part->slot];
	if (TACHO_LIKELY(atomic_load_explicit(&slot->loaded, memory_order_acquire)))
		return slot->value;
	tacho_image_lock(image);
	if (!slot->loaded) {
		errno = 0;
		slot->value = part->load(image);
		/* This also catches allocations that failed in libelf and libdw. */
		if (errno == ENOMEM)
			tacho_image_warn(image, TACHO_WARN_OUT_OF_MEMORY, tacho_error_no_memory());
		slot->free = part->free;
		slot->loaded = true;
		if (image->state->set->is_frugal)
			tacho_image_evict(image);
	}
	tacho_image_unlock(image);
	return slot->value;
}

void tacho_images_share(struct tacho_images *images, const struct tacho_images *other)
{
	images->store = other ? other->store : &images->own_store;
}

void tacho_images_leave_archive(struct tacho_images *images)
{
	for (size_t i = 0; images->archive && i < images->list.count; i++) {
		const struct tacho_image *image = images->list.items[i];

		if (image->state->owner != image)
			continue;
		(void)tacho_image_symbol(image, 0);
		if (image->spec.kind == TACHO_IMAGE_MODULE)
			(void)tacho_image_files(image);

		const struct tacho_found_files *found = image->state->parts[TACHO_PART_FILES].value;
		if (found && found->roles[TACHO_ROLE_DWARF] &&
		    found->roles[TACHO_ROLE_DWARF]->shares_dwarf)
			(void)tacho_image_dwarf(image);
		if (found)
			(void)tacho_image_package(image, &(const char *){ NULL });
	}
	images->archive = NULL;
}

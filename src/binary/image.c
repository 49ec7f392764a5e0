/* The set of images, what the recording says about them, and their parts. */
#include "binary/image.h"

#include <errno.h>
#include <libelf.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/utsname.h>

#include "binary/build_id.h"
#include "binary/image_state.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define GUEST_KERNEL_PREFIX "[guest.kernel"

/* The words that tell images apart. Strings are interned. */
struct image_key {
	uint64_t kind_and_guest, path, anchor, device, inode, generation, pid, load_addr;
	struct tacho_build_id build_id;
};

struct listing_key {
	uint64_t name, guest;
};

struct listed_id {
	struct listing_key key;
	struct tacho_build_id build_id;
	bool disputed; /* two files had this path, so the table does not say which is which */
	bool vmlinux;
};

struct image_jitdump {
	uint64_t pid;
	const char *path;
};

struct tacho_images *tacho_images_new(const struct tacho_images_opts *opts)
{
	struct tacho_images *images = calloc(1, sizeof(*images));

	if (!images)
		return NULL;
	elf_version(EV_CURRENT);
	images->opts = *opts;
	images->by_spec = TACHO_TABLE(struct image_key, struct image_key);
	images->listed_ids = TACHO_TABLE(struct listing_key, struct listed_id);
	images->jitdumps = TACHO_TABLE(uint64_t, struct image_jitdump);
	return images;
}

static void state_fini(struct tacho_image_state *state)
{
	/* Later parts point into earlier ones. */
	for (size_t i = TACHO_PART_COUNT; i-- > 0;)
		if (state->parts[i].value)
			state->parts[i].free(state->parts[i].value);
	tacho_autoclose(&state->held_fd);
	tacho_autoclose(&state->held_jitdump_fd);
	tacho_arena_fini(&state->arena);
	pthread_mutex_destroy(&state->lock);
}

void tacho_images_free(struct tacho_images *images)
{
	if (!images)
		return;
	tacho_vec_each(image, &images->list)
		state_fini((*image)->state);
	tacho_vec_fini(&images->list);
	tacho_table_fini(&images->by_spec);
	tacho_table_fini(&images->listed_ids);
	tacho_table_fini(&images->jitdumps);
	for (size_t i = 0; i < TACHO_MAX_LISTINGS; i++)
		tacho_text_fini(&images->module_lines[i]);
	tacho_symbol_failures_fini(&images->failures);
	tacho_strings_fini(&images->strings);
	tacho_arena_fini(&images->arena);
	free(images);
}

void tacho_images_set_origin(struct tacho_images *images, const char *hostname,
			     const char *os_release, const char *arch)
{
	struct utsname here;

	uname(&here);

	bool this_arch = !arch || strcmp(arch, here.machine) == 0;
	images->host = hostname ? TACHO_HOST_THIS : TACHO_HOST_UNKNOWN;
	if (!this_arch || (hostname && strcmp(hostname, here.nodename) != 0))
		images->host = TACHO_HOST_OTHER;
	images->this_release = this_arch && os_release && strcmp(os_release, here.release) == 0;
	images->os_release = os_release;
}

void tacho_images_set_end(struct tacho_images *images, struct timespec wall_time)
{
	images->end = wall_time;
}

void tacho_images_set_archive(struct tacho_images *images, const struct tacho_archive *archive)
{
	images->archive = archive;
}

/* Where ".ko" starts in "a-b.ko" or "a-b.ko.xz"; NULL for a name that is not a module's. */
static const char *module_suffix(const char *base)
{
	static const char *const suffixes[] = { ".ko", ".ko.gz", ".ko.xz", ".ko.zst" };

	for (size_t i = 0; i < TACHO_COUNT(suffixes); i++)
		if (tacho_ends_with(base, suffixes[i]))
			return base + strlen(base) - strlen(suffixes[i]);
	return NULL;
}

/* "/x/a-b.ko.xz" is "[a_b]". Interned. */
static const char *module_name(struct tacho_images *images, const char *path)
{
	const char *base = tacho_path_base(path), *suffix = module_suffix(base);

	if (!suffix)
		return tacho_strings_intern(&images->strings, base);

	char *name = tacho_arena_printf(&images->arena, "[%.*s]", (int)(suffix - base), base);
	if (!name)
		return NULL;
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return tacho_strings_intern(&images->strings, name);
}

/* The kernel and its modules go by several paths, so the table knows them by name. */
static const char *listing_name(struct tacho_images *images, enum tacho_image_kind kind,
				const char *path)
{
	if (kind == TACHO_IMAGE_MODULE)
		return module_name(images, path);
	return tacho_strings_intern(&images->strings,
				    kind == TACHO_IMAGE_KERNEL ? KERNEL_NAME : path);
}

static enum tacho_image_kind kernel_side_kind(const char *path)
{
	if (tacho_starts_with(path, KERNEL_NAME) || tacho_starts_with(path, GUEST_KERNEL_PREFIX))
		return TACHO_IMAGE_KERNEL;
	if (path[0] == '[' || module_suffix(path))
		return TACHO_IMAGE_MODULE;
	return strstr(path, "vmlinu") ? TACHO_IMAGE_KERNEL : TACHO_IMAGE_OTHER;
}

static void apply_listing(struct tacho_image *image, const struct listed_id *listed)
{
	image->state->listed_id =
		listed->disputed ? (struct tacho_build_id){ 0 } : listed->build_id;
	if (listed->vmlinux && !image->spec.guest)
		image->name = "[kernel.vmlinux]";
}

struct tacho_error *tacho_images_expect(struct tacho_images *images, const char *path,
					uint16_t cpumode, const struct tacho_build_id *build_id)
{
	bool guest =
		cpumode == PERF_RECORD_MISC_GUEST_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_USER;
	bool in_kernel =
		cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
	enum tacho_image_kind kind = in_kernel ? kernel_side_kind(path) : TACHO_IMAGE_ELF;
	const char *name = listing_name(images, kind, path);
	struct listing_key key = { (uintptr_t)name, guest };
	struct listed_id *listed = name ? tacho_table_get(&images->listed_ids, &key) : NULL;

	if (!listed)
		return tacho_error_no_memory();
	if (!tacho_build_id_is_set(build_id))
		return NULL;
	if (listed->build_id.size && !tacho_build_id_equal(&listed->build_id, build_id))
		listed->disputed = true;
	listed->build_id = *build_id;
	listed->vmlinux |= kind == TACHO_IMAGE_KERNEL && strstr(path, "vmlinux");
	tacho_vec_each(image, &images->list)
		if ((*image)->state->listed_as == name && (*image)->spec.guest == guest)
			apply_listing(*image, listed);
	return NULL;
}

struct tacho_error *tacho_images_add_jitdump(struct tacho_images *images, int32_t pid,
					     const char *path)
{
	uint64_t key = (uint32_t)pid;
	const char *kept = tacho_strings_intern(&images->strings, path);
	struct image_jitdump *dump = kept ? tacho_table_get(&images->jitdumps, &key) : NULL;

	if (!dump)
		return tacho_error_no_memory();
	dump->path = kept;
	tacho_vec_each(image, &images->list)
		if ((*image)->spec.kind == TACHO_IMAGE_JIT && (*image)->spec.pid == pid)
			(*image)->state->jitdump = kept;
	return NULL;
}

static const char *shown_name(struct tacho_images *images, const struct tacho_image_spec *spec)
{
	switch (spec->kind) {
	case TACHO_IMAGE_JIT:
		return tacho_arena_printf(&images->arena, "[JIT] tid %d", spec->pid);
	case TACHO_IMAGE_MODULE:
		return module_name(images, spec->path);
	case TACHO_IMAGE_KSYMBOL:
		return spec->path;
	default:
		return tacho_path_base(spec->path);
	}
}

/* Give a new image what the recording said about it beforehand. */
static void recall(const struct tacho_images *images, struct tacho_image *image)
{
	struct listing_key key = { (uintptr_t)image->state->listed_as, image->spec.guest };
	uint64_t pid = (uint32_t)image->spec.pid;
	const uint32_t hash = (uint32_t)tacho_hash_bytes(&key, sizeof(key));
	const struct listed_id *listed = tacho_table_find_hashed(&images->listed_ids, &key, hash);
	const struct image_jitdump *dump = tacho_table_find(&images->jitdumps, &pid);

	if (listed)
		apply_listing(image, listed);
	if (dump && image->spec.kind == TACHO_IMAGE_JIT)
		image->state->jitdump = dump->path;
}

static struct tacho_image *image_new(struct tacho_images *images,
				     const struct tacho_image_spec *spec)
{
	struct tacho_image *image = tacho_arena_new(&images->arena, struct tacho_image);
	struct tacho_image_state *state = tacho_arena_new(&images->arena, struct tacho_image_state);
	const char *name = shown_name(images, spec);
	const char *listed_as = listing_name(images, spec->kind, spec->path);

	if (!image || !state || !name || !listed_as)
		return NULL;
	*state = (struct tacho_image_state){ .set = images,
					     .listed_as = listed_as,
					     .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
					     .held_fd = -1,
					     .held_jitdump_fd = -1 };
	*image = (struct tacho_image){ (uint32_t)images->list.count, *spec, name, state };
	recall(images, image);
	return image;
}

static struct image_key key_of(const struct tacho_image_spec *spec)
{
	struct image_key key = {
		.kind_and_guest = (uint64_t)spec->kind << 1 | spec->guest,
		.path = (uintptr_t)spec->path,
		.anchor = (uintptr_t)spec->anchor,
		.load_addr = spec->load_addr,
	};

	if (spec->kind == TACHO_IMAGE_JIT) {
		key.pid = (uint32_t)spec->pid;
	} else if (spec->build_id.size) {
		key.build_id.size = TACHO_MIN(spec->build_id.size, TACHO_BUILD_ID_MAX);
		memcpy(key.build_id.bytes, spec->build_id.bytes, key.build_id.size);
	} else {
		key.device = (uint64_t)spec->major << 32 | spec->minor;
		key.inode = spec->inode;
		key.generation = spec->generation;
	}
	return key;
}

const struct tacho_image *tacho_images_get(struct tacho_images *images,
					   const struct tacho_image_spec *spec)
{
	struct tacho_image_spec kept = *spec;

	kept.path = tacho_strings_intern(&images->strings, spec->path);
	kept.anchor = spec->anchor ? tacho_strings_intern(&images->strings, spec->anchor) : NULL;
	if (!kept.path || (spec->anchor && !kept.anchor))
		return NULL;

	struct image_key key = key_of(&kept);
	const struct image_key *known = tacho_table_find(&images->by_spec, &key);
	if (known)
		return images->list.items[tacho_table_id(&images->by_spec, known)];

	kept.build_id = key.build_id;
	struct tacho_image *image = image_new(images, &kept);
	if (!image || !tacho_vec_reserve(&images->list, 1) ||
	    !tacho_table_get(&images->by_spec, &key))
		return NULL;
	return images->list.items[images->list.count++] = image;
}

size_t tacho_images_count(const struct tacho_images *images)
{
	return images->list.count;
}

const struct tacho_image *tacho_images_at(const struct tacho_images *images, uint32_t id)
{
	return images->list.items[id];
}

struct tacho_build_id tacho_image_build_id(const struct tacho_image *image)
{
	return tacho_build_id_is_set(&image->spec.build_id) ? image->spec.build_id
							    : image->state->listed_id;
}

const struct tacho_images_opts *tacho_image_opts(const struct tacho_image *image)
{
	return &image->state->set->opts;
}

void tacho_image_lock(const struct tacho_image *image)
{
	pthread_mutex_lock(&image->state->lock);
}

void tacho_image_unlock(const struct tacho_image *image)
{
	pthread_mutex_unlock(&image->state->lock);
}

void *tacho_image_part(const struct tacho_image *image, const struct tacho_image_part *part)
{
	__typeof__(&image->state->parts[0]) slot = &image->state->parts[part->slot];

	if (TACHO_LIKELY(atomic_load_explicit(&slot->loaded, memory_order_acquire)))
		return slot->value;
	tacho_image_lock(image);
	if (!slot->loaded) {
		errno = 0;
		slot->value = part->load(image);
		/* This also hears of it from libelf and libdw. */
		if (errno == ENOMEM)
			tacho_image_warn(image, TACHO_WARN_OUT_OF_MEMORY, tacho_error_no_memory());
		slot->free = part->free;
		slot->loaded = true;
	}
	tacho_image_unlock(image);
	return slot->value;
}

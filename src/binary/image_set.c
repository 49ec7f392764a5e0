/* The images of one recording, and what the recording says about them. */
#include <libelf.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "binary/build_id.h"
#include "binary/content_id.h"
#include "binary/image_state.h"
#include "binary/symbol_failures.h"
#include "format/recording.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define GUEST_KERNEL_PREFIX "[guest.kernel"
/* NTP changes the rate of the wall clock by at most 1 part in 2,000. */
#define MAX_DRIFT 1000

/* The words that tell images apart. Strings are interned. */
struct image_key {
	uint64_t kind_and_guest, path, anchor, device, inode, generation, life, pid, load_addr;
	struct tacho_build_id build_id;
};

struct listing_key {
	uint64_t name, guest;
};

struct listing_entry {
	struct listing_key key;
	struct tacho_listed_id *listed;
};

struct tacho_images *tacho_images_new(const struct tacho_images_opts *opts)
{
	struct tacho_images *images = calloc(1, sizeof(*images));

	if (!images || !(images->failures = calloc(1, sizeof(*images->failures)))) {
		free(images);
		return NULL;
	}
	elf_version(EV_CURRENT);
	images->opts = *opts;
	images->by_spec = TACHO_TABLE(struct image_key, struct image_key);
	images->listed_ids = TACHO_TABLE(struct listing_key, struct listing_entry);
	tacho_lives_init(&images->lives);
	return images;
}

void tacho_image_unload(const struct tacho_image *image)
{
	struct tacho_image_state *state = image->state;

	/* Later parts point into earlier ones. */
	for (size_t i = TACHO_PART_COUNT; i-- > 0;) {
		if (state->parts[i].value)
			state->parts[i].free(TACHO_STEAL(state->parts[i].value));
		state->parts[i].loaded = false;
	}
	if (state->held.data)
		munmap((void *)TACHO_STEAL(state->held.data), state->held.size);
	state->set->snapshot_bytes -= state->snapshot_bytes;
	state->snapshot_bytes = 0;
	tacho_arena_fini(&state->arena);
}

void tacho_images_free(struct tacho_images *images)
{
	if (!images)
		return;
	tacho_vec_each(image, &images->list) {
		tacho_image_unload(*image);
		pthread_mutex_destroy(&(*image)->state->lock);
	}
	tacho_vec_fini(&images->list);
	tacho_table_fini(&images->by_spec);
	tacho_table_fini(&images->listed_ids);
	tacho_lives_fini(&images->lives);
	tacho_strings_fini(&images->own_store.keys);
	tacho_vec_fini(&images->own_store.owners);
	for (size_t i = 0; i < TACHO_MAX_LISTINGS; i++)
		tacho_text_fini(&images->module_lines[i]);
	tacho_symbol_failures_fini(images->failures);
	free(images->failures);
	tacho_strings_fini(&images->strings);
	tacho_arena_fini(&images->arena);
	free(images);
}

/* Where the recording was made, as uname gave it; NULL is unknown. */
static void set_origin(struct tacho_images *images, const char *hostname, const char *os_release,
		       const char *arch)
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

/*
 * Relate the recording's clock to the wall clock. Unless the recording does, its samples lie
 * between the creation of its file and the last write. A copy was created too late to say that.
 */
static void set_clock(struct tacho_images *images, const struct tacho_recording *recording)
{
	struct tacho_cursor clock = tacho_recording_feature(recording, TACHO_FEATURE_CLOCK_DATA);
	struct tacho_cursor times = tacho_recording_feature(recording, TACHO_FEATURE_SAMPLE_TIME);

	tacho_cursor_take(&clock, 2, sizeof(uint32_t)); /* version, clock id */

	const uint64_t wall_ns = tacho_cursor_u64(&clock), clock_ns = tacho_cursor_u64(&clock);
	const uint64_t first_ns = tacho_cursor_u64(&times), last_ns = tacho_cursor_u64(&times);
	const uint64_t end_ns = tacho_timespec_ns(images->end);
	const uint64_t drift_ns = (last_ns - first_ns) / MAX_DRIFT;

	if (!clock.overrun) {
		images->min_offset_ns = images->max_offset_ns = (wall_ns - clock_ns) | 1;
	} else if (end_ns && first_ns && last_ns > first_ns) {
		images->max_offset_ns = end_ns - last_ns + drift_ns + TACHO_FILE_TIME_LAG_NS;
		if (images->created_ns &&
		    images->created_ns + (last_ns - first_ns) < end_ns + TACHO_FILE_TIME_LAG_NS / 4)
			images->min_offset_ns = images->created_ns - first_ns - drift_ns;
	}
}

void tacho_images_set_live(struct tacho_images *images, clockid_t clock)
{
	const uint64_t clock_ns = tacho_clock_read_ns(clock);

	images->min_offset_ns = images->max_offset_ns =
		(tacho_clock_read_ns(CLOCK_REALTIME) - clock_ns) | 1;
	if (images->stamped)
		return;

	struct utsname here;
	uname(&here);
	set_origin(images, here.nodename, tacho_strings_intern(&images->strings, here.release),
		   NULL);
	images->stamped = true;
}

void tacho_images_set_file_times(struct tacho_images *images, struct timespec created,
				 struct timespec written)
{
	images->end = written;
	if (tacho_timespec_ns(created) < tacho_timespec_ns(written))
		images->created_ns = tacho_timespec_ns(created);
}

bool tacho_images_are_stamped(const struct tacho_images *images)
{
	return images->stamped;
}

void tacho_images_set_archive(struct tacho_images *images, const struct tacho_archive *archive)
{
	images->archive = archive;
	images->from_archive = archive;
}

struct tacho_lives *tacho_images_lives(struct tacho_images *images)
{
	return &images->lives;
}

void tacho_images_set_look_ahead(struct tacho_images *images, tacho_look_ahead *look_ahead,
				 void *context)
{
	pthread_mutex_lock(&images->lock);
	images->look_ahead = look_ahead;
	images->look_ahead_context = context;
	pthread_mutex_unlock(&images->lock);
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

/* An entry may come before or after the images that it applies to. NULL without memory. */
static struct tacho_listed_id *listing_of(struct tacho_images *images, enum tacho_image_kind kind,
					  const char *path, bool guest)
{
	const struct listing_key key = { (uintptr_t)listing_name(images, kind, path), guest };
	struct listing_entry *entry = key.name ? tacho_table_get(&images->listed_ids, &key) : NULL;

	if (entry && !entry->listed)
		entry->listed = tacho_arena_new(&images->arena, struct tacho_listed_id);
	return entry ? entry->listed : NULL;
}

static void name_vmlinux(struct tacho_image *image)
{
	if (image->state->listed->vmlinux && !image->spec.guest)
		image->name = "[kernel.vmlinux]";
}

static struct tacho_error *take_listing(struct tacho_images *images,
					const struct tacho_known_build_id *known)
{
	const uint16_t mode = known->cpumode;
	bool guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
	bool in_kernel = mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_GUEST_KERNEL;
	enum tacho_image_kind kind = in_kernel ? kernel_side_kind(known->path) : TACHO_IMAGE_ELF;
	struct tacho_listed_id *listed = listing_of(images, kind, known->path, guest);

	if (!listed)
		return tacho_error_no_memory();
	if (!tacho_build_id_is_set(&known->build_id))
		return NULL;
	if (!listed->build_id.size)
		listed->build_id = known->build_id;
	else if (!tacho_build_id_equal(&listed->build_id, &known->build_id))
		listed->disputed = true;
	if (kind == TACHO_IMAGE_KERNEL && !listed->vmlinux && strstr(known->path, "vmlinux")) {
		listed->vmlinux = true;
		tacho_vec_each(image, &images->list)
			name_vmlinux(*image);
	}
	return NULL;
}

struct tacho_error *tacho_images_follow(struct tacho_images *images,
					const struct tacho_recording *recording)
{
	set_origin(images, recording->hostname, recording->os_release, recording->arch);
	set_clock(images, recording);
	if (!images->stamped && recording->events.count &&
	    tacho_recorded_event_is_ours(recording->events.items[0]))
		images->stamped = true;
	while (images->listed_count < recording->build_ids.count)
		TACHO_TRY(
			take_listing(images, &recording->build_ids.items[images->listed_count++]));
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

static struct tacho_image *image_new(struct tacho_images *images,
				     const struct tacho_image_spec *spec)
{
	struct tacho_image *image = tacho_arena_new(&images->arena, struct tacho_image);
	struct tacho_image_state *state = tacho_arena_new(&images->arena, struct tacho_image_state);
	const char *name = shown_name(images, spec);
	struct tacho_listed_id *listed = listing_of(images, spec->kind, spec->path, spec->guest);

	if (!image || !state || !name || !listed)
		return NULL;
	*state = (struct tacho_image_state){ .set = images,
					     .listed = listed,
					     .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP };
	*image = (struct tacho_image){ (uint32_t)images->list.count, *spec, name, state };
	name_vmlinux(image);
	return image;
}

static struct image_key key_of(const struct tacho_image_spec *spec)
{
	struct image_key key = {
		.kind_and_guest = (uint64_t)spec->kind << 2 | spec->is_32_bit << 1 | spec->guest,
		.path = (uintptr_t)spec->path,
		.anchor = (uintptr_t)spec->anchor,
		.life = (uintptr_t)spec->life,
		.load_addr = spec->load_addr,
	};

	if (spec->kind == TACHO_IMAGE_JIT) {
		key.pid = (uint32_t)spec->pid;
	} else if (spec->build_id.size) {
		key.build_id.size = TACHO_MIN(spec->build_id.size, TACHO_BUILD_ID_MAX);
		memcpy(key.build_id.bytes, spec->build_id.bytes, key.build_id.size);
	} else if (spec->stamped) {
		key.generation = TACHO_MMAP_STAMP | spec->generation;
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
	if (spec->language)
		images->has_runtimes = true;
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
	const struct tacho_image_spec *spec = &image->spec;
	const struct tacho_listed_id *listed = image->state->listed;

	if (tacho_build_id_is_set(&spec->build_id))
		return spec->build_id;
	/*
	 * The table goes by path. tacho puts every id that it knows in the mappings too, so there
	 * the entry is another file's; and an entry for JIT code is that of the pid's last process.
	 */
	if (listed->disputed || (image->state->set->stamped && spec->inode) ||
	    (spec->life && spec->life->end.pid_reused))
		return (struct tacho_build_id){ 0 };
	return listed->build_id;
}

struct tacho_build_id tacho_image_identity(const struct tacho_image *image)
{
	const struct tacho_image_spec *spec = &image->spec;

	if (spec->life && spec->life->copy_id)
		return tacho_identity_of_life(spec->life->copy_id);
	return spec->stamped ? tacho_identity_of_content(spec->generation)
			     : tacho_image_build_id(image);
}

const struct tacho_images_opts *tacho_images_opts(const struct tacho_images *images)
{
	return &images->opts;
}

const struct tacho_images_opts *tacho_image_opts(const struct tacho_image *image)
{
	return &image->state->set->opts;
}

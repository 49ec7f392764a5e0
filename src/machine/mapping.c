#include "machine/mapping.h"

#include <stdio.h>
#include <sys/mman.h>

#include "binary/locate/mapped_files.h"
#include "format/layout.h"

#define HOST_KERNEL "[kernel.kallsyms]"
#define GUEST_KERNEL "[guest.kernel.kallsyms]"

static struct tacho_error *finish(struct tacho_images *images, const struct tacho_image_spec *spec,
				  uint64_t length, struct tacho_map *out)
{
	if (__builtin_add_overflow(out->start, length, &out->end))
		out->end = UINT64_MAX;
	out->image = tacho_images_get(images, spec);
	return out->image ? NULL : tacho_error_no_memory();
}

/* Returns the bias. */
static uint64_t describe_kernel_code(const struct tacho_mmap *mmap, struct tacho_image_spec *spec)
{
	const char *path = mmap->path, *bracket = strchr(path, ']');
	bool main_text = tacho_starts_with(path, "[kernel.kallsyms") ||
			 tacho_starts_with(path, "[guest.kernel.kallsyms");

	if (!main_text) {
		spec->kind =
			path[0] == '/' || path[0] == '[' ? TACHO_IMAGE_MODULE : TACHO_IMAGE_OTHER;
		spec->load_addr = mmap->start;
		return mmap->start;
	}
	spec->kind = TACHO_IMAGE_KERNEL;
	spec->path = spec->guest ? GUEST_KERNEL : HOST_KERNEL;
	spec->anchor = bracket && bracket[1] ? bracket + 1 : NULL;
	spec->load_addr = mmap->file_offset;
	return 0;
}

/* Programs and libraries are mapped privately, also from a memfd. */
bool tacho_mmap_is_shared_code(const struct tacho_mmap *mmap)
{
	return mmap->prot & PROT_EXEC && mmap->flags & MAP_SHARED && !mmap->build_id.size &&
	       !(mmap->generation & TACHO_MMAP_STAMP) &&
	       (tacho_path_is_deleted(mmap->path) || tacho_starts_with(mmap->path, "/dev/shm/")) &&
	       !tacho_ends_with(mmap->path, ".dump");
}

static bool is_anonymous(const struct tacho_mmap *mmap)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "[heap]",
						"[stack", "/SYSV",     "[anon:" };

	for (size_t i = 0; i < TACHO_COUNT(prefixes); i++)
		if (mmap->path[0] == prefixes[i][0] && mmap->path[1] == prefixes[i][1] &&
		    tacho_starts_with(mmap->path, prefixes[i]))
			return true;
	return mmap->flags & MAP_HUGETLB || tacho_mmap_is_shared_code(mmap);
}

static bool is_jitdump(const char *path)
{
	return tacho_starts_with(basename(path), "jit-") && tacho_ends_with(path, ".dump");
}

bool tacho_mmap_is_program(const struct tacho_mmap *mmap)
{
	return !tacho_is_kernel_mode(tacho_cpumode(mmap->record->misc)) && mmap->path[0] != '[' &&
	       !is_anonymous(mmap) && !is_jitdump(mmap->path);
}

static bool is_stamped(const struct tacho_images *images, const struct tacho_mmap *mmap)
{
	return mmap->generation & TACHO_MMAP_STAMP && tacho_images_are_stamped(images);
}

/* The life that made a mapping of JIT code or of a jitdump. NULL without memory. */
static struct tacho_life *life_of(struct tacho_images *images, struct tacho_process *process,
				  const struct tacho_mmap *mmap)
{
	struct tacho_lives *lives = tacho_images_lives(images);

	if (is_stamped(images, mmap)) {
		struct tacho_life *life = tacho_lives_from_stamp(lives, mmap, process->life);

		/* A rotated file also lists code from before a fork or an exec. */
		if (life && life->pid == mmap->pid &&
		    (!process->life || process->life->start_wall_ns < life->start_wall_ns))
			process->life = life;
		return life;
	}
	if (!process->life)
		process->life = tacho_lives_add(lives, mmap->pid, process->start_ns);
	return process->life;
}

static struct tacho_error *add_jitdump(struct tacho_images *images, struct tacho_process *process,
				       const struct tacho_mmap *mmap)
{
	struct tacho_life *life = life_of(images, process, mmap);
	const char *path = tacho_arena_strdup(&tacho_images_lives(images)->arena, mmap->path);

	if (!life || !path)
		return tacho_error_no_memory();
	life->jitdump_inode = mmap->inode;
	life->jitdump = path;
	return NULL;
}

static void describe_file(const struct tacho_mmap *mmap, bool stamped,
			  struct tacho_image_spec *spec)
{
	spec->path = mmap->path;
	spec->build_id = mmap->build_id;
	spec->major = mmap->major;
	spec->minor = mmap->minor;
	spec->inode = mmap->inode;
	spec->stamped = stamped;
	spec->generation = mmap->generation & ~(stamped ? TACHO_MMAP_STAMP : 0);
}

/* tacho's recorder names the library in a zip, whatever that is called. perf names only the zip. */
static bool may_be_in_zip(const struct tacho_mmap *mmap)
{
	return mmap->prot & PROT_EXEC && !mmap->build_id.size &&
	       !(mmap->generation & TACHO_MMAP_STAMP) &&
	       (tacho_ends_with(mmap->path, ".apk") || tacho_ends_with(mmap->path, ".zip") ||
		tacho_ends_with(mmap->path, ".jar"));
}

static struct tacho_error *finish_zipped(struct tacho_images *images, struct tacho_mmap mmap,
					 struct tacho_image_spec *spec, struct tacho_map *out)
{
	const struct tacho_image *zip = tacho_images_get(images, spec);
	char path[PATH_MAX];

	if (!zip)
		return tacho_error_no_memory();
	tacho_mapped_member_identify(zip, &mmap, path);
	describe_file(&mmap, mmap.generation & TACHO_MMAP_STAMP, spec);
	out->bias = mmap.start - mmap.file_offset;
	return finish(images, spec, mmap.length, out);
}

struct tacho_error *tacho_map_from_mmap(struct tacho_images *images, struct tacho_process *process,
					const struct tacho_mmap *mmap, struct tacho_map *out)
{
	unsigned cpumode = tacho_cpumode(mmap->record->misc);
	struct tacho_image_spec spec = { .kind = TACHO_IMAGE_OTHER,
					 .guest = tacho_is_guest_mode(cpumode),
					 .path = mmap->path,
					 .build_id = mmap->build_id,
					 .pid = mmap->pid,
					 .mapped_ns = mmap->record->time_ns };
	uint64_t length = mmap->length;
	char perf_map[32];

	*out = (struct tacho_map){ .start = mmap->start,
				   .prot = (uint8_t)mmap->prot,
				   .is_shared = mmap->flags & MAP_SHARED };
	if (tacho_is_kernel_mode(cpumode)) {
		out->bias = describe_kernel_code(mmap, &spec);
		/* With kptr_restrict, the recorder could not tell where the kernel is. */
		if (spec.kind == TACHO_IMAGE_KERNEL && !length)
			length = UINT64_MAX;
	} else if (is_anonymous(mmap)) {
		if (mmap->prot & PROT_EXEC) {
			if (process && !(spec.life = life_of(images, process, mmap)))
				return tacho_error_no_memory();
			spec.pid = spec.life ? spec.life->pid : mmap->pid;
			snprintf(perf_map, sizeof(perf_map), "/tmp/perf-%d.map", spec.pid);
			spec.kind = TACHO_IMAGE_JIT;
			spec.path = perf_map;
		}
	} else if (tacho_starts_with(mmap->path, "[vdso")) {
		spec.kind = TACHO_IMAGE_VDSO;
		spec.is_32_bit = mmap->start <= UINT32_MAX;
		out->bias = mmap->start;
	} else {
		if (tacho_mmap_is_program(mmap))
			spec.kind = TACHO_IMAGE_ELF;
		else if (process && is_jitdump(mmap->path))
			TACHO_TRY(add_jitdump(images, process, mmap));
		describe_file(mmap, is_stamped(images, mmap), &spec);
		if (may_be_in_zip(mmap))
			return finish_zipped(images, *mmap, &spec, out);
		out->bias = mmap->start - mmap->file_offset;
	}
	return finish(images, &spec, length, out);
}

struct tacho_mmap tacho_mmap_of_map(const struct tacho_map *map)
{
	const struct tacho_image_spec *spec = &map->image->spec;
	const bool is_jit = spec->kind == TACHO_IMAGE_JIT;
	const bool is_data =
		spec->kind == TACHO_IMAGE_OTHER && !tacho_ends_with(spec->path, ".dump");
	struct tacho_mmap mmap = {
		.start = map->start,
		.length = map->end - map->start,
		.file_offset = map->start - map->bias,
		.path = is_jit ? "//anon" : spec->path,
		.major = spec->major,
		.minor = spec->minor,
		.inode = spec->inode,
		.generation = spec->generation | (spec->stamped ? TACHO_MMAP_STAMP : 0),
		.build_id = is_jit ? spec->build_id : tacho_image_build_id(map->image),
		.prot = PROT_READ | (is_data ? PROT_WRITE : PROT_EXEC),
		.flags = MAP_PRIVATE,
	};

	if (spec->life)
		tacho_life_stamp(spec->life, &mmap);
	return mmap;
}

struct tacho_error *tacho_map_from_ksymbol(struct tacho_images *images,
					   const struct tacho_ksymbol *ksymbol,
					   struct tacho_map *out)
{
	struct tacho_image_spec spec = { .kind = TACHO_IMAGE_KSYMBOL, .path = ksymbol->name };

	*out = (struct tacho_map){ .start = ksymbol->start, .bias = ksymbol->start };
	return finish(images, &spec, ksymbol->length, out);
}

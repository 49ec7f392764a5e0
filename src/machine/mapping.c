#include "machine/mapping.h"

#include <stdio.h>
#include <sys/mman.h>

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

static bool is_anonymous(const struct tacho_mmap *mmap)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "[heap]",
						"[stack", "/SYSV",     "[anon:" };

	for (size_t i = 0; i < TACHO_COUNT(prefixes); i++)
		if (tacho_starts_with(mmap->path, prefixes[i]))
			return true;
	return mmap->flags & MAP_HUGETLB;
}

static bool is_jitdump(const char *path)
{
	return tacho_starts_with(basename(path), "jit-") && tacho_ends_with(path, ".dump");
}

struct tacho_error *tacho_map_from_mmap(struct tacho_images *images, const struct tacho_mmap *mmap,
					struct tacho_map *out)
{
	unsigned cpumode = tacho_cpumode(mmap->record->misc);
	struct tacho_image_spec spec = { .kind = TACHO_IMAGE_OTHER,
					 .guest = tacho_is_guest_mode(cpumode),
					 .path = mmap->path,
					 .build_id = mmap->build_id,
					 .pid = mmap->pid };
	uint64_t length = mmap->length;
	char perf_map[32];

	*out = (struct tacho_map){ .start = mmap->start };
	if (tacho_is_kernel_mode(cpumode)) {
		out->bias = describe_kernel_code(mmap, &spec);
		/* With kptr_restrict, the recorder could not tell where the kernel is. */
		if (spec.kind == TACHO_IMAGE_KERNEL && !length)
			length = UINT64_MAX;
	} else if (is_anonymous(mmap)) {
		if (mmap->prot & PROT_EXEC) {
			snprintf(perf_map, sizeof(perf_map), "/tmp/perf-%d.map", mmap->pid);
			spec.kind = TACHO_IMAGE_JIT;
			spec.path = perf_map;
		}
	} else if (tacho_starts_with(mmap->path, "[vdso")) {
		spec.kind = TACHO_IMAGE_VDSO;
		out->bias = mmap->start;
	} else {
		if (is_jitdump(mmap->path))
			TACHO_TRY(tacho_images_add_jitdump(images, mmap->pid, mmap->path));
		else if (mmap->path[0] != '[')
			spec.kind = TACHO_IMAGE_ELF;
		spec.major = mmap->major;
		spec.minor = mmap->minor;
		spec.inode = mmap->inode;
		spec.generation = mmap->generation;
		out->bias = mmap->start - mmap->file_offset;
	}
	return finish(images, &spec, length, out);
}

struct tacho_error *tacho_map_from_ksymbol(struct tacho_images *images,
					   const struct tacho_ksymbol *ksymbol,
					   struct tacho_map *out)
{
	struct tacho_image_spec spec = { .kind = TACHO_IMAGE_KSYMBOL, .path = ksymbol->name };

	*out = (struct tacho_map){ .start = ksymbol->start, .bias = ksymbol->start };
	return finish(images, &spec, ksymbol->length, out);
}

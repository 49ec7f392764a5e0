#include "binary/dwarf/dwarf.h"

#include <dwarf.h>
#include <libgen.h>
#include <stdio.h>

#include "binary/dwarf/dwarf_file.h"
#include "binary/image_state.h"
#include "binary/locate/debuginfod.h"
#include "binary/locate/search_paths.h"

struct debug_info {
	struct tacho_dwarf_file own;
	/* What dwz has moved to a file that several programs share. */
	struct tacho_dwarf_file shared;
	struct tacho_elf_file shared_file;
	char shared_path[PATH_MAX];
};

void tacho_image_warn_damaged(const struct tacho_image *image, const char *tables)
{
	tacho_warn(tacho_image_opts(image)->diagnostics, TACHO_WARN_IMAGE_DAMAGED, NULL,
		   "restore or rebuild it, and its debug file if it has one",
		   "the %s of %s are damaged, or in an unknown format", tables, image->spec.path);
}

void tacho_image_warn_no_inlines(const struct tacho_image *image, const char *reason,
				 const char *remedy)
{
	tacho_warn(tacho_image_opts(image)->diagnostics, TACHO_WARN_NO_DEBUG_INFO, image->spec.path,
		   remedy, "%s lacks inline frames: %s", image->spec.path, reason);
}

/* The path of `name` from the directory that the image's debug file is really in. */
static bool beside_debug_file(const struct tacho_image *image, const char *name, char out[PATH_MAX])
{
	const char *debug_path = tacho_image_files(image)->debug_path;
	TACHO_AUTOFREE char *real_path = debug_path ? realpath(debug_path, NULL) : NULL;

	if (name[0] == '/')
		return snprintf(out, PATH_MAX, "%s", name) < PATH_MAX;
	return real_path && snprintf(out, PATH_MAX, "%s/%s", dirname(real_path), name) < PATH_MAX;
}

static void open_with_id(const struct tacho_search_keys *keys, const char *pattern,
			 struct debug_info *info)
{
	struct tacho_elf_file *out = &info->shared_file;
	char *path = info->shared_path;
	struct stat status;
	int fd;
	TACHO_SCOPED(tacho_error) err = tacho_search_open(keys, pattern, path, &fd, &status);

	if (!err)
		err = tacho_elf_file_init(out, fd, path);
	if (err)
		return;

	const struct tacho_build_id found = tacho_dwarf_shared_id(out);

	if (!tacho_build_id_equal(&found, &keys->build_id))
		tacho_elf_file_fini(out);
}

/* libdw would look by itself, but not under --symfs, and it would take a file of another build. */
static void attach_shared_file(const struct tacho_image *image, struct debug_info *info)
{
	static const char *const patterns[] = { "%A.debug",
						"%S%L",
						"%L",
						"%S/usr/lib/debug/.build-id/%I.debug",
						"/usr/lib/debug/.build-id/%I.debug",
						"%C.debug" };
	char linked_path[PATH_MAX];
	struct tacho_search_keys keys = { .image = image, .build_id = info->own.shared_id };

	if (beside_debug_file(image, info->own.shared_path, linked_path))
		keys.debug_link = linked_path;
	for (size_t i = 0; i < TACHO_COUNT(patterns) && !info->shared_file.elf; i++)
		open_with_id(&keys, patterns[i], info);
	if (!info->shared_file.elf) {
		TACHO_AUTOFREE char *downloaded =
			tacho_image_download(image, &keys.build_id, TACHO_DOWNLOAD_DEBUG);

		keys.debug_link = downloaded;
		open_with_id(&keys, "%L", info);
	}
	if (info->shared_file.elf &&
	    tacho_dwarf_file_init(&info->shared, info->shared_file.elf, image))
		dwarf_setalt(info->own.dwarf, info->shared.dwarf);
	else
		tacho_image_warn_no_inlines(image, "cannot find its shared debug file",
					    "install its complete debug package");
}

/* A stripped program may have kept its .debug_frame. */
static Elf *file_with_dwarf(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);

	if (!files)
		return NULL;
	return files->debug ? files->debug : files->runtime;
}

static bool has_debug_frame(Elf *elf)
{
	GElf_Shdr header;

	return tacho_elf_section(elf, ".debug_frame", &header) ||
	       tacho_elf_section(elf, ".zdebug_frame", &header);
}

static void *load_debug_info(const struct tacho_image *image)
{
	Elf *elf = file_with_dwarf(image);

	if (!elf || (!tacho_image_files(image)->debug && !has_debug_frame(elf)))
		return NULL;

	struct debug_info *info = calloc(1, sizeof(*info));

	if (!info)
		return NULL;
	if (!tacho_dwarf_file_init(&info->own, elf, image))
		tacho_image_warn_damaged(image, TACHO_DEBUG_TABLES);
	else if (info->own.shared_path)
		attach_shared_file(image, info);
	return info;
}

static void free_debug_info(void *part)
{
	struct debug_info *info = part;

	tacho_dwarf_file_fini(&info->own);
	tacho_dwarf_file_fini(&info->shared);
	tacho_elf_file_fini(&info->shared_file);
	free(info);
}

static const struct debug_info *info_of(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_DWARF, load_debug_info,
						      free_debug_info };

	return tacho_image_part(image, &part);
}

void tacho_image_rest(const struct tacho_image *image)
{
	const struct debug_info *info =
		image->state->set->is_frugal && image->spec.kind == TACHO_IMAGE_ELF ? info_of(image)
										    : NULL;

	if (info) {
		tacho_dwarf_file_evict(&info->own);
		tacho_dwarf_file_evict(&info->shared);
		tacho_image_evict(image);
	}
}

Dwarf *tacho_image_dwarf(const struct tacho_image *image)
{
	const struct debug_info *info = info_of(image);

	return info ? info->own.dwarf : NULL;
}

Elf *tacho_image_shared_dwarf(const struct tacho_image *image, struct tacho_build_id *out_id,
			      const char **out_path)
{
	const struct debug_info *info = info_of(image);

	if (!info)
		return NULL;
	*out_id = info->own.shared_id;
	*out_path = info->shared_path;
	return info->shared_file.elf;
}

Dwarf *tacho_image_frame_dwarf(const struct tacho_image *image)
{
	return has_debug_frame(file_with_dwarf(image)) ? tacho_image_dwarf(image) : NULL;
}

const char *tacho_dwarf_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr(die, attribute, &value));
}

static bool is_special_file(const struct tacho_image *image, const char *name)
{
	char path[PATH_MAX];
	struct stat status;

	return beside_debug_file(image, name, path) && stat(path, &status) == 0 &&
	       !S_ISREG(status.st_mode);
}

/* libdw opens .dwo files by itself, and would wait on a FIFO or disturb a device. */
static bool is_safe_to_follow(const struct tacho_image *image, Dwarf_Die *skeleton)
{
	const char *directory = tacho_dwarf_string(skeleton, DW_AT_comp_dir);
	const char *name = tacho_dwarf_string(skeleton, DW_AT_dwo_name);
	char in_directory[PATH_MAX];

	if (!name)
		name = tacho_dwarf_string(skeleton, DW_AT_GNU_dwo_name);
	return name && !is_special_file(image, name) &&
	       snprintf(in_directory, PATH_MAX, "%s/%s", directory ? directory : ".", name) <
		       PATH_MAX &&
	       !is_special_file(image, in_directory);
}

bool tacho_dwarf_follow_skeleton(const struct tacho_image *image, Dwarf_Die *skeleton,
				 Dwarf_Die *out_root)
{
	return is_safe_to_follow(image, skeleton) &&
	       dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, out_root, NULL, NULL, NULL) == 0 &&
	       out_root->addr;
}

#include "binary/locate/files.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "binary/content_id.h"
#include "binary/elf/elf_symbols.h"
#include "binary/elf/relocatable.h"
#include "binary/image_state.h"
#include "binary/locate/debuginfod.h"
#include "binary/locate/identity.h"
#include "binary/locate/module_path.h"
#include "binary/locate/search_paths.h"
#include "binary/locate/snapshot.h"
#include "format/decompress.h"

#define MAX_MODULE_BYTES (1 << 30)

/* What, for want of a build-id, can show that a file belongs to the image. */
enum proof {
	BY_CONTENT,  /* if the recording has a content id; else nothing can */
	BY_INODE,    /* for want of a content id too */
	BY_CHECKSUM, /* in the debug link */
	BY_TRUST,    /* the user named it, or it was checked when it was taken */
};

#define KIND(name) (1U << TACHO_IMAGE_##name)
#define PROGRAMS (KIND(ELF) | KIND(MODULE))
#define ALL_KINDS (PROGRAMS | KIND(VDSO) | KIND(KERNEL))

/* In the order tried. See search_paths.h for the fields. */
static const struct place {
	const char *pattern;
	unsigned kinds;
	enum proof proof;
} search_paths[] = {
	{ "%K", KIND(KERNEL), BY_TRUST },
	{ "%B.elf", ALL_KINDS, BY_TRUST },
	{ "%B.symtab", ALL_KINDS, BY_TRUST },
	{ "%B.debug", ALL_KINDS, BY_TRUST },
	{ "%S%P", PROGRAMS, BY_INODE },
	{ "%C.elf", ALL_KINDS, BY_CONTENT },
	{ "%R%P", KIND(ELF), BY_CONTENT },
	{ "%H/.build-id/%I/elf", ALL_KINDS, BY_CONTENT },
	{ "%H/.build-id/%I/vdso", KIND(VDSO), BY_CONTENT },
	{ "%S/%F", PROGRAMS, BY_CONTENT },
	{ "%P", PROGRAMS, BY_CONTENT },
	{ "%S/usr/lib/debug%M", KIND(MODULE), BY_CONTENT },
	{ "%S%M", KIND(MODULE), BY_CONTENT },
	{ "%S%M.xz", KIND(MODULE), BY_CONTENT },
	{ "%S%M.zst", KIND(MODULE), BY_CONTENT },
	{ "%S%M.gz", KIND(MODULE), BY_CONTENT },
	{ "%S/usr/lib/debug%M.debug", KIND(MODULE), BY_CONTENT },
	{ "%S/%N.ko", KIND(MODULE), BY_CONTENT },
	{ "%S%D/%L", PROGRAMS, BY_CHECKSUM },
	{ "%S%D/.debug/%L", PROGRAMS, BY_CHECKSUM },
	{ "%S/usr/lib/debug%D/%L", PROGRAMS, BY_CHECKSUM },
	{ "%S/usr/lib/debug/.build-id/%I.debug", ALL_KINDS, BY_CONTENT },
	{ "/usr/lib/debug/.build-id/%I.debug", ALL_KINDS, BY_CONTENT },
	{ "%S/usr/lib/debug%P.debug", PROGRAMS, BY_CHECKSUM },
	{ "%S/usr/lib/debug%P", PROGRAMS, BY_CHECKSUM },
	{ "%C.debug", ALL_KINDS, BY_TRUST },
	{ "%C.symtab", ALL_KINDS, BY_TRUST },
	{ "%H/.build-id/%I/debug", ALL_KINDS, BY_CONTENT },
	{ "%S/boot/vmlinux-%V", KIND(KERNEL), BY_CONTENT },
	{ "%S/usr/lib/debug/boot/vmlinux-%V", KIND(KERNEL), BY_CONTENT },
	{ "%S/usr/lib/debug/lib/modules/%V/vmlinux", KIND(KERNEL), BY_CONTENT },
	{ "%S/lib/modules/%V/build/vmlinux", KIND(KERNEL), BY_CONTENT },
};

struct files_search {
	struct tacho_search_keys keys;
	uint32_t debug_link_crc;
	struct tacho_found_files *found;
	enum tacho_symbol_failure failure; /* with the file at the image's own path */
	char module_path[PATH_MAX];
};

static bool is_complete(const struct tacho_found_files *found)
{
	return found->roles[TACHO_ROLE_CODE] && found->roles[TACHO_ROLE_SYMTAB] &&
	       found->roles[TACHO_ROLE_DWARF];
}

static bool has_checksum(const struct tacho_elf_file *file, uint32_t crc)
{
	size_t size;
	const char *bytes = elf_rawfile(file->elf, &size);

	return bytes && crc32_z(0, (const Bytef *)bytes, size) == crc;
}

static bool belongs(const struct files_search *search, const struct tacho_elf_file *file,
		    enum proof proof)
{
	if (search->keys.build_id.size)
		return tacho_build_id_equal(&search->keys.build_id, &file->build_id);
	if (proof == BY_CHECKSUM)
		return search->keys.debug_link && has_checksum(file, search->debug_link_crc);
	return proof != BY_CONTENT || search->keys.image->spec.stamped;
}

static bool needs_content_id(const struct files_search *search, enum proof proof)
{
	return search->keys.image->spec.stamped && (proof == BY_CONTENT || proof == BY_INODE);
}

/* Move the file into `found` if it can play a role that is still free. */
static void adopt(struct files_search *search, struct tacho_elf_file *file, const char *path)
{
	struct tacho_found_files *found = search->found;
	const bool plays[] = { [TACHO_ROLE_CODE] = file->has_code,
			       [TACHO_ROLE_SYMTAB] = file->has_symtab,
			       [TACHO_ROLE_DWARF] = file->has_dwarf };
	const char *kept_path = tacho_arena_strdup(&search->keys.image->state->arena, path);
	bool needed = false;

	for (size_t role = 0; kept_path && role < TACHO_ROLE_COUNT; role++) {
		if (plays[role] && !found->roles[role]) {
			found->roles[role] = &found->open[found->open_count];
			found->paths[role] = kept_path;
			needed = true;
		}
	}
	if (!needed)
		return;
	if (!search->keys.build_id.size)
		search->keys.build_id = file->build_id;
	if (!search->keys.debug_link)
		search->keys.debug_link =
			dwelf_elf_gnu_debuglink(file->elf, &search->debug_link_crc);
	found->open[found->open_count++] = *file;
	*file = (struct tacho_elf_file){ 0 };
}

/* Replace the descriptor of a compressed module with that of a plain copy. */
static struct tacho_error *decompress_module(int *fd, const char *path)
{
	TACHO_LOCAL(tacho_mapped) packed = { 0 };
	unsigned char magic[8] = { 0 };
	struct stat status;

	if (pread(*fd, magic, sizeof(magic), 0) < 0 ||
	    !tacho_compression_of(magic, sizeof(magic)) || fstat(*fd, &status) != 0)
		return NULL;

	struct tacho_error *err = tacho_mapped_init(&packed, *fd, (size_t)status.st_size, path);

	close(*fd);
	return err ? err
		   : tacho_decompress_to_file((struct tacho_bytes){ packed.bytes, packed.size },
					      MAX_MODULE_BYTES, path, fd);
}

/* Takes fd. */
static enum tacho_symbol_failure try_fd(struct files_search *search, int fd, const char *path,
					enum proof proof)
{
	const struct tacho_build_id identity = tacho_image_identity(search->keys.image);
	TACHO_LOCAL(tacho_elf_file) file = { 0 };

	if (needs_content_id(search, proof) && !tacho_file_has_identity(fd, &identity)) {
		tacho_autoclose(&fd);
		return TACHO_FAILURE_CHANGED;
	}

	struct tacho_error *err = search->keys.image->spec.kind == TACHO_IMAGE_MODULE
					  ? decompress_module(&fd, path)
					  : NULL;

	if (!err)
		err = tacho_elf_file_init(&file, fd, path);
	if (err)
		return tacho_symbol_failure_of(err);
	if (!belongs(search, &file, proof))
		return TACHO_FAILURE_CHANGED;
	if (file.header.e_type == ET_REL)
		tacho_relocatable_place(file.elf);
	adopt(search, &file, path);
	return TACHO_FAILURE_NONE;
}

static enum tacho_symbol_failure try_pattern(struct files_search *search,
					     const struct tacho_search_keys *where,
					     const char *pattern, enum proof proof)
{
	char path[PATH_MAX];
	struct stat status;
	int fd;
	struct tacho_error *err = tacho_search_open(where, pattern, path, &fd, &status);

	if (err)
		return tacho_symbol_failure_of(err);
	if (proof == BY_INODE && !search->keys.build_id.size && !search->keys.image->spec.stamped) {
		enum tacho_symbol_failure doubt =
			tacho_image_check_identity(search->keys.image, fd);

		if (doubt || search->found->open_count) {
			close(fd);
			return doubt;
		}
	}
	if (pattern[1] == 'S' || pattern[1] == 'R' || pattern[1] == 'P')
		fd = tacho_image_snapshot(search->keys.image, fd, path);
	return try_fd(search, fd, path, proof);
}

static void try_search_path(struct files_search *search, const struct place *place)
{
	const struct tacho_image *image = search->keys.image;
	/* Another copy of the file that ran has nothing to add. */
	const bool is_copy =
		needs_content_id(search, place->proof) || place->pattern[1] == 'R' ||
		tacho_starts_with(place->pattern, "%S%M") ||
		(image->spec.kind == TACHO_IMAGE_MODULE && strcmp(place->pattern, "%P") == 0);

	if (!(place->kinds & 1U << image->spec.kind) ||
	    (is_copy && search->found->roles[TACHO_ROLE_CODE]))
		return;

	enum tacho_symbol_failure failure =
		try_pattern(search, &search->keys, place->pattern, place->proof);
	if (place->proof == BY_INODE)
		search->failure = failure;
	if (place->pattern[1] == 'R' && !search->found->roles[TACHO_ROLE_CODE] &&
	    image->state->held.data)
		try_fd(search, tacho_image_copy_held(image), image->spec.path, BY_CONTENT);
}

/* The user may supply another build of a program that has no build-id, such as one with symbols. */
static void try_symfs_unchecked(struct files_search *search)
{
	const struct tacho_image *image = search->keys.image;
	const char *symfs = tacho_image_opts(image)->symfs;
	const size_t count = search->found->open_count;

	if (!symfs || !symfs[strspn(symfs, "/")])
		return;
	try_pattern(search, &search->keys, "%S%P", BY_TRUST);
	if (search->found->open_count > count)
		tacho_warn(
			tacho_image_opts(image)->diagnostics, TACHO_WARN_IMAGE_UNVERIFIED,
			image->spec.path, "make sure that it is the same build",
			"%s under --symfs differs from the file that ran, so its symbols may be wrong",
			image->spec.path);
}

static void try_our_vdso(struct files_search *search)
{
	const struct tacho_image *image = search->keys.image;
	const bool same = tacho_image_has_this_release(image) &&
			  image->spec.is_32_bit == (sizeof(void *) == sizeof(uint32_t)) &&
			  strcmp(image->spec.path, "[vdso]") == 0;

	try_fd(search, image->state->held.data ? tacho_image_copy_held(image) : tacho_vdso_open(),
	       image->spec.path, same ? BY_TRUST : BY_CONTENT);
}

static void try_download(struct files_search *search, enum tacho_download what)
{
	TACHO_AUTOFREE char *path =
		tacho_image_download(search->keys.image, &search->keys.build_id, what);

	try_pattern(search, &(struct tacho_search_keys){ search->keys.image, .debug_link = path },
		    "%L", BY_CONTENT);
}

static void look_everywhere(struct files_search *search)
{
	const struct tacho_image *image = search->keys.image;

	if (image->spec.kind == TACHO_IMAGE_VDSO)
		try_our_vdso(search);
	if (image->spec.kind == TACHO_IMAGE_MODULE && tacho_module_path(image, search->module_path))
		search->keys.module_path = search->module_path;
	/* The cache's copy cannot change, so it needs no other in memory. */
	if (tacho_image_needs_snapshot(image, image->spec.path) && !tacho_image_opts(image)->symfs)
		try_search_path(search, &(struct place){ "%C.elf", KIND(ELF), BY_CONTENT });
	for (size_t i = 0; i < TACHO_COUNT(search_paths) && !is_complete(search->found); i++)
		try_search_path(search, &search_paths[i]);
	if (image->spec.stamped && !search->found->roles[TACHO_ROLE_SYMTAB])
		try_symfs_unchecked(search);
	if (!search->found->roles[TACHO_ROLE_CODE] && image->spec.kind == TACHO_IMAGE_ELF)
		try_download(search, TACHO_DOWNLOAD_EXECUTABLE);
	if (!search->found->roles[TACHO_ROLE_DWARF])
		try_download(search, TACHO_DOWNLOAD_DEBUG);
}

/* The kernel's offsets are its runtime addresses, which have all moved as far as its anchor. */
static bool relocate_kernel(const struct tacho_image *image, struct tacho_found_files *found)
{
	const struct tacho_elf_file *file = found->roles[TACHO_ROLE_SYMTAB];
	uint64_t linked_addr;

	if (!file || !image->spec.anchor || !image->spec.load_addr ||
	    !tacho_elf_symbol_address(file->elf, image->spec.anchor, &linked_addr))
		return false;
	tacho_vec_each(segment, &found->segments)
		segment->offset = segment->elf_addr + image->spec.load_addr - linked_addr;
	return true;
}

static bool add_segments(const struct tacho_elf_file *file, struct tacho_segments *out)
{
	if (file->header.e_type != ET_REL)
		return tacho_elf_segments(file, out);

	const uint64_t size = tacho_relocatable_code_size(file->elf);

	return tacho_vec_push(out, (struct tacho_segment){ 0, 0, size, size });
}

static bool summarize(const struct tacho_image *image, struct tacho_found_files *found)
{
	const struct tacho_elf_file *code = found->roles[TACHO_ROLE_CODE];
	const struct tacho_elf_file *dwarf = found->roles[TACHO_ROLE_DWARF];

	found->summary = (struct tacho_image_files){
		.runtime = code ? code->elf : NULL,
		.debug = dwarf ? dwarf->elf : NULL,
		.runtime_path = found->paths[TACHO_ROLE_CODE],
		.debug_path = found->paths[TACHO_ROLE_DWARF],
		.machine = found->open[0].header.e_machine,
	};
	return add_segments(code ? code : &found->open[0], &found->segments) &&
	       (image->spec.kind != TACHO_IMAGE_KERNEL || relocate_kernel(image, found));
}

static void free_files(void *part)
{
	struct tacho_found_files *found = part;

	for (size_t i = 0; i < found->open_count; i++)
		tacho_elf_file_fini(&found->open[i]);
	tacho_vec_fini(&found->segments);
}

static void *load_files(const struct tacho_image *image)
{
	struct files_search search = {
		.keys = { .image = image, .build_id = tacho_image_build_id(image) },
		.found = tacho_arena_new(&image->state->arena, struct tacho_found_files),
		.failure = image->spec.kind == TACHO_IMAGE_VDSO ? TACHO_FAILURE_OTHER_KERNEL
								: TACHO_FAILURE_MISSING,
	};

	if (!search.found || !(ALL_KINDS & 1U << image->spec.kind))
		return NULL;
	if (tacho_image_was_replaced_early(image))
		search.failure = TACHO_FAILURE_CHANGED;
	else
		look_everywhere(&search);
	if (image->spec.stamped && !image->spec.generation)
		search.failure = TACHO_FAILURE_OVERWRITTEN;
	if (search.found->open_count && summarize(image, search.found))
		return search.found;

	/* The kernel and its modules seldom have files, and need none for their symbols. */
	if (image->spec.kind == TACHO_IMAGE_ELF || image->spec.kind == TACHO_IMAGE_VDSO)
		tacho_image_report_failure(image, search.failure, image->spec.path);
	free_files(search.found);
	return NULL;
}

const struct tacho_found_files *tacho_image_found_files(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_FILES, load_files, free_files };

	return tacho_image_part(image, &part);
}

const struct tacho_image_files *tacho_image_files(const struct tacho_image *image)
{
	const struct tacho_found_files *found = tacho_image_found_files(image);

	return found ? &found->summary : NULL;
}

bool tacho_image_elf_addr(const struct tacho_image *image, uint64_t offset, uint64_t *out_elf_addr)
{
	const struct tacho_found_files *found = tacho_image_found_files(image);

	if (!found)
		return false;
	tacho_vec_each(segment, &found->segments) {
		if (offset - segment->offset < segment->file_size) {
			*out_elf_addr = offset - segment->offset + segment->elf_addr;
			return true;
		}
	}
	return false;
}

bool tacho_image_offset(const struct tacho_image *image, uint64_t elf_addr, uint64_t *out_offset)
{
	const struct tacho_found_files *found = tacho_image_found_files(image);

	return found && tacho_segments_offset(&found->segments, elf_addr, out_offset);
}

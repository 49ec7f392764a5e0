#include "binary/dwarf/dwarf_file.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/pool.h"
#include "binary/build_id.h"
#include "binary/dwarf/inflate.h"
#include "binary/elf/relocatable.h"
#include "binary/image_state.h"
#include "format/block.h"

#define GNU_LINK ".gnu_debugaltlink"
#define STANDARD_LINK ".debug_sup"
#define COMPRESSED_BY_ZSTD 2	   /* ELFCOMPRESS_ZSTD, which libelf knows from 0.189 */
#define MAX_COMPRESSION_RATIO 1032 /* zlib's maximum */
#define WORTH_A_THREAD_BYTES (512 << 10)
#define WORTH_HUGE_PAGES_BYTES (16 << 20)
#define WORTH_A_FILE_BYTES (256 << 10)
#define MAX_THREADS 4 /* a few sections are nearly all of a file */

static struct tacho_cursor contents(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return tacho_elf_contents(elf, tacho_elf_section(elf, name, &header));
}

static Elf_Scn *find_section(Elf *elf, const char *name)
{
	char full_name[32];
	GElf_Shdr header;

	snprintf(full_name, sizeof(full_name), ".debug_%s", name);

	Elf_Scn *plain = tacho_elf_section(elf, full_name, &header);

	snprintf(full_name, sizeof(full_name), ".zdebug_%s", name);
	return plain ? plain : tacho_elf_section(elf, full_name, &header);
}

struct tacho_cursor tacho_dwarf_section(Elf *elf, const char *name)
{
	return tacho_elf_contents(elf, find_section(elf, name));
}

/* A link is a path and then an id. DWARF 5's has a version, a flag and the id's size as well. */
static const char *read_link(Elf *elf, struct tacho_build_id *out_id)
{
	struct tacho_cursor link = contents(elf, GNU_LINK);
	const bool standard = !link.left;

	if (standard) {
		link = contents(elf, STANDARD_LINK);
		tacho_cursor_take(&link, 1, sizeof(uint16_t) + sizeof(uint8_t));
	}

	const char *path = tacho_cursor_string(&link);

	if (standard)
		tacho_cursor_u8(&link);
	*out_id = (struct tacho_build_id){ .size = TACHO_MIN(link.left, TACHO_BUILD_ID_MAX) };
	tacho_cursor_read(&link, out_id->bytes, out_id->size);
	return *path ? path : NULL;
}

struct tacho_build_id tacho_dwarf_shared_id(const struct tacho_elf_file *file)
{
	struct tacho_build_id id = file->build_id;

	if (!id.size)
		read_link(file->elf, &id);
	return id;
}

/* libdw inflates each section that it knows as it opens a file, but passes over empty ones. */
static void hide_unused_sections(Elf *elf)
{
	static const char *const unused[] = {
		".debug_loc",	    ".debug_loclists",	".debug_macro",	  ".debug_macinfo",
		".debug_pubnames",  GNU_LINK,		".debug_loc.dwo", ".debug_loclists.dwo",
		".debug_macro.dwo", ".debug_types.dwo",
	};
	GElf_Shdr header;

	for (size_t i = 0; i < TACHO_COUNT(unused); i++) {
		Elf_Scn *section = tacho_elf_section(elf, unused[i], &header);

		if (section) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

struct packed_section {
	Elf_Scn *section;
	struct tacho_bytes packed;
	void *bytes;
	size_t size;
	bool is_zlib, is_spooled, is_unpacked;
};

typedef TACHO_VEC(struct packed_section) packed_sections;

/* Memory that the kernel can take back, as little of a file's DWARF is ever read. May be NULL. */
static void *spool(struct tacho_dwarf_file *file, size_t size)
{
	TACHO_AUTOCLOSE int fd = -1;
	TACHO_SCOPED(tacho_error) err = tacho_spool_open(&fd);

	if (err || !tacho_vec_reserve(&file->spooled, 1) ||
	    posix_fallocate(fd, 0, (off_t)size) != 0)
		return NULL;

	void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		return NULL;
	file->spooled.items[file->spooled.count++] = (struct tacho_bytes){ bytes, size };
	return bytes;
}

static bool list_if_packed(struct tacho_dwarf_file *file, Elf *elf, Elf_Scn *section,
			   bool is_frugal, packed_sections *out)
{
	GElf_Shdr header;
	GElf_Chdr packing;

	if (!gelf_getshdr(section, &header))
		return true;
	/* GNU's older way. As in libdw, a section that it fails on is taken as it is. */
	if (tacho_starts_with(tacho_elf_section_name(elf, &header), ".zdebug_"))
		elf_compress_gnu(section, 0, 0);
	if (!gelf_getchdr(section, &packing) ||
	    (packing.ch_type != COMPRESSED_BY_ZSTD && packing.ch_type != ELFCOMPRESS_ZLIB))
		return true;

	Elf_Data *data = elf_getdata(section, NULL);
	const size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);

	if (!data || packing.ch_size / MAX_COMPRESSION_RATIO > data->d_size)
		return false;

	void *spooled = is_frugal && packing.ch_size >= WORTH_A_FILE_BYTES
				? spool(file, packing.ch_size)
				: NULL;
	void *bytes = spooled;
	if (!bytes && tacho_vec_add(&file->unpacked))
		bytes = *tacho_vec_last(&file->unpacked) = malloc(packing.ch_size);
	return bytes &&
	       tacho_vec_push(out, (struct packed_section){ section,
							    { (const char *)data->d_buf + skipped,
							      data->d_size - skipped },
							    bytes,
							    packing.ch_size,
							    packing.ch_type == ELFCOMPRESS_ZLIB,
							    spooled,
							    false });
}

static int by_falling_size(const void *a, const void *b)
{
	return TACHO_CMP(((const struct packed_section *)b)->size,
			 ((const struct packed_section *)a)->size);
}

static struct tacho_error *unpack(void *sections, size_t job, unsigned worker)
{
	struct packed_section *section = (struct packed_section *)sections + job;
	const struct tacho_bytes packed = section->packed;
	const uintptr_t page = (uintptr_t)getpagesize(),
			start = TACHO_ALIGN((uintptr_t)section->bytes, page);

	(void)worker;
	/* Otherwise page faults take a quarter of the time. */
	if (!section->is_spooled && section->size >= WORTH_HUGE_PAGES_BYTES)
		madvise((void *)start, section->size - 2 * page, MADV_HUGEPAGE);
	section->is_unpacked =
		section->is_zlib
			? tacho_inflate(packed.data, packed.size, section->bytes, section->size)
			: ZSTD_decompress(section->bytes, section->size, packed.data,
					  packed.size) == section->size;
	if (section->is_spooled)
		madvise(section->bytes, section->size, MADV_DONTNEED);
	return NULL;
}

bool tacho_dwarf_file_unpack(struct tacho_dwarf_file *file, Elf *elf,
			     const struct tacho_image *image)
{
	const unsigned threads = tacho_image_opts(image)->threads;
	const bool is_frugal = image->state->set->is_frugal;
	TACHO_AUTOFREE packed_sections sections = { 0 };
	GElf_Shdr header;

	hide_unused_sections(elf);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (!list_if_packed(file, elf, section, is_frugal, &sections))
			return false;
	tacho_vec_sort(&sections, by_falling_size);

	/* The caller may be another pool's worker, whose jobs cannot share out their own. */
	const bool is_shared =
		threads > 1 && sections.count > 1 && sections.items[1].size >= WORTH_A_THREAD_BYTES;
	TACHO_SCOPED(tacho_pool) pool =
		is_shared ? tacho_pool_new(TACHO_MIN(threads, MAX_THREADS)) : NULL;

	tacho_error_free(tacho_pool_run(pool, sections.count, unpack, sections.items));
	tacho_vec_each(each, &sections) {
		if (!each->is_unpacked || !gelf_getshdr(each->section, &header))
			return false;
		header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		if (!tacho_elf_set_contents(each->section, each->bytes, each->size) ||
		    !gelf_update_shdr(each->section, &header))
			return false;
	}
	return true;
}

/* Replace a section's bytes, of which there are some, with a copy. NULL without memory. */
static unsigned char *make_writable(struct tacho_dwarf_file *file, Elf *elf, Elf_Scn *section)
{
	const struct tacho_cursor stored = tacho_elf_contents(elf, section);
	void **copy = tacho_vec_add(&file->unpacked);

	if (!copy || !(*copy = malloc(stored.left)))
		return NULL;
	memcpy(*copy, stored.pos, stored.left);
	return tacho_elf_set_contents(section, *copy, stored.left) ? *copy : NULL;
}

static bool relocate(struct tacho_dwarf_file *file, Elf *elf, Elf_Scn *relocations)
{
	GElf_Shdr header;

	if (!gelf_getshdr(relocations, &header) ||
	    (header.sh_type != SHT_RELA && header.sh_type != SHT_REL))
		return true;

	Elf_Scn *target = elf_getscn(elf, header.sh_info);

	if (!gelf_getshdr(target, &header) || header.sh_type == SHT_NOBITS ||
	    !strstr(tacho_elf_section_name(elf, &header), "debug_"))
		return true;

	const size_t size = tacho_elf_contents(elf, target).left;
	unsigned char *bytes = size ? make_writable(file, elf, target) : NULL;

	return !size || (bytes && tacho_relocatable_apply(elf, relocations, bytes, size));
}

static bool relocate_all(struct tacho_dwarf_file *file, Elf *elf)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || header.e_type != ET_REL)
		return true;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (!relocate(file, elf, section))
			return false;
	return true;
}

/* Step over an abbreviation's attributes; whether they are those of a skeleton of DWARF 4. */
static bool names_dwo_file(struct tacho_cursor *cur)
{
	bool found = false;

	for (;;) {
		const uint64_t attribute = tacho_cursor_uleb(cur), form = tacho_cursor_uleb(cur);

		if (!attribute && !form)
			return found;
		if (form == DW_FORM_implicit_const)
			tacho_cursor_uleb(cur);
		found |= attribute == DW_AT_GNU_dwo_name;
	}
}

/*
 * LLVM can repeat a unit's inlined calls in its skeleton. libdw takes a skeleton of DWARF 4 that
 * has entries for the split unit, and then finds no lines for it. So they are hidden.
 */
static bool empty_skeletons(struct tacho_dwarf_file *file, Elf *elf)
{
	Elf_Scn *section = find_section(elf, "abbrev");
	struct tacho_cursor cur = tacho_elf_contents(elf, section);
	const size_t size = cur.left;
	unsigned char *bytes = NULL;

	while (!cur.overrun) {
		if (!tacho_cursor_uleb(&cur)) /* a number, or the end of one unit's table */
			continue;
		tacho_cursor_uleb(&cur); /* the tag */

		const size_t flag_offset = size - cur.left;
		const bool has_children = tacho_cursor_u8(&cur);

		if (!names_dwo_file(&cur) || !has_children)
			continue;
		if (!bytes && !(bytes = make_writable(file, elf, section)))
			return false;
		bytes[flag_offset] = DW_CHILDREN_no;
	}
	return true;
}

bool tacho_dwarf_file_init(struct tacho_dwarf_file *file, Elf *elf, const struct tacho_image *image)
{
	file->shared_path = read_link(elf, &file->shared_id);
	if (!tacho_dwarf_file_unpack(file, elf, image) || !relocate_all(file, elf) ||
	    (tacho_elf_may_have_split_dwarf(elf) && !empty_skeletons(file, elf)))
		return false;
	file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	return file->dwarf;
}

void tacho_dwarf_file_evict(const struct tacho_dwarf_file *file)
{
	tacho_vec_each(mapped, &file->spooled)
		madvise((void *)mapped->data, mapped->size, MADV_DONTNEED);
}

void tacho_dwarf_file_fini(struct tacho_dwarf_file *file)
{
	dwarf_end(file->dwarf);
	tacho_vec_each(bytes, &file->unpacked)
		free(*bytes);
	tacho_vec_fini(&file->unpacked);
	tacho_vec_each(mapped, &file->spooled)
		munmap((void *)mapped->data, mapped->size);
	tacho_vec_fini(&file->spooled);
	*file = (struct tacho_dwarf_file){ 0 };
}

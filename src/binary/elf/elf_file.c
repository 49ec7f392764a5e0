#include "binary/elf/elf_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/mapped_guard.h"
#include "binary/build_id.h"

#define CODE_FLAGS (SHF_ALLOC | SHF_EXECINSTR)

const char *tacho_elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

	return name ? name : "";
}

Elf_Scn *tacho_elf_section(Elf *elf, const char *name, GElf_Shdr *out_header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, out_header) && out_header->sh_type != SHT_NOBITS &&
		    strcmp(tacho_elf_section_name(elf, out_header), name) == 0)
			return section;
	return NULL;
}

struct tacho_cursor tacho_elf_contents(Elf *elf, Elf_Scn *section)
{
	const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	const char *ident = elf_getident(elf, NULL);
	int our_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB;

	if (!data || !data->d_buf || !ident)
		return (struct tacho_cursor){ .overrun = true };
	return (struct tacho_cursor){ data->d_buf, data->d_size, ident[EI_DATA] != our_order,
				      false };
}

bool tacho_elf_set_contents(Elf_Scn *section, const void *bytes, size_t size)
{
	/* libdw asks for the first until 0.188, and then for the second. */
	Elf_Data *const views[] = { elf_getdata(section, NULL), elf_rawdata(section, NULL) };

	for (size_t i = 0; i < TACHO_COUNT(views); i++) {
		if (!views[i])
			return false;
		views[i]->d_buf = (void *)bytes;
		views[i]->d_size = size;
		views[i]->d_type = ELF_T_BYTE;
	}
	return true;
}

bool tacho_elf_may_have_split_dwarf(Elf *elf)
{
	GElf_Shdr header;

	return tacho_elf_section(elf, ".debug_addr", &header) ||
	       tacho_elf_section(elf, ".zdebug_addr", &header);
}

static size_t first_code(Elf *elf, GElf_Shdr *out_header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, out_header) && out_header->sh_size &&
		    (out_header->sh_flags & CODE_FLAGS) == CODE_FLAGS)
			return elf_ndxscn(section);
	return 0;
}

/* libelf passes off a file that has lost its section headers as one that never had any. */
static bool is_whole(const struct tacho_elf_file *file)
{
	size_t sections, segments;

	return elf_getshdrnum(file->elf, &sections) == 0 && (sections || !file->header.e_shoff) &&
	       elf_getphdrnum(file->elf, &segments) == 0;
}

static void survey(struct tacho_elf_file *file)
{
	GElf_Shdr header;

	file->build_id = tacho_build_id_of_elf(file->elf);
	file->has_code = !first_code(file->elf, &header) || header.sh_type != SHT_NOBITS;
	file->shares_dwarf = tacho_elf_section(file->elf, ".gnu_debugaltlink", &header) ||
			     tacho_elf_section(file->elf, ".debug_sup", &header);
	file->has_symtab = tacho_elf_section(file->elf, ".symtab", &header);
	file->has_dwarf = tacho_elf_section(file->elf, ".debug_info", &header) ||
			  tacho_elf_section(file->elf, ".zdebug_info", &header);
}

/*
 * libdw asks a file's descriptor for its directory, to look there for split DWARF. If descriptors
 * run short, the compiler's directory has to do.
 */
static bool needs_descriptor(const struct tacho_elf_file *file)
{
	return file->has_dwarf && file->fd < getdtablesize() / 2 &&
	       tacho_elf_may_have_split_dwarf(file->elf);
}

/* The kernel writes a probe's breakpoint into every private mapping of a file, such as libelf's. */
static void share_mapping(struct tacho_elf_file *file)
{
	size_t size;
	char *bytes = elf_rawfile(file->elf, &size);
	void *shared = mmap(NULL, size, PROT_READ, MAP_SHARED, file->fd, 0);

	/* What cannot be mapped, libelf has read into the heap. */
	file->is_mapped =
		shared != MAP_FAILED &&
		mremap(shared, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, bytes) != MAP_FAILED;
	if (shared != MAP_FAILED && !file->is_mapped)
		munmap(shared, size);
}

void tacho_elf_file_evict(const struct tacho_elf_file *file)
{
	size_t size;
	char *bytes = file->is_mapped ? elf_rawfile(file->elf, &size) : NULL;

	if (bytes)
		madvise(bytes, size, MADV_DONTNEED);
}

struct tacho_error *tacho_elf_file_init(struct tacho_elf_file *file, int fd, const char *name)
{
	struct stat status;
	const bool map =
		fstat(fd, &status) == 0 && tacho_mapped_guard_should_map((size_t)status.st_size);

	*file = (struct tacho_elf_file){
		.elf = elf_begin(fd, map ? ELF_C_READ_MMAP : ELF_C_READ, NULL),
		.fd = fd,
		.watch = map ? tacho_mapped_watch_new(fd) : NULL,
	};
	if (!file->elf)
		close(fd);
	/* elf_rawfile reads all of a file that is not mapped, so later changes do not reach us. */
	if (elf_kind(file->elf) != ELF_K_ELF || !elf_rawfile(file->elf, NULL) ||
	    !gelf_getehdr(file->elf, &file->header) || !is_whole(file)) {
		tacho_elf_file_fini(file);
		return tacho_error_new(TACHO_ERR_FORMAT, NULL,
				       "%s is a truncated or damaged ELF file", name);
	}
	if (map)
		share_mapping(file);
	survey(file);
	if (!needs_descriptor(file) && elf_cntl(file->elf, ELF_C_FDREAD) == 0) {
		close(file->fd);
		file->fd = -1;
	}
	return NULL;
}

void tacho_elf_file_fini(struct tacho_elf_file *file)
{
	if (file->elf) {
		elf_end(file->elf);
		tacho_autoclose(&file->fd);
	}
	tacho_mapped_watch_free(file->watch);
	*file = (struct tacho_elf_file){ 0 };
}

/*
 * A debug file keeps the addresses of its segments, but not their offsets. Linkers put each at
 * the first offset after the one before that agrees with its address in alignment.
 */
static void restore_offset(GElf_Phdr *header, const struct tacho_segments *before)
{
	uint64_t end = 0;

	if (before->count)
		end = tacho_vec_last(before)->offset + tacho_vec_last(before)->file_size;
	header->p_offset = end + (header->p_vaddr - end) % TACHO_MAX(header->p_align, 1);
	header->p_filesz = header->p_memsz;
}

bool tacho_elf_segments(const struct tacho_elf_file *file, struct tacho_segments *out)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(file->elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;
		if (!file->has_code)
			restore_offset(&header, out);

		struct tacho_segment segment = { header.p_vaddr, header.p_offset, header.p_filesz,
						 TACHO_MAX(header.p_memsz, header.p_filesz) };
		if (!tacho_vec_push(out, segment))
			return false;
	}
	return true;
}

/* One open ELF file: its sections, and where its segments are loaded. */
#ifndef TACHO_BINARY_ELF_ELF_FILE_H
#define TACHO_BINARY_ELF_ELF_FILE_H

#include <gelf.h>
#include <tacho/records.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/vec.h"

/** All zeros is none. */
struct tacho_elf_file {
	Elf *elf;
	struct tacho_mapped_watch *watch;
	int fd; /* -1 once it is no longer needed */
	GElf_Ehdr header;
	struct tacho_build_id build_id;
	bool is_mapped, has_code, has_dwarf, has_symtab;
	bool shares_dwarf; /* a part of it is in a file that dwz made */
};

/** Takes fd, also on failure. A file that is truncated or is not ELF gives TACHO_ERR_FORMAT. */
TACHO_MUST_CHECK struct tacho_error *tacho_elf_file_init(struct tacho_elf_file *file, int fd,
							 const char *name);
void tacho_elf_file_fini(struct tacho_elf_file *file);

/** Let its pages leave this process's memory. They come back as they are used. */
void tacho_elf_file_evict(const struct tacho_elf_file *file);

/** The section with this name, if it has contents in this file; else NULL. */
Elf_Scn *tacho_elf_section(Elf *elf, const char *name, GElf_Shdr *out_header);

/** Never NULL. */
const char *tacho_elf_section_name(Elf *elf, const GElf_Shdr *header);

/** A cursor over a section's bytes as they are stored; it has overrun if there are none. */
struct tacho_cursor tacho_elf_contents(Elf *elf, Elf_Scn *section);

/** Have libelf, and so libdw, give these bytes for a section. They must outlast its use. */
bool tacho_elf_set_contents(Elf_Scn *section, const void *bytes, size_t size);

/** Whether it has a table of addresses, as a file whose DWARF is split always does. */
bool tacho_elf_may_have_split_dwarf(Elf *elf);

struct tacho_segment {
	uint64_t elf_addr, offset;
	uint64_t file_size, memory_size;
};

struct tacho_segments {
	struct tacho_segment *items;
	size_t count, capacity;
};

/** Append where a linked file's addresses are among its offsets; false without memory. */
bool tacho_elf_segments(const struct tacho_elf_file *file, struct tacho_segments *out);

static inline bool tacho_segments_offset(const struct tacho_segments *segments, uint64_t elf_addr,
					 uint64_t *out_offset)
{
	tacho_vec_each(segment, segments) {
		if (elf_addr - segment->elf_addr < segment->memory_size) {
			*out_offset = elf_addr - segment->elf_addr + segment->offset;
			return true;
		}
	}
	return false;
}

#endif

#include "record/moved_text.h"

#include <gelf.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "binary/locate/mapped_files.h"
#include "kernel/proc.h"
#include "machine/mapping.h"

/* Memory may be executable before it is filled, so it gets more looks, ever further apart. */
#define FIRST_DELAY_NS TACHO_NS_PER_MS
#define MAX_DELAY_NS (4 * TACHO_NS_PER_S)
#define MAX_SUSPECTS 256
#define CHUNK_BYTES (16 * 1024)

/** Anonymous code that may be a copy of a file's. */
struct tacho_text_suspect {
	uint64_t start, end;
	struct tacho_mmap file; /* some mapping of it, there or nearby; owns its path */
	uint64_t due_ns, delay_ns;
};

void tacho_moved_text_fini(struct tacho_moved_text *moved)
{
	tacho_vec_each(suspect, &moved->suspects)
		free((char *)suspect->file.path);
	tacho_vec_fini(&moved->suspects);
	free(moved->found_path);
	tacho_text_fini(&moved->maps);
}

static bool add_suspect(struct tacho_moved_text *moved, const struct tacho_mmap *mmap,
			struct tacho_mmap file)
{
	if (moved->suspects.count == MAX_SUSPECTS)
		return true;
	if (!tacho_vec_reserve(&moved->suspects, 1) || !(file.path = strdup(file.path)))
		return false;
	file.pid = mmap->pid;
	file.tid = mmap->tid;
	moved->suspects.items[moved->suspects.count++] =
		(struct tacho_text_suspect){ mmap->start, mmap->start + mmap->length, file,
					     .delay_ns = FIRST_DELAY_NS };
	moved->due_ns = 0;
	return true;
}

/* The files that the mapping replaces. `*out_hides` is set if it replaces data, which may have too.
 */
static bool suspect_replaced(struct tacho_moved_text *moved, const struct tacho_mmap *mmap,
			     const struct tacho_maps *maps, uint32_t execs, bool *out_hides)
{
	if (!maps)
		return true;

	const struct tacho_map *map = &maps->map;
	const bool is_below = map->end <= mmap->start;
	const bool is_above = map->start >= mmap->start + mmap->length;

	if (!is_below && !is_above && map->execs == execs) {
		*out_hides |= map->image->spec.kind == TACHO_IMAGE_OTHER;
		if (map->image->spec.kind == TACHO_IMAGE_ELF &&
		    tacho_image_identity(map->image).size &&
		    !add_suspect(moved, mmap, tacho_mmap_of_map(map)))
			return false;
	}
	return (is_below || suspect_replaced(moved, mmap, maps->lower, execs, out_hides)) &&
	       (is_above || suspect_replaced(moved, mmap, maps->higher, execs, out_hides));
}

static bool is_lasting_file(const struct tacho_mmap *mapping)
{
	return mapping->inode && mapping->path[0] == '/' && !(mapping->flags & MAP_SHARED) &&
	       !tacho_starts_with(mapping->path, "/anon_hugepage");
}

/* Where what was there before is unknown: the rest of the file is still before it, or after it. */
static bool suspect_neighbours(struct tacho_moved_text *moved, const struct tacho_mmap *mmap)
{
	struct tacho_mmap mapping = { 0 }, before = { 0 }, after = { 0 };

	if (mmap->record->time_ns || moved->maps_pid != mmap->pid) {
		moved->maps.length = 0;
		moved->maps_pid = mmap->pid;
		tacho_proc_maps(mmap->pid, mmap->tid, &moved->maps);
	}

	TACHO_AUTOFREE char *lines = strdup(tacho_text_string(&moved->maps));

	for (char *rest = lines; !after.path && tacho_proc_next_mapping(&rest, &mapping);)
		if (is_lasting_file(&mapping) && mapping.start != mmap->start)
			*(mapping.start < mmap->start ? &before : &after) = mapping;
	return lines && (!before.path || add_suspect(moved, mmap, before)) &&
	       (!after.path || add_suspect(moved, mmap, after));
}

bool tacho_moved_text_suspect(struct tacho_moved_text *moved, const struct tacho_mmap *mmap,
			      const struct tacho_view *view)
{
	bool past_is_unknown = !mmap->record->time_ns;

	/* The memory has changed its protection, perhaps as the copy is complete. */
	tacho_vec_each(suspect, &moved->suspects)
		if (suspect->file.pid == mmap->pid && suspect->end > mmap->start &&
		    suspect->start < mmap->start + mmap->length)
			suspect->due_ns = moved->due_ns = 0;
	return suspect_replaced(moved, mmap, view->user, view->execs, &past_is_unknown) &&
	       (!past_is_unknown || suspect_neighbours(moved, mmap));
}

/* A file's code, where it would be if `bias` were added to its addresses. */
struct placed_code {
	uint64_t start, end, file_offset;
};

static struct placed_code code_within(const struct tacho_text_suspect *suspect, Elf *elf,
				      uint64_t bias)
{
	GElf_Phdr code;

	for (int i = 0; gelf_getphdr(elf, i, &code); i++) {
		const uint64_t first = code.p_vaddr + bias;
		const uint64_t start = TACHO_MAX(first, suspect->start);
		const uint64_t end = TACHO_MIN(first + code.p_filesz, suspect->end);

		if (code.p_type == PT_LOAD && code.p_flags & PF_X && start < end)
			return (struct placed_code){ start, end, code.p_offset + (start - first) };
	}
	return (struct placed_code){ 0 };
}

/* Zeros prove nothing: memory that is still to be filled has them too. */
static bool holds_same_bytes(int32_t pid, int fd, struct placed_code code)
{
	unsigned char in_memory[CHUNK_BYTES], in_file[CHUNK_BYTES];
	bool has_content = false;

	for (uint64_t at = code.start; at < code.end; at += CHUNK_BYTES) {
		const size_t size = TACHO_MIN(code.end - at, CHUNK_BYTES);
		const off_t offset = (off_t)(code.file_offset + (at - code.start));

		if (tacho_proc_read_memory(pid, at, in_memory, size) != size ||
		    pread(fd, in_file, size, offset) != (ssize_t)size ||
		    memcmp(in_memory, in_file, size) != 0)
			return false;
		has_content |= in_file[0] || memcmp(in_file, in_file + 1, size - 1) != 0;
	}
	return has_content;
}

/* The bytes are the same too if the library has been loaded again since. */
static bool is_mapped_again(const struct tacho_text_suspect *suspect, uint64_t address)
{
	TACHO_LOCAL(tacho_text) maps = { 0 };
	struct tacho_mmap mapping = { 0 };

	tacho_proc_maps(suspect->file.pid, suspect->file.tid, &maps);
	if (!maps.length)
		tacho_proc_maps(suspect->file.pid, suspect->file.pid, &maps);
	tacho_text_string(&maps);
	for (char *rest = maps.bytes; tacho_proc_next_mapping(&rest, &mapping);)
		if (address - mapping.start < mapping.length)
			return is_lasting_file(&mapping) &&
			       (!tacho_path_is_deleted(mapping.path) ||
				tacho_starts_with(mapping.path, suspect->file.path));
	return true;
}

enum text_verdict {
	VERDICT_NEVER,
	VERDICT_NOT_YET,
	VERDICT_COPY,
};

/* Segments may share a page of the file, so any that the known mapping has a part of is tried. */
static enum text_verdict find_copy(const struct tacho_text_suspect *suspect, int fd, Elf *elf,
				   struct placed_code *out)
{
	const struct tacho_mmap *file = &suspect->file;
	enum text_verdict verdict = VERDICT_NEVER;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_LOAD ||
		    segment.p_offset >= file->file_offset + file->length ||
		    segment.p_offset + segment.p_filesz <= file->file_offset)
			continue;
		*out = code_within(suspect, elf,
				   file->start - file->file_offset + segment.p_offset -
					   segment.p_vaddr);
		if (out->start == out->end)
			continue;
		if (holds_same_bytes(file->pid, fd, *out))
			return is_mapped_again(suspect, out->start) ? VERDICT_NEVER : VERDICT_COPY;
		verdict = VERDICT_NOT_YET;
	}
	return verdict;
}

static enum text_verdict examine(const struct tacho_text_suspect *suspect, struct tacho_mmap *out)
{
	TACHO_AUTOCLOSE const int fd = tacho_mapped_file_open(&suspect->file);
	Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	struct placed_code code = { 0 };
	const enum text_verdict verdict = find_copy(suspect, fd, elf, &code);

	elf_end(elf);

	/* In whole pages, as any other mapping. */
	const uint64_t page = (uint64_t)getpagesize(), slack = code.start % page;

	*out = suspect->file;
	out->start = code.start - slack;
	out->length = TACHO_ALIGN(code.end - out->start, page);
	out->file_offset = code.file_offset - slack;
	out->prot = PROT_READ | PROT_EXEC;
	return verdict;
}

bool tacho_moved_text_next(struct tacho_moved_text *moved, uint64_t now_ns, struct tacho_mmap *out)
{
	uint64_t due_ns = UINT64_MAX;

	for (size_t i = moved->suspects.count; i-- > 0;) {
		struct tacho_text_suspect *suspect = &moved->suspects.items[i];
		const bool is_due = suspect->due_ns <= now_ns;
		const enum text_verdict verdict = is_due ? examine(suspect, out) : VERDICT_NOT_YET;

		if (is_due) {
			suspect->due_ns = now_ns + suspect->delay_ns;
			suspect->delay_ns *= 2;
		}
		if (verdict == VERDICT_NOT_YET && suspect->delay_ns <= 2 * MAX_DELAY_NS) {
			due_ns = TACHO_MIN(due_ns, suspect->due_ns);
			continue;
		}
		free(moved->found_path);
		moved->found_path = (char *)suspect->file.path;
		*suspect = moved->suspects.items[--moved->suspects.count];
		if (verdict == VERDICT_COPY)
			return true;
	}
	moved->due_ns = due_ns;
	return false;
}

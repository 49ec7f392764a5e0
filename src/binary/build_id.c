#include "binary/build_id.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"

static size_t significant_size(const struct tacho_build_id *id)
{
	size_t size = TACHO_MIN(id->size, TACHO_BUILD_ID_MAX);

	while (size && !id->bytes[size - 1])
		size--;
	return size;
}

bool tacho_build_id_is_set(const struct tacho_build_id *id)
{
	return significant_size(id) != 0;
}

bool tacho_build_id_equal(const struct tacho_build_id *a, const struct tacho_build_id *b)
{
	size_t size = significant_size(a);

	return size == significant_size(b) && memcmp(a->bytes, b->bytes, size) == 0;
}

char *tacho_build_id_text(const struct tacho_build_id *id, char out[TACHO_BUILD_ID_TEXT])
{
	/* Linkers make ids of 8, 16 or 20 bytes. */
	size_t size = TACHO_MIN(id->size, TACHO_BUILD_ID_MAX);

	size = TACHO_MIN(size, TACHO_ALIGN(significant_size(id), 8));
	out[0] = '\0';
	for (size_t i = 0; i < size; i++)
		snprintf(out + 2 * i, 3, "%02x", id->bytes[i]);
	return out;
}

const char *tacho_build_id_parse(const char *text, struct tacho_build_id *out)
{
	*out = (struct tacho_build_id){ 0 };
	for (; out->size < TACHO_BUILD_ID_MAX && strspn(text, "0123456789abcdef") >= 2; text += 2)
		out->bytes[out->size++] =
			(uint8_t)strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16);
	return text;
}

static struct tacho_build_id from_bytes(const void *bytes, size_t size)
{
	struct tacho_build_id id = { .size = TACHO_MIN(size, TACHO_BUILD_ID_MAX) };

	memcpy(id.bytes, bytes, id.size);
	return id;
}

struct tacho_build_id tacho_build_id_of_elf(Elf *elf)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);

	return size > 0 ? from_bytes(bytes, (size_t)size) : (struct tacho_build_id){ 0 };
}

struct tacho_build_id tacho_build_id_of_fd(int fd)
{
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	struct tacho_build_id id = { 0 };
	if (elf_kind(elf) == ELF_K_ELF)
		id = tacho_build_id_of_elf(elf);
	elf_end(elf);
	return id;
}

struct tacho_build_id tacho_build_id_of_file(const char *path)
{
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;
	TACHO_SCOPED(tacho_error) err = tacho_file_open(path, &fd, &status);

	return err ? (struct tacho_build_id){ 0 } : tacho_build_id_of_fd(fd);
}

/* sysfs has bare notes, with no ELF file around them. */
static struct tacho_build_id from_notes_file(const char *path)
{
	TACHO_LOCAL(tacho_text) notes = { 0 };
	TACHO_SCOPED(tacho_error) err = tacho_file_read(path, &notes);
	struct tacho_cursor cur = { .pos = (const void *)notes.bytes, .left = notes.length };

	while (!err && !cur.overrun) {
		uint64_t owner_size = tacho_cursor_u32(&cur), size = tacho_cursor_u32(&cur);
		uint32_t type = tacho_cursor_u32(&cur);
		const char *owner = tacho_cursor_take(&cur, TACHO_ALIGN(owner_size, 4), 1);
		const void *bytes = tacho_cursor_take(&cur, TACHO_ALIGN(size, 4), 1);

		if (owner && bytes && type == NT_GNU_BUILD_ID &&
		    owner_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(owner, ELF_NOTE_GNU, owner_size) == 0)
			return from_bytes(bytes, size);
	}
	return (struct tacho_build_id){ 0 };
}

struct tacho_build_id tacho_build_id_of_kernel(void)
{
	return from_notes_file("/sys/kernel/notes");
}

struct tacho_build_id tacho_build_id_of_module(const char *name)
{
	char path[PATH_MAX];

	name += name[0] == '[';
	snprintf(path, sizeof(path), "/sys/module/%.*s/notes/.note.gnu.build-id",
		 (int)strcspn(name, "]/"), name);
	return from_notes_file(path);
}

static int open_copy(const void *bytes, size_t size)
{
	const int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd < 0)
		return -1;

	TACHO_SCOPED(tacho_error) err = tacho_file_write(fd, bytes, size, "[vdso]");
	if (!err)
		return fd;
	close(fd);
	return -1;
}

int tacho_vdso_open(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	/* The section headers come last. */
	return header ? open_copy(header,
				  header->e_shoff + (size_t)header->e_shnum * header->e_shentsize)
		      : -1;
}

struct tacho_build_id tacho_build_id_of_bytes(const void *bytes, size_t size)
{
	TACHO_AUTOCLOSE int fd = open_copy(bytes, size);

	return tacho_build_id_of_fd(fd);
}

struct tacho_build_id tacho_build_id_of_vdso(void)
{
	TACHO_AUTOCLOSE int fd = tacho_vdso_open();

	return tacho_build_id_of_fd(fd);
}

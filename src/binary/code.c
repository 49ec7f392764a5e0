#include "binary/code.h"

#include "binary/elf_file.h"

static Elf *runtime_file(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);

	return files ? files->runtime : NULL;
}

static bool find_section(const struct tacho_image *image, const char *name, GElf_Shdr *out)
{
	tacho_image_lock(image);

	bool found = tacho_elf_section(runtime_file(image), name, out);

	tacho_image_unlock(image);
	return found;
}

struct tacho_bytes tacho_image_code(const struct tacho_image *image, uint64_t start, uint64_t end)
{
	size_t size;

	tacho_image_lock(image);

	const char *file = elf_rawfile(runtime_file(image), &size);

	tacho_image_unlock(image);
	if (!file || start >= TACHO_MIN(end, size))
		return (struct tacho_bytes){ 0 };
	return (struct tacho_bytes){ file + start, TACHO_MIN(end, size) - start };
}

bool tacho_image_stubs(const struct tacho_image *image, uint64_t offset, uint64_t *out_start,
		       uint64_t *out_end)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	GElf_Shdr header;

	for (size_t i = 0; i < TACHO_COUNT(names); i++) {
		if (find_section(image, names[i], &header) &&
		    offset - header.sh_offset < header.sh_size) {
			*out_start = header.sh_offset;
			*out_end = header.sh_offset + header.sh_size;
			return true;
		}
	}
	return false;
}

bool tacho_image_entry_point(const struct tacho_image *image, uint64_t *out_offset)
{
	GElf_Ehdr header;

	return gelf_getehdr(runtime_file(image), &header) && header.e_entry &&
	       tacho_image_offset(image, header.e_entry, out_offset);
}

bool tacho_image_is_go(const struct tacho_image *image)
{
	GElf_Shdr header;

	return find_section(image, ".go.buildinfo", &header);
}

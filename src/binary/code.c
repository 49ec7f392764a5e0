#include "binary/code.h"

#include "binary/elf/elf_file.h"
#include "binary/jit/jit.h"
#include "binary/kernel/kcore.h"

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

/* The kernel's and modules' offsets are not file offsets. */
static bool find_in_kernel_file(const struct tacho_image *image, Elf *elf, uint64_t offset,
				uint64_t *out_file_offset)
{
	GElf_Shdr header;
	uint64_t elf_addr;

	if (!tacho_image_elf_addr(image, offset, &elf_addr))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
		    elf_addr - header.sh_addr < header.sh_size) {
			*out_file_offset = elf_addr - header.sh_addr + header.sh_offset;
			return true;
		}
	}
	return false;
}

static bool find_jit_code(const struct tacho_image *image, uint64_t offset,
			  struct tacho_jit_code *out)
{
	return image->spec.kind == TACHO_IMAGE_JIT && tacho_jitdump_code(image, offset, out);
}

static struct tacho_bytes code_in_file(const struct tacho_image *image, uint64_t start,
				       uint64_t end)
{
	Elf *elf = runtime_file(image);
	bool in_kernel =
		image->spec.kind == TACHO_IMAGE_KERNEL || image->spec.kind == TACHO_IMAGE_MODULE;
	uint64_t at = start;
	size_t size;

	tacho_image_lock(image);

	const char *file = elf_rawfile(elf, &size);
	bool found = file && (!in_kernel || find_in_kernel_file(image, elf, start, &at));

	tacho_image_unlock(image);
	if (!found || at >= size)
		return (struct tacho_bytes){ 0 };
	return (struct tacho_bytes){ file + at, TACHO_MIN(end - start, size - at) };
}

struct tacho_bytes tacho_image_code(const struct tacho_image *image, uint64_t start, uint64_t end)
{
	struct tacho_jit_code jit;

	if (start >= end)
		return (struct tacho_bytes){ 0 };
	if (find_jit_code(image, start, &jit))
		return (struct tacho_bytes){ jit.bytes + (start - jit.offset),
					     TACHO_MIN(end, jit.offset + jit.size) - start };
	return runtime_file(image) ? code_in_file(image, start, end)
				   : tacho_kcore_code(image, start, end);
}

uint64_t tacho_image_code_addr(const struct tacho_image *image, uint64_t offset)
{
	struct tacho_jit_code jit;
	uint64_t elf_addr;

	if (find_jit_code(image, offset, &jit))
		return jit.runtime_addr + (offset - jit.offset);
	return tacho_image_elf_addr(image, offset, &elf_addr) ? elf_addr : offset;
}

uint16_t tacho_image_machine(const struct tacho_image *image, uint64_t offset)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	struct tacho_jit_code jit;

	if (find_jit_code(image, offset, &jit))
		return jit.machine;
	return files ? files->machine : tacho_kcore_machine(image);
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

bool tacho_image_starts_hook(const struct tacho_image *image, uint64_t offset)
{
	GElf_Shdr header;

	return (find_section(image, ".init", &header) && header.sh_offset == offset) ||
	       (find_section(image, ".fini", &header) && header.sh_offset == offset);
}

bool tacho_image_entry_point(const struct tacho_image *image, uint64_t *out_offset)
{
	GElf_Ehdr header;

	return gelf_getehdr(runtime_file(image), &header) && header.e_entry &&
	       tacho_image_offset(image, header.e_entry, out_offset);
}

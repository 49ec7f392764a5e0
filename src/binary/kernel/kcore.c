#include "binary/kernel/kcore.h"

#include "binary/elf/elf_file.h"
#include "binary/image_state.h"
#include "binary/kernel/kallsyms.h"
#include "kernel/proc.h"

/* A symbol in the kernel reaches to the next, however far that is. */
#define MAX_FUNCTION_BYTES (UINT64_C(1) << 18)

struct kcore {
	int fd;
	uint16_t machine;
	struct tacho_segment text;
};

static bool find_text(struct kcore *kcore, uint64_t address)
{
	Elf *elf = elf_begin(kcore->fd, ELF_C_READ, NULL);
	GElf_Ehdr file;
	GElf_Phdr header;

	for (int i = 0; !kcore->machine && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD || address - header.p_vaddr >= header.p_filesz ||
		    !gelf_getehdr(elf, &file))
			continue;
		kcore->machine = file.e_machine;
		kcore->text = (struct tacho_segment){ header.p_vaddr, header.p_offset,
						      header.p_filesz, header.p_memsz };
	}
	elf_end(elf);
	return kcore->machine;
}

static void *load_kcore(const struct tacho_image *image)
{
	if (!tacho_kallsyms_is_running(image))
		return NULL;

	struct kcore *kcore = tacho_arena_new(&image->state->arena, struct kcore);

	if (!kcore)
		return NULL;
	kcore->fd = tacho_proc_open_kcore();
	if (kcore->fd >= 0 && find_text(kcore, image->spec.load_addr))
		return kcore;
	tacho_autoclose(&kcore->fd);
	return NULL;
}

static void free_kcore(void *kcore)
{
	close(((struct kcore *)kcore)->fd);
}

static const struct kcore *kcore_of(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_KCORE, load_kcore, free_kcore };

	return image->spec.kind == TACHO_IMAGE_KERNEL ? tacho_image_part(image, &part) : NULL;
}

struct tacho_bytes tacho_kcore_code(const struct tacho_image *image, uint64_t start, uint64_t end)
{
	const struct kcore *kcore = kcore_of(image);

	if (!kcore || start - kcore->text.elf_addr >= kcore->text.file_size)
		return (struct tacho_bytes){ 0 };

	const uint64_t at = start - kcore->text.elf_addr;
	const uint64_t left = TACHO_MIN(kcore->text.file_size - at, MAX_FUNCTION_BYTES);
	const size_t size = TACHO_MIN(end - start, left);

	tacho_image_lock(image);

	void *code = tacho_arena_alloc(&image->state->arena, 1, size);

	tacho_image_unlock(image);
	if (!code ||
	    pread(kcore->fd, code, size, (off_t)(kcore->text.offset + at)) != (ssize_t)size)
		return (struct tacho_bytes){ 0 };
	return (struct tacho_bytes){ code, size };
}

uint16_t tacho_kcore_machine(const struct tacho_image *image)
{
	const struct kcore *kcore = kcore_of(image);

	return kcore ? kcore->machine : 0;
}

#include "binary/elf/minidebuginfo.h"

#include "format/decompress.h"

#define SECTION ".gnu_debugdata"
#define MAX_BYTES (256 << 20)

struct tacho_error *tacho_mini_debug_open(const struct tacho_elf_file *file,
					  struct tacho_elf_file *out)
{
	GElf_Shdr header;
	Elf_Scn *section = tacho_elf_section(file->elf, SECTION, &header);
	int fd;

	if (!section)
		return NULL;

	const struct tacho_cursor packed = tacho_elf_contents(file->elf, section);

	TACHO_TRY(tacho_decompress_to_file((struct tacho_bytes){ packed.pos, packed.left },
					   MAX_BYTES, SECTION, &fd));
	return tacho_elf_file_init(out, fd, SECTION);
}

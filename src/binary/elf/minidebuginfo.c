#include "binary/elf/minidebuginfo.h"

#include <errno.h>
#include <lzma.h>
#include <sys/mman.h>

#define SECTION ".gnu_debugdata"
#define MAX_BYTES (256 << 20)

static struct tacho_error *unpack(struct tacho_cursor packed, int fd)
{
	__attribute__((cleanup(lzma_end))) lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_BYTES, 0);
	uint8_t chunk[32 * 1024];

	stream.next_in = packed.pos;
	stream.avail_in = packed.left;
	while (status == LZMA_OK && stream.total_out <= MAX_BYTES) {
		stream.next_out = chunk;
		stream.avail_out = sizeof(chunk);
		status = lzma_code(&stream, LZMA_FINISH);
		TACHO_TRY(tacho_file_write(fd, chunk, sizeof(chunk) - stream.avail_out, SECTION));
	}
	return status == LZMA_STREAM_END
		       ? NULL
		       : tacho_error_new(TACHO_ERR_FORMAT, NULL, "cannot unpack " SECTION);
}

struct tacho_error *tacho_mini_debug_open(const struct tacho_elf_file *file,
					  struct tacho_elf_file *out)
{
	GElf_Shdr header;
	Elf_Scn *section = tacho_elf_section(file->elf, SECTION, &header);

	if (!section)
		return NULL;

	int fd = memfd_create(SECTION, MFD_CLOEXEC);
	if (fd < 0)
		return tacho_error_os(errno, "cannot unpack " SECTION);

	struct tacho_error *err = unpack(tacho_elf_contents(file->elf, section), fd);
	if (!err)
		return tacho_elf_file_init(out, fd, SECTION);
	close(fd);
	return err;
}

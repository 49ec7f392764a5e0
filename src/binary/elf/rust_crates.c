#include "binary/elf/rust_crates.h"

#include <ctype.h>

#include "binary/elf/elf_file.h"

#define REGISTRY "/registry/src/"
#define MAX_CRATE_NAME 64 /* as on crates.io */

bool tacho_is_rust_symbol(const char *linker_name)
{
	const char *hash = strstr(linker_name, "17h");

	while (hash && strspn(hash + strlen("17h"), "0123456789abcdef") != 16)
		hash = strstr(hash + 1, "17h");
	return tacho_starts_with(linker_name, "_R") || hash;
}

/* From "INDEX/NAME-1.2.3/". */
static bool add_crate(const char *at, const char *end, struct tacho_strings *out)
{
	char name[MAX_CRATE_NAME];

	at = memchr(at, '/', (size_t)(end - at));
	for (size_t i = 0; at && i < sizeof(name) && ++at < end && *at != '/'; i++) {
		/* A name may have "-2" in it, but never a dot. */
		if (*at == '.') {
			while (i && isdigit((unsigned char)name[i - 1]))
				i--;
			return i < 2 || tacho_strings_add(out, name, i - 1) != TACHO_NO_ID;
		}
		name[i] = (char)(*at == '-' ? '_' : *at);
	}
	return true;
}

bool tacho_image_rust_crates(const struct tacho_image *image, struct tacho_strings *out)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	GElf_Shdr header;
	bool added = true;

	if (!files || !files->runtime)
		return true;
	tacho_image_lock(image);

	Elf_Scn *section = tacho_elf_section(files->runtime, ".rodata", &header);
	const struct tacho_cursor bytes =
		section ? tacho_elf_contents(files->runtime, section) : (struct tacho_cursor){ 0 };
	const char *at = (const char *)bytes.pos, *end = at ? at + bytes.left : NULL;

	while (added && at && (at = memmem(at, (size_t)(end - at), REGISTRY, strlen(REGISTRY)))) {
		at += strlen(REGISTRY);
		added = add_crate(at, end, out);
	}
	tacho_image_unlock(image);
	return added;
}

#include "binary/elf/exports.h"

#include "binary/elf/elf_symbols.h"

static bool defines(const struct tacho_elf_symbols *symbols, size_t index, const char *name,
		    GElf_Sym *out)
{
	return strcmp(tacho_elf_symbols_get(symbols, index, out), name) == 0 &&
	       out->st_shndx != SHN_UNDEF;
}

/* The index at which the chain for a name starts in a GNU hash table, and that chain. */
static uint32_t find_chain(struct tacho_cursor *table, size_t word_size, const char *name)
{
	const uint32_t buckets = tacho_cursor_u32(table), first = tacho_cursor_u32(table);
	const uint32_t bloom_words = tacho_cursor_u32(table);
	uint32_t hash = 5381;

	for (; *name; name++)
		hash = hash * 33 + (unsigned char)*name;
	tacho_cursor_u32(table);
	tacho_cursor_take(table, bloom_words, word_size);

	struct tacho_cursor bucket = tacho_cursor_slice(table, (uint64_t)buckets * sizeof(hash));
	tacho_cursor_take(&bucket, buckets ? hash % buckets : 0, sizeof(hash));

	const uint32_t index = tacho_cursor_u32(&bucket);
	tacho_cursor_take(table, index ? index - first : UINT64_MAX, sizeof(hash));
	return index;
}

static bool find_in(Elf *elf, const char *section, const char *hashes, const char *name,
		    GElf_Sym *out)
{
	struct tacho_elf_symbols symbols;
	GElf_Shdr header;

	if (!tacho_elf_symbols_init(&symbols, elf, tacho_elf_section(elf, section, &header)))
		return false;

	Elf_Scn *hashed = hashes ? tacho_elf_section(elf, hashes, &header) : NULL;
	if (!hashed) {
		/* Most files lack the name, which this shows many times sooner. */
		if (!memmem(symbols.names, symbols.names_size, name, strlen(name) + 1))
			return false;
		for (size_t i = 0; i < symbols.count; i++)
			if (defines(&symbols, i, name, out))
				return true;
		return false;
	}

	struct tacho_cursor chain = tacho_elf_contents(elf, hashed);
	size_t index = find_chain(&chain, gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT), name);
	for (bool last = false; !last && !chain.overrun; index++) {
		last = tacho_cursor_u32(&chain) & 1;
		if (defines(&symbols, index, name, out))
			return true;
	}
	return false;
}

bool tacho_image_find_symbol(const struct tacho_image *image, const char *name,
			     uint64_t *out_elf_addr, uint64_t *out_size)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	GElf_Sym symbol = { 0 };

	if (!files || !files->runtime)
		return false;
	tacho_image_lock(image);

	const bool found = find_in(files->runtime, ".dynsym", ".gnu.hash", name, &symbol) ||
			   find_in(files->runtime, ".symtab", NULL, name, &symbol);
	tacho_image_unlock(image);
	*out_elf_addr = symbol.st_value;
	*out_size = symbol.st_size;
	return found;
}

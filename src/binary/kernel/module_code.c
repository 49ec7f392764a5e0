#include "binary/kernel/module_code.h"

#include "binary/elf/elf_symbols.h"
#include "binary/elf/relocatable.h"
#include "binary/locate/files.h"

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct tacho_symbol *)a)->linker_name,
		      ((const struct tacho_symbol *)b)->linker_name);
}

/* The symbols of the file that has the DWARF, at their ELF addresses, and sorted by name. */
static void *load_names(const struct tacho_image *image)
{
	const struct tacho_found_files *found = tacho_image_found_files(image);
	const struct tacho_elf_file *file = found ? found->roles[TACHO_ROLE_DWARF] : NULL;
	struct tacho_segment everything = { .memory_size = UINT64_MAX };
	struct tacho_symtab *names = file ? calloc(1, sizeof(*names)) : NULL;

	if (names) {
		tacho_elf_add_symbols(file, ".symtab",
				      &(struct tacho_segments){ &everything, 1, 1 }, names);
		tacho_vec_sort(&names->symbols, by_name);
	}
	return names;
}

static void free_names(void *part)
{
	tacho_symtab_fini(part);
	free(part);
}

/* Of several static functions with one name, the one that the file puts where the kernel has it. */
static const struct tacho_symbol *namesake_of(const struct tacho_symtab *names,
					      const struct tacho_symbol *loaded)
{
	const struct tacho_symbol *all = names->symbols.items;
	const struct tacho_symbol *first =
		all ? bsearch(loaded, all, names->symbols.count, sizeof(*all), by_name) : NULL;
	const struct tacho_symbol *next;

	if (!first)
		return NULL;
	while (first > all && by_name(first - 1, loaded) == 0)
		first--;
	for (next = first; next < all + names->symbols.count && by_name(next, loaded) == 0; next++)
		if (next->start == loaded->start)
			return next;
	return next == first + 1 ? first : NULL;
}

bool tacho_module_dwarf_addr(const struct tacho_image *image, uint64_t offset, uint64_t *out_addr)
{
	static const struct tacho_image_part part = { TACHO_PART_MODULE_NAMES, load_names,
						      free_names };
	const struct tacho_symtab *names = tacho_image_part(image, &part);
	const struct tacho_symbol *loaded = names ? tacho_image_symbol(image, offset) : NULL;
	const struct tacho_symbol *in_file = loaded ? namesake_of(names, loaded) : NULL;

	if (!in_file || offset - loaded->start >= in_file->end - in_file->start)
		return false;
	*out_addr = TACHO_RELOCATED_BASE + in_file->start + (offset - loaded->start);
	return true;
}

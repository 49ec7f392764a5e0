/* An image's symbols, from whichever sources its kind has. */
#include <stdatomic.h>

#include "binary/elf_symbols.h"
#include "binary/files.h"
#include "binary/state.h"

static void add_section(const struct tacho_image *image, const struct tacho_elf_file *file,
			const char *name, struct tacho_symtab *table)
{
	size_t before = table->symbols.count;

	if (!tacho_elf_add_symbols(file, name, &tacho_image_found_files(image)->segments, table))
		tacho_image_complain(image, TACHO_TROUBLE_DAMAGED, image->spec.path);
	if (table->symbols.count > before)
		tacho_symtab_settle(table, !tacho_image_opts(image)->no_demangle);
}

static void add_from_files(const struct tacho_image *image, struct tacho_symtab *table)
{
	const struct tacho_found_files *found = tacho_image_found_files(image);

	if (!found)
		return;

	const struct tacho_elf_file *file = found->roles[TACHO_ROLE_SYMTAB];
	if (!file)
		file = &found->open[0];
	add_section(image, file, ".symtab", table);
	add_section(image, file, ".dynsym", table);
}

static void free_symbols(void *table)
{
	tacho_symtab_fini(table);
}

static void *load_symbols(const struct tacho_image *image)
{
	struct tacho_symtab *table = tacho_arena_new(&image->state->arena, struct tacho_symtab);

	if (!table)
		return NULL;
	add_from_files(image, table);
	if (tacho_symtab_seal(table))
		return table;
	tacho_image_note(image, tacho_error_no_memory());
	tacho_symtab_fini(table);
	return NULL;
}

const struct tacho_symbol *tacho_image_symbol(const struct tacho_image *image, uint64_t offset)
{
	static const struct tacho_image_part part = { TACHO_PART_SYMBOLS, load_symbols,
						      free_symbols };
	const struct tacho_symtab *table = tacho_image_part(image, &part);

	return table ? tacho_symtab_find(table, offset) : NULL;
}

uint64_t tacho_image_jit_offset(const struct tacho_image *image, uint64_t address, uint64_t time_ns)
{
	(void)image, (void)time_ns;
	return address;
}

static const char *make_name(const struct tacho_image *image, const char *linker_name)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	if (tacho_image_opts(image)->no_demangle || !tacho_demangle(linker_name, &text) ||
	    text.failed)
		return linker_name;
	tacho_image_lock(image);

	const char *name = tacho_arena_strdup(&image->state->arena, tacho_text_string(&text));
	tacho_image_unlock(image);
	return name ? name : linker_name;
}

const char *tacho_symbol_name(const struct tacho_image *image, const struct tacho_symbol *symbol)
{
	const char *_Atomic *shown = (const char *_Atomic *)&symbol->shown_name;
	const char *name = atomic_load_explicit(shown, memory_order_acquire);

	if (TACHO_LIKELY(name))
		return name;

	/* Of two threads that get here together, both return the first one's copy. */
	const char *made = make_name(image, symbol->linker_name);
	return atomic_compare_exchange_strong(shown, &name, made) ? made : name;
}

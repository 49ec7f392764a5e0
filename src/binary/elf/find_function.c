#include "binary/elf/find_function.h"
#include "binary/demangle/demangle.h"

#include <errno.h>

#include "base/suggest.h"
#include "binary/elf/elf_symbols.h"
#include "binary/elf/gopclntab.h"
#include "binary/locate/files.h"

enum fit {
	FIT_NONE,
	FIT_OLD_VERSION,
	FIT_SHOWN,
	FIT_LOCAL,
	FIT_GLOBAL
};

struct find_function_search {
	const struct tacho_image *image;
	struct tacho_suggest suggest;
	struct tacho_text scratch;
	/* The best so far. */
	enum fit fit;
	uint64_t offset;
	bool is_resolver;
	const char *name, *rival; /* the rival fits as well, and is elsewhere */
};

static enum fit fit_of(struct find_function_search *search, const char *name,
		       const GElf_Sym *symbol, bool old)
{
	const char *wanted = search->suggest.wanted;
	size_t length = strlen(wanted);

	if (strncmp(name, wanted, length) == 0 && (!name[length] || name[length] == '@')) {
		if (old || (name[length] && name[length + 1] != '@'))
			return FIT_OLD_VERSION;
		return GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? FIT_LOCAL : FIT_GLOBAL;
	}

	/* A suffix such as ".cold" marks a piece of the function. */
	search->scratch.length = 0;
	return !strstr(name, ".cold") && tacho_demangle(name, &search->scratch) &&
			       strcmp(tacho_text_string(&search->scratch), wanted) == 0
		       ? FIT_SHOWN
		       : FIT_NONE;
}

static void consider(struct find_function_search *search, const char *name, const GElf_Sym *symbol,
		     enum fit fit)
{
	uint64_t offset;

	if (!fit || fit < search->fit ||
	    !tacho_image_offset(search->image, symbol->st_value, &offset))
		return;
	if (fit == search->fit) {
		search->rival = offset != search->offset ? name : search->rival;
		return;
	}
	search->fit = fit;
	search->offset = offset;
	search->is_resolver = GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
	search->name = name;
	search->rival = NULL;
}

static void search_section(struct find_function_search *search, Elf *elf, const char *section)
{
	GElf_Shdr header;
	struct tacho_elf_symbols symbols;

	if (!tacho_elf_symbols_init(&symbols, elf, tacho_elf_section(elf, section, &header)))
		return;
	for (size_t i = 0; i < symbols.count; i++) {
		GElf_Sym symbol = { 0 };
		const char *name = tacho_elf_symbols_get(&symbols, i, &symbol);
		bool old = tacho_elf_symbols_is_old(&symbols, i);
		unsigned type = GELF_ST_TYPE(symbol.st_info);

		if (symbol.st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC))
			continue;
		consider(search, name, &symbol, fit_of(search, name, &symbol, old));
		if (!search->fit)
			tacho_suggest_offer(&search->suggest, name);
	}
}

/* A stripped Go program still names its functions, in the table of its runtime. */
static void search_go_table(struct find_function_search *search)
{
	TACHO_LOCAL(tacho_symtab) table = { 0 };

	tacho_go_add_symbols(search->image, &table);
	tacho_vec_each(symbol, &table.symbols) {
		if (strcmp(symbol->linker_name, search->suggest.wanted) != 0) {
			tacho_suggest_offer(&search->suggest, symbol->linker_name);
		} else if (search->fit) {
			search->rival = symbol->linker_name;
		} else {
			search->fit = FIT_GLOBAL;
			search->offset = symbol->start;
			search->name = symbol->linker_name;
		}
	}
}

static struct tacho_error *judge(const struct find_function_search *search, const char *path)
{
	const char *name = search->suggest.wanted;

	if (!search->fit)
		return tacho_suggest_advise(
			&search->suggest,
			tacho_error_new(TACHO_ERR_NOT_FOUND,
					"it may have been inlined, or the file stripped",
					"%s has no function %s", path, name));
	if (search->rival)
		return tacho_error_new(TACHO_ERR_INVALID, "give the mangled name, or an offset",
				       "several functions of %s are called %s, such as %s and %s",
				       path, name, search->name, search->rival);
	if (search->is_resolver)
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED, "give the variant that a report shows for this CPU",
			"%s in %s only chooses a variant when the program starts", name, path);
	return NULL;
}

struct tacho_error *tacho_image_find_function(const struct tacho_image *image, const char *path,
					      const char *name, uint64_t *out_file_offset)
{
	struct find_function_search search = { .image = image, .suggest.wanted = name };
	const struct tacho_found_files *found = tacho_image_found_files(image);

	if (!found)
		return tacho_error_new(TACHO_ERR_FORMAT, "give a program or a shared library",
				       "%s is not an ELF file that can be read", path);
	if (found->roles[TACHO_ROLE_SYMTAB])
		search_section(&search, found->roles[TACHO_ROLE_SYMTAB]->elf, ".symtab");
	if (!search.fit)
		search_section(&search, found->open[0].elf, ".dynsym");
	if (!search.fit)
		search_go_table(&search);
	tacho_text_fini(&search.scratch);
	*out_file_offset = search.offset;
	return judge(&search, path);
}

struct tacho_error *tacho_find_function(const char *path, const char *name,
					uint64_t *out_file_offset)
{
	TACHO_AUTOFREE char *real_path = realpath(path, NULL);

	if (!real_path)
		return tacho_error_os(errno, "cannot open %s", path);

	TACHO_SCOPED(tacho_images) images = tacho_images_new(&(struct tacho_images_opts){ 0 });
	const struct tacho_image_spec spec = { .path = real_path };
	const struct tacho_image *image = images ? tacho_images_get(images, &spec) : NULL;
	return image ? tacho_image_find_function(image, path, name, out_file_offset)
		     : tacho_error_no_memory();
}

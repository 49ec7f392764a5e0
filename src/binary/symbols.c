/* An image's symbols, from whichever sources its kind has. */
#include <stdatomic.h>

#include "binary/code.h"
#include "binary/demangle/demangle.h"
#include "binary/dwarf/lines.h"
#include "binary/elf/gopclntab.h"
#include "binary/elf/minidebuginfo.h"
#include "binary/elf/plt.h"
#include "binary/image_state.h"
#include "binary/instructions/extent.h"
#include "binary/jit/jit.h"
#include "binary/jit/runtime_image.h"
#include "binary/kernel/kallsyms.h"
#include "binary/locate/files.h"

struct symbols {
	struct tacho_symtab table, stubs;
	struct tacho_stored_symtab stored; /* in place of `table` */
	struct tacho_elf_file mini_debug;
	bool stripped; /* most functions may be missing */
};

static void settle(const struct tacho_image *image, struct tacho_symtab *table)
{
	tacho_symtab_normalize(table, !tacho_image_opts(image)->no_demangle);
}

/* Each section is settled before the next is added, which is how perf picks among aliases. */
static void add_section(const struct tacho_image *image, const struct tacho_elf_file *file,
			const char *name, struct tacho_symtab *table)
{
	size_t before = table->symbols.count;

	if (!tacho_elf_add_symbols(file, name, &tacho_image_found_files(image)->segments, table))
		tacho_image_report_failure(image, TACHO_FAILURE_DAMAGED, image->spec.path);
	if (table->symbols.count > before)
		settle(image, table);
}

/* What a file without a symbol table may still have. */
static void add_remains(const struct tacho_image *image, const struct tacho_elf_file *file,
			struct symbols *symbols)
{
	struct tacho_error *err = tacho_mini_debug_open(file, &symbols->mini_debug);

	if (err)
		tacho_image_report_failure(image, tacho_symbol_failure_of(err), image->spec.path);
	if (symbols->mini_debug.elf)
		add_section(image, &symbols->mini_debug, ".symtab", &symbols->table);
	tacho_go_add_symbols(image, &symbols->table);
	settle(image, &symbols->table);
}

/* .dynsym only repeats a full .symtab, except that it has the names without their versions. */
static bool has_more_exports(const struct tacho_elf_file *file)
{
	GElf_Shdr all, exported, versions;

	return !tacho_elf_section(file->elf, ".symtab", &all) ||
	       (tacho_elf_section(file->elf, ".dynsym", &exported) &&
		(exported.sh_size > all.sh_size ||
		 tacho_elf_section(file->elf, ".gnu.version_d", &versions)));
}

static void load_from_files(const struct tacho_image *image, struct symbols *symbols)
{
	const struct tacho_found_files *found = tacho_image_found_files(image);

	if (!found)
		return;

	const struct tacho_elf_file *file = found->roles[TACHO_ROLE_SYMTAB];
	if (file) {
		add_section(image, file, ".symtab", &symbols->table);
	} else {
		file = &found->open[0];
		symbols->stripped = true;
		add_remains(image, file, symbols);
	}
	if (!symbols->table.symbols.count || has_more_exports(file))
		add_section(image, file, ".dynsym", &symbols->table);
	if (found->roles[TACHO_ROLE_CODE] && tacho_symtab_seal(&symbols->table))
		tacho_plt_add_stubs(found->roles[TACHO_ROLE_CODE], &found->segments,
				    &symbols->table, &symbols->stubs);
}

static void load_kernel_side(const struct tacho_image *image, struct symbols *symbols)
{
	bool file_first =
		image->spec.kind == TACHO_IMAGE_KERNEL && tacho_image_opts(image)->vmlinux;
	enum tacho_symbol_failure failure = TACHO_FAILURE_NONE;

	if (file_first)
		load_from_files(image, symbols);
	if (!symbols->table.symbols.count)
		failure = tacho_kallsyms_load(image, &symbols->table, &symbols->stored);
	if (failure && !file_first)
		load_from_files(image, symbols);
	if (!symbols->table.symbols.count)
		tacho_image_report_failure(image, failure, image->name);
}

static void load_ksymbol(const struct tacho_image *image, struct symbols *symbols)
{
	tacho_symtab_add(&symbols->table, (struct tacho_symbol){ .end = UINT64_MAX,
								 .linker_name = image->spec.path });
}

static void free_symbols(void *part)
{
	struct symbols *symbols = part;

	tacho_symtab_fini(&symbols->table);
	tacho_symtab_fini(&symbols->stubs);
	tacho_stored_symtab_fini(&symbols->stored);
	tacho_elf_file_fini(&symbols->mini_debug);
}

static void *load_symbols(const struct tacho_image *image)
{
	static void (*const loaders[])(const struct tacho_image *, struct symbols *) = {
		[TACHO_IMAGE_ELF] = load_from_files,	 [TACHO_IMAGE_VDSO] = load_from_files,
		[TACHO_IMAGE_KERNEL] = load_kernel_side, [TACHO_IMAGE_MODULE] = load_kernel_side,
		[TACHO_IMAGE_KSYMBOL] = load_ksymbol,
	};
	struct symbols *symbols = tacho_arena_new(&image->state->arena, struct symbols);

	if (!symbols || image->spec.kind >= TACHO_COUNT(loaders))
		return NULL;
	loaders[image->spec.kind](image, symbols);
	if (tacho_symtab_seal(&symbols->table) && tacho_symtab_seal(&symbols->stubs))
		return symbols;
	tacho_image_warn(image, TACHO_WARN_OUT_OF_MEMORY, tacho_error_no_memory());
	free_symbols(symbols);
	return NULL;
}

static const struct symbols *symbols_of(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_SYMBOLS, load_symbols,
						      free_symbols };

	return tacho_image_part(image, &part);
}

const struct tacho_symtab *tacho_image_symtab(const struct tacho_image *image)
{
	const struct symbols *symbols = image->spec.language ? NULL : symbols_of(image);

	if (symbols && symbols->stored.entries)
		return tacho_stored_symtab_all(&symbols->stored, image);
	return symbols ? &symbols->table : NULL;
}

bool tacho_image_try_symtab(const struct tacho_image *image, const struct tacho_symtab **out)
{
	if (!tacho_image_try_lock(image))
		return false;
	*out = tacho_image_symtab(image);
	tacho_image_unlock(image);
	return true;
}

static const struct tacho_symbol *jit_symbol(const struct tacho_image *image, uint64_t offset)
{
	const struct tacho_symbol *symbol = tacho_jitdump_symbol(image, offset);

	return symbol ? symbol : tacho_perf_map_symbol(image, offset);
}

/* Without local symbols, a marker may be all that comes before or at a function. */
static bool overreaches(const struct tacho_image *image, const struct tacho_symbol *symbol,
			uint64_t offset)
{
	uint64_t start, end;

	if (!symbol->sizeless)
		return false;
	if (tacho_image_function_bounds(image, offset, &start, &end))
		return start > symbol->start ||
		       (!symbol->is_function && tacho_is_boundary_name(symbol->linker_name));
	return symbol->is_function &&
	       tacho_function_ends_before(tacho_image_machine(image, offset),
					  tacho_image_code(image, symbol->start, symbol->end),
					  offset - symbol->start);
}

const struct tacho_symbol *tacho_image_symbol(const struct tacho_image *image, uint64_t offset)
{
	if (image->spec.kind == TACHO_IMAGE_JIT)
		return jit_symbol(image, offset);
	if (image->spec.kind == TACHO_IMAGE_RUNTIME)
		return tacho_runtime_image_symbol(image, offset);

	const struct symbols *symbols = symbols_of(image);
	if (!symbols)
		return NULL;
	if (symbols->stored.entries)
		return tacho_stored_symtab_find(&symbols->stored, image, offset);

	const struct tacho_symbol *symbol = tacho_symtab_find(&symbols->table, offset);
	if (symbol &&
	    (symbols->stripped || (image->spec.kind == TACHO_IMAGE_ELF && !symbol->is_function)) &&
	    overreaches(image, symbol, offset))
		return NULL;
	return symbol ? symbol : tacho_symtab_find(&symbols->stubs, offset);
}

const struct tacho_symbol *tacho_symbol_aliases(const struct tacho_image *image,
						const struct tacho_symbol *symbol,
						size_t *out_count)
{
	const struct symbols *symbols = symbols_of(image);

	*out_count = 0;
	return symbols ? tacho_symtab_aliases(&symbols->table, symbol->start, out_count) : NULL;
}

static bool demangle(const struct tacho_image *image, const char *name, struct tacho_text *out)
{
	return tacho_demangle(name, out) ||
	       (tacho_image_has_ada_name(image, name) && tacho_demangle_ada(name, out));
}

static const char *make_name(const struct tacho_image *image, const struct tacho_symbol *symbol)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	const char *name = symbol->linker_name;
	bool demangled = !tacho_image_opts(image)->no_demangle && demangle(image, name, &text);

	if (symbol->is_stub) {
		tacho_text_append(&text, name, demangled ? 0 : strcspn(name, "@"));
		tacho_text_add(&text, "@plt");
	}
	tacho_image_warn(image, TACHO_WARN_OUT_OF_MEMORY, tacho_text_check(&text));
	if (!text.length || text.failed)
		return name;
	tacho_image_lock(image);

	const char *kept = tacho_arena_strdup(&image->state->arena, tacho_text_string(&text));
	tacho_image_unlock(image);
	tacho_image_warn(image, TACHO_WARN_OUT_OF_MEMORY, kept ? NULL : tacho_error_no_memory());
	return kept ? kept : name;
}

const char *tacho_symbol_name(const struct tacho_image *image, const struct tacho_symbol *symbol)
{
	const char *_Atomic *shown = (const char *_Atomic *)&symbol->shown_name;
	const char *name = atomic_load_explicit(shown, memory_order_acquire);

	if (TACHO_LIKELY(name))
		return name;

	/* Of two threads that get here together, both return the first one's copy. */
	const char *made = make_name(image, symbol);
	return atomic_compare_exchange_strong(shown, &name, made) ? made : name;
}

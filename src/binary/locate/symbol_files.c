#include "binary/locate/symbol_files.h"

#include "base/mapped.h"
#include "binary/dwarf/dwarf.h"
#include "binary/dwarf/package.h"
#include "binary/jit/jit.h"
#include "binary/kernel/stored_symtab.h"
#include "binary/locate/files.h"
#include "binary/locate/search_paths.h"
#include "binary/provenance.h"

static const char *suffix_of(const struct tacho_found_files *found,
			     const struct tacho_elf_file *file, const char **out_path)
{
	static const struct {
		enum tacho_role role;
		const char *suffix;
	} names[] = { { TACHO_ROLE_CODE, "elf" },
		      { TACHO_ROLE_DWARF, "debug" },
		      { TACHO_ROLE_SYMTAB, "symtab" } };
	size_t i = 0;

	while (i + 1 < TACHO_COUNT(names) && found->roles[names[i].role] != file)
		i++;
	*out_path = found->paths[names[i].role];
	return names[i].suffix;
}

static struct tacho_error *give_shared_debug(const struct tacho_image *image,
					     tacho_symbol_file_fn *take, void *context)
{
	struct tacho_build_id id;
	struct tacho_symbol_file file = { "debug", .owner = geteuid(), .own_id = &id };

	tacho_image_lock(image);
	file.bytes = elf_rawfile(tacho_image_shared_dwarf(image, &id, &file.elf_path), &file.size);
	tacho_image_unlock(image);
	return file.bytes ? take(context, &file) : NULL;
}

/* A package has no id of its own, and the cache may have one that was stale when it was copied. */
static bool differs_from_cached(const struct tacho_image *image,
				const struct tacho_symbol_file *file)
{
	TACHO_LOCAL(tacho_mapped) cached = { 0 };
	uid_t owner;

	return tacho_search_map(&(struct tacho_search_keys){ .image = image },
				"%C." TACHO_PACKAGE_SUFFIX, &cached, &owner) &&
	       (cached.size != file->size || memcmp(cached.bytes, file->bytes, file->size) != 0);
}

static struct tacho_error *give_package(const struct tacho_image *image, tacho_symbol_file_fn *take,
					void *context)
{
	struct tacho_symbol_file file = { TACHO_PACKAGE_SUFFIX, .owner = geteuid() };

	tacho_image_lock(image);
	file.bytes = elf_rawfile(tacho_image_package(image, &file.elf_path), &file.size);
	tacho_image_unlock(image);
	if (!file.bytes)
		return NULL;
	file.replaces = differs_from_cached(image, &file);
	return take(context, &file);
}

static struct tacho_error *give_elf_files(const struct tacho_image *image,
					  tacho_symbol_file_fn *take, void *context)
{
	const struct tacho_found_files *found = tacho_image_found_files(image);

	for (size_t i = 0; found && i < found->open_count; i++) {
		struct tacho_symbol_file file = { .owner = geteuid() };

		file.suffix = suffix_of(found, &found->open[i], &file.elf_path);
		tacho_image_lock(image);
		file.bytes = elf_rawfile(found->open[i].elf, &file.size);
		tacho_image_unlock(image);
		if (file.bytes)
			TACHO_TRY(take(context, &file));
	}
	TACHO_TRY(give_package(image, take, context));
	return found && found->roles[TACHO_ROLE_DWARF] &&
			       found->roles[TACHO_ROLE_DWARF]->shares_dwarf
		       ? give_shared_debug(image, take, context)
		       : NULL;
}

static struct tacho_error *give_provenance(const struct tacho_image *image,
					   tacho_symbol_file_fn *take, void *context)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	const bool changed = tacho_image_write_provenance(image, &text);

	if (!text.length || text.failed)
		return tacho_text_check(&text);
	return take(context,
		    &(struct tacho_symbol_file){ TACHO_PROVENANCE_SUFFIX, text.bytes, text.length,
						 .owner = geteuid(), .replaces = changed });
}

static struct tacho_error *give_symbols(const struct tacho_image *image, tacho_symbol_file_fn *take,
					void *context)
{
	const struct tacho_symtab *table = tacho_image_symtab(image);
	TACHO_LOCAL(tacho_text) listing = { 0 };

	if (!table || !table->symbols.count)
		return NULL;
	tacho_stored_symtab_write(image, table, &listing);
	TACHO_TRY(tacho_text_check(&listing));
	return take(context, &(struct tacho_symbol_file){ TACHO_STORED_SUFFIX, listing.bytes,
							  listing.length, .owner = geteuid() });
}

static struct tacho_error *give_jit_files(const struct tacho_image *image,
					  tacho_symbol_file_fn *take, void *context)
{
	for (enum tacho_jit_file kind = 0; kind < TACHO_JIT_FILE_COUNT; kind++) {
		TACHO_LOCAL(tacho_mapped) mapped = { 0 };
		uid_t owner;

		if (tacho_jit_map_file(image, kind, &mapped, &owner) && mapped.size)
			TACHO_TRY(take(context, &(struct tacho_symbol_file){
							tacho_jit_suffix(kind), mapped.bytes,
							mapped.size, .owner = owner }));
	}
	return NULL;
}

static bool has_dwarf(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);

	return files && files->debug;
}

struct tacho_error *tacho_image_symbol_files(const struct tacho_image *image,
					     tacho_symbol_file_fn *take, void *context)
{
	switch (image->spec.kind) {
	case TACHO_IMAGE_KERNEL:
		return give_symbols(image, take, context);
	case TACHO_IMAGE_MODULE:
		TACHO_TRY(give_symbols(image, take, context));
		return has_dwarf(image) ? give_elf_files(image, take, context) : NULL;
	case TACHO_IMAGE_JIT:
		return give_jit_files(image, take, context);
	default:
		TACHO_TRY(give_provenance(image, take, context));
		return give_elf_files(image, take, context);
	}
}

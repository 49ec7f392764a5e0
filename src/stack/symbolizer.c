#include "stack/symbolizer.h"

#include <elf.h>

void tacho_symbolizer_fini(struct tacho_symbolizer *symbolizer)
{
	tacho_vec_fini(&symbolizer->frames);
}

/* Gives the name of the function that holds the code, or NULL. */
static const char *find_function(const struct tacho_image *image, uint64_t offset,
				 const struct tacho_symbol **out_symbol)
{
	*out_symbol = image ? tacho_image_symbol(image, offset) : NULL;
	return *out_symbol ? tacho_symbol_name(image, *out_symbol) : NULL;
}

struct tacho_error *tacho_symbolize(struct tacho_symbolizer *symbolizer,
				    const struct tacho_image *image, uint64_t offset,
				    unsigned flags)
{
	struct tacho_source_frames *frames = &symbolizer->frames;
	const char *function = find_function(image, offset, &symbolizer->symbol);

	frames->count = 0;
	if (flags && image)
		TACHO_TRY(tacho_image_frames(image, offset, flags & TACHO_FRAMES_LINES, frames));
	if (!frames->count && !tacho_vec_push(frames, (struct tacho_source_frame){ 0 }))
		return tacho_error_no_memory();
	if (!(flags & TACHO_FRAMES_INLINE))
		frames->count = 1;
	tacho_vec_last(frames)->function = function;
	return NULL;
}

static struct tacho_frame make_frame(const struct tacho_location *location,
				     const struct tacho_symbol *symbol,
				     struct tacho_source_frame source)
{
	const enum tacho_language language =
		location->image ? location->image->spec.language : TACHO_LANGUAGE_NATIVE;

	return (struct tacho_frame){
		.address = location->address,
		.offset = location->offset,
		.image = location->image ? location->image->name : NULL,
		.image_path = location->image ? location->image->spec.path : NULL,
		.symbol = source.function,
		.language = language,
		.symbol_offset = symbol && !language ? location->offset - symbol->start : 0,
		.file = source.file,
		.line = source.line,
		.kernel = tacho_is_kernel_mode(location->cpumode),
	};
}

struct tacho_frame tacho_symbolizer_frame(const struct tacho_symbolizer *symbolizer,
					  const struct tacho_location *location, size_t index)
{
	struct tacho_frame frame =
		make_frame(location, symbolizer->symbol, symbolizer->frames.items[index]);

	frame.inlined = index + 1 < symbolizer->frames.count;
	return frame;
}

struct tacho_frame tacho_location_frame(const struct tacho_location *location)
{
	const struct tacho_symbol *symbol;
	const char *function =
		find_function(location->image, tacho_location_code(location), &symbol);

	return make_frame(location, symbol, (struct tacho_source_frame){ .function = function });
}

/* A linker's name, without the version that may follow an '@'. */
struct bare_name {
	const char *text;
	size_t length;
	bool is_old;
};

static struct bare_name bare_name_of(const struct tacho_symbol *symbol)
{
	const char *text = symbol->linker_name;
	const size_t length = strcspn(text, "@");

	return (struct bare_name){
		text, length, symbol->is_old_version || (text[length] && text[length + 1] != '@')
	};
}

/* Whether `whole` is `part` with a prefix, as "__GI___libc_open" is of "open". */
static bool has_stem(struct bare_name whole, struct bare_name part)
{
	const char *stem = whole.text + whole.length - TACHO_MIN(part.length, whole.length);

	return part.length <= whole.length && memcmp(stem, part.text, part.length) == 0 &&
	       (stem == whole.text || stem[-1] == '_');
}

/* Negative if `a` is the plainer of two names for what perf calls `chosen`. */
static int compare_plainness(struct bare_name a, struct bare_name b, struct bare_name chosen)
{
	int order = TACHO_CMP(a.text[0] == '_', b.text[0] == '_');

	if (!order)
		order = TACHO_CMP(a.is_old, b.is_old);
	if (!order)
		order = TACHO_CMP(has_stem(chosen, b), has_stem(chosen, a));
	if (!order)
		order = TACHO_CMP(a.length, b.length);
	return order ? order : memcmp(a.text, b.text, a.length);
}

static struct bare_name plainest_alias(const struct tacho_image *image,
				       const struct tacho_symbol *symbol)
{
	const struct bare_name chosen = bare_name_of(symbol);
	struct bare_name best = chosen;
	size_t count;
	const struct tacho_symbol *aliases = tacho_symbol_aliases(image, symbol, &count);

	for (size_t i = 0; i < count; i++) {
		const struct bare_name alias = bare_name_of(&aliases[i]);

		/* An unrelated local name may be that of another function, folded into this one. */
		if (alias.length && aliases[i].end == symbol->end &&
		    (aliases[i].binding != STB_LOCAL || has_stem(chosen, alias)) &&
		    compare_plainness(alias, best, chosen) < 0)
			best = alias;
	}
	return best;
}

const char *tacho_plain_name(const struct tacho_image *image, const struct tacho_symbol *symbol,
			     const char *name, struct tacho_text *scratch)
{
	/* The vDSO's aliases are the names of the C library's functions that call it. */
	if (!name || !symbol || image->spec.kind != TACHO_IMAGE_ELF || symbol->is_stub ||
	    strcmp(name, symbol->linker_name) != 0)
		return name;

	struct bare_name plain = bare_name_of(symbol);

	if (name[0] == '_' || plain.is_old)
		plain = plainest_alias(image, symbol);
	/* Go puts versions of modules into the middle of names. */
	if (!plain.length || !plain.text[plain.length] || strchr(plain.text, '/'))
		return plain.length ? plain.text : name;
	scratch->length = 0;
	tacho_text_append(scratch, plain.text, plain.length);
	return scratch->failed ? name : tacho_text_string(scratch);
}

const char *tacho_function_label(const char *name, const char *image_name, uint64_t start,
				 struct tacho_text *scratch)
{
	if (name && *name)
		return name;
	if (!image_name)
		return "[unknown]";
	scratch->length = 0;
	tacho_text_add(scratch, image_name);
	tacho_text_add(scratch, "+0x");
	tacho_text_hex(scratch, start, 0, 0);
	return tacho_text_string(scratch);
}

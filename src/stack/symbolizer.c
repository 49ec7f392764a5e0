#include "stack/symbolizer.h"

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

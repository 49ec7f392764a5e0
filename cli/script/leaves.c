/*
 * The names of samples that have no stack. A large program is sampled at so many addresses that
 * naming one misses the CPU's caches three times, so the names are put into their lines afterwards,
 * in batches, where those misses overlap.
 */
#include "binary/symtab.h"
#include "script/script.h"

#define TOGETHER 32

void script_leaves_fini(struct script_leaves *leaves)
{
	tacho_vec_fini(&leaves->waiting);
	for (size_t i = 0; i < SCRIPT_LEAF_IMAGES; i++)
		tacho_text_fini(&leaves->images[i].text);
}

static TACHO_HOT_INLINE const struct script_leaf_image *about(struct script_leaves *leaves,
							      const struct script_options *options,
							      const struct tacho_image *image)
{
	struct script_leaf_image *known = &leaves->images[image->id % SCRIPT_LEAF_IMAGES];

	if (TACHO_UNLIKELY(known->image != image)) {
		const struct tacho_symtab *symbols =
			image->spec.kind == TACHO_IMAGE_ELF ? tacho_image_symtab(image) : NULL;

		known->image = image;
		known->symbols = symbols && symbols->buckets ? symbols : NULL;
		known->text.length = 0;
		script_text_image(options, image, &known->text);
	}
	return known;
}

static void find_symbols(struct script_leaves *leaves, const struct script_options *options,
			 const struct script_leaf *batch, size_t count,
			 const struct tacho_symbol **out)
{
	static const struct tacho_symbol nothing;
	const struct tacho_symtab *tables[TOGETHER];
	size_t others[TOGETHER], other_count = 0;

	for (size_t i = 0; i < count; i++)
		if ((tables[i] = about(leaves, options, batch[i].image)->symbols))
			__builtin_prefetch(tacho_symtab_bucket(tables[i], batch[i].offset));
	for (size_t i = 0; i < count; i++)
		if (tables[i])
			tacho_symtab_prefetch(tables[i], batch[i].offset);
	for (size_t i = 0; i < count; i++) {
		out[i] = tables[i] ? tacho_symtab_nearest(tables[i], batch[i].offset) : &nothing;
		__builtin_prefetch(out[i]->shown_name);
		others[other_count] = i;
		other_count += !tacho_symbol_surely_has(out[i], batch[i].offset);
	}
	for (const size_t *i = others; i < others + other_count; i++)
		out[*i] = tacho_image_symbol(batch[*i].image, batch[*i].offset);
}

void script_leaves_fill(struct script_leaves *leaves, const struct script_options *options,
			const struct tacho_text *lines, struct tacho_text *out)
{
	const struct tacho_symbol *symbols[TOGETHER];
	size_t start = 0;

	for (size_t i = 0; i < leaves->waiting.count; i++) {
		const struct script_leaf *leaf = &leaves->waiting.items[i];

		if (i % TOGETHER == 0)
			find_symbols(leaves, options, leaf,
				     TACHO_MIN(leaves->waiting.count - i, TOGETHER), symbols);

		const struct tacho_symbol *symbol = symbols[i % TOGETHER];
		tacho_text_append(out, lines->bytes + start, leaf->at - start);
		start = leaf->at;
		tacho_text_char(out, ' ');
		script_text_symbol(symbol ? tacho_symbol_name(leaf->image, symbol) : NULL,
				   symbol ? leaf->offset - symbol->start : 0, leaf->fields, out);
		if (leaf->fields & FIELD_DSO) {
			const struct tacho_text *image = &about(leaves, options, leaf->image)->text;

			tacho_text_char(out, ' ');
			tacho_text_append(out, image->bytes, image->length);
			out->failed |= image->failed;
		}
	}
	tacho_text_append(out, lines->bytes + start, lines->length - start);
	out->failed |= lines->failed;
	leaves->waiting.count = 0;
	/* Records that are yet to come may change what an image is called. */
	for (size_t i = 0; i < SCRIPT_LEAF_IMAGES; i++)
		leaves->images[i].image = NULL;
}

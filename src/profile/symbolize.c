#include "profile/symbolize.h"

#include "base/radix.h"
#include "binary/dwarf/lines.h"

#define OFFSETS_PER_JOB 4096
#define KINDS 16 /* a CPU mode, and whether the site is a return address */
#define RETURN_KIND 8

/* A use of a site is its code's offset, keyed to these. */
#define USE(list, index, kind) ((uint64_t)(list) << 40 | (uint64_t)(kind) << 32 | (index))
#define USE_LIST(value) ((value) >> 40)
#define USE_KIND(value) ((unsigned)((value) >> 32) % KINDS)

struct image_uses {
	const struct tacho_image *image; /* NULL: nothing was mapped */
	struct tacho_keyed *uses;
	size_t count;
	size_t first_piece;
};

/* What holds for a run of sorted uses. */
struct found {
	const struct tacho_symbol *symbol;
	uint64_t offset, extent;
	uint32_t uses;
	uint32_t source_frames;
};

struct symbolize_piece {
	struct image_uses of;
	TACHO_VEC(struct found) found;
	struct tacho_source_frames source_frames;
};

struct symbolizer {
	struct tacho_profile *profile;
	const struct tacho_site_list *lists;
	struct tacho_keyed *uses;
	TACHO_VEC(struct image_uses) images;
	TACHO_VEC(struct image_uses *) slowest_first;
	TACHO_VEC(struct symbolize_piece) pieces;
	TACHO_VEC(struct tacho_profile_frame) frames;
};

static void symbolizer_fini(struct symbolizer *symbolizer)
{
	tacho_vec_each(piece, &symbolizer->pieces) {
		tacho_vec_fini(&piece->found);
		tacho_vec_fini(&piece->source_frames);
	}
	tacho_vec_fini(&symbolizer->pieces);
	tacho_vec_fini(&symbolizer->images);
	tacho_vec_fini(&symbolizer->slowest_first);
	tacho_vec_fini(&symbolizer->frames);
	free(symbolizer->uses);
}

static bool group_by_image(struct symbolizer *symbolizer, const struct tacho_images *images,
			   size_t list_count)
{
	const struct tacho_site_list *lists = symbolizer->lists;
	size_t total = 0;

	for (uint32_t id = 0; id <= tacho_images_count(images); id++)
		if (!tacho_vec_push(&symbolizer->images,
				    (struct image_uses){
					    .image = id ? tacho_images_at(images, id - 1) : NULL }))
			return false;
	for (size_t list = 0; list < list_count; total += lists[list++].count)
		for (uint32_t i = 0; i < lists[list].count; i++)
			symbolizer->images.items[lists[list].at(lists[list].source, i).image_plus_1]
				.count++;
	symbolizer->uses = calloc(total + 1, sizeof(*symbolizer->uses));
	if (!symbolizer->uses)
		return false;
	total = 0;
	tacho_vec_each(of, &symbolizer->images) {
		if (of->count && !tacho_vec_push(&symbolizer->slowest_first, of))
			return false;
		of->uses = symbolizer->uses + total;
		total += of->count;
		of->count = 0;
	}
	for (size_t list = 0; list < list_count; list++) {
		for (uint32_t i = 0; i < lists[list].count; i++) {
			const struct tacho_site site = lists[list].at(lists[list].source, i);
			struct image_uses *of = &symbolizer->images.items[site.image_plus_1];

			of->uses[of->count++] = (struct tacho_keyed){
				site.offset - site.is_return,
				USE(list, i, site.cpumode | (site.is_return ? RETURN_KIND : 0))
			};
		}
	}
	return true;
}

static size_t likely_cost(const struct image_uses *of)
{
	return of->image && of->image->spec.kind == TACHO_IMAGE_KERNEL ? SIZE_MAX : of->count;
}

static int by_likely_cost(const void *a, const void *b)
{
	return TACHO_CMP(likely_cost(*(struct image_uses *const *)b),
			 likely_cost(*(struct image_uses *const *)a));
}

/* Two jobs for each image, as one image often has most of the work: sorting, and its symbols. */
static struct tacho_error *prepare_image(void *context, size_t job, unsigned worker)
{
	const struct symbolizer *symbolizer = context;
	const struct image_uses *of = symbolizer->slowest_first.items[job / 2];

	(void)worker;
	if (job % 2 == 0)
		return tacho_radix_sort(of->uses, of->count) ? NULL : tacho_error_no_memory();
	if (of->image && of->image->spec.kind != TACHO_IMAGE_JIT &&
	    symbolizer->profile->opts.needs & TACHO_NEED_SYMBOL)
		(void)tacho_image_symbol(of->image, 0);
	return NULL;
}

static bool cut_into_pieces(struct symbolizer *symbolizer, bool whole)
{
	tacho_vec_each(of, &symbolizer->images) {
		of->first_piece = symbolizer->pieces.count;
		for (size_t start = 0, end; start < of->count; start = end) {
			end = whole ? of->count : TACHO_MIN(start + OFFSETS_PER_JOB, of->count);
			while (end < of->count && of->uses[end].key == of->uses[end - 1].key)
				end++;
			if (!tacho_vec_push(
				    &symbolizer->pieces,
				    (struct symbolize_piece){ .of = { .image = of->image,
								      .uses = of->uses + start,
								      .count = end - start } }))
				return false;
		}
	}
	return true;
}

static struct tacho_error *look_up(const struct tacho_image *image, unsigned needs,
				   struct found *found, struct tacho_source_frames *source)
{
	uint64_t start, end;

	source->count = 0;
	if (!image || !(needs & TACHO_NEED_SYMBOL))
		return NULL;
	found->symbol = tacho_image_symbol(image, found->offset);
	if (found->symbol)
		(void)tacho_symbol_name(image, found->symbol);
	else if (needs & TACHO_NEED_BOUNDS &&
		 tacho_image_function_bounds(image, found->offset, &start, &end))
		found->extent = start;
	if (needs & (TACHO_NEED_INLINE | TACHO_NEED_LINES))
		TACHO_TRY(
			tacho_image_frames(image, found->offset, needs & TACHO_NEED_LINES, source));
	if (!(needs & TACHO_NEED_INLINE) && source->count) {
		source->items[0].function = NULL;
		source->count = 1;
	}
	if (needs & TACHO_NEED_NO_OFFSETS && found->symbol && source->count <= 1) {
		found->offset = found->extent = found->symbol->start;
		source->count = 0;
	}
	found->source_frames = (uint32_t)source->count;
	return NULL;
}

static struct tacho_error *name_piece(void *context, size_t job, unsigned worker)
{
	const struct symbolizer *symbolizer = context;
	struct symbolize_piece *piece = &symbolizer->pieces.items[job];
	const struct tacho_keyed *uses = piece->of.uses;
	TACHO_AUTOFREE struct tacho_source_frames source = { 0 };

	(void)worker;
	if (!tacho_vec_reserve(&piece->found, piece->of.count))
		return tacho_error_no_memory();
	for (size_t i = 0; i < piece->of.count; i++) {
		struct found found = { .offset = uses[i].key, .extent = uses[i].key, .uses = 1 };
		struct found *last = i ? tacho_vec_last(&piece->found) : NULL;

		if (last && uses[i].key == uses[i - 1].key) {
			last->uses++;
			continue;
		}
		TACHO_TRY(
			look_up(piece->of.image, symbolizer->profile->opts.needs, &found, &source));
		if (last && found.symbol == last->symbol && found.offset == last->offset &&
		    !found.source_frames && !last->source_frames)
			last->uses++;
		else if (!tacho_vec_push(&piece->found, found) ||
			 !tacho_vec_append(&piece->source_frames, source.items, source.count))
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *name_image(void *context, size_t job, unsigned worker)
{
	const struct symbolizer *symbolizer = context;
	const struct image_uses *of = symbolizer->slowest_first.items[job];

	if (!tacho_radix_sort(of->uses, of->count))
		return tacho_error_no_memory();
	return name_piece(context, of->first_piece, worker);
}

/* An image's DWARF serves one thread at a time, so that work is not cut up, and waits for none. */
static struct tacho_error *name_pieces(struct symbolizer *symbolizer, struct tacho_pool *pool)
{
	const bool whole = symbolizer->profile->opts.needs & (TACHO_NEED_INLINE | TACHO_NEED_LINES);
	const size_t images = symbolizer->slowest_first.count;

	tacho_vec_sort(&symbolizer->slowest_first, by_likely_cost);
	if (!whole)
		TACHO_TRY(tacho_pool_run(pool, 2 * images, prepare_image, symbolizer));
	if (!cut_into_pieces(symbolizer, whole))
		return tacho_error_no_memory();
	return whole ? tacho_pool_run(pool, images, name_image, symbolizer)
		     : tacho_pool_run(pool, symbolizer->pieces.count, name_piece, symbolizer);
}

static uint32_t add_frames(struct symbolizer *symbolizer, struct tacho_function holder,
			   const struct found *found, const struct tacho_source_frame *source,
			   unsigned kind)
{
	const size_t count = TACHO_MAX(found->source_frames, 1);

	holder.symbol = found->symbol;
	holder.name = found->symbol ? tacho_symbol_name(holder.image, found->symbol) : NULL;
	holder.offset = found->symbol ? found->symbol->start : found->offset + kind / RETURN_KIND;
	if (!tacho_vec_reserve(&symbolizer->frames, count))
		return TACHO_NO_ID;
	for (size_t i = 0; i < count; i++) {
		struct tacho_function function = holder;

		if (i + 1 < count)
			function = (struct tacho_function){ .module = holder.module,
							    .inlined = true,
							    .image = holder.image,
							    .name = source[i].function };
		symbolizer->frames.items[i] = (struct tacho_profile_frame){
			.offset = found->offset,
			.extent = found->extent,
			.file = found->source_frames ? source[i].file : NULL,
			.function = tacho_profile_add_function(symbolizer->profile, &function),
			.line = found->source_frames ? source[i].line : 0,
			.cpumode = (uint8_t)(kind % RETURN_KIND),
		};
		if (symbolizer->frames.items[i].function == TACHO_NO_ID)
			return TACHO_NO_ID;
	}
	return tacho_profile_add_frames(symbolizer->profile, symbolizer->frames.items, count);
}

static bool add_piece(struct symbolizer *symbolizer, const struct symbolize_piece *piece)
{
	const struct tacho_function holder = { .module = tacho_profile_add_module(
						       symbolizer->profile, piece->of.image),
					       .image = piece->of.image };
	const struct tacho_keyed *uses = piece->of.uses;
	size_t source = 0;

	if (holder.module == TACHO_NO_ID)
		return false;
	tacho_vec_each(found, &piece->found) {
		uint32_t frames[KINDS] = { 0 };
		unsigned kinds = 0;

		for (size_t i = 0; i < found->uses; i++)
			kinds |= 1U << USE_KIND(uses[i].value);
		for (; kinds; kinds &= kinds - 1) {
			const unsigned kind = (unsigned)__builtin_ctz(kinds);

			frames[kind] = add_frames(
				symbolizer, holder, found,
				found->source_frames ? &piece->source_frames.items[source] : NULL,
				kind);
			if (frames[kind] == TACHO_NO_ID)
				return false;
		}
		for (size_t i = 0; i < found->uses; i++, uses++)
			symbolizer->lists[USE_LIST(uses->value)].out_frames[(uint32_t)uses->value] =
				frames[USE_KIND(uses->value)];
		source += found->source_frames;
	}
	return true;
}

/* For the most that there can be: growing by steps would copy, and room that is not used is free.
 */
static bool make_room(const struct symbolizer *symbolizer)
{
	size_t frames = 0;

	tacho_vec_each(piece, &symbolizer->pieces)
		frames += piece->found.count + piece->source_frames.count;
	return tacho_vec_reserve(&symbolizer->profile->frames, frames) &&
	       tacho_vec_reserve(&symbolizer->profile->functions, frames);
}

struct tacho_error *tacho_symbolize_sites(struct tacho_profile *profile,
					  struct tacho_stream *stream,
					  const struct tacho_site_list *lists, size_t list_count)
{
	TACHO_LOCAL(symbolizer) symbolizer = { .profile = profile, .lists = lists };

	if (!group_by_image(&symbolizer, stream->images, list_count))
		return tacho_error_no_memory();
	TACHO_TRY(name_pieces(&symbolizer, stream->pool));
	if (!make_room(&symbolizer))
		return tacho_error_no_memory();
	tacho_vec_each(piece, &symbolizer.pieces)
		if (!add_piece(&symbolizer, piece))
			return tacho_error_no_memory();
	return NULL;
}

#include "profile/naming.h"

#include "base/radix.h"
#include "binary/lines.h"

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

struct piece {
	struct image_uses of;
	TACHO_VEC(struct found) found;
	struct tacho_source_frames source_frames;
};

struct naming {
	struct tacho_profile *profile;
	const struct tacho_site_list *lists;
	struct tacho_keyed *uses;
	TACHO_VEC(struct image_uses) images;
	TACHO_VEC(struct image_uses *) slowest_first;
	TACHO_VEC(struct piece) pieces;
	TACHO_VEC(struct tacho_profile_frame) frames;
};

static void naming_fini(struct naming *naming)
{
	tacho_vec_each(piece, &naming->pieces) {
		tacho_vec_fini(&piece->found);
		tacho_vec_fini(&piece->source_frames);
	}
	tacho_vec_fini(&naming->pieces);
	tacho_vec_fini(&naming->images);
	tacho_vec_fini(&naming->slowest_first);
	tacho_vec_fini(&naming->frames);
	free(naming->uses);
}

static bool group_by_image(struct naming *naming, const struct tacho_images *images,
			   size_t list_count)
{
	const struct tacho_site_list *lists = naming->lists;
	size_t total = 0;

	for (uint32_t id = 0; id <= tacho_images_count(images); id++)
		if (!tacho_vec_push(&naming->images,
				    (struct image_uses){
					    .image = id ? tacho_images_at(images, id - 1) : NULL }))
			return false;
	for (size_t list = 0; list < list_count; total += lists[list++].count)
		for (uint32_t i = 0; i < lists[list].count; i++)
			naming->images.items[lists[list].at(lists[list].source, i).image_plus_1]
				.count++;
	naming->uses = calloc(total + 1, sizeof(*naming->uses));
	if (!naming->uses)
		return false;
	total = 0;
	tacho_vec_each(of, &naming->images) {
		if (of->count && !tacho_vec_push(&naming->slowest_first, of))
			return false;
		of->uses = naming->uses + total;
		total += of->count;
		of->count = 0;
	}
	for (size_t list = 0; list < list_count; list++) {
		for (uint32_t i = 0; i < lists[list].count; i++) {
			const struct tacho_site site = lists[list].at(lists[list].source, i);
			struct image_uses *of = &naming->images.items[site.image_plus_1];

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
	const struct naming *naming = context;
	const struct image_uses *of = naming->slowest_first.items[job / 2];

	(void)worker;
	if (job % 2 == 0)
		return tacho_radix_sort(of->uses, of->count) ? NULL : tacho_error_no_memory();
	if (of->image && of->image->spec.kind != TACHO_IMAGE_JIT &&
	    naming->profile->opts.needs & TACHO_NEED_SYMBOL)
		(void)tacho_image_symbol(of->image, 0);
	return NULL;
}

static bool cut_into_pieces(struct naming *naming, bool whole)
{
	tacho_vec_each(of, &naming->images) {
		of->first_piece = naming->pieces.count;
		for (size_t start = 0, end; start < of->count; start = end) {
			end = whole ? of->count : TACHO_MIN(start + OFFSETS_PER_JOB, of->count);
			while (end < of->count && of->uses[end].key == of->uses[end - 1].key)
				end++;
			if (!tacho_vec_push(&naming->pieces,
					    (struct piece){ .of = { .image = of->image,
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
	const struct naming *naming = context;
	struct piece *piece = &naming->pieces.items[job];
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
		TACHO_TRY(look_up(piece->of.image, naming->profile->opts.needs, &found, &source));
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
	const struct naming *naming = context;
	const struct image_uses *of = naming->slowest_first.items[job];

	if (!tacho_radix_sort(of->uses, of->count))
		return tacho_error_no_memory();
	return name_piece(context, of->first_piece, worker);
}

/* An image's DWARF serves one thread at a time, so that work is not cut up, and waits for none. */
static struct tacho_error *name_pieces(struct naming *naming, struct tacho_pool *pool)
{
	const bool whole = naming->profile->opts.needs & (TACHO_NEED_INLINE | TACHO_NEED_LINES);
	const size_t images = naming->slowest_first.count;

	tacho_vec_sort(&naming->slowest_first, by_likely_cost);
	if (!whole)
		TACHO_TRY(tacho_pool_run(pool, 2 * images, prepare_image, naming));
	if (!cut_into_pieces(naming, whole))
		return tacho_error_no_memory();
	return whole ? tacho_pool_run(pool, images, name_image, naming)
		     : tacho_pool_run(pool, naming->pieces.count, name_piece, naming);
}

static uint32_t add_frames(struct naming *naming, struct tacho_function holder,
			   const struct found *found, const struct tacho_source_frame *source,
			   unsigned kind)
{
	const size_t count = TACHO_MAX(found->source_frames, 1);

	holder.symbol = found->symbol;
	holder.name = found->symbol ? tacho_symbol_name(holder.image, found->symbol) : NULL;
	holder.offset = found->symbol ? found->symbol->start : found->offset + kind / RETURN_KIND;
	if (!tacho_vec_reserve(&naming->frames, count))
		return TACHO_NO_ID;
	for (size_t i = 0; i < count; i++) {
		struct tacho_function function = holder;

		if (i + 1 < count)
			function = (struct tacho_function){ .module = holder.module,
							    .inlined = true,
							    .image = holder.image,
							    .name = source[i].function };
		naming->frames.items[i] = (struct tacho_profile_frame){
			.offset = found->offset,
			.extent = found->extent,
			.file = found->source_frames ? source[i].file : NULL,
			.function = tacho_profile_add_function(naming->profile, &function),
			.line = found->source_frames ? source[i].line : 0,
			.cpumode = (uint8_t)(kind % RETURN_KIND),
		};
		if (naming->frames.items[i].function == TACHO_NO_ID)
			return TACHO_NO_ID;
	}
	return tacho_profile_add_frames(naming->profile, naming->frames.items, count);
}

static bool add_piece(struct naming *naming, const struct piece *piece)
{
	const struct tacho_function holder = { .module = tacho_profile_add_module(naming->profile,
										  piece->of.image),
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
				naming, holder, found,
				found->source_frames ? &piece->source_frames.items[source] : NULL,
				kind);
			if (frames[kind] == TACHO_NO_ID)
				return false;
		}
		for (size_t i = 0; i < found->uses; i++, uses++)
			naming->lists[USE_LIST(uses->value)].out_frames[(uint32_t)uses->value] =
				frames[USE_KIND(uses->value)];
		source += found->source_frames;
	}
	return true;
}

/* For the most that there can be: growing by steps would copy, and room that is not used is free.
 */
static bool make_room(const struct naming *naming)
{
	size_t frames = 0;

	tacho_vec_each(piece, &naming->pieces)
		frames += piece->found.count + piece->source_frames.count;
	return tacho_vec_reserve(&naming->profile->frames, frames) &&
	       tacho_vec_reserve(&naming->profile->functions, frames);
}

struct tacho_error *tacho_name_sites(struct tacho_profile *profile, struct tacho_stream *stream,
				     const struct tacho_site_list *lists, size_t list_count)
{
	TACHO_LOCAL(naming) naming = { .profile = profile, .lists = lists };

	if (!group_by_image(&naming, stream->images, list_count))
		return tacho_error_no_memory();
	TACHO_TRY(name_pieces(&naming, stream->pool));
	if (!make_room(&naming))
		return tacho_error_no_memory();
	tacho_vec_each(piece, &naming.pieces)
		if (!add_piece(&naming, piece))
			return tacho_error_no_memory();
	return NULL;
}

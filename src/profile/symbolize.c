#include "profile/symbolize.h"

#include "base/radix.h"
#include "binary/dwarf/dwarf.h"
#include "stack/symbolizer.h"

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
	const char *name;
	uint64_t offset, extent;
	uint32_t uses;
	uint32_t source_frames;
};

struct site_piece {
	struct image_uses of;
	TACHO_VEC(struct found) found;
	struct tacho_source_frames source_frames;
};

struct site_batch {
	struct tacho_profile *profile;
	const struct tacho_site_list *lists;
	struct tacho_keyed *uses;
	TACHO_VEC(struct image_uses) images;
	TACHO_VEC(struct image_uses *) slowest_first;
	TACHO_VEC(struct site_piece) pieces;
	TACHO_VEC(struct tacho_profile_frame) frames;
};

static void site_batch_fini(struct site_batch *batch)
{
	tacho_vec_each(piece, &batch->pieces) {
		tacho_vec_fini(&piece->found);
		tacho_vec_fini(&piece->source_frames);
	}
	tacho_vec_fini(&batch->pieces);
	tacho_vec_fini(&batch->images);
	tacho_vec_fini(&batch->slowest_first);
	tacho_vec_fini(&batch->frames);
	free(batch->uses);
}

static bool group_by_image(struct site_batch *batch, const struct tacho_images *images,
			   size_t list_count)
{
	const struct tacho_site_list *lists = batch->lists;
	size_t total = 0;

	for (uint32_t id = 0; id <= tacho_images_count(images); id++)
		if (!tacho_vec_push(&batch->images,
				    (struct image_uses){
					    .image = id ? tacho_images_at(images, id - 1) : NULL }))
			return false;
	for (size_t list = 0; list < list_count; total += lists[list++].count)
		for (uint32_t i = 0; i < lists[list].count; i++)
			batch->images.items[lists[list].at(lists[list].source, i).image_plus_1]
				.count++;
	batch->uses = calloc(total + 1, sizeof(*batch->uses));
	if (!batch->uses)
		return false;
	total = 0;
	tacho_vec_each(of, &batch->images) {
		if (of->count && !tacho_vec_push(&batch->slowest_first, of))
			return false;
		of->uses = batch->uses + total;
		total += of->count;
		of->count = 0;
	}
	for (size_t list = 0; list < list_count; list++) {
		for (uint32_t i = 0; i < lists[list].count; i++) {
			const struct tacho_site site = lists[list].at(lists[list].source, i);
			struct image_uses *of = &batch->images.items[site.image_plus_1];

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
	const struct site_batch *batch = context;
	const struct image_uses *of = batch->slowest_first.items[job / 2];

	(void)worker;
	if (job % 2 == 0)
		return tacho_radix_sort(of->uses, of->count) ? NULL : tacho_error_no_memory();
	if (of->image && of->image->spec.kind != TACHO_IMAGE_JIT &&
	    batch->profile->opts.needs & TACHO_NEED_SYMBOL)
		(void)tacho_image_symbol(of->image, 0);
	return NULL;
}

static bool cut_into_pieces(struct site_batch *batch, bool whole)
{
	tacho_vec_each(of, &batch->images) {
		of->first_piece = batch->pieces.count;
		for (size_t start = 0, end; start < of->count; start = end) {
			end = whole ? of->count : TACHO_MIN(start + OFFSETS_PER_JOB, of->count);
			while (end < of->count && of->uses[end].key == of->uses[end - 1].key)
				end++;
			if (!tacho_vec_push(&batch->pieces,
					    (struct site_piece){ .of = { .image = of->image,
									 .uses = of->uses + start,
									 .count = end - start } }))
				return false;
		}
	}
	return true;
}

static struct tacho_error *look_up(const struct tacho_image *image, unsigned needs,
				   struct tacho_symbolizer *symbolizer, struct found *found)
{
	const struct tacho_source_frames *frames = &symbolizer->frames;
	uint64_t start, end;

	if (!image || !(needs & TACHO_NEED_SYMBOL))
		return NULL;
	TACHO_TRY(tacho_symbolize(symbolizer, image, found->offset,
				  (needs & TACHO_NEED_INLINE ? TACHO_FRAMES_INLINE : 0) |
					  (needs & TACHO_NEED_LINES ? TACHO_FRAMES_LINES : 0)));
	found->symbol = symbolizer->symbol;
	found->name = tacho_vec_last(frames)->function;
	if (!found->name && needs & TACHO_NEED_BOUNDS &&
	    tacho_image_function_bounds(image, found->offset, &start, &end))
		found->extent = start;
	if (needs & TACHO_NEED_NO_OFFSETS && found->symbol && frames->count == 1)
		found->offset = found->extent = found->symbol->start;
	else if (frames->count > 1 || frames->items->file || frames->items->line)
		found->source_frames = (uint32_t)frames->count;
	return NULL;
}

static struct tacho_error *symbolize_piece(void *context, size_t job, unsigned worker)
{
	const struct site_batch *batch = context;
	struct site_piece *piece = &batch->pieces.items[job];
	const struct tacho_keyed *uses = piece->of.uses;
	TACHO_LOCAL(tacho_symbolizer) symbolizer = { 0 };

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
			look_up(piece->of.image, batch->profile->opts.needs, &symbolizer, &found));
		if (last && found.symbol == last->symbol && found.offset == last->offset &&
		    !found.source_frames && !last->source_frames)
			last->uses++;
		else if (!tacho_vec_push(&piece->found, found) ||
			 !tacho_vec_append(&piece->source_frames, symbolizer.frames.items,
					   found.source_frames))
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *symbolize_image(void *context, size_t job, unsigned worker)
{
	const struct site_batch *batch = context;
	const struct image_uses *of = batch->slowest_first.items[job];

	if (!tacho_radix_sort(of->uses, of->count))
		return tacho_error_no_memory();
	TACHO_TRY(symbolize_piece(context, of->first_piece, worker));
	if (of->image)
		tacho_image_rest(of->image);
	return NULL;
}

/* An image's DWARF serves one thread at a time, so that work is not cut up, and waits for none. */
static struct tacho_error *symbolize_pieces(struct site_batch *batch, struct tacho_pool *pool)
{
	const bool whole = batch->profile->opts.needs & (TACHO_NEED_INLINE | TACHO_NEED_LINES);
	const size_t images = batch->slowest_first.count;

	tacho_vec_sort(&batch->slowest_first, by_likely_cost);
	if (!whole)
		TACHO_TRY(tacho_pool_run(pool, 2 * images, prepare_image, batch));
	if (!cut_into_pieces(batch, whole))
		return tacho_error_no_memory();
	return whole ? tacho_pool_run(pool, images, symbolize_image, batch)
		     : tacho_pool_run(pool, batch->pieces.count, symbolize_piece, batch);
}

static uint32_t add_frames(struct site_batch *batch, struct tacho_function holder,
			   const struct found *found, const struct tacho_source_frame *source,
			   unsigned kind)
{
	const size_t count = TACHO_MAX(found->source_frames, 1);

	holder.symbol = found->symbol;
	holder.name = found->name;
	holder.offset = found->symbol ? found->symbol->start : found->offset + kind / RETURN_KIND;
	if (!tacho_vec_reserve(&batch->frames, count))
		return TACHO_NO_ID;
	for (size_t i = 0; i < count; i++) {
		struct tacho_function function = holder;

		if (i + 1 < count)
			function = (struct tacho_function){ .module = holder.module,
							    .inlined = true,
							    .image = holder.image,
							    .name = source[i].function };
		batch->frames.items[i] = (struct tacho_profile_frame){
			.offset = found->offset,
			.extent = found->extent,
			.file = found->source_frames ? source[i].file : NULL,
			.function = tacho_profile_add_function(batch->profile, &function),
			.line = found->source_frames ? source[i].line : 0,
			.cpumode = (uint8_t)(kind % RETURN_KIND),
		};
		if (batch->frames.items[i].function == TACHO_NO_ID)
			return TACHO_NO_ID;
	}
	return tacho_profile_add_frames(batch->profile, batch->frames.items, count);
}

static bool add_piece(struct site_batch *batch, const struct site_piece *piece)
{
	const struct tacho_function holder = { .module = tacho_profile_add_module(batch->profile,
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
				batch, holder, found,
				found->source_frames ? &piece->source_frames.items[source] : NULL,
				kind);
			if (frames[kind] == TACHO_NO_ID)
				return false;
		}
		for (size_t i = 0; i < found->uses; i++, uses++)
			batch->lists[USE_LIST(uses->value)].out_frames[(uint32_t)uses->value] =
				frames[USE_KIND(uses->value)];
		source += found->source_frames;
	}
	return true;
}

/* Reserve the maximum: growing by steps would copy, and untouched pages cost nothing. */
static bool make_room(const struct site_batch *batch)
{
	size_t frames = 0;

	tacho_vec_each(piece, &batch->pieces)
		frames += piece->found.count + piece->source_frames.count;
	return tacho_vec_reserve(&batch->profile->frames, frames) &&
	       tacho_vec_reserve(&batch->profile->functions, frames);
}

struct tacho_error *tacho_symbolize_sites(struct tacho_profile *profile,
					  struct tacho_stream *stream,
					  const struct tacho_site_list *lists, size_t list_count)
{
	TACHO_LOCAL(site_batch) batch = { .profile = profile, .lists = lists };

	if (!group_by_image(&batch, stream->images, list_count))
		return tacho_error_no_memory();
	TACHO_TRY(symbolize_pieces(&batch, stream->pool));
	if (!make_room(&batch))
		return tacho_error_no_memory();
	tacho_vec_each(piece, &batch.pieces)
		if (!add_piece(&batch, piece))
			return tacho_error_no_memory();
	return NULL;
}

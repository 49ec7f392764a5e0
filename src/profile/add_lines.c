/* Source lines for a profile that was read without them. */
#include "profile/profile.h"
#include "stack/symbolizer.h"

/* Without inlined frames, the outer function has the innermost line. */
static struct tacho_error *add_lines_at(struct tacho_profile *profile, uint32_t holder,
					struct tacho_symbolizer *symbolizer)
{
	const struct tacho_source_frames *source = &symbolizer->frames;
	const uint32_t first = profile->frames.items[holder].innermost;

	TACHO_TRY(tacho_symbolize(symbolizer, tacho_profile_function(profile, holder)->image,
				  profile->frames.items[holder].offset,
				  TACHO_FRAMES_INLINE | TACHO_FRAMES_LINES));
	for (size_t i = 0; i < source->count && first + i <= holder; i++) {
		struct tacho_profile_frame *frame = &profile->frames.items[first + i];
		const char *file = source->items[i].file;

		frame->line = source->items[i].line;
		frame->file = file ? tacho_strings_intern(&profile->strings, file) : NULL;
		if (file && !frame->file)
			return tacho_error_no_memory();
	}
	return NULL;
}

struct tacho_error *tacho_profile_add_lines(struct tacho_profile *profile)
{
	TACHO_LOCAL(tacho_symbolizer) symbolizer = { 0 };

	if (profile->opts.needs & TACHO_NEED_LINES)
		return NULL;
	for (uint32_t id = 0; id < profile->frames.count; id++) {
		const struct tacho_function *function = tacho_profile_function(profile, id);

		if (function->image && !function->inlined)
			TACHO_TRY(add_lines_at(profile, id, &symbolizer));
	}
	profile->opts.needs |= TACHO_NEED_LINES;
	return NULL;
}

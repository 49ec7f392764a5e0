#include "stack/runtime_frames.h"

struct overlay_merger {
	struct tacho_cursor overlay;
	const uint64_t *native;
	size_t native_left, run_left;
	enum tacho_runtime_view view;
};

static bool shows(enum tacho_runtime_view view, uint64_t role)
{
	return role == TACHO_FRAME_SHOWN ||
	       (role == TACHO_FRAME_INTERPRETER && view == TACHO_RUNTIMES_WITH_NATIVE);
}

static bool next_word(struct overlay_merger *merger, uint64_t *out)
{
	while (!merger->run_left && merger->overlay.left) {
		*out = tacho_cursor_u64(&merger->overlay);
		if (tacho_address_language(*out))
			return true;

		const size_t words = TACHO_MIN((uint32_t)*out, merger->native_left);
		if (shows(merger->view, *out >> 32)) {
			merger->run_left = words;
		} else {
			merger->native += words;
			merger->native_left -= words;
		}
	}
	if (!merger->native_left)
		return false;
	merger->run_left -= merger->run_left > 0;
	merger->native_left--;
	*out = *merger->native++;
	return true;
}

bool tacho_overlay_merge(struct tacho_overlay overlay, const struct tacho_sample *sample,
			 enum tacho_runtime_view view, struct tacho_addresses *out)
{
	struct overlay_merger merger = { overlay.words, sample->callchain, sample->callchain_depth,
					 0, view };
	bool is_return = false;

	out->count = 0;
	if (!tacho_vec_reserve(out,
			       sample->callchain_depth + overlay.words.left / sizeof(uint64_t)))
		return false;
	/* All frames but the first of their part are looked up at one less, as return addresses. */
	for (uint64_t word; next_word(&merger, &word);
	     is_return = word < (uint64_t)PERF_CONTEXT_MAX)
		out->items[out->count++] = word + (is_return && tacho_address_language(word));
	return true;
}

static bool is_native_leaf(const struct tacho_sample *sample, uint64_t word)
{
	for (size_t i = 0; i < sample->callchain_depth; i++)
		if (sample->callchain[i] < (uint64_t)PERF_CONTEXT_MAX)
			return sample->callchain[i] == word;
	return false;
}

uint64_t tacho_overlay_leaf(const struct tacho_sample *sample, enum tacho_runtime_view view)
{
	struct tacho_overlay overlay;

	if (view == TACHO_RUNTIMES_HIDDEN || !tacho_overlay_of(sample->record, &overlay) ||
	    (sample->record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return sample->ip;

	struct overlay_merger merger = { overlay.words, sample->callchain, sample->callchain_depth,
					 0, view };
	for (uint64_t word; next_word(&merger, &word);)
		if (word < (uint64_t)PERF_CONTEXT_MAX)
			return is_native_leaf(sample, word) ? sample->ip : word;
	return sample->ip;
}

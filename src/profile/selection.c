#include "profile/selection.h"

void tacho_selection_add(struct tacho_selection *selection, struct tacho_selector selector)
{
	unsigned i = 0;

	while (i < selection->count && strcmp(selection->selectors[i].option, selector.option) != 0)
		i++;
	assert(i < TACHO_MAX_SELECTORS);
	selection->selectors[i] = selector;
	selection->count = TACHO_MAX(selection->count, i + 1);
}

void tacho_selection_describe(const struct tacho_selection *selection, struct tacho_text *out)
{
	for (unsigned i = 0; i < selection->count; i++)
		tacho_text_printf(out, " %s %s", i ? "and" : "within",
				  selection->selectors[i].option);
}

bool tacho_selection_adds_up(const struct tacho_selection *selection)
{
	for (unsigned i = 0; i < selection->count; i++)
		if (selection->selectors[i].adds_up)
			return true;
	return false;
}

static struct tacho_error *run_selector(const struct tacho_selector *selector,
					const struct tacho_stream *stream,
					struct tacho_diagnostics *diagnostics,
					struct tacho_thread_ranges *out)
{
	TACHO_SCOPED(tacho_stream) pass = NULL;

	TACHO_TRY(tacho_stream_reopen(stream, selector->option, &pass));
	TACHO_TRY(selector->select(selector, pass, diagnostics, out));
	tacho_thread_ranges_sort(out);
	return NULL;
}

struct tacho_error *tacho_selection_run(const struct tacho_selection *selection,
					const struct tacho_stream *stream,
					struct tacho_diagnostics *diagnostics,
					struct tacho_thread_ranges *out)
{
	for (unsigned i = 0; i < selection->count; i++) {
		TACHO_LOCAL(tacho_thread_ranges) more = TACHO_THREAD_RANGES;

		TACHO_TRY(run_selector(&selection->selectors[i], stream, diagnostics,
				       i ? &more : out));
		if (i && !tacho_thread_ranges_intersect(out, &more))
			return tacho_error_no_memory();
	}
	return NULL;
}

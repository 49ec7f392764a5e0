/* Which samples the user wants: the filters that report, script, diff and export share. */
#ifndef TACHO_PROFILE_FILTER_H
#define TACHO_PROFILE_FILTER_H

#include "base/diagnostics.h"
#include "binary/image.h"
#include "profile/selection.h"

#define TACHO_MAX_LABEL_FILTERS 32

/** As the user wrote them, in perf's syntax. NULL lets all pass. */
struct tacho_filter_spec {
	const char *comms, *dsos, *symbols, *pids, *tids, *cpus, *time;
	const char *time_of_each; /* in place of `time`: one for each recording, between colons */
	const char *labels[TACHO_MAX_LABEL_FILTERS + 1]; /* each is KEY=PATTERN; ends with NULL */
	struct tacho_selection selection;
};

/** Whether it chooses by thread or by name, and not only by time and CPU. */
static inline bool tacho_filter_has_lists(const struct tacho_filter_spec *spec)
{
	return spec->comms || spec->dsos || spec->symbols || spec->pids || spec->tids ||
	       spec->labels[0];
}

/** Whether a list of names, which may be NULL, is just one name. */
bool tacho_filter_is_single(const char *list);

struct tacho_filter;

/** *out is NULL if the spec lets all pass; the functions below take that too. */
TACHO_MUST_CHECK struct tacho_error *tacho_filter_new(const struct tacho_filter_spec *spec,
						      struct tacho_filter **out);
void tacho_filter_free(struct tacho_filter *filter);
TACHO_DEFINE_SCOPED(tacho_filter, tacho_filter_free)

/**
 * Before a recording's samples: turn shares of its time into times, and refuse a filter on a field
 * that it did not record.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_filter_bind(struct tacho_filter *filter,
						       const struct tacho_recording *recording,
						       struct tacho_span extent);

/** Likewise: run the first passes of its selection, if it has one. */
TACHO_MUST_CHECK struct tacho_error *tacho_filter_select(struct tacho_filter *filter,
							 const struct tacho_stream *stream,
							 struct tacho_diagnostics *diagnostics);

/** What that selected from one of the recordings so far; NULL without a selection. */
const struct tacho_thread_ranges *tacho_filter_selected(const struct tacho_filter *filter,
							size_t input);

/** By time, selection and CPU. Samples that fail are no part of any total. Any thread may ask. */
bool tacho_filter_covers(const struct tacho_filter *filter, const struct tacho_record *record);

/**
 * The same for a span: move the first piece of *rest that is covered to *out. False if none is
 * left.
 */
bool tacho_filter_next_piece(const struct tacho_filter *filter, const struct tacho_record *record,
			     struct tacho_span *rest, struct tacho_span *out);

/** From the first time that it covers in `extent` to the last. */
struct tacho_span tacho_filter_extent(const struct tacho_filter *filter, struct tacho_span extent);

/** What the other filters look at. */
struct tacho_filter_subject {
	const char *comm;
	int32_t pid, tid;
	const char *image, *image_path; /* NULL if nothing was mapped */
	const char *symbol;		/* NULL if the code has no symbol */
	const char *plain_symbol;	/* another name for it, or NULL */
	uint64_t offset;
	const char *labels;
};

/** By thread and by name. It remembers what it has seen, so one thread at a time. */
bool tacho_filter_keeps(struct tacho_filter *filter, const struct tacho_filter_subject *subject);

/** Afterwards: a warning, with similar names, for each value that matched nothing. */
void tacho_filter_explain(const struct tacho_filter *filter, struct tacho_diagnostics *diagnostics);

#endif

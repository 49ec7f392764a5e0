/* Selecting time from a recording in a first pass, before its samples are read into a profile. */
#ifndef TACHO_PROFILE_SELECTION_H
#define TACHO_PROFILE_SELECTION_H

#include "profile/thread_ranges.h"
#include "stream/stream.h"

/** All zeros is none. */
struct tacho_selector {
	const char *option; /* for messages, such as "--critical-path" */
	/**
	 * Add the time to keep to `out`. `pass` is an unread stream of the recording, which it may
	 * run. Warnings go to `diagnostics`.
	 */
	struct tacho_error *(*select)(const struct tacho_selector *selector,
				      struct tacho_stream *pass,
				      struct tacho_diagnostics *diagnostics,
				      struct tacho_thread_ranges *out);
	bool adds_up; /* in a recording with waits, the profile's total is the time selected */
	/* For the function. */
	uint64_t argument;
	const char *name;
};

#define TACHO_MAX_SELECTORS 2

/** The time that all of its selectors keep. All zeros keeps everything. */
struct tacho_selection {
	struct tacho_selector selectors[TACHO_MAX_SELECTORS];
	unsigned count;
};

/** It replaces an earlier one of the same option. */
void tacho_selection_add(struct tacho_selection *selection, struct tacho_selector selector);

/** Append a phrase for a title, such as " within --critical-path"; nothing without selectors. */
void tacho_selection_describe(const struct tacho_selection *selection, struct tacho_text *out);

bool tacho_selection_adds_up(const struct tacho_selection *selection);

/** Run each selector over the stream's recording. `out` must be empty, and gets sorted ranges. */
TACHO_MUST_CHECK struct tacho_error *tacho_selection_run(const struct tacho_selection *selection,
							 const struct tacho_stream *stream,
							 struct tacho_diagnostics *diagnostics,
							 struct tacho_thread_ranges *out);

#endif

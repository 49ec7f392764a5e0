/* Writing a profile as a picture, a page, or a file for another program. */
#ifndef TACHO_EXPORT_EXPORT_H
#define TACHO_EXPORT_EXPORT_H

#include "annotate/sources.h"
#include "base/clock.h"
#include "profile/profile.h"

/* What a profile must be built with. TACHO_NEED_INLINE is the caller's choice. */
#define TACHO_FLAME_NEEDS                                                                          \
	(TACHO_NEED_SYMBOL | TACHO_NEED_STACK | TACHO_NEED_BOUNDS | TACHO_NEED_NO_OFFSETS)
#define TACHO_PAGE_NEEDS                                                                           \
	(TACHO_FLAME_NEEDS | TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_TIME |               \
	 TACHO_NEED_INLINE | TACHO_NEED_LINES | TACHO_NEED_LONGEST_SPANS)
/* The finest step of the page's timeline, and the most steps. */
#define TACHO_PAGE_QUANTUM_NS TACHO_NS_PER_MS
#define TACHO_PAGE_STEPS 500

/** All zeros is the default. */
struct tacho_export_opts {
	const char *title; /* NULL: the inputs' names */
	const char *event; /* NULL: all */
	struct tacho_source_paths sources;
	bool no_source;
	bool gzip;
};

struct tacho_sink;

enum tacho_export_takes {
	TACHO_TAKES_TITLE = 1 << 0,
	TACHO_TAKES_QUANTUM = 1 << 1,
	TACHO_TAKES_SOURCE = 1 << 2,
};

struct tacho_export_format {
	const char *name, *summary;
	const char *extensions[4]; /* the usual one first */
	unsigned needs;
	uint64_t quantum_ns; /* the default for the profile's time_quantum_ns */
	uint32_t time_steps; /* for the profile too */
	unsigned takes;	     /* the choices that make a difference to it */
	bool gzip;	     /* always */
	bool binary;
	struct tacho_error *(*write)(const struct tacho_profile *profile,
				     const struct tacho_export_opts *opts, struct tacho_sink *sink);
};

extern const struct tacho_export_format tacho_export_folded, tacho_export_svg, tacho_export_html,
	tacho_export_pprof, tacho_export_speedscope, tacho_export_firefox, tacho_export_jsonl,
	tacho_export_perfetto, tacho_export_otlp;
/** Ends with NULL. */
extern const struct tacho_export_format *const tacho_export_formats[];

TACHO_MUST_CHECK struct tacho_error *tacho_export_format_named(
	const char *name, const struct tacho_export_format **out);

/** By a path's extension, which ".gz" may follow; NULL if it is none of ours. */
const struct tacho_export_format *tacho_export_format_of(const char *path);

/** Whether a path ends with ".gz". */
bool tacho_export_path_is_gzip(const char *path);

/** The file appears whole or not at all. The path "-" is standard output, here and below. */
TACHO_MUST_CHECK struct tacho_error *tacho_export(const struct tacho_export_format *format,
						  const struct tacho_profile *profile,
						  const struct tacho_export_opts *opts,
						  const char *path);

/** A differential flame graph, in SVG, from the first input to the second, for each event of both.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_export_diff(const struct tacho_profile *profile,
						       const char *path);

struct tacho_difference;

/** The page for a computed difference of two inputs, whose profile should have lines. */
TACHO_MUST_CHECK struct tacho_error *tacho_export_diff_page(
	const struct tacho_difference *difference, const struct tacho_export_opts *opts,
	const char *path);

#endif

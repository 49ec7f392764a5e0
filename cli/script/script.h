/* One run of script: what its parts share. */
#ifndef TACHO_CLI_SCRIPT_SCRIPT_H
#define TACHO_CLI_SCRIPT_SCRIPT_H

#include "base/json.h"
#include "profile/filter.h"
#include "profile/truncation.h"
#include "script/fields.h"
#include "stack/recent_maps.h"
#include "stream/resolver.h"
#include "stream/tracepoints.h"
#include "stream/wait_names.h"

struct script_options {
	struct script_choice choice;
	struct tacho_filter_spec filter;
	const char *stop_symbols;
	unsigned max_stack;
	bool json, hide_stacks, inline_frames, full_source_path, kernel_path, latency;
	bool nanoseconds, relative_time, delta_time;
	bool mmaps, tasks, switches, losses, namespaces, cgroups, rounds;
};

/** How one event's samples are printed. */
struct script_plan {
	unsigned fields;
	bool stacks, unwound, has_spans;
	bool names_data; /* its data addresses get symbols */
	struct tacho_bytes label;
};

/** A sample, or another record, about to be printed. */
struct script_line {
	const struct tacho_record *record;
	const struct script_plan *plan;
	const struct tacho_view *view; /* of the thread that it is about */
	uint64_t time_ns;	       /* as it is shown */
};

/** What an address is to a line. */
enum script_role {
	ROLE_LEAF,
	ROLE_FRAME,
	ROLE_BRANCH,
	ROLE_DATA
};

struct script;

/** An output format. */
struct script_format {
	void (*sample)(struct script *script, const struct script_line *line,
		       const struct tacho_sample *sample);
	void (*record)(struct script *script, const struct script_line *line,
		       const struct tacho_decoder *decoded);
	/** One frame of a location: all that does not depend on the sample. */
	void (*frame)(const struct script_options *options, const struct script_plan *plan,
		      enum script_role role, const struct tacho_location *location,
		      const struct tacho_frame *frame, struct tacho_text *out);
	void (*count)(struct script *script, const struct tacho_stat *count, int32_t cpu,
		      int64_t tid, uint64_t time_ns);
};

extern const struct script_format script_text, script_json;

#define SCRIPT_HEADS 64
#define SCRIPT_LEAF_IMAGES 64

/** A cache of the text of locations, as symbolizing is slow. For one thread. */
struct script_locations {
	const struct script_options *options;
	const struct script_format *format;
	struct tacho_symbolizer symbolizer;
	struct tacho_table pieces;
	struct tacho_arena piece_text;
	size_t piece_bytes;
	struct script_recent_frame *recent; /* in front of `pieces`; NULL until it is needed */
	struct tacho_error *failure;	    /* the first */
};

/** Names that are yet to be put into their lines. For one thread; all zeros is empty. */
struct script_leaves {
	TACHO_VEC(struct script_leaf {
		size_t at; /* in the lines */
		uint64_t offset;
		const struct tacho_image *image;
		unsigned fields;
	}) waiting;
	struct tacho_recent_maps maps;
	struct script_leaf_image {
		const struct tacho_image *image;
		const struct tacho_symtab *symbols; /* to fetch ahead from, or NULL */
		struct tacho_text text;
	} images[SCRIPT_LEAF_IMAGES];
};

struct script {
	const struct script_options *options;
	const struct script_format *format;
	struct tacho_stream *stream;
	struct tacho_resolver *worker_resolver; /* NULL unless it is making a slice */
	struct tacho_filter *filter;		/* shared */
	TACHO_VEC(struct script_plan) plans;	/* by event */
	struct tacho_arena labels;
	struct tacho_text out, scratch;
	struct tacho_json json;	     /* writes to `out` */
	struct tacho_error *failure; /* of printing; it sticks, and ends the run */
	uint64_t origin_ns;
	bool has_printed;
	struct tacho_truncations truncations;

	struct script_locations locations;
	struct script_leaves leaves; /* that `out` lacks, while it is making a slice */

	/* The start of a line up to its whole seconds, for the threads that were seen last. */
	struct script_head {
		const struct script_plan *plan;
		uint64_t second;
		uint32_t comm;
		int32_t pid, tid, cpu;
		struct tacho_text text;
	} heads[SCRIPT_HEADS];
	/* The period and event of the last sample. */
	const struct script_plan *event_plan;
	uint64_t period;
	struct tacho_text event_text;
	size_t data_src_width;

	/* Of a recording of counts. */
	TACHO_VEC(int32_t) cpus;
	TACHO_VEC(int64_t) threads;
	TACHO_VEC(struct tacho_stat) counts;
	bool has_counted;
};

/** It must not move afterwards. */
void script_init(struct script *script, const struct script_options *options,
		 struct tacho_stream *stream);
void script_fini(struct script *script);

/** Write out its lines so far. */
TACHO_MUST_CHECK struct tacho_error *script_flush(struct script *script);

/** Keep the first error. Takes err, which may be NULL. */
void script_fail(struct script *script, struct tacho_error *err);

void script_locations_init(struct script_locations *locations, const struct script *script);
void script_locations_fini(struct script_locations *locations);

/** Append a location in the output's format; false if the stack is to end with it. */
bool script_add_location(struct script *script, const struct script_plan *plan,
			 enum script_role role, const struct tacho_location *location);

/** Append the frames of a sample's stack, and return why it ends. */
enum tacho_stack_end script_add_stack(struct script *script, const struct script_line *line,
				      const struct tacho_sample *sample);

void script_leaves_fini(struct script_leaves *leaves);

/** Append `lines` to `out` with the names in their places, and forget those. */
void script_leaves_fill(struct script_leaves *leaves, const struct script_options *options,
			const struct tacho_text *lines, struct tacho_text *out);

/** The name that perf gives an image, which may be NULL. */
const char *script_image_name(const struct script_options *options,
			      const struct tacho_image *image);

/* Parts of a line of text. The image and the name may be NULL. */

void script_text_image(const struct script_options *options, const struct tacho_image *image,
		       struct tacho_text *out);
void script_text_symbol(const char *name, uint64_t offset, unsigned fields, struct tacho_text *out);

/** What perf shows for a frame: the offset in its file, or the address of kernel and JIT code. */
uint64_t script_frame_address(const struct tacho_location *location);

struct script_wait_part {
	const char *key, *before; /* in JSON, and in text */
	tacho_wait_name *name;
};

/** The last has no key. */
extern const struct script_wait_part script_wait_parts[];

/** One of them, unescaped, until `scratch` is next used; "" if the sample lacks it. */
const char *script_wait_part(struct script *script, const struct script_line *line,
			     const struct tacho_sample *sample,
			     const struct script_wait_part *part);

/** What a tracepoint's sample says, unescaped, until `scratch` is next used. */
const char *script_trace(struct script *script, const struct script_line *line,
			 const struct tacho_sample *sample);

/** A time of the recording's clock, as nanoseconds since 1970. */
uint64_t script_time_of_day(const struct script *script, uint64_t time_ns);

#endif

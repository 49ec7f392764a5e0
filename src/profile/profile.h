/*
 * A profile: the samples of one or more recordings, counted by what tells them apart, and named.
 *
 * Reports, differences, annotation and exports are all views of this. Only what the options ask for
 * goes into it; members that were not asked for are 0.
 */
#ifndef TACHO_PROFILE_PROFILE_H
#define TACHO_PROFILE_PROFILE_H

#include "base/intern.h"
#include "profile/filter.h"
#include "profile/thread_counts.h"
#include "profile/timed_spans.h"
#include "profile/timeline.h"
#include "stack/chain.h"
#include "stream/stream.h"

enum tacho_need {
	TACHO_NEED_COMM = 1 << 0,
	TACHO_NEED_THREAD = 1 << 1, /* pid, tid and thread_name */
	TACHO_NEED_CPU = 1 << 2,
	TACHO_NEED_TIME = 1 << 3,
	TACHO_NEED_IMAGE = 1 << 4,  /* frames, of which only the module counts */
	TACHO_NEED_SYMBOL = 1 << 5, /* frames, with their offsets and names */
	TACHO_NEED_STACK = 1 << 6,
	TACHO_NEED_INLINE = 1 << 7, /* stacks get a frame for each inlined call */
	TACHO_NEED_LINES = 1 << 8,
	TACHO_NEED_BOUNDS = 1 << 9, /* unnamed code gets `extent`, from the unwind tables */
	/** A saving: a named function that has no inlined calls gets one frame, at its start. */
	TACHO_NEED_NO_OFFSETS = 1 << 10,
	/** Each sample's exact time, in `moments`: far cheaper than a entry for each. */
	TACHO_NEED_TIMED_SAMPLES = 1 << 11,
	TACHO_NEED_PARALLELISM = 1 << 12, /* for slots, from a first pass */
	/* These two fill `spans`, and go with TACHO_NEED_TIME or TACHO_NEED_TIMED_SAMPLES. */
	TACHO_NEED_SPANS = 1 << 13,
	TACHO_NEED_LONGEST_SPANS = 1 << 14, /* of the calls, and of the sleeps that threads ended */
	/** How each wait ended: all of a long one counts as its last piece does. */
	TACHO_NEED_WHOLE_WAITS = 1 << 15,
	TACHO_NEED_LABELS = 1 << 16,
	/** A saving: an input's threads and times may be in `timelines`, and not in its entries. */
	TACHO_NEED_TIMELINES = 1 << 17,
};

/** One sample of a recording, or one piece of a span. tacho_profile_sort makes these useless. */
struct tacho_timed_sample {
	uint64_t time_ns, period;
	uint32_t entry;
	bool uncounted; /* a piece of a span, other than its last */
};

/** One sample, or one branch of it, on a worker thread. */
struct tacho_sample_context {
	const struct tacho_sample *sample;
	const struct tacho_view *view;
	const struct perf_branch_entry *branch; /* NULL unless the profile is of branches */
	uint32_t input;
	unsigned worker;
	const struct tacho_parallelism *parallelism; /* with TACHO_NEED_PARALLELISM */
	struct tacho_timed_sample piece;	     /* what is being added; `entry` is not set */
	bool is_span;				     /* so the piece starts at its time */
};

/** Something more to take from each sample. Set one of the functions. */
struct tacho_slot {
	/** Into the key, or with `summed`, into a total. */
	uint64_t (*number)(const struct tacho_slot *slot,
			   const struct tacho_sample_context *sample_ctx);
	/** Into the key; the entry has an id in the profile's strings. */
	void (*text)(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx,
		     struct tacho_text *out);
	/** Into the key; the entry has a frame's id. */
	struct tacho_location (*location)(const struct tacho_slot *slot,
					  const struct tacho_sample_context *sample_ctx);
	bool summed;
	bool by_piece;	  /* summed for each piece of a span, not just once */
	const void *data; /* for the functions */
};

#define TACHO_MAX_SLOTS 32

/** Which time a recording made with --wall shows. Its events become one. */
enum tacho_wall {
	TACHO_WALL_BOTH,
	TACHO_WALL_ON,
	TACHO_WALL_OFF
};

/** What a sample stands for. */
enum tacho_weighing {
	TACHO_BY_PERIOD,
	TACHO_BY_BRANCH, /* each of its branches counts once, at its target */
	TACHO_BY_WEIGHT, /* its weight, or 1 if that is 0 */
};

/** The function of the samples that have no frame of the user's. */
#define TACHO_NO_OWN_CODE_LABEL "[no own code]"

/** All zeros changes nothing. The strings are regular expressions, as the user wrote them. */
struct tacho_stack_filter_spec {
	const char *focus, *ignore, *hide;
	const char *own_pattern; /* what is own; NULL: tell it by paths and names */
	bool own_code;
	bool no_inline; /* of the frames that are left at one address, keep only the outermost */
};

static inline bool tacho_stack_filter_is_on(const struct tacho_stack_filter_spec *spec)
{
	return spec->focus || spec->ignore || spec->hide || spec->own_code;
}

/** Append a phrase for a title, such as ", with --focus parse", unescaped; or nothing. */
void tacho_stack_filter_describe(const struct tacho_stack_filter_spec *spec,
				 struct tacho_text *out);

/** Refuse a pattern that is invalid, before any input is read. */
TACHO_MUST_CHECK struct tacho_error *tacho_stack_filter_check(
	const struct tacho_stack_filter_spec *spec);

struct tacho_profile_opts {
	unsigned needs;
	struct tacho_slot slots[TACHO_MAX_SLOTS];
	unsigned slot_count;
	uint64_t time_quantum_ns; /* times are rounded down to this; 0 keeps them */
	uint32_t time_steps;	  /* widen it by tens while the first input keeps this many steps */
	unsigned max_stack;	  /* frames to keep, from the leaf; 0: all */
	struct tacho_filter_spec filter;
	struct tacho_stack_filter_spec stack_filter;
	bool hide_unnamed;  /* leave out samples without a symbol, from the totals too */
	bool with_guests;   /* else guests' samples count only in the totals */
	bool merge_hybrid;  /* one event for those that differ only in their kind of core */
	bool match_by_attr; /* of two inputs, events that count the same are one, by any name */
	enum tacho_wall wall;
	bool kernel_waits;  /* waits keep the kernel's frames, and so end in the scheduler */
	bool causes;	    /* their stacks end in a frame for the call and the resource */
	bool wakers;	    /* and go on, from the leaf to the root, with the waker's */
	bool thread_counts; /* collect them */
	enum tacho_weighing weighing;
};

/** One image, or several that have the same name and build-id. Module 0 is "[unknown]". */
struct tacho_module {
	const struct tacho_image *image; /* the first of them; NULL for module 0 */
	const char *name, *path;
	uint64_t highest_frame, highest_unnamed; /* offsets, so far */
};

/** A symbol, an inlined function, or one unnamed address. */
struct tacho_function {
	uint32_t module;
	uint32_t namesakes_before; /* in its module; set when it is added */
	bool inlined;
	bool is_mark;	/* no code, but a label that is part of a stack */
	bool is_paired; /* it stands for all of its name in files of one name, as in a diff */
	const struct tacho_image *image;
	const struct tacho_symbol *symbol; /* NULL if it is unnamed, inlined or only a name */
	const char *name;		   /* NULL if it is unnamed */
	uint64_t offset;		   /* where it starts, or the unnamed address */
};

/** A function at one offset. The frames of inlined calls come just before their holder's. */
struct tacho_profile_frame {
	uint64_t offset;  /* for a caller, within the call instruction */
	uint64_t extent;  /* of unnamed code: where its function starts, or else `offset` */
	const char *file; /* NULL: unknown. Equal files have equal pointers. */
	uint32_t function;
	uint32_t line;
	uint32_t innermost; /* the first frame at this offset: itself, if nothing is inlined */
	uint8_t cpumode;
};

enum tacho_thread_state {
	TACHO_ON_CPU,
	TACHO_SLEEPING,
	TACHO_PREEMPTED,
	TACHO_RUNNABLE, /* woken, and waiting for a CPU */
};

#define TACHO_THREAD_STATES (TACHO_RUNNABLE + 1)

/**
 * The samples that are alike in all that was asked for. A span is split between time steps, and
 * counts as a sample only in its last, so an entry may have a period and a count of 0.
 */
struct tacho_entry {
	struct tacho_entry_key {
		uint64_t time_ns;
		uint32_t frame;		    /* where it was taken; never an inlined one */
		uint32_t stack;		    /* 0, the empty stack, if the sample has none */
		uint32_t comm, thread_name; /* strings: its name then, and the last that it had */
		int32_t pid, tid, cpu;
		uint16_t event;
		uint16_t input;
		uint32_t values; /* the slots' keys: see tacho_profile_values */
		uint32_t labels; /* a string: see format/labels.h */
		uint32_t unused;
		uint8_t cpumode, state, stack_end;
		bool from_memory; /* a wait whose stack was read while the thread was blocked */
	} key;
	uint64_t period, count;
	uint64_t sums[]; /* one for each summed slot, in their order */
};

struct tacho_total {
	uint64_t period, count;
};

static inline void tacho_total_add(struct tacho_total *total, struct tacho_total more)
{
	total->period += more.period;
	total->count += more.count;
}

struct tacho_profile_event {
	const char *name;
	const struct tacho_recorded_event *recorded; /* the first of them; NULL for folded text */
	uint32_t leader, members;		     /* as in tacho_recorded_event */
	bool nanoseconds;			     /* its periods are time */
	bool wall;				     /* its entries have states */
	struct tacho_total all;			     /* before the filters on threads and names */
	struct tacho_total kept;
	/* Of folded text with fractions: its periods are 10^decimals times larger, as `name` says.
	 */
	uint8_t decimals;
	const char *unscaled_name;
	uint64_t folded_period; /* what a sample seems to weigh in such text; 0 if it counts samples
				 */
};

struct tacho_profile_input {
	const char *name, *host;
	struct tacho_stream *stream; /* NULL for folded text */
	struct tacho_span covered;   /* by the filters on time; all zeros if that was not needed */
	bool has_timeline;
};

struct tacho_profile {
	struct tacho_profile_opts opts;
	TACHO_VEC(struct tacho_profile_input) inputs;
	bool is_private; /* some input is not readable by everyone */
	TACHO_VEC(struct tacho_profile_event) events;
	TACHO_VEC(struct tacho_module) modules;
	TACHO_VEC(struct tacho_function) functions;
	TACHO_VEC(struct tacho_profile_frame) frames; /* frame 0 is unnamed, in module 0 */
	struct tacho_strings stacks;		      /* arrays of frame ids */
	struct tacho_strings values;		      /* arrays of the slots' keys */
	struct tacho_strings strings;		      /* string 0 is "" */
	/** Their order, and the ids in the three sets above, depend on the threads. */
	struct tacho_table entries;
	TACHO_VEC(struct tacho_timed_sample) timed_samples; /* in no order */
	tacho_timelines timelines; /* with the ids of entries as they were read */
	struct tacho_timed_spans spans;
	struct tacho_thread_counts thread_counts;
	struct tacho_diagnostics diagnostics;

	struct tacho_filter *filter;
	bool filters_late; /* `filter` judges the entries that the stack filter makes */
	struct tacho_unfiltered *unfiltered; /* what that replaced; NULL if it has not run */
	struct tacho_table totals;	     /* see tacho_profile_total */
	struct tacho_table module_ids, named_ids, namesakes;
	struct tacho_late_index {
		struct tacho_hash hash;
		uint32_t covered; /* the later ids are added when a search needs them */
	} unnamed_ids, frame_ids;
	struct tacho_profile_reader *reader; /* while a stream runs */
	uint64_t hidden_guests;		     /* samples */
};

TACHO_MUST_CHECK struct tacho_error *tacho_profile_new(const struct tacho_profile_opts *opts,
						       struct tacho_profile **out);
void tacho_profile_free(struct tacho_profile *profile);
TACHO_DEFINE_SCOPED(tacho_profile, tacho_profile_free)

/**
 * Run a stream and add its samples. The profile takes the stream, even if this fails.
 *
 * Events, modules and functions that match those of earlier streams share their ids.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_read(struct tacho_profile *profile,
							struct tacho_stream *stream);

/** For a live view, from the stream's after_batch: bring in the samples so far. */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_catch_up(struct tacho_profile *profile);

/** Likewise, but drop them. */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_skip(struct tacho_profile *profile);

/**
 * For a live view of one stream: keep so many eighths of the samples, evenly, and free all that
 * only the others used. Every id changes but those of events; the totals by input are lost.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_decay(struct tacho_profile *profile,
							 unsigned eighths);

/** Make it as if it had been read with TACHO_NEED_LINES. It must have symbols and offsets. */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_add_lines(struct tacho_profile *profile);

/** After the last input: gather in `diagnostics` all that its user should be told. */
void tacho_profile_diagnose(struct tacho_profile *profile);

/** Of that, only how much of its entries has no symbol. */
void tacho_profile_diagnose_symbols(const struct tacho_profile *profile,
				    struct tacho_diagnostics *diagnostics);

/**
 * After the last input and tacho_profile_diagnose: apply the profile's stack filter, in place of
 * any that it has been through. It adds its own warnings. Entries get new ids; other ids stay
 * valid.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_filter_stacks(struct tacho_profile *profile);

/** What has become of an entry that was read, which may be TACHO_NO_ID, as may the result. */
uint32_t tacho_profile_filtered_entry(const struct tacho_profile *profile, uint32_t entry);

/** Give the profile back the entries that it was read with. */
void tacho_profile_unfilter_stacks(struct tacho_profile *profile);

/**
 * Switch own code on or off in a profile that has symbols and offsets, and filter it anew. The
 * filters' warnings are renewed in `diagnostics`, which may be NULL.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_show_own_code(
	struct tacho_profile *profile, bool own_code, struct tacho_diagnostics *diagnostics);

/** For work on it, by one thread at a time. NULL if it has none. */
static inline struct tacho_pool *tacho_profile_pool(const struct tacho_profile *profile)
{
	return profile->inputs.count && profile->inputs.items[0].stream
		       ? profile->inputs.items[0].stream->pool
		       : NULL;
}

/** One input's part of an event's `all`. */
struct tacho_total tacho_profile_total(const struct tacho_profile *profile, uint32_t event,
				       uint32_t input);

/** Likewise, the total of one of the summed slots. */
uint64_t tacho_profile_total_sum(const struct tacho_profile *profile, uint32_t event,
				 uint32_t input, unsigned sum);

static inline struct tacho_entry *tacho_profile_entry(const struct tacho_profile *profile,
						      uint32_t id)
{
	return tacho_table_at(&profile->entries, id);
}

static inline size_t tacho_profile_sum_count(const struct tacho_profile *profile)
{
	return profile->entries.entry_words - sizeof(struct tacho_entry) / sizeof(uint64_t);
}

/** A stack's frames, the leaf first. */
static inline const uint32_t *tacho_profile_stack(const struct tacho_profile *profile, uint32_t id,
						  size_t *out_depth)
{
	*out_depth = profile->stacks.list.items[id].length / sizeof(uint32_t);
	return (const void *)profile->stacks.list.items[id].text;
}

/** A entry's key from each slot, by the slot's index; 0 for a summed one. */
static inline const uint64_t *tacho_profile_values(const struct tacho_profile *profile,
						   const struct tacho_entry *entry)
{
	return (const void *)tacho_strings_at(&profile->values, entry->key.values);
}

static inline const struct tacho_function *tacho_profile_function(
	const struct tacho_profile *profile, uint32_t frame)
{
	return &profile->functions.items[profile->frames.items[frame].function];
}

/*
 * Building a profile from something other than a stream. Each gives an id, or TACHO_NO_ID without
 * memory; those that take a description copy its strings, and give the old id for an old one.
 */

/** For tacho_profile_new. */
void tacho_profile_init_frames(struct tacho_profile *profile);

/**
 * Append where a runtime's function is, such as "app.py". If it has namesakes, that is such as
 * "json/__init__.py:299". Nothing for other functions. Not escaped.
 */
void tacho_function_where(const struct tacho_profile *profile,
			  const struct tacho_function *function, struct tacho_text *out);

/** Its name as tacho_plain_name gives it; NULL if it has none. */
const char *tacho_function_plain_name(const struct tacho_function *function,
				      struct tacho_text *scratch);

/** Whether its module has another function of that name. */
bool tacho_function_has_namesakes(const struct tacho_profile *profile,
				  const struct tacho_function *function);

uint32_t tacho_profile_add_module(struct tacho_profile *profile, const struct tacho_image *image);
uint32_t tacho_profile_add_function(struct tacho_profile *profile,
				    const struct tacho_function *function);

/** The frames at one offset, the innermost first; `innermost` is filled in. Gives the last's id. */
uint32_t tacho_profile_add_frames(struct tacho_profile *profile,
				  const struct tacho_profile_frame *frames, size_t count);

/** The string for one of a stream's sets of labels. */
static inline uint32_t tacho_profile_add_labels(struct tacho_profile *profile,
						const struct tacho_stream *stream, uint32_t set)
{
	const char *text =
		set ? tacho_label_history_text(tacho_machines_labels(stream->machines), set) : NULL;

	return text ? tacho_strings_add(&profile->strings, text, strlen(text)) : 0;
}

/** Add to a entry and to its event's totals, as the filters allow. `sums` may be NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_add_entry(struct tacho_profile *profile,
							     const struct tacho_entry_key *key,
							     struct tacho_total total,
							     const uint64_t *sums);

/** By the filters on threads and names. */
bool tacho_profile_keeps(struct tacho_profile *profile, const struct tacho_entry_key *key);

/** Multiply the periods that an event has so far. */
void tacho_profile_scale_event(struct tacho_profile *profile, uint32_t event, uint64_t factor);

/** Put the entries in an order that depends only on the samples, as the ids of frames do. */
TACHO_MUST_CHECK struct tacho_error *tacho_profile_sort(struct tacho_profile *profile);

/** Samples without a period all weigh the same. */
static inline uint64_t tacho_entry_weight(const struct tacho_profile *profile,
					  const struct tacho_entry *entry)
{
	return profile->events.items[entry->key.event].kept.period ? entry->period : entry->count;
}

#endif

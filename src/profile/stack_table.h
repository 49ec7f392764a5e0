/*
 * A stack table: a profile as one call tree and the samples in it, which is what every format
 * writes.
 *
 * All of it is numbered by names and times, so nothing depends on how the profile was built.
 */
#ifndef TACHO_PROFILE_STACK_TABLE_H
#define TACHO_PROFILE_STACK_TABLE_H

#include "profile/profile.h"

/** What tells two frames apart. Each includes those before it. */
enum tacho_granularity {
	TACHO_GRANULARITY_NAME,
	TACHO_GRANULARITY_FUNCTION, /* its image */
	TACHO_GRANULARITY_LINE,	    /* its file and line */
	TACHO_GRANULARITY_ADDRESS,  /* its offset, and whether it is inlined */
};

struct tacho_stack_table_opts {
	enum tacho_granularity granularity;
	const char *event; /* NULL: all */
	bool comm_roots;   /* each stack starts with the name that its thread had */
	bool by_comm;	   /* that name tells tracks apart */
	bool by_thread;	   /* so do inputs, pids and tids */
	bool by_labels;	   /* and labels */
	bool by_state;	   /* samples on and off the CPU stay apart */
	bool by_time;
	bool by_inlining; /* a line has one site where it is inlined, and one where it is not */
	bool from_zero;	  /* with by_thread: each input's times start at 0 */
	bool by_side;	  /* the first input is side 0, and the others side 1 */
	bool with_entry_nodes;
	bool without_samples; /* or tracks, but with entry nodes: see stack_steps.h */
	bool with_owners; /* set each site's `is_own`; the profile should have inlined frames and
			     lines */
};

/** The page's script has these in the same order. */
enum tacho_site_kind {
	TACHO_SITE_PROGRAM,
	TACHO_SITE_LIBRARY,
	TACHO_SITE_JIT,
	TACHO_SITE_PYTHON, /* these are in the order of enum tacho_language */
	TACHO_SITE_JAVA,
	TACHO_SITE_JAVASCRIPT,
	TACHO_SITE_KERNEL,
	TACHO_SITE_UNKNOWN, /* or the label of a wait's cause or waker */
	TACHO_SITE_MARK,    /* no code: the root of truncated stacks */
	TACHO_SITE_THREAD,
	TACHO_SITE_KINDS
};

enum tacho_site_kind tacho_site_kind_of(const struct tacho_function *function,
					const struct tacho_module *module);

/** A frame, as far as the granularity goes. */
struct tacho_stack_table_site {
	const char *name;		   /* equal names have equal pointers */
	const struct tacho_module *module; /* NULL if there is none */
	const char *file;		   /* NULL: unknown */
	uint64_t offset;
	uint64_t start; /* of a runtime's function, whose `file` is always set; else 0 */
	uint32_t line;
	uint32_t function; /* numbers the runs of sites that share a name, a module and a start */
	uint8_t kind;
	bool inlined;  /* wherever it occurs */
	bool is_own;   /* the user's own code, as --own-code tells it */
	bool is_label; /* of a wait's cause or waker: the wait's own stack ends before it */
};

static inline bool tacho_site_has_language(const struct tacho_stack_table_site *site)
{
	return site->kind >= TACHO_SITE_PYTHON && site->kind <= TACHO_SITE_JAVASCRIPT;
}

/** Node 0 is the root, and has no site. Each node is followed by those below it, by site. */
struct tacho_stack_table_node {
	uint32_t parent, site, depth;
	uint32_t end; /* the first node after those below it */
};

/** The samples of one event in one thread, as far as the options tell threads apart. */
struct tacho_track {
	uint32_t event, side;
	const struct tacho_profile_input *input; /* NULL unless by thread */
	int32_t pid, tid;
	const char *name, *labels; /* never NULL */
	size_t first, count;
	uint64_t origin_ns; /* with from_zero: the time that became 0 */
};

/** What tells tracks apart. */
struct tacho_track_key {
	uint32_t event, side, input, name;
	int32_t pid, tid;
	uint64_t labels;
};

struct tacho_track_key tacho_track_key_of(const struct tacho_stack_table_opts *opts,
					  const struct tacho_entry_key *key);

/** Without samples. */
struct tacho_track tacho_track_of(const struct tacho_profile *profile,
				  const struct tacho_stack_table_opts *opts,
				  const struct tacho_track_key *key);

struct tacho_stack_table_sample {
	uint64_t time_ns, period, count;
	uint32_t node;
	uint32_t state;
};

struct tacho_stack_table_event {
	const struct tacho_profile_event *of;
	struct tacho_total totals[2]; /* of each side */
};

struct tacho_stack_table {
	TACHO_VEC(struct tacho_stack_table_event) events; /* some may have no samples */
	TACHO_VEC(struct tacho_stack_table_site) sites;	  /* by name */
	TACHO_VEC(struct tacho_stack_table_node) nodes;
	TACHO_VEC(struct tacho_track) tracks;		    /* by event, side and thread */
	TACHO_VEC(struct tacho_stack_table_sample) samples; /* by track, time and node */
	TACHO_VEC(uint32_t) entry_nodes; /* TACHO_NO_ID for one that is left out */
	uint32_t depth;			 /* the greatest */
	uint32_t sampled_events;
	uint64_t quantum_ns;
	struct tacho_strings names;
};

/** It points into the profile. Finish it even if this fails. */
TACHO_MUST_CHECK struct tacho_error *tacho_stack_table_init(
	struct tacho_stack_table *stack_table, const struct tacho_profile *profile,
	const struct tacho_stack_table_opts *opts);
void tacho_stack_table_fini(struct tacho_stack_table *stack_table);

void tacho_stack_table_sort_tracks(struct tacho_stack_table *stack_table);

/** Loop with `sample` pointing at each of a track's. */
#define tacho_track_each(sample, stack_table, track)                                               \
	for (const struct tacho_stack_table_sample *(sample) =                                     \
		     (stack_table)->samples.items + (track)->first;                                \
	     (sample) < (stack_table)->samples.items + (track)->first + (track)->count;            \
	     (sample)++)

/** Store a node's sites, the root's first, and return how many. `out` has room for any node's. */
size_t tacho_stack_table_path(const struct tacho_stack_table *stack_table, uint32_t node,
			      uint32_t *out);

/** "nanoseconds" or "count". */
static inline const char *tacho_stack_table_unit(const struct tacho_stack_table *stack_table,
						 uint32_t event)
{
	return stack_table->events.items[event].of->nanoseconds ? "nanoseconds" : "count";
}

/** "running", "sleeping", "preempted" or "runnable". */
const char *tacho_state_name(unsigned state);

#endif

/* Event strings, in the syntax of perf, OProfile or libpfm4, turned into perf_event_attrs. */
#ifndef TACHO_EVENT_H
#define TACHO_EVENT_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <tacho/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The events that exist. It reads a source when a name first needs it. One thread at a time. */
struct tacho_catalog;

struct tacho_catalog_opts {
	size_t size;	 /* sizeof, as the caller compiled it */
	const char *cpu; /* an event set, such as "p3" or "GenuineIntel-6-6A"; NULL: this CPU */
	/** Trees of OProfile or vendor tables, searched before the usual ones. Ends with NULL. */
	const char *const *event_dirs;
	const char *sysfs;   /* NULL: $SYSFS_PATH, or /sys */
	const char *tracefs; /* NULL: $TRACEFS_PATH, or the kernel's */
};

/** `opts` may be NULL, and need not outlive the call. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_catalog_new(
	const struct tacho_catalog_opts *opts, struct tacho_catalog **out);

/** Accepts NULL. */
TACHO_API void tacho_catalog_free(struct tacho_catalog *catalog);

/** Later versions may add kinds. */
enum tacho_event_kind {
	TACHO_EVENT_COUNTER, /* the attr says it all */
	TACHO_EVENT_TRACEPOINT,
	/* The attr lacks the function's place: a path and an offset, or a pointer to its name. */
	TACHO_EVENT_UPROBE,
	TACHO_EVENT_KPROBE,
	/* Measured by the caller, in nanoseconds. The attr is that of the dummy event. */
	TACHO_EVENT_DURATION_TIME,
	TACHO_EVENT_USER_TIME,
	TACHO_EVENT_SYSTEM_TIME,
};

enum {
	TACHO_EVENT_GROUPED = 1 << 0,	   /* written within braces */
	TACHO_EVENT_WEAK = 1 << 1,	   /* W: break up the group if it does not open */
	TACHO_EVENT_SAMPLE_READ = 1 << 2,  /* S: samples carry the group's counts */
	TACHO_EVENT_MOST_PRECISE = 1 << 3, /* P: use the highest precise_ip that opens */
	TACHO_EVENT_LEVELS_GIVEN = 1 << 4, /* the string chose among user, kernel and hypervisor */
	TACHO_EVENT_GUEST_GIVEN = 1 << 5,  /* the string chose between guest and host */
	TACHO_EVENT_RATE_GIVEN = 1 << 6,   /* the string set the attr's period or frequency */
	TACHO_EVENT_NAME_GIVEN = 1 << 7,   /* by name= */
	TACHO_EVENT_UNCORE = 1 << 8,	   /* counts for no thread: open it on each of `cpus` */
	TACHO_EVENT_SNAPSHOT = 1 << 9,	   /* a reading is a level, not a running total */
	TACHO_EVENT_PER_PACKAGE = 1 << 10, /* all CPUs of a package give the same reading */
	TACHO_EVENT_RETURN_PROBE = 1 << 11,
};

/** A term that is for the caller to apply, such as call-graph=dwarf. */
struct tacho_event_term {
	const char *name;
	const char *value; /* "1" if none was written */
};

/** One event to open. Later versions may add members at the end. Absent strings are NULL. */
struct tacho_event {
	const struct perf_event_attr *attr; /* attr->size bytes */
	const char *name;		    /* as perf would show it */
	size_t index;
	size_t leader;	   /* the index of its group's first event, or its own */
	size_t group_size; /* 1 if alone; members follow their leader */
	/** The index of the first event that its name gave: uncore boxes that add up share it. */
	size_t first_instance;
	const char *group_name; /* of NAME{...} */
	enum tacho_event_kind kind;
	uint32_t flags; /* TACHO_EVENT_* */

	const char *pmu;  /* its name in sysfs, if it was named or looked up */
	const char *cpus; /* such as "0-3,8", if the PMU is uncore or one kind of hybrid core */
	const char *unit;
	double scale;		 /* a count times this is in `unit`; never 0 */
	uint64_t minimum_period; /* from the event's table, or 0 */
	uint64_t default_period; /* likewise */

	const char *system, *tracepoint; /* the halves of a tracepoint's name */
	const char *path, *function;	 /* of a probe; a kprobe has no path */
	size_t term_count;
	const struct tacho_event_term *terms;
	const char *warning; /* for the user, such as that the string has another reading */
};

/** The value of the last term with this name, or NULL. */
TACHO_API const char *tacho_event_term(const struct tacho_event *event, const char *name);

/** Builds the caller's own objects. Nothing is called unless the whole string is valid. */
struct tacho_event_factory {
	size_t size; /* sizeof, as the caller compiled it */
	/** Gets each event in order; it lasts until the call returns. An error ends the parse. */
	struct tacho_error *(*create)(void *state, const struct tacho_event *event);
	/** After `create` fails: destroy the `count` that this parse had made. May be NULL. */
	void (*discard)(void *state, size_t count);
};

enum {
	/** Read OProfile strings in ocount's form, which has no count. */
	TACHO_PARSE_COUNTING = 1 << 0,
};

/**
 * Parse a list of events and groups. Indices start at 0. `flags` are TACHO_PARSE_*.
 *
 * With a NULL catalog, one with default options serves for this call. The caller is left with
 * nothing to free but the error. Calls may nest, and run at once on different catalogs.
 */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_event_parse(
	struct tacho_catalog *catalog, const char *text, unsigned flags,
	const struct tacho_event_factory *factory, void *state);

/** The default factory: a list that keeps copies, and numbers them on from one parse to the next.
 */
struct tacho_event_list;

/** NULL without memory. */
TACHO_API struct tacho_event_list *tacho_event_list_new(void);
/** Accepts NULL. */
TACHO_API void tacho_event_list_free(struct tacho_event_list *list);

/** As tacho_event_parse, appending to the list. A failure leaves the list as it was. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_event_list_parse(struct tacho_event_list *list,
								      struct tacho_catalog *catalog,
								      const char *text,
								      unsigned flags);

TACHO_API size_t tacho_event_list_count(const struct tacho_event_list *list);
/** NULL past the last. An event lasts as long as the list, whatever becomes of the catalog. */
TACHO_API const struct tacho_event *tacho_event_list_at(const struct tacho_event_list *list,
							size_t index);

/** An OProfile string taken apart. The texts point into it, and do not end with NUL. */
struct tacho_oprofile_event {
	const char *name;
	size_t name_length;
	const char *mask_name; /* NULL unless the mask was given by name */
	size_t mask_name_length;
	uint64_t count; /* 0 with TACHO_PARSE_COUNTING */
	uint64_t mask;
	bool mask_given;
	bool kernel, user;
};

/** Check the syntax of NAME:COUNT[:MASK[:KERNEL[:USER]]], and look nothing up. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_oprofile_parse(
	const char *text, unsigned flags, struct tacho_oprofile_event *out);

#ifdef __cplusplus
}
#endif

#endif

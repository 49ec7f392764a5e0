/* Looking an event up in the tables, whichever syntax it was written in. */
#ifndef TACHO_EVENT_QUERY_H
#define TACHO_EVENT_QUERY_H

#include "event/parser.h"

struct tacho_query {
	const struct tacho_spec *spec;
	struct tacho_word set; /* of SET::EVENT */
	struct tacho_word name;
	/* Masks and libpfm4's modifiers. Which is which depends on the event. */
	struct tacho_word fields[TACHO_MAX_FIELDS];
	size_t field_count;
	bool only_masks;
	bool as_perf;		     /* only the tables that perf has: the vendors' */
	const struct tacho_pmu *pmu; /* only events for this one, unless it is NULL */
};

/* The functions that add events add none, and give no error, if the name is unknown. */

/* query.c */

/** Begin a query from the spec's first field, [SET::]EVENT. */
TACHO_MUST_CHECK struct tacho_error *tacho_query_init(struct tacho_parser *parser,
						      const struct tacho_spec *spec,
						      struct tacho_query *out);

/** The name as a vendor has it: joined by dots to the first `count` fields. NULL without memory. */
const char *tacho_query_dotted(struct tacho_parser *parser, const struct tacho_query *query,
			       size_t count);

/** Add the event from the CPU's built-in, vendor or OProfile tables. */
TACHO_MUST_CHECK struct tacho_error *tacho_query_tables(struct tacho_parser *parser,
							const struct tacho_query *query);

/** Add the event from the query's set; without one, from the CPU's tables or else libpfm4's. */
TACHO_MUST_CHECK struct tacho_error *tacho_query_run(struct tacho_parser *parser,
						     const struct tacho_query *query);

/* entries.c */

/** Whether a field chooses a mask of the entry, rightly or not, rather than being a modifier. */
bool tacho_query_is_mask(const struct tacho_query *query, const struct tacho_catalog_event *entry,
			 const char *field);

/** Add a table's event, with the query's masks and modifiers, on each PMU that takes it. */
TACHO_MUST_CHECK struct tacho_error *tacho_add_entry(struct tacho_parser *parser,
						     const struct tacho_query *query,
						     struct tacho_event_set *set,
						     const struct tacho_catalog_event *entry);

/** Add to the current events the unit mask of a vendor's event that differs in nothing else. */
TACHO_MUST_CHECK struct tacho_error *tacho_merge_entry(struct tacho_parser *parser,
						       const struct tacho_query *query,
						       struct tacho_word field,
						       const struct tacho_catalog_event *sibling);

/* libpfm_entries.c */

/** As tacho_add_entry, for one of libpfm4's sets. */
TACHO_MUST_CHECK struct tacho_error *tacho_add_libpfm_entry(
	struct tacho_parser *parser, const struct tacho_query *query, struct tacho_event_set *set,
	const struct tacho_catalog_event *entry);

/* libpfm_syntax.c */

/** Whether a field is NAME=VALUE, one of libpfm4's modifiers, or perf's letters. */
bool tacho_is_libpfm_modifier(const char *field);

/** Whether libpfm4 puts this modifier into the event's config. */
bool tacho_libpfm_encodes(const char *field);

/** Apply the query's modifiers. With `encoded`, those that go into config are there already. */
TACHO_MUST_CHECK struct tacho_error *tacho_apply_libpfm_modifiers(struct tacho_parser *parser,
								  const struct tacho_query *query,
								  bool encoded,
								  struct tacho_parsed *parsed);

#endif

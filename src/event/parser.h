/* What the parts of the event parser share. */
#ifndef TACHO_EVENT_PARSER_H
#define TACHO_EVENT_PARSER_H

#include "event/generic.h"
#include "event/parsed.h"

#define TACHO_MAX_FIELDS 64
#define TACHO_MAX_TERMS 64

/** A piece of the string, without the spaces around it. */
struct tacho_word {
	const char *text; /* NULL: absent */
	size_t at;
};

struct tacho_term {
	struct tacho_word name, value;
};

/** One event as written: FIELD[:FIELD]...[/TERM[,TERM].../[MODIFIERS]]. */
struct tacho_spec {
	struct tacho_word whole, head;
	struct tacho_word fields[TACHO_MAX_FIELDS];
	size_t field_count;
	struct tacho_term terms[TACHO_MAX_TERMS];
	size_t term_count;
	struct tacho_word modifiers; /* present, if empty, whenever there are slashes */
};

struct tacho_parser {
	struct tacho_catalog *catalog;
	const char *text;
	size_t at;
	unsigned flags;
	struct tacho_arena arena;
	TACHO_VEC(struct tacho_parsed) events;
	size_t first; /* of the events that the current spec has given */
};

static inline void tacho_parser_fini(struct tacho_parser *parser)
{
	tacho_vec_fini(&parser->events);
	tacho_arena_fini(&parser->arena);
}

/** Loop over the events that the current spec has given. */
#define tacho_parser_each(parsed, parser)                                                          \
	for (struct tacho_parsed * (parsed) =                                                      \
		     tacho_parser_found(parser) ? (parser)->events.items + (parser)->first : NULL; \
	     (parsed) && (parsed) <= tacho_vec_last(&(parser)->events); (parsed)++)

static inline bool tacho_parser_found(const struct tacho_parser *parser)
{
	return parser->events.count > parser->first;
}

/* lexer.c */

/** Read the spec at parser->at, and stop at the comma, brace or end after it. */
TACHO_MUST_CHECK struct tacho_error *tacho_lex_spec(struct tacho_parser *parser,
						    struct tacho_spec *out);

/** Read up to the first of `stops`, or the end. */
TACHO_MUST_CHECK struct tacho_error *tacho_lex_word(struct tacho_parser *parser, const char *stops,
						    struct tacho_word *out);

/** Step over spaces, and then over c if that is next. */
bool tacho_lex_take(struct tacho_parser *parser, char c);

/** Add the string to err's cause, with a mark under the word. Takes err, or NULL, and returns it.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_parser_point(const struct tacho_parser *parser,
							struct tacho_word word,
							struct tacho_error *err);

/** A new error about a word, from a remedy, which may be NULL, and a formatted cause. */
#define tacho_parser_refuse(parser, word, remedy, ...)                                             \
	tacho_parser_point(parser, word, tacho_error_new(TACHO_ERR_INVALID, remedy, __VA_ARGS__))

/** The empty word at parser->at. */
static inline struct tacho_word tacho_lex_here(const struct tacho_parser *parser)
{
	return (struct tacho_word){ "", parser->at };
}

/* modifiers.c */

/** Whether the text is made of perf's modifier letters alone. */
bool tacho_is_modifiers(const char *text);

/** Apply modifiers that are one event's own. */
TACHO_MUST_CHECK struct tacho_error *tacho_set_modifiers(const struct tacho_parser *parser,
							 struct tacho_word modifiers,
							 struct tacho_parsed *parsed);

/** Apply an event's own modifiers to the current events; an absent word changes nothing. */
TACHO_MUST_CHECK struct tacho_error *tacho_apply_modifiers(struct tacho_parser *parser,
							   struct tacho_word modifiers);

/** Add a group's modifiers to one member. */
TACHO_MUST_CHECK struct tacho_error *tacho_add_modifiers(const struct tacho_parser *parser,
							 struct tacho_word modifiers, bool leader,
							 struct tacho_parsed *parsed);

/* groups.c */

/** Make groups of the events from `start` on: one for each PMU that needs its own. */
TACHO_MUST_CHECK struct tacho_error *tacho_form_groups(struct tacho_parser *parser, size_t start,
						       const char *name,
						       struct tacho_word modifiers);

/** What TACHO_PARSE_SLOTS does. */
TACHO_MUST_CHECK struct tacho_error *tacho_group_shares(struct tacho_parser *parser);

/* terms.c */

/** Whether a term of this name means the same on every PMU. */
bool tacho_is_common_term(const char *name);

/** Add a value to a field of the event's PMU; with `replace`, clear the field first. */
TACHO_MUST_CHECK struct tacho_error *tacho_set_field(struct tacho_parsed *parsed, const char *name,
						     uint64_t value, bool replace);

/** Set the period, or the frequency. */
TACHO_MUST_CHECK struct tacho_error *tacho_set_rate(struct tacho_parsed *parsed, uint64_t rate,
						    bool frequency);

/** Apply one term. A NULL value is 1. */
TACHO_MUST_CHECK struct tacho_error *tacho_apply_term(struct tacho_parser *parser,
						      struct tacho_parsed *parsed, const char *name,
						      const char *value);

/** Apply the spec's terms, but for `skip`, which may be NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_apply_terms(struct tacho_parser *parser,
						       const struct tacho_spec *spec,
						       const struct tacho_term *skip,
						       struct tacho_parsed *parsed);

/** Apply the spec's terms, and the modifiers after them, to the current events. */
TACHO_MUST_CHECK struct tacho_error *tacho_apply_tail(struct tacho_parser *parser,
						      const struct tacho_spec *spec);

/** Apply terms from a table, such as "cmask=1,inv". Those of value "?" must be among the spec's. */
TACHO_MUST_CHECK struct tacho_error *tacho_apply_table_terms(struct tacho_parser *parser,
							     const struct tacho_spec *spec,
							     const char *terms,
							     struct tacho_parsed *parsed);

/* names.c */

/** Append an event with perf's defaults. *out lasts until the next is added. */
TACHO_MUST_CHECK struct tacho_error *tacho_parser_add(struct tacho_parser *parser, uint32_t type,
						      const struct tacho_pmu *pmu,
						      struct tacho_parsed **out);

/** Add what a name means to the kernel: a generic event or an alias. `pmu` may be NULL, for any. */
TACHO_MUST_CHECK struct tacho_error *tacho_add_kernel_event(struct tacho_parser *parser,
							    const struct tacho_spec *spec,
							    const char *name,
							    struct tacho_pmu *pmu);

/** Take the unit, the scale and the other terms of a catalog's event. */
TACHO_MUST_CHECK struct tacho_error *tacho_apply_entry(struct tacho_parser *parser,
						       const struct tacho_spec *spec,
						       const struct tacho_catalog_event *entry,
						       struct tacho_parsed *parsed);

/** One way to read a spec. It adds no events, and gives no error, if the spec is not its kind. */
typedef struct tacho_error *tacho_reading(struct tacho_parser *, const struct tacho_spec *);

/* perf_syntax.c */
tacho_reading tacho_read_breakpoint, tacho_read_probe, tacho_read_name, tacho_read_pmu,
	tacho_read_numbers, tacho_read_tracepoint;

bool tacho_may_be_tracepoint(const struct tacho_spec *spec);

/* oprofile_syntax.c and libpfm_syntax.c */
tacho_reading tacho_read_oprofile, tacho_read_libpfm;

/* ambiguity.c: once perf's reading has won, warn if another is valid and differs. */
tacho_reading tacho_warn_of_other_reading;

/** Warn of a second reading of the spec: `taken` and `other` are meanings, each with a spelling. */
TACHO_MUST_CHECK struct tacho_error *tacho_warn_ambiguous(
	struct tacho_parser *parser, const struct tacho_spec *spec, const char *taken,
	const char *taken_spelling, const char *other, const char *other_spelling);

/* unknown.c: always an error, which says what comes nearest. */
tacho_reading tacho_explain_unknown;

#endif

/* OProfile's NAME:COUNT[:MASK[:KERNEL[:USER]]], and ocount's form without the count. */
#include "event/query.h"

#define SAMPLING_FORM "write NAME:COUNT[:UNIT_MASK[:KERNEL[:USER]]], such as cpu-clock:100000:0:0:1"
#define COUNTING_FORM                                                                              \
	"when counting, write NAME[:UNIT_MASK[:KERNEL[:USER]]], such as cpu-clock:0:0:1"
#define MAX_FIELDS 5

static bool is_decimal(const char *text)
{
	return *text && !text[strspn(text, "0123456789")];
}

static const char *form(bool counting)
{
	return counting ? COUNTING_FORM : SAMPLING_FORM;
}

/* An absent or empty flag is 1. */
static struct tacho_error *read_flag(struct tacho_parser *parser, struct tacho_word word,
				     bool counting, const char *name, bool *out)
{
	uint64_t value = 1;

	if (word.text && *word.text && (!tacho_scan_number(word.text, &value) || value > 1))
		return tacho_parser_refuse(parser, word, form(counting),
					   "the %s flag is 0 or 1, not '%s'", name, word.text);
	*out = value;
	return NULL;
}

static struct tacho_error *read_count(struct tacho_parser *parser, const struct tacho_spec *spec,
				      uint64_t *out)
{
	struct tacho_word count = spec->field_count > 1 ? spec->fields[1] : tacho_lex_here(parser);

	if (!*count.text)
		return tacho_parser_refuse(parser, count, SAMPLING_FORM, "the count is missing");
	if (!tacho_scan_number(count.text, out))
		return tacho_parser_refuse(
			parser, count, SAMPLING_FORM,
			"the count must be a number of at most 64 bits, not '%s'", count.text);
	return *out ? NULL
		    : tacho_parser_refuse(parser, count, SAMPLING_FORM,
					  "the count must be 1 or more");
}

static struct tacho_error *take_apart(struct tacho_parser *parser, const struct tacho_spec *spec,
				      bool counting, struct tacho_oprofile_event *out)
{
	const struct tacho_word *mask = &spec->fields[counting ? 1 : 2];
	size_t most = MAX_FIELDS - counting;

	*out = (struct tacho_oprofile_event){ .name = parser->text + spec->fields[0].at,
					      .name_length = strlen(spec->fields[0].text) };
	if (!counting)
		TACHO_TRY(read_count(parser, spec, &out->count));
	if (spec->field_count > most)
		return tacho_parser_refuse(parser, spec->fields[most], form(counting),
					   "nothing can follow the user flag");
	out->mask_given = mask->text && *mask->text;
	if (out->mask_given && !tacho_scan_number(mask->text, &out->mask)) {
		/* Some names do begin with a digit, such as 256b_packed_single. */
		if (is_decimal(mask->text) || strncasecmp(mask->text, "0x", 2) == 0 ||
		    *mask->text == '-')
			return tacho_parser_refuse(
				parser, *mask, form(counting),
				"a unit mask is a name or a number of at most 64 bits, not '%s'",
				mask->text);
		out->mask = 0;
		out->mask_name = parser->text + mask->at;
		out->mask_name_length = strlen(mask->text);
	}
	TACHO_TRY(read_flag(parser, mask[1], counting, "kernel", &out->kernel));
	return read_flag(parser, mask[2], counting, "user", &out->user);
}

struct tacho_error *tacho_oprofile_parse(const char *text, unsigned flags,
					 struct tacho_oprofile_event *out)
{
	TACHO_LOCAL(tacho_parser) parser = { .text = text };
	bool counting = flags & TACHO_PARSE_COUNTING;
	struct tacho_spec spec;

	TACHO_TRY(tacho_lex_spec(&parser, &spec));

	size_t end = strcspn(text, "/,{}");
	if (text[end])
		return tacho_parser_refuse(&parser, ((struct tacho_word){ "", end }),
					   form(counting), "unexpected '%c'", text[end]);
	return take_apart(&parser, &spec, counting, out);
}

/* Only OProfile has a decimal number second, or any number later. Only libpfm4 has NAME=VALUE. */
static bool has_the_form(const struct tacho_spec *spec)
{
	bool numbers = spec->field_count > 1 && is_decimal(spec->fields[1].text);
	uint64_t unused;

	for (size_t i = 2; i < spec->field_count; i++)
		numbers |= tacho_scan_number(spec->fields[i].text, &unused);
	return numbers && !strchr(spec->head.text, '=');
}

/* The tables come first, as they have events such as "l1d" that are also generic names. */
static struct tacho_error *look_up(struct tacho_parser *parser, const struct tacho_query *query,
				   bool masked)
{
	struct tacho_generic generic;
	bool software = tacho_generic_find(query->name.text, &generic) &&
			generic.type == PERF_TYPE_SOFTWARE;

	if (!query->set.text && !masked) {
		if (!software)
			TACHO_TRY(tacho_query_tables(parser, query));
		if (!tacho_parser_found(parser))
			TACHO_TRY(tacho_add_kernel_event(parser, query->spec, query->name.text,
							 NULL));
	}
	return tacho_parser_found(parser) ? NULL : tacho_query_run(parser, query);
}

static struct tacho_error *refuse_mask(struct tacho_parser *parser, const struct tacho_query *query,
				       bool counting)
{
	if (!query->set.text)
		TACHO_TRY(tacho_add_kernel_event(parser, query->spec, query->name.text, NULL));
	if (!tacho_parser_found(parser))
		return NULL;
	return tacho_parser_refuse(parser, query->fields[0], form(counting),
				   "%s has no unit masks, so this must be 0", query->name.text);
}

static struct tacho_error *apply(struct tacho_parser *parser, const struct tacho_spec *spec,
				 const struct tacho_oprofile_event *event)
{
	if (!event->kernel && !event->user)
		return tacho_parser_refuse(
			parser, spec->fields[spec->field_count - 1],
			"set one of the two flags to 1",
			"the event would count neither the kernel nor user space");
	tacho_parser_each(parsed, parser) {
		if (event->count && parser->flags & TACHO_PARSE_COUNTING)
			parsed->event.warning =
				"an OProfile count has no effect when counting; write NAME[:UNIT_MASK[:KERNEL[:USER]]]";
		else if (event->count)
			TACHO_TRY(tacho_parser_point(parser, spec->fields[1],
						     tacho_set_rate(parsed, event->count, false)));
	}
	if (event->kernel != event->user)
		TACHO_TRY(tacho_apply_modifiers(parser,
						(struct tacho_word){ event->user ? "u" : "k", 0 }));
	return tacho_apply_tail(parser, spec);
}

struct tacho_error *tacho_read_oprofile(struct tacho_parser *parser, const struct tacho_spec *spec)
{
	/* With every field there, one of them can only be a count. */
	bool counting = parser->flags & TACHO_PARSE_COUNTING && spec->field_count != MAX_FIELDS;
	struct tacho_oprofile_event event;
	struct tacho_query query;

	if (!has_the_form(spec))
		return NULL;
	TACHO_TRY(take_apart(parser, spec, counting, &event));
	TACHO_TRY(tacho_query_init(parser, spec, &query));
	query.only_masks = true;
	query.fields[0] = spec->fields[counting ? 1 : 2];
	query.field_count = event.mask_given;

	bool masked = event.mask || event.mask_name;
	TACHO_TRY(look_up(parser, &query, masked));
	if (tacho_parser_found(parser))
		return apply(parser, spec, &event);
	TACHO_TRY(masked ? refuse_mask(parser, &query, counting) : NULL);
	return tacho_explain_unknown(parser, spec);
}

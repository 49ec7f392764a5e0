#include "profile/filter.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/file.h"
#include "base/ids.h"
#include "base/intern.h"
#include "base/suggest.h"
#include "catalog/scan.h"
#include "profile/label_filter.h"
#include "profile/time_ranges.h"

#define FILE_PREFIX "file://"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum list_id {
	COMMS,
	DSOS,
	SYMBOLS,
	PIDS,
	TIDS,
	LISTS
};

static const struct list_kind {
	const char *option, *noun;
	size_t spec_offset;
	bool numeric;
} kinds[LISTS] = {
	[COMMS] = { "--comms", "a thread named", offsetof(struct tacho_filter_spec, comms), false },
	[DSOS] = { "--dsos", "an image named", offsetof(struct tacho_filter_spec, dsos), false },
	[SYMBOLS] = { "--symbols", "a symbol named", offsetof(struct tacho_filter_spec, symbols),
		      false },
	[PIDS] = { "--pid", "process", offsetof(struct tacho_filter_spec, pids), true },
	[TIDS] = { "--tid", "thread", offsetof(struct tacho_filter_spec, tids), true },
};

/* Of names, or of the bytes of numbers. If it wants nothing, all pass. */
struct list {
	struct tacho_strings wanted, seen;
	struct tacho_text as_given; /* between two commas */
};

struct tacho_filter {
	struct list lists[LISTS];
	struct tacho_label_filter labels;
	tacho_ids cpus;
	struct tacho_time_ranges times;
	char *time_of_each, *next_time;
	struct tacho_selection selection;
	TACHO_VEC(struct tacho_thread_ranges) selected; /* of each recording so far */
	atomic_bool asked, covered;			/* of any sample */
	atomic_bool judged, kept;			/* of any subject */
};

/* Parsing. */

static struct tacho_error *want(struct tacho_strings *wanted, const struct list_kind *kind,
				char *value)
{
	uint64_t number = 0;

	if (!*value)
		return NULL;
	if (kind->numeric &&
	    (!tacho_scan_number(tacho_scan_trim(value), &number) || number > INT32_MAX))
		return tacho_error_new(TACHO_ERR_INVALID, "give numbers, with commas between them",
				       "%s: '%s' is not a %s id", kind->option, value, kind->noun);

	const int32_t id = (int32_t)number;
	const uint32_t added = kind->numeric ? tacho_strings_add(wanted, &id, sizeof(id))
					     : tacho_strings_add(wanted, value, strlen(value));
	return added == TACHO_NO_ID ? tacho_error_no_memory() : NULL;
}

static struct tacho_error *want_lines(struct tacho_strings *wanted, const struct list_kind *kind,
				      const char *path)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	TACHO_TRY(tacho_file_read(path, &text));
	if (strlen(tacho_text_string(&text)) != text.length)
		return tacho_error_new(TACHO_ERR_FORMAT, "save it as UTF-8, with one value a line",
				       "%s: %s has NUL bytes, as UTF-16 does", kind->option, path);

	char *rest = text.bytes;
	if (rest && tacho_starts_with(rest, BYTE_ORDER_MARK))
		rest += strlen(BYTE_ORDER_MARK);
	for (char *line; (line = strsep(&rest, "\r\n"));)
		TACHO_TRY(want(wanted, kind, tacho_scan_trim(line)));
	return NULL;
}

/* The length of an operator's name at `at`, such as "operator<<", whose brackets have no pair. */
static size_t operator_length(const char *start, const char *at)
{
	static const char *const signs[] = { "<=>", "<<", ">>", "->", "<", ">" };
	const size_t length = strlen("operator");

	if (!tacho_starts_with(at, "operator") ||
	    (at > start && (isalnum(at[-1]) || at[-1] == '_')))
		return 0;
	for (size_t i = 0; i < TACHO_COUNT(signs); i++)
		if (tacho_starts_with(at + length, signs[i]))
			return length + strlen(signs[i]);
	return 0;
}

/* Up to the first comma outside brackets; or to the first of all, if a bracket stays open. */
static size_t symbol_length(const char *list)
{
	const char *at = list;
	size_t depth = 0;

	while (*at && (depth || *at != ',')) {
		const size_t skipped = tacho_starts_with(at, "->") ? 2 : operator_length(list, at);

		if (!skipped && strchr("<([{", *at))
			depth++;
		else if (!skipped && depth && strchr(">)]}", *at))
			depth--;
		at += TACHO_MAX(skipped, 1);
	}
	return depth ? strcspn(list, ",") : (size_t)(at - list);
}

static size_t value_length(const struct list_kind *kind, const char *list)
{
	return kind == &kinds[SYMBOLS] && !tacho_starts_with(list, FILE_PREFIX)
		       ? symbol_length(list)
		       : strcspn(list, ",");
}

bool tacho_filter_is_single(const char *list)
{
	return list && !list[symbol_length(list)] && !tacho_starts_with(list, FILE_PREFIX);
}

static struct tacho_error *parse_list(struct list *list, const struct list_kind *kind,
				      const char *text)
{
	struct tacho_strings *wanted = &list->wanted;
	TACHO_AUTOFREE char *copy = strdup(text);

	tacho_text_printf(&list->as_given, ",%s,", text);
	if (!copy || list->as_given.failed)
		return tacho_error_no_memory();
	for (char *value = copy, *end = copy + strlen(copy); value < end;) {
		const size_t length = value_length(kind, value);

		value[length] = '\0';
		TACHO_TRY(tacho_starts_with(value, FILE_PREFIX)
				  ? want_lines(wanted, kind, value + strlen(FILE_PREFIX))
				  : want(wanted, kind, value));
		value += length + 1;
	}
	if (!wanted->list.count)
		return tacho_error_new(TACHO_ERR_INVALID,
				       "give at least one value, or leave it out",
				       "%s '%s' is an empty list", kind->option, text);
	return NULL;
}

struct tacho_error *tacho_filter_new(const struct tacho_filter_spec *spec,
				     struct tacho_filter **out)
{
	static const struct tacho_filter_spec none;

	*out = NULL;
	if (memcmp(spec, &none, offsetof(struct tacho_filter_spec, selection)) == 0 &&
	    !spec->selection.count)
		return NULL;

	TACHO_SCOPED(tacho_filter) filter = calloc(1, sizeof(*filter));
	if (!filter)
		return tacho_error_no_memory();
	filter->selection = spec->selection;
	for (size_t i = 0; i < LISTS; i++) {
		const char *text =
			*(const char *const *)((const char *)spec + kinds[i].spec_offset);

		if (text)
			TACHO_TRY(parse_list(&filter->lists[i], &kinds[i], text));
	}
	for (size_t i = 0; spec->labels[i]; i++)
		TACHO_TRY(tacho_label_filter_add(&filter->labels, spec->labels[i]));
	if (spec->cpus) {
		struct tacho_error *err = tacho_ids_parse(spec->cpus, &filter->cpus);

		if (err)
			return tacho_error_within(err, "--cpu");
	}
	if (spec->time)
		TACHO_TRY(tacho_time_ranges_parse(spec->time, &filter->times));
	if (spec->time_of_each && !(filter->time_of_each = strdup(spec->time_of_each)))
		return tacho_error_no_memory();
	filter->next_time = filter->time_of_each;
	*out = TACHO_STEAL(filter);
	return NULL;
}

void tacho_filter_free(struct tacho_filter *filter)
{
	if (!filter)
		return;
	for (size_t i = 0; i < LISTS; i++) {
		tacho_strings_fini(&filter->lists[i].wanted);
		tacho_strings_fini(&filter->lists[i].seen);
		tacho_text_fini(&filter->lists[i].as_given);
	}
	tacho_label_filter_fini(&filter->labels);
	tacho_vec_fini(&filter->cpus);
	tacho_vec_fini(&filter->times);
	tacho_vec_each(ranges, &filter->selected)
		tacho_thread_ranges_fini(ranges);
	tacho_vec_fini(&filter->selected);
	free(filter->time_of_each);
	free(filter);
}

struct tacho_error *tacho_filter_bind(struct tacho_filter *filter,
				      const struct tacho_recording *recording,
				      struct tacho_span extent)
{
	uint64_t recorded = recording->events.count ? 0 : UINT64_MAX;

	if (!filter)
		return NULL;
	if (filter->next_time) {
		const char *time = strsep(&filter->next_time, ":");

		filter->times.count = 0;
		if (*time)
			TACHO_TRY(tacho_time_ranges_parse(time, &filter->times));
	}
	tacho_vec_each(event, &recording->events)
		recorded |= (*event)->attr.sample_type;
	if (filter->cpus.count && !(recorded & PERF_SAMPLE_CPU))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "record with --sample-cpu",
				       "--cpu needs each sample's CPU, which was not recorded");
	if (filter->times.count && !(recorded & PERF_SAMPLE_TIME))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "record with -T",
				       "--time needs each sample's time, which was not recorded");
	return tacho_time_ranges_bind(&filter->times, recording, extent);
}

struct tacho_error *tacho_filter_select(struct tacho_filter *filter,
					const struct tacho_stream *stream,
					struct tacho_diagnostics *diagnostics)
{
	if (!filter || !filter->selection.count)
		return NULL;
	if (!tacho_vec_push(&filter->selected, TACHO_THREAD_RANGES))
		return tacho_error_no_memory();
	return tacho_selection_run(&filter->selection, stream, diagnostics,
				   tacho_vec_last(&filter->selected));
}

const struct tacho_thread_ranges *tacho_filter_selected(const struct tacho_filter *filter,
							size_t input)
{
	return filter && input < filter->selected.count ? &filter->selected.items[input] : NULL;
}

/* Matching. */

static bool has_cpu(const struct tacho_filter *filter, int32_t cpu)
{
	return !filter->cpus.count || tacho_ids_has(&filter->cpus, cpu);
}

/* It is written only once, so that the workers can share its cache line. */
static void raise_flag(const atomic_bool *flag)
{
	if (!atomic_load_explicit(flag, memory_order_relaxed))
		atomic_store((atomic_bool *)flag, true);
}

bool tacho_filter_covers(const struct tacho_filter *filter, const struct tacho_record *record)
{
	if (!filter)
		return true;

	/* As in perf, what has no time is in every range. */
	const bool covered = has_cpu(filter, record->cpu) &&
			     (!filter->times.count || !record->time_ns ||
			      tacho_time_ranges_have(&filter->times, record->time_ns)) &&
			     (!filter->selection.count ||
			      tacho_thread_ranges_have(tacho_vec_last(&filter->selected),
						       record->tid, record->time_ns));
	if (record->type == PERF_RECORD_SAMPLE)
		raise_flag(covered ? &filter->covered : &filter->asked);
	return covered;
}

static bool clip(const struct tacho_filter *filter, struct tacho_span *rest, struct tacho_span *out)
{
	*out = *rest;
	if (filter && filter->times.count)
		tacho_time_ranges_clip(&filter->times, *rest, out);
	rest->start_ns = out->end_ns;
	return out->start_ns < out->end_ns;
}

static bool clip_to_selection(const struct tacho_filter *filter, int32_t tid,
			      struct tacho_span *rest, struct tacho_span *out)
{
	struct tacho_span selected;

	if (!filter || !filter->selection.count)
		return clip(filter, rest, out);
	while (tacho_thread_ranges_clip(tacho_vec_last(&filter->selected), tid, *rest, &selected)) {
		const bool found = clip(filter, &selected, out);

		rest->start_ns = selected.start_ns;
		if (found)
			return true;
	}
	return false;
}

bool tacho_filter_next_piece(const struct tacho_filter *filter, const struct tacho_record *record,
			     struct tacho_span *rest, struct tacho_span *out)
{
	const bool covered = clip_to_selection(filter, record->tid, rest, out) &&
			     (!filter || has_cpu(filter, record->cpu));

	if (filter)
		raise_flag(covered ? &filter->covered : &filter->asked);
	return covered;
}

struct tacho_span tacho_filter_extent(const struct tacho_filter *filter, struct tacho_span extent)
{
	struct tacho_span covered, piece;

	clip(filter, &extent, &covered);
	while (clip(filter, &extent, &piece))
		covered.end_ns = piece.end_ns;
	return covered;
}

static bool has_bytes(struct list *list, const void *bytes, size_t size)
{
	if (!list->wanted.list.count)
		return true;
	/* Without memory for this, only the diagnostics suffer. */
	tacho_strings_add(&list->seen, bytes, size);
	return tacho_strings_find(&list->wanted, bytes, size) != TACHO_NO_ID;
}

/* Any name may have commas, as "operator," does: it is wanted if the list has it in one piece. */
static bool has_name_with_commas(struct list *list, const char *name)
{
	const size_t length = strlen(name);
	const char *at = tacho_text_string(&list->as_given);

	while ((at = strstr(at + 1, name)) && (at[-1] != ',' || at[length] != ','))
		continue;
	/* The values that it was split into have matched too. */
	for (const char *part = name; at && part < name + length; part += strcspn(part, ",") + 1) {
		tacho_strings_add(&list->seen, part, strcspn(part, ","));
		tacho_strings_add(&list->seen, part, symbol_length(part));
	}
	return at;
}

static bool has_name(struct list *list, const char *name)
{
	return !list->wanted.list.count ||
	       (name && (has_bytes(list, name, strlen(name)) ||
			 (strchr(name, ',') && has_name_with_commas(list, name))));
}

/* Code without a symbol goes by its offset, as reports show it or without the leading zeros. */
static bool has_symbol(struct list *list, const struct tacho_filter_subject *subject)
{
	char padded[sizeof("0x") + 16], plain[sizeof(padded)];

	if (subject->plain_symbol && has_name(list, subject->plain_symbol)) {
		has_name(list, subject->symbol); /* so that it counts as seen */
		return true;
	}
	if (subject->symbol || !list->wanted.list.count)
		return has_name(list, subject->symbol);
	snprintf(padded, sizeof(padded), "0x%016" PRIx64, subject->offset);
	snprintf(plain, sizeof(plain), "0x%" PRIx64, subject->offset);
	return has_name(list, padded) || has_name(list, plain);
}

bool tacho_filter_keeps(struct tacho_filter *filter, const struct tacho_filter_subject *subject)
{
	if (!filter)
		return true;

	/* Every list sees every subject, so that none is blamed for what another refused. */
	struct list *lists = filter->lists;
	const bool by_path = has_name(&lists[DSOS], subject->image_path);
	bool kept =
		has_name(&lists[DSOS], subject->image ? subject->image : "[unknown]") || by_path;

	kept &= has_name(&lists[COMMS], subject->comm);
	kept &= has_symbol(&lists[SYMBOLS], subject);
	kept &= has_bytes(&lists[PIDS], &subject->pid, sizeof(subject->pid));
	kept &= has_bytes(&lists[TIDS], &subject->tid, sizeof(subject->tid));
	kept &= tacho_label_filter_keeps(&filter->labels, subject->labels);
	raise_flag(&filter->judged);
	if (kept)
		raise_flag(&filter->kept);
	return kept;
}

/* Explaining. */

static struct tacho_error *explain_value(const struct list *list, const struct list_kind *kind,
					 const char *value)
{
	struct tacho_suggest suggest = { .wanted = value };

	if (kind->numeric)
		return tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"'tacho script -F comm,pid,tid' shows the ids in the recording",
			"%s: no sample is in %s %d", kind->option, kind->noun,
			*(const int32_t *)value);
	tacho_vec_each(seen, &list->seen.list)
		tacho_suggest_offer(&suggest, seen->text);
	return tacho_suggest_advise(&suggest, tacho_error_new(TACHO_ERR_NOT_FOUND, NULL,
							      "%s: no sample is in %s '%s'",
							      kind->option, kind->noun, value));
}

void tacho_filter_explain(const struct tacho_filter *filter, struct tacho_diagnostics *diagnostics)
{
	bool explained = false;

	if (filter && filter->asked && !filter->covered && filter->selection.count)
		tacho_warn(diagnostics, TACHO_WARN_NO_MATCH, NULL,
			   "remove a filter, or record with a higher -F",
			   "no sample is within %s%s", filter->selection.selectors[0].option,
			   filter->selection.count > 1 || filter->times.count || filter->cpus.count
				   ? " and the other filters"
				   : "");
	else if (filter && filter->asked && !filter->covered)
		tacho_warn(diagnostics, TACHO_WARN_NO_MATCH, NULL,
			   "'tacho script' shows when and where they were taken",
			   "no sample is within %s",
			   !filter->cpus.count	  ? "--time"
			   : !filter->times.count ? "--cpu"
						  : "both --time and --cpu");
	if (!filter || !filter->judged)
		return;
	for (size_t i = 0; i < LISTS; i++) {
		const struct list *list = &filter->lists[i];

		tacho_vec_each(value, &list->wanted.list) {
			if (tacho_strings_find(&list->seen, value->text, value->length) !=
			    TACHO_NO_ID)
				continue;
			tacho_warn_error(diagnostics, TACHO_WARN_NO_MATCH, value->text,
					 explain_value(list, &kinds[i], value->text));
			explained = true;
		}
	}
	explained |= tacho_label_filter_explain(&filter->labels, diagnostics);
	if (!explained && !filter->kept)
		tacho_warn(diagnostics, TACHO_WARN_NO_MATCH, NULL, "remove one of the filters",
			   "each filter matches some sample, but no sample matches them all");
}

/* One JSON file of a vendor's events and metrics. */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "catalog/sources.h"

#define FIXED_COUNTER(n) (UINT64_C(1) << (TACHO_FIRST_FIXED_COUNTER + (n)))
#define UNCORE_FIXED_CODE 0xff /* Linux's code for an uncore's fixed and free-running counters */

#define SMALL_FILE_BYTES 32768 /* so quickly parsed that it may as well be checked whole */
#define MAX_BRACES_IN_TEXT 8

struct document {
	struct tacho_table_file file;
	json_t *root;
	json_t *entries;
};

static void document_fini(struct document *document)
{
	tacho_table_file_fini(&document->file);
	json_decref(document->root);
}

struct vendor_reader {
	struct tacho_arena *arena;
	struct tacho_event_set *set;
	const struct tacho_vendor_origin *origin;
	struct document document;
	json_t *standard; /* the architecture's own events; read on first need */

	json_t *entry;
	struct tacho_text terms;
	const char *bad_key; /* the first whose value makes no sense */
	bool no_memory;
};

static void vendor_reader_fini(struct vendor_reader *reader)
{
	document_fini(&reader->document);
	json_decref(reader->standard);
	tacho_text_fini(&reader->terms);
}

static struct tacho_error *parse(struct document *document)
{
	json_error_t error;

	document->root = json_loads(document->file.rest, 0, &error);
	document->file.line = document->root ? 1 : (unsigned)error.line;
	if (!document->root)
		return tacho_table_file_refuse(&document->file, NULL, "not valid JSON: %s",
					       error.text);
	document->entries = json_is_object(document->root)
				    ? json_object_get(document->root, "Events")
				    : document->root;
	if (!json_is_array(document->entries))
		return tacho_table_file_refuse(&document->file,
					       "it must be an array, or have one called \"Events\"",
					       "not a table of events");
	return NULL;
}

/* The value of a key of the current entry; "" if it has none. */
static const char *text_of(const struct vendor_reader *reader, const char *key)
{
	const char *text = json_string_value(json_object_get(reader->entry, key));

	return text ? text : "";
}

/* Where JSON text first has this string, in any case; or NULL. */
static const char *find_string(const char *text, const char *string)
{
	size_t length = strlen(string);

	while ((text = strchr(text, '"')))
		if (((*++text ^ *string) & ~('a' ^ 'A')) == 0 &&
		    strncasecmp(text, string, length) == 0 && text[length] == '"')
			return text;
	return NULL;
}

/* Jansson keeps no positions, so a mistake is placed by its text. */
static void find_line(struct tacho_table_file *file, const char *string)
{
	file->line = 1;
	for (const char *at = find_string(file->rest, string); at && at > file->rest; at--)
		file->line += at[-1] == '\n';
}

static const char *keep(struct vendor_reader *reader, const char *text)
{
	reader->no_memory |= !tacho_scan_keep(reader->arena, &text);
	return text;
}

/* A number, or the first of several: an offcore event has one for each of its registers. */
static uint64_t number_of(struct vendor_reader *reader, const char *key)
{
	const json_t *value = json_object_get(reader->entry, key);
	const char *text = text_of(reader, key);
	uint64_t number = 0;
	char first[32];

	if (json_is_integer(value))
		return (uint64_t)json_integer_value(value);
	if (!*text || strcmp(text, "null") == 0)
		return 0;
	snprintf(first, sizeof(first), "%.*s", (int)strcspn(text, ","), text);
	if (!tacho_scan_number(tacho_scan_trim(first), &number) && !reader->bad_key)
		reader->bad_key = key;
	return number;
}

static void add_term(struct vendor_reader *reader, const char *term, uint64_t value)
{
	if (value)
		tacho_text_printf(&reader->terms, "%s%s=%#" PRIx64, reader->terms.length ? "," : "",
				  term, value);
}

static void add_text_term(struct vendor_reader *reader, const char *term)
{
	tacho_text_printf(&reader->terms, "%s%s", reader->terms.length ? "," : "", term);
}

static void add_plain_terms(struct vendor_reader *reader)
{
	static const char *const terms[][2] = {
		{ "CounterMask", "cmask" },
		{ "Invert", "inv" },
		{ "EdgeDetect", "edge" },
		{ "AnyThread", "any" },
		{ "Equal", "eq" },
		{ "PortMask", "ch_mask" },
		{ "FCMask", "fc_mask" },
		{ "EnAllCores", "enallcores" },
		{ "EnAllSlices", "enallslices" },
		{ "SliceId", "sliceid" },
		{ "ThreadMask", "threadmask" },
		{ "RdWrMask", "rdwrmask" },
		{ "ConfigCode", "config" },
		{ "EventidCode", "eventid" },
		{ "NodeType", "type" },
	};

	for (size_t i = 0; i < TACHO_COUNT(terms); i++)
		add_term(reader, terms[i][1], number_of(reader, terms[i][0]));
}

/* What goes into a second register. */
static void add_filter_terms(struct vendor_reader *reader)
{
	uint64_t msr = number_of(reader, "MSRIndex");
	const char *filter = text_of(reader, "Filter");

	if (msr)
		add_term(reader,
			 msr == 0x3f6	? "ldlat"
			 : msr == 0x3f7 ? "frontend"
					: "offcore_rsp",
			 number_of(reader, "MSRValue"));
	if (strchr(filter, '='))
		add_text_term(reader, filter);
	else if (strcmp(filter, "Filter0") == 0 || strcmp(filter, "Filter1") == 0)
		add_term(reader, "config1",
			 number_of(reader, "FILTER_VALUE") << (filter[6] == '1' ? 32 : 0));
}

static uint64_t umask_of(struct vendor_reader *reader)
{
	/* For I/O events, the extension only repeats the port and flow masks. */
	bool repeats = number_of(reader, "PortMask") || number_of(reader, "FCMask");

	return number_of(reader, "UMask") | (repeats ? 0 : number_of(reader, "UMaskExt") << 8);
}

static const char *pmu_of(struct vendor_reader *reader, const char *suffix)
{
	static const char *const renamed[][2] = {
		{ "CBO", "uncore_cbox" },
		{ "SBO", "uncore_sbox" },
		{ "QPI LL", "uncore_qpi" },
		{ "UPI LL", "uncore_upi" },
		{ "iMPH-U", "uncore_arb" },
		{ "NCU", "uncore_clock" },
		{ "L3PMC", "amd_l3" },
		{ "DFPMC", "amd_df" },
		{ "UMCPMC", "amd_umc" },
		{ "core", NULL },
		{ "cpu", NULL },
	};
	const char *unit = text_of(reader, "Unit");

	if (!*unit)
		return reader->origin->pmu;
	for (size_t i = 0; i < TACHO_COUNT(renamed); i++)
		if (strcasecmp(unit, renamed[i][0]) == 0)
			return renamed[i][1];

	bool prefixed =
		reader->set->layout == TACHO_LAYOUT_INTEL && !tacho_starts_with(unit, "cpu_");
	char *name = tacho_arena_printf(reader->arena, "%s%s%s", prefixed ? "uncore_" : "", unit,
					suffix);
	reader->no_memory |= !name;
	/* A comma stands for the number of a die. */
	for (char *at = name; at && *at; at++)
		*at = *at == ',' ? '*' : (char)tolower((unsigned char)*at);
	return name;
}

static uint64_t counters_of(const struct vendor_reader *reader)
{
	const char *text = text_of(reader, "Counter"), *fixed = "Fixed counter ";
	uint64_t counters;

	if (strcasecmp(text, "FIXED") == 0)
		return FIXED_COUNTER(0);
	if (strncasecmp(text, fixed, strlen(fixed)) == 0 &&
	    tacho_scan_number(text + strlen(fixed), &counters) &&
	    counters < 64 - TACHO_FIRST_FIXED_COUNTER)
		return FIXED_COUNTER(counters);
	return tacho_scan_bits(text, &counters) ? counters : 0;
}

/* Linux knows the fixed counters by the codes of the general events that count the same. */
static bool rename_fixed_event(struct tacho_catalog_event *event, struct vendor_reader *reader)
{
	static const struct {
		const char *name;
		uint64_t code, umask;
	} events[] = {
		{ "INST_RETIRED.ANY", 0xc0, 0 },
		{ "INST_RETIRED.ANY_P", 0xc0, 0 },
		{ "CPU_CLK_UNHALTED.THREAD", 0x3c, 0 },
		{ "CPU_CLK_UNHALTED.CORE", 0x3c, 0 },
		{ "CPU_CLK_UNHALTED.THREAD_ANY", 0x3c, 0 },
		{ "CPU_CLK_UNHALTED.REF", 0, 0x03 },
	};

	for (size_t i = 0; i < TACHO_COUNT(events); i++) {
		/* Later Atoms have a general event that is called REF. */
		if (strcasecmp(event->name, events[i].name) == 0 &&
		    (events[i].code || !(event->counters & (FIXED_COUNTER(0) - 1)))) {
			event->code = events[i].code;
			add_term(reader, "umask", events[i].umask);
			return true;
		}
	}
	return false;
}

/* Linux picks a free-running counter by its kind, in the mask's upper half, and its index. */
static void read_free_running(struct tacho_catalog_event *event, struct vendor_reader *reader)
{
	uint64_t counter = number_of(reader, "Counter");

	event->code = UNCORE_FIXED_CODE;
	event->pmu = pmu_of(reader, "_free_running");
	if (strcasestr(event->name, "CLOCKTICKS"))
		add_term(reader, "umask", 0x10);
	else if (strcasestr(event->name, "IIO_BANDWIDTH") && counter)
		add_term(reader, "umask", 0x20 + (counter - 1) / 8 * 0x10 + (counter - 1) % 8);
	else
		add_text_term(reader, "umask=?");
}

static void read_encoding(struct tacho_catalog_event *event, struct vendor_reader *reader)
{
	const char *counter_type = text_of(reader, "CounterType");

	event->pmu = pmu_of(reader, "");
	event->code = number_of(reader, "EventCode") | number_of(reader, "ExtSel") << 8;
	event->counters = counters_of(reader);
	reader->terms.length = 0;
	if (strcmp(counter_type, "FREERUN") == 0)
		read_free_running(event, reader);
	else if (strcasecmp(text_of(reader, "Counter"), "FIXED") == 0)
		event->code = UNCORE_FIXED_CODE;
	else if (!rename_fixed_event(event, reader))
		add_term(reader, "umask", umask_of(reader));
	add_plain_terms(reader);
	add_filter_terms(reader);
	event->terms = keep(reader, tacho_text_string(&reader->terms));
}

static const char *description_of(struct vendor_reader *reader)
{
	const char *brief = text_of(reader, "BriefDescription");

	return keep(reader, *brief ? brief : text_of(reader, "PublicDescription"));
}

static void read_event(struct vendor_reader *reader)
{
	struct tacho_catalog_event event = {
		.name = keep(reader, text_of(reader, "EventName")),
		.description = description_of(reader),
		.default_period = number_of(reader, "SampleAfterValue"),
		.deprecated = number_of(reader, "Deprecated"),
		.taken_alone = number_of(reader, "TakenAlone"),
		.per_package = number_of(reader, "PerPkg"),
	};
	const char *unit = tacho_scan_scale(text_of(reader, "ScaleUnit"), &event.scale);

	if (!event.name)
		return;
	event.unit = *unit ? keep(reader, unit) : NULL;
	read_encoding(&event, reader);
	reader->no_memory |= !tacho_vec_push(&reader->set->events, event);
}

static void read_metric(struct vendor_reader *reader)
{
	const char *pmu = pmu_of(reader, "");
	struct tacho_catalog_metric metric = {
		.name = keep(reader, text_of(reader, "MetricName")),
		.formula = keep(reader, text_of(reader, "MetricExpr")),
		.description = description_of(reader),
		.groups = keep(reader, text_of(reader, "MetricGroup")),
		.scale_unit = keep(reader, text_of(reader, "ScaleUnit")),
		.pmu = pmu && tacho_starts_with(pmu, "cpu_") ? pmu : reader->origin->pmu,
	};

	reader->no_memory |= !tacho_vec_push(&reader->set->metrics, metric);
}

static struct tacho_error *read_standard_file(struct vendor_reader *reader, const char *name)
{
	const char *path = tacho_arena_printf(reader->arena, "%s/%s", reader->origin->top, name);
	TACHO_LOCAL(document) document = { 0 };

	TACHO_TRY(path ? tacho_table_file_init(&document.file, path, NULL)
		       : tacho_error_no_memory());
	TACHO_TRY(parse(&document));
	return json_array_extend(reader->standard, document.entries) ? tacho_error_no_memory()
								     : NULL;
}

static struct tacho_error *read_standard(struct vendor_reader *reader)
{
	struct tacho_names names;

	reader->standard = json_array();
	if (!reader->standard)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_scan_directory(reader->arena, &names, "%s", reader->origin->top));
	tacho_vec_each(name, &names)
		if (tacho_ends_with(*name, ".json"))
			TACHO_TRY(read_standard_file(reader, *name));
	return NULL;
}

/* Fill in what an entry leaves to the architecture's event or metric of this name. */
static struct tacho_error *inherit(struct vendor_reader *reader, const char *name)
{
	if (!reader->standard)
		TACHO_TRY(read_standard(reader));
	for (size_t i = 0; i < json_array_size(reader->standard); i++) {
		json_t *standard = json_array_get(reader->standard, i);
		const json_t *own = json_object_get(standard, "EventName");
		const char *text =
			json_string_value(own ? own : json_object_get(standard, "MetricName"));

		if (text && strcasecmp(text, name) == 0)
			return json_object_update_missing(reader->entry, standard)
				       ? tacho_error_no_memory()
				       : NULL;
	}
	find_line(&reader->document.file, name);
	return tacho_table_file_refuse(&reader->document.file,
				       "it belongs in a JSON file beside mapfile.csv",
				       "the architecture has no event '%s'", name);
}

static struct tacho_error *read_entry(struct vendor_reader *reader)
{
	if (*text_of(reader, "ArchStdEvent"))
		TACHO_TRY(inherit(reader, text_of(reader, "ArchStdEvent")));
	if (*text_of(reader, "EventName"))
		read_event(reader);
	if (*text_of(reader, "MetricName") && *text_of(reader, "MetricExpr"))
		read_metric(reader);
	if (reader->no_memory || reader->terms.failed)
		return tacho_error_no_memory();
	if (!reader->bad_key)
		return NULL;

	const char *value = text_of(reader, reader->bad_key);
	find_line(&reader->document.file, value);
	return tacho_table_file_refuse(&reader->document.file, NULL,
				       "the %s of %s is not a number: '%s'", reader->bad_key,
				       text_of(reader, "EventName"), value);
}

/* The object that holds the byte at `inside`, or NULL. A brace before that may be in a string. */
static json_t *parse_around(const char *text, const char *inside)
{
	const char *brace = inside;
	json_error_t error;

	for (int i = 0; i < MAX_BRACES_IN_TEXT && (brace = memrchr(text, '{', brace - text)); i++) {
		json_t *object = json_loads(brace, JSON_DISABLE_EOF_CHECK, &error);

		if (object && brace + error.position > inside)
			return object;
		json_decref(object);
	}
	return NULL;
}

/* Parse just the entries that have the name, which is many times faster. False: parse it all. */
static bool parse_excerpt(struct document *document, const char *name)
{
	const char *text = document->file.rest, *at = find_string(text, name);

	if (at && (document->file.text.length < SMALL_FILE_BYTES ||
		   !tacho_ends_with(tacho_scan_trim(document->file.rest),
				    text[strspn(text, " \t\n")] == '[' ? "]" : "}")))
		return false;
	document->entries = document->root = json_array();
	for (; at && document->root; at = find_string(at, name)) {
		if (json_array_append_new(document->entries, parse_around(text, at)) != 0) {
			json_decref(document->root);
			document->root = NULL;
		}
	}
	return document->root;
}

static bool is_called(const struct vendor_reader *reader, const char *name)
{
	const char *own = text_of(reader, "EventName");

	return strcasecmp(*own ? own : text_of(reader, "ArchStdEvent"), name) == 0;
}

struct tacho_error *tacho_vendor_load(struct tacho_catalog *catalog, struct tacho_event_set *set,
				      const char *wanted)
{
	TACHO_LOCAL(vendor_reader)
	reader = { .arena = &catalog->arena, .set = set, .origin = set->origin };
	struct document *document = &reader.document;

	TACHO_TRY(tacho_table_file_init(&document->file, reader.origin->path, NULL));
	if (wanted && parse_excerpt(document, wanted)) {
		TACHO_TRY(tacho_catalog_add_excerpt(catalog, set, wanted, &reader.set));
	} else {
		set->includes.count = 0;
		TACHO_TRY(parse(document));
	}
	for (size_t i = 0; i < json_array_size(document->entries); i++) {
		reader.entry = json_array_get(document->entries, i);
		/* An excerpt may have met the name as some other event's value. */
		if (!wanted || reader.set == set || is_called(&reader, wanted))
			TACHO_TRY(read_entry(&reader));
	}
	reader.set->load = NULL;
	return NULL;
}

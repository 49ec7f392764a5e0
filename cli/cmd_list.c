/* tacho list */
#include <errno.h>
#include <fnmatch.h>

#include "base/suggest.h"
#include "catalog/sets.h"
#include "commands.h"
#include "count/available_metrics.h"
#include "event_listing.h"
#include "event_options.h"
#include "kernel/countable.h"
#include "presets.h"

#define KIND(kind) (1U << (kind))
#define METRICS KIND(TACHO_ITEM_TABLE + 1)
#define EVERYTHING (2 * METRICS - 1)

struct list_settings {
	struct cli_event_settings events;
	struct cli_event_listing listing;
	const char *output;
	bool sets, available_only;
};

#define AT(member) offsetof(struct list_settings, member)

static struct tacho_error *clear_flag(void *member, const char *none)
{
	(void)none;
	*(bool *)member = false;
	return NULL;
}

static const struct cli_option options[] = {
	{ 0, "cpus", CLI_FLAG, AT(sets), .help = "list the event sets instead" },
	{ 'j', "json", CLI_FLAG, AT(listing.json), .help = "print one JSON object a line" },
	{ 0, "available", CLI_FLAG, AT(available_only),
	  .help = "leave out the events that this machine cannot count" },
	{ 0, "no-desc", CLI_FLAG, AT(listing.no_descriptions),
	  .help = "leave out the descriptions" },
	{ 'd', "desc", CLI_CALL, AT(listing.no_descriptions), .help = "show them (default)",
	  .call = clear_flag },
	{ 'o', "output", CLI_STRING, AT(output), "FILE", .help = "print to FILE" },
	{ 0, "raw-dump", CLI_FLAG, AT(listing.names_only), .help = "print only the names" },
	{ 0 },
};

/* perf's words for kinds of event. */
static const struct {
	const char *word, *other_word;
	unsigned kinds;
} categories[] = {
	{ "hw", "hardware", KIND(TACHO_ITEM_HARDWARE) },
	{ "sw", "software", KIND(TACHO_ITEM_SOFTWARE) | KIND(TACHO_ITEM_TOOL) },
	{ "hwcache", "hwcache", KIND(TACHO_ITEM_CACHE) },
	{ "tracepoint", "tracepoints", KIND(TACHO_ITEM_TRACEPOINT) },
	{ "pmu", "pmus", KIND(TACHO_ITEM_PMU) | KIND(TACHO_ITEM_TABLE) },
	{ "metric", "metrics", METRICS },
	{ "metricgroup", "metricgroups", METRICS },
};

struct list_search {
	struct list_settings *settings;
	struct tacho_catalog *catalog, *host;
	unsigned whole_kinds; /* listed whatever the patterns are */
	TACHO_VEC(const char *) patterns;
	struct tacho_suggest suggest;
	size_t shown;
};

static void list_search_fini(struct list_search *search)
{
	if (search->host != search->catalog)
		tacho_catalog_free(search->host);
	tacho_catalog_free(search->catalog);
	tacho_vec_fini(&search->patterns);
}

static struct tacho_error *read_patterns(struct list_search *search, char **words)
{
	search->whole_kinds = *words ? 0 : EVERYTHING;
	for (; *words; words++) {
		unsigned kinds = 0;

		for (size_t i = 0; i < TACHO_COUNT(categories); i++)
			if (strcmp(*words, categories[i].word) == 0 ||
			    strcmp(*words, categories[i].other_word) == 0)
				kinds = categories[i].kinds;
		/* "cache" is a category of perf's, and also what one searches for. */
		search->whole_kinds |=
			strcmp(*words, "cache") == 0 ? KIND(TACHO_ITEM_CACHE) : kinds;
		if (!kinds && !tacho_vec_push(&search->patterns, *words))
			return tacho_error_no_memory();
	}
	search->suggest.wanted = search->patterns.count ? search->patterns.items[0] : NULL;
	return NULL;
}

static bool wants(const struct list_search *search, unsigned kind)
{
	return search->patterns.count || search->whole_kinds & kind;
}

/* A pattern with wildcards is for the whole text; any other is for a part. */
static bool matches(const struct list_search *search, const char *text)
{
	tacho_vec_each(pattern, &search->patterns)
		if (text && (strpbrk(*pattern, "*?[") ? fnmatch(*pattern, text, FNM_CASEFOLD) == 0
						      : strcasestr(text, *pattern) != NULL))
			return true;
	return false;
}

static bool item_matches(const struct list_search *search, const struct tacho_item *item)
{
	const struct tacho_catalog_event *event = item->event;

	for (size_t i = 0; event->mask && i < event->mask->count; i++)
		if (matches(search, event->mask->values[i].name) ||
		    matches(search, event->mask->values[i].description))
			return true;
	return matches(search, event->name) || matches(search, item->other_name) ||
	       matches(search, event->description) || matches(search, event->pmu);
}

static struct tacho_error *show_item(void *state, const struct tacho_item *item)
{
	struct list_search *search = state;
	const char *obstacle;

	if (!(search->whole_kinds & KIND(item->kind)) && !item_matches(search, item)) {
		if (!search->shown && search->suggest.wanted)
			tacho_suggest_offer(&search->suggest, item->event->name);
		return NULL;
	}
	TACHO_TRY(tacho_item_obstacle(search->host, item, &obstacle));
	if (obstacle && search->settings->available_only)
		return NULL;
	search->shown++;
	cli_list_event(&search->settings->listing, item, obstacle);
	return cli_flush_if_full(&search->settings->listing.out);
}

static struct tacho_error *show_kind(struct list_search *search, enum tacho_item_kind kind)
{
	struct tacho_error *err =
		wants(search, KIND(kind))
			? tacho_inventory_visit(search->catalog, kind, show_item, search)
			: NULL;

	/* Most users may not read the tracepoints, which is no reason to list nothing. */
	if (!err || tacho_error_code(err) != TACHO_ERR_DENIED || kind != TACHO_ITEM_TRACEPOINT ||
	    (search->whole_kinds == KIND(kind) && !search->patterns.count))
		return err;
	err = tacho_warning_of(err, TACHO_WARN_EVENT_UNSUPPORTED, "tracepoints", 0);
	cli_warn_as(err, search->settings->listing.json);
	tacho_error_free(err);
	return NULL;
}

static void show_metric(struct list_search *search, const struct tacho_catalog_metric *metric,
			bool built_in)
{
	if (!(search->whole_kinds & METRICS) && !matches(search, metric->name) &&
	    !matches(search, metric->description) && !matches(search, metric->groups))
		return;
	search->shown++;
	cli_list_metric(&search->settings->listing, metric, built_in);
}

static struct tacho_error *show_metrics(struct list_search *search)
{
	TACHO_AUTOFREE tacho_metric_table table = { 0 };

	TACHO_TRY(tacho_metrics_available(search->catalog, &table));
	tacho_vec_each(entry, &table) {
		bool built_in = entry->source == TACHO_METRIC_BUILT_IN;

		/* They are no part of a set, so with --cpu they have to be asked for. */
		if (!built_in || !search->settings->events.cpu ||
		    (search->whole_kinds & METRICS && search->whole_kinds != EVERYTHING))
			show_metric(search, &entry->metric, built_in);
	}
	return NULL;
}

static struct tacho_error *show_events(struct list_search *search)
{
	TACHO_LOCAL(tacho_event_sets) sets = { 0 };

	if (!search->settings->events.cpu) {
		for (enum tacho_item_kind kind = 0; kind <= TACHO_ITEM_TABLE; kind++)
			TACHO_TRY(show_kind(search, kind));
	} else if (wants(search, KIND(TACHO_ITEM_TABLE))) {
		TACHO_TRY(tacho_catalog_cpu_sets(search->catalog, &sets));
		if (sets.count)
			TACHO_TRY(tacho_inventory_visit_set(search->catalog, sets.items[0],
							    show_item, search));
	}
	return wants(search, METRICS) ? show_metrics(search) : NULL;
}

static struct tacho_error *show_sets(struct list_search *search)
{
	TACHO_LOCAL(tacho_event_sets) sets = { 0 };
	bool own;

	TACHO_TRY(search->settings->events.cpu ? tacho_catalog_cpu_sets(search->catalog, &sets)
					       : tacho_catalog_all_sets(search->catalog, &sets));
	tacho_vec_each(set, &sets) {
		if (search->whole_kinds != EVERYTHING && !matches(search, (*set)->name) &&
		    !matches(search, (*set)->cpu))
			continue;
		TACHO_TRY(tacho_catalog_has_set(search->host, *set, &own));
		if (!own && search->settings->available_only)
			continue;
		search->shown++;
		cli_list_set(&search->settings->listing, *set, own);
	}
	return NULL;
}

static struct tacho_error *redirect_output(const char *path)
{
	TACHO_AUTOCLOSE int fd = -1;

	TACHO_TRY(cli_preset_open_output(path, &fd));
	return dup2(fd, STDOUT_FILENO) < 0 ? tacho_error_os(errno, "cannot write %s", path) : NULL;
}

static struct tacho_error *list(struct list_settings *settings, char **words)
{
	TACHO_LOCAL(list_search) search = { .settings = settings };
	struct cli_event_settings host = settings->events;

	host.cpu = NULL;
	if (settings->output)
		TACHO_TRY(redirect_output(settings->output));
	settings->listing.width = cli_terminal_width(STDOUT_FILENO);
	TACHO_TRY(read_patterns(&search, words));
	TACHO_TRY(cli_event_catalog(&settings->events, &search.catalog));
	if (settings->events.cpu)
		TACHO_TRY(cli_event_catalog(&host, &search.host));
	else
		search.host = search.catalog;
	TACHO_TRY(settings->sets ? show_sets(&search) : show_events(&search));
	if (search.shown || !search.patterns.count)
		return NULL;
	return tacho_suggest_advise(
		&search.suggest,
		tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"try a shorter pattern; --cpu SET looks at another CPU, and --event-dir adds tables",
			"nothing matches '%s'", search.suggest.wanted));
}

static int run(int argc, char **argv)
{
	struct list_settings settings = { 0 };
	struct cli_operands operands;

	cli_parse(&cli_command_list, argc, argv, &settings, &operands);
	if (settings.listing.json &&
	    (settings.listing.names_only || settings.listing.no_descriptions))
		return cli_misuse(
			"list",
			tacho_error_new(TACHO_ERR_INVALID, NULL,
					"--json cannot be combined with --raw-dump or --no-desc"));
	return cli_finish(&settings.listing.out, list(&settings, operands.words));
}

const struct cli_command cli_command_list = {
	.name = "list",
	.summary = "list and search events, metrics and event sets",
	.usage = "[PATTERN...] [--cpu SET] [--json] | --cpus",
	.details =
		"A PATTERN is looked for in names, descriptions and unit masks, in any case; one with\n"
		"* ? or [ must match the full text. The words hw, sw, cache, pmu, tracepoint and metric\n"
		"choose a kind. Events that this machine cannot count are marked.\n",
	.examples = "  tacho list tlb\n"
		    "  tacho list 'sched:*'\n"
		    "  tacho list --cpu p3 L2_\n"
		    "  tacho list --cpus\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 },
					      { "Event tables", cli_event_set_options, AT(events) },
					      { 0 } },
	.run = run,
};

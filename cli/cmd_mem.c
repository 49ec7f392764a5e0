/* tacho mem: record and report, with the events and columns of memory accesses. */
#include "commands.h"
#include "event/memory_events.h"
#include "event_options.h"
#include "perf_only.h"
#include "presets.h"
#include "report/layout.h"

#define STORE_SORT "mem,sym,dso,symbol_daddr,dso_daddr,tlb,locked"

typedef TACHO_VEC(const char *) mem_words;

struct mem_settings {
	struct tacho_memory_choice choice;
	bool physical, page_size, all_user, all_kernel, force, verbose;
	const char *cpus, *input, *separator;
};

#define AT(member) offsetof(struct mem_settings, member)

/* The second and third of each are what perf's -e calls them. */
static const char *const load_names[] = { "load", "ldlat-loads", "mem-ldst" };
static const char *const store_names[] = { "store", "ldlat-stores", "mem-ldst" };

static bool begins_with_one_of(const char *list, const char *const *names)
{
	const size_t length = strcspn(list, ",");

	for (size_t i = 0; i < TACHO_COUNT(load_names); i++)
		if (strlen(names[i]) == length && strncmp(names[i], list, length) == 0)
			return true;
	return false;
}

static bool begins_with_type(const char *list)
{
	return begins_with_one_of(list, load_names) || begins_with_one_of(list, store_names);
}

static struct tacho_error *add_types(void *member, const char *list)
{
	struct tacho_memory_choice *choice = member;

	for (const char *rest = list;; rest = strchr(rest, ',') + 1) {
		if (!begins_with_type(rest))
			return tacho_error_new(TACHO_ERR_INVALID, "write load, store or load,store",
					       "'%s' is not a type of memory access", list);
		choice->loads |= begins_with_one_of(rest, load_names);
		choice->stores |= begins_with_one_of(rest, store_names);
		if (!strchr(rest, ','))
			return NULL;
	}
}

#define TYPE_OPTION                                                                                \
	{                                                                                          \
		't', "type", CLI_CALL, AT(choice), "load|store", "which accesses (default: both)", \
			.call = add_types                                                          \
	}
#define PHYSICAL_OPTION(letter)                                                                    \
	{                                                                                          \
		letter, "phys-data", CLI_FLAG, AT(physical), .help = "add physical addresses"      \
	}
#define PAGE_SIZE_OPTION                                                                           \
	{                                                                                          \
		0, "data-page-size", CLI_FLAG, AT(page_size), .help = "add the sizes of pages"     \
	}

static const struct cli_option shared_options[] = {
	TYPE_OPTION,
	PHYSICAL_OPTION('p'),
	PAGE_SIZE_OPTION,
	{ 'C', "cpu", CLI_STRING, AT(cpus), "LIST", .help = "only on these CPUs" },
	{ 'i', "input", CLI_STRING, AT(input), "FILE", .help = "the recording to report on" },
	{ 'f', "force", CLI_FLAG, AT(force), .help = "trust files that belong to another user" },
	{ 'v', "verbose", CLI_FLAG, AT(verbose), .help = "as for record or report" },
	{ 0 },
};

static const struct cli_option record_options[] = {
	TYPE_OPTION,
	{ 'e', "event", CLI_CALL, AT(choice), "ldlat-loads|ldlat-stores", "the same as -t",
	  .call = add_types },
	{ 0, "ldlat", CLI_UNSIGNED, AT(choice.latency), "CYCLES",
	  .help = "only loads that take this long (default on Intel: 30)" },
	PHYSICAL_OPTION(0),
	PAGE_SIZE_OPTION,
	{ 'U', "all-user", CLI_FLAG, AT(all_user), .help = "sample in user space only" },
	{ 'K', "all-kernel", CLI_FLAG, AT(all_kernel), .help = "sample in the kernel only" },
	{ 0 },
};

static const struct cli_option report_options[] = {
	TYPE_OPTION,
	PHYSICAL_OPTION(0),
	PAGE_SIZE_OPTION,
	{ 'x', "field-separator", CLI_STRING, AT(separator), "TEXT",
	  .help = "put TEXT between the columns, and no padding" },
	{ 0 },
};

static const struct cli_command record_command = {
	.name = "mem record",
	.summary = "sample loads and stores, with their addresses and latencies",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
	.details =
		"It needs Intel's PEBS or AMD's IBS, and also takes the options of 'tacho record'.\n",
	.examples = "  tacho mem record -- ./program\n"
		    "  tacho mem record -t load --ldlat 100 -p 1234 --duration 5s\n",
	.groups = (const struct cli_group[]){ { "Options", record_options, 0 }, { 0 } },
};

static const struct cli_command report_command = {
	.name = "mem report",
	.summary = "show memory accesses by their cost",
	.usage = "[OPTIONS]",
	.details =
		"It also takes the options of 'tacho report'. With -t store, it leaves out the columns\n"
		"that only loads have.\n",
	.examples =
		"  tacho mem report\n"
		"  tacho mem report -s mem                  which cache or memory served them?\n"
		"  tacho mem report -s symbol_daddr,sym     which variables, from which code?\n",
	.groups = (const struct cli_group[]){ { "Options", report_options, 0 }, { 0 } },
};

/* The option that a word is, with its value if that is attached; or NULL. */
static const struct cli_option *option_of(const struct cli_command *command, const char *word,
					  const char **out_value)
{
	const bool is_long = word[1] == '-';
	const size_t length = is_long ? strcspn(word, "=") : 2;

	*out_value = word[length] ? word + length + is_long : NULL;
	for (const struct cli_group *group = command->groups; group->options; group++)
		for (const struct cli_option *o = group->options; o->letter || o->name; o++)
			if (is_long ? o->name && strlen(o->name) == length - 2 &&
					      strncmp(o->name, word + 2, length - 2) == 0
				    : o->letter == word[1])
				return o;
	return NULL;
}

/* Whether an option, which may have a value, is the subcommand's own. */
static bool is_own(const struct cli_command *command, const char *word, const char *next)
{
	const char *value;
	const struct cli_option *option = option_of(command, word, &value);
	TACHO_SCOPED(tacho_error) refusal = cli_perf_only_refuse(command->name, word);

	value = value ? value : next;
	/* With other values, -t and -e mean what they do to record and report. */
	if (option && option->call == add_types && !tacho_starts_with(word, "--type"))
		return value && begins_with_type(value);
	return option || refusal || strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0;
}

static bool takes_next_word(const struct cli_command *command, const char *word)
{
	const char *value;
	const struct cli_option *option = option_of(command, word, &value);

	return option && option->value && cli_option_needs_value(option) && !value;
}

/* Divide the words between a subcommand's own options and the command that it runs. */
static bool divide(const struct cli_command *command, const struct cli_command *base, char **words,
		   mem_words *out_own, mem_words *out_rest)
{
	bool fits = true, in_options = true;

	for (size_t count; fits && *words; words += count) {
		const char *word = *words;

		in_options &= strcmp(word, "--") != 0 && (word[0] == '-' || !base->runs_command);

		const bool is_option = in_options && word[0] == '-' && word[1];
		const bool own = is_option && is_own(command, word, words[1]);
		mem_words *list = own ? out_own : out_rest;

		count = is_option && words[1] && takes_next_word(own ? command : base, word) ? 2
											     : 1;
		fits = tacho_vec_append(list, words, count);
	}
	return fits && tacho_vec_push(out_own, NULL) && tacho_vec_push(out_rest, NULL);
}

struct mem_argument {
	bool wanted;
	const char *option, *value;
};

static int run_base(const struct cli_command *base, const struct mem_argument *arguments,
		    size_t count, const mem_words *rest)
{
	TACHO_AUTOFREE mem_words words = { 0 };
	bool fits = tacho_vec_push(&words, base->name);

	for (const struct mem_argument *each = arguments; each < arguments + count; each++)
		if (each->wanted)
			fits = fits && tacho_vec_push(&words, each->option) &&
			       (!each->value || tacho_vec_push(&words, each->value));
	if (!fits || !tacho_vec_append(&words, rest->items, rest->count))
		return cli_fail(tacho_error_no_memory());
	return base->run((int)words.count - 1, (char **)words.items);
}

static struct tacho_error *choose_events(struct tacho_memory_choice choice, struct tacho_text *out)
{
	TACHO_SCOPED(tacho_catalog) catalog = NULL;

	TACHO_TRY(cli_event_catalog(&(struct cli_event_settings){ 0 }, &catalog));
	return tacho_memory_events(catalog, choice, out);
}

static int record(const struct mem_settings *settings, const mem_words *rest)
{
	TACHO_LOCAL(tacho_text) events = { 0 };

	if (settings->choice.latency && !settings->choice.loads)
		return cli_misuse(record_command.name,
				  tacho_error_new(TACHO_ERR_INVALID, "leave out one of them",
						  "--ldlat is about loads, and -t store has none"));

	struct tacho_error *err = choose_events(settings->choice, &events);
	if (err)
		return cli_fail(err);

	const struct mem_argument arguments[] = {
		{ true, "-e", tacho_text_string(&events) },
		{ true, "-d", NULL },
		{ settings->choice.loads, "-W", NULL },
		{ settings->physical, "--phys-data", NULL },
		{ settings->page_size, "--data-page-size", NULL },
		{ settings->all_user, "--all-user", NULL },
		{ settings->all_kernel, "--all-kernel", NULL },
		{ settings->cpus, "-C", settings->cpus },
		{ settings->input, "--input", settings->input },
		{ settings->force, "--force", NULL },
		{ settings->verbose, "-v", NULL },
	};
	return run_base(&cli_command_record, arguments, TACHO_COUNT(arguments), rest);
}

static int report(const struct mem_settings *settings, const mem_words *rest)
{
	TACHO_LOCAL(tacho_text) keys = { 0 };

	tacho_text_printf(&keys, "%s%s%s", settings->choice.loads ? TACHO_MEMORY_SORT : STORE_SORT,
			  settings->physical ? ",phys_daddr" : "",
			  settings->page_size ? ",data_page_size" : "");
	if (keys.failed)
		return cli_fail(tacho_error_no_memory());

	/* In a group, Intel's companion of the load event would come first, and order the rows. */
	const struct mem_argument arguments[] = {
		{ true, "--mem-mode", NULL },
		{ true, "--no-group", NULL },
		{ true, "-n", NULL },
		{ !settings->choice.loads || settings->physical || settings->page_size, "-s",
		  tacho_text_string(&keys) },
		{ settings->cpus, "-C", settings->cpus },
		{ settings->input, "-i", settings->input },
		{ settings->separator, "-t", settings->separator },
		{ settings->force, "-f", NULL },
		{ settings->verbose, "-v", NULL },
	};
	return run_base(&cli_command_report, arguments, TACHO_COUNT(arguments), rest);
}

static int run(int argc, char **argv)
{
	struct mem_settings settings = { 0 };
	TACHO_AUTOFREE mem_words own = { 0 };
	TACHO_AUTOFREE mem_words rest = { 0 };
	struct cli_operands words;

	cli_parse(&cli_command_mem, argc, argv, &settings, &words);

	const struct cli_command *command = cli_preset_choose(&cli_command_mem, words);
	const bool records = command == &record_command;
	if (!tacho_vec_push(&own, words.words[0]) ||
	    !divide(command, records ? &cli_command_record : &cli_command_report, words.words + 1,
		    &own, &rest))
		return cli_fail(tacho_error_no_memory());
	cli_parse(command, (int)own.count - 1, (char **)own.items, &settings, NULL);
	if (!settings.choice.loads && !settings.choice.stores)
		settings.choice.loads = settings.choice.stores = true;
	return records ? record(&settings, &rest) : report(&settings, &rest);
}

const struct cli_command cli_command_mem = {
	.name = "mem",
	.summary = "find the loads and stores that wait for memory, and their data",
	.usage = "[OPTIONS] record|report [OPTIONS]",
	.examples = "  tacho mem record -- ./program\n"
		    "  tacho mem report -s symbol_daddr,mem     which variables miss the caches?\n",
	.groups = (const struct cli_group[]){ { "Options", shared_options, 0 }, { 0 } },
	.runs_command = true,
	.run = run,
	.subcommands =
		(const struct cli_command *const[]){ &record_command, &report_command, NULL },
};

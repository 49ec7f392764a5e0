#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>

#include "base/arena.h"
#include "base/suggest.h"
#include "base/vec.h"
#include "format/input_files.h"
#include "perf_only.h"
#include "terminal.h"

/* What getopt returns for a long option is this plus the index of its binding. */
#define FIRST_BINDING 256

struct binding {
	const struct cli_option *option; /* NULL: help */
	void *member;
	const char *name;
	bool negated;
};

struct options_parser {
	TACHO_VEC(struct binding) bindings;
	TACHO_VEC(struct option) longs;
	struct tacho_text letters;
	struct tacho_arena names;
	bool has_operands;
};

static void options_parser_fini(struct options_parser *parser)
{
	tacho_vec_fini(&parser->bindings);
	tacho_vec_fini(&parser->longs);
	tacho_text_fini(&parser->letters);
	tacho_arena_fini(&parser->names);
}

static int has_arg(const struct cli_option *option)
{
	if (option && option->kind == CLI_ABSENT)
		return optional_argument;
	if (!option || !option->value)
		return no_argument;
	return cli_option_needs_value(option) ? required_argument : optional_argument;
}

static bool is_bound(const struct options_parser *parser, const char *name)
{
	tacho_vec_each(entry, &parser->longs)
		if (entry->name[0] == name[0] && strcmp(entry->name, name) == 0)
			return true;
	return false;
}

static bool bind(struct options_parser *parser, struct binding binding)
{
	struct option entry = { binding.name,
				binding.negated ? no_argument : has_arg(binding.option), NULL,
				FIRST_BINDING + (int)parser->bindings.count };

	return tacho_vec_push(&parser->bindings, binding) &&
	       (!binding.name || tacho_vec_push(&parser->longs, entry));
}

static bool add_option(struct options_parser *parser, const struct cli_option *option, void *member)
{
	if (option->letter)
		tacho_text_printf(&parser->letters, "%c%.*s", option->letter, has_arg(option),
				  "::");
	return bind(parser, (struct binding){ option, member, option->name, false });
}

static const struct cli_option *option_of(struct cli_perf_only_option spelled,
					  struct tacho_arena *arena)
{
	const char *word = spelled.word;
	const size_t length = strcspn(word, " =[");
	struct cli_option option = { .kind = spelled.remedy ? CLI_ABSENT : CLI_INTERNAL,
				     .help = spelled.remedy };

	if (word[1] != '-')
		option.letter = word[1];
	else if (!(option.name = tacho_arena_strndup(arena, word + 2, length - 2)))
		return NULL;
	if (word[length] == '=' || word[length] == '[') {
		option.value = "VALUE";
		option.takes = word[length] == '=' ? CLI_VALUE_REQUIRED : CLI_VALUE_ATTACHED;
	}
	return tacho_arena_copy(arena, &option, sizeof(option));
}

/* The command's own come first, and so prevail. */
static bool add_perf_only(struct options_parser *parser, const char *command)
{
	TACHO_AUTOFREE cli_perf_only_list list = { 0 };

	if (!cli_perf_only_options(command, &list))
		return false;
	tacho_vec_each(spelled, &list) {
		const struct cli_option *option = option_of(*spelled, &parser->names);

		if (!option || (!(option->name && is_bound(parser, option->name)) &&
				!add_option(parser, option, NULL)))
			return false;
	}
	return true;
}

/* perf negates any option. Were one of those unknown, its abbreviation might match another. */
static bool add_opposites(struct options_parser *parser)
{
	for (size_t i = 0, count = parser->bindings.count; i < count; i++) {
		struct binding binding = parser->bindings.items[i];

		if (!binding.option || !binding.name)
			continue;
		binding.negated = true;
		binding.name = tacho_starts_with(binding.name, "no-")
				       ? binding.name + strlen("no-")
				       : tacho_arena_printf(&parser->names, "no-%s", binding.name);
		if (!binding.name || (!is_bound(parser, binding.name) && !bind(parser, binding)))
			return false;
	}
	return true;
}

static bool is_refused(const struct binding *binding)
{
	return binding->option && (binding->option->kind == CLI_ABSENT ||
				   (binding->negated && binding->option->kind != CLI_FLAG));
}

static bool parser_init(struct options_parser *parser, const struct cli_command *command,
			char *settings)
{
	tacho_text_add(&parser->letters, command->runs_command ? "+:h" : ":h");
	if (!bind(parser, (struct binding){ .name = "help" }))
		return false;
	for (const struct cli_group *group = command->groups; group && group->options; group++)
		for (const struct cli_option *o = group->options; o->letter || o->name; o++)
			if (!add_option(parser, o, settings + group->offset + o->offset))
				return false;
	return add_perf_only(parser, command->name) && add_opposites(parser) &&
	       tacho_vec_add(&parser->longs) && !parser->letters.failed;
}

static const struct binding *binding_for(const struct options_parser *parser, int code)
{
	if (code >= FIRST_BINDING)
		return &parser->bindings.items[code - FIRST_BINDING];
	tacho_vec_each(binding, &parser->bindings)
		if (binding->option ? binding->option->letter == code : code == 'h')
			return binding;
	return NULL;
}

struct tacho_error *cli_parse_u64(const char *text, uint64_t most, uint64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (!isdigit((unsigned char)text[0]) || *end)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "'%s' is not a whole number", text);
	if (errno || *out > most)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "%s is above the most, %" PRIu64,
				       text, most);
	return NULL;
}

static struct tacho_error *apply(const struct binding *binding, const char *given)
{
	const struct cli_option *option = binding->option;
	const char *value = given ? given : "";
	uint64_t number;
	char *end;

	if (binding->negated && is_refused(binding))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "leave it out",
				       "tacho has no opposite of --%s", option->name);
	switch (option->kind) {
	case CLI_FLAG:
		*(bool *)binding->member = !binding->negated;
		break;
	case CLI_COUNTER:
		++*(unsigned *)binding->member;
		break;
	case CLI_STRING:
		*(const char **)binding->member = value;
		break;
	case CLI_UNSIGNED:
		TACHO_TRY(cli_parse_u64(value, UINT_MAX, &number));
		*(unsigned *)binding->member = (unsigned)number;
		break;
	case CLI_U64:
		return cli_parse_u64(value, UINT64_MAX, binding->member);
	case CLI_DOUBLE:
		*(double *)binding->member = strtod(value, &end);
		if (end == value || *end || !isfinite(*(double *)binding->member))
			return tacho_error_new(TACHO_ERR_INVALID, NULL, "'%s' is not a number",
					       value);
		break;
	case CLI_CALL:
		return option->call(binding->member, given);
	case CLI_ABSENT:
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, option->help,
				       "tacho does not have this option of perf's");
	case CLI_INTERNAL:
		break;
	}
	return NULL;
}

static struct tacho_error *unknown_option(const struct options_parser *parser, const char *word)
{
	if (optopt)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "unknown option -%c", optopt);

	TACHO_AUTOFREE char *name = strndup(word, strcspn(word, "="));
	if (!name)
		return tacho_error_no_memory();

	struct tacho_suggest suggest = { .wanted = name + strspn(name, "-") };
	bool ambiguous = false;
	tacho_vec_each(binding, &parser->bindings) {
		if (binding->name && !is_refused(binding))
			tacho_suggest_offer(&suggest, binding->name);
		ambiguous |= binding->name && tacho_starts_with(binding->name, suggest.wanted);
	}
	return tacho_suggest_advise(&suggest,
				    tacho_error_new(TACHO_ERR_INVALID, NULL, "%s option %s",
						    ambiguous ? "ambiguous" : "unknown", name));
}

static struct tacho_error *take_option(const struct options_parser *parser,
				       const struct binding *binding, int code, int argc,
				       char **argv)
{
	const struct cli_option *option = binding->option;
	const char *value = optarg;

	if (code == ':' || code == '?')
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "%s value",
				       code == ':' ? "needs a" : "takes no");
	if (value && code < FIRST_BINDING && !cli_option_needs_value(option) && *value == '=')
		value++;
	if (!value && option->takes == CLI_VALUE_NEXT && optind < argc && argv[optind][0] != '-')
		value = argv[optind++];
	TACHO_TRY(apply(binding, value));
	while (option->takes == CLI_VALUE_INPUTS && optind < argc && argv[optind][0] != '-' &&
	       (!parser->has_operands || tacho_is_input(argv[optind])))
		TACHO_TRY(apply(binding, argv[optind++]));
	return NULL;
}

static struct tacho_error *parse(const struct cli_command *command, int argc, char **argv,
				 void *settings, bool has_operands, bool *out_help)
{
	TACHO_LOCAL(options_parser) parser = { .has_operands = has_operands };
	int code;

	if (!parser_init(&parser, command, settings))
		return tacho_error_no_memory();
	optind = 0;
	while ((code = getopt_long(argc, argv, tacho_text_string(&parser.letters),
				   parser.longs.items, NULL)) != -1) {
		int which = code == ':' || code == '?' ? optopt : code;
		const struct binding *binding = which ? binding_for(&parser, which) : NULL;

		if (!binding)
			return unknown_option(&parser, argv[optind - 1]);
		if (!binding->option) {
			*out_help = true;
			return NULL;
		}

		struct tacho_error *err = take_option(&parser, binding, code, argc, argv);
		if (err && which < FIRST_BINDING)
			return tacho_error_within(err, "-%c", which);
		if (err)
			return tacho_error_within(err, "--%s", binding->name);
	}
	return NULL;
}

const struct cli_command *cli_subcommand(const struct cli_command *command, const char *word)
{
	cli_each_subcommand(each, command)
		if (strcmp((*each)->name + strlen(command->name) + 1, word) == 0)
			return *each;
	return NULL;
}

void cli_parse(const struct cli_command *command, int argc, char **argv, void *settings,
	       struct cli_operands *out)
{
	bool help = false;
	struct tacho_error *err = parse(command, argc, argv, settings, out != NULL, &help);

	if (help) {
		struct tacho_text text = { 0 };

		cli_help(command, &text);
		exit(cli_finish(&text, NULL));
	}
	if (!err && !out && optind < argc)
		err = cli_perf_only_refuse(command->name, argv[optind]);
	if (!err && !out && optind < argc)
		err = tacho_error_new(TACHO_ERR_INVALID, NULL, "unexpected argument '%s'",
				      argv[optind]);
	if (err)
		exit(cli_misuse(command->name, err));
	if (out)
		*out = (struct cli_operands){ argc - optind, argv + optind };
}

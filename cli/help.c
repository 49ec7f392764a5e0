/* A subcommand's --help, from its tables. */
#include "options.h"

#define HELP_COLUMN 32
#define LINE_WIDTH 100

static void add_wrapped(struct tacho_text *out, const char *words, size_t column)
{
	while (*words) {
		size_t length = strcspn(words, " ");

		if (column + 1 + length > LINE_WIDTH) {
			tacho_text_char(out, '\n');
			tacho_text_repeat(out, ' ', HELP_COLUMN - 1);
			column = HELP_COLUMN - 1;
		}
		tacho_text_char(out, ' ');
		tacho_text_append(out, words, length);
		column += 1 + length;
		words += length + strspn(words + length, " ");
	}
	tacho_text_char(out, '\n');
}

void cli_option_form(const struct cli_option *option, struct tacho_text *out)
{
	if (option->letter)
		tacho_text_printf(out, "-%c%s", option->letter, option->name ? ", " : "");
	if (option->name)
		tacho_text_printf(out, "--%s", option->name);
	if (option->value && cli_option_needs_value(option))
		tacho_text_printf(out, " %s", option->value);
	else if (option->value)
		tacho_text_printf(out, option->takes == CLI_VALUE_NEXT ? " [%s]" : "[=%s]",
				  option->value);
}

static void add_option(struct tacho_text *out, const struct cli_option *option)
{
	const size_t start = out->length;

	tacho_text_repeat(out, ' ', option->letter ? 2 : 6);
	cli_option_form(option, out);
	tacho_text_repeat(out, ' ',
			  TACHO_MAX(HELP_COLUMN - 1 - (ptrdiff_t)(out->length - start), 1));
	add_wrapped(out, option->help, out->length - start);
}

void cli_help(const struct cli_command *command, struct tacho_text *out)
{
	tacho_text_printf(out, "tacho %s: %s\n\nUsage: tacho %s %s\n", command->name,
			  command->summary, command->name, command->usage);
	if (command->details)
		tacho_text_printf(out, "\n%s", command->details);
	if (command->subcommands)
		tacho_text_add(out, "\nSubcommands, each with its own --help:\n");
	cli_each_subcommand(each, command)
		tacho_text_printf(out, "  %-*s%s\n", HELP_COLUMN - 2, (*each)->name,
				  (*each)->summary);
	for (const struct cli_group *group = command->groups; group && group->options; group++) {
		if (group->title)
			tacho_text_printf(out, "\n%s:\n", group->title);
		for (const struct cli_option *o = group->options; o->letter || o->name; o++)
			if (cli_option_is_listed(o))
				add_option(out, o);
	}
	if (command->more_help)
		command->more_help(out);
	tacho_text_printf(out, "\nExamples:\n%s", command->examples);
}

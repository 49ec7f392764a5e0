#include "completion.h"

#include "commands.h"
#include "report/layout.h"

static bool is_typed(const struct cli_option *option, const char *word)
{
	if (word[0] != '-' || !word[1])
		return false;
	return word[1] == '-' ? option->name && strcmp(option->name, word + 2) == 0
			      : option->letter == word[1] && !word[2];
}

#define each_option(option, command)                                                               \
	for (const struct cli_group *group = (command)->groups; group && group->options; group++)  \
		for (const struct cli_option *(option) = group->options;                           \
		     (option)->letter || (option)->name; (option)++)

static const struct cli_option *option_awaiting_value(const struct cli_command *command,
						      const char *word)
{
	each_option(option, command) if (is_typed(option, word) && option->value &&
					 option->takes != CLI_VALUE_ATTACHED) return option;
	return NULL;
}

static void add_values(const char *value, struct tacho_text *out)
{
	const struct tacho_column *column;

	if (tacho_starts_with(value, "KEY") || tacho_starts_with(value, "COLUMN")) {
		for (size_t i = 0; (column = tacho_column_at(i)); i++)
			tacho_text_printf(out, "%s\n", column->name);
	} else if (strchr(value, '|')) {
		for (const char *at = value; *at; at++)
			tacho_text_char(out, *at == '|' ? '\n' : *at);
		tacho_text_char(out, '\n');
	}
}

int cli_complete(int count, char **words)
{
	const struct cli_command *command = NULL;
	struct tacho_text out = { 0 };

	if (count < 2 || strcmp(words[0], "help") == 0) {
		for (size_t i = 0; (command = cli_command_at(i)); i++)
			tacho_text_printf(&out, "%s\n", command->name);
		return cli_finish(&out, NULL);
	}
	tacho_error_free(cli_command_find(words[0], &command));
	for (int i = 1; command && i < count - 1; i++)
		if (strcmp(words[i], "--") == 0)
			command = NULL;
		else if (cli_subcommand(command, words[i]))
			command = cli_subcommand(command, words[i]);
	if (!command)
		return 0;

	const struct cli_option *before = option_awaiting_value(command, words[count - 2]);
	const bool is_option = words[count - 1][0] == '-';
	if (before ? tacho_starts_with(before->value, "EVENT") && !is_option
		   : command == &cli_command_encode && !is_option)
		return cli_command_list.run(2, (char *[]){ "list", "--raw-dump", NULL });
	if (before && !is_option)
		add_values(before->value, &out);
	cli_each_subcommand(each, command)
		if (!before && !is_option)
			tacho_text_printf(&out, "%s\n", strchr((*each)->name, ' ') + 1);
	each_option(option, command) if (is_option && option->name && cli_option_is_listed(option))
		tacho_text_printf(&out, "--%s\n", option->name);
	return cli_finish(&out, NULL);
}

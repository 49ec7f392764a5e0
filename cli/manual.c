/* Manual pages, from the tables that also give --help. */
#include <ctype.h>

#include "commands.h"

/* Whole lines of it. A dash stays one that can be pasted, and no line is taken for a request. */
static void add_text(struct tacho_text *out, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (at == text || at[-1] == '\n')
			tacho_text_add(out, "\\&");
		if (strchr("-\\'", *at))
			tacho_text_add(out, *at == '-' ? "\\-" : *at == '\\' ? "\\e" : "\\(aq");
		else
			tacho_text_char(out, *at);
	}
	if (!tacho_ends_with(text, "\n"))
		tacho_text_char(out, '\n');
}

static void add_verbatim(struct tacho_text *out, const char *section, const char *text)
{
	tacho_text_printf(out, ".SH %s\n.nf\n", section);
	add_text(out, text + strspn(text, "\n"));
	tacho_text_add(out, ".fi\n");
}

static void add_entry(struct tacho_text *out, const char *term, const char *meaning)
{
	tacho_text_add(out, ".TP\n.B\n");
	add_text(out, term);
	add_text(out, meaning);
}

static void add_head(struct tacho_text *out, const char *name, const char *summary)
{
	tacho_text_add(out, ".TH TACHO");
	tacho_text_add(out, *name ? "\\-" : "");
	for (const char *at = name; *at; at++)
		tacho_text_char(out, (char)toupper(*at));
	tacho_text_printf(out,
			  " 1 \"\" \"tacho " TACHO_VERSION
			  "\"\n.nh\n.ad l\n.SH NAME\ntacho%s%s \\- %s\n",
			  *name ? "\\-" : "", name, summary);
}

static void add_overview(struct tacho_text *out)
{
	const struct cli_command *command;

	add_head(out, "", CLI_SUMMARY);
	add_verbatim(out, "SYNOPSIS", "tacho COMMAND [OPTIONS]");
	tacho_text_add(out,
		       ".SH COMMANDS\nEach has a page of its own, such as\n.BR tacho\\-run (1).\n");
	for (size_t i = 0; (command = cli_command_at(i)); i++)
		add_entry(out, command->name, command->summary);
}

static void add_options(struct tacho_text *out, const struct cli_group *group)
{
	TACHO_LOCAL(tacho_text) form = { 0 };

	if (group->title && strcmp(group->title, "Options") != 0)
		tacho_text_printf(out, ".SS \"%s\"\n", group->title);
	for (const struct cli_option *o = group->options; o->letter || o->name; o++) {
		if (!cli_option_is_listed(o))
			continue;
		form.length = 0;
		cli_option_form(o, &form);
		add_entry(out, tacho_text_string(&form), o->help);
	}
}

/* Its options are listed but for the groups that it shares with its command. */
static void add_subcommand(struct tacho_text *out, const struct cli_command *command,
			   const struct cli_command *subcommand)
{
	TACHO_LOCAL(tacho_text) usage = { 0 };

	tacho_text_printf(out, ".SH \"%s\"\n", subcommand->name);
	tacho_text_printf(&usage, "tacho %s %s", subcommand->name, subcommand->usage);
	add_entry(out, tacho_text_string(&usage),
		  subcommand->details ? subcommand->details : subcommand->summary);
	for (const struct cli_group *group = subcommand->groups; group && group->options; group++) {
		const struct cli_group *shared = command->groups;

		while (shared && shared->options && shared->options != group->options)
			shared++;
		if (!shared || !shared->options)
			add_options(out, group);
	}
}

void cli_manual(const struct cli_command *command, struct tacho_text *out)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	if (!command) {
		add_overview(out);
		return;
	}
	add_head(out, command->name, command->summary);
	tacho_text_printf(&text, "tacho %s %s", command->name, command->usage);
	add_verbatim(out, "SYNOPSIS", tacho_text_string(&text));
	if (command->details) {
		tacho_text_add(out, ".SH DESCRIPTION\n");
		add_text(out, command->details);
	}
	tacho_text_add(out, ".SH OPTIONS\n");
	for (const struct cli_group *group = command->groups; group && group->options; group++)
		add_options(out, group);
	cli_each_subcommand(each, command)
		add_subcommand(out, command, *each);
	if (command->more_help) {
		text.length = 0;
		command->more_help(&text);
		add_verbatim(out, "NOTES", tacho_text_string(&text));
	}
	add_verbatim(out, "EXAMPLES", command->examples);
	tacho_text_add(out, ".SH \"SEE ALSO\"\n.BR tacho (1)\n");
}

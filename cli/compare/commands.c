#include "compare/commands.h"

#define BLANKS " \t"

void cli_compared_parse_rest(const struct cli_command *command, void *settings, char *room[3],
			     struct cli_operands *operands)
{
	if (operands->count <= 2 || operands->words[2][0] != '-')
		return;
	room[0] = operands->words[0];
	room[1] = operands->words[1];
	room[2] = NULL;
	cli_parse(command, operands->count - 1, operands->words + 1, settings, NULL);
	*operands = (struct cli_operands){ 2, room };
}

static bool needs_shell(const char *command)
{
	return strpbrk(command, "|&;<>()$`\\\"'*?[#~{!\n") ||
	       strcspn(command, "=") < strcspn(command, BLANKS);
}

static struct tacho_error *split(struct cli_compared *compared, unsigned side, bool by_shell)
{
	char *const command = compared->texts[side];
	char *const shell[] = { "/bin/sh", "-c", command };
	char *rest = tacho_arena_strdup(&compared->arena, command);
	bool fits = rest && (!by_shell ||
			     tacho_vec_append(&compared->argv[side], shell, TACHO_COUNT(shell)));

	if (!command[strspn(command, BLANKS)])
		return tacho_error_new(TACHO_ERR_INVALID, "write it like --compare 'CMD A' 'CMD B'",
				       "a command to compare is empty");
	for (char *word; fits && !by_shell && (word = strsep(&rest, BLANKS));)
		fits = !*word || tacho_vec_push(&compared->argv[side], word);
	return fits && tacho_vec_push(&compared->argv[side], NULL) ? NULL : tacho_error_no_memory();
}

struct tacho_error *cli_compared_init(struct cli_compared *compared, char *const *texts)
{
	/* A shell's own work dilutes the change: do without it, or else give it to both. */
	const bool by_shell = needs_shell(texts[0]) || needs_shell(texts[1]);

	compared->texts = texts;
	TACHO_TRY(split(compared, 0, by_shell));
	return split(compared, 1, by_shell);
}

void cli_compared_fini(struct cli_compared *compared)
{
	tacho_vec_fini(&compared->argv[0]);
	tacho_vec_fini(&compared->argv[1]);
	tacho_arena_fini(&compared->arena);
}

struct tacho_error *cli_compared_failure(const struct cli_compared *compared, unsigned side,
					 int status)
{
	return tacho_error_new(TACHO_ERR_OS, "if that is no failure, end it with '|| true'",
			       "'%s' ended with status %d, so nothing is compared",
			       compared->texts[side], status);
}

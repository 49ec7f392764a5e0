/* stat --compare */
#include <math.h>

#include "count/comparison.h"
#include "stat/session.h"

#define MEAN_WIDTH 18
#define BLANKS " \t"

typedef TACHO_VEC(char *) words;

static bool needs_shell(const char *command)
{
	return strpbrk(command, "|&;<>()$`\\\"'*?[#~{!\n") ||
	       strcspn(command, "=") < strcspn(command, BLANKS);
}

static struct tacho_error *split(char *command, bool by_shell, struct tacho_arena *arena,
				 words *out)
{
	char *const shell[] = { "/bin/sh", "-c", command };
	char *rest = tacho_arena_strdup(arena, command);
	bool fits = rest && (!by_shell || tacho_vec_append(out, shell, TACHO_COUNT(shell)));

	if (!command[strspn(command, BLANKS)])
		return tacho_error_new(TACHO_ERR_INVALID, "write it like --compare 'CMD A' 'CMD B'",
				       "a command to compare is empty");
	for (char *word; fits && !by_shell && (word = strsep(&rest, BLANKS));)
		fits = !*word || tacho_vec_push(out, word);
	return fits && tacho_vec_push(out, NULL) ? NULL : tacho_error_no_memory();
}

struct verdict {
	double before, after;
	double percents[3]; /* the change and its bounds; not finite if `before` is 0 */
	const char *words;
	bool known;
};

static struct verdict judge(const struct tacho_comparison *comparison,
			    struct tacho_quantity *quantity)
{
	const struct tacho_change found = tacho_comparison_judge(comparison, quantity);
	const double change = found.difference, margin = found.margin,
		     percent = 100 / fabs(found.before);
	struct verdict verdict = { found.before,
				   found.before + change,
				   { change * percent, (change - margin) * percent,
				     (change + margin) * percent },
				   "within noise",
				   !isnan(margin) };

	if (!verdict.known)
		verdict.words = quantity->counter && quantity->counter->unsupported
					? "not supported"
					: "not counted";
	else if (fabs(change) > margin)
		verdict.words = change > 0 ? "more" : "less";
	return verdict;
}

static int decimals_for(const struct tacho_quantity *quantity, double mean)
{
	return quantity->step == 1 ? (mean < 1000 ? 1 : 0) : stat_decimals(mean);
}

static void print_table_row(struct stat_output *output, const struct tacho_quantity *quantity,
			    struct verdict verdict, int name_width)
{
	struct tacho_text *text = &output->text;

	if (verdict.known) {
		stat_output_number(output, verdict.before, MEAN_WIDTH,
				   decimals_for(quantity, verdict.before));
		tacho_text_char(text, ' ');
		stat_output_number(output, verdict.after, MEAN_WIDTH,
				   decimals_for(quantity, verdict.before));
	} else {
		tacho_text_printf(text, "%*s %*s", MEAN_WIDTH, "-", MEAN_WIDTH, "-");
	}
	tacho_text_char(text, ' ');
	stat_output_padded(output, quantity->unit, 5);
	stat_output_padded(output, quantity->name, name_width);
	if (verdict.known && isfinite(verdict.percents[0])) {
		tacho_text_printf(text, " %+8.2f%% +- %6.2f%%", verdict.percents[0],
				  verdict.percents[2] - verdict.percents[0]);
	} else {
		tacho_text_repeat(text, ' ', 21);
	}
	tacho_text_printf(text, "  %s\n", verdict.words);
}

static void print_number_field(struct stat_output *output, const char *key, double number,
			       bool known)
{
	stat_output_field(output, key);
	stat_print_figure_field(output,
				&(struct tacho_derived){ known && isfinite(number) ? number : NAN,
							 .decimals = stat_decimals(number) });
}

static void print_field_row(struct stat_output *output, const struct tacho_quantity *quantity,
			    struct verdict verdict)
{
	static const char *const keys[] = { "pcnt-change", "pcnt-low", "pcnt-high" };

	print_number_field(output, "before", verdict.before, verdict.known);
	print_number_field(output, "after", verdict.after, verdict.known);
	stat_output_field(output, "unit");
	stat_output_name(output, quantity->unit);
	stat_output_field(output, "event");
	stat_output_name(output, quantity->name);
	for (size_t i = 0; i < TACHO_COUNT(keys); i++)
		print_number_field(output, keys[i], verdict.percents[i], verdict.known);
	stat_output_field(output, "verdict");
	stat_output_name(output, verdict.words);
	stat_output_end_line(output);
}

static void print(struct stat_output *output, const struct tacho_comparison *comparison,
		  char *const *commands)
{
	struct tacho_text *text = &output->text;
	int name_width = 0;

	if (!stat_output_is_table(output)) {
		tacho_vec_each(quantity, &comparison->quantities)
			print_field_row(output, quantity, judge(comparison, quantity));
		return;
	}
	tacho_text_printf(text, "\n Comparison of %u runs each, in turns:\n", comparison->runs / 2);
	for (int side = 0; side < 2; side++) {
		tacho_text_printf(text, "   %c: ", 'A' + side);
		tacho_text_name(text, commands[side]);
		tacho_text_char(text, '\n');
	}
	tacho_vec_each(quantity, &comparison->quantities)
		name_width = TACHO_MAX(name_width, (int)strlen(quantity->name));
	tacho_text_printf(text, "\n%*s %*s %*s   change, %.0f%% sure\n", MEAN_WIDTH, "A",
			  MEAN_WIDTH, "B", name_width + 7, "", 100 * TACHO_CONFIDENCE);
	tacho_vec_each(quantity, &comparison->quantities)
		print_table_row(output, quantity, judge(comparison, quantity), name_width);
	tacho_text_char(text, '\n');
}

struct tacho_error *stat_compare(struct stat_session *session, char *const *commands)
{
	/* A shell's own work dilutes the change: do without it, or else give it to both. */
	const bool by_shell = needs_shell(commands[0]) || needs_shell(commands[1]);
	struct stat_output *output = &session->settings->output;
	TACHO_LOCAL(tacho_comparison) comparison = { 0 };
	TACHO_AUTOFREE words before = { 0 };
	TACHO_AUTOFREE words after = { 0 };
	int status = 0;

	TACHO_TRY(split(commands[0], by_shell, &session->counts.arena, &before));
	TACHO_TRY(split(commands[1], by_shell, &session->counts.arena, &after));
	while (comparison.runs < 2 * session->settings->runs) {
		const unsigned side = tacho_comparison_side(&comparison);

		tacho_aggregate_fini(&session->aggregate);
		TACHO_TRY(stat_session_run(session, side ? after.items : before.items));
		status = session->result.exit_status ? session->result.exit_status : status;
		if (session->result.interrupted)
			break;
		if (session->result.exit_status)
			tacho_warn(&output->diagnostics, TACHO_WARN_COMMAND_FAILED, NULL, NULL,
				   "'%s' ended with status %d, so it may have done less work",
				   commands[side], status);
		TACHO_TRY(
			tacho_comparison_add(&comparison, &session->aggregate, &session->metrics));
	}
	session->result.exit_status = status;
	print(output, &comparison, commands);
	return stat_output_flush(output);
}

/* stat --compare */
#include <math.h>

#include "base/clock.h"
#include "compare/commands.h"
#include "compare/markdown.h"
#include "stat/session.h"

#define MEAN_WIDTH 18

struct verdict {
	double before, after;
	double percents[3]; /* the change and its bounds; not finite if `before` is 0 */
	const char *words;
	bool known;
	const char *gate; /* NULL without one */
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
				   cli_change_words(found),
				   .known = !isnan(margin) };

	if (!verdict.known && quantity->counter && quantity->counter->unsupported)
		verdict.words = "not supported";
	if (comparison->gate.is_set)
		verdict.gate = quantity->gated ? cli_gate_word(comparison->gate, found) : "";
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
	if (verdict.gate) {
		stat_output_field(output, "gate");
		stat_output_name(output, verdict.gate);
	}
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

/* Leaves in the session's result the last status that was not 0. */
static struct tacho_error *run_in_turns(struct stat_session *session,
					const struct cli_compared *commands,
					struct tacho_comparison *comparison)
{
	const struct cli_gate_settings *gate = &session->settings->gate;
	/* Nobody reads the warnings of a job in CI. */
	const bool strict = gate->gate.is_set || gate->markdown;
	const uint64_t start_ns = tacho_clock_ns();
	int status = 0;

	while (tacho_comparison_goes_on(comparison, tacho_clock_ns() - start_ns)) {
		const unsigned side = tacho_comparison_side(comparison);

		tacho_aggregate_fini(&session->aggregate);
		TACHO_TRY(stat_session_run(session, commands->argv[side].items));
		status = session->result.exit_status ? session->result.exit_status : status;
		if (strict && session->result.interrupted)
			return tacho_error_new(TACHO_ERR_OS, NULL,
					       "interrupted, so nothing is compared");
		if (strict && status)
			return cli_compared_failure(commands, side, status);
		if (session->result.interrupted)
			break;
		if (session->result.exit_status)
			tacho_warn(&session->settings->output.diagnostics,
				   TACHO_WARN_COMMAND_FAILED, NULL, NULL,
				   "'%s' ended with status %d, so it may have done less work",
				   commands->texts[side], status);
		TACHO_TRY(tacho_comparison_add(comparison, &session->aggregate, &session->metrics));
	}
	session->result.exit_status = status;
	return NULL;
}

struct tacho_error *stat_compare(struct stat_session *session, char *const *texts)
{
	struct stat_settings *settings = session->settings;
	struct stat_output *output = &settings->output;
	TACHO_LOCAL(tacho_comparison)
	comparison = { settings->gate.gate, settings->events.count,
		       .fixed_runs = settings->runs_given ? settings->runs : 0 };
	TACHO_LOCAL(cli_compared) commands = { 0 };
	TACHO_LOCAL(cli_changes) changes = { 0 };

	TACHO_TRY(cli_compared_init(&commands, texts));
	TACHO_TRY(run_in_turns(session, &commands, &comparison));
	TACHO_TRY(cli_changes_take_runs(&changes, &comparison, texts));
	if (settings->gate.markdown)
		cli_changes_markdown(&changes, &output->text);
	else
		print(output, &comparison, texts);
	TACHO_TRY(stat_output_flush(output));
	if (!comparison.gate.is_set)
		return NULL;
	session->result.exit_status = cli_gate_status(&changes);
	/* Lines of fields have the verdict, and must stay alone on their descriptor. */
	if (output->quiet ? session->result.exit_status != 0
			  : stat_output_is_table(output) || output->fd != STDERR_FILENO)
		cli_gate_show(&changes, false);
	return NULL;
}

/* What a table of a whole run has around its lines: the title and the times. */
#include <inttypes.h>
#include <math.h>

#include "stat/rows.h"

#define SECONDS_WIDTH 18
#define S_PER_NS 1e-9

static void print_seconds(struct stat_output *output, double ns, const char *what)
{
	stat_output_number(output, ns * S_PER_NS, SECONDS_WIDTH, 9);
	tacho_text_printf(&output->text, " seconds %s\n", what);
}

static void print_each_run(struct stat_output *output, const struct tacho_spread *elapsed,
			   const uint64_t *runs_ns, int decimals)
{
	const double longest_bar = 50, percent_a_mark = 5;
	const int indent = TACHO_MAX(SECONDS_WIDTH - decimals - 2, 1);

	tacho_text_printf(&output->text, "%*s# Table of individual measurements:\n", indent, "");
	for (size_t i = 0; i < elapsed->count; i++) {
		const double off = (double)runs_ns[i] - elapsed->mean;

		stat_output_number(output, (double)runs_ns[i] * S_PER_NS, SECONDS_WIDTH, decimals);
		tacho_text_add(&output->text, off < 0 ? " (-" : " (+");
		stat_output_number(output, fabs(off) * S_PER_NS, 0, decimals);
		tacho_text_add(&output->text, ") ");
		tacho_text_repeat(
			&output->text, '#',
			(ptrdiff_t)fmin(1 + 100 * fabs(off) / elapsed->mean / percent_a_mark,
					longest_bar));
		tacho_text_char(&output->text, '\n');
	}
	tacho_text_printf(&output->text, "\n%*s# Final result:\n", indent, "");
}

static void print_mean_time(struct stat_output *output, const struct tacho_spread *elapsed,
			    const uint64_t *runs_ns)
{
	const double error = tacho_spread_error(elapsed) * S_PER_NS;
	/* Three digits of the error. */
	const int decimals = error > 0 ? (int)fmax(ceil(-log10(error)), 0) + 2 : 9;

	if (runs_ns)
		print_each_run(output, elapsed, runs_ns, decimals);
	stat_output_number(output, elapsed->mean * S_PER_NS, SECONDS_WIDTH, decimals);
	tacho_text_add(&output->text, " +- ");
	stat_output_number(output, error, 0, decimals);
	tacho_text_add(&output->text, " seconds time elapsed  ( +-");
	stat_output_number(output, tacho_spread_percent(elapsed), 6, 2);
	tacho_text_add(&output->text, "% )\n");
}

struct tacho_error *stat_print_whole(const struct stat_view *view, const char *title,
				     const uint64_t *runs_ns)
{
	const struct tacho_counts *counts = view->aggregate->counts;
	const struct tacho_spread *elapsed = &view->aggregate->elapsed_ns;
	struct stat_output *output = view->output;

	if (!stat_output_is_table(output))
		return stat_print_rows(view);
	tacho_text_add(&output->text, "\n Performance counter stats for ");
	tacho_text_name(&output->text, title);
	if (elapsed->count > 1)
		tacho_text_printf(&output->text, " (%" PRIu64 " runs)", elapsed->count);
	tacho_text_add(&output->text, ":\n\n");
	TACHO_TRY(stat_print_rows(view));
	tacho_text_add(&output->text, counts->counters.count ? "\n" : "");
	if (elapsed->count > 1)
		print_mean_time(output, elapsed, runs_ns);
	else
		print_seconds(output, elapsed->mean, "time elapsed");
	if (elapsed->count == 1 && counts->has_usage && view->of_command) {
		tacho_text_char(&output->text, '\n');
		print_seconds(output, (double)counts->user_ns, "user");
		print_seconds(output, (double)counts->system_ns, "sys");
		tacho_text_char(&output->text, '\n');
	}
	tacho_text_char(&output->text, '\n');
	return NULL;
}

/* The columns that add up. */
#include <math.h>

#include "report/report.h"

#define WARM_PERCENT 0.5
#define HOT_PERCENT 5.0

void tacho_percent_text(double percent, struct tacho_text *out)
{
	const double hundredths = percent * 100;
	const uint64_t below = hundredths >= 0 && hundredths < 1e9 ? (uint64_t)hundredths : 0;
	const double rest = hundredths - (double)below;

	/* printf is slow, and needed only to round a near tie by the number's exact digits. */
	if (!(rest >= 0 && rest < 1) || fabs(rest - 0.5) < 1e-6) {
		tacho_text_printf(out, "%.2f%%", percent);
		return;
	}
	tacho_text_decimal(out, (below + (rest > 0.5)) / 100, 0, ' ');
	tacho_text_char(out, '.');
	tacho_text_decimal(out, (below + (rest > 0.5)) % 100, 2, '0');
	tacho_text_char(out, '%');
}

enum tacho_colour tacho_percent_colour(double percent)
{
	return percent >= HOT_PERCENT	? TACHO_RED
	       : percent > WARM_PERCENT ? TACHO_GREEN
					: TACHO_PLAIN;
}

static uint64_t figure(const struct tacho_cell *cell)
{
	return tacho_row_figures(cell->table, cell->row, cell->member)[cell->field->column->data];
}

static double share_of(const struct tacho_cell *cell, uint64_t period)
{
	return tacho_percent(period, cell->table->members.items[cell->member].total.period);
}

void tacho_cell_percent(const struct tacho_cell *cell, double percent, struct tacho_text *out)
{
	if (cell->bare)
		tacho_text_printf(out, "%.6f", percent);
	else
		tacho_percent_text(percent, out);
}

static void share_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	tacho_cell_percent(cell, share_of(cell, value), out);
}

static enum tacho_colour share_colour(const struct tacho_cell *cell, uint64_t value)
{
	return tacho_percent_colour(share_of(cell, value));
}

void tacho_number_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	(void)cell;
	tacho_text_decimal(out, value, 0, ' ');
}

#define FIGURE(which)                                                                              \
	.kind = TACHO_FIGURE, .right = true, .number = true, .value = figure, .data = (which),     \
	.detailed = (which) > TACHO_FIGURE_CHILDREN
#define SHARE(which) FIGURE(which), .width = 8, .entry = share_entry, .colour = share_colour
#define AMOUNT(which) FIGURE(which), .width = 12, .entry = tacho_number_entry

const struct tacho_column tacho_figure_columns[] = {
	{ "overhead", "Overhead", "share of the event", SHARE(TACHO_FIGURE_PERIOD) },
	{ "overhead_sys", "sys", "share in the kernel", SHARE(TACHO_FIGURE_SYS) },
	{ "overhead_us", "usr", "share in user space", SHARE(TACHO_FIGURE_US) },
	{ "overhead_guest_sys", "guest sys", "share in a guest's kernel",
	  SHARE(TACHO_FIGURE_GUEST_SYS) },
	{ "overhead_guest_us", "guest usr", "share in a guest's user space",
	  SHARE(TACHO_FIGURE_GUEST_US) },
	{ "overhead_children", "Children", "share including callees", SHARE(TACHO_FIGURE_CHILDREN),
	  .cumulative = true },
	{ "sample", "Samples", "number of samples", AMOUNT(TACHO_FIGURE_COUNT) },
	{ "period", "Period", "total period: the amount of the event",
	  AMOUNT(TACHO_FIGURE_PERIOD) },
	{ "period_children", "Children Period", "period including callees",
	  AMOUNT(TACHO_FIGURE_CHILDREN), .cumulative = true },
	{ "on_cpu", "On-CPU", "share of wall-clock time spent running",
	  SHARE(TACHO_FIGURE_STATES + TACHO_ON_CPU) },
	{ "sleeping", "Sleeping", "share spent blocked",
	  SHARE(TACHO_FIGURE_STATES + TACHO_SLEEPING) },
	{ "runnable", "Runnable", "share spent waiting for a CPU after waking",
	  SHARE(TACHO_FIGURE_STATES + TACHO_RUNNABLE) },
	{ "preempted", "Preempted", "share spent waiting for a CPU after losing it",
	  SHARE(TACHO_FIGURE_STATES + TACHO_PREEMPTED) },
	{ 0 },
};

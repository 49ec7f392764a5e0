#include "run/compare_summary.h"

#include "export/spelling.h"
#include "report/report_text.h"
#include "terminal.h"
#include "units.h"

#define WIDE_MARGIN 0.25
#define MOST_FUNCTIONS 10
#define AMOUNT_WIDTH 11
#define CHANGE_WIDTH 20
#define FIGURES_WIDTH (2 * AMOUNT_WIDTH + CHANGE_WIDTH + 2)

/* Move what follows `start`, which is ASCII, to the right of `width` cells, after a blank. */
static void align_right(struct tacho_text *out, size_t start, size_t width)
{
	const size_t length = out->length - start, blanks = length < width ? width - length : 1;

	if (!tacho_text_extend(out, blanks))
		return;
	memmove(out->bytes + start + blanks, out->bytes + start, length);
	memset(out->bytes + start, ' ', blanks);
}

static void add_amount_cell(struct tacho_text *out, double amount, const char *unit)
{
	const size_t start = out->length;

	cli_add_amount(out, amount, unit, false);
	align_right(out, start, AMOUNT_WIDTH);
}

static void add_figures(const struct cli_change *row, bool relative, bool colour,
			struct tacho_text *out)
{
	const struct tacho_change change = row->change;
	const enum tacho_colour shade = !colour || !tacho_change_is_real(change) ? TACHO_PLAIN
					: change.difference > 0			 ? TACHO_RED
										 : TACHO_GREEN;

	add_amount_cell(out, change.before, row->unit);
	add_amount_cell(out, change.before + change.difference, row->unit);
	tacho_colour_on(shade, out);

	const size_t start = out->length;
	if (relative) {
		cli_add_relative_change(out, row, "+-");
	} else {
		cli_add_amount(out, change.difference, row->unit, true);
		tacho_text_add(out, " +- ");
		cli_add_amount(out, change.margin, row->unit, false);
	}
	align_right(out, start, CHANGE_WIDTH + 2);
	tacho_colour_off(shade, out);
	tacho_text_add(out, "  ");
}

static void add_totals(const struct cli_changes *changes, bool colour, struct tacho_text *out)
{
	tacho_text_printf(out, "\n%*s%*s%*s, %.0f%% sure\n", AMOUNT_WIDTH, "old", AMOUNT_WIDTH,
			  "new", CHANGE_WIDTH + 2 - (int)strlen(", 99% sure"), "change",
			  100 * TACHO_CONFIDENCE);
	tacho_vec_each(total, &changes->totals) {
		if (isnan(total->change.margin))
			continue;
		add_figures(total, true, colour, out);
		tacho_text_name(out, total->name);
		tacho_text_printf(out, ": %s\n", cli_change_words(total->change));
	}
}

static void add_functions(const struct cli_changes *changes, bool colour, unsigned width,
			  struct tacho_text *out)
{
	const size_t count = changes->parts.count;
	TACHO_LOCAL(tacho_text) brief = { 0 };

	for (size_t i = 0; i < TACHO_MIN(count, MOST_FUNCTIONS); i++) {
		const struct cli_change *function = &changes->parts.items[i];

		add_figures(function, false, colour, out);

		const size_t start = out->length;
		brief.length = 0;
		tacho_text_short_name(&brief, function->name);
		tacho_text_name(out, tacho_text_string(&brief));
		tacho_text_add(out, " in ");
		tacho_text_name(out, function->place);
		if (width > FIGURES_WIDTH + 2 * AMOUNT_WIDTH)
			cli_clip(out, start, width - FIGURES_WIDTH - 2);
		tacho_text_char(out, '\n');
	}
	if (count > MOST_FUNCTIONS)
		tacho_text_printf(out, "and %zu more; --json has all\n", count - MOST_FUNCTIONS);
	out->failed |= brief.failed;
}

/* The first of the totals that count, to have changed beyond noise; else NULL. */
static const struct cli_change *first_real(const struct cli_changes *changes)
{
	tacho_vec_each(total, &changes->totals)
		if (total->gated && tacho_change_is_real(total->change))
			return total;
	return NULL;
}

static bool is_too_noisy(const struct cli_changes *changes)
{
	tacho_vec_each(total, &changes->totals)
		if (total->gated && total->change.margin > WIDE_MARGIN * total->change.before)
			return true;
	return false;
}

void run_compare_text(const struct cli_changes *changes, const struct tacho_profile_event *event,
		      int fd, struct tacho_text *out)
{
	const struct cli_change *real = first_real(changes);
	const bool colour = cli_has_colour(fd);

	tacho_text_printf(out, "\n%s%s%s, in %u runs of each\n", colour ? "\033[1m" : "",
			  real			  ? "The change is real"
			  : changes->parts.count  ? "The totals are within noise"
			  : is_too_noisy(changes) ? "Too noisy to tell"
						  : "No change beyond noise",
			  colour ? "\033[m" : "", changes->runs);
	for (int side = 0; side < 2; side++) {
		tacho_text_add(out, side ? "  new: " : "  old: ");
		tacho_text_name(out, changes->sides[side]);
		tacho_text_char(out, '\n');
	}
	add_totals(changes, colour, out);
	if (changes->parts.count) {
		tacho_text_add(out, "\nFunctions that changed, by their own ");
		tacho_text_name(out, event->name);
		tacho_text_char(out, '\n');
		add_functions(changes, colour, cli_terminal_width(fd), out);
	} else if (real && real == tacho_vec_last(&changes->totals) && !event->wall) {
		tacho_text_add(out,
			       "\nOnly the elapsed time changed; add --wall to see the waits.\n");
	} else if (real) {
		tacho_text_add(out, "\nNo single function changed beyond noise; more runs (-r) may "
				    "show one.\n");
	}
	tacho_text_char(out, '\n');
}

static void add_json_list(struct tacho_json *json, const char *key,
			  const struct cli_change_list *list)
{
	tacho_json_open(json, key, '[');
	tacho_vec_each(row, list) {
		if (isnan(row->change.margin))
			continue;
		tacho_json_open(json, NULL, '{');
		cli_change_json(row, json);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
}

void run_compare_json(const struct cli_changes *changes, const struct tacho_profile_event *event,
		      struct tacho_text *out)
{
	struct tacho_json json = { .text = out };

	tacho_json_open(&json, NULL, '{');
	tacho_json_string(&json, "type", "comparison");
	tacho_json_string(&json, "old", changes->sides[0]);
	tacho_json_string(&json, "new", changes->sides[1]);
	tacho_json_unsigned(&json, "runs", changes->runs);
	tacho_json_bool(&json, "real", first_real(changes));
	add_json_list(&json, "totals", &changes->totals);
	tacho_json_string(&json, "event", event->name);
	add_json_list(&json, "functions", &changes->parts);
	tacho_json_end_line(&json);
}

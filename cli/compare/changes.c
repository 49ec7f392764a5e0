#include "compare/changes.h"

#include "base/clock.h"
#include "units.h"

void cli_changes_fini(struct cli_changes *changes)
{
	tacho_vec_fini(&changes->totals);
	tacho_vec_fini(&changes->parts);
	tacho_arena_fini(&changes->arena);
}

struct tacho_error *cli_changes_take_runs(struct cli_changes *changes,
					  const struct tacho_comparison *comparison,
					  char *const *commands)
{
	bool has_gated = false;

	changes->sides[0] = commands[0];
	changes->sides[1] = commands[1];
	changes->runs = comparison->runs / 2;
	changes->gate = comparison->gate;
	tacho_vec_each(quantity, &comparison->quantities) {
		const struct cli_change total = { quantity->name, NULL, quantity->unit,
						  tacho_comparison_judge(comparison, quantity),
						  quantity->gated };

		if (comparison->gate.is_set && total.gated && isnan(total.change.margin))
			return tacho_error_new(
				TACHO_ERR_UNSUPPORTED,
				"give -e only events that this machine counts",
				"%s was not counted, so --fail-above cannot judge it", total.name);
		if (!tacho_vec_push(&changes->totals, total))
			return tacho_error_no_memory();
		has_gated |= total.gated;
	}
	if (comparison->gate.is_set && !has_gated)
		return tacho_error_new(TACHO_ERR_INVALID, "give -e another event, or leave it out",
				       "there is no total for --fail-above to judge");
	return NULL;
}

void cli_add_amount(struct tacho_text *out, double amount, const char *unit, bool sign)
{
	const double ns_per_unit =
		strcmp(unit, "msec") == 0 ? TACHO_NS_PER_MS : !strcmp(unit, "ns");
	const double size = fabs(amount), largest = 1e19;

	tacho_text_add(out, amount < 0 ? "-" : sign ? "+" : "");
	if (ns_per_unit > 0) {
		cli_add_time(out, (uint64_t)fmin(round(size * ns_per_unit), largest));
		return;
	}
	if (size >= 100 && size < largest)
		cli_add_count(out, (uint64_t)round(size));
	else
		tacho_text_printf(out, "%.3g", size);
	tacho_text_add(out, *unit ? " " : "");
	tacho_text_name(out, unit);
}

void cli_add_relative_change(struct tacho_text *out, const struct cli_change *row,
			     const char *plus_minus)
{
	const struct tacho_change change = row->change;
	const double percent = 100 / fabs(change.before);

	if (isfinite(percent)) {
		tacho_text_printf(out, "%+.1f%% %s %.1f%%", change.difference * percent, plus_minus,
				  change.margin * percent);
		return;
	}
	cli_add_amount(out, change.difference, row->unit, true);
	tacho_text_printf(out, " %s ", plus_minus);
	cli_add_amount(out, change.margin, row->unit, false);
}

const char *cli_change_words(struct tacho_change change)
{
	if (isnan(change.margin))
		return "not counted";
	if (!tacho_change_is_real(change))
		return "within noise";
	return change.difference > 0 ? "more" : "less";
}

void cli_change_json(const struct cli_change *row, struct tacho_json *json)
{
	const struct tacho_change change = row->change;

	tacho_json_string(json, "name", row->name);
	if (row->place)
		tacho_json_string(json, "place", row->place);
	tacho_json_string(json, "unit", row->unit);
	tacho_text_printf(tacho_json_value(json, "before"), "%.3f", change.before);
	tacho_text_printf(tacho_json_value(json, "after"), "%.3f",
			  change.before + change.difference);
	tacho_text_printf(tacho_json_value(json, "margin"), "%.3f", change.margin);
	tacho_json_string(json, "result", cli_change_words(change));
}

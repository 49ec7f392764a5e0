#include "compare/gate.h"

#include <stdio.h>

#include "base/json.h"

static struct tacho_error *set_gate(void *member, const char *value)
{
	char *end;
	const double percent = strtod(value, &end);

	/* A bare 0.05 could mean 5%. */
	if (end == value || strcmp(end, "%") != 0 || !(percent >= 0 && isfinite(percent)))
		return tacho_error_new(TACHO_ERR_INVALID, "write it like 5% or 0.5%",
				       "'%s' is not a percentage of 0%% or more", value);
	*(struct tacho_gate *)member = (struct tacho_gate){ true, percent };
	return NULL;
}

const struct cli_option cli_gate_options[] = {
	{ 0, "fail-above", CLI_CALL, offsetof(struct cli_gate_settings, gate), "N%",
	  "exit with 3 if a total rose by more than this, beyond noise", .call = set_gate },
	{ 0, "markdown", CLI_FLAG, offsetof(struct cli_gate_settings, markdown),
	  .help = "print the comparison on standard output as Markdown, for a pull request" },
	{ 0 },
};

static bool is_worse(struct tacho_gate gate, struct tacho_change a, struct tacho_change b)
{
	if (tacho_gate_judge(gate, a) != tacho_gate_judge(gate, b))
		return tacho_gate_judge(gate, a) > tacho_gate_judge(gate, b);
	return a.difference * b.before > b.difference * a.before;
}

const struct cli_change *cli_gate_decisive(const struct cli_changes *changes)
{
	const struct cli_change *worst = NULL;

	tacho_vec_each(total, &changes->totals)
		if (total->gated &&
		    (!worst || is_worse(changes->gate, total->change, worst->change)))
			worst = total;
	return changes->gate.is_set ? worst : NULL;
}

const char *cli_gate_word(struct tacho_gate gate, struct tacho_change change)
{
	static const char *const words[] = { [TACHO_GATE_PASS] = "passed",
					     [TACHO_GATE_INCONCLUSIVE] = "inconclusive",
					     [TACHO_GATE_FAIL] = "failed" };

	return words[tacho_gate_judge(gate, change)];
}

void cli_gate_reason(const struct cli_changes *changes, const char *plus_minus,
		     struct tacho_text *out)
{
	static const char *const relations[] = { [TACHO_GATE_PASS] = "within",
						 [TACHO_GATE_INCONCLUSIVE] =
							 "which may be on either side of",
						 [TACHO_GATE_FAIL] = "above" };
	const struct cli_change *total = cli_gate_decisive(changes);

	tacho_text_add(out, " changed by ");
	cli_add_relative_change(out, total, plus_minus);
	tacho_text_printf(out, ", %s the limit of %g%%",
			  relations[tacho_gate_judge(changes->gate, total->change)],
			  changes->gate.percent);
}

static void add_json(const struct cli_changes *changes, const struct cli_change *total,
		     struct tacho_text *out)
{
	struct tacho_json json = { .text = out };

	tacho_json_open(&json, NULL, '{');
	tacho_json_string(&json, "type", "gate");
	tacho_json_string(&json, "verdict", cli_gate_word(changes->gate, total->change));
	tacho_text_printf(tacho_json_value(&json, "limit_percent"), "%g", changes->gate.percent);
	cli_change_json(total, &json);
	tacho_json_end_line(&json);
}

static void add_text(const struct cli_changes *changes, const struct cli_change *total,
		     struct tacho_text *out)
{
	tacho_text_printf(out, "tacho: gate %s: ", cli_gate_word(changes->gate, total->change));
	tacho_text_name(out, total->name);
	cli_gate_reason(changes, "+-", out);
	tacho_text_char(out, '\n');
	if (tacho_gate_judge(changes->gate, total->change) == TACHO_GATE_INCONCLUSIVE)
		tacho_text_add(
			out,
			changes->runs
				? "  hint: give -r more runs, or use a quieter machine\n"
				: "  hint: one pair of recordings is too coarse; 'tacho run --compare' makes many\n");
}

void cli_gate_show(const struct cli_changes *changes, bool json)
{
	const struct cli_change *total = cli_gate_decisive(changes);
	TACHO_LOCAL(tacho_text) out = { 0 };

	if (!total)
		return;
	(json ? add_json : add_text)(changes, total, &out);
	fputs(tacho_text_string(&out), stderr);
}

int cli_gate_status(const struct cli_changes *changes)
{
	const struct cli_change *total = cli_gate_decisive(changes);

	return total && tacho_gate_judge(changes->gate, total->change) == TACHO_GATE_FAIL
		       ? CLI_EXIT_GATE_FAILED
		       : 0;
}

#include "compare/markdown.h"

#include "compare/gate.h"
#include "units.h"

/* A comment on a pull request holds 65,536 characters. */
#define MOST_PARTS 20
#define NAME_WIDTH 120

static size_t longest_run_of_backticks(const char *text)
{
	size_t longest = 0;

	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		longest = TACHO_MAX(longest, strspn(at, "`"));
	return longest;
}

/* In a code span nothing is markup, a link or a mention. Only a table still looks for its bars. */
static void add_code(struct tacho_text *out, const char *name, bool in_table)
{
	TACHO_LOCAL(tacho_text) safe = { 0 };

	tacho_text_name(&safe, name);
	cli_clip(&safe, 0, NAME_WIDTH);

	const char *text = tacho_text_string(&safe);
	const ptrdiff_t fence = (ptrdiff_t)longest_run_of_backticks(text) + 1;
	out->failed |= safe.failed;
	if (!*text)
		return;
	tacho_text_repeat(out, '`', fence);
	tacho_text_add(out, fence > 1 ? " " : "");
	for (const char *at = text; *at; at++) {
		if (in_table && *at == '|')
			tacho_text_add(out, "\\|");
		else if (in_table && *at == '\\' && at[1] == '|')
			tacho_text_add(out, "\\x5c"); /* renderers disagree on two backslashes */
		else
			tacho_text_char(out, *at);
	}
	tacho_text_add(out, fence > 1 ? " " : "");
	tacho_text_repeat(out, '`', fence);
}

static void add_name_and_amounts(const struct cli_change *row, struct tacho_text *out)
{
	tacho_text_add(out, "| ");
	add_code(out, row->name, true);
	if (row->place) {
		tacho_text_add(out, " in ");
		add_code(out, row->place, true);
	}
	tacho_text_add(out, " | ");
	cli_add_amount(out, row->change.before, row->unit, false);
	tacho_text_add(out, " | ");
	cli_add_amount(out, row->change.before + row->change.difference, row->unit, false);
	tacho_text_add(out, " | ");
}

static void add_totals(const struct cli_changes *changes, struct tacho_text *out)
{
	tacho_text_add(out,
		       "| Total | Before | After | Change | Result |\n|:--|--:|--:|--:|:--|\n");
	tacho_vec_each(total, &changes->totals) {
		if (isnan(total->change.margin))
			continue;
		add_name_and_amounts(total, out);
		cli_add_relative_change(out, total, "±");
		tacho_text_printf(out, " | %s", cli_change_words(total->change));
		if (changes->gate.is_set && total->gated)
			tacho_text_printf(out, "; gate %s",
					  cli_gate_word(changes->gate, total->change));
		tacho_text_add(out, " |\n");
	}
}

static void add_parts(const struct cli_changes *changes, struct tacho_text *out)
{
	const size_t count = changes->parts.count;

	if (!count) {
		tacho_text_printf(out, "\nNo %s changed beyond noise.\n", changes->part_title);
		return;
	}
	tacho_text_printf(out,
			  "\n| Changed %s | Before | After | Change | Relative |\n"
			  "|:--|--:|--:|--:|--:|\n",
			  changes->part_title);
	for (size_t i = 0; i < TACHO_MIN(count, MOST_PARTS); i++) {
		const struct cli_change *part = &changes->parts.items[i];

		add_name_and_amounts(part, out);
		cli_add_amount(out, part->change.difference, part->unit, true);
		tacho_text_add(out, " | ");
		if (part->change.before > 0)
			cli_add_relative_change(out, part, "±");
		else
			tacho_text_add(out, "new");
		tacho_text_add(out, " |\n");
	}
	if (count > MOST_PARTS)
		tacho_text_printf(out, "\nAnd %zu more, with smaller changes.\n",
				  count - MOST_PARTS);
}

void cli_changes_markdown(const struct cli_changes *changes, struct tacho_text *out)
{
	const struct cli_change *decisive = cli_gate_decisive(changes);

	if (decisive) {
		tacho_text_printf(out, "**Gate %s:** ",
				  cli_gate_word(changes->gate, decisive->change));
		add_code(out, decisive->name, false);
		cli_gate_reason(changes, "±", out);
		tacho_text_add(out, ".\n\n");
	}
	tacho_text_add(out, "From ");
	add_code(out, changes->sides[0], false);
	tacho_text_add(out, " to ");
	add_code(out, changes->sides[1], false);
	if (changes->runs)
		tacho_text_printf(out, ", in %u runs of each; margins are %.0f%% sure.\n\n",
				  changes->runs, 100 * TACHO_CONFIDENCE);
	else
		tacho_text_add(out,
			       ", in one recording of each; margins assume a quiet machine.\n\n");
	add_totals(changes, out);
	if (changes->part_title)
		add_parts(changes, out);
}

#include "export/spelling.h"

void tacho_text_xml(struct tacho_text *out, const char *name)
{
	TACHO_LOCAL(tacho_text) valid = { 0 };

	tacho_text_name(&valid, name);
	out->failed |= valid.failed;
	for (const char *at = tacho_text_string(&valid); *at; at++) {
		const size_t plain = strcspn(at, "<>&\"\xef");

		tacho_text_append(out, at, plain);
		at += plain;
		if (!*at)
			break;
		if (*at != '\xef') {
			tacho_text_add(out, *at == '<'	 ? "&lt;"
					    : *at == '>' ? "&gt;"
					    : *at == '&' ? "&amp;"
							 : "&quot;");
		} else if (at[1] == '\xbf' && (at[2] == '\xbe' || at[2] == '\xbf')) {
			/* XML has no way to write U+FFFE and U+FFFF. */
			tacho_text_add(out,
				       at[2] == '\xbe' ? "\\xef\\xbf\\xbe" : "\\xef\\xbf\\xbf");
			at += 2;
		} else {
			tacho_text_char(out, *at);
		}
	}
}

void tacho_text_fixed(struct tacho_text *out, uint64_t value, int decimals)
{
	char digits[24], *const end = digits + sizeof(digits), *at = end;

	for (; decimals > 0 && value % 10 == 0; decimals--)
		value /= 10;
	for (; decimals > 0; value /= 10) {
		*--at = (char)('0' + value % 10);
		if (--decimals == 0)
			*--at = '.';
	}
	do
		*--at = (char)('0' + value % 10);
	while (value /= 10);
	tacho_text_append(out, at, (size_t)(end - at));
}

void tacho_text_track(struct tacho_text *out, const struct tacho_track *track)
{
	if (track->input->stream)
		tacho_text_printf(out, "%s (%d)", track->name, track->tid);
	else
		tacho_text_add(out, track->input->name);
}

struct tacho_error *tacho_spelling_init(struct tacho_spelling *spelling,
					const struct tacho_stack_table *stack_table,
					tacho_speller *spell, char separator)
{
	*spelling = (struct tacho_spelling){
		.stack_table = stack_table,
		.starts = calloc(stack_table->sites.count + 1, sizeof(*spelling->starts)),
		.path = calloc(stack_table->depth + 1, sizeof(*spelling->path)),
	};
	if (!spelling->starts || !spelling->path)
		return tacho_error_no_memory();
	for (size_t site = 0; site < stack_table->sites.count; site++) {
		tacho_text_char(&spelling->pieces, separator);
		if (spell)
			spell(&spelling->pieces, stack_table->sites.items[site].name);
		else
			tacho_text_decimal(&spelling->pieces, site, 0, 0);
		spelling->starts[site + 1] = spelling->pieces.length;
	}
	return tacho_text_check(&spelling->pieces);
}

void tacho_spelling_fini(struct tacho_spelling *spelling)
{
	tacho_text_fini(&spelling->pieces);
	free(spelling->starts);
	free(spelling->path);
}

void tacho_spelling_add(const struct tacho_spelling *spelling, uint32_t node,
			struct tacho_text *out)
{
	const size_t depth = tacho_stack_table_path(spelling->stack_table, node, spelling->path);

	for (size_t i = 0; i < depth; i++) {
		const size_t *start = &spelling->starts[spelling->path[i]];
		const size_t from = start[0] + (i == 0);

		tacho_text_append(out, spelling->pieces.bytes + from, start[1] - from);
	}
}

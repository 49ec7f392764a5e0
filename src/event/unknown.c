/* Why no reading fits an event. */
#include "base/suggest.h"
#include "event/parser.h"

struct tacho_error *tacho_explain_unknown(struct tacho_parser *parser,
					  const struct tacho_spec *spec)
{
	struct tacho_suggest suggest = { .wanted = spec->head.text };
	struct tacho_generic generic;

	for (size_t cursor = 0; tacho_generic_next(&cursor, &generic);) {
		const char *name = tacho_arena_strdup(&parser->arena, generic.name);

		if (!name)
			return tacho_error_no_memory();
		tacho_suggest_offer(&suggest, name);
	}
	return tacho_parser_point(
		parser, spec->head,
		tacho_suggest_advise(&suggest,
				     tacho_error_new(TACHO_ERR_NOT_FOUND,
						     "'tacho list' shows the events",
						     "unknown event '%s'", spec->head.text)));
}

#include "stack/frame_rules.h"

struct tacho_machine_code tacho_rules_code(const struct tacho_rules_query *query)
{
	return query->generated
		       ? *query->generated
		       : tacho_machine_code_at(query->cpu, query->image, tacho_rules_offset(query));
}

enum tacho_derivation tacho_rules_derive(const struct tacho_rules_query *query,
					 uint32_t max_sure_nodes, struct tacho_cfi_row *out)
{
	const struct tacho_machine_code code = tacho_rules_code(query);
	struct tacho_derive_opts opts = { &code, query->callees, query->offset, query->is_return,
					  .max_sure_nodes = max_sure_nodes };

	/* Without a table, the first choice was by a return. */
	opts.from_entry = query->choice == TACHO_RULES_SECOND &&
			  !tacho_image_cfi_row(query->image, tacho_rules_offset(query), out);
	memset(out, 0, sizeof(*out));
	if (query->is_return && !tacho_machine_code_call_before(&code, query->offset, &opts.offset))
		return TACHO_DERIVED_NOTHING;
	return tacho_derive(&opts, out);
}

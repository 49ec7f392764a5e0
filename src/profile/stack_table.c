#include "profile/stack_table.h"

#include "stack/symbolizer.h"

void tacho_stack_table_fini(struct tacho_stack_table *stack_table)
{
	tacho_vec_fini(&stack_table->events);
	tacho_vec_fini(&stack_table->sites);
	tacho_vec_fini(&stack_table->nodes);
	tacho_vec_fini(&stack_table->tracks);
	tacho_vec_fini(&stack_table->samples);
	tacho_vec_fini(&stack_table->entry_nodes);
	tacho_strings_fini(&stack_table->names);
}

enum tacho_site_kind tacho_site_kind_of(const struct tacho_function *function,
					const struct tacho_module *module)
{
	if (function->is_mark)
		return TACHO_SITE_UNKNOWN;
	if (!module->image)
		return function->name && strcmp(function->name, TACHO_NO_STACK_LABEL) != 0 &&
				       strcmp(function->name, TACHO_NO_OWN_CODE_LABEL) != 0
			       ? TACHO_SITE_PROGRAM
			       : TACHO_SITE_UNKNOWN;
	switch (module->image->spec.kind) {
	case TACHO_IMAGE_ELF:
		return tacho_ends_with(module->name, ".so") || strstr(module->name, ".so.")
			       ? TACHO_SITE_LIBRARY
			       : TACHO_SITE_PROGRAM;
	case TACHO_IMAGE_VDSO:
		return TACHO_SITE_LIBRARY;
	case TACHO_IMAGE_JIT:
		return TACHO_SITE_JIT;
	case TACHO_IMAGE_RUNTIME:
		return TACHO_SITE_PYTHON + module->image->spec.language - TACHO_LANGUAGE_PYTHON;
	case TACHO_IMAGE_OTHER:
		return TACHO_SITE_UNKNOWN;
	default:
		return TACHO_SITE_KERNEL;
	}
}

size_t tacho_stack_table_path(const struct tacho_stack_table *stack_table, uint32_t node,
			      uint32_t *out)
{
	const struct tacho_stack_table_node *nodes = stack_table->nodes.items;

	for (uint32_t at = node; at; at = nodes[at].parent)
		out[nodes[at].depth - 1] = nodes[at].site;
	return nodes[node].depth;
}

const char *tacho_state_name(unsigned state)
{
	static const char *const names[TACHO_THREAD_STATES] = { "running", "sleeping", "preempted",
								"runnable" };

	return names[state];
}

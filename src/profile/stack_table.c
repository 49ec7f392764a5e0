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

struct tacho_track_key tacho_track_key_of(const struct tacho_stack_table_opts *opts,
					  const struct tacho_entry_key *key)
{
	struct tacho_track_key wanted = { .event = key->event,
					  .side = opts->by_side && key->input };

	if (opts->by_thread) {
		wanted.input = key->input;
		wanted.pid = key->pid;
		wanted.tid = key->tid;
		wanted.name = key->thread_name;
	}
	if (opts->by_comm)
		wanted.name = key->comm;
	if (opts->by_labels)
		wanted.labels = key->labels;
	return wanted;
}

struct tacho_track tacho_track_of(const struct tacho_profile *profile,
				  const struct tacho_stack_table_opts *opts,
				  const struct tacho_track_key *key)
{
	return (struct tacho_track){
		.event = key->event,
		.side = key->side,
		.input = opts->by_thread ? &profile->inputs.items[key->input] : NULL,
		.pid = key->pid,
		.tid = key->tid,
		.name = tacho_strings_at(&profile->strings, key->name),
		.labels = tacho_strings_at(&profile->strings, (uint32_t)key->labels),
	};
}

static int compare_tracks(const void *left, const void *right)
{
	const struct tacho_track *a = left, *b = right;
	int order = TACHO_CMP(a->event, b->event);

	order = order ? order : TACHO_CMP(a->side, b->side);
	order = order ? order : TACHO_CMP(a->input, b->input);
	order = order ? order : TACHO_CMP(a->pid, b->pid);
	order = order ? order : TACHO_CMP(a->tid, b->tid);
	order = order ? order : strcmp(a->name, b->name);
	return order ? order : strcmp(a->labels, b->labels);
}

void tacho_stack_table_sort_tracks(struct tacho_stack_table *stack_table)
{
	tacho_vec_sort(&stack_table->tracks, compare_tracks);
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

#include "export/locations.h"

#include "export/spelling.h"

/* Of a node that starts a location, which its inlined calls share with it. */
struct tacho_location_step {
	uint32_t location; /* 0: not known yet */
	uint32_t caller;   /* the node that starts the next */
};

void tacho_location_table_fini(struct tacho_location_table *table)
{
	tacho_strings_fini(&table->sites);
	tacho_table_fini(&table->functions);
	free(table->function_of_site);
	free(table->steps);
}

static bool add_function(struct tacho_location_table *table,
			 const struct tacho_stack_table *stack_table, uint32_t id)
{
	const struct tacho_stack_table_site *site = &stack_table->sites.items[id];
	const void *entry = tacho_table_get(
		&table->functions, &(struct tacho_located_function){ site->name, site->file });

	if (entry)
		table->function_of_site[id] = tacho_table_id(&table->functions, entry) + 1;
	return entry;
}

static bool add_stack(struct tacho_location_table *table,
		      const struct tacho_stack_table *stack_table, uint32_t node, uint32_t *path)
{
	const struct tacho_stack_table_node *nodes = stack_table->nodes.items;

	while (node && !table->steps[node].location) {
		struct tacho_location_step *step = &table->steps[node];
		size_t count = 0;

		do {
			path[count] = nodes[node].site;
			node = nodes[node].parent;
			if (!table->function_of_site[path[count]] &&
			    !add_function(table, stack_table, path[count]))
				return false;
		} while (stack_table->sites.items[path[count++]].inlined && node);
		*step = (struct tacho_location_step){
			tacho_strings_add(&table->sites, path, count * sizeof(*path)) + 1, node
		};
		if (!step->location)
			return false;
	}
	return true;
}

bool tacho_location_table_init(struct tacho_location_table *table,
			       const struct tacho_stack_table *stack_table)
{
	TACHO_AUTOFREE uint32_t *path = calloc(stack_table->depth + 1, sizeof(*path));

	*table = (struct tacho_location_table){
		.functions =
			TACHO_TABLE(struct tacho_located_function, struct tacho_located_function),
		.function_of_site = calloc(stack_table->sites.count + 1, sizeof(uint32_t)),
		.steps = calloc(stack_table->nodes.count, sizeof(*table->steps)),
	};
	if (!path || !table->function_of_site || !table->steps)
		return false;
	tacho_vec_each(sample, &stack_table->samples)
		if (!add_stack(table, stack_table, sample->node, path))
			return false;
	return true;
}

void tacho_location_table_pack(const struct tacho_location_table *table, uint32_t node,
			       struct tacho_text *out)
{
	for (; node; node = table->steps[node].caller)
		tacho_text_varint(out, table->steps[node].location);
}

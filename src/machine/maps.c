/*
 * A treap whose nodes are shared between sets and counted. The static functions take over the
 * references that they are given, and change a node in place only when they hold its only one.
 */
#include "machine/maps.h"

#include "base/hash.h"

struct tacho_maps *tacho_maps_keep(struct tacho_maps *maps)
{
	if (maps)
		maps->references++;
	return maps;
}

void tacho_maps_release(struct tacho_maps *maps)
{
	if (!maps || --maps->references)
		return;
	tacho_maps_release(maps->lower);
	tacho_maps_release(maps->higher);
	free(maps);
}

static struct tacho_maps *node_new(const struct tacho_map *map, bool *failed)
{
	struct tacho_maps *node = malloc(sizeof(*node));

	if (node)
		*node = (struct tacho_maps){ .map = *map, .references = 1 };
	*failed |= !node;
	return node;
}

static struct tacho_maps *unshare_node(struct tacho_maps *node, bool *failed)
{
	if (node->references == 1)
		return node;

	struct tacho_maps *copy = node_new(&node->map, failed);
	if (copy) {
		copy->lower = tacho_maps_keep(node->lower);
		copy->higher = tacho_maps_keep(node->higher);
	}
	node->references--;
	return copy;
}

static struct tacho_maps *step_down(struct tacho_maps *node, struct tacho_maps *child)
{
	tacho_maps_keep(child);
	tacho_maps_release(node);
	return child;
}

/* What lies below the address; a map that crosses it is shortened. */
static struct tacho_maps *below(struct tacho_maps *node, uint64_t address, bool *failed)
{
	while (node && node->map.start >= address)
		node = step_down(node, node->lower);
	if (node && (node = unshare_node(node, failed))) {
		node->map.end = TACHO_MIN(node->map.end, address);
		node->higher = below(node->higher, address, failed);
	}
	return node;
}

/* The maps that start at the address or above. */
static struct tacho_maps *from(struct tacho_maps *node, uint64_t address, bool *failed)
{
	while (node && node->map.start < address)
		node = step_down(node, node->higher);
	if (node && (node = unshare_node(node, failed)))
		node->lower = from(node->lower, address, failed);
	return node;
}

static uint64_t priority(const struct tacho_maps *node)
{
	return tacho_hash_mix(tacho_hash_mix(0, node->map.start), 0);
}

static struct tacho_maps *join(struct tacho_maps *low, struct tacho_maps *high, bool *failed)
{
	if (!low || !high)
		return low ? low : high;

	bool low_on_top = priority(low) > priority(high);
	struct tacho_maps *top = unshare_node(low_on_top ? low : high, failed);
	if (!top)
		return low_on_top ? high : low;
	if (low_on_top)
		top->higher = join(top->higher, high, failed);
	else
		top->lower = join(low, top->lower, failed);
	return top;
}

struct tacho_maps *tacho_maps_with(struct tacho_maps *maps, const struct tacho_map *map)
{
	const struct tacho_map *crossing = tacho_maps_find(maps, map->end);
	bool failed = false;
	struct tacho_maps *result = below(tacho_maps_keep(maps), map->start, &failed);

	result = join(result, node_new(map, &failed), &failed);
	if (crossing && crossing->start < map->end) {
		struct tacho_map tail = *crossing;

		tail.start = map->end;
		result = join(result, node_new(&tail, &failed), &failed);
	}
	result = join(result, from(tacho_maps_keep(maps), map->end, &failed), &failed);
	if (failed)
		tacho_maps_release(TACHO_STEAL(result));
	return result;
}

#include "stream/tasks.h"

#include "stream/resolver.h"

/* The machine forgets a thread soon after its exit, so what is to be listed is kept here. */
struct task_node {
	int32_t pid, tid;
	uint32_t comm;
	bool has_exited;
	uint32_t leader, parent, first_child, next_sibling; /* indexes, or TACHO_NO_ID */
	struct tacho_maps *maps;			    /* only a leader has them */
};

struct task_by_tid {
	int64_t tid;
	uint64_t index;
};

struct task_tree {
	struct tacho_stream *stream;
	TACHO_VEC(struct task_node) nodes;
	struct tacho_table by_tid; /* the latest owner of each id */
};

static void task_tree_fini(struct task_tree *tree)
{
	tacho_vec_each(node, &tree->nodes)
		tacho_maps_release(node->maps);
	tacho_vec_fini(&tree->nodes);
	tacho_table_fini(&tree->by_tid);
}

/* The two below give an index, or TACHO_NO_ID without memory. */

static uint32_t find_or_add(struct task_tree *tree, int32_t pid, int32_t tid);

static uint32_t add(struct task_tree *tree, int32_t pid, int32_t tid)
{
	const bool leads = pid == tid || pid == -1;
	const uint32_t leader = leads ? (uint32_t)tree->nodes.count : find_or_add(tree, pid, pid);
	struct task_by_tid *entry = tacho_table_get(&tree->by_tid, &(int64_t){ tid });
	const struct task_node node = { pid,
					tid,
					tid ? (uint32_t)tid | TACHO_COMM_UNNAMED : 0,
					.leader = leader,
					.parent = TACHO_NO_ID,
					.first_child = TACHO_NO_ID,
					.next_sibling = TACHO_NO_ID };

	if (leader == TACHO_NO_ID || !entry || !tacho_vec_push(&tree->nodes, node))
		return TACHO_NO_ID;
	entry->index = tree->nodes.count - 1;
	return (uint32_t)entry->index;
}

static uint32_t find_or_add(struct task_tree *tree, int32_t pid, int32_t tid)
{
	const struct task_by_tid *entry = tacho_table_find(&tree->by_tid, &(int64_t){ tid });

	return entry ? (uint32_t)entry->index : add(tree, pid, tid);
}

static const struct tacho_view *view_of(const struct task_tree *tree,
					const struct tacho_machine *machine, int32_t pid,
					int32_t tid)
{
	return tacho_resolver_view(tree->stream->resolver, machine, pid, tid);
}

static struct tacho_maps **maps_of(const struct task_tree *tree, uint32_t index)
{
	return &tree->nodes.items[tree->nodes.items[index].leader].maps;
}

static struct tacho_error *check(uint32_t index)
{
	return index == TACHO_NO_ID ? tacho_error_no_memory() : NULL;
}

/* The machine's own map has no offset for anonymous memory. */
static struct tacho_error *on_mmap(void *tree, const struct tacho_mmap *mmap,
				   const struct tacho_machine *machine)
{
	if (tacho_machine_is_guest(machine) ||
	    tacho_is_kernel_mode(tacho_cpumode(mmap->record->misc)))
		return NULL;

	const uint32_t index = find_or_add(tree, mmap->pid, mmap->tid);
	const struct tacho_map *made =
		tacho_maps_find(view_of(tree, machine, mmap->pid, mmap->tid)->user, mmap->start);
	if (index == TACHO_NO_ID || !made || made->start != mmap->start)
		return check(index);

	struct tacho_maps **maps = maps_of(tree, index), *old = *maps;
	struct tacho_map map = *made;
	if (map.image->spec.kind == TACHO_IMAGE_JIT || map.image->spec.kind == TACHO_IMAGE_OTHER)
		map.bias = mmap->start - mmap->file_offset;
	*maps = tacho_maps_with(old, &map);
	tacho_maps_release(old);
	return *maps ? NULL : tacho_error_no_memory();
}

static struct tacho_error *on_comm(void *state, const struct tacho_comm *comm,
				   const struct tacho_machine *machine)
{
	struct task_tree *tree = state;

	if (tacho_machine_is_guest(machine))
		return NULL;

	const uint32_t index = find_or_add(tree, comm->pid, comm->tid);
	TACHO_TRY(check(index));
	tree->nodes.items[index].comm = view_of(tree, machine, comm->pid, comm->tid)->comm;
	return NULL;
}

static bool descends_from(const struct task_tree *tree, uint32_t index, uint32_t ancestor)
{
	while (index != TACHO_NO_ID && index != ancestor)
		index = tree->nodes.items[index].parent;
	return index == ancestor;
}

static struct tacho_error *on_fork(void *state, const struct tacho_task *task,
				   const struct tacho_machine *machine)
{
	struct task_tree *tree = state;

	if (tacho_machine_is_guest(machine))
		return NULL;

	const uint32_t parent = find_or_add(tree, task->parent_pid, task->parent_tid);
	const size_t known = tree->nodes.count;
	uint32_t child = find_or_add(tree, task->pid, task->tid);

	TACHO_TRY(check(TACHO_MAX(parent, child)));
	if (tree->nodes.items[child].has_exited || tree->nodes.items[child].pid != task->pid)
		child = add(tree, task->pid, task->tid);
	TACHO_TRY(check(child));
	/* In /proc's order a child may come first, and a damaged file may have a loop. */
	if (child >= known || !descends_from(tree, parent, child))
		tree->nodes.items[child].parent = parent;
	tree->nodes.items[child].comm = view_of(tree, machine, task->pid, task->tid)->comm;
	/* A fork that was synthesized from /proc is followed by the child's own mappings. */
	if (!*maps_of(tree, child) && !(task->record->misc & PERF_RECORD_MISC_FORK_EXEC))
		*maps_of(tree, child) = tacho_maps_keep(*maps_of(tree, parent));
	return NULL;
}

static struct tacho_error *on_task_exit(void *state, const struct tacho_task *task,
					const struct tacho_machine *machine)
{
	struct task_tree *tree = state;
	const struct task_by_tid *entry = tacho_table_find(&tree->by_tid, &(int64_t){ task->tid });

	if (entry && !tacho_machine_is_guest(machine))
		tree->nodes.items[entry->index].has_exited = true;
	return NULL;
}

static int by_falling_tid(const void *a, const void *b, void *nodes)
{
	const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	const struct task_node *node = nodes;

	return node[left].tid != node[right].tid ? TACHO_CMP(node[right].tid, node[left].tid)
						 : TACHO_CMP(right, left);
}

static struct tacho_error *link_siblings(struct task_tree *tree, uint32_t *out_first_root)
{
	TACHO_LOCAL_VEC(uint32_t) order = { 0 };
	struct task_node *nodes = tree->nodes.items;

	for (uint32_t i = 0; i < tree->nodes.count; i++)
		if (!tacho_vec_push(&order, i))
			return tacho_error_no_memory();
	tacho_vec_sort_with(&order, by_falling_tid, nodes);
	*out_first_root = TACHO_NO_ID;
	tacho_vec_each(index, &order) {
		const uint32_t parent = nodes[*index].parent;
		uint32_t *first =
			parent == TACHO_NO_ID ? out_first_root : &nodes[parent].first_child;

		nodes[*index].next_sibling = *first;
		*first = *index;
	}
	return NULL;
}

static uint32_t next_in_tree(const struct task_node *nodes, uint32_t index, size_t *depth)
{
	if (nodes[index].first_child != TACHO_NO_ID) {
		++*depth;
		return nodes[index].first_child;
	}
	for (; *depth && nodes[index].next_sibling == TACHO_NO_ID; --*depth)
		index = nodes[index].parent;
	return nodes[index].next_sibling;
}

struct tacho_error *tacho_stream_each_task(struct tacho_stream *stream, tacho_task_visitor *visit,
					   void *context)
{
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .ordered_events = true,
					 .ordering_requires_timestamps = true,
					 .mmap = on_mmap,
					 .mmap2 = on_mmap,
					 .comm = on_comm,
					 .fork = on_fork,
					 .exit = on_task_exit };
	TACHO_LOCAL(task_tree)
	tree = { stream, .by_tid = TACHO_TABLE(int64_t, struct task_by_tid) };
	char buffer[TACHO_COMM_BUFFER];
	size_t depth = 0;
	uint32_t index;

	stream->trace_unwanted = true;
	TACHO_TRY(check(add(&tree, 0, 0))); /* the idle task, which no record starts */
	TACHO_TRY(tacho_stream_run(stream, &tool, &tree));
	TACHO_TRY(link_siblings(&tree, &index));
	for (const struct task_node *nodes = tree.nodes.items; index != TACHO_NO_ID;
	     index = next_in_tree(nodes, index, &depth)) {
		const struct task_node *node = &nodes[index];

		TACHO_TRY(visit(context,
				&(struct tacho_listed_task){
					node->pid, node->tid, depth ? nodes[node->parent].tid : -1,
					depth,
					tacho_machines_comm(stream->machines, node->comm, buffer),
					nodes[node->leader].maps }));
	}
	return NULL;
}

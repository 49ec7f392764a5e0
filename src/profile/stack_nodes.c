#include "profile/stack_nodes.h"

#include "binary/build_id.h"
#include "binary/jit/runtime_image.h"
#include "profile/own_code/owners.h"

struct site_entry {
	struct site_key {
		const struct tacho_module *module;
		const char *file;
		uint64_t offset, start;
		uint32_t name, line;
		uint32_t inlined;
		uint32_t role; /* the kind of a site that is not code, else 0 */
	} key;
	uint8_t kind;
	bool is_own;
	bool called; /* somewhere it is not inlined */
};

struct stack_entry {
	struct stack_key {
		uint32_t stack, frame, comm, truncated;
	} key;
	uint32_t id_plus_1;
};

/* Most stacks occur under one root only, so the first spares them the table. */
struct tacho_first_use {
	uint32_t root;	    /* twice the comm, plus 1 if it is truncated */
	uint32_t id_plus_1; /* 0: not used yet */
};

struct tacho_error *tacho_stack_nodes_init(struct tacho_stack_nodes *builder,
					   struct tacho_stack_table *stack_table,
					   const struct tacho_profile *profile,
					   const struct tacho_stack_table_opts *opts)
{
	*builder = (struct tacho_stack_nodes){
		.stack_table = stack_table,
		.opts = opts,
		.sites = TACHO_TABLE(struct site_key, struct site_entry),
		.stacks = TACHO_TABLE(struct stack_key, struct stack_entry),
		.profile = profile,
		.name_of_function = calloc(profile->functions.count, sizeof(uint32_t)),
		.frame_ids = calloc(profile->frames.count, sizeof(uint32_t)),
		.first_uses = calloc(profile->frames.count + profile->stacks.list.count,
				     sizeof(*builder->first_uses)),
	};
	if (!builder->first_uses || !builder->name_of_function || !builder->frame_ids ||
	    !tacho_call_tree_init(&builder->tree, profile, TACHO_BY_RANK, true) ||
	    !tacho_call_tree_add_root(&builder->tree, false))
		return tacho_error_no_memory();
	return opts->with_owners ? tacho_profile_find_own(profile, &builder->own) : NULL;
}

void tacho_stack_nodes_fini(struct tacho_stack_nodes *builder)
{
	tacho_table_fini(&builder->sites);
	tacho_call_tree_fini(&builder->tree);
	tacho_table_fini(&builder->stacks);
	free(TACHO_STEAL(builder->name_of_function));
	free(TACHO_STEAL(builder->frame_ids));
	free(TACHO_STEAL(builder->first_uses));
	free(TACHO_STEAL(builder->node_of_stack));
	free(TACHO_STEAL(builder->own));
	tacho_text_fini(&builder->scratch);
}

/* Sites. */

static uint32_t add_name(struct tacho_stack_nodes *builder, const char *name)
{
	return tacho_strings_add(&builder->stack_table->names, name, strlen(name));
}

static uint32_t name_of(struct tacho_stack_nodes *builder, uint32_t frame)
{
	const struct tacho_function *function = tacho_profile_function(builder->profile, frame);
	uint32_t *known =
		&builder->name_of_function[builder->profile->frames.items[frame].function];

	if (!function->name || !*function->name)
		*known = add_name(builder,
				  tacho_frame_label(builder->profile, frame, &builder->scratch)) +
			 1;
	else if (!*known)
		*known = add_name(builder, tacho_function_plain_name(function, &builder->scratch)) +
			 1;
	return builder->scratch.failed ? TACHO_NO_ID : *known - 1;
}

static uint32_t add_site(struct tacho_stack_nodes *builder, const struct site_key *key,
			 enum tacho_site_kind kind, bool inlined)
{
	struct site_entry *site =
		key->name == TACHO_NO_ID ? NULL : tacho_table_get(&builder->sites, key);

	if (!site)
		return TACHO_NO_ID;
	site->kind = (uint8_t)TACHO_MAX(site->kind, kind);
	site->called |= !inlined;
	return tacho_table_id(&builder->sites, site);
}

static uint32_t add_mark(struct tacho_stack_nodes *builder, uint32_t mark)
{
	const enum tacho_site_kind kind =
		mark == tacho_call_mark(builder->profile, 0) ? TACHO_SITE_MARK : TACHO_SITE_THREAD;
	const char *label = tacho_frame_label(builder->profile, mark, &builder->scratch);

	return add_site(builder,
			&(struct site_key){ .name = add_name(builder, label), .role = kind }, kind,
			false);
}

static uint32_t add_frame(struct tacho_stack_nodes *builder, uint32_t id)
{
	const struct tacho_profile_frame *frame = &builder->profile->frames.items[id];
	const struct tacho_function *function = tacho_profile_function(builder->profile, id);
	const struct tacho_module *module = &builder->profile->modules.items[function->module];
	struct site_key key = { .name = name_of(builder, id),
				.role = function->is_mark ? TACHO_SITE_UNKNOWN : 0 };

	if (builder->opts->granularity >= TACHO_GRANULARITY_FUNCTION && function->module)
		key.module = module;
	/* One image has all of a language's functions, and many of them share a name. */
	if (key.module && function->image && function->image->spec.language) {
		key.start = function->offset;
		key.file = tacho_runtime_image_file(function->image, function->offset);
	}
	if (builder->opts->granularity >= TACHO_GRANULARITY_LINE) {
		key.file = key.start ? key.file : frame->file;
		key.line = frame->line;
	}
	if (builder->opts->granularity >= TACHO_GRANULARITY_ADDRESS)
		key.offset = frame->offset;
	if (builder->opts->granularity >= TACHO_GRANULARITY_ADDRESS || builder->opts->by_inlining)
		key.inlined = function->inlined;

	const uint32_t site =
		add_site(builder, &key, tacho_site_kind_of(function, module), function->inlined);
	if (site != TACHO_NO_ID && builder->own && builder->own[id])
		((struct site_entry *)tacho_table_at(&builder->sites, site))->is_own = true;
	return site;
}

/* Stacks. */

/* Gives the stack's id plus 1, or 0 without memory. */
static uint32_t add_stack(struct tacho_stack_nodes *builder, const struct stack_key *key)
{
	const struct tacho_profile *profile = builder->profile;
	struct tacho_call_tree *tree = &builder->tree;
	struct tacho_call_chain chain = { .comm = key->comm,
					  .truncated = key->truncated,
					  .tag = (uint32_t)tree->chains.count };
	size_t depth;

	chain.frames = tacho_profile_stack(profile, key->stack, &depth);
	if (!depth) {
		const uint32_t innermost = profile->opts.needs & TACHO_NEED_INLINE
						   ? profile->frames.items[key->frame].innermost
						   : key->frame;

		chain.frames = builder->frame_ids + innermost;
		for (uint32_t frame = innermost; frame <= key->frame; frame++, depth++)
			builder->frame_ids[frame] = frame;
	}
	chain.depth = (uint32_t)depth;
	for (uint32_t frame; (frame = tacho_call_chain_next(profile, &chain)) != TACHO_NO_ID;
	     chain.position++) {
		if (TACHO_LIKELY(tree->classes[frame]))
			continue;
		tree->classes[frame] = (frame < profile->frames.count ? add_frame(builder, frame)
								      : add_mark(builder, frame)) +
				       1;
		if (!tree->classes[frame])
			return 0;
	}
	chain.position--;
	return tacho_call_tree_add_chain(tree, chain) ? chain.tag + 1 : 0;
}

static struct tacho_first_use *first_use(const struct tacho_stack_nodes *builder,
					 const struct tacho_entry_key *key)
{
	return &builder->first_uses[key->stack ? builder->profile->frames.count + key->stack
					       : key->frame];
}

void tacho_stack_nodes_prefetch(const struct tacho_stack_nodes *builder,
				const struct tacho_entry_key *key)
{
	__builtin_prefetch(first_use(builder, key));
	if (key->stack)
		__builtin_prefetch(&builder->profile->stacks.list.items[key->stack]);
	else
		__builtin_prefetch(&builder->profile->frames.items[key->frame]);
}

uint32_t tacho_stack_nodes_add(struct tacho_stack_nodes *builder, const struct tacho_entry_key *key)
{
	const struct stack_key wanted = {
		.stack = key->stack,
		.frame = key->stack ? 0 : key->frame,
		.comm = builder->opts->comm_roots ? key->comm : 0,
		.truncated = key->stack_end > TACHO_STACK_WHOLE,
	};
	const uint32_t root = wanted.comm * 2 + wanted.truncated;
	struct tacho_first_use *first = first_use(builder, key);

	if (!first->id_plus_1)
		*first = (struct tacho_first_use){ root, add_stack(builder, &wanted) };
	if (first->root == root)
		return first->id_plus_1 - 1;

	struct stack_entry *entry = tacho_table_get(&builder->stacks, &wanted);
	if (entry && !entry->id_plus_1)
		entry->id_plus_1 = add_stack(builder, &wanted);
	return entry ? entry->id_plus_1 - 1 : TACHO_NO_ID;
}

/* Numbering. */

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : a && b ? strcmp(a, b) : a ? 1 : -1;
}

static int compare_modules(const struct tacho_module *a, const struct tacho_module *b)
{
	char texts[2][TACHO_BUILD_ID_TEXT];

	if (a == b || !a || !b)
		return TACHO_CMP(!!a, !!b);

	int order = compare_texts(a->name, b->name);
	if (order || !a->image || !b->image)
		return order;

	const struct tacho_build_id ids[] = { tacho_image_build_id(a->image),
					      tacho_image_build_id(b->image) };
	order = strcmp(tacho_build_id_text(&ids[0], texts[0]),
		       tacho_build_id_text(&ids[1], texts[1]));
	return order ? order : compare_texts(a->path, b->path);
}

static int compare_sites(const void *left, const void *right)
{
	const struct tacho_stack_table_site *a = left, *b = right;
	int order = compare_texts(a->name, b->name);

	order = order ? order : compare_modules(a->module, b->module);
	order = order ? order : TACHO_CMP(a->kind, b->kind);
	order = order ? order : TACHO_CMP(a->start, b->start);
	order = order ? order : compare_texts(a->file, b->file);
	order = order ? order : TACHO_CMP(a->line, b->line);
	order = order ? order : TACHO_CMP(a->offset, b->offset);
	return order ? order : TACHO_CMP(a->inlined, b->inlined);
}

static void number_sites(const struct tacho_stack_nodes *builder, uint32_t *out_ranks)
{
	struct tacho_stack_table *stack_table = builder->stack_table;
	struct tacho_stack_table_site *sites = stack_table->sites.items;

	stack_table->sites.count = builder->sites.count;
	for (uint32_t id = 0; id < stack_table->sites.count; id++) {
		const struct site_entry *site = tacho_table_at(&builder->sites, id);

		sites[id] = (struct tacho_stack_table_site){
			.name = tacho_strings_at(&stack_table->names, site->key.name),
			.module = site->key.module,
			.file = site->key.file,
			.offset = site->key.offset,
			.start = site->key.start,
			.line = site->key.line,
			.function = id, /* for now, to find it again */
			.kind = site->kind,
			.inlined = !site->called,
			.is_own = site->is_own,
			.is_label = site->key.role == TACHO_SITE_UNKNOWN,
		};
	}
	tacho_vec_sort(&stack_table->sites, compare_sites);
	for (uint32_t id = 0, function = 0; id < stack_table->sites.count; id++) {
		out_ranks[sites[id].function] = id;
		function += id && (sites[id].name != sites[id - 1].name ||
				   sites[id].module != sites[id - 1].module ||
				   sites[id].start != sites[id - 1].start ||
				   sites[id].kind != sites[id - 1].kind);
		sites[id].function = function;
	}
}

/* A node of the call tree that has yet to be visited, and its parent in the stack table. */
struct pending_node {
	uint32_t id, parent;
};

/* Add a node's run of frames to the stack table, below `*last`, which becomes the last of them. */
static bool add_run(struct tacho_stack_nodes *builder, uint32_t id, uint32_t *last)
{
	struct tacho_stack_table *stack_table = builder->stack_table;
	struct tacho_call_tree *tree = &builder->tree;
	const struct tacho_call_node *node = &tree->nodes.items[id];
	uint32_t depth = stack_table->nodes.items[*last].depth;

	tree->frames.count = 0;
	if (!tacho_call_tree_extend(tree, id) ||
	    !tacho_vec_reserve(&stack_table->nodes, tree->frames.count))
		return false;
	tacho_vec_each(frame, &tree->frames) {
		stack_table->nodes.items[stack_table->nodes.count] =
			(struct tacho_stack_table_node){ *last, tree->classes[*frame], ++depth, 0 };
		*last = (uint32_t)stack_table->nodes.count++;
	}
	stack_table->depth = TACHO_MAX(stack_table->depth, depth);
	for (uint32_t i = node->first_chain; i < node->first_chain + node->chain_count; i++)
		builder->node_of_stack[tree->chains.items[i].tag] = *last;
	return true;
}

static bool number_nodes(struct tacho_stack_nodes *builder)
{
	struct tacho_stack_table *stack_table = builder->stack_table;
	struct tacho_call_tree *tree = &builder->tree;
	TACHO_LOCAL_VEC(struct pending_node) pending = { 0 };

	if (!tacho_vec_push(&stack_table->nodes,
			    (struct tacho_stack_table_node){ .site = TACHO_NO_ID, .end = 1 }) ||
	    !tacho_vec_push(&pending, (struct pending_node){ 0 }))
		return false;
	while (pending.count) {
		struct pending_node next = pending.items[--pending.count];

		if (next.id && !add_run(builder, next.id, &next.parent))
			return false;
		if (next.id && tree->nodes.items[next.id].chain_count == 1)
			continue;
		if (!tacho_call_tree_split(tree, next.id, 0))
			return false;

		const struct tacho_call_node *node = &tree->nodes.items[next.id];
		for (uint32_t i = node->child_count; i--;)
			if (!tacho_vec_push(&pending, (struct pending_node){ node->first_child + i,
									     next.parent }))
				return false;
	}
	for (uint32_t id = (uint32_t)stack_table->nodes.count - 1; id > 0; id--) {
		struct tacho_stack_table_node *node = &stack_table->nodes.items[id];
		struct tacho_stack_table_node *parent = &stack_table->nodes.items[node->parent];

		node->end = TACHO_MAX(node->end, id + 1);
		parent->end = TACHO_MAX(parent->end, node->end);
	}
	return true;
}

struct tacho_error *tacho_stack_nodes_finish(struct tacho_stack_nodes *builder)
{
	struct tacho_call_tree *tree = &builder->tree;
	TACHO_AUTOFREE uint32_t *ranks = calloc(builder->sites.count + 1, sizeof(*ranks));

	builder->node_of_stack = calloc(tree->chains.count + 1, sizeof(*builder->node_of_stack));
	if (!ranks || !builder->node_of_stack ||
	    !tacho_vec_reserve(&builder->stack_table->sites, builder->sites.count))
		return tacho_error_no_memory();
	number_sites(builder, ranks);
	for (size_t i = 0; i < tree->class_count; i++)
		if (tree->classes[i])
			tree->classes[i] = ranks[tree->classes[i] - 1];
	return number_nodes(builder) ? NULL : tacho_error_no_memory();
}

uint32_t tacho_stack_nodes_node(const struct tacho_stack_nodes *builder, uint32_t stack)
{
	return builder->node_of_stack[stack];
}

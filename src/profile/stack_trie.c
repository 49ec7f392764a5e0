#include "profile/stack_trie.h"

#include "binary/build_id.h"

#define CUT_SHORT "[cut short]"

struct site_entry {
	struct site_key {
		const struct tacho_module *module;
		const char *file;
		uint64_t offset;
		uint32_t name, line;
		uint32_t inlined;
		uint32_t role; /* the kind of a site that is not code, else 0 */
	} key;
	uint8_t kind;
	bool called; /* somewhere it is not inlined */
};

struct node_entry {
	struct node_key {
		uint32_t parent, site;
	} key;
	/* The child that was last asked for. Most nodes have only one, so this spares the hash. */
	uint32_t last_child, last_site;
};

struct stack_entry {
	struct stack_key {
		uint32_t stack, frame, comm, cut;
	} key;
	uint32_t node;
};

/* Most stacks occur under one root only, so the first spares them the table. */
struct tacho_first_use {
	uint32_t root; /* twice the comm, plus 1 if it is cut short */
	uint32_t node; /* 0: not used yet */
};

struct tacho_error *tacho_trie_init(struct tacho_trie *trie, struct tacho_stack_table *stack_table,
				    const struct tacho_profile *profile,
				    const struct tacho_stack_table_opts *opts)
{
	*trie = (struct tacho_trie){
		.stack_table = stack_table,
		.opts = opts,
		.sites = TACHO_TABLE(struct site_key, struct site_entry),
		.nodes = TACHO_TABLE(struct node_key, struct node_entry),
		.stacks = TACHO_TABLE(struct stack_key, struct stack_entry),
		.profile = profile,
		.name_of_function = calloc(profile->functions.count, sizeof(uint32_t)),
		.site_of_frame = calloc(profile->frames.count, sizeof(uint32_t)),
		.first_uses = calloc(profile->frames.count + profile->stacks.list.count,
				     sizeof(*trie->first_uses)),
	};
	if (!trie->first_uses || !trie->name_of_function || !trie->site_of_frame ||
	    !tacho_table_get(&trie->nodes, &(struct node_key){ 0, TACHO_NO_ID }))
		return tacho_error_no_memory();
	return NULL;
}

void tacho_trie_fini(struct tacho_trie *trie)
{
	tacho_table_fini(&trie->sites);
	tacho_table_fini(&trie->nodes);
	tacho_table_fini(&trie->stacks);
	free(TACHO_STEAL(trie->name_of_function));
	free(TACHO_STEAL(trie->site_of_frame));
	free(TACHO_STEAL(trie->first_uses));
	free(TACHO_STEAL(trie->placings));
	tacho_text_fini(&trie->scratch);
}

/* Sites. */

static uint32_t add_name(struct tacho_trie *trie, const char *name)
{
	return tacho_strings_add(&trie->stack_table->names, name, strlen(name));
}

static uint32_t name_of(struct tacho_trie *trie, const struct tacho_profile_frame *frame)
{
	const struct tacho_function *function = &trie->profile->functions.items[frame->function];
	const char *module = trie->profile->modules.items[function->module].name;
	uint32_t *known = &trie->name_of_function[frame->function];

	if (function->name && *function->name) {
		if (!*known)
			*known = add_name(trie, function->name) + 1;
		return *known - 1;
	}
	if (!function->module)
		return add_name(trie, module);
	trie->scratch.length = 0;
	tacho_text_add(&trie->scratch, module);
	tacho_text_add(&trie->scratch, "+0x");
	tacho_text_hex(&trie->scratch, frame->extent, 0, 0);
	return trie->scratch.failed ? TACHO_NO_ID
				    : add_name(trie, tacho_text_string(&trie->scratch));
}

enum tacho_site_kind tacho_site_kind_of(const struct tacho_function *function,
					const struct tacho_module *module)
{
	if (!module->image)
		return function->name ? TACHO_SITE_PROGRAM : TACHO_SITE_UNKNOWN;
	switch (module->image->spec.kind) {
	case TACHO_IMAGE_ELF:
		return tacho_ends_with(module->name, ".so") || strstr(module->name, ".so.")
			       ? TACHO_SITE_LIBRARY
			       : TACHO_SITE_PROGRAM;
	case TACHO_IMAGE_VDSO:
		return TACHO_SITE_LIBRARY;
	case TACHO_IMAGE_JIT:
		return TACHO_SITE_JIT;
	case TACHO_IMAGE_OTHER:
		return TACHO_SITE_UNKNOWN;
	default:
		return TACHO_SITE_KERNEL;
	}
}

static uint32_t add_site(struct tacho_trie *trie, const struct site_key *key,
			 enum tacho_site_kind kind, bool inlined)
{
	struct site_entry *site =
		key->name == TACHO_NO_ID ? NULL : tacho_table_get(&trie->sites, key);

	if (!site)
		return TACHO_NO_ID;
	site->kind = (uint8_t)TACHO_MAX(site->kind, kind);
	site->called |= !inlined;
	return tacho_table_id(&trie->sites, site);
}

static uint32_t add_label(struct tacho_trie *trie, const char *name, enum tacho_site_kind kind)
{
	return add_site(trie, &(struct site_key){ .name = add_name(trie, name), .role = kind },
			kind, false);
}

static uint32_t add_frame(struct tacho_trie *trie, uint32_t id)
{
	const struct tacho_profile_frame *frame = &trie->profile->frames.items[id];
	const struct tacho_function *function = tacho_profile_function(trie->profile, id);
	const struct tacho_module *module = &trie->profile->modules.items[function->module];
	struct site_key key = { .name = name_of(trie, frame) };

	if (trie->opts->granularity >= TACHO_GRANULARITY_FUNCTION && function->module)
		key.module = module;
	if (trie->opts->granularity >= TACHO_GRANULARITY_LINE) {
		key.file = frame->file;
		key.line = frame->line;
	}
	if (trie->opts->granularity >= TACHO_GRANULARITY_ADDRESS) {
		key.offset = frame->offset;
		key.inlined = function->inlined;
	}
	trie->site_of_frame[id] =
		add_site(trie, &key, tacho_site_kind_of(function, module), function->inlined) + 1;
	return trie->site_of_frame[id] - 1;
}

/* Nodes. */

static struct node_entry *node_at(const struct tacho_trie *trie, uint32_t id)
{
	return (struct node_entry *)trie->nodes.words.items + id;
}

static uint32_t descend(struct tacho_trie *trie, uint32_t parent, uint32_t site)
{
	if (TACHO_UNLIKELY(parent == TACHO_NO_ID || site == TACHO_NO_ID))
		return TACHO_NO_ID;

	struct node_entry *above = node_at(trie, parent);
	if (above->last_child && above->last_site == site)
		return above->last_child;

	const struct node_entry *child =
		tacho_table_get(&trie->nodes, &(struct node_key){ parent, site });
	if (!child)
		return TACHO_NO_ID;
	above = node_at(trie, parent);
	above->last_site = site;
	above->last_child = (uint32_t)(child - node_at(trie, 0));
	return above->last_child;
}

static uint32_t descend_to_frame(struct tacho_trie *trie, uint32_t parent, uint32_t frame)
{
	const uint32_t known = trie->site_of_frame[frame];

	return descend(trie, parent, known ? known - 1 : add_frame(trie, frame));
}

static uint32_t add_stack(struct tacho_trie *trie, const struct stack_key *key)
{
	const struct tacho_profile *profile = trie->profile;
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(profile, key->stack, &depth);
	uint32_t node = 0;

	if (key->comm)
		node = descend(trie, node,
			       add_label(trie, tacho_strings_at(&profile->strings, key->comm),
					 TACHO_SITE_THREAD));
	if (key->cut)
		node = descend(trie, node, add_label(trie, CUT_SHORT, TACHO_SITE_MARK));
	if (depth) {
		while (depth--)
			node = descend_to_frame(trie, node, frames[depth]);
		return node;
	}

	const uint32_t innermost = profile->opts.needs & TACHO_NEED_INLINE
					   ? profile->frames.items[key->frame].innermost
					   : key->frame;
	for (uint32_t frame = key->frame + 1; frame-- > innermost;)
		node = descend_to_frame(trie, node, frame);
	return node;
}

static struct tacho_first_use *first_use(const struct tacho_trie *trie,
					 const struct tacho_entry_key *key)
{
	return &trie->first_uses[key->stack ? trie->profile->frames.count + key->stack
					    : key->frame];
}

void tacho_trie_prefetch(const struct tacho_trie *trie, const struct tacho_entry_key *key)
{
	__builtin_prefetch(first_use(trie, key));
	if (key->stack)
		__builtin_prefetch(&trie->profile->stacks.list.items[key->stack]);
	else
		__builtin_prefetch(&trie->profile->frames.items[key->frame]);
}

uint32_t tacho_trie_add(struct tacho_trie *trie, const struct tacho_entry_key *key)
{
	const struct stack_key wanted = {
		.stack = key->stack,
		.frame = key->stack ? 0 : key->frame,
		.comm = trie->opts->comm_roots ? key->comm : 0,
		.cut = key->stack_end > TACHO_STACK_WHOLE,
	};
	const uint32_t root = wanted.comm * 2 + wanted.cut;
	struct tacho_first_use *first = first_use(trie, key);

	if (!first->node)
		*first = (struct tacho_first_use){ root, add_stack(trie, &wanted) };
	if (first->root == root)
		return first->node;

	struct stack_entry *entry = tacho_table_get(&trie->stacks, &wanted);
	if (entry && !entry->node)
		entry->node = add_stack(trie, &wanted);
	return entry ? entry->node : TACHO_NO_ID;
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
	order = order ? order : compare_texts(a->file, b->file);
	order = order ? order : TACHO_CMP(a->line, b->line);
	order = order ? order : TACHO_CMP(a->offset, b->offset);
	return order ? order : TACHO_CMP(a->inlined, b->inlined);
}

static void number_sites(const struct tacho_trie *trie, uint32_t *out_ranks)
{
	struct tacho_stack_table *stack_table = trie->stack_table;
	struct tacho_stack_table_site *sites = stack_table->sites.items;

	stack_table->sites.count = trie->sites.count;
	for (uint32_t id = 0; id < stack_table->sites.count; id++) {
		const struct site_entry *site = tacho_table_at(&trie->sites, id);

		sites[id] = (struct tacho_stack_table_site){
			.name = tacho_strings_at(&stack_table->names, site->key.name),
			.module = site->key.module,
			.file = site->key.file,
			.offset = site->key.offset,
			.line = site->key.line,
			.function = id, /* for now, to find it again */
			.kind = site->kind,
			.inlined = !site->called,
		};
	}
	tacho_vec_sort(&stack_table->sites, compare_sites);
	for (uint32_t id = 0, function = 0; id < stack_table->sites.count; id++) {
		out_ranks[sites[id].function] = id;
		function += id && (sites[id].name != sites[id - 1].name ||
				   sites[id].module != sites[id - 1].module ||
				   sites[id].kind != sites[id - 1].kind);
		sites[id].function = function;
	}
}

struct tacho_placing {
	uint32_t size;	 /* itself and the nodes below it */
	uint32_t filled; /* how many of those below have their place */
	uint32_t place;	 /* first among the nodes below its parent, then in the stack table */
	uint32_t next;	 /* another node with the same site */
};

/* A parent always arrives before its children, so no step needs a walk of the trie. */
static void number_nodes(const struct tacho_trie *trie, const uint32_t *ranks, uint32_t *heads,
			 struct tacho_placing *placings)
{
	struct tacho_stack_table *stack_table = trie->stack_table;
	const uint32_t count = trie->nodes.count;

	for (uint32_t id = count - 1; id > 0; id--) {
		const struct node_key *key = &node_at(trie, id)->key;

		placings[key->parent].size += ++placings[id].size;
		placings[id].next = heads[ranks[key->site]];
		heads[ranks[key->site]] = id;
	}
	for (size_t site = 0; site < stack_table->sites.count; site++) {
		for (uint32_t id = heads[site]; id; id = placings[id].next) {
			struct tacho_placing *parent = &placings[node_at(trie, id)->key.parent];

			placings[id].place = parent->filled;
			parent->filled += placings[id].size;
		}
	}
	stack_table->nodes.count = count;
	stack_table->nodes.items[0] =
		(struct tacho_stack_table_node){ .site = TACHO_NO_ID, .end = count };
	for (uint32_t id = 1; id < count; id++) {
		const struct node_key *key = &node_at(trie, id)->key;
		const uint32_t parent = placings[key->parent].place;
		const uint32_t place = placings[id].place += parent + 1;
		const uint32_t depth = stack_table->nodes.items[parent].depth + 1;

		stack_table->nodes.items[place] =
			(struct tacho_stack_table_node){ parent, ranks[key->site], depth,
							 place + placings[id].size };
		stack_table->depth = TACHO_MAX(stack_table->depth, depth);
	}
}

struct tacho_error *tacho_trie_finish(struct tacho_trie *trie)
{
	struct tacho_stack_table *stack_table = trie->stack_table;
	TACHO_AUTOFREE uint32_t *ranks = calloc(trie->sites.count + 1, sizeof(*ranks));
	TACHO_AUTOFREE uint32_t *heads = calloc(trie->sites.count + 1, sizeof(*heads));

	trie->placings = calloc(trie->nodes.count, sizeof(*trie->placings));
	if (!ranks || !heads || !trie->placings ||
	    !tacho_vec_reserve(&stack_table->sites, trie->sites.count) ||
	    !tacho_vec_reserve(&stack_table->nodes, trie->nodes.count))
		return tacho_error_no_memory();
	number_sites(trie, ranks);
	number_nodes(trie, ranks, heads, trie->placings);
	return NULL;
}

uint32_t tacho_trie_number(const struct tacho_trie *trie, uint32_t node)
{
	return trie->placings[node].place;
}

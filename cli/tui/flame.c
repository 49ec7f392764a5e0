/* The flame view: the stacks as boxes, each as wide as its share, hanging from the root. */
#include <math.h>

#include "export/spelling.h"
#include "tui/state.h"
#include "units.h"

static const struct tui_binding bindings[] = {
	{ "Arrows", "move from box to box", NULL },
	{ "Enter", "zoom: make the box as wide as the screen", "Enter zoom" },
	{ "Esc Backspace", "zoom out; then undo the search, or the last zoom", "Esc out" },
	{ "Home End", "go to the root; go down the hottest path", NULL },
	{ "/", "mark the functions that contain some text", "/ search" },
	{ "n N", "next and previous marked box", NULL },
	{ "r", "reverse: start from the leaves, or from the root", "r reverse" },
	{ "g", "the table", NULL },
	{ 0 },
};

struct tui_flame_box {
	uint32_t node, depth;
	int left, right;
};

/* The hashes of the nodes from below the root down to one, by which to find it in a new tree. */
typedef TACHO_VEC(uint64_t) path;

struct tui_flame {
	struct tacho_call_tree tree;
	TACHO_VEC(uint64_t)
	hashes;			/* by node; its frame means nothing once the profile has changed */
	uint32_t focus, chosen; /* nodes */
	bool reversed;
	TACHO_VEC(struct tui_flame_box) boxes; /* each is followed by those below it */
	uint32_t depth;
	struct tui_scroll scroll;
	uint64_t found; /* the period under what the search finds */
	struct tacho_text name;
};

static void free_view(struct tui_browser *browser)
{
	struct tui_flame *flame = browser->flame;

	if (!flame)
		return;
	tacho_call_tree_fini(&flame->tree);
	tacho_vec_fini(&flame->hashes);
	tacho_vec_fini(&flame->boxes);
	tacho_text_fini(&flame->name);
	free(flame);
}

static struct tacho_call_node *node_at(const struct tui_flame *flame, uint32_t id)
{
	return &flame->tree.nodes.items[id];
}

static bool split(struct tui_browser *browser, uint32_t node)
{
	struct tui_flame *flame = browser->flame;
	bool done = tacho_call_tree_split(&flame->tree, node, 0);

	for (size_t id = flame->hashes.count; done && id < flame->tree.nodes.count; id++)
		done = tacho_vec_push(&flame->hashes,
				      tui_node_hash(browser, node_at(flame, (uint32_t)id)));
	return done;
}

static bool trace(const struct tui_flame *flame, uint32_t node, path *out)
{
	for (; node; node = node_at(flame, node)->parent)
		if (!tacho_vec_push(out, flame->hashes.items[node]))
			return false;
	return true;
}

/* As far as the path still goes. */
static bool retrace(struct tui_browser *browser, const path *hashes, uint32_t *out)
{
	const struct tui_flame *flame = browser->flame;

	*out = 0;
	for (size_t i = hashes->count; i--;) {
		if (!split(browser, *out))
			return false;

		const struct tacho_call_node *node = node_at(flame, *out);
		uint32_t child = node->first_child;
		while (child < node->first_child + node->child_count &&
		       flame->hashes.items[child] != hashes->items[i])
			child++;
		if (child == node->first_child + node->child_count)
			break;
		*out = child;
	}
	return true;
}

static bool grow_root(struct tui_browser *browser)
{
	const struct tacho_profile *profile = browser->profile;
	struct tui_flame *flame = browser->flame;

	tacho_call_tree_fini(&flame->tree);
	flame->hashes.count = 0;
	if (!tacho_call_tree_init(&flame->tree, profile, browser->layout->opts.graph.key, true) ||
	    !tacho_call_tree_add_root(&flame->tree, flame->reversed))
		return false;
	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		struct tacho_call_chain chain = tacho_call_chain_of(profile, entry);

		if (!flame->reversed) {
			chain.comm = entry->key.comm;
			chain.position = tacho_call_chain_top(&chain);
		}
		if (tui_is_shown(browser, entry) && !tacho_call_tree_add_chain(&flame->tree, chain))
			return false;
	}
	return true;
}

static bool is_found(struct tui_browser *browser, const struct tacho_call_node *node)
{
	struct tacho_text *name = &browser->flame->name;

	name->length = 0;
	tacho_call_frame_label(browser->report, node->frame, name);
	return tui_node_frame(browser, node) != TACHO_NO_ID &&
	       tui_is_found(browser, tacho_text_string(name));
}

/* Boxes that are too narrow to be seen count too. */
static struct tacho_error *add_up_found(struct tui_browser *browser)
{
	const struct tacho_profile *profile = browser->profile;
	struct tui_flame *flame = browser->flame;

	flame->found = 0;
	if (!browser->search.length)
		return NULL;

	TACHO_AUTOFREE bool *found = calloc(profile->frames.count, sizeof(*found));
	if (!found)
		return tacho_error_no_memory();
	for (uint32_t frame = 0; frame < profile->frames.count; frame++)
		found[frame] = is_found(browser, &(struct tacho_call_node){ .frame = frame });
	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		struct tacho_call_chain chain = tacho_call_chain_of(profile, entry);

		while (chain.depth && !found[chain.frames[chain.depth - 1]])
			chain.depth--;
		flame->found += chain.depth && tui_is_shown(browser, entry) ? entry->period : 0;
	}
	return NULL;
}

static struct tacho_error *load(struct tui_browser *browser)
{
	TACHO_AUTOFREE path focus = { 0 };
	TACHO_AUTOFREE path chosen = { 0 };

	if (!browser->flame)
		browser->flame = calloc(1, sizeof(*browser->flame));

	struct tui_flame *flame = browser->flame;
	if (!flame || !trace(flame, flame->focus, &focus) || !trace(flame, flame->chosen, &chosen))
		return tacho_error_no_memory();
	flame->focus = flame->chosen = 0;
	if (!grow_root(browser) || !retrace(browser, &focus, &flame->focus) ||
	    !retrace(browser, &chosen, &flame->chosen))
		return tacho_error_no_memory();
	return add_up_found(browser);
}

/* Laying out. */

static bool add_box(struct tui_browser *browser, uint32_t id, uint32_t depth, double left,
		    double scale)
{
	struct tui_flame *flame = browser->flame;
	const double width = (double)node_at(flame, id)->total.period * scale;
	const struct tui_flame_box box = { id, depth, (int)lround(left),
					   (int)lround(left + width) };

	if (box.left == box.right)
		return true;
	if (!tacho_vec_push(&flame->boxes, box) || !split(browser, id))
		return false;
	flame->depth = TACHO_MAX(flame->depth, depth + 1);
	for (uint32_t i = 0; i < node_at(flame, id)->child_count; i++) {
		const uint32_t child = node_at(flame, id)->first_child + i;
		const double child_width = (double)node_at(flame, child)->total.period * scale;

		if (child_width < 0.5)
			break;
		if (!add_box(browser, child, depth + 1, left, scale))
			return false;
		left += child_width;
	}
	return true;
}

static const struct tui_flame_box *box_of(const struct tui_flame *flame, uint32_t node)
{
	tacho_vec_each(box, &flame->boxes)
		if (box->node == node)
			return box;
	return NULL;
}

/* The cursor climbs to a box that can be seen. Gives NULL in `out` if there is none. */
static struct tacho_error *lay_out(struct tui_browser *browser, const struct tui_flame_box **out)
{
	struct tui_flame *flame = browser->flame;
	const uint64_t period = node_at(flame, flame->focus)->total.period;
	const int width = browser->screen.width;

	flame->boxes.count = flame->depth = 0;
	for (uint32_t node = flame->focus; node; node = node_at(flame, node)->parent)
		flame->depth++;
	if (!tacho_vec_reserve(&flame->boxes, flame->depth))
		return tacho_error_no_memory();
	flame->boxes.count = flame->depth;
	for (uint32_t depth = flame->depth, node = flame->focus; depth--;) {
		node = node_at(flame, node)->parent;
		flame->boxes.items[depth] = (struct tui_flame_box){ node, depth, 0, width };
	}
	if (period && !add_box(browser, flame->focus, flame->depth, 0, width / (double)period))
		return tacho_error_no_memory();
	while (!(*out = box_of(flame, flame->chosen)) && flame->chosen)
		flame->chosen = node_at(flame, flame->chosen)->parent;
	return NULL;
}

/* Drawing. */

static enum tui_style style_of(struct tui_browser *browser, const struct tacho_call_node *node)
{
	static const enum tui_style styles[TACHO_SITE_KINDS] = {
		[TACHO_SITE_PROGRAM] = TUI_BOX_PROGRAM, [TACHO_SITE_LIBRARY] = TUI_BOX_LIBRARY,
		[TACHO_SITE_JIT] = TUI_BOX_JIT,		[TACHO_SITE_PYTHON] = TUI_BOX_JIT,
		[TACHO_SITE_JAVA] = TUI_BOX_JIT,	[TACHO_SITE_JAVASCRIPT] = TUI_BOX_JIT,
		[TACHO_SITE_KERNEL] = TUI_BOX_KERNEL,
	};
	const struct tacho_profile *profile = browser->profile;
	const struct tacho_text *name = &browser->flame->name;

	if (is_found(browser, node))
		return TUI_BOX_FOUND;
	if (tui_node_frame(browser, node) == TACHO_NO_ID)
		return TUI_BOX_OTHER;

	const struct tacho_function *function = tacho_profile_function(profile, node->frame);
	const enum tui_style first =
		styles[tacho_site_kind_of(function, &profile->modules.items[function->module])];
	return first ? first + tacho_hash_bytes(name->bytes, name->length) % TUI_SHADES
		     : TUI_BOX_OTHER;
}

/* A name that is too long loses its scopes, from the outermost, before its end. */
static const char *fit_name(const char *name, int width)
{
	for (const char *inner;
	     tui_width(name) > width && (inner = strstr(name, "::")) && inner[2];)
		name = inner + 2;
	return name;
}

static void draw_box(struct tui_browser *browser, const struct tui_flame_box *box)
{
	struct tui_screen *screen = &browser->screen;
	struct tui_flame *flame = browser->flame;
	const enum tui_style own = style_of(browser, node_at(flame, box->node));
	const enum tui_style style = box->node == flame->chosen ? TUI_BOX_CHOSEN : own;
	struct tacho_text *label = tui_scratch(browser);

	if (tacho_ends_with(tacho_text_string(&flame->name), " (inlined)"))
		flame->name.length -= strlen(" (inlined)");
	tacho_text_short_name(label, tacho_text_string(&flame->name));
	tui_move(screen, TUI_BODY_Y + (int)(box->depth - flame->scroll.top), box->left);
	tui_put(screen, style, tui_glyph(screen, "▏", "|"));
	if (box->right - box->left > 2)
		tui_put_until(screen, style,
			      fit_name(tacho_text_string(label), box->right - screen->x),
			      box->right);
	tui_fill(screen, style, " ", box->right);
}

static void draw_details(struct tui_browser *browser)
{
	const struct tacho_profile *profile = browser->profile;
	const struct tui_flame *flame = browser->flame;
	const struct tacho_call_node *node = node_at(flame, flame->chosen);
	const uint64_t whole = browser->table->members.items->total.period;
	struct tui_screen *screen = &browser->screen;
	struct tacho_text *text = tui_scratch(browser);
	int end = screen->width;

	if (browser->search.length)
		tacho_text_printf(text, "  %.2f%% found", tacho_percent(flame->found, whole));
	tacho_text_add(text, flame->reversed ? "  leaves first " : " ");
	end -= (int)text->length;
	tui_move(screen, TUI_HEADINGS_Y, end);
	tui_put(screen, TUI_ACCENT, tacho_text_string(text));

	text->length = 0;
	tacho_text_printf(text, " %6.2f%%  ", tacho_percent(node->total.period, whole));
	if (!browser->opts.live) {
		tui_add_amount(browser, node->total.period, text);
		tacho_text_add(text, "  ");
	}
	tui_move(screen, TUI_HEADINGS_Y, 0);
	tui_put_until(screen, TUI_PLAIN, tacho_text_string(text), end);
	tacho_call_frame_label(browser->report, node->frame, tui_scratch(browser));
	tui_put_until(screen, TUI_BOLD, tacho_text_string(text), end);
	if (tui_node_frame(browser, node) != TACHO_NO_ID &&
	    tacho_profile_function(profile, node->frame)->module) {
		text->length = 0;
		tacho_text_add(text, "  ");
		tacho_text_name(
			text,
			profile->modules.items[tacho_profile_function(profile, node->frame)->module]
				.name);
		tui_put_until(screen, TUI_DIM, tacho_text_string(text), end);
	}
}

static struct tacho_error *draw(struct tui_browser *browser)
{
	struct tui_flame *flame = browser->flame;
	const int rows = tui_body_rows(browser);
	const struct tui_flame_box *chosen;

	TACHO_TRY(lay_out(browser, &chosen));
	if (!chosen || !browser->table) {
		tui_move(&browser->screen, TUI_BODY_Y + 1, 2);
		tui_put(&browser->screen, TUI_DIM, "There are no samples here.");
		return NULL;
	}
	flame->scroll.cursor = chosen->depth;
	tui_scroll_settle(&flame->scroll, flame->depth, rows);
	tacho_vec_each(box, &flame->boxes)
		if (box->depth >= flame->scroll.top && (int)(box->depth - flame->scroll.top) < rows)
			draw_box(browser, box);
	draw_details(browser);
	return tacho_text_check(&flame->name);
}

/* Keys. */

static struct tui_subject subject(const struct tui_browser *browser)
{
	const uint32_t frame =
		tui_node_frame(browser, node_at(browser->flame, browser->flame->chosen));

	return (struct tui_subject){ frame, frame != TACHO_NO_ID, NULL };
}

static void go_sideways(struct tui_flame *flame, const struct tui_flame_box *from, ptrdiff_t step)
{
	for (ptrdiff_t i = from - flame->boxes.items + step;
	     i >= 0 && (size_t)i < flame->boxes.count; i += step) {
		if (flame->boxes.items[i].depth == from->depth) {
			flame->chosen = flame->boxes.items[i].node;
			return;
		}
	}
}

static void go_down(struct tui_flame *flame, const struct tui_flame_box *from, uint32_t levels)
{
	const bool to_end = levels == UINT32_MAX;

	for (; levels && from != tacho_vec_last(&flame->boxes) && from[1].depth > from->depth;
	     levels--) {
		/* On the way to the end, stop where most of the time goes no further. */
		if (to_end && node_at(flame, from[1].node)->total.period <
				      node_at(flame, from->node)->own.period)
			break;
		from++;
	}
	flame->chosen = from->node;
}

static void go_up(struct tui_flame *flame, uint32_t levels)
{
	for (; levels && flame->chosen; levels--)
		flame->chosen = node_at(flame, flame->chosen)->parent;
}

static struct tacho_error *go_to_found(struct tui_browser *browser,
				       const struct tui_flame_box *from, bool forward)
{
	struct tui_flame *flame = browser->flame;
	const size_t count = flame->boxes.count, start = (size_t)(from - flame->boxes.items);

	for (size_t i = 1; i <= count; i++) {
		const uint32_t node =
			flame->boxes.items[(start + (forward ? i : count - i)) % count].node;

		if (is_found(browser, node_at(flame, node))) {
			flame->chosen = node;
			return NULL;
		}
	}
	return tui_refuse(flame->found ? "what was found is too narrow to see, or outside the zoom"
				       : "nothing is marked; search with /");
}

static struct tacho_error *press(struct tui_browser *browser, int key)
{
	struct tui_flame *flame = browser->flame;
	const uint32_t page = (uint32_t)TACHO_MAX(tui_body_rows(browser) - 1, 1);
	const struct tui_flame_box *box;

	if (key == 'q')
		return tui_show(browser, &tui_table_view);
	if (key == 'r') {
		flame->reversed ^= true;
		return load(browser);
	}
	if (key == TUI_ESCAPE || key == TUI_BACKSPACE) {
		if (!flame->focus)
			return tui_zoom_out(browser);
		flame->focus = 0;
		return NULL;
	}
	TACHO_TRY(lay_out(browser, &box));
	if (!box)
		return NULL;
	if (key == TUI_ENTER)
		flame->focus = flame->chosen;
	else if (key == TUI_LEFT || key == TUI_RIGHT)
		go_sideways(flame, box, key == TUI_LEFT ? -1 : 1);
	else if (key == TUI_UP || key == TUI_PAGE_UP || key == TUI_HOME)
		go_up(flame, key == TUI_UP ? 1 : key == TUI_HOME ? UINT32_MAX : page);
	else if (key == TUI_DOWN || key == TUI_PAGE_DOWN || key == TUI_END)
		go_down(flame, box, key == TUI_DOWN ? 1 : key == TUI_END ? UINT32_MAX : page);
	else if (key == 'n' || key == 'N')
		return go_to_found(browser, box, key == 'n');
	return NULL;
}

const struct tui_view tui_flame_view = {
	.name = "Keys of the flame graph",
	.bindings = bindings,
	.load = load,
	.draw = draw,
	.key = press,
	.search = add_up_found,
	.subject = subject,
	.free = free_view,
};

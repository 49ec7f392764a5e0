/* The keys that say where in the code a sample was, or one of its callers. */
#include <inttypes.h>

#include "report/layout.h"
#include "report/ranks.h"

/* Few offsets are higher, and each further bit would slow the sorting of all. */
#define MAX_ROUGH_OFFSET ((1U << 27) - 2)

static const struct tacho_profile_frame *frame_of(const struct tacho_cell *cell, uint64_t value)
{
	return &cell->profile->frames.items[(uint32_t)value];
}

static const struct tacho_function *function_of(const struct tacho_cell *cell, uint64_t value)
{
	return tacho_profile_function(cell->profile, (uint32_t)value);
}

static const char *module_name(const struct tacho_cell *cell, uint64_t module)
{
	const struct tacho_module *of = &cell->profile->modules.items[module];

	return cell->field->layout->opts.verbose ? of->path : of->name;
}

static uint64_t module_id(const struct tacho_cell *cell, uint64_t value)
{
	return function_of(cell, value)->module;
}

static int by_module_name(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return a == b	  ? 0
	       : !a || !b ? TACHO_CMP(b, a)
			  : strcmp(module_name(cell, a), module_name(cell, b));
}

static void module_name_entry(const struct tacho_cell *cell, uint64_t module,
			      struct tacho_text *out)
{
	tacho_cell_name(cell, module_name(cell, module), out);
}

int tacho_order_by_module(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return by_module_name(cell, module_id(cell, a), module_id(cell, b));
}

void tacho_module_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	module_name_entry(cell, module_id(cell, value), out);
}

static int by_name(const struct tacho_cell *cell, const struct tacho_function *a,
		   const struct tacho_function *b)
{
	if (!a->name || !b->name)
		return a->name ? -1 : 1;

	int order = a->name == b->name ? 0 : strcmp(a->name, b->name);
	order = order ? order : TACHO_CMP(a->inlined, b->inlined);
	order = order ? order : by_module_name(cell, a->module, b->module);
	return order ? order : TACHO_CMP(a->namesakes_before, b->namesakes_before);
}

static int by_function(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	const struct tacho_function *left = function_of(cell, a), *right = function_of(cell, b);

	if (left->name || right->name)
		return by_name(cell, left, right);

	const int order = by_module_name(cell, left->module, right->module);
	return order ? order : TACHO_CMP(frame_of(cell, a)->extent, frame_of(cell, b)->extent);
}

int tacho_order_by_symbol(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	const struct tacho_function *left = function_of(cell, a), *right = function_of(cell, b);

	return left->name || right->name || cell->field->layout->opts.by_extent
		       ? by_function(cell, a, b)
		       : TACHO_CMP(left->offset, right->offset);
}

static uint64_t rough_symbol_order(const struct tacho_cell *cell, uint64_t value)
{
	const struct tacho_function *function = function_of(cell, value);

	if (function->name)
		return 0;
	return cell->field->layout->opts.by_extent
		       ? 1
		       : TACHO_MIN(function->offset, MAX_ROUGH_OFFSET) + 1;
}

char tacho_level_of(unsigned cpumode)
{
	static const char levels[] = ".k.Hgu..";

	return levels[cpumode & PERF_RECORD_MISC_CPUMODE_MASK];
}

static void add_level(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const struct tacho_profile_frame *frame = frame_of(cell, value);
	const char level[] = { '[', tacho_level_of(frame->cpumode), ']', ' ' };

	if (cell->bare)
		return;
	if (cell->field->layout->opts.verbose)
		tacho_text_printf(out, "%-#18" PRIx64 " %c ", frame->offset,
				  !function_of(cell, value)->name	 ? '!'
				  : tacho_is_kernel_mode(frame->cpumode) ? 'k'
									 : 'd');
	tacho_text_append(out, level, sizeof(level));
}

/* A program has many a "<module>" or "run". V8's anonymous functions are named by their place. */
static void add_where(const struct tacho_cell *cell, const struct tacho_function *function,
		      struct tacho_text *out)
{
	TACHO_LOCAL(tacho_text) where = { 0 };

	if (cell->bare || !function->image || !function->image->spec.language ||
	    function->name[0] == '(' ||
	    (function->name[0] != '<' && !tacho_function_has_namesakes(cell->profile, function)))
		return;
	tacho_function_where(cell->profile, function, &where);
	if (where.length) {
		tacho_text_add(out, " in ");
		tacho_cell_name(cell, tacho_text_string(&where), out);
	}
	out->failed |= where.failed;
}

static void add_symbol(const struct tacho_cell *cell, uint64_t value, bool by_extent,
		       struct tacho_text *out)
{
	const struct tacho_function *function = function_of(cell, value);

	add_level(cell, value, out);
	if (function->name) {
		tacho_cell_name(cell, function->name, out);
		add_where(cell, function, out);
		tacho_text_add(out, function->inlined ? " (inlined)" : "");
	} else if (by_extent && function->module) {
		TACHO_LOCAL(tacho_text) label = { 0 };

		tacho_cell_name(cell, tacho_frame_label(cell->profile, (uint32_t)value, &label),
				out);
		out->failed |= label.failed;
	} else {
		tacho_text_add(out, function->offset ? "0x" : "");
		tacho_text_hex(out, function->offset, 16, '0');
	}
}

void tacho_symbol_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	add_symbol(cell, value, cell->field->layout->opts.by_extent, out);
}

static void function_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	add_symbol(cell, value, true, out);
}

void tacho_function_text(const struct tacho_function *function, struct tacho_text *out)
{
	if (function->name) {
		tacho_text_name(out, function->name);
		tacho_text_add(out, function->inlined ? " (inlined)" : "");
	} else {
		tacho_text_add(out, function->offset ? "0x" : "");
		tacho_text_hex(out, function->offset, 0, '0');
	}
}

static const char *file_name(const char *path, bool full_path)
{
	const char *slash = full_path ? NULL : strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static uint32_t line_frame(const struct tacho_cell *cell, uint64_t value)
{
	return value & TACHO_OWN_LOCATION ? frame_of(cell, value)->innermost : (uint32_t)value;
}

static void add_line(const struct tacho_cell *cell, uint32_t id, bool full_path,
		     struct tacho_text *out)
{
	const struct tacho_profile_frame *frame = frame_of(cell, id);
	const struct tacho_function *function = function_of(cell, id);

	if (frame->file) {
		tacho_cell_name(cell, file_name(frame->file, full_path), out);
		tacho_text_char(out, ':');
		tacho_text_decimal(out, frame->line, 0, ' ');
	} else if (function->name) {
		tacho_cell_name(cell, function->name, out);
		tacho_text_char(out, '+');
		tacho_text_decimal(out, function->symbol ? frame->offset - function->offset : 0, 0,
				   ' ');
	} else if (function->module) {
		tacho_cell_name(cell, cell->profile->modules.items[function->module].name, out);
		tacho_text_printf(out, "[%" PRIx64 "]", frame->offset);
	} else {
		tacho_text_add(out, "??:0");
	}
}

void tacho_line_text(const struct tacho_profile *profile, uint32_t frame, bool full_path,
		     struct tacho_text *out)
{
	add_line(&(struct tacho_cell){ .profile = profile }, frame, full_path, out);
}

void tacho_line_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	add_line(cell, line_frame(cell, value), cell->field->layout->opts.full_paths, out);
}

static int by_file(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	const char *left = frame_of(cell, line_frame(cell, a))->file,
		   *right = frame_of(cell, line_frame(cell, b))->file;
	const bool full_paths = cell->field->layout->opts.full_paths;

	if (left == right || !left || !right)
		return TACHO_CMP(!left, !right);
	return strcmp(file_name(left, full_paths), file_name(right, full_paths));
}

int tacho_order_by_line(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	const struct tacho_profile_frame *left = frame_of(cell, line_frame(cell, a)),
					 *right = frame_of(cell, line_frame(cell, b));
	int order = by_file(cell, a, b);

	if (order || left->file)
		return order ? order : TACHO_CMP(left->line, right->line);
	order = tacho_order_by_module(cell, a, b);
	return order || !module_id(cell, a) ? order : TACHO_CMP(left->offset, right->offset);
}

static void file_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const char *file = frame_of(cell, line_frame(cell, value))->file;

	if (file)
		tacho_cell_name(cell, file_name(file, cell->field->layout->opts.full_paths), out);
}

static uint64_t symbol_size(const struct tacho_cell *cell, uint64_t value)
{
	const struct tacho_function *function = function_of(cell, value);

	return function->symbol && !function->image->spec.language
		       ? function->symbol->end - function->symbol->start
		       : 0;
}

/* The kernel comes after the languages. */
static uint64_t language(const struct tacho_cell *cell, uint64_t value)
{
	const struct tacho_image *image = function_of(cell, value)->image;

	if (tacho_is_kernel_mode(frame_of(cell, value)->cpumode))
		return TACHO_LANGUAGES;
	return image ? image->spec.language : TACHO_LANGUAGE_NATIVE;
}

static void language_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	(void)cell;
	tacho_text_add(out, value == TACHO_LANGUAGES
				    ? "kernel"
				    : tacho_language_name((enum tacho_language)value));
}

static void size_entry(const struct tacho_cell *cell, uint64_t size, struct tacho_text *out)
{
	if (size)
		tacho_text_decimal(out, size, 0, ' ');
	else if (!cell->bare)
		tacho_text_add(out, "unknown");
}

int tacho_order_falling(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	(void)cell;
	return TACHO_CMP(b, a);
}

uint64_t tacho_parent_of(const struct tacho_layout *layout, const struct tacho_profile *profile,
			 const struct tacho_entry *entry)
{
	const bool caller_first = layout->opts.graph.order == TACHO_CALLER_FIRST;
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(profile, entry->key.stack, &depth);

	for (size_t i = 0; i < depth; i++) {
		const uint32_t frame = frames[caller_first ? depth - 1 - i : i];
		const struct tacho_function *function = tacho_profile_function(profile, frame);

		if (function->name && !function->inlined &&
		    regexec(&layout->parent, function->name, 0, NULL, 0) == 0)
			return profile->frames.items[frame].function + UINT64_C(1);
	}
	return 0;
}

static uint64_t parent(const struct tacho_cell *cell)
{
	return tacho_parent_of(cell->field->layout, cell->profile, cell->entry);
}

static const char *parent_name(const struct tacho_cell *cell, uint64_t value)
{
	return value ? cell->profile->functions.items[value - 1].name : "[other]";
}

static int by_parent(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return !a || !b ? TACHO_CMP(!a, !b) : strcmp(parent_name(cell, a), parent_name(cell, b));
}

static void parent_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	tacho_cell_name(cell, parent_name(cell, value), out);
}

const struct tacho_column tacho_code_columns[] = {
	{ "dso", "Shared Object", "executable, library or kernel", .kind = TACHO_FRAME_KEY,
	  .needs = TACHO_NEED_IMAGE, .like = module_id, .collapse = by_module_name,
	  .entry = module_name_entry },
	{ "symbol", "Symbol", "function; code without a symbol is grouped by address",
	  .kind = TACHO_FRAME_KEY, .needs = TACHO_NEED_SYMBOL, .collapse = tacho_order_by_symbol,
	  .rough_order = rough_symbol_order, .entry = tacho_symbol_entry },
	{ "function", "Function",
	  "as symbol, but code without a symbol is grouped by its unwind table entry",
	  .kind = TACHO_FRAME_KEY, .needs = TACHO_NEED_SYMBOL | TACHO_NEED_BOUNDS,
	  .collapse = by_function, .entry = function_entry },
	{ "language", "Language", "python, java, javascript, native or kernel",
	  .kind = TACHO_FRAME_KEY, .needs = TACHO_NEED_IMAGE, .like = language,
	  .entry = language_entry },
	{ "parent", "Parent symbol", "the caller that matches -p",
	  .needs = TACHO_NEED_SYMBOL | TACHO_NEED_STACK, .value = parent, .collapse = by_parent,
	  .entry = parent_entry },
	{ "srcline", "Source:Line", "source file and line", .kind = TACHO_FRAME_KEY,
	  .needs = TACHO_NEED_SYMBOL | TACHO_NEED_LINES, .collapse = tacho_order_by_line,
	  .entry = tacho_line_entry },
	{ "srcfile", "Source File", "source file", .kind = TACHO_FRAME_KEY,
	  .needs = TACHO_NEED_SYMBOL | TACHO_NEED_LINES, .collapse = by_file, .entry = file_entry },
	{ "symbol_size", "Symbol size", "bytes of the function", .kind = TACHO_FRAME_KEY,
	  .right = true, .number = true, .needs = TACHO_NEED_SYMBOL, .like = symbol_size,
	  .sort = tacho_order_falling, .entry = size_entry },
	{ 0 },
};

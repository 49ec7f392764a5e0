#include "annotate/annotation.h"

#include <inttypes.h>

#include "binary/code.h"
#include "binary/demangle/demangle.h"
#include "binary/dwarf/lines.h"

/* A longer run of source lines without code is left out. */
#define MAX_LINES_WITHOUT_CODE 12
/* Jumps within a function that has a longer name show only the distance from its start. */
#define MAX_REPEATED_NAME 40
#define MNEMONIC_WIDTH 6

struct annotator {
	const struct tacho_hot_function *function;
	const struct tacho_annotation_opts *opts;
	struct tacho_annotation *out;
	struct tacho_disassembler *disassembler;
	uint64_t start_addr; /* the address that the function is shown at */
	struct tacho_source_frames frames;
	TACHO_VEC(struct tacho_annotation_row) instructions;
	struct tacho_text text; /* of the next row */
};

static void annotator_fini(struct annotator *annotator)
{
	tacho_disassembler_free(annotator->disassembler);
	tacho_vec_fini(&annotator->frames);
	tacho_vec_fini(&annotator->instructions);
	tacho_text_fini(&annotator->text);
}

void tacho_annotation_fini(struct tacho_annotation *annotation)
{
	tacho_vec_fini(&annotation->rows);
	tacho_arena_fini(&annotation->arena);
}

/* Move the text that has been built into a row. */
static struct tacho_error *take_text(struct annotator *annotator, struct tacho_annotation_row *row)
{
	TACHO_TRY(tacho_text_check(&annotator->text));
	row->text = tacho_arena_strdup(&annotator->out->arena, tacho_text_string(&annotator->text));
	annotator->text.length = 0;
	return row->text ? NULL : tacho_error_no_memory();
}

/* 0 if the address is not in the image, or if several pieces of JIT code have been there. */
static uint64_t offset_of(const struct annotator *annotator, uint64_t address)
{
	const struct tacho_hot_function *function = annotator->function;
	const struct tacho_image *image = function->image;
	uint64_t offset;

	if (address - annotator->start_addr < function->end - function->start)
		return function->start + (address - annotator->start_addr);
	if (image->spec.kind == TACHO_IMAGE_JIT) {
		offset = tacho_image_jit_offset(image, address, 0);
		return offset == tacho_image_jit_offset(image, address, UINT64_MAX) ? offset : 0;
	}
	if (!tacho_image_files(image))
		return address;
	return tacho_image_offset(image, address, &offset) ? offset : 0;
}

static void add_reference(struct tacho_text *text, const char *name, uint64_t distance)
{
	tacho_text_add(text, " <");
	tacho_text_name(text, name);
	if (distance)
		tacho_text_printf(text, "+0x%" PRIx64, distance);
	tacho_text_char(text, '>');
}

static void name_address(struct annotator *annotator, uint64_t address)
{
	const struct tacho_hot_function *function = annotator->function;
	const uint64_t offset = offset_of(annotator, address);
	const struct tacho_symbol *symbol =
		offset ? tacho_image_symbol(function->image, offset) : NULL;

	if (offset > function->start && offset < function->end)
		add_reference(&annotator->text,
			      symbol && strlen(function->name) <= MAX_REPEATED_NAME ? function->name
										    : "",
			      offset - function->start);
	else if (symbol)
		add_reference(&annotator->text, tacho_symbol_name(function->image, symbol),
			      offset - symbol->start);
}

static void name_data(struct annotator *annotator, uint64_t address)
{
	const struct tacho_image *image = annotator->function->image;
	const char *linker_name = tacho_image_got_name(image, address);
	TACHO_LOCAL(tacho_text) name = { 0 };

	tacho_text_printf(&annotator->text, "  # 0x%" PRIx64, address);
	if (!linker_name) {
		name_address(annotator, address);
		return;
	}
	if (tacho_image_opts(image)->no_demangle || !tacho_demangle(linker_name, &name))
		tacho_text_add(&name, linker_name);
	tacho_text_add(&name, "@got");
	add_reference(&annotator->text, tacho_text_string(&name), 0);
}

static void add_aligned(struct tacho_text *text, const char *instruction)
{
	const size_t length = strcspn(instruction, " ");

	tacho_text_append(text, instruction, length);
	if (instruction[length])
		tacho_text_repeat(text, ' ', MNEMONIC_WIDTH - (ptrdiff_t)length);
	tacho_text_add(text, instruction + length);
}

static struct tacho_error *describe(struct annotator *annotator,
				    const struct tacho_instruction *instruction,
				    struct tacho_annotation_row *row)
{
	row->flow = instruction->flow;
	add_aligned(&annotator->text, instruction->text);
	if (instruction->target) {
		row->target_offset = offset_of(annotator, instruction->target);
		name_address(annotator, instruction->target);
	} else if (instruction->data) {
		name_data(annotator, instruction->data);
	}
	return take_text(annotator, row);
}

static struct tacho_error *locate(struct annotator *annotator, uint64_t offset,
				  struct tacho_annotation_row *row)
{
	struct tacho_source_frames *frames = &annotator->frames;

	TACHO_TRY(tacho_image_frames(annotator->function->image, offset, true, frames));
	if (!frames->count)
		return NULL;

	const struct tacho_source_frame *frame =
		annotator->opts->view == TACHO_VIEW_SOURCE ? tacho_vec_last(frames) : frames->items;

	if (frame->file && frame->line) {
		row->file = frame->file;
		row->line = frame->line;
		row->inlined = frame->function;
	}
	return NULL;
}

static struct tacho_error *list_instructions(struct annotator *annotator, struct tacho_bytes code)
{
	const struct tacho_hot_function *function = annotator->function;
	struct tacho_instruction instruction;

	for (size_t at = 0, next = 0; at < code.size; at += instruction.size) {
		struct tacho_annotation_row *row = tacho_vec_add(&annotator->instructions);

		if (!row)
			return tacho_error_no_memory();
		row->address = annotator->start_addr + at;
		row->code = (struct tacho_bytes){ (const char *)code.data + at, code.size - at };
		row->target_row = TACHO_NO_ROW;
		tacho_disassemble(annotator->disassembler, row->code, row->address, &instruction);
		row->code.size = instruction.size;
		while (next < function->address_count &&
		       function->addresses[next].offset < function->start + at + instruction.size)
			tacho_total_add(&row->hits, function->addresses[next++].hits);
		TACHO_TRY(describe(annotator, &instruction, row));
		TACHO_TRY(locate(annotator, function->start + at, row));
	}
	return NULL;
}

/* A runtime's function has no code: each line that has samples stands for an instruction. */
static struct tacho_error *list_lines(struct annotator *annotator)
{
	const struct tacho_hot_function *function = annotator->function;

	for (size_t i = 0; i < function->address_count; i++) {
		struct tacho_annotation_row *row = tacho_vec_add(&annotator->instructions);

		if (!row)
			return tacho_error_no_memory();
		row->hits = function->addresses[i].hits;
		TACHO_TRY(locate(annotator, function->addresses[i].offset, row));
	}
	return NULL;
}

static struct tacho_error *add_row(struct annotator *annotator, struct tacho_annotation_row row)
{
	return tacho_vec_push(&annotator->out->rows, row) ? NULL : tacho_error_no_memory();
}

/* Add the source line that a row is at, with these hits. */
static struct tacho_error *add_source(struct annotator *annotator,
				      const struct tacho_annotation_row *at,
				      struct tacho_total hits)
{
	struct tacho_annotation_row row = { TACHO_ROW_SOURCE,	    hits,
					    .file = at->file,	    .line = at->line,
					    .inlined = at->inlined, .target_row = TACHO_NO_ROW };

	if (row.file)
		TACHO_TRY(tacho_sources_line(annotator->opts->sources, annotator->function->image,
					     row.file, row.line, &annotator->text));
	TACHO_TRY(take_text(annotator, &row));
	return add_row(annotator, row);
}

static int compare_files(const struct tacho_annotation_row *a, const struct tacho_annotation_row *b)
{
	return a->file && b->file ? strcmp(a->file, b->file) : TACHO_CMP(!a->file, !b->file);
}

static int compare_lines(const void *left, const void *right)
{
	const struct tacho_annotation_row *a = left, *b = right;
	int order = compare_files(a, b);

	return order ? order : TACHO_CMP(a->line, b->line);
}

static int compare_heat(const void *left, const void *right)
{
	const struct tacho_annotation_row *a = left, *b = right;

	return a->hits.period != b->hits.period ? TACHO_CMP(b->hits.period, a->hits.period)
						: compare_lines(a, b);
}

static int compare_address(const void *address, const void *row)
{
	return TACHO_CMP(*(const uint64_t *)address,
			 ((const struct tacho_annotation_row *)row)->address);
}

static void link_jumps(struct annotator *annotator)
{
	struct tacho_annotation_row *rows = annotator->out->rows.items, *target;
	size_t count = annotator->out->rows.count;

	tacho_vec_each(row, &annotator->out->rows) {
		uint64_t address =
			annotator->start_addr + (row->target_offset - annotator->function->start);

		if (row->flow != TACHO_FLOW_JUMP || !row->target_offset)
			continue;
		target = bsearch(&address, rows, count, sizeof(*rows), compare_address);
		if (target)
			row->target_row =
				(size_t)(target - rows) + (target->kind == TACHO_ROW_SOURCE);
	}
}

static struct tacho_error *show_code(struct annotator *annotator)
{
	const struct tacho_annotation_row *shown = NULL; /* the last whose source was */

	tacho_vec_each(row, &annotator->instructions) {
		if (annotator->opts->view == TACHO_VIEW_MIXED && row->file &&
		    (!shown || compare_lines(row, shown) != 0)) {
			TACHO_TRY(add_source(annotator, row, (struct tacho_total){ 0 }));
			tacho_vec_last(&annotator->out->rows)->address = row->address;
			shown = row;
		}
		TACHO_TRY(add_row(annotator, *row));
	}
	link_jumps(annotator);
	return NULL;
}

/* Leave one instruction for each line, with the hits of all, in the order of the source. */
static struct tacho_error *merge_by_line(struct annotator *annotator)
{
	struct tacho_annotation_row *merged = annotator->instructions.items;
	size_t count = 0;

	tacho_vec_sort(&annotator->instructions, compare_lines);
	tacho_vec_each(row, &annotator->instructions) {
		if (count && compare_lines(row, &merged[count - 1]) == 0)
			tacho_total_add(&merged[count - 1].hits, row->hits);
		else
			merged[count++] = *row;
	}
	annotator->instructions.count = count;
	if (count && merged->file)
		return NULL;

	static const char *const remedies[TACHO_IMAGE_OTHER + 1] = {
		[TACHO_IMAGE_ELF] = "build it with -g, or install its debug package",
		[TACHO_IMAGE_KERNEL] = "pass a vmlinux that has debug information with --vmlinux",
		[TACHO_IMAGE_MODULE] = "install the kernel's debug package",
	};
	const struct tacho_image *image = annotator->function->image;
	return tacho_error_new(TACHO_ERR_NOT_FOUND, remedies[image->spec.kind],
			       "%s has code without source lines", image->name);
}

/* Add the lines between two that have code, or a gap. */
static struct tacho_error *bridge(struct annotator *annotator,
				  const struct tacho_annotation_row *from,
				  const struct tacho_annotation_row *to)
{
	struct tacho_annotation_row between = { TACHO_ROW_GAP, .text = "",
						.target_row = TACHO_NO_ROW };

	if (compare_files(from, to) != 0 || to->line - from->line - 1 > MAX_LINES_WITHOUT_CODE)
		return add_row(annotator, between);
	between.file = from->file;
	for (between.line = from->line + 1; between.line < to->line; between.line++)
		TACHO_TRY(add_source(annotator, &between, between.hits));
	return NULL;
}

static struct tacho_error *show_source(struct annotator *annotator)
{
	TACHO_TRY(merge_by_line(annotator));
	tacho_vec_each(row, &annotator->instructions) {
		if (!row->file && !row->hits.count)
			continue;
		if (row > annotator->instructions.items)
			TACHO_TRY(bridge(annotator, row - 1, row));
		TACHO_TRY(add_source(annotator, row, row->hits));
	}
	return NULL;
}

static struct tacho_error *show_hot_lines(struct annotator *annotator)
{
	TACHO_TRY(merge_by_line(annotator));
	tacho_vec_sort(&annotator->instructions, compare_heat);
	tacho_vec_each(row, &annotator->instructions)
		if (row->hits.count)
			TACHO_TRY(add_source(annotator, row, row->hits));
	return NULL;
}

static struct tacho_error *explain_no_code(const struct tacho_image *image)
{
	static const char *const remedies[TACHO_IMAGE_OTHER + 1] = {
		[TACHO_IMAGE_ELF] = "pass a directory that has the profiled files with --symfs",
		[TACHO_IMAGE_KERNEL] =
			"pass its vmlinux with --vmlinux; or annotate as root, on the recording machine before it reboots",
		[TACHO_IMAGE_MODULE] = "pass a directory that has its .ko file with --symfs",
		[TACHO_IMAGE_JIT] =
			"have the JIT compiler write a jitdump, as node --perf-prof does",
	};

	return tacho_error_new(TACHO_ERR_NOT_FOUND, remedies[image->spec.kind],
			       "cannot annotate %s: its code was not found", image->name);
}

struct tacho_error *tacho_annotate(const struct tacho_hot_function *function,
				   const struct tacho_annotation_opts *opts,
				   struct tacho_annotation *out)
{
	static struct tacho_error *(*const show[])(struct annotator *) = {
		[TACHO_VIEW_MIXED] = show_code,
		[TACHO_VIEW_CODE] = show_code,
		[TACHO_VIEW_SOURCE] = show_source,
		[TACHO_VIEW_LINES] = show_hot_lines,
	};
	const struct tacho_image *image = function->image;
	struct tacho_bytes code = tacho_image_code(image, function->start, function->end);
	TACHO_LOCAL(annotator) annotator = { function, opts, out, .start_addr = function->start };

	out->view = image->spec.language && opts->view != TACHO_VIEW_LINES ? TACHO_VIEW_SOURCE
									   : opts->view;
	if (image->spec.language) {
		TACHO_TRY(list_lines(&annotator));
		return show[out->view](&annotator);
	}
	if (!code.size)
		return explain_no_code(image);
	annotator.start_addr = tacho_image_code_addr(image, function->start);
	TACHO_TRY(tacho_disassembler_new(tacho_image_machine(image, function->start),
					 opts->intel_syntax, &annotator.disassembler));
	TACHO_TRY(list_instructions(&annotator, code));
	return show[opts->view](&annotator);
}

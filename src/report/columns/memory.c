/* The columns about a sample's memory access: its address, where it was served from, its cost. */
#include "format/data_source.h"
#include "report/layout.h"

#define CACHE_LINE_BYTES 64
#define LEVEL_BYTES 4 /* as in "[k] " */

static uint64_t weight(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->sample->weight;
}

static uint64_t latency(const struct tacho_slot *slot,
			const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->sample->weight2;
}

static uint64_t stage_cycles(const struct tacho_slot *slot,
			     const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->sample->weight3;
}

static void take_part(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx,
		      struct tacho_text *out)
{
	((const struct tacho_memory_part *)slot->data)->describe(out, sample_ctx->sample->data_src);
}

static void part_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const char *words = tacho_strings_at(&cell->profile->strings, (uint32_t)value);

	tacho_text_add(out, words + (cell->bare && *words == ' '));
}

static struct tacho_location data_location(const struct tacho_slot *slot,
					   const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return tacho_location_anywhere(sample_ctx->view, sample_ctx->sample->addr,
				       sample_ctx->sample->record->time_ns);
}

/* As in perf, the level is that of the code, not of its data. */
static void add_level(const struct tacho_sample_context *sample_ctx, struct tacho_text *out)
{
	const char level[LEVEL_BYTES] = { '[', tacho_level_of(sample_ctx->sample->record->misc),
					  ']', ' ' };

	tacho_text_append(out, level, sizeof(level));
}

static void add_address(uint64_t address, struct tacho_text *out)
{
	tacho_text_add(out, address ? "0x" : "");
	tacho_text_hex(out, address, 16, '0');
}

/* The part of .bss past its file's last page is an anonymous mapping, just after the file's. */
static const struct tacho_symbol *find_in_bss(const struct tacho_view *view, uint64_t address,
					      struct tacho_location *out)
{
	const struct tacho_map *own = tacho_maps_find(view->user, address);
	const struct tacho_map *before = own ? tacho_maps_find(view->user, own->start - 1) : NULL;

	if (!before || own->image->spec.kind != TACHO_IMAGE_OTHER ||
	    before->image->spec.kind != TACHO_IMAGE_ELF)
		return NULL;

	const struct tacho_symbol *symbol =
		tacho_image_symbol(before->image, address - before->bias);
	if (!symbol || symbol->sizeless || symbol->is_function)
		return NULL;
	out->image = before->image;
	out->offset = address - before->bias;
	return symbol;
}

/* A variable is one row in every process that has it; memory without a name goes by address. */
static void add_data(const struct tacho_sample_context *sample_ctx, uint64_t address,
		     struct tacho_text *out)
{
	struct tacho_location location = tacho_location_anywhere(
		sample_ctx->view, address, sample_ctx->sample->record->time_ns);
	const struct tacho_symbol *symbol =
		location.image ? tacho_image_symbol(location.image, location.offset) : NULL;

	if (!symbol)
		symbol = find_in_bss(sample_ctx->view, address, &location);
	add_level(sample_ctx, out);
	if (!symbol) {
		add_address(address, out);
		return;
	}
	tacho_text_add(out, tacho_symbol_name(location.image, symbol));
	tacho_text_add(out, "+0x");
	tacho_text_hex(out, location.offset - symbol->start, 0, ' ');
}

static void take_data(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx,
		      struct tacho_text *out)
{
	(void)slot;
	add_data(sample_ctx, sample_ctx->sample->addr, out);
}

static void take_cache_line(const struct tacho_slot *slot,
			    const struct tacho_sample_context *sample_ctx, struct tacho_text *out)
{
	(void)slot;
	add_data(sample_ctx, sample_ctx->sample->addr / CACHE_LINE_BYTES * CACHE_LINE_BYTES, out);
}

static void take_physical(const struct tacho_slot *slot,
			  const struct tacho_sample_context *sample_ctx, struct tacho_text *out)
{
	(void)slot;
	add_level(sample_ctx, out);
	add_address(sample_ctx->sample->phys_addr, out);
}

static void data_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const char *text = tacho_strings_at(&cell->profile->strings, (uint32_t)value);

	tacho_cell_name(cell, text + (cell->bare ? strnlen(text, LEVEL_BYTES) : 0), out);
}

static uint64_t data_page(const struct tacho_slot *slot,
			  const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->sample->data_page_size;
}

static uint64_t code_page(const struct tacho_slot *slot,
			  const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->sample->code_page_size;
}

static void page_entry(const struct tacho_cell *cell, uint64_t bytes, struct tacho_text *out)
{
	if (!cell->bare)
		tacho_memory_page_size(out, bytes);
	else if (bytes)
		tacho_text_decimal(out, bytes, 0, ' ');
}

#define COST(function, field)                                                                      \
	.number = true, .slot.number = (function), .entry = tacho_number_entry,                    \
	.sample_type = (field), .record_flag = "-W"
#define EACH .sort = tacho_order_falling
#define SUM(key) .kind = TACHO_FIGURE, .slot.summed = true, .grouped_by = (key)
#define PART(index)                                                                                \
	.slot = { .text = take_part, .data = &tacho_memory_parts[index] },                         \
	.sort = tacho_order_by_string, .entry = part_entry, .sample_type = PERF_SAMPLE_DATA_SRC,   \
	.record_flag = "-d"
#define DATA(function)                                                                             \
	.width = 22, .ragged = true, .slot.text = (function), .sort = tacho_order_by_string,       \
	.entry = data_entry
#define ADDRESSES .sample_type = PERF_SAMPLE_ADDR, .record_flag = "-d"
#define PAGE(function) .number = true, .slot.number = (function), .entry = page_entry

const struct tacho_column tacho_memory_columns[] = {
	{ "local_weight", "Local Weight", "cost of one sample, such as its latency",
	  COST(weight, PERF_SAMPLE_WEIGHT_TYPE), EACH },
	{ "weight", "Weight", "total cost; with -s, of the samples that cost the same", .width = 12,
	  COST(weight, PERF_SAMPLE_WEIGHT_TYPE), SUM("local_weight") },
	{ "local_ins_lat", "Local INSTR Latency", "latency of one instruction",
	  COST(latency, PERF_SAMPLE_WEIGHT_STRUCT), EACH },
	{ "ins_lat", "INSTR Latency", "as weight, for that latency",
	  COST(latency, PERF_SAMPLE_WEIGHT_STRUCT), SUM("local_ins_lat") },
	{ "local_p_stage_cyc", "Local Pipeline Stage Cycle", "cycles in one stage of the pipeline",
	  COST(stage_cycles, PERF_SAMPLE_WEIGHT_STRUCT), EACH },
	{ "p_stage_cyc", "Pipeline Stage Cycle", "as weight, for those cycles",
	  COST(stage_cycles, PERF_SAMPLE_WEIGHT_STRUCT), SUM("local_p_stage_cyc") },
	{ "symbol_daddr", "Data Symbol", "variable that was accessed, or its address",
	  DATA(take_data), ADDRESSES },
	{ "dso_daddr", "Data Object", "mapping that was accessed", .width = 16,
	  .needs = TACHO_NEED_IMAGE, .slot.location = data_location,
	  .collapse = tacho_order_by_module, .entry = tacho_module_entry, ADDRESSES },
	{ "dcacheline", "Data Cacheline", "the 64 bytes that were accessed", DATA(take_cache_line),
	  ADDRESSES },
	{ "phys_daddr", "Data Physical Address", "physical address of the data",
	  DATA(take_physical), .sample_type = PERF_SAMPLE_PHYS_ADDR, .record_flag = "--phys-data" },
	{ "mem", "Memory access", "cache or memory that served it", .width = 24,
	  PART(TACHO_MEMORY_LEVEL) },
	{ "snoop", "Snoop", "what other caches answered", .width = 12, PART(TACHO_MEMORY_SNOOP) },
	{ "tlb", "TLB access", "how its address was translated", .width = 22,
	  PART(TACHO_MEMORY_TLB) },
	{ "locked", "Locked", "whether it locked the bus", PART(TACHO_MEMORY_LOCK) },
	{ "blocked", "Blocked", "why a load had to wait", .width = 10, PART(TACHO_MEMORY_BLOCK) },
	{ "data_page_size", "Data Page Size", "size of the data's page", .width = 22,
	  PAGE(data_page), .sample_type = PERF_SAMPLE_DATA_PAGE_SIZE,
	  .record_flag = "--data-page-size" },
	{ "code_page_size", "Code Page Size", "size of the code's page", PAGE(code_page),
	  .sample_type = PERF_SAMPLE_CODE_PAGE_SIZE, .record_flag = "--code-page-size" },
	{ 0 },
};

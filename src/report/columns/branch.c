/* The keys of a report of branches: where each came from and went, and how it fared. */
#include "report/layout.h"

static struct tacho_location location_of(const struct tacho_sample_context *sample_ctx,
					 uint64_t address)
{
	struct tacho_location location = tacho_location_anywhere(
		sample_ctx->view, address, sample_ctx->sample->record->time_ns);

	/* What is neither the kernel's nor the process's, perf puts down to the hypervisor. */
	if (!location.image)
		location.cpumode = PERF_RECORD_MISC_HYPERVISOR;
	return location;
}

static struct tacho_location source(const struct tacho_slot *slot,
				    const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return location_of(sample_ctx, sample_ctx->branch->from);
}

static struct tacho_location target(const struct tacho_slot *slot,
				    const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return location_of(sample_ctx, sample_ctx->branch->to);
}

static uint64_t offset_of(const struct tacho_cell *cell, uint64_t frame)
{
	return cell->profile->frames.items[frame].offset;
}

static int by_address(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	const int order = tacho_order_by_symbol(cell, a, b);

	return order ? order : TACHO_CMP(offset_of(cell, a), offset_of(cell, b));
}

static void address_entry(const struct tacho_cell *cell, uint64_t frame, struct tacho_text *out)
{
	const struct tacho_function *function =
		tacho_profile_function(cell->profile, (uint32_t)frame);

	tacho_symbol_entry(cell, frame, out);
	if (function->name && offset_of(cell, frame) != function->offset) {
		tacho_text_add(out, "+0x");
		tacho_text_hex(out, offset_of(cell, frame) - function->offset, 0, ' ');
	}
}

static uint64_t mispredict(const struct tacho_slot *slot,
			   const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->branch->mispred ? 'Y' : 'N';
}

static uint64_t aborts(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->branch->abort ? 'A' : '.';
}

static uint64_t in_transaction(const struct tacho_slot *slot,
			       const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->branch->in_tx ? 'T' : '.';
}

static void letter_entry(const struct tacho_cell *cell, uint64_t letter, struct tacho_text *out)
{
	(void)cell;
	tacho_text_char(out, (char)letter);
}

static uint64_t cycles(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx)
{
	(void)slot;
	return sample_ctx->branch->cycles;
}

static void cycles_entry(const struct tacho_cell *cell, uint64_t count, struct tacho_text *out)
{
	if (count)
		tacho_text_decimal(out, count, 0, ' ');
	else if (!cell->bare)
		tacho_text_char(out, '-');
}

#define BRANCH .sample_type = PERF_SAMPLE_BRANCH_STACK, .record_flag = "-b"
#define MODULE                                                                                     \
	BRANCH, .needs = TACHO_NEED_IMAGE, .collapse = tacho_order_by_module,                      \
		.entry = tacho_module_entry
#define NAMED BRANCH, .ragged = true, .needs = TACHO_NEED_SYMBOL
#define SYMBOL NAMED, .collapse = tacho_order_by_symbol, .entry = tacho_symbol_entry
#define ADDRESS NAMED, .collapse = by_address, .entry = address_entry
#define LINE NAMED | TACHO_NEED_LINES, .collapse = tacho_order_by_line, .entry = tacho_line_entry

const struct tacho_column tacho_branch_columns[] = {
	{ "dso_from", "Source Shared Object", "image that a branch leaves", .slot.location = source,
	  MODULE },
	{ "dso_to", "Target Shared Object", "image that it enters", .slot.location = target,
	  MODULE },
	{ "symbol_from", "Source Symbol", "function that a branch leaves", .slot.location = source,
	  SYMBOL },
	{ "symbol_to", "Target Symbol", "function that it enters", .slot.location = target,
	  SYMBOL },
	{ "srcline_from", "From Source:Line", "line that a branch leaves", .slot.location = source,
	  LINE },
	{ "srcline_to", "To Source:Line", "line that it enters", .slot.location = target, LINE },
	{ "addr_from", "Source Address", "instruction that branches", .slot.location = source,
	  ADDRESS },
	{ "addr_to", "Target Address", "instruction that follows it", .slot.location = target,
	  ADDRESS },
	{ "mispredict", "Branch Mispredicted", "Y if the branch was mispredicted",
	  .slot.number = mispredict, .entry = letter_entry, BRANCH },
	{ "abort", "Transaction abort", "A if it aborts a transaction", .slot.number = aborts,
	  .entry = letter_entry, BRANCH },
	{ "in_tx", "Branch in transaction", "T if it is in one", .slot.number = in_transaction,
	  .entry = letter_entry, BRANCH },
	{ "cycles", "Basic Block Cycles", "cycles since the branch before", .number = true,
	  .slot.number = cycles, .sort = tacho_order_falling, .entry = cycles_entry, BRANCH },
	{ 0 },
};

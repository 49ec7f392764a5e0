/* The columns of elapsed time: how many threads ran at once, and shares that allow for it. */
#include "profile/parallelism.h"
#include "report/report.h"

/* Latency is summed in these parts of a period, so that short periods survive the division. */
#define PARTS 240

static uint64_t take_parallelism(const struct tacho_slot *slot,
				 const struct tacho_sample_context *sample_ctx)
{
	const struct tacho_record *record = sample_ctx->sample->record;

	(void)slot;
	return sample_ctx->is_span ? 0
				   : tacho_parallelism_at(sample_ctx->parallelism, record->time_ns);
}

static uint64_t take_latency(const struct tacho_slot *slot,
			     const struct tacho_sample_context *sample_ctx)
{
	const struct tacho_timed_sample *piece = &sample_ctx->piece;
	const uint64_t level = take_parallelism(slot, sample_ctx);

	if (level)
		return piece->period * PARTS / level;
	return PARTS *
	       tacho_parallelism_idle_ns(
		       sample_ctx->parallelism,
		       (struct tacho_span){ piece->time_ns, piece->time_ns + piece->period },
		       strcmp(sample_ctx->sample->record->event->name, TACHO_EVENT_SLEEPING) == 0);
}

static uint64_t with_children(const struct tacho_cell *cell)
{
	return tacho_row_figures(cell->table, cell->row,
				 cell->member)[TACHO_FIGURE_LATENCY_CHILDREN];
}

static double share_of(const struct tacho_cell *cell, uint64_t latency)
{
	return tacho_percent(latency, cell->table->members.items[cell->member].total_latency);
}

static void latency_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	tacho_cell_percent(cell, share_of(cell, value), out);
}

static enum tacho_colour latency_colour(const struct tacho_cell *cell, uint64_t value)
{
	return tacho_percent_colour(share_of(cell, value));
}

#define OF_SCHEDULE .right = true, .number = true, .needs = TACHO_NEED_PARALLELISM
#define LATENCY                                                                                    \
	OF_SCHEDULE, .kind = TACHO_FIGURE, .detailed = true, .entry = latency_entry,               \
		     .colour = latency_colour,                                                     \
		     .slot = { .number = take_latency, .summed = true, .by_piece = true }

const struct tacho_column tacho_latency_columns[] = {
	{ "parallelism", "Parallelism", "number of threads that were running; 0 for a wait",
	  OF_SCHEDULE, .slot.number = take_parallelism, .entry = tacho_number_entry },
	{ "latency", "Latency", "share of the elapsed time", .width = 8, LATENCY },
	{ "latency_children", "Latency", "share of the elapsed time, including callees", LATENCY,
	  .value = with_children, .cumulative = true },
	{ 0 },
};

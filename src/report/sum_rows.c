/* Adding entries up into rows: each into its own, and with --children once into each caller's. */
#include "base/pairs.h"
#include "report/report.h"

/* A part, less its entry: each of the first member's comes in turn, and starts as a whole. */
struct loose_part {
	uint32_t row, position;
};

struct gathering {
	const struct tacho_report *report;
	struct tacho_report_table *table;
	struct tacho_pairs index;	/* of classes, numbered as the rows are */
	TACHO_VEC(uint32_t) last_entry; /* by row, plus 1: so that recursion counts once */
	TACHO_VEC(struct loose_part) parts;
	bool with_children, with_parts, caller_first, detailed;
	/* By location: its row in the last class of entries that had it. */
	struct recent_row {
		uint32_t class_plus_1, row;
	} * recent;
};

static void gathering_fini(struct gathering *gathering)
{
	tacho_pairs_fini(&gathering->index);
	tacho_vec_fini(&gathering->last_entry);
	tacho_vec_fini(&gathering->parts);
	free(gathering->recent);
}

static uint32_t find_row(struct gathering *gathering, uint32_t entry, uint32_t location)
{
	const struct tacho_keys *keys = &gathering->report->keys;
	struct tacho_report_table *table = gathering->table;
	const uint32_t row = tacho_pairs_number(&gathering->index, keys->entry_classes[entry],
						keys->location_classes[location]);
	const size_t words = table->members.count * table->figure_words;

	if (row == TACHO_NO_ID)
		return TACHO_NO_ID;
	if (row < table->rows.count) {
		/* The lowest, so that it does not matter which entry came first. */
		table->rows.items[row].location =
			TACHO_MIN(table->rows.items[row].location, location);
		return row;
	}
	if (!tacho_vec_push(
		    &table->rows,
		    (struct tacho_row){ .entry = entry, .location = location, .figures = row }) ||
	    !tacho_vec_push(&gathering->last_entry, 0) ||
	    !tacho_vec_reserve(&table->figures, words))
		return TACHO_NO_ID;
	memset(table->figures.items + table->figures.count, 0, words * sizeof(uint64_t));
	table->figures.count += words;
	return row;
}

static TACHO_HOT_INLINE uint32_t row_of(struct gathering *gathering, uint32_t entry,
					uint32_t location)
{
	const uint32_t class_plus_1 = gathering->report->keys.entry_classes[entry] + 1;
	struct recent_row *recent = &gathering->recent[location];

	if (recent->class_plus_1 != class_plus_1)
		*recent = (struct recent_row){ class_plus_1, find_row(gathering, entry, location) };
	return recent->row;
}

static void add_own(const struct gathering *gathering, const struct tacho_entry *entry,
		    uint64_t *figures)
{
	static const uint8_t by_mode[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = TACHO_FIGURE_SYS,
		[PERF_RECORD_MISC_USER] = TACHO_FIGURE_US,
		[PERF_RECORD_MISC_GUEST_KERNEL] = TACHO_FIGURE_GUEST_SYS,
		[PERF_RECORD_MISC_GUEST_USER] = TACHO_FIGURE_GUEST_US,
	};

	figures[TACHO_FIGURE_PERIOD] += entry->period;
	figures[TACHO_FIGURE_COUNT] += entry->count;
	if (!gathering->detailed)
		return;
	if (by_mode[entry->key.cpumode])
		figures[by_mode[entry->key.cpumode]] += entry->period;
	for (size_t i = TACHO_FIGURE_SUMS; i < gathering->table->figure_words; i++)
		figures[i] += entry->sums[i - TACHO_FIGURE_SUMS];
}

static uint64_t latency_of(const struct tacho_report *report, const struct tacho_entry *entry)
{
	return report->layout->has_latency ? entry->sums[report->layout->latency_sum] : 0;
}

static TACHO_HOT_INLINE bool add_part(struct gathering *gathering, struct tacho_part part,
				      uint32_t location, unsigned member, size_t depth)
{
	const struct tacho_entry *entry =
		tacho_profile_entry(gathering->report->profile, part.entry);
	const uint32_t index = row_of(gathering, part.entry, location);

	if (index == TACHO_NO_ID)
		return false;
	if (gathering->last_entry.items[index] == part.entry + 1)
		return true;
	gathering->last_entry.items[index] = part.entry + 1;

	struct tacho_row *row = &gathering->table->rows.items[index];
	uint64_t *figures = tacho_row_figures(gathering->table, row, member);
	if (part.position == TACHO_WHOLE_ENTRY)
		add_own(gathering, entry, figures);
	figures[TACHO_FIGURE_CHILDREN] += entry->period;
	if (gathering->detailed) {
		figures[TACHO_FIGURE_CHILDREN_COUNT] += entry->count;
		figures[TACHO_FIGURE_LATENCY_CHILDREN] += latency_of(gathering->report, entry);
		figures[TACHO_FIGURE_STATES + entry->key.state] += entry->period;
	}
	if (member)
		return true;
	row->depth = TACHO_MAX(row->depth, (uint32_t)depth);
	if (!gathering->with_parts)
		return true;
	row->part_count++;
	return tacho_vec_push(&gathering->parts, (struct loose_part){ index, part.position });
}

static bool add_entry(struct gathering *gathering, uint32_t id, unsigned member)
{
	const struct tacho_report *report = gathering->report;
	const struct tacho_entry *entry = tacho_profile_entry(report->profile, id);
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(report->profile, entry->key.stack, &depth);

	tacho_total_add(&gathering->table->members.items[member].kept,
			(struct tacho_total){ entry->period, entry->count });
	gathering->table->members.items[member].kept_latency += latency_of(report, entry);
	if (!add_part(gathering, (struct tacho_part){ id, TACHO_WHOLE_ENTRY },
		      report->keys.own_locations[entry->key.frame], member, depth))
		return false;
	for (size_t i = 0; gathering->with_children && i < depth; i++) {
		const uint32_t position = (uint32_t)(gathering->caller_first ? depth - 1 - i : i);

		if (report->profile->opts.hide_unnamed &&
		    !tacho_profile_function(report->profile, frames[position])->name)
			continue;
		if (!add_part(gathering, (struct tacho_part){ id, position }, frames[position],
			      member, depth - i))
			return false;
	}
	return true;
}

static bool file_parts(const struct gathering *gathering, const struct tacho_keyed *entries)
{
	struct tacho_report_table *table = gathering->table;
	uint32_t first = 0, entry = 0;

	table->parts = calloc(gathering->parts.count + 1, sizeof(*table->parts));
	if (!table->parts)
		return false;
	tacho_vec_each(row, &table->rows) {
		row->first_part = first;
		first += row->part_count;
		row->part_count = 0;
	}
	tacho_vec_each(part, &gathering->parts) {
		struct tacho_row *row = &table->rows.items[part->row];

		if (part->position == TACHO_WHOLE_ENTRY)
			entry = (uint32_t)entries++->value;
		table->parts[row->first_part + row->part_count++] =
			(struct tacho_part){ entry, part->position };
	}
	return true;
}

struct tacho_error *tacho_table_gather(const struct tacho_report *report,
				       struct tacho_report_table *table,
				       const struct tacho_keyed *entries, size_t count)
{
	const struct tacho_layout_opts *opts = &report->layout->opts;
	TACHO_LOCAL(gathering)
	gathering = { .report = report,
		      .table = table,
		      .with_children = opts->children == TACHO_YES,
		      .with_parts = opts->graph.form != TACHO_NO_GRAPH,
		      .caller_first = opts->graph.order == TACHO_CALLER_FIRST,
		      .detailed = table->figure_words > TACHO_FIGURE_CHILDREN + 1,
		      .recent = tacho_zeros(report->keys.locations.count,
					    sizeof(struct recent_row)) };
	const size_t likely_rows = TACHO_MIN(count, 2 * report->keys.locations.count) + 1;

	if (!gathering.recent ||
	    !tacho_pairs_init(&gathering.index, report->keys.locations.count) ||
	    !tacho_vec_reserve(&gathering.last_entry, likely_rows) ||
	    !tacho_vec_reserve(&table->rows, likely_rows) ||
	    !tacho_vec_reserve(&table->figures,
			       likely_rows * table->members.count * table->figure_words))
		return tacho_error_no_memory();
	for (size_t i = 0; i < count; i++)
		if (!add_entry(&gathering, (uint32_t)entries[i].value, (uint32_t)entries[i].key))
			return tacho_error_no_memory();
	return file_parts(&gathering, entries) ? NULL : tacho_error_no_memory();
}

/* Sharing a profile's entries out among a report's tables. */
#include "report/report.h"

static uint32_t leader_of(const struct tacho_report *report, uint32_t event, bool recorded_groups)
{
	const struct tacho_layout_opts *opts = &report->layout->opts;

	if (opts->by_input || opts->group == TACHO_NO)
		return event;
	return opts->group == TACHO_YES && !recorded_groups
		       ? 0
		       : report->profile->events.items[event].leader;
}

/* Of the inputs from `first` up to `end`. */
static uint64_t latency_of(const struct tacho_report *report, uint32_t event, size_t first,
			   size_t end)
{
	uint64_t latency = 0;

	for (size_t input = first; report->layout->has_latency && input < end; input++)
		latency += tacho_profile_total_sum(report->profile, event, (uint32_t)input,
						   report->layout->latency_sum);
	return latency;
}

static bool add_members(const struct tacho_report *report, uint32_t event,
			struct tacho_report_table *table)
{
	const struct tacho_profile_event *of = &report->profile->events.items[event];

	if (!report->layout->opts.by_input)
		return tacho_vec_push(
			&table->members,
			(struct tacho_member){ .event = event,
					       .total = of->all,
					       .total_latency =
						       latency_of(report, event, 0,
								  report->profile->inputs.count) });
	for (uint32_t input = 0; input < report->profile->inputs.count; input++)
		if (!tacho_vec_push(
			    &table->members,
			    (struct tacho_member){
				    event, input,
				    .total = tacho_profile_total(report->profile, event, input),
				    .total_latency = latency_of(report, event, input, input + 1) }))
			return false;
	return true;
}

/* out_locations, by event: its table in the high half, and its member in the low. */
static bool add_tables(struct tacho_report *report, uint64_t *out_locations)
{
	const struct tacho_profile *profile = report->profile;
	bool recorded_groups = false;

	tacho_vec_each(event, &profile->events)
		recorded_groups |= event->members > 1;
	for (uint32_t event = 0; event < profile->events.count; event++) {
		const uint32_t leader = leader_of(report, event, recorded_groups);
		const bool leads = leader == event || !event;

		if (leads &&
		    !tacho_vec_push(&report->tables,
				    (struct tacho_report_table){
					    .figure_words = report->layout->figure_words }))
			return false;

		const uint64_t table =
			leads ? report->tables.count - 1 : out_locations[leader] >> 32;
		out_locations[event] = table << 32 | report->tables.items[table].members.count;
		if (!add_members(report, event, &report->tables.items[table]))
			return false;
	}
	return true;
}

bool tacho_report_wants(const struct tacho_report *report, const struct tacho_zoom *zoom,
			const struct tacho_entry *entry)
{
	const struct tacho_layout *layout = report->layout;

	return !(tacho_is_kernel_mode(entry->key.cpumode) ? layout->opts.hide_kernel
							  : layout->opts.hide_user) &&
	       (!layout->opts.has_socket ||
		tacho_socket_of(report->profile, entry) == (int32_t)layout->opts.socket) &&
	       (!layout->levels.count ||
		tacho_ids_has(&layout->levels,
			      (int)tacho_profile_values(report->profile,
							entry)[layout->parallelism_slot])) &&
	       (!layout->opts.exclude_other || tacho_parent_of(layout, report->profile, entry)) &&
	       (!zoom || zoom->keeps(zoom->context, report->profile, entry));
}

static struct tacho_error *fill_tables(struct tacho_report *report, const struct tacho_zoom *zoom,
				       const uint64_t *locations)
{
	const struct tacho_profile *profile = report->profile;
	TACHO_AUTOFREE struct tacho_keyed *entries =
		calloc(profile->entries.count + 1, sizeof(*entries));
	size_t count = 0;

	if (!entries)
		return tacho_error_no_memory();
	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		const uint64_t location = locations[entry->key.event] +
					  (report->layout->opts.by_input ? entry->key.input : 0);

		if (tacho_report_wants(report, zoom, entry))
			entries[count++] = (struct tacho_keyed){ location, i };
	}
	if (!tacho_radix_sort(entries, count))
		return tacho_error_no_memory();
	for (size_t start = 0, end = 0; start < count; start = end) {
		struct tacho_report_table *table = &report->tables.items[entries[start].key >> 32];

		while (end < count && entries[end].key >> 32 == entries[start].key >> 32)
			end++;
		TACHO_TRY(tacho_table_gather(report, table, entries + start, end - start));
		tacho_vec_each(member, &table->members) {
			if (!report->layout->opts.relative)
				break;
			member->total = member->kept;
			member->total_latency = member->kept_latency;
		}
		TACHO_TRY(tacho_table_arrange(report, table));
	}
	return NULL;
}

static void table_fini(struct tacho_report_table *table)
{
	tacho_vec_fini(&table->members);
	tacho_vec_fini(&table->rows);
	tacho_vec_fini(&table->figures);
	free(table->parts);
}

void tacho_report_keep_tables(struct tacho_report *report, tacho_table_test *keeps)
{
	size_t kept = 0;

	tacho_vec_each(table, &report->tables) {
		if (keeps(report, table))
			report->tables.items[kept++] = *table;
		else
			table_fini(table);
	}
	report->tables.count = kept;
}

static bool has_samples(const struct tacho_report *report, const struct tacho_report_table *table)
{
	(void)report;
	tacho_vec_each(member, &table->members)
		if (member->total.count)
			return true;
	return false;
}

struct tacho_error *tacho_report_check_filters(const struct tacho_report *report)
{
	tacho_vec_each(table, &report->tables)
		tacho_vec_each(member, &table->members)
			if (member->kept.count)
				return NULL;
	return tacho_error_new(TACHO_ERR_NOT_FOUND, "remove the filters to see all samples",
			       "no sample passes the filters");
}

struct tacho_error *tacho_report_new(const struct tacho_layout *layout,
				     const struct tacho_profile *profile,
				     const struct tacho_zoom *zoom, struct tacho_report **out)
{
	const struct tacho_profile_opts *wanted = &layout->opts.profile;

	if (wanted->needs & ~profile->opts.needs & ~(unsigned)TACHO_NEED_NO_OFFSETS ||
	    wanted->slot_count > profile->opts.slot_count)
		return tacho_error_new(TACHO_ERR_INVALID, "start tacho again with these keys in -s",
				       "the loaded profile lacks the data for these columns");

	TACHO_SCOPED(tacho_report) report = calloc(1, sizeof(*report));
	TACHO_AUTOFREE uint64_t *locations = calloc(profile->events.count + 1, sizeof(*locations));
	if (!report || !locations)
		return tacho_error_no_memory();
	report->layout = layout;
	report->profile = profile;
	if (!add_tables(report, locations))
		return tacho_error_no_memory();
	TACHO_TRY(tacho_keys_init(&report->keys, layout, profile));
	TACHO_TRY(fill_tables(report, zoom, locations));
	tacho_report_keep_tables(report, has_samples);
	*out = TACHO_STEAL(report);
	return NULL;
}

void tacho_report_fini(struct tacho_report *report)
{
	tacho_vec_each(table, &report->tables)
		table_fini(table);
	tacho_vec_fini(&report->tables);
	tacho_keys_fini(&report->keys);
}

uint64_t tacho_cell_value(const struct tacho_report *report, const struct tacho_cell *cell)
{
	const struct tacho_field *field = cell->field;

	if (field->column->kind != TACHO_FIGURE)
		return report->keys.fields[field->key]
			.values.items[tacho_row_rank(report, cell->row, field)];
	return field->column->value
		       ? field->column->value(cell)
		       : tacho_row_figures(cell->table, cell->row,
					   cell->member)[TACHO_FIGURE_SUMS + field->slot];
}

void tacho_table_title(const struct tacho_report *report, const struct tacho_report_table *table,
		       struct tacho_text *out)
{
	const struct tacho_profile_event *events = report->profile->events.items;
	const struct tacho_profile_event *leader = &events[table->members.items[0].event];

	if (table->members.count == 1 || report->layout->opts.by_input) {
		tacho_text_name(out, leader->name);
		return;
	}
	if (leader->members > 1) {
		const char *name = leader->recorded->group_name;

		tacho_text_name(out,
				name && strcmp(name, "{anon_group}") != 0 ? name : "anon group");
		tacho_text_add(out, " { ");
	}
	tacho_vec_each(member, &table->members) {
		tacho_text_add(out, member == table->members.items ? "" : ", ");
		tacho_text_name(out, events[member->event].name);
	}
	if (leader->members > 1)
		tacho_text_add(out, " }");
}

/* What begins a line of counts: the time, and the CPU, core or thread. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "stat/rows.h"

static const struct place_form {
	const char *key, *heading;
	const char *letters; /* that go before its numbers */
	int width;	     /* of its last number, in a table */
} forms[] = {
	[TACHO_BY_CPU] = { "cpu", "CPU        ", NULL, 7 },
	[TACHO_BY_NOTHING] = { NULL, "", NULL, 0 },
	[TACHO_BY_SOCKET] = { "socket", "socket cpus ", "S", 5 },
	[TACHO_BY_DIE] = { "die", "die          cpus ", "SD", 8 },
	[TACHO_BY_CORE] = { "core", "core            cpus ", "SDC", 8 },
	[TACHO_BY_THREAD] = { "thread", "            comm-pid      ", NULL, 8 },
	[TACHO_BY_NODE] = { "node", "node   cpus ", "N", 5 },
};

void stat_print_prefix_heading(const struct stat_view *view)
{
	const struct place_form *form = &forms[view->aggregate->by];
	struct stat_output *output = view->output;

	if (stat_output_is_table(output)) {
		tacho_text_add(&output->text,
			       view->span == STAT_INTERVAL ? "#           time " : "");
		tacho_text_add(&output->text, form->heading);
		return;
	}

	const bool has_time = view->span == STAT_INTERVAL ||
			      (view->span == STAT_SUMMARY && !output->plain_summary);
	const char *const keys[] = { has_time ? "time" : NULL, form->key,
				     form->letters ? "cpus" : NULL };
	for (size_t i = 0; i < TACHO_COUNT(keys); i++) {
		if (keys[i]) {
			stat_output_field(output, keys[i]);
			tacho_text_add(&output->text, keys[i]);
		}
	}
}

static void print_time(const struct stat_view *view)
{
	struct stat_output *output = view->output;
	const uint64_t ns = view->aggregate->counts->elapsed_ns;

	if (view->span == STAT_SUMMARY && output->separator && !output->plain_summary) {
		stat_output_field(output, NULL);
		tacho_text_printf(&output->text, "%16s", "summary");
	}
	if (view->span != STAT_INTERVAL)
		return;
	if (!stat_output_is_table(output))
		stat_output_field(output, "interval");
	tacho_text_printf(&output->text, "%*" PRIu64 ".%09" PRIu64 "%s", output->json ? 0 : 6,
			  ns / TACHO_NS_PER_S, ns % TACHO_NS_PER_S,
			  stat_output_is_table(output) ? " " : "");
}

static void print_thread(struct stat_output *output, const struct tacho_thread_entry *thread)
{
	char name[sizeof(thread->name) + 24];
	const int length = (int)strnlen(thread->name, sizeof(thread->name));

	snprintf(name, sizeof(name), "%.*s-%" PRId64, length, thread->name, thread->tid);
	if (stat_output_is_table(output)) {
		tacho_text_repeat(&output->text, ' ', 16 - length);
		stat_output_padded(output, name, length + 9);
		tacho_text_char(&output->text, ' ');
	} else {
		stat_output_field(output, "thread");
		stat_output_name(output, name);
	}
}

static void print_ids(struct stat_output *output, const struct place_form *form, const int *ids)
{
	const bool table = stat_output_is_table(output);
	const char *quote = output->json ? "\"" : "";

	if (!table)
		stat_output_field(output, form->key);
	tacho_text_printf(&output->text, "%s%s", quote, form->letters || output->json ? "" : "CPU");
	for (const char *letter = form->letters; letter && *letter; letter++) {
		tacho_text_char(&output->text, *letter);
		if (letter[1])
			tacho_text_printf(&output->text, "%d-", *ids++);
	}
	tacho_text_printf(&output->text, "%-*d%s", table ? form->width : 0, *ids,
			  table ? " " : quote);
}

void stat_print_line_prefix(const struct stat_view *view, size_t slot, size_t counter)
{
	const struct tacho_aggregate *aggregate = view->aggregate;
	const int *ids = aggregate->slots.items[slot].ids;
	struct stat_output *output = view->output;

	print_time(view);
	if (aggregate->by == TACHO_BY_THREAD) {
		print_thread(output, &aggregate->counts->threads.items[ids[0]]);
	} else if (aggregate->by == TACHO_BY_CPU &&
		   aggregate->counts->counters.items[counter].per_core && !output->show_threads) {
		const struct tacho_cpu_position core =
			tacho_topology_position(&aggregate->counts->topology, ids[0]);

		print_ids(output, &(struct place_form){ "core", "", "SDC", 3 },
			  (int[]){ core.socket, core.die, core.core });
	} else if (aggregate->by != TACHO_BY_NOTHING) {
		print_ids(output, &forms[aggregate->by], ids);
	}
	if (!forms[aggregate->by].letters)
		return;

	const unsigned cpus = tacho_aggregate_figure(aggregate, slot, counter)->instances;
	if (!stat_output_is_table(output))
		stat_output_field(output, "aggregate-number");
	tacho_text_printf(&output->text, stat_output_is_table(output) ? "%4u " : "%u", cpus);
}

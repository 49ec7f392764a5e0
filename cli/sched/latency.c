/* tacho sched latency */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "sched/settings.h"

#define TASK_WIDTH 22

static const char *const sort_keys[] = { "avg", "max", "switch", "runtime", "pid" };

static double ms(uint64_t ns)
{
	return (double)ns / TACHO_NS_PER_MS;
}

/* The index of the key at the start of a list; past the last if it is unknown. */
static size_t first_key(const char *list)
{
	const size_t length = strcspn(list, ", ");
	size_t key = 0;

	while (key < TACHO_COUNT(sort_keys) &&
	       (strlen(sort_keys[key]) != length || strncmp(sort_keys[key], list, length) != 0))
		key++;
	return key;
}

static const char *other_keys(const char *list)
{
	list += strcspn(list, ", ");
	return list + strspn(list, ", ");
}

static struct tacho_error *set_sort(void *member, const char *list)
{
	*(const char **)member = list;
	do {
		if (first_key(list) == TACHO_COUNT(sort_keys))
			return tacho_error_new(
				TACHO_ERR_INVALID, "the keys are avg, max, switch, runtime and pid",
				"'%.*s' is not a sort key", (int)strcspn(list, ", "), list);
	} while (*(list = other_keys(list)));
	return NULL;
}

static uint64_t key_value(const struct tacho_latency_row *row, size_t key)
{
	const uint64_t values[] = { tacho_span_totals_mean_ns(&row->delays),
				    tacho_span_totals_max_ns(&row->delays),
				    row->delays.spread.count, row->runtime_ns,
				    (uint32_t)row->thread->tid };

	static_assert(TACHO_COUNT(values) == TACHO_COUNT(sort_keys), "one for each key");
	return values[key % TACHO_COUNT(values)];
}

static int by_keys(const void *left, const void *right, void *keys)
{
	const struct tacho_latency_row *a = left, *b = right;

	for (const char *list = keys; *list; list = other_keys(list)) {
		const size_t key = first_key(list);

		if (key_value(a, key) != key_value(b, key))
			return TACHO_CMP(key_value(b, key), key_value(a, key));
	}
	return TACHO_CMP(a->thread->index, b->thread->index);
}

static void add_time(struct tacho_text *out, const char *label, uint64_t time_ns)
{
	tacho_text_printf(out, " | max %s: %5" PRIu64 ".%06" PRIu64 " s", label,
			  time_ns / TACHO_NS_PER_S, time_ns % TACHO_NS_PER_S / 1000);
}

static void add_row(struct tacho_text *out, const struct tacho_latency_row *row)
{
	char task[2 * TACHO_COMM_BUFFER + 16];

	if (row->threads > 1)
		snprintf(task, sizeof(task), "%s:(%zu) ", row->thread->name, row->threads);
	else
		snprintf(task, sizeof(task), "%s:%d ", row->thread->name, row->thread->tid);
	tacho_text_add(out, "  ");
	cli_add_padded_name(out, task, -TASK_WIDTH);
	tacho_text_printf(out, "|%11.3f ms |%9" PRIu64 " | avg:%8.3f ms | max:%8.3f ms",
			  ms(row->runtime_ns), row->delays.spread.count,
			  ms(tacho_span_totals_mean_ns(&row->delays)),
			  ms(tacho_span_totals_max_ns(&row->delays)));
	add_time(out, "start", row->delays.longest.start_ns);
	add_time(out, "end", row->delays.longest.end_ns);
	tacho_text_char(out, '\n');
}

static void add_rule(struct tacho_text *out, int width)
{
	tacho_text_char(out, ' ');
	tacho_text_repeat(out, '-', width);
	tacho_text_char(out, '\n');
}

struct tacho_error *sched_latency(struct sched_settings *settings, struct tacho_stream *stream,
				  struct tacho_text *out)
{
	TACHO_AUTOFREE struct tacho_latency_rows rows = { 0 };
	uint64_t runtime_ns = 0, switches = 0;

	TACHO_TRY(tacho_run_queues_run(&settings->queues, stream));
	TACHO_TRY(tacho_run_queues_latencies(&settings->queues, !settings->by_thread, &rows));
	tacho_vec_sort_with(&rows, by_keys,
			    (void *)(settings->sort ? settings->sort : "avg,max,switch,runtime"));
	tacho_text_char(out, '\n');
	add_rule(out, 139);
	tacho_text_add(
		out, "  Task                  |   Runtime ms  | Switches | Avg delay ms    "
		     "| Max delay ms    | Max delay start           | Max delay end          |\n");
	add_rule(out, 139);
	tacho_vec_each(row, &rows) {
		add_row(out, row);
		runtime_ns += row->runtime_ns;
		switches += row->delays.spread.count;
	}
	add_rule(out, 113);
	tacho_text_printf(out, "  %-*s|%11.3f ms |%9" PRIu64 " |\n", TASK_WIDTH,
			  "TOTAL:", ms(runtime_ns), switches);
	add_rule(out, 51);
	tacho_text_char(out, '\n');
	return NULL;
}

static const struct cli_option options[] = {
	{ 's', "sort", CLI_CALL, SCHED_AT(sort), "avg|max|switch|runtime|pid",
	  "order the rows by a list of these (default: avg,max,switch,runtime)", .call = set_sort },
	{ 'p', "pids", CLI_FLAG, SCHED_AT(by_thread),
	  .help = "a row for each thread, not for each name" },
	{ 'C', "CPU", CLI_CALL, SCHED_AT(queues.opts.cpus), "LIST",
	  "only the waits for these CPUs, and the time on them", .call = cli_add_ids },
	{ 0 },
};

const struct cli_command sched_latency_command = {
	.name = "sched latency",
	.summary = "sum up each thread's waits for a CPU",
	.usage = "[OPTIONS]",
	.details = "A delay lasts from a thread's wake-up or preemption until it next runs.\n",
	.examples = "  tacho sched latency -p -s max\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 },
					      { NULL, cli_preset_input_options, SCHED_AT(input) },
					      { 0 } },
};

#include "run/json.h"

#include "base/json.h"
#include "profile/stack_table.h"
#include "run/causes.h"

static void add_rows(struct tacho_json *json, const char *key, const struct run_list *list)
{
	tacho_json_open(json, key, '[');
	tacho_vec_each(row, list) {
		tacho_json_open(json, NULL, '{');
		tacho_json_string(json, "name", row->name);
		tacho_json_string(json, "detail", row->detail + strspn(row->detail, " "));
		tacho_text_printf(tacho_json_value(json, "share"), "%.6f", row->share);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
}

static void add_causes(struct tacho_json *json, const char *key, const struct tacho_causes *causes)
{
	static const char *const kinds[] = {
		[TACHO_RESOURCE_FILE] = "file",	    [TACHO_RESOURCE_PIPE] = "pipe",
		[TACHO_RESOURCE_SOCKET] = "socket", [TACHO_RESOURCE_CHILD] = "child",
		[TACHO_RESOURCE_LOCK] = "lock",
	};
	TACHO_LOCAL(tacho_text) words = { 0 };

	tacho_json_open(json, key, '[');
	tacho_vec_each(cause, causes) {
		words.length = 0;
		run_cause_text(cause, &words);
		tacho_json_open(json, NULL, '{');
		tacho_json_unsigned(json, "ns", cause->ns);
		tacho_json_unsigned(json, "threads", cause->threads);
		tacho_json_string(json, "state", tacho_state_name(cause->state));
		tacho_json_string(json, "function", cause->function);
		tacho_json_string(json, "comm", cause->command);
		tacho_json_string(json, "callee", cause->callee);
		tacho_json_string(json, "syscall", cause->syscall);
		tacho_json_string(json, "resource_kind", kinds[cause->resource_kind]);
		tacho_json_string(json, "resource", cause->resource);
		tacho_json_string(json, "waker", cause->waker);
		tacho_json_string(json, "text", tacho_text_string(&words));
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
	json->text->failed |= words.failed;
}

static void add_elapsed(struct tacho_json *json, const struct tacho_elapsed *elapsed)
{
	tacho_json_unsigned(json, "threads", elapsed->threads);
	tacho_json_open(json, "ns_by_parallelism", '[');
	tacho_vec_each(ns, &elapsed->ns_by_level)
		tacho_json_unsigned(json, NULL, *ns);
	tacho_json_close(json, "]");
	if (elapsed->has_path) {
		tacho_json_open(json, "critical_path", '{');
		tacho_json_unsigned(json, "ns", elapsed->ns);
		tacho_json_open(json, "ns_by_state", '{');
		for (unsigned state = 0; state < TACHO_THREAD_STATES; state++)
			tacho_json_unsigned(json, tacho_state_name(state),
					    elapsed->ns_by_state[state]);
		tacho_json_close(json, "}");
		add_causes(json, "causes", &elapsed->path);
		tacho_json_close(json, "}");
	}
	add_causes(json, "waits", &elapsed->waits);
}

void run_summary_json(const struct run_summary *summary, struct tacho_text *out)
{
	struct tacho_json json = { .text = out };

	tacho_json_open(&json, NULL, '{');
	tacho_json_string(&json, "type", "run");
	tacho_json_string(&json, "ending", summary->ending);
	tacho_json_unsigned(&json, "elapsed_ns", summary->elapsed_ns);
	if (summary->totals.known[RUN_CPU_NS])
		tacho_json_unsigned(&json, "cpu_ns", summary->totals.counts[RUN_CPU_NS]);
	if (summary->elapsed->threads)
		add_elapsed(&json, summary->elapsed);
	add_rows(&json, "functions", &summary->rows->functions);
	add_rows(&json, "own_functions", &summary->rows->own_functions);
	add_rows(&json, "lines", &summary->rows->lines);
	add_rows(&json, "path", &summary->rows->path);
	tacho_json_string(&json, "recording", summary->recording);
	tacho_json_string(&json, "page", summary->page);
	tacho_json_end_line(&json);
}

/* The page: web/page.html around a profile. web/profile.js reads what is written here. */
#include "export/excerpts.h"
#include "export/export.h"
#include "export/packed.h"
#include "export/spelling.h"
#include "export/web.h"
#include "profile/clock_time.h"
#include "profile/wall_time.h"
#include "report/diff/diff.h"

/* Of a comparison's frames, no more than about this many are seen, and so judged, together. */
#define MOST_FRAMES_SEEN 2000

static void open_section(struct tacho_json *json, const char *key)
{
	tacho_json_break(json);
	tacho_json_open(json, key, '[');
}

static bool has_stacks(const struct tacho_profile *profile, uint32_t event)
{
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry_key *key = &tacho_profile_entry(profile, id)->key;

		if (key->event == event && key->stack)
			return true;
	}
	return false;
}

static void add_noise_rule(const char *key, struct tacho_noise noise, struct tacho_json *json)
{
	tacho_json_open(json, key, '{');
	tacho_text_printf(tacho_json_value(json, "deviations"), "%.17g", noise.deviations);
	tacho_text_printf(tacho_json_value(json, "runDeviation"), "%g", noise.run_deviation);
	tacho_text_printf(tacho_json_value(json, "leastSamplingShare"), "%g",
			  TACHO_LEAST_SAMPLING_SHARE);
	tacho_json_open(json, "sides", '[');
	for (size_t side = 0; side < TACHO_COUNT(noise.sides); side++) {
		tacho_json_open(json, NULL, '{');
		tacho_text_printf(tacho_json_value(json, "whole"), "%.17g",
				  noise.sides[side].whole);
		tacho_text_printf(tacho_json_value(json, "period"), "%.17g",
				  noise.sides[side].period);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]}");
}

static void add_noise(const struct tacho_difference *difference,
		      const struct tacho_stack_table *stack_table, uint32_t event,
		      struct tacho_json *json)
{
	const size_t frames = TACHO_MIN(stack_table->nodes.count, MOST_FRAMES_SEEN);

	tacho_json_open(json, "noise", '{');
	add_noise_rule("total", tacho_noise_of_total(difference->profile, event, 1), json);
	add_noise_rule("rows", difference->row_noise[event][1], json);
	add_noise_rule("frames", tacho_noise_of_parts(difference->profile, event, 1, frames), json);
	tacho_json_close(json, "}");
}

/* The page offers no event that has 0 samples: in a comparison, none that an input lacks. */
static struct tacho_error *add_events(const struct tacho_profile *profile,
				      const struct tacho_difference *difference,
				      const struct tacho_stack_table *stack_table,
				      struct tacho_json *json)
{
	bool has_any = !difference;

	open_section(json, "events");
	for (uint32_t id = 0; id < stack_table->events.count; id++) {
		const struct tacho_stack_table_event *event = &stack_table->events.items[id];
		struct tacho_total total = event->totals[0];

		tacho_total_add(&total, event->totals[1]);
		if (difference && (!tacho_profile_total(profile, id, 0).count ||
				   !tacho_profile_total(profile, id, 1).count))
			total = (struct tacho_total){ 0 };
		has_any |= total.count != 0;
		tacho_json_open(json, NULL, '{');
		tacho_json_string(json, "name", event->of->name);
		tacho_json_bool(json, "nanoseconds", event->of->nanoseconds);
		tacho_json_unsigned(json, "weight", total.period);
		tacho_json_unsigned(json, "samples", total.count);
		tacho_json_bool(json, "sampled", event->of->recorded);
		tacho_json_bool(json, "hasStacks", has_stacks(profile, id));
		if (difference && total.count)
			add_noise(difference, stack_table, id, json);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
	return has_any ? NULL
		       : tacho_error_new(TACHO_ERR_INVALID,
					 "record both with the same -e, or use fewer filters",
					 "no event has samples in both profiles");
}

static struct tacho_error *add_start(const struct tacho_profile *profile, struct tacho_json *json)
{
	TACHO_LOCAL(tacho_text) start = { 0 };
	struct tacho_span span;

	TACHO_TRY(tacho_profile_wall_span(profile, &span));
	if (span.start_ns)
		tacho_text_clock_time(&start, span.start_ns);
	tacho_json_string(json, "started", tacho_text_string(&start));
	return tacho_text_check(&start);
}

static void add_inputs(const struct tacho_profile *profile, struct tacho_json *json)
{
	open_section(json, "inputs");
	tacho_vec_each(input, &profile->inputs)
		tacho_json_string(json, NULL, input->name);
	tacho_json_close(json, "]");
}

/* A process's main thread names it, and may have no samples. */
static void add_thread(const struct tacho_track *track, struct tacho_json *json)
{
	const struct tacho_machines *machines = track->input->stream->machines;
	const uint32_t comm = tacho_machines_last_comm(machines, track->pid);
	char buffer[TACHO_COMM_BUFFER];

	tacho_json_signed(json, "pid", track->pid);
	tacho_json_signed(json, "tid", track->tid);
	tacho_json_string(json, "name", track->name);
	tacho_json_string(json, "process", tacho_machines_comm(machines, comm, buffer));
}

static void add_tracks(const struct tacho_profile *profile,
		       const struct tacho_stack_table *stack_table, struct tacho_json *json)
{
	open_section(json, "tracks");
	tacho_vec_each(track, &stack_table->tracks) {
		tacho_json_open(json, NULL, '{');
		tacho_json_unsigned(json, "event", track->event);
		tacho_json_unsigned(json, "count", track->count);
		tacho_json_unsigned(json, "input",
				    track->input ? (uint64_t)(track->input - profile->inputs.items)
						 : track->side);
		if (track->input && track->input->stream)
			add_thread(track, json);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
}

/* A thread's first track; with a tid of -1, the first of its input. */
struct thread_track {
	uint32_t input;
	int32_t tid;
	const struct tacho_track *track;
};

static const struct tacho_track *track_of(const struct tacho_table *threads, uint32_t input,
					  int32_t tid)
{
	const struct thread_track *thread =
		tacho_table_find(threads, &(struct thread_track){ input, tid, NULL });

	return thread ? thread->track : NULL;
}

static bool index_threads(const struct tacho_profile *profile,
			  const struct tacho_stack_table *stack_table, struct tacho_table *out)
{
	tacho_vec_each(track, &stack_table->tracks) {
		const int32_t tids[] = { track->tid, -1 };

		for (size_t i = 0; i < TACHO_COUNT(tids); i++) {
			struct thread_track key = {
				(uint32_t)(track->input - profile->inputs.items), tids[i], NULL
			};
			struct thread_track *thread = tacho_table_get(out, &key);

			if (!thread)
				return false;
			thread->track = thread->track ? thread->track : track;
		}
	}
	return true;
}

/*
 * Each is [end, length, track or -1, function or system call], and a sleep also has [resource,
 * waker's track or -1, waker's name].
 */
static struct tacho_error *add_spans(const struct tacho_profile *profile,
				     const struct tacho_stack_table *stack_table,
				     struct tacho_json *json)
{
	TACHO_LOCAL(tacho_table) threads = TACHO_TABLE(uint64_t, struct thread_track);
	const struct tacho_timed_spans *spans = &profile->spans;
	const struct tacho_track *tracks = stack_table->tracks.items;

	if (profile->spans.list.count && !index_threads(profile, stack_table, &threads))
		return tacho_error_no_memory();
	open_section(json, "spans");
	tacho_vec_each(span, &profile->spans.list) {
		const struct tacho_track *first = track_of(&threads, span->input, -1);
		const struct tacho_track *own = track_of(&threads, span->input, span->tid);
		const struct tacho_track *waker =
			span->waker_tid > 0 ? track_of(&threads, span->input, span->waker_tid)
					    : NULL;

		if (!first || span->span.end_ns < first->origin_ns ||
		    (!own && (!span->is_call || tacho_filter_has_lists(&profile->opts.filter))))
			continue;
		tacho_json_open(json, NULL, '[');
		tacho_json_unsigned(json, NULL, span->span.end_ns - first->origin_ns);
		tacho_json_unsigned(json, NULL, tacho_timed_span_length(span));
		tacho_json_signed(json, NULL, own ? own - tracks : -1);
		tacho_json_string(json, NULL,
				  tacho_timed_span_name(spans, span, TACHO_SPAN_CALLEE));
		if (!span->is_call) {
			tacho_json_string(json, NULL,
					  tacho_timed_span_name(spans, span, TACHO_SPAN_RESOURCE));
			tacho_json_signed(json, NULL, waker ? waker - tracks : -1);
			tacho_json_string(json, NULL,
					  tacho_timed_span_name(spans, span, TACHO_SPAN_WAKER));
		}
		tacho_json_close(json, "]");
	}
	tacho_json_close(json, "]");
	return NULL;
}

static void add_warnings(const struct tacho_profile *profile, struct tacho_json *json)
{
	open_section(json, "warnings");
	tacho_vec_each(warning, &profile->diagnostics.list) {
		tacho_json_open(json, NULL, '{');
		tacho_json_warning(json, *warning);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
}

/* Each is [name, short name or "", image or a runtime's source file, kind], and 1 if it is a wait's
 * label. */
static void add_functions(const struct tacho_stack_table *stack_table, struct tacho_json *json)
{
	TACHO_LOCAL(tacho_text) brief = { 0 };

	open_section(json, "functions");
	tacho_vec_each(site, &stack_table->sites) {
		if (site != stack_table->sites.items && site->function == site[-1].function)
			continue;
		brief.length = 0;
		if (site->kind < TACHO_SITE_MARK)
			tacho_text_short_name(&brief, site->name);
		tacho_json_break(json);
		tacho_json_open(json, NULL, '[');
		tacho_json_string(json, NULL, site->name);
		tacho_json_string(json, NULL,
				  brief.length == strlen(site->name) ? ""
								     : tacho_text_string(&brief));
		tacho_json_string(json, NULL,
				  site->start && site->file ? basename(site->file)
				  : site->module	    ? site->module->name
							    : "");
		tacho_json_unsigned(json, NULL, site->kind);
		if (site->is_label)
			tacho_json_unsigned(json, NULL, 1);
		tacho_json_close(json, "]");
	}
	tacho_json_close(json, "]");
	json->text->failed |= brief.failed;
}

/* `difference` is NULL unless it is the page of a comparison. */
static struct tacho_error *write_page(const struct tacho_profile *profile,
				      const struct tacho_difference *difference,
				      const struct tacho_export_opts *opts, struct tacho_sink *sink)
{
	/* Two runs have neither their threads nor their times in common. */
	const struct tacho_stack_table_opts wanted = { .granularity = TACHO_GRANULARITY_LINE,
						       .event = opts->event,
						       .comm_roots = !difference,
						       .by_thread = !difference,
						       .by_state = true,
						       .by_inlining = true,
						       .without_samples = true,
						       .by_side = difference != NULL,
						       .with_owners = profile->opts.needs &
								      TACHO_NEED_INLINE };
	TACHO_LOCAL(tacho_stack_table) stack_table = { 0 };
	TACHO_SCOPED(tacho_stack_steps) steps = NULL;
	TACHO_LOCAL(tacho_excerpts) excerpts = { 0 };
	TACHO_LOCAL(tacho_text) title = { 0 };
	struct tacho_text *out = &sink->text;
	struct tacho_json json = { .text = out };

	tacho_text_add(&title, opts->title);
	tacho_stack_filter_describe(&profile->opts.stack_filter, &title);
	TACHO_TRY(tacho_text_check(&title));
	TACHO_TRY(tacho_stack_table_init(&stack_table, profile, &wanted));
	TACHO_TRY(tacho_stack_steps_new(&stack_table, profile, &wanted, TACHO_PAGE_STEPS, &steps));
	TACHO_TRY(tacho_excerpts_init(&excerpts, profile, &stack_table, wanted.by_side));
	tacho_text_add(out, tacho_web_page_head);
	tacho_text_xml(out, tacho_text_string(&title));
	tacho_text_add(out, tacho_web_page_body);
	tacho_json_open(&json, NULL, '{');
	tacho_json_string(&json, "title", tacho_text_string(&title));
	tacho_json_unsigned(&json, "stepNs", stack_table.quantum_ns);
	tacho_json_bool(&json, "compares", wanted.by_side);
	tacho_json_bool(&json, "ownOnly", profile->opts.stack_filter.own_code);
	if (!difference)
		TACHO_TRY(add_start(profile, &json));
	add_inputs(profile, &json);
	TACHO_TRY(add_events(profile, difference, &stack_table, &json));
	TACHO_TRY(add_spans(profile, &stack_table, &json));
	add_warnings(profile, &json);
	add_functions(&stack_table, &json);
	open_section(&json, "files");
	if (tacho_excerpts_add_json(&excerpts, opts->no_source ? NULL : &opts->sources, &json))
		TACHO_TRY(tacho_sink_make_private(sink));
	tacho_json_close(&json, "]");
	tacho_json_break(&json);
	tacho_text_char(tacho_json_value(&json, "packed"), '"');
	TACHO_TRY(tacho_page_pack(&stack_table, steps, &excerpts, sink));
	tacho_text_char(out, '"');
	add_tracks(profile, &stack_table, &json);
	tacho_json_close(&json, "}");
	tacho_text_add(out, tacho_web_page_tail);
	return NULL;
}

static struct tacho_error *write_html(const struct tacho_profile *profile,
				      const struct tacho_export_opts *opts, struct tacho_sink *sink)
{
	return write_page(profile, NULL, opts, sink);
}

struct tacho_error *tacho_export_diff_page(const struct tacho_difference *difference,
					   const struct tacho_export_opts *opts, const char *path)
{
	const struct tacho_profile *profile = difference->profile;
	TACHO_LOCAL(tacho_sink) sink = { 0 };
	TACHO_LOCAL(tacho_text) title = { 0 };
	struct tacho_export_opts full = *opts;

	assert(profile->inputs.count == 2 && !profile->spans.list.count);
	tacho_text_printf(&title, "%s → %s", profile->inputs.items[0].name,
			  profile->inputs.items[1].name);
	TACHO_TRY(tacho_text_check(&title));
	full.title = opts->title ? opts->title : tacho_text_string(&title);
	TACHO_TRY(tacho_sink_init(&sink, profile, path, tacho_export_path_is_gzip(path)));
	TACHO_TRY(write_page(profile, difference, &full, &sink));
	return tacho_sink_commit(&sink);
}

const struct tacho_export_format tacho_export_html = {
	.name = "html",
	.summary = "one page: flame graph, functions, timeline and source lines",
	.extensions = { ".html", ".htm" },
	.needs = (TACHO_PAGE_NEEDS | TACHO_NEED_TIMELINES) & ~(unsigned)TACHO_NEED_INLINE,
	.quantum_ns = TACHO_PAGE_QUANTUM_NS,
	.time_steps = TACHO_PAGE_STEPS / 5,
	.takes = TACHO_TAKES_TITLE | TACHO_TAKES_SOURCE,
	.write = write_html,
};

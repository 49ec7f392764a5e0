/* perf.data, archives and folded text. */
#include "analysis/critical_path.h"
#include "analysis/spans/locks.h"
#include "analysis/spans/run_queues.h"
#include "analysis/spans/system_calls.h"
#include "format/describe.h"
#include "format/folded.h"
#include "format/syscall_text.h"
#include "fuzz.h"
#include "profile/folded.h"
#include "report/columns/column.h"
#include "stream/resolver.h"

static struct tacho_stream *open_stream(const struct fuzz_file *file)
{
	const struct tacho_stream_opts opts = { .size = sizeof(opts), .jobs = 1 };
	struct tacho_stream *stream = NULL;

	lseek(file->fd, 0, SEEK_SET);
	if (fuzz_ok(tacho_stream_open_fd(file->fd, "the input", &opts, &stream)))
		stream->batch_bytes = 1024;
	return stream;
}

static struct tacho_error *on_sample(void *stream, const struct tacho_sample *sample,
				     const struct tacho_recorded_event *event,
				     const struct tacho_machine *machine)
{
	const struct tacho_stack *stack;

	(void)stream;
	(void)machine;
	fuzz_read(tacho_recorded_event_name(event));
	fuzz_read(tacho_sample_thread(sample)->name);
	TACHO_TRY(tacho_sample_stack(sample, TACHO_FRAMES_INLINE | TACHO_FRAMES_LINES, &stack));
	for (size_t i = 0; i < stack->depth; i++)
		fuzz_read(stack->frames[i]->symbol);
	return NULL;
}

static struct tacho_error *on_other(void *stream, const struct tacho_record *record,
				    const struct tacho_machine *machine)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	(void)record;
	(void)machine;
	tacho_describe_record(&text, ((struct tacho_stream *)stream)->resolver->decoder);
	return NULL;
}

static void read_in_order(const struct fuzz_file *file)
{
	const struct tacho_tool tool = {
		.size = sizeof(tool), .ordered_events = true, .sample = on_sample, .other = on_other
	};
	TACHO_SCOPED(tacho_stream) stream = open_stream(file);

	if (stream)
		fuzz_ok(tacho_stream_run(stream, &tool, stream));
}

static struct tacho_profile *new_profile(void)
{
	const struct tacho_profile_opts opts = {
		.needs = TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_SYMBOL | TACHO_NEED_STACK,
		.with_guests = true,
	};
	struct tacho_profile *profile = NULL;

	if (!fuzz_ok(tacho_profile_new(&opts, &profile)))
		abort();
	return profile;
}

static void read_as_profile(const struct fuzz_file *file)
{
	TACHO_SCOPED(tacho_profile) profile = new_profile();
	struct tacho_stream *stream = open_stream(file);

	if (stream && fuzz_ok(tacho_profile_read(profile, stream)))
		tacho_profile_diagnose(profile);
}

static void read_as_schedule(const struct fuzz_file *file)
{
	struct tacho_profile_opts opts = { .needs = TACHO_NEED_THREAD | TACHO_NEED_PARALLELISM,
					   .slots = { tacho_latency_columns[1].slot },
					   .slot_count = 1 };
	TACHO_SCOPED(tacho_profile) profile = NULL;
	struct tacho_stream *stream = open_stream(file);

	if (!stream)
		return;
	if (tacho_recording_has_spans(&stream->recording))
		tacho_selection_add(&opts.filter.selection, tacho_critical_path_selector());
	if (!fuzz_ok(tacho_profile_new(&opts, &profile)))
		abort();
	fuzz_ok(tacho_profile_read(profile, stream));
}

static void read_as_waits(const struct fuzz_file *file)
{
	const struct tacho_profile_opts opts = {
		.needs = TACHO_NEED_SYMBOL | TACHO_NEED_STACK,
		.slots = { tacho_wait_columns[0].slot, tacho_wait_columns[1].slot,
			   tacho_wait_columns[2].slot },
		.slot_count = 3,
		.wakers = true,
	};
	TACHO_SCOPED(tacho_profile) profile = NULL;

	if (!fuzz_ok(tacho_profile_new(&opts, &profile)))
		abort();

	struct tacho_stream *stream = open_stream(file);
	if (stream && fuzz_ok(tacho_profile_read(profile, stream)))
		tacho_profile_diagnose(profile);
}

FUZZ_TARGET(recording)
{
	TACHO_LOCAL(fuzz_file) file = fuzz_file_of(data, size);

	read_in_order(&file);
	read_as_profile(&file);
	read_as_schedule(&file);
	read_as_waits(&file);
}

static struct tacho_error *on_call(void *unused, const struct tacho_system_call *call)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	(void)unused;
	tacho_syscall_add_arguments(&text, &call->type->arguments, call->values, call->paths);
	tacho_syscall_add_result(&text, &call->type->arguments, call->result);
	return NULL;
}

FUZZ_TARGET(spans)
{
	TACHO_LOCAL(fuzz_file) file = fuzz_file_of(data, size);
	TACHO_LOCAL(tacho_system_calls)
	calls = { .opts = { .totals = TACHO_TOTALS_BY_THREAD, .show = on_call } };
	TACHO_LOCAL(tacho_run_queues) queues = { 0 };
	TACHO_LOCAL(tacho_locks) locks = { .opts.max_stack = 8 };

	for (int kind = 0; kind < 3; kind++) {
		TACHO_SCOPED(tacho_stream) stream = open_stream(&file);

		if (stream)
			fuzz_ok(kind == 0   ? tacho_system_calls_run(&calls, stream)
				: kind == 1 ? tacho_run_queues_run(&queues, stream)
					    : tacho_locks_run(&locks, stream));
	}
}

FUZZ_TARGET(archive)
{
	TACHO_LOCAL(fuzz_file) file = fuzz_file_of(data, size);

	read_in_order(&file);
}

FUZZ_TARGET(folded)
{
	TACHO_LOCAL(fuzz_file) file = fuzz_file_of(data, size);
	TACHO_SCOPED(tacho_profile) profile = new_profile();
	TACHO_SCOPED(tacho_input) input = NULL;

	tacho_folded_is_likely((const char *)data, size, size % 2);
	if (fuzz_ok(tacho_input_open_fd(file.fd, "the input", &input)) &&
	    input->format == TACHO_INPUT_TEXT &&
	    fuzz_ok(tacho_profile_read_folded(profile, input))) {
		tacho_profile_diagnose(profile);
		fuzz_ok(tacho_profile_show_own_code(profile, true, &profile->diagnostics));
	}
}

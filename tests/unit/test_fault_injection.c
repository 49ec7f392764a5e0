/* The public API on damaged recordings, and when memory runs out at each allocation in turn. */
#include <errno.h>
#include <stdatomic.h>

#include <tacho/tacho.h>

#include "base/file.h"
#include "support/synthetic.h"

#define FIXTURE(name) TACHO_SOURCE_DIR "/tests/fixtures/0.1/" name
#define MAX_BYTES_AT_ONCE ((size_t)256 << 20)
#define MAX_SECONDS 120

/* The linker sends the library's allocations here, which leaves no way to pass a context. */
static atomic_long allocations_left = -1; // NOLINT(*-non-const-global-variables)

static bool refuses(size_t count, size_t size)
{
	if (size && count > MAX_BYTES_AT_ONCE / size)
		fail_msg("%zu times %zu bytes, for a tiny recording", count, size);
	if (allocations_left-- != 0)
		return false;
	errno = ENOMEM;
	return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses)
#define WRAP(name, parameters, arguments, count, size)                                             \
	void *__real_##name parameters, *__wrap_##name parameters;                                 \
	void *__wrap_##name parameters                                                             \
	{                                                                                          \
		return refuses(count, size) ? NULL : __real_##name arguments;                      \
	}

WRAP(malloc, (size_t size), (size), 1, size)
WRAP(calloc, (size_t count, size_t size), (count, size), count, size)
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size), count, size)
WRAP(strdup, (const char *text), (text), 1, 1)
WRAP(strndup, (const char *text, size_t size), (text, size), 1, 1)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses)

/* What a job came to: a hash of its result, and whether it gave a warning. */
struct outcome {
	uint64_t hash;
	bool warned;
};

typedef struct tacho_error *job(const void *input, struct outcome *out);

static void fail_each_allocation(job *run, const void *input)
{
	struct outcome expected = { 0 };

	assert_ok(run(input, &expected));
	assert_false(expected.warned);
	for (long allowed = 0;; allowed++) {
		struct outcome outcome = { 0 };

		allocations_left = allowed;

		TACHO_SCOPED(tacho_error) err = run(input, &outcome);
		if (atomic_exchange(&allocations_left, -1) >= 0) {
			assert_true(!err && allowed > 1);
			return;
		}
		if (err ? tacho_error_code(err) != TACHO_ERR_NO_MEMORY
			: outcome.hash != expected.hash && !outcome.warned)
			fail_msg("allocation %ld: %s", allowed,
				 err ? tacho_error_cause(err)
				     : "a wrong result, without a warning");
	}
}

static struct tacho_error *report_on(struct tacho_stream *stream, struct outcome *out)
{
	const struct tacho_report_opts opts = { .size = sizeof(opts),
						.sort = "pid,dso,function,srcline",
						.flags = TACHO_REPORT_CHILDREN };
	struct tacho_report *report = NULL;
	struct tacho_error *err = tacho_report_build(stream, &opts, &report);
	const char *text;

	for (size_t i = 0; !err && tacho_report_event(report, i); i++) {
		err = tacho_report_text(report, i, &text);
		out->hash ^= err ? 0 : tacho_hash_bytes(text, strlen(text));
	}
	out->warned = report && tacho_report_warning(report, 0);
	tacho_report_free(report);
	return err;
}

static struct tacho_error *open_path(const char *path, struct tacho_stream **out)
{
	const struct tacho_stream_opts opts = { sizeof(opts), .jobs = 1,
						.flags = TACHO_STREAM_FORCE };

	return tacho_stream_open(path, &opts, out);
}

static struct tacho_error *report_job(const void *path, struct outcome *out)
{
	struct tacho_stream *stream;

	TACHO_TRY(open_path(path, &stream));
	return report_on(stream, out);
}

static struct tacho_error *hash_stack(void *state, const struct tacho_sample *sample,
				      const struct tacho_recorded_event *event,
				      const struct tacho_machine *machine)
{
	struct outcome *out = state;
	const struct tacho_stack *stack;

	(void)event;
	(void)machine;
	TACHO_TRY(tacho_sample_stack(sample, TACHO_FRAMES_INLINE | TACHO_FRAMES_LINES, &stack));
	out->warned |= stack->end != TACHO_STACK_WHOLE;
	for (size_t i = 0; i < stack->depth; i++)
		out->hash = tacho_hash_mix(out->hash,
					   stack->frames[i]->line * 2 + !stack->frames[i]->symbol);
	return NULL;
}

static struct tacho_error *tool_job(const void *path, struct outcome *out)
{
	const struct tacho_tool tool = { sizeof(tool), .ordered_events = true,
					 .sample = hash_stack };
	TACHO_SCOPED(tacho_stream) stream = NULL;

	TACHO_TRY(open_path(path, &stream));
	TACHO_TRY(tacho_stream_run(stream, &tool, out));
	out->warned |= tacho_stream_warning(stream, 0) != NULL;
	return NULL;
}

static struct tacho_error *count_job(const void *events, struct outcome *out)
{
	struct tacho_counter_set *set;

	TACHO_TRY(tacho_counter_set_open(events, NULL, &set));
	out->hash = tacho_counter_set_size(set);
	tacho_counter_set_close(set);
	return NULL;
}

TEST(reports_survive_without_memory)
{
	fail_each_allocation(report_job, FIXTURE("archive.tar.zst"));
}

TEST(tools_survive_without_memory)
{
	fail_each_allocation(tool_job, FIXTURE("archive.tar.zst"));
}

TEST(parsing_and_counting_survive_without_memory)
{
	static const char events[] = "{task-clock,software/config=2,name=faults/}:u,cpu-clock:u";
	TACHO_SCOPED(tacho_error) err = count_job(events, &(struct outcome){ 0 });

	if (err) {
		print_message("skipped: %s\n", tacho_error_cause(err));
		assert_null(getenv("TACHO_NO_SKIPS"));
		skip();
	}
	fail_each_allocation(count_job, events);
}

static void survive(const unsigned char *bytes, size_t size, bool piped)
{
	struct tacho_stream *stream;
	TACHO_SCOPED(tacho_error) err = open_bytes(bytes, size, piped, &stream);

	if (!err)
		err = report_on(stream, &(struct outcome){ 0 });
	assert_true(!err || *tacho_error_cause(err));
}

TEST(every_cut_and_many_changes_are_survived)
{
	static const char *const paths[] = { FIXTURE("compressed.data"), FIXTURE("piped.data") };
	uint64_t seed = 1;

	alarm(MAX_SECONDS);
	for (size_t i = 0; i < TACHO_COUNT(paths); i++) {
		TACHO_LOCAL(tacho_text) file = { 0 };

		assert_ok(tacho_file_read(paths[i], &file));
		require(file.length);

		unsigned char *bytes = (unsigned char *)file.bytes;
		for (size_t size = 0; size < file.length; size++)
			survive(bytes, size, size % 16 == 0);
		for (int round = 0; round < 1500; round++) {
			const size_t at = next_random(&seed) % file.length;
			const unsigned char was = bytes[at];

			bytes[at] = (unsigned char)next_random(&seed);
			survive(bytes, file.length, false);
			bytes[at] = was;
		}
	}
	alarm(0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reports_survive_without_memory),
		cmocka_unit_test(tools_survive_without_memory),
		cmocka_unit_test(parsing_and_counting_survive_without_memory),
		cmocka_unit_test(every_cut_and_many_changes_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "session/push/push.h"

#include <tacho/warning.h>

#include "export/otlp/otlp.h"
#include "session/session.h"

/* Past so many different warnings, more would only be noise, and a leak. */
#define MAX_WARNINGS 200

struct push_run {
	const struct tacho_push_opts *opts;
	struct tacho_profile *profile;
	uint64_t since_ns; /* by the wall clock */
	struct tacho_strings told;
};

static void push_run_fini(struct push_run *run)
{
	tacho_profile_free(run->profile);
	tacho_strings_fini(&run->told);
}

static void opened(void *context, struct tacho_live *live)
{
	const struct push_run *run = context;

	run->opts->opened(run->opts->context, live);
}

static struct tacho_error *make_profile(void *context, const struct tacho_recording *recording,
					struct tacho_profile **out)
{
	const struct tacho_profile_opts opts = {
		.needs = tacho_export_otlp.needs | TACHO_NEED_INLINE, .merge_hybrid = true
	};
	struct push_run *run = context;

	(void)recording;
	run->since_ns = tacho_clock_read_ns(CLOCK_REALTIME);
	TACHO_TRY(tacho_profile_new(&opts, &run->profile));
	*out = run->profile;
	return NULL;
}

/* Each interval's figures differ, so a warning is known by its kind and its subject. */
static void tell_news(struct push_run *run)
{
	TACHO_LOCAL(tacho_text) key = { 0 };

	tacho_vec_each(warning, &run->profile->diagnostics.list) {
		const char *subject = tacho_warning_subject(*warning);
		const size_t known = run->told.list.count;

		key.length = 0;
		tacho_text_printf(&key, "%d %s", tacho_warning_kind(*warning),
				  subject ? subject : "");
		if (known < MAX_WARNINGS &&
		    tacho_strings_add(&run->told, tacho_text_string(&key), key.length) == known)
			run->opts->warn(run->opts->context, *warning);
	}

	TACHO_LOCAL(tacho_diagnostics) troubles = { 0 };
	tacho_sender_take_warnings(run->opts->sender, &troubles);
	tacho_vec_each(warning, &troubles.list)
		run->opts->warn(run->opts->context, *warning);
}

static struct tacho_error *refresh(void *context, bool has_news)
{
	struct push_run *run = context;
	const uint64_t now_ns = tacho_clock_read_ns(CLOCK_REALTIME);
	const struct tacho_span wall = { TACHO_MIN(run->since_ns, now_ns), now_ns };
	TACHO_LOCAL(tacho_text) request = { 0 };

	(void)has_news;
	run->since_ns = now_ns;
	tell_news(run);
	if (!run->profile->entries.count)
		return NULL;
	TACHO_TRY(tacho_otlp_encode(run->profile, NULL, wall, &request));
	return tacho_sender_add(run->opts->sender, &request);
}

struct tacho_error *tacho_push_run(const struct tacho_push_opts *opts,
				   struct tacho_recorder_outcome *out)
{
	TACHO_LOCAL(push_run) run = { .opts = opts };
	struct tacho_session_status status = { .zero = true };

	return tacho_session_run(
		&(struct tacho_session_opts){
			.recorder = opts->recorder,
			.beside_output = true,
			.opened = opened,
			.stream = { .size = sizeof(struct tacho_stream_opts), .jobs = 1 },
			.first_interval_ns = opts->interval_ns,
			.interval_ns = opts->interval_ns,
			.status = &status,
			.make_profile = make_profile,
			.refresh = refresh,
			.context = &run },
		out);
}

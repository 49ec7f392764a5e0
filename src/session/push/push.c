#include "session/push/push.h"

#include <tacho/warning.h>

#include "export/otlp/otlp.h"
#include "session/session.h"

/* Past so many different warnings, more would only be noise, and a leak. */
#define MAX_WARNINGS 200
#define KEEP_SYMBOLS_NS (600 * TACHO_NS_PER_S)

struct push_run {
	const struct tacho_push_opts *opts;
	struct tacho_profile *profile;
	uint64_t since_ns; /* by the wall clock */
	struct tacho_strings told;
	struct tacho_images *images;
	/* When each image last was, by its id; 0: it is not loaded. */
	TACHO_VEC(uint64_t) needed_ns;
};

static void push_run_fini(struct push_run *run)
{
	tacho_profile_free(run->profile);
	tacho_strings_fini(&run->told);
	tacho_vec_fini(&run->needed_ns);
}

static void opened(void *context, struct tacho_live *live)
{
	const struct push_run *run = context;

	run->opts->opened(run->opts->context, live);
}

static struct tacho_error *make_profile(void *context, const struct tacho_stream *stream,
					struct tacho_profile **out)
{
	const struct tacho_profile_opts opts = {
		.needs = tacho_export_otlp.needs | TACHO_NEED_INLINE, .merge_hybrid = true
	};
	struct push_run *run = context;

	run->images = stream->images;
	tacho_images_be_frugal(stream->images);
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

/* Programs are replaced for as long as it runs. Once the profile is empty, nothing points to them.
 */
static struct tacho_error *let_go_of_old_images(struct push_run *run)
{
	const uint64_t now_ns = tacho_clock_ns();

	while (run->needed_ns.count < tacho_images_count(run->images))
		if (!tacho_vec_push(&run->needed_ns, 0))
			return tacho_error_no_memory();
	tacho_vec_each(function, &run->profile->functions)
		if (function->image && function->image->spec.kind == TACHO_IMAGE_ELF)
			run->needed_ns.items[function->image->id] = now_ns;
	TACHO_TRY(tacho_profile_decay(run->profile, 0));
	for (uint32_t id = 0; id < run->needed_ns.count; id++) {
		if (run->needed_ns.items[id] &&
		    run->needed_ns.items[id] + KEEP_SYMBOLS_NS < now_ns) {
			tacho_image_unload(tacho_images_at(run->images, id));
			run->needed_ns.items[id] = 0;
		}
	}
	return NULL;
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
	if (run->profile->entries.count) {
		TACHO_TRY(tacho_otlp_encode(run->profile, NULL, wall, &request));
		TACHO_TRY(tacho_sender_add(run->opts->sender, &request));
	}
	return let_go_of_old_images(run);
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

#include "analysis/elapsed.h"

#include "analysis/critical_path.h"
#include "profile/parallelism.h"

/* A wait with this much of its time on the path is not listed again. */
#define MOSTLY 0.8

void tacho_elapsed_fini(struct tacho_elapsed *elapsed)
{
	tacho_vec_fini(&elapsed->ns_by_level);
	tacho_vec_fini(&elapsed->path);
	tacho_vec_fini(&elapsed->waits);
	tacho_strings_fini(&elapsed->names);
}

uint64_t tacho_elapsed_running_ns(const struct tacho_elapsed *elapsed)
{
	uint64_t ns = 0;

	for (size_t level = 1; level < elapsed->ns_by_level.count; level++)
		ns += level * elapsed->ns_by_level.items[level];
	return ns;
}

static struct tacho_error *count_threads(struct tacho_elapsed *elapsed,
					 const struct tacho_stream_opener *opener)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;
	TACHO_LOCAL(tacho_schedule) schedule = { 0 };
	TACHO_LOCAL(tacho_parallelism) parallelism = { 0 };

	TACHO_TRY(opener->open(opener->context, &stream));
	TACHO_TRY(tacho_schedule_read(&schedule, stream));
	TACHO_TRY(tacho_parallelism_init(&parallelism, &schedule));
	elapsed->ns = tacho_schedule_recorded_ns(&schedule, schedule.extent);
	elapsed->threads = schedule.threads.count;
	return tacho_vec_append(&elapsed->ns_by_level, parallelism.ns_by_level.items,
				parallelism.ns_by_level.count)
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *read_profile(const struct tacho_stream_opener *opener, bool of_path,
					struct tacho_profile **out)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;

	TACHO_TRY(opener->open(opener->context, &stream));

	struct tacho_profile_opts opts = tacho_causes_profile_opts(&stream->recording);
	if (of_path)
		tacho_selection_add(&opts.filter.selection, tacho_critical_path_selector());
	TACHO_TRY(tacho_profile_new(&opts, out));
	return tacho_profile_read(*out, TACHO_STEAL(stream));
}

static struct tacho_error *divide_path(struct tacho_elapsed *elapsed,
				       const struct tacho_stream_opener *opener,
				       struct tacho_diagnostics *diagnostics)
{
	TACHO_SCOPED(tacho_profile) profile = NULL;
	uint64_t total_ns = 0;

	TACHO_TRY(read_profile(opener, true, &profile));
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);

		if (!profile->events.items[entry->key.event].wall)
			continue;
		elapsed->ns_by_state[entry->key.state] += entry->period;
		total_ns += entry->period;
	}
	elapsed->has_path = total_ns;
	elapsed->ns = total_ns ? total_ns : elapsed->ns;
	tacho_vec_each(warning, &profile->diagnostics.list)
		if (tacho_warning_kind(*warning) == TACHO_WARN_NO_WAKERS)
			tacho_diagnostics_add_copy(diagnostics, *warning, NULL);
	return tacho_causes_find(
		profile, &(struct tacho_cause_search){ &elapsed->names, .elapsed_ns = elapsed->ns },
		&elapsed->path);
}

static bool is_on_path(const struct tacho_elapsed *elapsed, const struct tacho_cause *wait)
{
	tacho_vec_each(step, &elapsed->path)
		if ((wait->state == TACHO_RUNNABLE ? step->state == TACHO_RUNNABLE
						   : tacho_cause_is_like(step, wait)) &&
		    (double)step->ns >= MOSTLY * (double)wait->ns)
			return true;
	return false;
}

static struct tacho_error *find_waits(struct tacho_elapsed *elapsed,
				      const struct tacho_stream_opener *opener)
{
	const struct tacho_cause_search search = { &elapsed->names, elapsed->ns, .by_thread = true,
						   .without_idling = elapsed->has_path };
	TACHO_SCOPED(tacho_profile) profile = NULL;
	size_t kept = 0;

	TACHO_TRY(read_profile(opener, false, &profile));
	TACHO_TRY(tacho_causes_find(profile, &search, &elapsed->waits));
	tacho_vec_each(wait, &elapsed->waits)
		if (!is_on_path(elapsed, wait))
			elapsed->waits.items[kept++] = *wait;
	elapsed->waits.count = kept;
	return NULL;
}

struct tacho_error *tacho_elapsed_init(struct tacho_elapsed *elapsed,
				       const struct tacho_stream_opener *opener, bool with_path,
				       struct tacho_diagnostics *diagnostics)
{
	TACHO_TRY(count_threads(elapsed, opener));
	if (with_path)
		TACHO_TRY(divide_path(elapsed, opener, diagnostics));
	return elapsed->has_path && elapsed->threads == 1 ? NULL : find_waits(elapsed, opener);
}

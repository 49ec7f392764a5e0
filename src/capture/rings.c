#include "capture/rings.h"

#include "kernel/access.h"

#define KIB ((size_t)1024)
#define SMALLEST_SIZE (64 * KIB)
#define USUAL_TRACKING_SIZE (256 * KIB)
#define MIN_ADVISED_SIZE (512 * KIB)
#define LARGEST_SIZE (1024 * KIB * KIB)
/* For all CPUs together, unless the user asks for more. */
#define DEFAULT_TOTAL (256 * KIB * KIB)

void tacho_rings_fini(struct tacho_rings *rings)
{
	tacho_vec_each(cpu, &rings->cpus) {
		tacho_ring_fini(&cpu->tracking);
		tacho_ring_fini(&cpu->samples);
	}
	tacho_vec_fini(&rings->cpus);
}

static size_t tracking_size(size_t sample_size)
{
	const size_t usual =
		TACHO_MIN(TACHO_MAX(sample_size / 4, SMALLEST_SIZE), USUAL_TRACKING_SIZE);

	return TACHO_MAX(usual, sample_size / 64);
}

static struct tacho_error *map_all(struct tacho_rings *rings, const struct tacho_rings_opts *opts)
{
	size_t size = rings->sample_size;

	rings->is_sparse = opts->is_sparse && !opts->size_given && size >= opts->size;
	tacho_vec_each(number, opts->online) {
		struct tacho_ring_opts tracking = { *number, opts->clock, tracking_size(size),
						    rings->is_sparse ? tracking_size(size) / 2
								     : 1 };
		struct tacho_ring_opts samples = { *number, opts->clock, size,
						   rings->is_sparse ? 1 : size / 4 };
		struct tacho_cpu_rings *cpu = tacho_vec_add(&rings->cpus);

		if (!cpu)
			return tacho_error_no_memory();
		cpu->cpu = *number;
		TACHO_TRY(tacho_ring_init(&cpu->tracking, &tracking));
		if (tacho_ids_has(opts->sampled, *number))
			TACHO_TRY(tacho_ring_init(&cpu->samples, &samples));
	}
	return NULL;
}

static size_t first_size(const struct tacho_rings_opts *opts)
{
	size_t maximum = opts->size_given ? LARGEST_SIZE : DEFAULT_TOTAL / opts->sampled->count;
	size_t size = (size_t)getpagesize();

	while (size < opts->size && size * 2 <= maximum)
		size *= 2;
	return size;
}

/* Each ring has a control page too. */
static uint64_t locked_bytes(const struct tacho_rings *rings, size_t size)
{
	const size_t page = (size_t)getpagesize();

	return (uint64_t)(size + page) * rings->sampled_cpus +
	       (uint64_t)(tracking_size(size) + page) * rings->online_cpus;
}

static struct tacho_error *explain_limit(const struct tacho_rings *rings, size_t size)
{
	return tacho_access_explain_locked_memory(locked_bytes(rings, size));
}

size_t tacho_rings_size_for_more_tracking(const struct tacho_rings *rings)
{
	size_t size = rings->sample_size;

	while (tracking_size(size) == tracking_size(rings->sample_size))
		size *= 2;
	return size;
}

struct tacho_error *tacho_rings_advise(const struct tacho_rings *rings, size_t min_size,
				       struct tacho_error *err, const char *alternative)
{
	size_t size = TACHO_MAX(2 * rings->sample_size, MIN_ADVISED_SIZE);

	while (size < min_size)
		size *= 2;

	TACHO_SCOPED(tacho_error) limit =
		rings->shrunk ? explain_limit(rings, size)
			      : tacho_access_check_locked_memory(locked_bytes(rings, size));
	if (size > LARGEST_SIZE || (limit && tacho_error_code(limit) != TACHO_ERR_DENIED))
		return tacho_error_advise(err, "%s", alternative);
	if (limit)
		return tacho_error_advise(err,
					  "%s; or allow more locked memory (%s) and use -m %zuK",
					  alternative, tacho_error_remedy(limit), size / KIB);
	return tacho_error_advise(err, "use larger buffers (-m %zuK), or %s", size / KIB,
				  alternative);
}

struct tacho_error *tacho_rings_init(struct tacho_rings *rings, const struct tacho_rings_opts *opts,
				     struct tacho_diagnostics *diagnostics)
{
	size_t wanted = first_size(opts);
	struct tacho_error *err;

	*rings = (struct tacho_rings){ .sample_size = wanted,
				       .sampled_cpus = opts->sampled->count,
				       .online_cpus = opts->online->count };
	while ((err = map_all(rings, opts))) {
		if (tacho_error_code(err) != TACHO_ERR_LIMIT)
			return err;
		tacho_error_free(err);
		if (rings->sample_size <= SMALLEST_SIZE)
			return explain_limit(rings, rings->sample_size);
		tacho_rings_fini(rings);
		rings->sample_size /= 2;
		rings->shrunk = true;
	}
	if (opts->size_given && rings->sample_size < wanted)
		tacho_warn_error(diagnostics, TACHO_WARN_BUFFER_SHRUNK, NULL,
				 tacho_error_within(explain_limit(rings, wanted),
						    "each CPU's buffer was shrunk to %zu KiB",
						    rings->sample_size / KIB));
	return NULL;
}

#include "profile/time_ranges.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"
#include "format/features.h"

#define BILLION TACHO_NS_PER_S
#define SWAPPED_WITHIN_NS (TACHO_NS_PER_S * 6 * 3600)

static bool take(const char **at, char wanted)
{
	const bool found = **at == wanted;

	*at += found;
	return found;
}

/* A decimal number of at most nine places, in billionths. *out stays if there is none. */
static bool take_billionths(const char **at, uint64_t *out)
{
	uint64_t whole = 0, part = 0, unit = BILLION;
	const char *start = *at;

	for (; isdigit((unsigned char)**at) && whole < BILLION; ++*at)
		whole = whole * 10 + (uint64_t)(**at - '0');
	if (take(at, '.'))
		for (; isdigit((unsigned char)**at) && (unit /= 10); ++*at)
			part += (uint64_t)(**at - '0') * unit;
	if (*at != start)
		*out = whole * BILLION + part;
	return *at != start;
}

static bool take_percent(const char **at, double *out_percent)
{
	uint64_t billionths = 0;
	const bool found = take_billionths(at, &billionths) && take(at, '%');

	*out_percent = (double)billionths / BILLION;
	return found;
}

/* "A%/N" is the Nth slice of that size, and "A%" the first. */
static bool take_shares(const char **at, struct tacho_time_range *out)
{
	uint64_t slice = BILLION;
	double from, to;

	if (!take_percent(at, &from))
		return false;
	if (take(at, '-')) {
		if (!take_percent(at, &to))
			return false;
	} else {
		if (take(at, '/') && (!take_billionths(at, &slice) || !slice || slice % BILLION))
			return false;
		slice /= BILLION;
		to = from * (double)slice;
		from *= (double)(slice - 1);
	}
	*out = (struct tacho_time_range){ .from_share = from / 100, .to_share = to / 100 };
	return from < to && to <= 100;
}

static bool take_seconds(const char **at, struct tacho_time_range *out)
{
	const char *start = *at;

	*out = (struct tacho_time_range){ .includes_end = true };
	take_billionths(at, &out->span.start_ns);
	if (take(at, ','))
		take_billionths(at, &out->span.end_ns);
	if (!out->span.end_ns)
		out->span.end_ns = UINT64_MAX;
	return *at != start && out->span.start_ns <= out->span.end_ns;
}

static bool take_clock_times(const char **at, struct tacho_time_range *out)
{
	*out = (struct tacho_time_range){ .includes_end = true };
	if (**at != ',' && !tacho_clock_time_take(at, &out->from_clock))
		return false;
	if (!take(at, ','))
		return true;
	*at += strspn(*at, " ");
	return **at ? tacho_clock_time_take(at, &out->to_clock) : out->from_clock.is_set;
}

bool tacho_time_ranges_use_clock(const char *text)
{
	return tacho_clock_time_follows(text + strspn(text, " ,"));
}

struct tacho_error *tacho_time_ranges_parse(const char *text, struct tacho_time_ranges *out)
{
	const bool shares = strchr(text, '%');
	__auto_type take_range = shares				     ? take_shares
				 : tacho_time_ranges_use_clock(text) ? take_clock_times
								     : take_seconds;
	const char *separators = shares ? ", " : " ", *at = text + strspn(text, " ");

	do {
		struct tacho_time_range range;

		if (!take_range(&at, &range) || (*at && !strchr(separators, *at)))
			return tacho_error_new(
				TACHO_ERR_INVALID,
				"give START,STOP in seconds, as 'tacho script' shows them, or as clock times, "
				"such as 03:00,03:05:30 or 2030-01-31T03:00Z, or percentages "
				"of the recording, such as 10%/2 or 0%-10%,30%-40%",
				"--time '%s' is not a list of time ranges", text);
		if (!tacho_vec_push(out, range))
			return tacho_error_no_memory();
		at += strspn(at, separators);
	} while (*at);
	return NULL;
}

static uint64_t on_sample_clock(struct tacho_clock_reference reference, uint64_t unix_ns)
{
	const uint64_t zero_ns = tacho_clock_unix_ns(reference, 0);

	/* The samples' clock is ahead of the wall's if it is TAI. */
	return (int64_t)zero_ns > 0 && unix_ns <= zero_ns ? 1 : unix_ns - zero_ns;
}

/* In nanoseconds since 1970. A STOP without a date that is long before START is the next day's. */
static struct tacho_span on_day(const struct tacho_time_range *range, uint64_t near_ns, int days)
{
	struct tacho_span span = { 0, UINT64_MAX };

	if (range->from_clock.is_set) {
		near_ns = span.start_ns =
			tacho_clock_time_resolve(&range->from_clock, near_ns, days);
		days = 0;
	}
	if (range->to_clock.is_set)
		span.end_ns = tacho_clock_time_resolve(&range->to_clock, near_ns, days);
	if (span.end_ns < span.start_ns - TACHO_MIN(span.start_ns, SWAPPED_WITHIN_NS))
		span.end_ns = tacho_clock_time_resolve(&range->to_clock, near_ns, 1);
	return span;
}

/* How far the times that were given are from the recording. */
static uint64_t distance_ns(struct tacho_span span, struct tacho_span recorded)
{
	const uint64_t from_ns = span.start_ns ? span.start_ns : span.end_ns;
	const uint64_t to_ns = span.end_ns == UINT64_MAX ? span.start_ns : span.end_ns;

	return to_ns < recorded.start_ns ? recorded.start_ns - to_ns
					 : from_ns - TACHO_MIN(from_ns, recorded.end_ns);
}

/* Times without a date are of the day that brings them nearest to the recording. */
static struct tacho_error *bind_clock_times(struct tacho_time_range *range,
					    const struct tacho_recording *recording,
					    struct tacho_span extent)
{
	struct tacho_clock_reference reference;

	if (!tacho_feature_clock(recording, &reference))
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED,
			"give --time in seconds; with perf, record with -k monotonic",
			"--time cannot take clock times: the recording does not have the time of day");

	const struct tacho_span recorded =
		extent.end_ns
			? (struct tacho_span){ tacho_clock_unix_ns(reference, extent.start_ns),
					       tacho_clock_unix_ns(reference, extent.end_ns) }
			: (struct tacho_span){ reference.unix_ns, reference.unix_ns };
	struct tacho_span best = on_day(range, recorded.start_ns, -1);
	for (int days = 0; days <= 1; days++) {
		const struct tacho_span span = on_day(range, recorded.start_ns, days);

		if (distance_ns(span, recorded) < distance_ns(best, recorded))
			best = span;
	}
	if (best.end_ns < best.start_ns)
		return tacho_error_new(TACHO_ERR_INVALID, "give the earlier time first",
				       "a range of --time ends before it starts");
	range->span.start_ns = on_sample_clock(reference, best.start_ns);
	range->span.end_ns =
		best.end_ns == UINT64_MAX ? UINT64_MAX : on_sample_clock(reference, best.end_ns);
	return NULL;
}

struct tacho_error *tacho_time_ranges_bind(struct tacho_time_ranges *ranges,
					   const struct tacho_recording *recording,
					   struct tacho_span extent)
{
	const long double length_ns = (long double)tacho_span_length(extent);

	tacho_vec_each(range, ranges) {
		if (range->from_clock.is_set || range->to_clock.is_set)
			TACHO_TRY(bind_clock_times(range, recording, extent));
		if (range->to_share == 0)
			continue;
		if (!extent.end_ns)
			return tacho_error_new(
				TACHO_ERR_UNSUPPORTED, "give --time START,STOP in seconds",
				"--time cannot take percentages: the recording does not say when its "
				"first and last samples were taken");
		range->span.start_ns =
			extent.start_ns + (uint64_t)roundl(range->from_share * length_ns);
		range->span.end_ns =
			extent.start_ns + (uint64_t)roundl(range->to_share * length_ns);
		/* Slices that touch share no sample. */
		range->includes_end = range->span.end_ns == extent.end_ns;
	}
	return NULL;
}

bool tacho_time_ranges_have(const struct tacho_time_ranges *ranges, uint64_t time_ns)
{
	tacho_vec_each(range, ranges)
		if (time_ns >= range->span.start_ns &&
		    (time_ns < range->span.end_ns ||
		     (time_ns == range->span.end_ns && range->includes_end)))
			return true;
	return false;
}

bool tacho_time_ranges_clip(const struct tacho_time_ranges *ranges, struct tacho_span span,
			    struct tacho_span *out)
{
	*out = (struct tacho_span){ span.end_ns, span.end_ns };
	tacho_vec_each(range, ranges) {
		const struct tacho_span piece = { TACHO_MAX(span.start_ns, range->span.start_ns),
						  TACHO_MIN(span.end_ns, range->span.end_ns) };

		if (piece.start_ns < piece.end_ns && piece.start_ns < out->start_ns)
			*out = piece;
	}
	/* Ranges may touch or overlap, in any order. */
	for (uint64_t end_ns = 0; end_ns != out->end_ns;) {
		end_ns = out->end_ns;
		tacho_vec_each(range, ranges)
			if (range->span.start_ns <= end_ns && range->span.end_ns > out->end_ns)
				out->end_ns = TACHO_MIN(span.end_ns, range->span.end_ns);
	}
	return out->start_ns < out->end_ns;
}

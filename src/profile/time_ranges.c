#include "profile/time_ranges.h"

#include <ctype.h>
#include <math.h>

#include "base/clock.h"

#define BILLION TACHO_NS_PER_S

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

	*out = (struct tacho_time_range){ 0 };
	take_billionths(at, &out->first_ns);
	if (take(at, ','))
		take_billionths(at, &out->last_ns);
	if (!out->last_ns)
		out->last_ns = UINT64_MAX;
	return *at != start && out->first_ns <= out->last_ns;
}

struct tacho_error *tacho_time_ranges_parse(const char *text, struct tacho_time_ranges *out)
{
	const bool shares = strchr(text, '%');
	const char *separators = shares ? ", " : " ", *at = text + strspn(text, " ");

	do {
		struct tacho_time_range range;

		if (!(shares ? take_shares : take_seconds)(&at, &range) ||
		    (*at && !strchr(separators, *at)))
			return tacho_error_new(
				TACHO_ERR_INVALID,
				"give START,STOP in seconds, as 'tacho script' shows them, or shares "
				"of the recording, such as 10%/2 or 0%-10%,30%-40%",
				"--time '%s' is not a list of ranges of time", text);
		if (!tacho_vec_push(out, range))
			return tacho_error_no_memory();
		at += strspn(at, separators);
	} while (*at);
	return NULL;
}

struct tacho_error *tacho_time_ranges_bind(struct tacho_time_ranges *ranges,
					   const struct tacho_recording *recording)
{
	struct tacho_cursor cur = tacho_recording_feature(recording, TACHO_FEATURE_SAMPLE_TIME);
	const uint64_t first_ns = tacho_cursor_u64(&cur), last_ns = tacho_cursor_u64(&cur);
	const long double span_ns = (long double)(last_ns - first_ns);

	tacho_vec_each(range, ranges) {
		if (range->to_share == 0)
			continue;
		if (!last_ns || last_ns < first_ns)
			return tacho_error_new(
				TACHO_ERR_UNSUPPORTED, "give --time START,STOP in seconds",
				"--time cannot take shares: the recording does not say when its "
				"first and last samples were taken");
		range->first_ns = first_ns + (uint64_t)roundl(range->from_share * span_ns);
		range->last_ns = first_ns + (uint64_t)roundl(range->to_share * span_ns);
		/* Slices that touch share no sample. */
		range->last_ns -= range->last_ns != last_ns;
	}
	return NULL;
}

bool tacho_time_ranges_have(const struct tacho_time_ranges *ranges, uint64_t time_ns)
{
	tacho_vec_each(range, ranges)
		if (time_ns >= range->first_ns && time_ns <= range->last_ns)
			return true;
	return false;
}

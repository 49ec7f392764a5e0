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

	*out = (struct tacho_time_range){ .includes_end = true };
	take_billionths(at, &out->span.start_ns);
	if (take(at, ','))
		take_billionths(at, &out->span.end_ns);
	if (!out->span.end_ns)
		out->span.end_ns = UINT64_MAX;
	return *at != start && out->span.start_ns <= out->span.end_ns;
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
				"give START,STOP in seconds, as 'tacho script' shows them, or percentages "
				"of the recording, such as 10%/2 or 0%-10%,30%-40%",
				"--time '%s' is not a list of time ranges", text);
		if (!tacho_vec_push(out, range))
			return tacho_error_no_memory();
		at += strspn(at, separators);
	} while (*at);
	return NULL;
}

struct tacho_error *tacho_time_ranges_bind(struct tacho_time_ranges *ranges,
					   struct tacho_span extent)
{
	const long double length_ns = (long double)tacho_span_length(extent);

	tacho_vec_each(range, ranges) {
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

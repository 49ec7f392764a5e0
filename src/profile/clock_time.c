#include "profile/clock_time.h"

#include <ctype.h>

#include "base/clock.h"

#define DIGITS "0123456789"
#define LAST_YEAR 2500 /* nanoseconds overflow soon after */

static bool is_date(const char *text)
{
	return strspn(text, DIGITS) == 4 && text[4] == '-';
}

static bool is_time_of_day(const char *text)
{
	const size_t digits = strspn(text, DIGITS);

	return digits && digits <= 2 && text[digits] == ':';
}

bool tacho_clock_time_follows(const char *text)
{
	return is_date(text) || is_time_of_day(text);
}

static bool take(const char **at, const char *format, struct tm *fields)
{
	const char *end = strptime(*at, format, fields);

	*at = end ? end : *at;
	return end;
}

static bool take_date(const char **at, struct tm *fields)
{
	if (!take(at, "%Y-%m-%d", fields) || fields->tm_year + 1900 > LAST_YEAR)
		return false;

	struct tm normal = *fields;
	return timegm(&normal) >= 0 && normal.tm_mday == fields->tm_mday;
}

static bool take_zone(const char **at, struct tacho_clock_time *out)
{
	const int sign = **at == '-' ? -1 : 1;
	struct tm zone = { 0 };

	out->has_zone = **at && strchr("Zz+-", **at);
	if (!out->has_zone || toupper((unsigned char)*(*at)++) == 'Z')
		return true;
	if (!take(at, "%H:%M", &zone) && !take(at, "%H%M", &zone) && !take(at, "%H", &zone))
		return false;
	out->zone_s = sign * (zone.tm_hour * 3600 + zone.tm_min * 60);
	return true;
}

bool tacho_clock_time_take(const char **at, struct tacho_clock_time *out)
{
	*out = (struct tacho_clock_time){ .is_set = true, .has_date = is_date(*at) };
	if (out->has_date) {
		if (!take_date(at, &out->fields))
			return false;
		if (!**at || !strchr("Tt ", **at) || !is_time_of_day(*at + 1))
			return true;
		++*at;
	}
	if (!is_time_of_day(*at) || !take(at, "%H:%M", &out->fields))
		return false;
	if (**at == ':' && !take(at, ":%S", &out->fields))
		return false;
	if (**at == '.')
		for (uint32_t unit = TACHO_NS_PER_S; isdigit((unsigned char)*++*at);)
			out->nanoseconds += (uint32_t)(**at - '0') * (unit /= 10);
	return take_zone(at, out);
}

uint64_t tacho_clock_time_resolve(const struct tacho_clock_time *time, uint64_t near_ns, int days)
{
	const time_t near = (time_t)(near_ns / TACHO_NS_PER_S) + time->zone_s;
	struct tm fields = time->fields, day;

	if (!time->has_date && (time->has_zone ? gmtime_r : localtime_r)(&near, &day)) {
		fields.tm_year = day.tm_year;
		fields.tm_mon = day.tm_mon;
		fields.tm_mday = day.tm_mday + days;
	}
	fields.tm_isdst = -1;

	const time_t seconds = time->has_zone ? timegm(&fields) - time->zone_s : mktime(&fields);
	return tacho_timespec_ns((struct timespec){ seconds, time->nanoseconds });
}

void tacho_text_clock_time(struct tacho_text *out, uint64_t unix_ns)
{
	const time_t seconds = (time_t)(unix_ns / TACHO_NS_PER_S);
	struct tm fields;
	char text[32];

	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &fields));
	tacho_text_printf(out, "%s.%03uZ", text,
			  (unsigned)(unix_ns % TACHO_NS_PER_S / TACHO_NS_PER_MS));
}

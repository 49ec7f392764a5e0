#include "profile/folded.h"

#include <inttypes.h>

#include "format/folded.h"

#define UNNAMED_EVENT "samples"
#define READ_BYTES (256 << 10)
/* Decimals are kept while an event's total stays below this, which a double holds exactly. */
#define MAX_SCALED_TOTAL UINT64_C(1000000000000000)
/* Hardly a line is a count of so many samples, and hardly a period is shorter. */
#define LEAST_PERIOD 10000

/* The lines of one stack that have fractions. They wait until all are known, to choose a scale. */
struct fractional_entry {
	struct tacho_entry_key key;
	uint64_t weight, fraction;
};

/* The weights of one event's lines, from which to tell what a sample weighs. */
struct line_weights {
	uint64_t divisor;
	size_t count, by_bits[64];
};

struct folded_reader {
	struct tacho_profile *profile;
	const char *name;
	uint16_t input;
	size_t line_number, stacks;
	size_t stacks_with_two_weights;
	struct tacho_folded_line line;
	struct tacho_strings names;
	TACHO_VEC(uint32_t) frame_of_name, stack;
	struct tacho_table fractional;
	TACHO_VEC(struct line_weights) weights; /* by event */
	struct tacho_text text;
};

static void folded_reader_fini(struct folded_reader *reader)
{
	tacho_vec_fini(&reader->line.frames);
	tacho_strings_fini(&reader->names);
	tacho_vec_fini(&reader->frame_of_name);
	tacho_vec_fini(&reader->stack);
	tacho_table_fini(&reader->fractional);
	tacho_vec_fini(&reader->weights);
	tacho_text_fini(&reader->text);
}

static struct tacho_error *find_event(struct folded_reader *reader, uint16_t *out)
{
	struct tacho_profile *profile = reader->profile;
	const char *name = tacho_strings_intern(
		&profile->strings, reader->line.event ? reader->line.event : UNNAMED_EVENT);
	const uint32_t count = (uint32_t)profile->events.count;

	for (*out = 0; *out < count; ++*out) {
		const struct tacho_profile_event *event = &profile->events.items[*out];

		if ((event->decimals ? event->unscaled_name : event->name) == name &&
		    event->nanoseconds == reader->line.nanoseconds)
			return NULL;
	}
	if (count >= TACHO_MAX_EVENTS)
		return tacho_error_new(TACHO_ERR_LIMIT, "split the file", "more than %d events",
				       TACHO_MAX_EVENTS);
	if (!name ||
	    !tacho_vec_push(&profile->events, (struct tacho_profile_event){
						      .name = name,
						      .leader = count,
						      .members = 1,
						      .nanoseconds = reader->line.nanoseconds,
					      }))
		return tacho_error_no_memory();
	return NULL;
}

static uint32_t frame_of(struct folded_reader *reader, const char *name)
{
	const uint32_t id = tacho_strings_add(&reader->names, name, strlen(name));
	struct tacho_profile_frame frame = { .cpumode = PERF_RECORD_MISC_USER };

	if (id != reader->frame_of_name.count)
		return id == TACHO_NO_ID ? id : reader->frame_of_name.items[id];
	frame.function = tacho_profile_add_function(reader->profile,
						    &(struct tacho_function){ .name = name });
	if (frame.function == TACHO_NO_ID ||
	    !tacho_vec_push(&reader->frame_of_name,
			    tacho_profile_add_frames(reader->profile, &frame, 1)))
		return TACHO_NO_ID;
	return reader->frame_of_name.items[id];
}

static bool ends_with_number(const char *name)
{
	const char *last = strrchr(name, ' ');

	return last && !last[1 + strspn(last + 1, "0123456789.")];
}

static uint64_t power_of_ten(unsigned exponent)
{
	uint64_t power = 1;

	while (exponent--)
		power *= 10;
	return power;
}

static struct tacho_error *too_heavy(void)
{
	return tacho_error_new(TACHO_ERR_LIMIT, "use a larger unit, or fewer decimals",
			       "the weights add up to more than 2^63");
}

static uint64_t round_fraction(uint64_t fraction, unsigned decimals)
{
	const uint64_t unit = power_of_ten(TACHO_FOLDED_DECIMALS - decimals);

	return (fraction + unit / 2) / unit;
}

static struct tacho_error *add_weight(struct tacho_profile *profile,
				      const struct tacho_entry_key *key, uint64_t weight,
				      uint64_t fraction)
{
	const struct tacho_profile_event *event = &profile->events.items[key->event];
	struct tacho_total total = { .count = weight };

	if (__builtin_mul_overflow(weight, power_of_ten(event->decimals), &total.period) ||
	    total.period > INT64_MAX)
		return too_heavy();
	if (fraction) {
		total.period += round_fraction(fraction, event->decimals);
		total.count = TACHO_MAX(weight + round_fraction(fraction, 0), 1);
	}
	if (total.period > INT64_MAX || event->all.period > INT64_MAX - total.period)
		return too_heavy();
	return total.period ? tacho_profile_add_entry(profile, key, total, NULL) : NULL;
}

static struct tacho_error *defer_weight(struct folded_reader *reader,
					const struct tacho_entry_key *key)
{
	struct fractional_entry *entry = tacho_table_get(&reader->fractional, key);

	if (!entry)
		return tacho_error_no_memory();
	entry->fraction += reader->line.fraction;
	entry->weight += reader->line.weight + entry->fraction / TACHO_FOLDED_ONE;
	entry->fraction %= TACHO_FOLDED_ONE;
	return entry->weight >= INT64_MAX ? too_heavy() : NULL;
}

/* The fewest that give an event's fractions as exactly as its total allows. */
static unsigned choose_decimals(const struct folded_reader *reader, uint16_t id)
{
	const struct tacho_profile_event *event = &reader->profile->events.items[id];
	double total = (double)event->all.period / (double)power_of_ten(event->decimals);
	unsigned allowed = 0, needed = 0;

	for (uint32_t i = 0; i < reader->fractional.count; i++) {
		const struct fractional_entry *entry = tacho_table_at(&reader->fractional, i);

		if (entry->key.event == id)
			total += (double)entry->weight + (double)entry->fraction / TACHO_FOLDED_ONE;
	}
	while (allowed < TACHO_FOLDED_DECIMALS &&
	       total * (double)power_of_ten(allowed + 1) <= MAX_SCALED_TOTAL)
		allowed++;
	for (uint32_t i = 0; i < reader->fractional.count; i++) {
		const struct fractional_entry *entry = tacho_table_at(&reader->fractional, i);

		while (entry->key.event == id &&
		       round_fraction(entry->fraction, allowed) % power_of_ten(allowed - needed))
			needed++;
	}
	return needed;
}

static struct tacho_error *set_decimals(struct tacho_profile *profile, uint16_t id,
					unsigned decimals)
{
	struct tacho_profile_event *event = &profile->events.items[id];
	TACHO_LOCAL(tacho_text) name = { 0 };

	/* Nanoseconds are fine enough, and a recorded event keeps its unit. */
	if (decimals <= event->decimals || event->nanoseconds || event->recorded)
		return NULL;
	tacho_profile_scale_event(profile, id, power_of_ten(decimals - event->decimals));
	if (!event->decimals)
		event->unscaled_name = event->name;
	event->decimals = (uint8_t)decimals;
	tacho_text_printf(&name, "%s (x%" PRIu64 ")", event->unscaled_name, power_of_ten(decimals));
	event->name = tacho_strings_intern(&profile->strings, tacho_text_string(&name));
	return event->name ? tacho_text_check(&name) : tacho_error_no_memory();
}

static struct tacho_error *add_fractional(struct folded_reader *reader)
{
	struct tacho_profile *profile = reader->profile;

	for (uint16_t id = 0; reader->fractional.count && id < profile->events.count; id++)
		TACHO_TRY(set_decimals(profile, id, choose_decimals(reader, id)));
	for (uint32_t i = 0; i < reader->fractional.count; i++) {
		const struct fractional_entry *entry = tacho_table_at(&reader->fractional, i);

		TACHO_TRY(add_weight(profile, &entry->key, entry->weight, entry->fraction));
	}
	return NULL;
}

static bool note_weight(struct folded_reader *reader, uint16_t event, uint64_t weight)
{
	while (reader->weights.count <= event)
		if (!tacho_vec_push(&reader->weights, (struct line_weights){ 0 }))
			return false;

	struct line_weights *weights = &reader->weights.items[event];
	weights->divisor = tacho_common_divisor(weight, weights->divisor);
	weights->by_bits[63 - __builtin_clzll(weight | 1)]++;
	weights->count++;
	return true;
}

/* A fixed period divides every weight. One that varies is about that of the rarer stacks. */
static uint64_t guess_period(const struct line_weights *weights)
{
	unsigned bits = 0;

	if (weights->divisor >= LEAST_PERIOD || !weights->count)
		return weights->divisor;
	for (size_t lighter = 0; (lighter += weights->by_bits[bits]) <= weights->count / 4;)
		bits++;
	return UINT64_C(1) << bits >= LEAST_PERIOD ? UINT64_C(1) << bits : 0;
}

static struct tacho_error *add_line(struct folded_reader *reader, char *text)
{
	struct tacho_profile *profile = reader->profile;
	const struct tacho_folded_line *line = &reader->line;
	struct tacho_entry_key key = { .input = reader->input, .cpumode = PERF_RECORD_MISC_USER };

	TACHO_TRY(tacho_folded_parse(text, &reader->line));
	if (!line->frames.count)
		return NULL;
	reader->stacks++;
	reader->stacks_with_two_weights += ends_with_number(*tacho_vec_last(&line->frames));
	TACHO_TRY(find_event(reader, &key.event));
	if (line->may_be_comment)
		tacho_warn(&profile->diagnostics, TACHO_WARN_AMBIGUOUS_INPUT, NULL,
			   "to make a line a comment, put a space after the #",
			   "%s has lines such as '#a;b 1', which are read as stacks", reader->name);
	if (!line->weight && !line->fraction)
		return NULL;
	if (!note_weight(reader, key.event, line->weight))
		return tacho_error_no_memory();

	const size_t max_depth = profile->opts.max_stack ? profile->opts.max_stack : SIZE_MAX;
	reader->stack.count = 0;
	for (size_t i = line->frames.count; i-- && reader->stack.count < max_depth;) {
		const uint32_t frame = frame_of(reader, line->frames.items[i]);

		if (frame == TACHO_NO_ID || !tacho_vec_push(&reader->stack, frame))
			return tacho_error_no_memory();
		if (reader->stack.count == 1 && profile->opts.needs & TACHO_NEED_SYMBOL)
			key.frame = frame;
	}
	if (profile->opts.needs & TACHO_NEED_STACK)
		key.stack = tacho_strings_add(&profile->stacks, reader->stack.items,
					      reader->stack.count * sizeof(uint32_t));
	if (key.stack == TACHO_NO_ID)
		return tacho_error_no_memory();
	return line->fraction ? defer_weight(reader, &key)
			      : add_weight(profile, &key, line->weight, 0);
}

/* Take the whole lines from the text; the bytes before `fresh` hold no line's end. */
static struct tacho_error *add_lines(struct folded_reader *reader, size_t fresh)
{
	struct tacho_text *text = &reader->text;
	char *line = text->bytes, *const end = line + text->length;

	*end = '\0';
	for (char *at = line + fresh; (at += strcspn(at, "\r\n")) < end; line = ++at) {
		const char last = *at;

		*at = '\0';

		struct tacho_error *err = add_line(reader, line);
		if (!last)
			err = tacho_error_prefer(
				tacho_error_new(
					TACHO_ERR_FORMAT,
					"give a perf.data file, an archive or folded text",
					"there is a NUL byte, so it is not folded text, or is damaged"),
				err);
		if (err)
			return tacho_error_within(err, "%s, line %zu", reader->name,
						  reader->line_number + 1);
		reader->line_number += last == '\n';
	}
	text->length = (size_t)(end - line);
	memmove(text->bytes, line, text->length);
	if (text->length > TACHO_FOLDED_MAX_LINE_BYTES)
		return tacho_error_new(TACHO_ERR_LIMIT, "folded text has one stack on each line",
				       "%s, line %zu: it is longer than %d MiB", reader->name,
				       reader->line_number + 1, TACHO_FOLDED_MAX_LINE_BYTES >> 20);
	return NULL;
}

static struct tacho_error *add_input(struct folded_reader *reader)
{
	struct tacho_profile *profile = reader->profile;
	const struct tacho_filter_spec *filter = &profile->opts.filter;
	const char *name = tacho_strings_intern(&profile->strings, reader->name);

	if (filter->comms || filter->dsos || filter->pids || filter->tids || filter->cpus ||
	    filter->time || filter->selection.count || profile->opts.wall != TACHO_WALL_BOTH ||
	    profile->opts.weighing != TACHO_BY_PERIOD ||
	    profile->opts.needs & TACHO_NEED_PARALLELISM)
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED, "of the filters, only --symbols applies to it",
			"%s is folded text, which has only names and weights", reader->name);
	if (profile->inputs.count > UINT16_MAX)
		return tacho_error_new(TACHO_ERR_LIMIT, "read fewer at once",
				       "there are more than %d inputs", UINT16_MAX + 1);
	reader->input = (uint16_t)profile->inputs.count;
	if (!name ||
	    !tacho_vec_push(&profile->inputs, (struct tacho_profile_input){ .name = name }))
		return tacho_error_no_memory();
	return NULL;
}

static struct tacho_error *add_text(struct folded_reader *reader, struct tacho_input *input)
{
	for (size_t size = 1; size;) {
		const size_t kept = reader->text.length;
		char *room = tacho_text_extend(&reader->text, READ_BYTES);

		if (!room)
			return tacho_error_no_memory();
		TACHO_TRY(tacho_input_read(input, room, READ_BYTES, &size));
		/* The last line of a truncated file may have lost digits of its weight. */
		if (!size && input->truncated)
			break;
		if (!size)
			*room = '\n';
		reader->text.length = kept + TACHO_MAX(size, 1);
		TACHO_TRY(add_lines(reader, kept));
	}
	return NULL;
}

struct tacho_error *tacho_profile_read_folded(struct tacho_profile *profile,
					      struct tacho_input *input)
{
	const char *name = input->name;
	TACHO_LOCAL(folded_reader)
	reader = { .profile = profile,
		   .name = name,
		   .fractional = TACHO_TABLE(struct tacho_entry_key, struct fractional_entry) };

	profile->is_private |= !tacho_input_is_public(input);
	TACHO_TRY(add_input(&reader));
	TACHO_TRY(tacho_input_outcome(input, add_text(&reader, input)));
	TACHO_TRY(add_fractional(&reader));
	for (size_t id = 0; id < reader.weights.count; id++) {
		uint64_t *period = &profile->events.items[id].folded_period;

		*period = TACHO_MAX(*period, guess_period(&reader.weights.items[id]));
	}
	tacho_input_warn_truncated(input, &profile->diagnostics);
	if (reader.stacks > 1 && reader.stacks_with_two_weights == reader.stacks)
		tacho_warn(&profile->diagnostics, TACHO_WARN_AMBIGUOUS_INPUT, name,
			   "if it compares two profiles, give those to 'tacho diff'",
			   "every line of %s ends with two numbers; the last is its weight", name);
	return NULL;
}

#include "profile/folded.h"

#include <errno.h>
#include <fcntl.h>

#include "format/folded.h"

#define UNNAMED_EVENT "samples"
#define PEEK_BYTES 512
#define READ_BYTES (256 << 10)

bool tacho_holds_text(int fd)
{
	char start[PEEK_BYTES];
	ssize_t size = pread(fd, start, sizeof(start), lseek(fd, 0, SEEK_CUR));
	int copy[2];

	if (size < 0 && pipe2(copy, O_CLOEXEC) == 0) {
		size = TEMP_FAILURE_RETRY(tee(fd, copy[1], sizeof(start), 0));
		size = size > 0 ? read(copy[0], start, sizeof(start)) : size;
		close(copy[0]);
		close(copy[1]);
	}
	return size > 0 && tacho_folded_is_text(start, (size_t)size);
}

struct folded_reader {
	struct tacho_profile *profile;
	const char *name;
	uint16_t input;
	size_t line_number, stacks;
	size_t stacks_with_two_weights;
	struct tacho_folded_line line;
	struct tacho_strings names;
	TACHO_VEC(uint32_t) frame_of_name, stack;
	struct tacho_text text;
};

static void folded_reader_fini(struct folded_reader *reader)
{
	tacho_vec_fini(&reader->line.frames);
	tacho_strings_fini(&reader->names);
	tacho_vec_fini(&reader->frame_of_name);
	tacho_vec_fini(&reader->stack);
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

		if (event->name == name && event->nanoseconds == reader->line.nanoseconds)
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

	return last && !last[1 + strspn(last + 1, "0123456789")];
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
	if (profile->events.items[key.event].all.period > INT64_MAX - line->weight)
		return tacho_error_new(TACHO_ERR_LIMIT, "use a larger unit",
				       "the weights add up to more than 2^63");
	if (!line->weight)
		return NULL;

	const size_t most = profile->opts.max_stack ? profile->opts.max_stack : SIZE_MAX;
	reader->stack.count = 0;
	for (size_t i = line->frames.count; i-- && reader->stack.count < most;) {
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
	return tacho_profile_add_entry(profile, &key,
				       (struct tacho_total){ line->weight, line->weight }, NULL);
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
		if (!last && (!err || tacho_error_code(err) != TACHO_ERR_UNSUPPORTED)) {
			tacho_error_free(err);
			err = tacho_error_new(TACHO_ERR_FORMAT,
					      "folded text has none: is it damaged?",
					      "there is a NUL byte");
		}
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
	    filter->time || profile->opts.wall != TACHO_WALL_BOTH ||
	    profile->opts.weighing != TACHO_BY_PERIOD)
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

struct tacho_error *tacho_profile_read_folded(struct tacho_profile *profile, int fd,
					      const char *name)
{
	TACHO_LOCAL(folded_reader) reader = { .profile = profile, .name = name };

	TACHO_TRY(add_input(&reader));
	for (ssize_t size = 1; size;) {
		const size_t kept = reader.text.length;
		char *room = tacho_text_extend(&reader.text, READ_BYTES);

		if (!room)
			return tacho_error_no_memory();
		size = TEMP_FAILURE_RETRY(read(fd, room, READ_BYTES));
		if (size < 0)
			return tacho_error_os(errno, "cannot read %s", name);
		if (!size)
			*room = '\n';
		reader.text.length = kept + (size_t)TACHO_MAX(size, 1);
		TACHO_TRY(add_lines(&reader, kept));
	}
	if (reader.stacks > 1 && reader.stacks_with_two_weights == reader.stacks)
		tacho_warn(&profile->diagnostics, TACHO_WARN_AMBIGUOUS_INPUT, name,
			   "if it compares two profiles, give those to 'tacho diff'",
			   "every line of %s ends with two numbers; the last is its weight", name);
	return NULL;
}

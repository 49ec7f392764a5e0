#include "stream/tracepoints.h"

#include "base/dynlib.h"
#include "base/trial.h"
#include "format/tracing.h"
#include "stack/chain.h"
#include "stream/print_guards.h"
#include "stream/resolver.h"

/* clang-format off */
#define FUNCTIONS(X) \
	X(tep_alloc) X(tep_free) X(tep_set_file_bigendian) X(tep_set_long_size) \
	X(tep_set_page_size) X(tep_set_function_resolver) X(tep_register_print_string) \
	X(tep_parse_format) X(tep_print_event) X(trace_seq_init) X(trace_seq_reset) \
	X(trace_seq_terminate) X(trace_seq_destroy)
/* clang-format on */

#define PRINT_LABEL "\nprint fmt:"
#define TRIAL_BYTES 1024
#define FIELD_IS_RELATIVE 256 /* TEP_FIELD_IS_RELATIVE, which older headers lack */

/* libtraceevent's tokenizer has one state for the whole process. */
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

struct tacho_tracepoints {
	struct {
		FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} api;
	struct tep_handle *tep;
	bool swapped;
	TACHO_VEC(struct tep_event *) formats; /* by event; NULL: none */

	/* For printing, which changes the handle. */
	pthread_mutex_t lock;
	struct trace_seq printed;
	uint64_t printed_end; /* the position after the sample that it holds */
	const struct tacho_view *view;
	struct tacho_print_guards guards;
	/* The library follows a sample's offsets and lengths without looking at its size. */
	unsigned char room[TACHO_GUARDED_BYTES];
};

void tacho_tracepoints_free(struct tacho_tracepoints *points)
{
	if (points && points->printed.buffer)
		points->api.trace_seq_destroy(&points->printed);
	if (points && points->tep) {
		tacho_print_guards_fini(&points->guards);
		points->api.tep_free(points->tep);
		tacho_vec_fini(&points->formats);
	}
	free(points);
}

static char *name_kernel_address(void *context, unsigned long long *address, char **module)
{
	const struct tacho_tracepoints *points = context;

	if (!points->view)
		return NULL;

	const struct tacho_location location =
		tacho_location_at(points->view, PERF_RECORD_MISC_KERNEL, *address, 0);
	const struct tacho_symbol *symbol =
		location.image ? tacho_image_symbol(location.image, location.offset) : NULL;

	if (!symbol)
		return NULL;
	*module = location.image->spec.kind == TACHO_IMAGE_MODULE ? (char *)location.image->name
								  : NULL;
	*address -= location.offset - symbol->start;
	return (char *)tacho_symbol_name(location.image, symbol);
}

/* The kernel's constant strings, as lines of 0xADDRESS : "TEXT". */
static struct tacho_error *add_constants(struct tacho_tracepoints *points, struct tacho_bytes list)
{
	TACHO_AUTOFREE char *copy = strndup(list.size ? list.data : "", list.size);

	if (!copy)
		return tacho_error_no_memory();
	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		const char *text = strstr(line, " : \"");

		/* The library takes the quotes and a last \n off without minding the length. */
		if (text && strlen(text) > strlen(" : \"\\n\""))
			points->api.tep_register_print_string(points->tep, text + strlen(" : "),
							      strtoull(line, NULL, 16));
	}
	return NULL;
}

static bool open_handle(struct tacho_tracepoints *points, const struct tacho_tracing *tracing)
{
	points->tep = points->api.tep_alloc();
	if (!points->tep)
		return false;
	points->api.tep_set_file_bigendian(points->tep, tracing->big_endian ? TEP_BIG_ENDIAN
									    : TEP_LITTLE_ENDIAN);
	points->api.tep_set_long_size(points->tep, tracing->long_size == 4 ? 4 : 8);
	points->api.tep_set_page_size(points->tep, (int)tracing->page_size);
	return points->api.tep_set_function_resolver(points->tep, name_kernel_address, points) == 0;
}

static bool fields_fit(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if (!field->name || (unsigned)field->offset > UINT16_MAX ||
		    (unsigned)field->size > UINT16_MAX)
			return false;
	return true;
}

/* Print the first `size` bytes of the room into `printed`. */
static void print_room(struct tacho_tracepoints *points, const struct tep_event *format,
		       size_t size, int cpu)
{
	/* The library picks the format by the data's first field, which must not stray. */
	const uint16_t id =
		points->swapped ? __builtin_bswap16((uint16_t)format->id) : (uint16_t)format->id;
	struct tep_record record = { .data = points->room, .size = (int)size, .cpu = cpu };

	/* The library takes a field of size 0 to run to the end, even if it starts beyond that. */
	for (const struct tep_format_field *field = format->format.fields; field;
	     field = field->next)
		if (!field->size)
			record.size = TACHO_MAX(record.size, field->offset);
	memcpy(points->room, &id, sizeof(id));
	points->api.trace_seq_reset(&points->printed);
	points->api.tep_print_event(points->tep, &points->printed, &record, "%s", TEP_PRINT_INFO);
	points->api.trace_seq_terminate(&points->printed);
}

struct format_text {
	struct tacho_tracepoints *points;
	const struct tacho_tracing *tracing;
	const struct tacho_tracepoint *point;
	const char *text;
	bool only_fields; /* the print format is not the recording's */
};

static struct tep_event *parse_text(const struct format_text *given)
{
	struct tacho_tracepoints *points = given->points;
	struct tep_event *format = NULL;

	if (points->api.tep_parse_format(points->tep, &format, given->text, strlen(given->text),
					 given->point->system) != 0)
		return NULL;

	const struct tep_format_field *type = tacho_format_field(format, "common_type");
	if ((uint64_t)format->id != given->point->id || given->point->id > UINT16_MAX || !type ||
	    type != format->format.common_fields || type->offset ||
	    type->size != sizeof(uint16_t) || !fields_fit(format->format.common_fields) ||
	    !fields_fit(format->format.fields))
		return NULL;
	for (const struct tep_format_field *field = type; field; field = field->next)
		if (!field->size)
			return NULL;
	if (!given->only_fields && format->flags & TEP_EVENT_FL_FAILED)
		return NULL;
	if (given->only_fields)
		format->flags = (int)TEP_EVENT_FL_FAILED;
	return given->only_fields || tacho_print_guards_add(&points->guards, format) ? format
										     : NULL;
}

/* In a child process: all that will be done with a format, down to freeing it. */
static bool rehearse(void *context)
{
	static const unsigned char fillings[] = { 0, 1, 0xff };
	const struct format_text *given = context;

	/* A handle of its own, so that the time does not grow with the formats before it. */
	given->points->guards = (struct tacho_print_guards){ 0 };

	const struct tep_event *format =
		open_handle(given->points, given->tracing) ? parse_text(given) : NULL;

	for (size_t i = 0; format && i < TACHO_COUNT(fillings); i++) {
		memset(given->points->room, fillings[i], TRIAL_BYTES);
		print_room(given->points, format, TRIAL_BYTES, 0);
	}
	if (format)
		tacho_tracepoints_free(given->points);
	return format;
}

/* The parser crashes or loops on some damaged texts, so it gets only those that it has survived. */
static struct tacho_error *parse_if_safe(struct format_text given, struct tep_event **out)
{
	bool passed = false;

	pthread_mutex_lock(&parser_lock);

	struct tacho_error *err = tacho_trial(rehearse, &given, &passed);
	*out = !err && passed ? parse_text(&given) : NULL;
	pthread_mutex_unlock(&parser_lock);
	return err;
}

static struct tacho_error *parse_format(struct tacho_tracepoints *points,
					const struct tacho_tracing *tracing,
					const struct tacho_tracepoint *point,
					struct tep_event **out)
{
	TACHO_LOCAL(tacho_text) fields = { 0 };

	/* The library finds formats by id, so events of one tracepoint must share theirs. */
	tacho_vec_each(known, &points->formats)
		if ((*out = *known) && (uint64_t)(*known)->id == point->id)
			return NULL;
	TACHO_TRY(parse_if_safe(
		(struct format_text){ points, tracing, point, point->format, false }, out));

	const char *print_format = strstr(point->format, PRINT_LABEL);
	if (*out || !print_format)
		return NULL;
	tacho_text_append(&fields, point->format, (size_t)(print_format - point->format));
	tacho_text_add(&fields, PRINT_LABEL " \"\"\n");
	TACHO_TRY(tacho_text_check(&fields));
	return parse_if_safe(
		(struct format_text){ points, tracing, point, tacho_text_string(&fields), true },
		out);
}

struct tacho_error *tacho_tracepoints_new(const struct tacho_recording *recording,
					  struct tacho_tracepoints **out)
{
	struct tacho_cursor cur = tacho_recording_feature(recording, TACHO_FEATURE_TRACING_DATA);
	TACHO_LOCAL(tacho_tracing) tracing = { 0 };

	TACHO_TRY(tacho_tracing_init(&tracing, &cur));
	if (!tracing.tracepoints.count)
		return tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"record a tracepoint, as in -e sched:sched_switch, and let the recorder finish",
			"the recording has no tracepoint formats");

	TACHO_SCOPED(tacho_tracepoints) points = calloc(1, sizeof(*points));
	if (!points)
		return tacho_error_no_memory();
	TACHO_TRY(TACHO_DYNLIB_LOAD(TRACEEVENT, FUNCTIONS, &points->api));
	points->swapped = cur.swapped;
	points->api.trace_seq_init(&points->printed);
	if (!open_handle(points, &tracing))
		return tacho_error_no_memory();
	TACHO_TRY(add_constants(points, tracing.printk_formats));
	tacho_vec_each(event, &recording->events) {
		const struct tacho_tracepoint *point =
			(*event)->attr.type == PERF_TYPE_TRACEPOINT
				? tacho_tracing_find(&tracing, (*event)->attr.config)
				: NULL;
		struct tep_event *format = NULL;

		if (point)
			TACHO_TRY(parse_format(points, &tracing, point, &format));
		if (!tacho_vec_push(&points->formats, format))
			return tacho_error_no_memory();
	}
	*out = TACHO_STEAL(points);
	return NULL;
}

static const struct tep_event *format_of(const struct tacho_tracepoints *points,
					 const struct tacho_recorded_event *event)
{
	return event->index < points->formats.count ? points->formats.items[event->index] : NULL;
}

const char *tacho_tracepoints_field_name(struct tacho_tracepoints *points,
					 const struct tacho_recorded_event *event, size_t index)
{
	const struct tep_event *format = format_of(points, event);
	const struct tep_format_field *field = format ? format->format.fields : NULL;

	for (; field && index; index--)
		field = field->next;
	return field ? field->name : NULL;
}

/* With the lock held. Each of a report's columns asks for the same sample in turn. */
static const char *print(struct tacho_tracepoints *points, const struct tacho_sample *sample,
			 const struct tacho_view *view, struct tacho_text *out)
{
	const struct tep_event *format = format_of(points, sample->record->event);
	const uint64_t end = sample->record->position + sample->record->size;

	if (!format || sample->raw.size < sizeof(uint16_t))
		return "";
	if (points->printed_end != end) {
		memcpy(points->room, sample->raw.data, sample->raw.size);
		points->view = view;
		print_room(points, format, sample->raw.size, sample->record->cpu);
		points->printed_end = end;
		memset(points->room, 0, sample->raw.size);
	}
	out->failed |= points->printed.state != TRACE_SEQ__GOOD;
	return out->failed ? "" : points->printed.buffer;
}

void tacho_tracepoints_print(struct tacho_tracepoints *points, const struct tacho_sample *sample,
			     const struct tacho_view *view, struct tacho_text *out)
{
	pthread_mutex_lock(&points->lock);
	tacho_text_add(out, print(points, sample, view, out));
	pthread_mutex_unlock(&points->lock);
}

/* What follows FIELD= at the start of a word, or NULL. */
static const char *after_label(const char *text, const char *field)
{
	const size_t length = strlen(field);

	for (const char *at = text; *at && (at = strstr(at, field)); at++)
		if ((at == text || at[-1] == ' ') && at[length] == '=')
			return at + length + 1;
	return NULL;
}

bool tacho_tracepoints_print_field(struct tacho_tracepoints *points,
				   const struct tacho_sample *sample, const struct tacho_view *view,
				   const char *field, struct tacho_text *out)
{
	const struct tep_event *format = format_of(points, sample->record->event);

	if (!format || !format->print_fmt.format || !after_label(format->print_fmt.format, field))
		return false;
	pthread_mutex_lock(&points->lock);

	const char *value = after_label(print(points, sample, view, out), field);
	if (value)
		tacho_text_append(out, value, strcspn(value, " "));
	pthread_mutex_unlock(&points->lock);
	return value;
}

const char *tacho_tracepoints_name(const struct tacho_tracepoints *points,
				   const struct tacho_recorded_event *event)
{
	const struct tep_event *format = format_of(points, event);

	return format ? format->name : NULL;
}

const struct tep_format_field *tacho_tracepoints_field(const struct tacho_tracepoints *points,
						       const struct tacho_recorded_event *event,
						       const char *name)
{
	const struct tep_event *format = format_of(points, event);

	return format ? tacho_format_field(format, name) : NULL;
}

unsigned tacho_tracepoints_field_width(struct tacho_tracepoints *points,
				       const struct tacho_recorded_event *event, const char *field)
{
	const struct tep_format_field *found = tacho_tracepoints_field(points, event, field);

	if (!found)
		return 0;
	/* Else there is room for it in hexadecimal. */
	return (unsigned)(found->flags & TEP_FIELD_IS_STRING ? TACHO_MAX(found->size, 1)
							     : 2 * found->size + 2);
}

static struct tacho_cursor field_bytes(const struct tep_format_field *field,
				       struct tacho_cursor raw)
{
	struct tacho_cursor whole = raw;

	tacho_cursor_take(&raw, (uint64_t)field->offset, 1);
	if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
		return tacho_cursor_slice(&raw, field->size ? (size_t)field->size : raw.left);

	const uint32_t where = tacho_cursor_u32(&raw);
	const size_t base = field->flags & FIELD_IS_RELATIVE ? whole.left - raw.left : 0;
	whole.overrun = raw.overrun;
	tacho_cursor_take(&whole, base + (where & UINT16_MAX), 1);
	return tacho_cursor_slice(&whole, where >> 16);
}

static struct tacho_trace_value read_number(const struct tep_format_field *field,
					    struct tacho_cursor cur)
{
	const unsigned spare = 64 - 8 * (unsigned)cur.left;
	const uint64_t number = cur.left == 1	? tacho_cursor_u8(&cur)
				: cur.left == 2 ? tacho_cursor_u16(&cur)
				: cur.left == 4 ? tacho_cursor_u32(&cur)
						: tacho_cursor_u64(&cur);

	/* The kernel keeps addresses in unsigned longs too. */
	if (field->flags & TEP_FIELD_IS_POINTER ||
	    (field->flags & TEP_FIELD_IS_LONG && !(field->flags & TEP_FIELD_IS_SIGNED)))
		return (struct tacho_trace_value){ TACHO_TRACE_POINTER, .number = number };
	if (field->flags & TEP_FIELD_IS_SIGNED)
		return (struct tacho_trace_value){
			TACHO_TRACE_SIGNED,
			.number = (uint64_t)((int64_t)(number << spare) >> spare)
		};
	return (struct tacho_trace_value){ TACHO_TRACE_UNSIGNED, .number = number };
}

struct tacho_trace_value tacho_tracepoints_read(const struct tacho_tracepoints *points,
						const struct tacho_sample *sample,
						const struct tep_format_field *field)
{
	if (!field)
		return (struct tacho_trace_value){ 0 };

	const struct tacho_cursor cur =
		field_bytes(field, (struct tacho_cursor){ sample->raw.data, sample->raw.size,
							  points->swapped, false });
	if (cur.overrun || !cur.pos)
		return (struct tacho_trace_value){ 0 };
	if (!(field->flags & TEP_FIELD_IS_ARRAY) && cur.left <= 8 &&
	    __builtin_popcountl(cur.left) == 1)
		return read_number(field, cur);
	if (field->flags & TEP_FIELD_IS_STRING)
		return (struct tacho_trace_value){
			TACHO_TRACE_STRING, cur.left,
			.bytes = { cur.pos, strnlen((const char *)cur.pos, cur.left) }
		};
	return (struct tacho_trace_value){ TACHO_TRACE_BYTES, .bytes = { cur.pos, cur.left } };
}

#include "format/overlay.h"

#include "format/encode.h"

#define WORD sizeof(uint64_t)
#define HEADER sizeof(struct perf_event_header)

const char *tacho_language_name(enum tacho_language language)
{
	static const char *const names[TACHO_LANGUAGES] = { "native", "python", "java",
							    "javascript" };

	return names[language];
}

static struct tacho_cursor body_of(const struct tacho_record *record)
{
	return (struct tacho_cursor){ (const unsigned char *)record->bytes + HEADER,
				      record->size - HEADER, record->swapped, false };
}

bool tacho_overlay_of(const struct tacho_record *sample, struct tacho_overlay *out)
{
	if (!(sample->misc & TACHO_MISC_OVERLAY) || !tacho_recorded_event_is_ours(sample->event))
		return false;

	struct tacho_cursor last = body_of(sample);
	tacho_cursor_take(&last, last.left - WORD, 1);

	const uint64_t footer = tacho_cursor_u64(&last), bytes = (uint32_t)footer * WORD;
	*out = (struct tacho_overlay){ body_of(sample), (enum tacho_stack_end)(footer >> 32) };
	tacho_cursor_take(&out->words, out->words.left - WORD - bytes, 1);
	out->words.left = bytes;
	return !last.overrun && !out->words.overrun && footer >> 32 <= TACHO_STACK_TOO_DEEP;
}

bool tacho_encode_overlay(struct tacho_text *out, size_t start, const uint64_t *words, size_t count,
			  enum tacho_stack_end end)
{
	struct perf_event_header header;

	tacho_text_append(out, words, count * WORD);
	tacho_encode_u64(out, (uint64_t)end << 32 | count);
	if (!out->failed) {
		memcpy(&header, out->bytes + start, HEADER);
		header.misc |= TACHO_MISC_OVERLAY;
		memcpy(out->bytes + start, &header, HEADER);
	}
	return tacho_encode_end(out, start);
}

void tacho_encode_runtime_function(struct tacho_text *out, uint64_t event_id,
				   const struct tacho_runtime_function *function)
{
	const size_t start = tacho_encode_begin(out, TACHO_RECORD_EVENT_UPDATE, 0);

	tacho_encode_u64(out, TACHO_UPDATE_RUNTIME_FUNCTION);
	tacho_encode_u64(out, event_id);
	tacho_encode_u64(out, function->address);
	tacho_encode_u64(out, function->source.latest_ns);
	tacho_encode_u64(out, function->source.size);
	tacho_encode_u64(out, (uint64_t)function->first_line << 32 | function->source.user);
	tacho_text_append(out, function->name, strlen(function->name) + 1);
	tacho_text_append(out, function->file, strlen(function->file) + 1);
	tacho_encode_end(out, start);
}

bool tacho_runtime_function_of(const struct tacho_record *update,
			       struct tacho_runtime_function *out)
{
	struct tacho_cursor cur = body_of(update);

	if (tacho_cursor_u64(&cur) != TACHO_UPDATE_RUNTIME_FUNCTION)
		return false;
	tacho_cursor_u64(&cur);
	out->address = tacho_cursor_u64(&cur);
	out->source.latest_ns = tacho_cursor_u64(&cur);
	out->source.size = tacho_cursor_u64(&cur);

	const uint64_t line_and_user = tacho_cursor_u64(&cur);
	out->source.user = (uint32_t)line_and_user;
	out->first_line = (uint32_t)(line_and_user >> 32);
	out->name = tacho_cursor_string(&cur);
	out->file = tacho_cursor_string(&cur);
	return !cur.overrun && tacho_address_language(out->address);
}

#include "format/labels.h"

#include <ctype.h>

#include "base/cursor.h"
#include "format/encode.h"
#include "format/layout.h"

static void copy_part(char *out, size_t size, const char *text, size_t length)
{
	*(char *)mempcpy(out, text, TACHO_MIN(length, size - 1)) = '\0';
}

bool tacho_labels_next(const char **rest, struct tacho_label *out)
{
	while (**rest) {
		const char *line = *rest;
		const size_t length = strcspn(line, "\n"), key_length = strcspn(line, "=\n");

		*rest += length + (line[length] == '\n');
		if (!key_length || key_length == length)
			continue;
		copy_part(out->key, sizeof(out->key), line, key_length);
		copy_part(out->value, sizeof(out->value), line + key_length + 1,
			  length - key_length - 1);
		return true;
	}
	return false;
}

bool tacho_labels_find(const char *set, const char *key, struct tacho_label *out)
{
	while (tacho_labels_next(&set, out))
		if (strcmp(out->key, key) == 0)
			return true;
	return false;
}

void tacho_labels_add(struct tacho_text *set, const char *key, const char *value)
{
	const int length = (int)strcspn(value, "\n");

	if (length)
		tacho_text_printf(set, "%s=%.*s\n", key, length, value);
}

static size_t trim(const char **text, size_t length)
{
	for (; length && isspace((unsigned char)**text); length--)
		++*text;
	while (length && isspace((unsigned char)(*text)[length - 1]))
		length--;
	return length;
}

static bool is_key(const char *key)
{
	static const char others[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789.-/";

	return *key && !key[strspn(key, others)] && !strchr("0123456789.-/", *key);
}

struct tacho_error *tacho_label_parse(const char *text, struct tacho_label *out)
{
	const char *key = text, *value = strchr(text, '=');

	if (!value)
		return tacho_error_new(TACHO_ERR_INVALID, "write KEY=VALUE, such as env=prod",
				       "the label '%s' has no value", text);

	const size_t key_length = trim(&key, (size_t)(value++ - text));
	const size_t value_length = trim(&value, strlen(value));
	if (key_length > TACHO_MAX_LABEL_KEY || value_length > TACHO_MAX_LABEL_VALUE)
		return tacho_error_new(TACHO_ERR_LIMIT, "shorten it",
				       "a label is too long (maximum %d bytes of key, %d of value)",
				       TACHO_MAX_LABEL_KEY, TACHO_MAX_LABEL_VALUE);
	copy_part(out->key, sizeof(out->key), key, key_length);
	copy_part(out->value, sizeof(out->value), value, value_length);
	if (!is_key(out->key))
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"start it with a letter, and use letters, digits and any of _ . - /",
			"'%s' is not a label's key", out->key);
	if (strchr(out->value, '\n'))
		return tacho_error_new(TACHO_ERR_INVALID, "give one line",
				       "the value of the label %s has several lines", out->key);
	return NULL;
}

void tacho_encode_labels(struct tacho_text *out, uint64_t event_id,
			 struct tacho_labels_change change)
{
	const size_t start = tacho_encode_begin(out, TACHO_RECORD_EVENT_UPDATE, 0);

	tacho_encode_u64(out, TACHO_UPDATE_LABELS);
	tacho_encode_u64(out, event_id);
	tacho_encode_u64(out, change.since_ns);
	tacho_encode_u64(out, (uint64_t)(int64_t)change.pid);
	tacho_text_append(out, change.set, strlen(change.set) + 1);
	tacho_encode_end(out, start);
}

bool tacho_labels_change_of(const struct tacho_record *record, struct tacho_labels_change *out)
{
	struct tacho_cursor cur = { record->bytes, record->size, record->swapped, false };

	tacho_cursor_u64(&cur); /* the header */
	if (record->type != TACHO_RECORD_EVENT_UPDATE ||
	    tacho_cursor_u64(&cur) != TACHO_UPDATE_LABELS)
		return false;
	tacho_cursor_u64(&cur); /* the event */
	out->since_ns = tacho_cursor_u64(&cur);
	out->pid = (int32_t)tacho_cursor_u64(&cur);
	out->set = tacho_cursor_string(&cur);
	return !cur.overrun;
}

#include "base/json.h"

void tacho_json_key(struct tacho_json *json, const char *key)
{
	tacho_text_json(tacho_json_value(json, NULL), key);
	tacho_text_add(json->text, json->spaced ? " : " : ":");
	json->needs_comma = false;
}

void tacho_json_open(struct tacho_json *json, const char *key, char bracket)
{
	tacho_text_char(tacho_json_value(json, key), bracket);
	json->needs_comma = false;
}

void tacho_json_break(struct tacho_json *json)
{
	tacho_text_char(tacho_json_value(json, NULL), '\n');
	json->needs_comma = false;
}

void tacho_json_string(struct tacho_json *json, const char *key, const char *value)
{
	if (value)
		tacho_text_json(tacho_json_value(json, key), value);
	else
		tacho_json_raw(json, key, "null");
}

void tacho_json_unsigned(struct tacho_json *json, const char *key, uint64_t value)
{
	tacho_text_decimal(tacho_json_value(json, key), value, 0, 0);
}

void tacho_json_signed(struct tacho_json *json, const char *key, int64_t value)
{
	tacho_text_repeat(tacho_json_value(json, key), '-', value < 0);
	tacho_text_decimal(json->text, value < 0 ? -(uint64_t)value : (uint64_t)value, 0, 0);
}

void tacho_json_bool(struct tacho_json *json, const char *key, bool value)
{
	tacho_json_raw(json, key, value ? "true" : "false");
}

void tacho_json_address(struct tacho_json *json, const char *key, uint64_t value)
{
	tacho_text_add(tacho_json_value(json, key), "\"0x");
	tacho_text_hex(json->text, value, 0, 0);
	tacho_text_char(json->text, '"');
}

void tacho_json_raw(struct tacho_json *json, const char *key, const char *encoded)
{
	tacho_text_add(tacho_json_value(json, key), encoded);
}

void tacho_json_warning(struct tacho_json *json, const struct tacho_error *warning)
{
	const char *remedy = tacho_error_remedy(warning);
	const double share = tacho_warning_share(warning);

	tacho_json_string(json, "kind", tacho_warning_kind_name(tacho_warning_kind(warning)));
	tacho_json_string(json, "subject", tacho_warning_subject(warning));
	if (share > 0)
		tacho_text_printf(tacho_json_value(json, "share"), "%.6g", TACHO_MIN(share, 1.0));
	else
		tacho_json_raw(json, "share", "null");
	tacho_json_string(json, "message", tacho_error_cause(warning));
	tacho_json_string(json, "hint", remedy ? remedy : "");
}

void tacho_json_enclose(struct tacho_json *json, size_t start)
{
	if (json->text->length > start)
		json->text->bytes[start] = '['; /* it was the first fragment's comma */
	else
		tacho_text_char(json->text, '[');
	tacho_json_close(json, "]");
}

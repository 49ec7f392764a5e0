#include "session/push/reply.h"

#include <tacho/records.h>

#include "base/cursor.h"

#define MAX_MESSAGE_BYTES 200

enum {
	RESPONSE_PARTIAL_SUCCESS = 1,
	PARTIAL_REJECTED = 1,
	PARTIAL_MESSAGE = 2,
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

static uint64_t take_varint(struct tacho_cursor *cur)
{
	uint64_t value = 0, byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7)
		value |= ((byte = tacho_cursor_u8(cur)) & 0x7f) << shift;
	return value;
}

/* The number in a message's field, or the size of its bytes; 0 if it is absent or damaged. */
static uint64_t find_field(struct tacho_bytes message, unsigned wanted, struct tacho_bytes *out)
{
	struct tacho_cursor cur = { message.data, message.size, false, false };

	*out = (struct tacho_bytes){ "", 0 };
	while (cur.left && !cur.overrun) {
		const uint64_t tag = take_varint(&cur), value = take_varint(&cur);
		const void *bytes = tacho_cursor_take(&cur, (tag & 7) == WIRE_BYTES ? value : 0, 1);

		if (cur.overrun || ((tag & 7) != WIRE_BYTES && (tag & 7) != WIRE_VARINT))
			break;
		if (tag >> 3 != wanted)
			continue;
		if ((tag & 7) == WIRE_BYTES)
			*out = (struct tacho_bytes){ bytes, value };
		return value;
	}
	return 0;
}

static enum tacho_delivery judge_success(const struct tacho_http_reply *reply,
					 const struct tacho_headers *headers,
					 struct tacho_error **out_trouble)
{
	struct tacho_bytes partial, text;

	find_field((struct tacho_bytes){ reply->body.bytes, reply->body.length },
		   RESPONSE_PARTIAL_SUCCESS, &partial);

	const bool rejects = find_field(partial, PARTIAL_REJECTED, &text);
	find_field(partial, PARTIAL_MESSAGE, &text);

	TACHO_AUTOFREE char *message = strndup(text.data, text.size);
	const bool shows = message && *message && !tacho_headers_appear_in(headers, message);
	if (rejects || shows)
		*out_trouble = tacho_error_new(
			TACHO_ERR_LIMIT, "the server's log may say more", "the server %s%s%.*s",
			rejects ? "rejected part of a profile" : "took the profile, and warns",
			shows ? ": " : "", MAX_MESSAGE_BYTES, shows ? message : "");
	return rejects ? TACHO_DELIVERY_PARTIAL : TACHO_DELIVERY_DONE;
}

static const char *remedy_for(long status)
{
	switch (status) {
	case 401:
	case 403:
		return "check the credentials in OTEL_EXPORTER_OTLP_HEADERS";
	case 404:
	case 405:
		return "check the URL's path; the Collector needs a profiles pipeline, and "
		       "--feature-gates=service.profilesSupport";
	case 413:
		return "use a shorter --push-interval, or a lower -F";
	default:
		return status / 100 == 3 ? "give the URL that it redirects to"
					 : "check that it takes OTLP profiles 1.10 over HTTP";
	}
}

enum tacho_delivery tacho_reply_judge(const struct tacho_http_reply *reply,
				      const struct tacho_headers *headers,
				      struct tacho_error **out_trouble)
{
	const long status = reply->status;

	*out_trouble = NULL;
	if (status / 100 == 2 && reply->is_page) {
		*out_trouble = tacho_error_new(
			TACHO_ERR_INVALID, "check the URL, and whether it wants a login",
			"the server answers with a web page, so profiles are dropped");
		return TACHO_DELIVERY_REFUSED;
	}
	if (status / 100 == 2)
		return judge_success(reply, headers, out_trouble);
	if (reply->is_untrusted) {
		*out_trouble = tacho_error_new(
			TACHO_ERR_DENIED,
			"name its authority's certificate in OTEL_EXPORTER_OTLP_CERTIFICATE",
			"the server's certificate cannot be verified, so profiles are dropped");
		return TACHO_DELIVERY_REFUSED;
	}
	if (!status) {
		*out_trouble =
			tacho_error_new(TACHO_ERR_OS, "check the URL; tacho keeps trying meanwhile",
					"%s", reply->failure);
		return TACHO_DELIVERY_LATER;
	}
	if (status == 429 || (status >= 502 && status <= 504)) {
		*out_trouble = tacho_error_new(TACHO_ERR_LIMIT, "tacho keeps trying",
					       "the server is busy or down (HTTP %ld)", status);
		return TACHO_DELIVERY_LATER;
	}
	*out_trouble = tacho_error_new(TACHO_ERR_INVALID, remedy_for(status),
				       "the server refuses profiles (HTTP %ld)", status);
	return TACHO_DELIVERY_REFUSED;
}

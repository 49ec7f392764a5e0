/* Writing protocol buffers. The formats' messages hold only numbers, bytes and other messages. */
#ifndef TACHO_EXPORT_PROTOBUF_H
#define TACHO_EXPORT_PROTOBUF_H

#include <endian.h>

#include "export/spelling.h"

/** Nothing for 0, which is what a missing field reads as. */
static inline void tacho_proto_number(struct tacho_text *out, unsigned field, uint64_t value)
{
	if (!value)
		return;
	tacho_text_varint(out, field << 3);
	tacho_text_varint(out, value);
}

static inline void tacho_proto_fixed64(struct tacho_text *out, unsigned field, uint64_t value)
{
	const uint64_t stored = htole64(value);

	tacho_text_varint(out, field << 3 | 1);
	tacho_text_append(out, &stored, sizeof(stored));
}

static inline void tacho_proto_bytes(struct tacho_text *out, unsigned field, const void *bytes,
				     size_t size)
{
	tacho_text_varint(out, field << 3 | 2);
	tacho_text_varint(out, size);
	tacho_text_append(out, bytes, size);
}

/** Empties `inner`. */
static inline void tacho_proto_message(struct tacho_text *out, unsigned field,
				       struct tacho_text *inner)
{
	tacho_proto_bytes(out, field, inner->bytes, inner->length);
	out->failed |= inner->failed;
	inner->length = 0;
}

#endif

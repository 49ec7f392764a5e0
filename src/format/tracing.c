#include "format/tracing.h"

static struct tacho_bytes take_sized(struct tacho_cursor *cur, uint64_t size)
{
	struct tacho_cursor slice = tacho_cursor_slice(cur, size);

	return (struct tacho_bytes){ slice.pos, slice.left };
}

static struct tacho_error *take_formats(struct tacho_tracing *tracing, struct tacho_cursor *cur,
					const char *system)
{
	for (uint32_t left = tacho_cursor_u32(cur); left; left--) {
		const struct tacho_bytes bytes = take_sized(cur, tacho_cursor_u64(cur));

		if (cur->overrun)
			break;

		const char *format = tacho_arena_strndup(&tracing->arena, bytes.data, bytes.size);
		if (!format)
			return tacho_error_no_memory();

		const char *id = strstr(format, "\nID: ");
		if (!id || !tacho_starts_with(format, "name: "))
			continue;

		const char *name = format + strlen("name: ");
		struct tacho_tracepoint point = {
			.id = strtoull(id + strlen("\nID: "), NULL, 10),
			.system = system,
			.name = tacho_arena_strndup(&tracing->arena, name, strcspn(name, "\n")),
			.format = format,
		};
		if (!point.name || !tacho_vec_push(&tracing->tracepoints, point))
			return tacho_error_no_memory();
	}
	return NULL;
}

struct tacho_error *tacho_tracing_init(struct tacho_tracing *tracing, struct tacho_cursor *cur)
{
	static const char magic[] = { 027, 010, 0104, 't', 'r', 'a', 'c', 'i', 'n', 'g' };
	char found[sizeof(magic)];

	tacho_cursor_read(cur, found, sizeof(found));
	cur->overrun |= memcmp(found, magic, sizeof(magic)) != 0;
	tacho_cursor_string(cur); /* version */
	tracing->big_endian = tacho_cursor_u8(cur);
	cur->swapped = tracing->big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	tracing->long_size = tacho_cursor_u8(cur);
	tracing->page_size = tacho_cursor_u32(cur);

	tacho_cursor_string(cur); /* "header_page" */
	tracing->header_page = take_sized(cur, tacho_cursor_u64(cur));
	tacho_cursor_string(cur); /* "header_event" */
	take_sized(cur, tacho_cursor_u64(cur));

	TACHO_TRY(take_formats(tracing, cur, "ftrace"));
	for (uint32_t left = tacho_cursor_u32(cur); left && !cur->overrun; left--)
		TACHO_TRY(take_formats(tracing, cur, tacho_cursor_string(cur)));
	take_sized(cur, tacho_cursor_u32(cur)); /* kallsyms, which perf leaves empty */
	tracing->printk_formats = take_sized(cur, tacho_cursor_u32(cur));
	return NULL;
}

void tacho_tracing_fini(struct tacho_tracing *tracing)
{
	tacho_vec_fini(&tracing->tracepoints);
	tacho_arena_fini(&tracing->arena);
}

const struct tacho_tracepoint *tacho_tracing_find(const struct tacho_tracing *tracing, uint64_t id)
{
	tacho_vec_each(point, &tracing->tracepoints)
		if (point->id == id)
			return point;
	return NULL;
}

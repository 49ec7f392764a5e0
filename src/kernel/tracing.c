#include "kernel/tracing.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "format/encode.h"

/* The layout is that of trace-cmd.dat(5), version 6, up to its options. */
static const char magic[] = "\027\010\104tracing0.6";

static void add_name(struct tacho_text *out, const char *name)
{
	tacho_text_append(out, name, strlen(name) + 1);
}

/* A file's size, in `size_bytes` bytes, and then its contents. */
static struct tacho_error *add_file(struct tacho_text *out, const char *root, const char *name,
				    size_t size_bytes)
{
	TACHO_LOCAL(tacho_text) contents = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", root, name);
	TACHO_TRY(tacho_file_read(path, &contents));
	if (size_bytes == sizeof(uint32_t))
		tacho_encode_u32(out, (uint32_t)contents.length);
	else
		tacho_encode_u64(out, contents.length);
	tacho_text_append(out, contents.bytes, contents.length);
	return NULL;
}

static struct tacho_error *add_headers(struct tacho_text *out, const char *root)
{
	static const char *const files[] = { "events/header_page", "events/header_event" };

	add_name(out, magic);
	tacho_text_char(out, __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	tacho_text_char(out, sizeof(long));
	tacho_encode_u32(out, getpagesize());
	for (size_t i = 0; i < TACHO_COUNT(files); i++) {
		add_name(out, strchr(files[i], '/') + 1);
		TACHO_TRY(add_file(out, root, files[i], sizeof(uint64_t)));
	}
	return NULL;
}

/* Each format is listed as a system of its own, which readers accept. */
static struct tacho_error *add_formats(struct tacho_text *out, const char *root,
				       const struct tacho_tracepoint_name *names, size_t count)
{
	char format[PATH_MAX];

	tacho_encode_u32(out, (uint32_t)count);
	for (size_t i = 0; i < count; i++) {
		add_name(out, names[i].system);
		tacho_encode_u32(out, 1);
		snprintf(format, sizeof(format), "events/%s/%s/format", names[i].system,
			 names[i].name);
		TACHO_TRY(add_file(out, root, format, sizeof(uint64_t)));
	}
	return NULL;
}

struct tacho_error *tacho_tracing_describe(struct tacho_recording *recording, const char *root,
					   const struct tacho_tracepoint_name *names, size_t count)
{
	TACHO_LOCAL(tacho_text) data = { 0 };

	TACHO_TRY(add_headers(&data, root));
	tacho_encode_u32(&data, 0); /* ftrace's own formats */
	TACHO_TRY(add_formats(&data, root, names, count));
	tacho_encode_u32(&data, 0); /* kallsyms */

	/* Only root may read these strings, and few formats need them. */
	TACHO_SCOPED(tacho_error) unread =
		add_file(&data, root, "printk_formats", sizeof(uint32_t));
	if (unread)
		tacho_encode_u32(&data, 0);
	tacho_encode_u64(&data, 0); /* names of threads */
	return tacho_encode_feature(recording, TACHO_FEATURE_TRACING_DATA, &data);
}

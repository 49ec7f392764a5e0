#include "export/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

#include "base/file.h"
#include "format/input.h"

struct tacho_error *tacho_sink_init(struct tacho_sink *sink, const struct tacho_profile *source,
				    const char *path, bool gzip)
{
	return tacho_sink_open(sink, path, source->is_private, gzip);
}

struct tacho_error *tacho_sink_open(struct tacho_sink *sink, const char *path, bool is_private,
				    bool gzip)
{
	*sink = (struct tacho_sink){ .name = "the output", .fd = STDOUT_FILENO };
	if (strcmp(path, "-") != 0) {
		TACHO_TRY(tacho_input_protect(path, false));
		TACHO_TRY(tacho_draft_init(&sink->draft, path, is_private ? 0600 : 0666));
		sink->name = path;
		sink->fd = sink->draft.fd;
	}
	if (!gzip)
		return NULL;

	const int copy = fcntl(sink->fd, F_DUPFD_CLOEXEC, 0);
	if (copy < 0)
		return tacho_error_os(errno, "cannot write %s", sink->name);
	sink->gzip = gzdopen(copy, "wb3");
	if (sink->gzip)
		return NULL;
	close(copy);
	return tacho_error_no_memory();
}

void tacho_sink_fini(struct tacho_sink *sink)
{
	if (sink->gzip)
		gzclose(sink->gzip);
	tacho_draft_fini(&sink->draft);
	tacho_text_fini(&sink->text);
}

struct tacho_error *tacho_sink_flush(struct tacho_sink *sink)
{
	const size_t length = sink->text.length;

	if (!sink->gzip)
		return tacho_text_flush(&sink->text, sink->fd, sink->name);
	TACHO_TRY(tacho_text_check(&sink->text));
	sink->text.length = 0;
	if (gzfwrite(sink->text.bytes, 1, length, sink->gzip) != length)
		return tacho_error_os(errno, "cannot write %s", sink->name);
	return NULL;
}

struct tacho_error *tacho_sink_make_private(struct tacho_sink *sink)
{
	if (!sink->draft.path || sink->draft.in_place || fchmod(sink->fd, 0600) == 0)
		return NULL;
	return tacho_error_os(errno, "cannot make %s private", sink->name);
}

struct tacho_error *tacho_sink_commit(struct tacho_sink *sink)
{
	TACHO_TRY(tacho_sink_flush(sink));
	if (sink->gzip && gzclose(TACHO_STEAL(sink->gzip)) != Z_OK)
		return tacho_error_os(errno, "cannot write %s", sink->name);
	return sink->draft.path ? tacho_draft_publish(&sink->draft) : NULL;
}

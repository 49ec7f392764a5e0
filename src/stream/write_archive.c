#include "stream/write_archive.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "base/mapped.h"
#include "base/mapped_guard.h"
#include "binary/locate/search_paths.h"
#include "binary/locate/symbol_files.h"
#include "binary/symbol_failures.h"
#include "stream/sampled_images.h"

struct bundle {
	struct tacho_archive_writer *writer;
	struct tacho_image_marks used;
	const struct tacho_image *image; /* being added */
	bool has_files;
};

static struct tacho_error *add_file(struct bundle *bundle, int fd, const char *member)
{
	TACHO_LOCAL(tacho_mapped) file = { 0 };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return tacho_error_os(errno, "cannot read %s", member);
	TACHO_TRY(tacho_mapped_init(&file, fd, (size_t)status.st_size, member));
	return tacho_archive_writer_add(bundle->writer, member, file.bytes, file.size);
}

static struct tacho_error *add_part(struct bundle *bundle, int directory, const char *file)
{
	TACHO_AUTOCLOSE int fd = openat(directory, file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char member[PATH_MAX];

	snprintf(member, sizeof(member), TACHO_ARCHIVE_RECORDING "/%s", file);
	return add_file(bundle, fd, member);
}

static struct tacho_error *add_directory(struct bundle *bundle, int directory)
{
	TACHO_AUTOFREE struct dirent **entries = NULL;
	const int count = scandirat(directory, ".", &entries, NULL, versionsort);
	struct tacho_error *err = count < 0 ? tacho_error_os(errno, "cannot list the recording")
					    : add_part(bundle, directory, "data");

	for (int i = 0; i < count; i++) {
		if (!err && tacho_source_is_part(entries[i]->d_name))
			err = add_part(bundle, directory, entries[i]->d_name);
		free(entries[i]);
	}
	return err;
}

static struct tacho_error *add_symbol_file(void *context, const struct tacho_symbol_file *file)
{
	struct bundle *bundle = context;
	char id[TACHO_BUILD_ID_TEXT], member[PATH_MAX];

	/* Once it is in the archive, it is as good as the word of whoever made that. */
	if (!tacho_image_trusts(bundle->image, file->owner, bundle->image->spec.path))
		return NULL;
	snprintf(member, sizeof(member), TACHO_ARCHIVE_IMAGES "%s.%s",
		 file->own_id ? tacho_build_id_text(file->own_id, id)
			      : tacho_image_archive_name(bundle->image, id),
		 file->suffix);
	bundle->has_files = true;
	return tacho_archive_writer_add(bundle->writer, member, file->bytes, file->size);
}

static struct tacho_error *fill(struct bundle *bundle, struct tacho_stream *stream,
				bool is_directory, struct tacho_archive_totals *out)
{
	TACHO_TRY(tacho_stream_mark_sampled(stream, &bundle->used));
	TACHO_TRY(is_directory ? add_directory(bundle, stream->input->fd)
			       : add_file(bundle, stream->input->fd, TACHO_ARCHIVE_RECORDING));
	for (uint32_t id = 0; id < bundle->used.by_id.count; id++) {
		if (!tacho_image_is_marked(&bundle->used, id))
			continue;
		bundle->image = tacho_images_at(stream->images, id);
		bundle->has_files = false;
		/* Looking for a name leaves the warning that says why there are none. */
		tacho_image_symbol(bundle->image, tacho_image_jit_offset(bundle->image, 0, 0));
		TACHO_TRY(tacho_image_symbol_files(bundle->image, add_symbol_file, bundle));
		out->images += bundle->has_files;
	}
	TACHO_TRY(tacho_source_check_unchanged(stream->source));
	TACHO_TRY(tacho_mapped_guard_check());
	return tacho_archive_writer_finish(bundle->writer, &out->bytes);
}

struct tacho_error *tacho_stream_write_archive(struct tacho_stream *stream, int fd,
					       const char *name, struct tacho_archive_totals *out)
{
	TACHO_SCOPED(tacho_archive_writer) writer = NULL;
	const bool is_directory = S_ISDIR(stream->input->status.st_mode);

	if (stream->archive)
		return tacho_error_new(TACHO_ERR_INVALID, "copy it as it is",
				       "%s is an archive already", stream->name);
	if (!stream->input->is_plain_file && !is_directory)
		return tacho_error_new(TACHO_ERR_INVALID, "save it to a file, and name that",
				       "%s cannot be read twice, as making an archive takes",
				       stream->name);
	TACHO_TRY(tacho_archive_writer_new(fd, name, stream->end, &writer));

	struct bundle bundle = { .writer = writer };
	*out = (struct tacho_archive_totals){ 0 };

	struct tacho_error *err = fill(&bundle, stream, is_directory, out);
	tacho_image_marks_fini(&bundle.used);
	return err;
}

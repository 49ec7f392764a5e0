/* tacho buildid-cache */
#include <stdio.h>

#include "base/intern.h"
#include "binary/locate/build_id_cache.h"
#include "binary/locate/cached_files.h"
#include "commands.h"
#include "input.h"
#include "inspect/inspect.h"
#include "stream/sampled_images.h"

struct buildid_cache_settings {
	const char *add, *remove, *purge, *update, *missing;
	bool list, list_all, purge_all, verbose;
	struct cli_input input;
};

#define AT(member) offsetof(struct buildid_cache_settings, member)

static const struct cli_option options[] = {
	{ 'a', "add", CLI_STRING, AT(add), "FILE,...",
	  .help = "add programs or libraries, or those that a recording's samples are in" },
	{ 'u', "update", CLI_STRING, AT(update), "FILE,...",
	  .help = "the same, but replace a copy with the same build-id, such as a stripped one" },
	{ 'r', "remove", CLI_STRING, AT(remove), "FILE,...",
	  .help = "remove the copies with these files' build-ids" },
	{ 'p', "purge", CLI_STRING, AT(purge), "PATH,...",
	  .help = "remove every build that was copied from these paths" },
	{ 'P', "purge-all", CLI_FLAG, AT(purge_all), .help = "remove everything" },
	{ 'l', "list", CLI_FLAG, AT(list),
	  .help = "list the files that are cached as they are now" },
	{ 0, "list-all", CLI_FLAG, AT(list_all),
	  .help = "also list those that have since been rebuilt or deleted" },
	{ 'M', "missing", CLI_STRING, AT(missing), "RECORDING",
	  .help = "list the files that it needs, and that are not cached" },
	{ 'f', "force", CLI_FLAG, AT(input.force),
	  .help = "trust a recording that belongs to another user" },
	{ 'v', "verbose", CLI_FLAG, AT(verbose), .help = "say what is added and removed" },
	{ 0 },
};

static void add_line(const struct tacho_build_id *id, const char *path, struct tacho_text *out)
{
	char name[TACHO_BUILD_ID_TEXT];

	tacho_text_printf(out, "%s ", tacho_build_id_text(id, name));
	tacho_text_name(out, path);
}

static void say(const struct buildid_cache_settings *settings, const char *done,
		const struct tacho_build_id *id, const char *path)
{
	TACHO_LOCAL(tacho_text) line = { 0 };

	add_line(id, path, &line);
	if (settings->verbose)
		fprintf(stderr, "%s %s: Ok\n", done, tacho_text_string(&line));
}

static struct tacho_error *read_sampled(struct buildid_cache_settings *settings, const char *path,
					struct tacho_stream **out, struct tacho_image_marks *marks)
{
	TACHO_TRY(cli_input_open(&settings->input, path, out));
	(*out)->trace_unwanted = true;
	TACHO_TRY(tacho_stream_mark_sampled(*out, marks));
	cli_input_done(&settings->input);
	return NULL;
}

static struct tacho_error *add_recording(struct buildid_cache_settings *settings, const char *path,
					 bool replaces)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;
	TACHO_LOCAL(tacho_image_marks) sampled = { 0 };

	TACHO_TRY(read_sampled(settings, path, &stream, &sampled));
	for (uint32_t i = 0; i < tacho_images_count(stream->images); i++) {
		const struct tacho_image *image = tacho_images_at(stream->images, i);
		const struct tacho_build_id id = tacho_image_build_id(image);
		bool added = false;

		if (tacho_image_is_marked(&sampled, i))
			TACHO_TRY(tacho_caches_add_image(image, replaces, &added));
		if (added)
			say(settings, replaces ? "Updating" : "Adding", &id, image->spec.path);
	}
	cli_warn_stream(stream);
	return NULL;
}

static struct tacho_error *add_or_update(struct buildid_cache_settings *settings, const char *path,
					 bool replaces)
{
	struct tacho_build_id id;

	if (tacho_is_input(path))
		return add_recording(settings, path, replaces);
	TACHO_TRY(tacho_caches_add_file(path, replaces, &id));
	say(settings, replaces ? "Updating" : "Adding", &id, path);
	return NULL;
}

static struct tacho_error *add(struct buildid_cache_settings *settings, const char *path)
{
	return add_or_update(settings, path, false);
}

static struct tacho_error *update(struct buildid_cache_settings *settings, const char *path)
{
	return add_or_update(settings, path, true);
}

static struct tacho_error *remove_file(struct buildid_cache_settings *settings, const char *path)
{
	struct tacho_build_id id;

	TACHO_TRY(tacho_require_build_id(path, &id));

	const bool was_there = tacho_caches_have(&id);
	TACHO_TRY(tacho_caches_remove(&id));
	if (was_there)
		say(settings, "Removing", &id, path);
	return NULL;
}

/* A NULL path is every path. */
static struct tacho_error *purge(struct buildid_cache_settings *settings, const char *path)
{
	TACHO_LOCAL(tacho_cached_files) files = { 0 };

	TACHO_TRY(tacho_cached_files_init(&files, path));
	tacho_vec_each(file, &files.list) {
		TACHO_TRY(tacho_caches_remove(&file->id));
		say(settings, "Removing", &file->id, file->path);
	}
	return path ? NULL : tacho_cache_remove(NULL);
}

/* One file's failure does not stop the others. Returns the exit status. */
static int each_file(struct buildid_cache_settings *settings, const char *list,
		     struct tacho_error *(*act)(struct buildid_cache_settings *, const char *))
{
	TACHO_AUTOFREE char *copy = list ? strdup(list) : NULL;
	int status = list && !copy ? cli_fail(tacho_error_no_memory()) : 0;

	for (char *rest = copy, *path; (path = strsep(&rest, ","));)
		status |= cli_fail(act(settings, path));
	return status;
}

static struct tacho_error *list_files(bool all, struct tacho_text *out)
{
	TACHO_LOCAL(tacho_cached_files) files = { 0 };

	TACHO_TRY(tacho_cached_files_init(&files, NULL));
	tacho_vec_each(file, &files.list) {
		if (all || tacho_cached_file_is_current(file)) {
			add_line(&file->id, file->path, out);
			tacho_text_char(out, '\n');
		}
	}
	return NULL;
}

static struct tacho_error *note_missing(struct tacho_strings *lines,
					const struct tacho_build_id *id, const char *path)
{
	TACHO_LOCAL(tacho_text) line = { 0 };

	if (!tacho_build_id_is_set(id) || tacho_caches_have(id))
		return NULL;
	add_line(id, path, &line);
	return !line.failed && tacho_strings_intern(lines, tacho_text_string(&line))
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *list_missing(struct buildid_cache_settings *settings,
					struct tacho_text *out)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;
	TACHO_LOCAL(tacho_image_marks) sampled = { 0 };
	TACHO_LOCAL(tacho_strings) lines = { 0 };

	TACHO_TRY(read_sampled(settings, settings->missing, &stream, &sampled));
	tacho_vec_each(known, &stream->recording.build_ids)
		TACHO_TRY(note_missing(&lines, &known->build_id, known->path));

	/* Without a table, the ids are in the mappings, if anywhere. */
	for (uint32_t i = 0; i < tacho_images_count(stream->images); i++) {
		const struct tacho_image *image = tacho_images_at(stream->images, i);

		if (!stream->recording.build_ids.count && tacho_image_is_marked(&sampled, i))
			TACHO_TRY(note_missing(&lines, &image->spec.build_id, image->spec.path));
	}
	tacho_vec_each(line, &lines.list)
		tacho_text_printf(out, "%s\n", line->text);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct buildid_cache_settings settings = { 0 };
	struct tacho_text out = { 0 };

	cli_parse(&cli_command_buildid_cache, argc, argv, &settings, NULL);

	const bool lists = settings.list || settings.list_all;
	if (lists == (settings.add || settings.remove || settings.purge || settings.purge_all ||
		      settings.update || settings.missing))
		return cli_misuse("buildid-cache",
				  tacho_error_new(TACHO_ERR_INVALID,
						  "give -l, or any of -a, -u, -r, -p, -P and -M",
						  lists ? "-l cannot be combined with other actions"
							: "no action is given"));
	if (lists)
		return cli_finish(&out, list_files(settings.list_all, &out));

	/* In perf's order. */
	int status = each_file(&settings, settings.add, add);
	status |= each_file(&settings, settings.remove, remove_file);
	status |= each_file(&settings, settings.purge, purge);
	status |= cli_fail(settings.purge_all ? purge(&settings, NULL) : NULL);
	status |= cli_finish(&out, settings.missing ? list_missing(&settings, &out) : NULL);
	status |= each_file(&settings, settings.update, update);
	cli_input_fini(&settings.input);
	return status;
}

const struct cli_command cli_command_buildid_cache = {
	.name = "buildid-cache",
	.summary = "add files to the build-id cache, list it, or remove them",
	.usage = "OPTION...",
	.details =
		"Files are added to ~/.debug, which perf reads too and which keeps them for good. The\n"
		"other actions also cover the copies that 'tacho record' makes in its own cache.\n"
		"'tacho --buildid-dir DIR COMMAND' puts both caches in DIR, for any command.\n",
	.examples = "  tacho buildid-cache -a server.unstripped\n"
		    "  tacho buildid-cache -M perf.data\n"
		    "  tacho buildid-cache -p /usr/local/bin/server\n"
		    "  tacho --buildid-dir /srv/symbols buildid-cache -l\n",
	.groups = (const struct cli_group[]){ { "Options", options, 0 }, { 0 } },
	.run = run,
};

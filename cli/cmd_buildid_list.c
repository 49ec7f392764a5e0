/* tacho buildid-list */
#include "base/intern.h"
#include "binary/build_id.h"
#include "commands.h"
#include "format/describe.h"
#include "input.h"
#include "inspect/inspect.h"
#include "stream/sampled_images.h"

struct buildid_list_settings {
	struct cli_input input;
	bool with_hits, kernel;
};

#define AT(member) offsetof(struct buildid_list_settings, member)

static const struct cli_option options[] = {
	{ 'H', "with-hits", CLI_FLAG, AT(with_hits), .help = "only files that have samples" },
	{ 'k', "kernel", CLI_FLAG, AT(kernel), .help = "show the running kernel's build-id" },
	{ 0 },
};

/* Each line once, in the order in which they first come. */
struct buildid_list_listing {
	struct tacho_strings lines;
	struct tacho_text line;
	struct tacho_image_marks hit;
};

static void buildid_list_listing_fini(struct buildid_list_listing *listing)
{
	tacho_strings_fini(&listing->lines);
	tacho_text_fini(&listing->line);
	tacho_image_marks_fini(&listing->hit);
}

static struct tacho_error *add_line(struct buildid_list_listing *listing,
				    const struct tacho_build_id *id, const char *path)
{
	struct tacho_text *line = &listing->line;

	line->length = 0;
	tacho_describe_build_id(line, id);
	tacho_text_repeat(line, ' ', TACHO_BUILD_ID_TEXT - (ptrdiff_t)line->length);
	tacho_text_name(line, path);
	return line->failed || tacho_strings_add(&listing->lines, line->bytes, line->length) ==
				       TACHO_NO_ID
		       ? tacho_error_no_memory()
		       : NULL;
}

static struct tacho_error *mark_hit(void *state, const struct tacho_sample *sample,
				    const struct tacho_recorded_event *event,
				    const struct tacho_machine *machine)
{
	const struct tacho_image *image =
		tacho_sample_location(sample, tacho_sample_view(sample, machine)).image;
	struct buildid_list_listing *listing = state;

	(void)event;
	return tacho_image_mark(&listing->hit, image);
}

static struct tacho_error *add_sampled(struct buildid_list_listing *listing,
				       struct tacho_stream *stream)
{
	TACHO_TRY(tacho_stream_run(
		stream,
		&(struct tacho_tool){ .size = sizeof(struct tacho_tool), .sample = mark_hit },
		listing));
	for (uint32_t id = 0; id < listing->hit.by_id.count; id++) {
		const struct tacho_image *image = tacho_images_at(stream->images, id);
		const struct tacho_build_id build_id = tacho_image_build_id(image);

		if (tacho_image_is_marked(&listing->hit, id))
			TACHO_TRY(add_line(listing, &build_id, image->spec.path));
	}
	return NULL;
}

static struct tacho_error *list_recording(struct buildid_list_settings *settings,
					  struct tacho_text *out)
{
	TACHO_SCOPED(tacho_stream) stream = NULL;
	TACHO_LOCAL(buildid_list_listing) listing = { 0 };

	TACHO_TRY(cli_input_open_one(&settings->input, &stream));

	/* Without a table, the ids are in the mappings, if anywhere. */
	const struct tacho_recording *recording = &stream->recording;
	if (settings->with_hits || !recording->features[TACHO_FEATURE_BUILD_ID].size)
		TACHO_TRY(add_sampled(&listing, stream));
	else
		tacho_vec_each(known, &recording->build_ids)
			TACHO_TRY(add_line(&listing, &known->build_id, known->path));
	tacho_vec_each(line, &listing.lines.list)
		tacho_text_printf(out, "%s\n", line->text);
	cli_input_done(&settings->input);
	cli_warn_stream(stream);
	return NULL;
}

static struct tacho_error *list(struct buildid_list_settings *settings, struct tacho_text *out)
{
	const struct tacho_build_id id =
		settings->kernel ? tacho_build_id_of_kernel()
				 : tacho_build_id_of_file(cli_input_path(&settings->input, 0));

	if (!id.size && settings->kernel)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "mount /sys",
				       "/sys/kernel/notes gives no build-id");
	if (!id.size)
		return list_recording(settings, out);
	tacho_describe_build_id(out, &id);
	tacho_text_char(out, '\n');
	return NULL;
}

static int run(int argc, char **argv)
{
	struct buildid_list_settings settings = { 0 };
	struct tacho_text out = { 0 };

	cli_parse(&cli_command_buildid_list, argc, argv, &settings, NULL);

	struct tacho_error *err = list(&settings, &out);
	cli_input_fini(&settings.input);
	return cli_finish(&out, err);
}

const struct cli_command cli_command_buildid_list = {
	.name = "buildid-list",
	.summary = "list the build-ids in a recording, or of one ELF file",
	.usage = "[OPTIONS]",
	.examples = "  tacho buildid-list\n"
		    "  tacho buildid-list -i /bin/ls\n",
	.groups = (const struct cli_group[]){ { "Input", cli_input_options, AT(input) },
					      { "Output", options, 0 },
					      { 0 } },
	.run = run,
};

#include "presets.h"

#include <errno.h>
#include <fcntl.h>

#include "base/ids.h"
#include "base/output_file.h"
#include "base/suggest.h"
#include "catalog/catalog.h"
#include "commands.h"
#include "event_options.h"
#include "kernel/access.h"
#include "perf_only.h"

const struct cli_command *cli_preset_choose(const struct cli_command *command,
					    struct cli_operands operands)
{
	const char *word = operands.count ? operands.words[0] : NULL;
	struct tacho_suggest suggest = { .wanted = word };
	TACHO_LOCAL(tacho_text) names = { 0 };

	if (word && cli_subcommand(command, word))
		return cli_subcommand(command, word);

	struct tacho_error *err = word ? cli_perf_only_refuse(command->name, word) : NULL;
	if (err)
		exit(cli_misuse(command->name, err));
	cli_each_subcommand(each, command) {
		const char *name = strchr((*each)->name, ' ') + 1;

		tacho_text_printf(&names, "%s%s", names.length ? ", " : "give one of: ", name);
		if (word)
			tacho_suggest_offer(&suggest, name);
	}

	err = word ? tacho_error_new(TACHO_ERR_INVALID, tacho_text_string(&names),
				     "'%s' is not a subcommand of %s", word, command->name)
		   : tacho_error_new(TACHO_ERR_INVALID, tacho_text_string(&names),
				     "%s needs a subcommand", command->name);
	tacho_text_fini(&names);
	exit(cli_misuse(command->name, tacho_suggest_advise(&suggest, err)));
}

static struct tacho_error *add_path(void *files, const char *path)
{
	return tacho_input_list_add(files, path);
}

const struct cli_option cli_preset_input_options[] = {
	{ 'i', "input", CLI_CALL, offsetof(struct cli_input, files), "FILE",
	  "the recording to read; - is standard input", .call = add_path },
	{ 'f', "force", CLI_FLAG, offsetof(struct cli_input, force),
	  .help = "trust files that belong to another user" },
	{ 0 },
};

struct tacho_error *cli_add_ids(void *ids, const char *list)
{
	return tacho_ids_parse(list, ids);
}

/* Without the kernel, tracepoints may open and then never fire. */
struct tacho_error *cli_preset_catalog(struct tacho_catalog **out)
{
	struct tacho_error *denial = tacho_access_check_paranoia(TACHO_PARANOIA_KERNEL);

	if (denial)
		return tacho_error_within(denial, "cannot record tracepoints");
	return cli_event_catalog(&(struct cli_event_settings){ 0 }, out);
}

static struct tacho_error *add_tracepoint(void *state, const char *system, const char *name,
					  uint64_t id)
{
	struct tacho_text *list = state;

	(void)id;
	tacho_text_printf(list, "%s%s:%s", list->length ? "," : "", system, name);
	return tacho_text_check(list);
}

struct tacho_error *cli_preset_add_tracepoints(struct tacho_catalog *catalog, const char *system,
					       const char *name, struct tacho_text *list)
{
	return tacho_catalog_tracepoints(catalog, system, name, add_tracepoint, list);
}

static struct tacho_error *choose_events(const struct cli_record_preset *preset,
					 struct tacho_text *list)
{
	TACHO_SCOPED(tacho_catalog) catalog = NULL;

	TACHO_TRY(cli_preset_catalog(&catalog));
	TACHO_TRY(preset->choose_events(catalog, list));
	return tacho_text_check(list);
}

int cli_preset_record(const struct cli_record_preset *preset, int argc,
		      struct cli_operands operands)
{
	TACHO_LOCAL_VEC(const char *) words = { 0 };
	TACHO_LOCAL(tacho_text) events = { 0 };
	const char *option = operands.count > 1 ? operands.words[1] : "";

	if (operands.count < argc - 1)
		return cli_misuse(preset->command->name,
				  tacho_error_new(TACHO_ERR_INVALID, "put them after that word",
						  "options cannot come before 'record'"));
	if (strcmp(option, "-h") == 0 || strcmp(option, "--help") == 0)
		cli_parse(preset->command, operands.count, operands.words, NULL, NULL);

	struct tacho_error *err = choose_events(preset, &events);
	if (err)
		return cli_fail(err);

	const char *const first[] = { "record", "-e", tacho_text_string(&events) };
	bool fits = tacho_vec_append(&words, first, TACHO_COUNT(first));
	for (const char *const *own = preset->options; own && *own; own++)
		fits = fits && tacho_vec_push(&words, *own);
	if (!fits || !tacho_vec_append(&words, operands.words + 1, (size_t)operands.count))
		return cli_fail(tacho_error_no_memory());
	return cli_command_record.run((int)words.count - 1, (char **)words.items);
}

struct tacho_error *cli_preset_open_output(const char *path, int *out_fd)
{
	if (path && strcmp(path, "-") != 0) {
		TACHO_TRY(tacho_input_protect(path, false));
		return tacho_log_open(path, false, out_fd);
	}
	*out_fd = fcntl(path ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	return *out_fd < 0 ? tacho_error_os(errno, "cannot use the output") : NULL;
}

void cli_add_padded_name(struct tacho_text *out, const char *name, int width)
{
	const size_t start = out->length;

	tacho_text_name(out, name);

	const size_t length = out->length - start;
	const ptrdiff_t padding =
		abs(width) - (ptrdiff_t)(length ? tacho_text_width(out->bytes + start, length) : 0);
	tacho_text_repeat(out, ' ', padding);
	if (width > 0 && padding > 0 && !out->failed) {
		memmove(out->bytes + start + padding, out->bytes + start, length);
		memset(out->bytes + start, ' ', (size_t)padding);
	}
}

#include "profile_options.h"

#include <malloc.h>
#include <strings.h>

#include "analysis/critical_path.h"
#include "annotate/sources.h"
#include "heap.h"
#include "profile/folded.h"
#include "terminal.h"

#define LARGE_PROFILE_ENTRIES 200000
#define AT(member) offsetof(struct tacho_profile_opts, member)

static struct tacho_error *set_wall(void *member, const char *value)
{
	static const char *const words[] = {
		[TACHO_WALL_BOTH] = "both", [TACHO_WALL_ON] = "on", [TACHO_WALL_OFF] = "off"
	};

	for (size_t i = 0; i < TACHO_COUNT(words); i++) {
		if (strcasecmp(value, words[i]) == 0) {
			*(enum tacho_wall *)member = (enum tacho_wall)i;
			return NULL;
		}
	}
	return tacho_error_new(TACHO_ERR_INVALID, "use on, off or both",
			       "unknown kind of time '%s'", value);
}

/* In perf, --hide and --ignore are short for flags without a value. */
struct tacho_error *cli_set_frame_pattern(void *member, const char *value)
{
	if (value[0] == '-')
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"write perf's --hide-unresolved or --ignore-vmlinux in full, or begin the expression with [-]",
			"'%s' looks like an option, and not like a regular expression", value);
	if (*(const char **)member)
		return tacho_error_new(TACHO_ERR_INVALID,
				       "give one expression, such as 'first|second'",
				       "it is given twice");
	*(const char **)member = value;
	return NULL;
}

static struct tacho_error *select_critical_path(void *member, const char *none)
{
	(void)none;
	tacho_selection_add(member, tacho_critical_path_selector());
	return NULL;
}

struct tacho_error *cli_set_own_code(void *member, const char *value)
{
	struct tacho_stack_filter_spec *spec = member;

	spec->own_code = true;
	spec->own_pattern = value;
	return NULL;
}

const struct cli_option cli_profile_options[] = {
	CLI_STACK_FILTER_OPTIONS(AT(stack_filter)),
	{ 0, "max-stack", CLI_UNSIGNED, AT(max_stack), "N",
	  .help = "keep N frames of each stack, from the leaf (default: all)" },
	{ 'U', "hide-unresolved", CLI_FLAG, AT(hide_unnamed),
	  .help = "leave out samples in code without a name" },
	{ 0, "wall", CLI_CALL, AT(wall), "on|off|both",
	  "of a --wall recording, show time on the CPU, off it, or both (default)",
	  .call = set_wall },
	{ 0, "critical-path", CLI_CALL, AT(filter.selection),
	  .help = "of a --wall recording, keep only the time that the end of the run waited for",
	  .call = select_critical_path },
	{ 0, "causes", CLI_FLAG, AT(causes),
	  .help = "end each wait's stack with its system call and resource" },
	{ 0, "wakers", CLI_FLAG, AT(wakers),
	  .help = "also continue it with the stack of the thread that woke it" },
	{ 0, "kernel-waits", CLI_FLAG, AT(kernel_waits),
	  .help = "keep the kernel's frames in the stacks of waits" },
	{ 0, "guest", CLI_FLAG, AT(with_guests), .help = "show samples in guest machines too" },
	{ 0, "merge-hybrid", CLI_FLAG, AT(merge_hybrid),
	  .help = "show an event that ran on several kinds of core as one" },
	{ 0 },
};

struct tacho_error *cli_add_source_directory(void *member, const char *value)
{
	struct tacho_source_paths *paths = member;
	const char *equals = strchr(value, '=');

	if (access(value, F_OK) != 0 && (!equals || access(equals + 1, F_OK) != 0))
		return tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "there is no directory %s",
				       equals ? equals + 1 : value);
	return tacho_vec_push(&paths->directories, value) ? NULL : tacho_error_no_memory();
}

static struct tacho_error *add_input(struct cli_input *input, const char *path,
				     const struct cli_profile_maker *maker,
				     struct tacho_profile **profile)
{
	TACHO_SCOPED(tacho_input) file = NULL;
	TACHO_SCOPED(tacho_stream) stream = NULL;

	TACHO_TRY(cli_input_open_file(path, &file));
	if (maker->reads_twice && file->format == TACHO_INPUT_RECORDING)
		TACHO_TRY(tacho_input_spool(file));
	if (file->format != TACHO_INPUT_TEXT)
		TACHO_TRY(cli_input_open_stream(input, TACHO_STEAL(file), &stream));
	if (!*profile)
		TACHO_TRY(maker->make(maker->context, stream ? &stream->recording : NULL, profile));
	return stream ? tacho_profile_read(*profile, TACHO_STEAL(stream))
		      : tacho_profile_read_folded(*profile, file);
}

struct tacho_error *cli_profile_finish(struct tacho_profile *profile, struct cli_input *input)
{
	cli_input_done(input);
	tacho_profile_diagnose(profile);
	TACHO_TRY(tacho_profile_filter_stacks(profile));
	tacho_vec_each(event, &profile->events)
		if (event->all.count)
			return NULL;
	cli_show_diagnostics_as(&profile->diagnostics, input->json_warnings);

	const struct tacho_profile_opts *opts = &profile->opts;
	if (opts->filter.time || opts->filter.cpus || opts->filter.selection.count ||
	    opts->hide_unnamed || opts->wall != TACHO_WALL_BOTH)
		return tacho_error_new(TACHO_ERR_NOT_FOUND,
				       "widen --time, --cpu or --wall, or drop -U",
				       "no sample passes the filters");
	return tacho_error_new(
		TACHO_ERR_NOT_FOUND,
		"record for longer or with a higher -F; 'report --stats' lists what is there",
		"%s has no samples",
		profile->inputs.count == 1 ? profile->inputs.items[0].name : "each recording");
}

/* After a very large profile has been read, the peak matters more than speed. */
static void give_back_memory(const struct tacho_profile *profile)
{
	if (profile->entries.count < LARGE_PROFILE_ENTRIES)
		return;
	malloc_trim(0);
	tacho_vec_each(module, &profile->modules)
		if (module->image)
			tacho_image_evict(module->image);
}

struct tacho_error *cli_profile_make(struct cli_input *input, const struct cli_profile_maker *maker,
				     struct tacho_profile **out)
{
	TACHO_SCOPED(tacho_profile) profile = NULL;

	cli_heap_favour_speed();
	TACHO_TRY(add_input(input, cli_input_path(input, 0), maker, &profile));
	for (size_t i = 1; i < cli_input_count(input); i++)
		TACHO_TRY(add_input(input, cli_input_path(input, i), maker, &profile));
	TACHO_TRY(cli_profile_finish(profile, input));
	give_back_memory(profile);
	*out = TACHO_STEAL(profile);
	return NULL;
}

static struct tacho_error *make_plain(void *opts, const struct tacho_recording *recording,
				      struct tacho_profile **out)
{
	(void)recording;
	return tacho_profile_new(opts, out);
}

struct tacho_error *cli_profile_read(struct cli_input *input, const struct tacho_profile_opts *opts,
				     struct tacho_profile **out)
{
	const struct cli_profile_maker maker = { make_plain, (void *)opts,
						 opts->filter.selection.count || opts->wakers };

	return cli_profile_make(input, &maker, out);
}

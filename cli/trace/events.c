/* The tracepoints that trace records: every call's entry and return, and some calls' paths. */
#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "catalog/catalog.h"
#include "stack/unwind.h"
#include "trace/settings.h"

#define ENTRY "raw_syscalls:sys_enter"
#define RETURN "raw_syscalls:sys_exit"
#define WITHOUT_STACK "/call-graph=no/"
#define WITH_STACK_COPY "/stack-size=8192/"

static const struct tacho_syscalls *host_syscalls(void)
{
	struct utsname host;

	return uname(&host) == 0 ? tacho_syscalls_find(host.machine) : NULL;
}

static struct tacho_error *check_kernel(struct tacho_catalog *catalog, bool *out_stores_paths)
{
	TACHO_LOCAL(tacho_text) text = { 0 };
	char path[PATH_MAX];
	const char *tracefs;

	TACHO_TRY(cli_preset_add_tracepoints(catalog, "raw_syscalls", "*", &text));
	if (!text.length)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use strace",
				       "this kernel has no tracepoints for system calls");
	TACHO_TRY(tacho_catalog_tracefs(catalog, &tracefs));
	snprintf(path, sizeof(path), "%s/events/syscalls/sys_enter_openat/format", tracefs);
	tacho_error_free(tacho_file_read(path, &text));
	*out_stores_paths = strstr(tacho_text_string(&text), "__filename_val");
	return NULL;
}

static struct tacho_error *add_path_events(struct tacho_catalog *catalog,
					   const struct tacho_call_selection *selection,
					   const char *terms, struct tacho_text *list)
{
	const struct tacho_syscalls *syscalls = host_syscalls();

	for (int number = 0; number < TACHO_SYSCALL_LIMIT; number++) {
		const struct tacho_call_type type = tacho_call_type(syscalls, number, selection);
		const bool was_renewed =
			strcmp(type.name, "stat") == 0 || strcmp(type.name, "lstat") == 0;
		const size_t length = list->length;
		char name[64];

		if (!tacho_call_type_needs_paths(&type, selection))
			continue;
		snprintf(name, sizeof(name), "sys_enter_%s%s", was_renewed ? "new" : "",
			 strcmp(type.name, "umount2") == 0 ? "umount" : type.name);
		TACHO_TRY(cli_preset_add_tracepoints(catalog, "syscalls", name, list));
		tacho_text_add(list, list->length > length ? terms : "");
	}
	return tacho_text_check(list);
}

struct tacho_error *trace_events_to_record(struct tacho_catalog *catalog, struct tacho_text *list)
{
	bool stores_paths = false;

	TACHO_TRY(check_kernel(catalog, &stores_paths));
	if (stores_paths)
		TACHO_TRY(add_path_events(catalog, &(struct tacho_call_selection){ 0 }, "", list));
	tacho_text_printf(list, "%s" ENTRY "," RETURN, list->length ? "," : "");
	return NULL;
}

static struct tacho_error *add_choice(struct trace_settings *settings, struct tacho_text *events,
				      struct tacho_text *filter)
{
	const struct cli_event_choice choice = { tacho_text_string(events),
						 filter && filter->length
							 ? tacho_text_string(filter)
							 : NULL };

	TACHO_TRY(tacho_text_check(events));
	TACHO_TRY(filter ? tacho_text_check(filter) : NULL);
	return !events->length || tacho_vec_push(&settings->record.choices, choice)
		       ? NULL
		       : tacho_error_no_memory();
}

struct tacho_error *trace_events_choose(struct trace_settings *settings)
{
	const struct tacho_call_selection *selection = &settings->calls.opts.selection;
	struct tacho_recorder_opts *recorder = &settings->record.recorder;
	const bool with_stacks = recorder->sampling.stacks.method;
	const bool with_paths = !settings->summary_only && !settings->no_paths;
	TACHO_SCOPED(tacho_catalog) catalog = NULL;
	bool stores_paths = false;

	if (!host_syscalls())
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use strace",
				       "the system calls of this architecture are not known");
	TACHO_TRY(tacho_call_selection_check(selection, host_syscalls()));
	TACHO_TRY(cli_preset_catalog(&catalog));
	TACHO_TRY(check_kernel(catalog, &stores_paths));

	/* Where the kernel does not store paths, they may be in a copy of the stack. */
	const bool copies = with_paths && !stores_paths && !with_stacks && tacho_unwind_registers();
	recorder->sampling.keep_stacks = copies;
	recorder->sampling.only_user_frames |= copies;
	recorder->keeping.no_copies = !with_stacks;
	recorder->keeping.no_table = !with_stacks && !copies;
	if (with_paths && (stores_paths || copies))
		TACHO_TRY(add_path_events(catalog, selection,
					  copies ? WITH_STACK_COPY : WITHOUT_STACK,
					  &settings->events));
	tacho_text_add(&settings->raw_events, ENTRY WITHOUT_STACK "," RETURN);
	tacho_text_add(&settings->raw_events, with_stacks ? "" : WITHOUT_STACK);
	tacho_call_types_filter(host_syscalls(), selection, with_paths, &settings->filter);
	TACHO_TRY(add_choice(settings, &settings->events, NULL));
	return add_choice(settings, &settings->raw_events, &settings->filter);
}

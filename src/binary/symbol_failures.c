#include "binary/symbol_failures.h"

#include "binary/image_state.h"

#define USE_AN_ARCHIVE "run 'tacho archive' where it was recorded"

static const struct {
	enum tacho_warning_kind kind;
	const char *reason, *remedy;
} explanations[TACHO_FAILURE_COUNT] = {
	[TACHO_FAILURE_MISSING] = { TACHO_WARN_IMAGE_MISSING, "not found",
				    "name a folder with the profiled files in --symfs, "
				    "or " USE_AN_ARCHIVE },
	[TACHO_FAILURE_DENIED] = { TACHO_WARN_IMAGE_DENIED, "permission denied",
				   "run as a user who may read them" },
	[TACHO_FAILURE_CHANGED] = { TACHO_WARN_IMAGE_CHANGED,
				    "the file here is not the one that ran",
				    "record again, or name a folder with the original files in "
				    "--symfs" },
	[TACHO_FAILURE_UNPROVEN] = { TACHO_WARN_IMAGE_UNVERIFIED,
				     "recorded on another machine, without a build-id",
				     USE_AN_ARCHIVE ", or give --symfs / if the files here are the "
						    "same" },
	[TACHO_FAILURE_DAMAGED] = { TACHO_WARN_IMAGE_DAMAGED, "damaged, or in an unknown format",
				    "restore the file, or name a folder with a good copy in "
				    "--symfs" },
	[TACHO_FAILURE_NO_JIT_NAMES] = { TACHO_WARN_NO_JIT_SYMBOLS,
					 "the JIT compiler left no map or jitdump",
					 "ask it for one: node --perf-basic-prof, java "
					 "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
	[TACHO_FAILURE_OTHER_OWNER] = { TACHO_WARN_UNTRUSTED_OWNER, "owned by another user",
					"give -f if you trust that user" },
	[TACHO_FAILURE_OTHER_KERNEL] = { TACHO_WARN_NO_KERNEL_SYMBOLS,
					 "not known to be what this machine is running",
					 "name a copy of the profiled machine's /proc/kallsyms in "
					 "--kallsyms, or " USE_AN_ARCHIVE },
	[TACHO_FAILURE_HIDDEN_KERNEL] = { TACHO_WARN_KERNEL_HIDDEN,
					  "kernel addresses are hidden from this user",
					  "record and report as root, or set kernel.kptr_restrict "
					  "to 0 and kernel.perf_event_paranoid to 1" },
};

void tacho_symbol_failures_fini(struct tacho_symbol_failures *failures)
{
	for (size_t i = 0; i < TACHO_FAILURE_COUNT; i++)
		tacho_vec_fini(&failures->kinds[i].paths);
}

enum tacho_symbol_failure tacho_symbol_failure_of(struct tacho_error *err)
{
	enum tacho_error_code code = tacho_error_code(err);

	tacho_error_free(err);
	if (code == TACHO_ERR_DENIED)
		return TACHO_FAILURE_DENIED;
	return code == TACHO_ERR_FORMAT ? TACHO_FAILURE_DAMAGED : TACHO_FAILURE_MISSING;
}

/* False if it is there already, or without memory. */
static bool insert_path(struct tacho_failed_paths *failed, const char *path)
{
	size_t at = 0, count = failed->paths.count;

	while (at < count && strcmp(failed->paths.items[at], path) < 0)
		at++;
	if ((at < count && strcmp(failed->paths.items[at], path) == 0) ||
	    !tacho_vec_push(&failed->paths, path))
		return false;

	const char **place = failed->paths.items + at;
	memmove(place + 1, place, (count - at) * sizeof(*place));
	*place = path;
	return true;
}

static void write_cause(struct tacho_failed_paths *failed, const char *reason,
			struct tacho_text *cause)
{
	size_t named = TACHO_MIN(failed->paths.count, TACHO_FAILURES_NAMED);

	for (size_t i = 0; i < named; i++)
		tacho_text_printf(cause, "%s%s", i ? ", " : "no names from ",
				  failed->paths.items[i]);
	if (failed->paths.count > named)
		tacho_text_printf(cause, " and %zu more", failed->paths.count - named);
	tacho_text_printf(cause, ": %s", reason);
}

void tacho_image_report_failure(const struct tacho_image *image, enum tacho_symbol_failure failure,
				const char *path)
{
	struct tacho_images *set = image->state->set;
	struct tacho_failed_paths *failed = &set->failures.kinds[failure];
	struct tacho_diagnostics *diagnostics = set->opts.diagnostics;

	if (!diagnostics || failure == TACHO_FAILURE_NONE)
		return;
	pthread_mutex_lock(&set->failures.lock);
	if (insert_path(failed, path)) {
		TACHO_LOCAL(tacho_text) cause = { 0 };

		write_cause(failed, explanations[failure].reason, &cause);
		tacho_warn(diagnostics, explanations[failure].kind, "symbols",
			   explanations[failure].remedy, "%s", tacho_text_string(&cause));
	}
	pthread_mutex_unlock(&set->failures.lock);
}

bool tacho_image_trusts(const struct tacho_image *image, uid_t owner, const char *path)
{
	if (owner == 0 || owner == geteuid() || tacho_image_opts(image)->force)
		return true;
	tacho_image_report_failure(image, TACHO_FAILURE_OTHER_OWNER, path);
	return false;
}

void tacho_image_warn(const struct tacho_image *image, enum tacho_warning_kind kind,
		      struct tacho_error *err)
{
	tacho_warn_error(tacho_image_opts(image)->diagnostics, kind, NULL, err);
}

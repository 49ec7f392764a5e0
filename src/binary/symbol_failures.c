#include "binary/symbol_failures.h"

#include "binary/image_state.h"

#define USE_AN_ARCHIVE "run 'tacho archive' on the machine that recorded it"

static const struct {
	enum tacho_warning_kind kind;
	const char *reason, *remedy;
} explanations[TACHO_FAILURE_COUNT] = {
	[TACHO_FAILURE_MISSING] = { TACHO_WARN_IMAGE_MISSING, "not found",
				    "give --symfs a directory with the profiled files at their paths, "
				    "or " USE_AN_ARCHIVE },
	[TACHO_FAILURE_DENIED] = { TACHO_WARN_IMAGE_DENIED, "permission denied",
				   "run as a user who may read them" },
	[TACHO_FAILURE_CHANGED] = { TACHO_WARN_IMAGE_CHANGED,
				    "the file here is not the one that ran",
				    "record again, or give --symfs a directory with the original "
				    "files at their paths" },
	[TACHO_FAILURE_TOUCHED] = { TACHO_WARN_IMAGE_UNVERIFIED,
				    "it has no build-id, and its content or attributes changed after it ran",
				    "record again, or give --symfs / if the content is the same" },
	[TACHO_FAILURE_UNPROVEN] = { TACHO_WARN_IMAGE_UNVERIFIED,
				     "recorded on another machine, without a build-id",
				     USE_AN_ARCHIVE ", or give --symfs / if the files here are the "
						    "same" },
	[TACHO_FAILURE_DAMAGED] = { TACHO_WARN_IMAGE_DAMAGED, "damaged, or in an unknown format",
				    "restore the file, or give --symfs a directory with a good copy "
				    "at its path" },
	[TACHO_FAILURE_OVERWRITTEN] = { TACHO_WARN_IMAGE_CHANGED,
					"overwritten before the recorder could identify it",
					"record again, and leave the file in place for a moment after it runs" },
	[TACHO_FAILURE_NO_JIT_SYMBOLS] = { TACHO_WARN_NO_JIT_SYMBOLS,
					   "the JIT compiler left no perf map or jitdump",
					   "for Java and Node, record with --call-graph dwarf; ask any other runtime for a perf map" },
	[TACHO_FAILURE_STALE_JIT_FILE] = { TACHO_WARN_NO_JIT_SYMBOLS,
					   "stale: it was not written while the profiled process ran",
					   "record again with the runtime's perf map or jitdump enabled, or give --symfs / if the file is that process's" },
	[TACHO_FAILURE_UNSAFE_JIT_FILE] = { TACHO_WARN_UNTRUSTED_OWNER,
					    "it is, or links to, a file that the profiled process's user may not be able to read",
					    "remove it, so that the runtime can write its own, and record again" },
	[TACHO_FAILURE_OTHER_OWNER] = { TACHO_WARN_UNTRUSTED_OWNER, "owned by another user",
					"give -f if you trust that user" },
	[TACHO_FAILURE_OTHER_KERNEL] = { TACHO_WARN_NO_KERNEL_SYMBOLS,
					 "not known to be the running kernel",
					 "give --kallsyms a copy of the profiled machine's "
					 "/proc/kallsyms, or " USE_AN_ARCHIVE },
	[TACHO_FAILURE_HIDDEN_KERNEL] = { TACHO_WARN_KERNEL_HIDDEN,
					  "kernel addresses are hidden from this user",
					  "record and report as root, or set kernel.kptr_restrict "
					  "to 0 and kernel.perf_event_paranoid to 1; /proc must be mounted" },
};

void tacho_symbol_failures_fini(struct tacho_symbol_failures *failures)
{
	for (size_t i = 0; i < TACHO_FAILURE_COUNT; i++)
		tacho_strings_fini(&failures->kinds[i].paths);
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
	const size_t count = failed->paths.list.count;

	path = tacho_strings_intern(&failed->paths, path);
	if (failed->paths.list.count == count)
		return false;
	for (size_t i = 0; path && i < TACHO_FAILURES_NAMED; i++) {
		const char *listed = failed->first[i];

		if (!listed || strcmp(path, listed) < 0) {
			failed->first[i] = path;
			path = listed;
		}
	}
	return true;
}

static void write_cause(const struct tacho_failed_paths *failed, const char *reason,
			struct tacho_text *cause)
{
	const size_t count = failed->paths.list.count,
		     named = TACHO_MIN(count, TACHO_FAILURES_NAMED);

	for (size_t i = 0; i < named; i++)
		tacho_text_printf(cause, "%s%s", i ? ", " : "no symbols for ", failed->first[i]);
	if (count > named)
		tacho_text_printf(cause, " and %zu more", count - named);
	tacho_text_printf(cause, ": %s", reason);
}

void tacho_image_report_failure(const struct tacho_image *image, enum tacho_symbol_failure failure,
				const char *path)
{
	struct tacho_images *set = image->state->set;
	struct tacho_failed_paths *failed = &set->failures->kinds[failure];
	struct tacho_diagnostics *diagnostics = set->opts.diagnostics;

	if (failure != TACHO_FAILURE_NONE && failure != TACHO_FAILURE_DAMAGED)
		image->state->is_missing = true;
	if (!diagnostics || failure == TACHO_FAILURE_NONE)
		return;
	pthread_mutex_lock(&set->failures->lock);
	if (insert_path(failed, path)) {
		TACHO_LOCAL(tacho_text) cause = { 0 };

		write_cause(failed, explanations[failure].reason, &cause);
		tacho_warn(diagnostics, explanations[failure].kind, "symbols",
			   explanations[failure].remedy, "%s", tacho_text_string(&cause));
	}
	pthread_mutex_unlock(&set->failures->lock);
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

#include "binary/trouble.h"

#include "binary/state.h"

#define USE_AN_ARCHIVE "run 'tacho archive' where it was recorded"

static const struct {
	const char *reason, *remedy;
} explanations[TACHO_TROUBLE_COUNT] = {
	[TACHO_TROUBLE_MISSING] = { "not found",
				    "name a folder with the profiled files in --symfs, "
				    "or " USE_AN_ARCHIVE },
	[TACHO_TROUBLE_DENIED] = { "permission denied", "run as a user who may read them" },
	[TACHO_TROUBLE_CHANGED] = { "the file here is not the one that ran",
				    "record again, or name a folder with the original files in "
				    "--symfs" },
	[TACHO_TROUBLE_UNPROVEN] = { "recorded on another machine, without a build-id",
				     USE_AN_ARCHIVE ", or give --symfs / if the files here are the "
						    "same" },
	[TACHO_TROUBLE_DAMAGED] = { "damaged, or in an unknown format",
				    "restore the file, or name a folder with a good copy in "
				    "--symfs" },
	[TACHO_TROUBLE_NO_JIT_NAMES] = { "the JIT compiler left no map or jitdump",
					 "ask it for one: node --perf-basic-prof, java "
					 "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
	[TACHO_TROUBLE_OTHER_OWNER] = { "owned by another user", "give -f if you trust that user" },
	[TACHO_TROUBLE_OTHER_KERNEL] = { "not known to be what this machine is running",
					 "name a copy of the profiled machine's /proc/kallsyms in "
					 "--kallsyms, or " USE_AN_ARCHIVE },
	[TACHO_TROUBLE_HIDDEN_KERNEL] = { "kernel addresses are hidden from this user",
					  "record and report as root, or set kernel.kptr_restrict "
					  "to 0 and kernel.perf_event_paranoid to 1" },
};

void tacho_troubles_fini(struct tacho_troubles *troubles)
{
	for (size_t i = 0; i < TACHO_TROUBLE_COUNT; i++) {
		tacho_vec_fini(&troubles->kinds[i].paths);
		tacho_text_fini(&troubles->kinds[i].cause);
	}
}

enum tacho_trouble tacho_trouble_of(struct tacho_error *err)
{
	enum tacho_error_code code = tacho_error_code(err);

	tacho_error_free(err);
	if (code == TACHO_ERR_DENIED)
		return TACHO_TROUBLE_DENIED;
	return code == TACHO_ERR_FORMAT ? TACHO_TROUBLE_DAMAGED : TACHO_TROUBLE_MISSING;
}

/* False if it is there already, or without memory. */
static bool insert_path(struct tacho_troubled *troubled, const char *path)
{
	size_t at = 0, count = troubled->paths.count;

	while (at < count && strcmp(troubled->paths.items[at], path) < 0)
		at++;
	if ((at < count && strcmp(troubled->paths.items[at], path) == 0) ||
	    !tacho_vec_push(&troubled->paths, path))
		return false;

	const char **place = troubled->paths.items + at;
	memmove(place + 1, place, (count - at) * sizeof(*place));
	*place = path;
	return true;
}

static void write_cause(struct tacho_troubled *troubled, const char *reason)
{
	struct tacho_text *cause = &troubled->cause;
	size_t named = TACHO_MIN(troubled->paths.count, TACHO_TROUBLES_NAMED);

	cause->length = 0;
	for (size_t i = 0; i < named; i++)
		tacho_text_printf(cause, "%s%s", i ? ", " : "no names from ",
				  troubled->paths.items[i]);
	if (troubled->paths.count > named)
		tacho_text_printf(cause, " and %zu more", troubled->paths.count - named);
	tacho_text_printf(cause, ": %s", reason);
}

static void withdraw_note(struct tacho_notes *notes, const char *cause)
{
	pthread_mutex_lock(&notes->lock);
	tacho_vec_each(note, &notes->list) {
		if (strcmp(tacho_error_cause(*note), cause) == 0) {
			tacho_error_free(*note);
			*note = notes->list.items[--notes->list.count];
			break;
		}
	}
	pthread_mutex_unlock(&notes->lock);
}

void tacho_image_complain(const struct tacho_image *image, enum tacho_trouble trouble,
			  const char *path)
{
	struct tacho_images *set = image->state->set;
	struct tacho_troubled *troubled = &set->troubles.kinds[trouble];
	struct tacho_notes *notes = set->opts.notes;

	if (!notes || trouble == TACHO_TROUBLE_NONE)
		return;
	pthread_mutex_lock(&set->troubles.lock);
	if (insert_path(troubled, path)) {
		withdraw_note(notes, tacho_text_string(&troubled->cause));
		write_cause(troubled, explanations[trouble].reason);
		tacho_notes_add(notes, explanations[trouble].remedy, "%s",
				tacho_text_string(&troubled->cause));
	}
	pthread_mutex_unlock(&set->troubles.lock);
}

bool tacho_image_trusts(const struct tacho_image *image, uid_t owner, const char *path)
{
	if (owner == 0 || owner == geteuid() || tacho_image_opts(image)->force)
		return true;
	tacho_image_complain(image, TACHO_TROUBLE_OTHER_OWNER, path);
	return false;
}

void tacho_image_note(const struct tacho_image *image, struct tacho_error *err)
{
	tacho_notes_take(tacho_image_opts(image)->notes, err);
}

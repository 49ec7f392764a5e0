/* Making a catalog: which CPU it is for, and where it looks for tables. */
#include <errno.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/suggest.h"
#include "catalog/scan.h"
#include "catalog/sets.h"

/* An option's value, else that of a variable; NULL if neither is set. */
static const char *setting(const char *given, const char *variable)
{
	const char *value = given ? given : secure_getenv(variable);

	return value && *value ? value : NULL;
}

/* Search each directory of a list such as PATH, or what lies at `below` under it. */
static struct tacho_error *add_dirs(struct tacho_catalog *catalog, const char *list,
				    const char *below)
{
	for (size_t length; list && *list; list += length + (list[length] == ':')) {
		length = strcspn(list, ":");

		const char *dir =
			tacho_arena_printf(&catalog->arena, "%.*s%s", (int)length, list, below);
		if (!dir || (length && !tacho_vec_push(&catalog->dirs, dir)))
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *add_given_dir(struct tacho_catalog *catalog, const char *dir)
{
	struct stat status;
	int errnum = stat(dir, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;

	if (errnum)
		return tacho_error_advise(
			tacho_error_os(errnum, "cannot read event tables in %s", dir),
			"give the directory that contains mapfile.csv, or OProfile's ARCH/CPU/events");
	if (!tacho_scan_keep(&catalog->arena, &dir) || !tacho_vec_push(&catalog->dirs, dir))
		return tacho_error_no_memory();
	return NULL;
}

/* PREFIX/bin/tacho finds the tables that were installed with it, whatever the prefix. */
static struct tacho_error *add_own_prefix(struct tacho_catalog *catalog)
{
	const char *started_as = getauxval(AT_SECURE) ? NULL : (const char *)getauxval(AT_EXECFN);
	TACHO_AUTOFREE char *program = started_as ? realpath(started_as, NULL) : NULL;
	char *name = program ? strrchr(program, '/') : NULL;

	if (!name)
		return NULL;
	*name = '\0';
	if (!tacho_ends_with(program, "/bin"))
		return NULL;

	const char *dir = tacho_arena_printf(&catalog->arena, "%.*s/share/tacho/events",
					     (int)(strlen(program) - strlen("/bin")), program);
	tacho_vec_each(known, &catalog->dirs)
		if (dir && strcmp(*known, dir) == 0)
			return NULL;
	return dir && tacho_vec_push(&catalog->dirs, dir) ? NULL : tacho_error_no_memory();
}

static struct tacho_error *find_dirs(struct tacho_catalog *catalog, const char *const *given)
{
	const char *own = setting(NULL, "XDG_DATA_HOME"), *shared = setting(NULL, "XDG_DATA_DIRS");

	for (; given && *given; given++)
		TACHO_TRY(add_given_dir(catalog, *given));
	TACHO_TRY(add_dirs(catalog, setting(NULL, "TACHO_EVENT_PATH"), ""));
	TACHO_TRY(own ? add_dirs(catalog, own, "/tacho/events")
		      : add_dirs(catalog, setting(NULL, "HOME"), "/.local/share/tacho/events"));
	TACHO_TRY(add_dirs(catalog, shared ? shared : "/usr/local/share:/usr/share",
			   "/tacho/events"));
	return add_own_prefix(catalog);
}

static struct tacho_error *require_a_set(struct tacho_catalog *catalog, const char *name)
{
	TACHO_LOCAL(tacho_event_sets) all = { 0 };
	struct tacho_suggest suggest = { .wanted = name };
	const struct tacho_event_sets *sets;

	TACHO_TRY(tacho_catalog_tables(catalog, &sets));
	if (!sets->count)
		TACHO_TRY(tacho_catalog_pfm_sets(catalog, &sets));
	if (sets->count)
		return NULL;
	TACHO_TRY(tacho_catalog_all_sets(catalog, &all));
	tacho_vec_each(set, &all)
		tacho_suggest_offer(&suggest, (*set)->name);
	return tacho_suggest_advise(
		&suggest,
		tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"'tacho list --cpus' lists the sets, and --event-dir adds those under the top of an OProfile or vendor tree",
			"no event set for the CPU '%s'", name));
}

struct tacho_error *tacho_catalog_new(const struct tacho_catalog_opts *opts,
				      struct tacho_catalog **out)
{
	struct tacho_catalog_opts given;

	TACHO_TRY(tacho_import_struct(opts, "tacho_catalog_opts", &given, sizeof(given)));
	TACHO_SCOPED(tacho_catalog) catalog = calloc(1, sizeof(*catalog));
	if (!catalog)
		return tacho_error_no_memory();

	const char *cpu = setting(given.cpu, "PERF_CPUID");
	catalog->tracefs_fd = -1;
	catalog->sysfs = setting(given.sysfs, "SYSFS_PATH");
	catalog->tracefs = setting(given.tracefs, "TRACEFS_PATH");
	if (!tacho_scan_keep(&catalog->arena, &cpu) ||
	    !tacho_scan_keep(&catalog->arena, &catalog->sysfs) ||
	    !tacho_scan_keep(&catalog->arena, &catalog->tracefs))
		return tacho_error_no_memory();
	catalog->named = given.cpu;
	catalog->foreign = given.cpu && !catalog->sysfs;
	catalog->sysfs = catalog->sysfs ? catalog->sysfs : "/sys";
	catalog->cpu_given = cpu;
	TACHO_TRY(find_dirs(catalog, given.event_dirs));
	if (given.cpu)
		TACHO_TRY(require_a_set(catalog, given.cpu));
	*out = TACHO_STEAL(catalog);
	return NULL;
}

void tacho_catalog_free(struct tacho_catalog *catalog)
{
	if (!catalog)
		return;
	tacho_vec_each(set, &catalog->owned) {
		tacho_vec_fini(&(*set)->includes);
		tacho_vec_fini(&(*set)->events);
		tacho_vec_fini(&(*set)->metrics);
	}
	tacho_vec_fini(&catalog->owned);
	tacho_vec_fini(&catalog->found_by_name);
	tacho_vec_fini(&catalog->tables.sets);
	tacho_vec_fini(&catalog->pfm_tables.sets);
	tacho_vec_fini(&catalog->dirs);
	tacho_autoclose(&catalog->tracefs_fd);
	tacho_arena_fini(&catalog->arena);
	free(catalog);
}

/* The kernel's tracepoints. */
#include <errno.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "catalog/catalog.h"

/* A mount that is attached nowhere, so it leaves no trace. Returns -1 without the privilege. */
static int mount_privately(void)
{
	TACHO_AUTOCLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

/* A mode alone would open only the top directory; a group goes to every file. */
static struct tacho_error *advise_mount(struct tacho_error *err, bool mounted, const char *path)
{
	/* Even root cannot mount it privately before Linux 5.2, or in most containers. */
	return tacho_error_advise(err, "%s'sudo mount %sgid=%u,mode=750 %s%s'",
				  geteuid() == 0 ? "run " : "run as root, or ",
				  mounted ? "-o remount," : "-t tracefs -o ", getgid(),
				  mounted ? "" : "none ", path);
}

static struct tacho_error *find_tracefs(struct tacho_catalog *catalog)
{
	static const char *const usual[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

	for (size_t i = 0; i < TACHO_COUNT(usual); i++) {
		if (tacho_scan_exists("%s/events", usual[i])) {
			catalog->tracefs = usual[i];
			return NULL;
		}
		if (i == 0 && errno == EACCES)
			return advise_mount(
				tacho_error_new(TACHO_ERR_DENIED, NULL,
						"no permission to read the tracepoints in %s",
						usual[i]),
				true, usual[i]);
	}
	if (catalog->tracefs_fd < 0)
		catalog->tracefs_fd = mount_privately();
	if (catalog->tracefs_fd < 0)
		return advise_mount(
			tacho_error_new(TACHO_ERR_DENIED, NULL,
					"cannot read the tracepoints: tracefs is not mounted"),
			false, usual[0]);
	catalog->tracefs = tacho_arena_printf(&catalog->arena, TACHO_FD_PATH, catalog->tracefs_fd);
	return catalog->tracefs ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_catalog_tracefs(struct tacho_catalog *catalog, const char **out)
{
	struct tacho_error *err = catalog->tracefs ? NULL : find_tracefs(catalog);

	*out = catalog->tracefs;
	return err;
}

static struct tacho_error *visit_system(struct tacho_catalog *catalog, const char *system,
					const char *pattern, tacho_tracepoint_visit *visit,
					void *state)
{
	struct tacho_names names;
	char line[32];
	uint64_t id;

	TACHO_TRY(tacho_scan_directory(&catalog->arena, &names, "%s/events/%s", catalog->tracefs,
				       system));
	tacho_vec_each(name, &names) {
		if (fnmatch(pattern, *name, 0) != 0)
			continue;
		if (tacho_file_line(line, sizeof(line), "%s/events/%s/%s/id", catalog->tracefs,
				    system, *name) &&
		    tacho_scan_number(line, &id))
			TACHO_TRY(visit(state, system, *name, id));
		else if (tacho_scan_exists("%s/events/%s/%s/id", catalog->tracefs, system, *name))
			return advise_mount(
				tacho_error_new(TACHO_ERR_DENIED, NULL,
						"no permission to read %s/events/%s/%s/id",
						catalog->tracefs, system, *name),
				true, catalog->tracefs);
	}
	return NULL;
}

struct tacho_error *tacho_catalog_tracepoints(struct tacho_catalog *catalog, const char *systems,
					      const char *names, tacho_tracepoint_visit *visit,
					      void *state)
{
	struct tacho_names all;
	const char *tracefs;

	TACHO_TRY(tacho_catalog_tracefs(catalog, &tracefs));
	TACHO_TRY(tacho_scan_directory(&catalog->arena, &all, "%s/events", tracefs));
	tacho_vec_each(system, &all)
		if (fnmatch(systems, *system, 0) == 0)
			TACHO_TRY(visit_system(catalog, *system, names, visit, state));
	return NULL;
}

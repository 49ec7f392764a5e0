#include "runtime/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "kernel/proc.h"

/* A process's start is known only to a tick. */
#define TICK_NS (10 * TACHO_NS_PER_MS)

static bool has_our_root(int32_t pid)
{
	TACHO_AUTOCLOSE int root = tacho_proc_open_directory(pid, "/");
	struct stat theirs, ours;

	return root >= 0 && fstat(root, &theirs) == 0 && stat("/", &ours) == 0 &&
	       theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

struct tacho_source_origin tacho_source_origin_of_process(int32_t pid)
{
	const uint64_t started_ns = tacho_proc_start_wall_ns(pid);
	uid_t user;

	return (struct tacho_source_origin){
		.latest_ns =
			started_ns ? started_ns + TICK_NS : tacho_clock_read_ns(CLOCK_REALTIME),
		.user = has_our_root(pid) && tacho_proc_owner(pid, &user) ? user : UINT32_MAX,
	};
}

/* A container may have another file at the path than we do. Its size tells them apart. */
static struct tacho_source_origin origin_of_file(int root, const char *path,
						 struct tacho_source_origin origin)
{
	struct stat status;

	if (path[0] == '/' && fstatat(root, path + strspn(path, "/"), &status, 0) == 0 &&
	    tacho_timespec_ns(status.st_mtim) <= origin.latest_ns)
		origin.size = (uint64_t)status.st_size;
	return origin;
}

void tacho_runtime_functions_set_origin(struct tacho_runtime_functions *functions, uint32_t first,
					int32_t pid, struct tacho_source_origin of_process)
{
	TACHO_AUTOCLOSE int root = tacho_proc_open_directory(pid, "/");
	const struct tacho_runtime_function *last = NULL;

	for (uint32_t id = first; id < functions->table.count; id++) {
		struct tacho_known_function *known = tacho_table_at(&functions->table, id);
		struct tacho_runtime_function *function = &known->function;

		function->source = last && strcmp(last->file, function->file) == 0
					   ? last->source
					   : origin_of_file(root, function->file, of_process);
		last = function;
	}
}

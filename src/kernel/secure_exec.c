#include "kernel/secure_exec.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/clock.h"

#define REMEDY                                                                                     \
	"as root, measure the whole system with -a, or attach with -p once it runs; for sudo, "    \
	"write 'sudo tacho ...'"
#define SUCH_A_PROGRAM "a setuid, setgid, file-capability or unreadable program"
#define MIN_MISSING_NS (20.0 * TACHO_NS_PER_MS)

static void warn(struct tacho_diagnostics *diagnostics, const char *program)
{
	tacho_warn(diagnostics, TACHO_WARN_EVENTS_DROPPED, program, REMEDY,
		   "%s was not measured: the kernel drops the events of " SUCH_A_PROGRAM, program);
}

/* An ordinary exec maps the program's code between its COMM and any EXIT. */
void tacho_secure_exec_track(tacho_pending_execs *pending, const struct perf_event_header *record,
			     struct tacho_diagnostics *diagnostics)
{
	const uint32_t *ids = (const uint32_t *)(record + 1); /* all three begin with the pid */

	if (record->type == PERF_RECORD_LOST)
		pending->count = 0;
	if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		struct tacho_pending_exec *exec = tacho_vec_add(pending);

		if (exec) {
			exec->pid = ids[0];
			snprintf(exec->name, sizeof(exec->name), "%s", (const char *)(ids + 2));
		}
	}
	if (record->type != PERF_RECORD_MMAP2 && record->type != PERF_RECORD_EXIT)
		return;
	/* Repeated events give repeated records, so a process may be here twice. */
	for (size_t i = pending->count; i--;) {
		if (pending->items[i].pid != ids[0])
			continue;
		if (record->type == PERF_RECORD_EXIT)
			warn(diagnostics, pending->items[i].name);
		pending->items[i] = pending->items[--pending->count];
	}
}

/* The file that execvp runs. */
static const char *find_program(const char *name, char path[PATH_MAX])
{
	const char *given = getenv("PATH"), *rest = given ? given : "/bin:/usr/bin";

	for (bool more = !strchr(name, '/'); more;) {
		const size_t length = strcspn(rest, ":");

		snprintf(path, PATH_MAX, "%.*s%s%s", (int)length, rest, length ? "/" : "", name);
		if (access(path, X_OK) == 0)
			return path;
		more = rest[length];
		rest += length + 1;
	}
	return name;
}

static bool is_secure_program(const char *name)
{
	char buffer[PATH_MAX];
	const char *path = find_program(name, buffer);
	struct stat status;

	return stat(path, &status) == 0 &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_gid != getgid()) ||
		access(path, R_OK) != 0 ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

static double nanoseconds(struct timeval time)
{
	return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

void tacho_secure_exec_check(const struct tacho_child *command, uint64_t counted_ns,
			     struct tacho_diagnostics *diagnostics)
{
	const double counted = (double)counted_ns, user = nanoseconds(command->usage.ru_utime);
	const double total = user + nanoseconds(command->usage.ru_stime);

	/* Counters always miss the kernel's work of exiting: 30% for a loop that only forks. */
	if (counted >= 0.4 * total && counted >= 0.65 * user)
		return;
	if (is_secure_program(command->program))
		warn(diagnostics, command->program);
	else if (total - counted >= MIN_MISSING_NS)
		tacho_warn_share(diagnostics, TACHO_WARN_EVENTS_DROPPED, command->program,
				 1 - counted / total, REMEDY,
				 "%.0f%% of the CPU time of %s was not counted, as happens when it "
				 "runs " SUCH_A_PROGRAM,
				 100 * (1 - counted / total), command->program);
}

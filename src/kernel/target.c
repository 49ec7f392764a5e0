#include "kernel/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>

#include "base/file.h"
#include "kernel/proc.h"

#define MAX_IDS_SHOWN 8
#define EVERY_USER ((uid_t)-1)

static struct tacho_error *choose_cpus(const char *wanted, tacho_ids *out)
{
	TACHO_AUTOFREE tacho_ids online = { 0 };
	char list[4096];

	if (!tacho_file_line(list, sizeof(list), "/sys/devices/system/cpu/online"))
		snprintf(list, sizeof(list), "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
	if (!wanted || strcmp(wanted, "all") == 0)
		return tacho_ids_parse(list, out);

	TACHO_TRY(tacho_ids_parse(list, &online));
	TACHO_TRY(tacho_ids_parse(wanted, out));
	tacho_vec_each(cpu, out)
		if (!tacho_ids_has(&online, *cpu))
			return tacho_error_advise(tacho_error_new(TACHO_ERR_NOT_FOUND, NULL,
								  "CPU %d is not online", *cpu),
						  "choose among %s", list);
	return NULL;
}

/* The process that a thread belongs to, or -1 if there is no such thread. */
static pid_t process_of(pid_t tid)
{
	char value[32];

	return tacho_proc_status(tid, "Tgid", value, sizeof(value)) ? (pid_t)strtol(value, NULL, 10)
								    : -1;
}

/* A process whose first thread has ended looks like a zombie for as long as its others run. */
static bool is_running(pid_t id, bool whole_process)
{
	char value[32];

	if (!tacho_proc_status(id, "State", value, sizeof(value)))
		return false;
	if (value[0] != 'Z' && value[0] != 'X')
		return true;
	return whole_process && tacho_proc_status(id, "Threads", value, sizeof(value)) &&
	       strtol(value, NULL, 10) > 1;
}

/* A list such as pgrep's is often out of date, so only a list with nothing left is an error. */
static struct tacho_error *choose_ids(struct tacho_target *target, const char *list,
				      struct tacho_diagnostics *diagnostics)
{
	const bool processes = target->kind == TACHO_TARGET_PROCESSES;
	const char *noun = processes ? "process" : "thread";
	TACHO_LOCAL(tacho_text) gone = { 0 };
	size_t kept = 0, skipped = 0;

	TACHO_TRY(tacho_ids_parse(list, &target->ids));
	tacho_vec_each(id, &target->ids) {
		if (*id && is_running(*id, processes))
			target->ids.items[kept++] = *id;
		else if (skipped++ < MAX_IDS_SHOWN)
			tacho_text_printf(&gone, "%s%d", gone.length ? ", " : "", *id);
	}
	target->ids.count = kept;
	if (skipped > MAX_IDS_SHOWN)
		tacho_text_printf(&gone, " and %zu more", skipped - MAX_IDS_SHOWN);
	if (!kept)
		return tacho_error_new(TACHO_ERR_NOT_FOUND,
				       "'ps -eL' lists the processes and their threads",
				       "there is no %s %s", noun, tacho_text_string(&gone));
	if (skipped)
		tacho_warn(diagnostics, TACHO_WARN_TARGET_GONE, tacho_text_string(&gone), NULL,
			   "skipped %s %s: not running", noun, tacho_text_string(&gone));
	return NULL;
}

static struct tacho_error *choose_user(const char *name, uid_t *out)
{
	struct passwd entry, *found = NULL;
	char buffer[4096], *end;

	getpwnam_r(name, &entry, buffer, sizeof(buffer), &found);
	*out = (uid_t)strtoul(name, &end, 10);
	if (found)
		*out = found->pw_uid;
	else if (end == name || *end)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "give a user's name or number",
				       "there is no user '%s'", name);
	return NULL;
}

static struct tacho_error *add_cgroup(struct tacho_target *target, const char *root,
				      const char *name)
{
	const char *path = tacho_arena_printf(&target->names, "%s/%s", root, name);

	if (!path || !tacho_vec_push(&target->cgroups, (struct tacho_cgroup_dir){ name, -1 }))
		return tacho_error_no_memory();
	if (!*name)
		return NULL;
	tacho_vec_last(&target->cgroups)->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (tacho_vec_last(&target->cgroups)->fd >= 0)
		return NULL;

	const bool is_missing = errno == ENOENT || errno == ENOTDIR;
	struct tacho_error *err = tacho_error_os(errno, "cannot open cgroup %s", name);
	return is_missing
		       ? tacho_error_advise(
				 err,
				 "name a directory under %s; /proc/PID/cgroup shows a process's cgroup",
				 root)
		       : err;
}

static struct tacho_error *choose_cgroups(struct tacho_target *target, const char *list)
{
	char root[PATH_MAX], *rest = tacho_arena_strdup(&target->names, list);

	if (!rest)
		return tacho_error_no_memory();
	if (target->kind != TACHO_TARGET_CPUS)
		return tacho_error_new(TACHO_ERR_INVALID, "add -a or -C, and leave out -p and -t",
				       "cgroups can only be measured per CPU");
	if (!tacho_proc_cgroup_root(root, sizeof(root)))
		return tacho_error_new(TACHO_ERR_NOT_FOUND,
				       "sudo mount -t cgroup2 none /sys/fs/cgroup",
				       "no cgroup file system is mounted");
	while (rest && *rest)
		TACHO_TRY(add_cgroup(target, root, strsep(&rest, ",")));
	return NULL;
}

static struct tacho_error *choose_kind(struct tacho_target *target,
				       const struct tacho_target_opts *opts,
				       struct tacho_diagnostics *diagnostics)
{
	const struct {
		bool given;
		const char *flag;
		enum tacho_target_kind kind;
	} choices[] = {
		{ opts->pids, "-p", TACHO_TARGET_PROCESSES },
		{ opts->tids, "-t", TACHO_TARGET_THREADS },
		{ opts->user, "-u", TACHO_TARGET_USER },
		{ opts->cpus || opts->all_cpus, opts->cpus ? "-C" : "-a", TACHO_TARGET_CPUS },
	};
	const char *winner = NULL;

	for (size_t i = 0; i < TACHO_COUNT(choices); i++) {
		if (choices[i].given && winner) {
			tacho_warn(diagnostics, TACHO_WARN_IGNORED_REQUEST, choices[i].flag,
				   "give only one of them", "%s overrides %s", winner,
				   choices[i].flag);
		} else if (choices[i].given) {
			winner = choices[i].flag;
			target->kind = choices[i].kind;
		}
	}
	target->tree = opts->tree;
	if (opts->tree && target->kind != TACHO_TARGET_COMMAND &&
	    target->kind != TACHO_TARGET_PROCESSES)
		return tacho_error_new(TACHO_ERR_INVALID, "use it with -p or with a command",
				       "--tree does not apply to %s", winner);
	if (target->kind == TACHO_TARGET_CPUS && opts->all_threads) {
		target->kind = TACHO_TARGET_USER;
		target->uid = EVERY_USER;
		return NULL;
	}
	switch (target->kind) {
	case TACHO_TARGET_PROCESSES:
		return choose_ids(target, opts->pids, diagnostics);
	case TACHO_TARGET_THREADS:
		return choose_ids(target, opts->tids, diagnostics);
	case TACHO_TARGET_USER:
		return choose_user(opts->user, &target->uid);
	default:
		return NULL;
	}
}

static struct tacho_error *add_thread(struct tacho_target *target, const tacho_ids *known,
				      pid_t pid, pid_t tid)
{
	if (tacho_ids_has(known, tid) ||
	    tacho_vec_push(&target->threads, (struct tacho_target_thread){ pid, tid }))
		return NULL;
	return tacho_error_no_memory();
}

static struct tacho_error *add_process(struct tacho_target *target, const tacho_ids *known,
				       pid_t pid)
{
	TACHO_AUTOFREE tacho_ids tids = { 0 };

	TACHO_TRY(tacho_proc_threads(pid, &tids));
	tacho_vec_each(tid, &tids)
		TACHO_TRY(add_thread(target, known, pid, *tid));
	return NULL;
}

static struct tacho_error *add_user(struct tacho_target *target, const tacho_ids *known)
{
	TACHO_AUTOFREE tacho_ids pids = { 0 };
	uid_t owner;

	TACHO_TRY(tacho_proc_pids(&pids));
	tacho_vec_each(pid, &pids) {
		if (target->uid == EVERY_USER ||
		    (tacho_proc_owner(*pid, &owner) && owner == target->uid))
			TACHO_TRY(add_process(target, known, *pid));
	}
	if (!target->threads.count)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "start the user's program first",
				       "user %u has no processes", target->uid);
	return NULL;
}

/* Those found earlier stay, as they may have lost their parents. This process is never one. */
static struct tacho_error *find_descendants(const struct tacho_target *target, tacho_ids *found)
{
	TACHO_AUTOFREE tacho_ids queue = { 0 };
	TACHO_AUTOFREE tacho_ids children = { 0 };
	const size_t roots = target->ids.count;

	if (!tacho_vec_append(&queue, target->ids.items, roots) ||
	    (found->count && !tacho_vec_append(&queue, found->items, found->count)))
		return tacho_error_no_memory();

	const size_t known = queue.count;
	for (size_t i = 0; i < queue.count; i++) {
		children.count = 0;
		TACHO_TRY(tacho_proc_children(queue.items[i], &children));
		tacho_vec_each(child, &children)
			if (*child != getpid() && !tacho_ids_has(&target->ids, *child) &&
			    !tacho_ids_has(found, *child) && is_running(*child, true) &&
			    !tacho_vec_push(&queue, *child))
				return tacho_error_no_memory();
	}
	if (!tacho_vec_append(found, queue.items + known, queue.count - known))
		return tacho_error_no_memory();
	tacho_ids_sort(found);
	return NULL;
}

static struct tacho_error *warn_of_children(const struct tacho_target *target,
					    struct tacho_diagnostics *diagnostics)
{
	TACHO_AUTOFREE tacho_ids children = { 0 };

	TACHO_TRY(find_descendants(target, &children));
	if (children.count)
		tacho_warn(diagnostics, TACHO_WARN_TASKS_NOT_MEASURED, "-p", "add --tree",
			   "-p leaves out %zu child process%s already running", children.count,
			   children.count == 1 ? " that is" : "es that are");
	return NULL;
}

struct tacho_error *tacho_target_scan(struct tacho_target *target)
{
	TACHO_AUTOFREE tacho_ids known = { 0 };

	tacho_vec_each(thread, &target->threads)
		if (!tacho_vec_push(&known, thread->tid))
			return tacho_error_no_memory();
	tacho_ids_sort(&known);

	if (target->kind == TACHO_TARGET_CPUS)
		return add_thread(target, &known, -1, -1);
	if (target->kind == TACHO_TARGET_USER)
		return add_user(target, &known);
	tacho_vec_each(id, &target->ids) {
		pid_t pid = process_of(*id);

		if (pid >= 0)
			TACHO_TRY(target->kind == TACHO_TARGET_THREADS
					  ? add_thread(target, &known, pid, *id)
					  : add_process(target, &known, pid));
	}
	if (target->tree && target->ids.count)
		TACHO_TRY(find_descendants(target, &target->descendants));
	tacho_vec_each(pid, &target->descendants)
		TACHO_TRY(add_process(target, &known, *pid));
	return NULL;
}

void tacho_target_drop_exited(struct tacho_target *target)
{
	size_t kept = 0;

	tacho_vec_each(thread, &target->threads)
		if (!kept || is_running(thread->tid, false))
			target->threads.items[kept++] = *thread;
	target->threads.count = kept;
}

struct tacho_error *tacho_target_init(struct tacho_target *target, struct tacho_target_opts *opts,
				      struct tacho_diagnostics *diagnostics)
{
	*target = (struct tacho_target){ 0 };
	TACHO_TRY(choose_kind(target, opts, diagnostics));
	TACHO_TRY(
		choose_cpus(target->kind == TACHO_TARGET_CPUS ? opts->cpus : NULL, &target->cpus));
	if (opts->cgroups.length)
		TACHO_TRY(choose_cgroups(target, tacho_text_string(&opts->cgroups)));
	if (diagnostics && target->kind == TACHO_TARGET_PROCESSES && !target->tree)
		TACHO_TRY(warn_of_children(target, diagnostics));
	return tacho_target_scan(target);
}

void tacho_target_fini(struct tacho_target *target)
{
	tacho_vec_each(cgroup, &target->cgroups)
		tacho_autoclose(&cgroup->fd);
	tacho_vec_fini(&target->cgroups);
	tacho_vec_fini(&target->threads);
	tacho_vec_fini(&target->ids);
	tacho_vec_fini(&target->descendants);
	tacho_vec_fini(&target->cpus);
	tacho_arena_fini(&target->names);
}

void tacho_target_opts_fini(struct tacho_target_opts *opts)
{
	tacho_text_fini(&opts->cgroups);
}

struct tacho_error *tacho_target_set_child(struct tacho_target *target, pid_t pid)
{
	target->threads.count = 0;
	return add_thread(target, &(tacho_ids){ 0 }, pid, pid);
}

struct tacho_error *tacho_target_skip_denied(const struct tacho_target *target, pid_t pid,
					     struct tacho_error *err,
					     struct tacho_diagnostics *diagnostics)
{
	if (!err || tacho_error_code(err) != TACHO_ERR_DENIED ||
	    (target->kind != TACHO_TARGET_USER && !tacho_ids_has(&target->descendants, pid)))
		return err;
	tacho_error_free(err);
	tacho_warn(diagnostics, TACHO_WARN_TASKS_NOT_MEASURED, NULL, "run as root",
		   "some processes are left out: this user may not trace them");
	return NULL;
}

bool tacho_target_has_ended(const struct tacho_target *target)
{
	tacho_vec_each(id, &target->ids)
		if (is_running(*id, target->kind == TACHO_TARGET_PROCESSES))
			return false;
	return target->ids.count;
}

struct tacho_cgroup_dir tacho_target_cgroup(const struct tacho_target *target, size_t event)
{
	if (target->cgroups.count == 1)
		return target->cgroups.items[0];
	return event < target->cgroups.count ? target->cgroups.items[event]
					     : (struct tacho_cgroup_dir){ "", -1 };
}

#include "kernel/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>

#include "kernel/proc.h"

#define EXIT_NOT_RUN 127

struct tacho_inheritance tacho_inheritance_save(void)
{
	struct tacho_inheritance saved = { .is_set = true };
	struct sigaction action;

	pthread_sigmask(SIG_BLOCK, NULL, &saved.blocked);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&saved.ignored, number);
	getrlimit(RLIMIT_NOFILE, &saved.files);
	return saved;
}

static void restore(const struct tacho_inheritance *saved)
{
	for (int number = 1; saved->is_set && number < NSIG; number++)
		signal(number, sigismember(&saved->ignored, number) == 1 ? SIG_IGN : SIG_DFL);
	if (saved->is_set)
		setrlimit(RLIMIT_NOFILE, &saved->files);
	sigprocmask(SIG_SETMASK, &saved->blocked, NULL);
}

/* The gate is a socket: one byte in releases the child, and an errno out says that exec failed. */
static _Noreturn void wait_and_exec(int gate, char *const *argv, int stdout_fd)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(EXIT_NOT_RUN);
	if (stdout_fd < 0 || dup2(stdout_fd, STDOUT_FILENO) >= 0)
		execvp(argv[0], argv);

	int errnum = errno;
	send(gate, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(EXIT_NOT_RUN);
}

struct tacho_error *tacho_child_init(struct tacho_child *child, char *const *argv, int stdout_fd,
				     const struct tacho_inheritance *inheritance)
{
	int ends[2];

	*child = (struct tacho_child){ 0 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return tacho_error_os(errno, "cannot start %s", argv[0]);

	pid_t pid = fork();
	int errnum = errno;
	if (pid <= 0)
		close(ends[0]);
	if (pid == 0) {
		restore(inheritance);
		wait_and_exec(ends[1], argv, stdout_fd);
	}
	close(ends[1]);
	if (pid < 0)
		return tacho_error_os(errnum, "cannot start %s", argv[0]);
	*child = (struct tacho_child){ .pid = pid, .program = argv[0], .gate = ends[0] };
	return NULL;
}

static struct tacho_error *explain_denial(const char *path, struct tacho_error *err)
{
	struct statvfs mount;
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return tacho_error_advise(err, "it is not a regular file: name a program");
	if (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOEXEC)
		return tacho_error_advise(err,
					  "its file system is mounted noexec: copy it elsewhere");
	return access(path, X_OK) != 0 ? tacho_error_advise(err, "chmod +x %s", path) : err;
}

static struct tacho_error *explain_exec(const char *program, int errnum)
{
	struct tacho_error *err = tacho_error_os(errnum, "cannot run %s", program);
	bool is_path = strchr(program, '/'), exists = access(program, F_OK) == 0;

	if (errnum == EACCES && exists)
		return explain_denial(program, err);
	if (errnum != ENOENT)
		return err;
	if (exists && is_path)
		return tacho_error_advise(err, "the file exists, but its interpreter does not: "
					       "check its #! line, or its dynamic loader");
	if (exists)
		return tacho_error_advise(err, "it is not on PATH; for the one here, write ./%s",
					  program);
	if (strchr(program, ' '))
		return tacho_error_advise(err, "give each argument as a word of its own, or run a "
					       "shell: sh -c 'COMMAND'");
	return tacho_error_advise(err, is_path ? "check the path" : "check the name, and PATH");
}

static void close_gate(struct tacho_child *child)
{
	close(child->gate);
	child->gate = -1;
}

struct tacho_error *tacho_child_release(struct tacho_child *child)
{
	int errnum;
	bool failed = send(child->gate, "", 1, MSG_NOSIGNAL) == 1 &&
		      TEMP_FAILURE_RETRY(read(child->gate, &errnum, sizeof(errnum))) > 0;

	close_gate(child);
	if (!failed)
		return NULL;
	tacho_child_wait(child);
	return explain_exec(child->program, errnum);
}

/* It can be read until the child is reaped. False if that has not ended yet. */
static bool read_run_delay(struct tacho_child *child, int options)
{
	siginfo_t info = { 0 };
	uint32_t arrivals;

	if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT | options)))
		return true;
	if (info.si_pid)
		tacho_proc_run_delay(child->pid, child->pid, &child->run_delay_ns, &arrivals);
	return info.si_pid;
}

static bool reap(struct tacho_child *child, int options)
{
	int status = 0;

	if (child->ended)
		return true;
	if ((child->wants_run_delay && !read_run_delay(child, options)) ||
	    TEMP_FAILURE_RETRY(wait4(child->pid, &status, options, &child->usage)) == 0)
		return false;
	child->ended = true;
	child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	child->exit_status = child->signal ? 128 + child->signal : WEXITSTATUS(status);
	return true;
}

bool tacho_child_has_ended(struct tacho_child *child)
{
	return reap(child, WNOHANG);
}

void tacho_child_wait(struct tacho_child *child)
{
	reap(child, 0);
}

void tacho_child_signal(const struct tacho_child *child, int signal)
{
	if (child->pid && !child->ended)
		kill(child->pid, signal);
}

void tacho_child_fini(struct tacho_child *child)
{
	if (!child->pid)
		return;
	tacho_child_signal(child, child->gate >= 0 ? SIGKILL : SIGTERM);
	if (child->gate >= 0)
		close_gate(child);
	tacho_child_wait(child);
	*child = (struct tacho_child){ 0 };
}

#include "kernel/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/file.h"

static struct tacho_error *open_fifo(const char *path, int *out)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return errno == ENOENT
			       ? tacho_error_advise(tacho_error_os(errno, "cannot open %s", path),
						    "create it first: mkfifo %s", path)
			       : tacho_error_os(errno, "cannot open %s", path);
	if (!S_ISFIFO(status.st_mode))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "remove it, or choose another path, and use mkfifo",
				       "%s is not a FIFO", path);
	/* Holding both ends, we neither wait for the other side nor see it come and go. */
	*out = open(path, O_RDWR | O_CLOEXEC);
	return *out < 0 ? tacho_error_os(errno, "cannot open %s", path) : NULL;
}

static struct tacho_error *adopt_fd(const char *number, int *out)
{
	char *end;
	long fd = strtol(number, &end, 10);

	if (end == number || *end || fd < 0 || fd > INT_MAX || fcntl((int)fd, F_GETFD) < 0)
		return tacho_error_new(TACHO_ERR_INVALID,
				       "open it in the shell, as in: exec 8<>ctl.fifo",
				       "'%s' is not an open descriptor", number);
	*out = (int)fd;
	return NULL;
}

struct tacho_error *tacho_control_init(struct tacho_control *control, const char *spec)
{
	*control = (struct tacho_control){ .fd = -1, .ack_fd = -1 };
	if (!spec)
		return NULL;
	control->owns_fds = tacho_starts_with(spec, "fifo:");
	if (!control->owns_fds && !tacho_starts_with(spec, "fd:"))
		return tacho_error_new(TACHO_ERR_INVALID, "write fifo:CTL[,ACK] or fd:CTL[,ACK]",
				       "'%s' is not a control channel", spec);

	TACHO_AUTOFREE char *names = strdup(strchr(spec, ':') + 1);
	if (!names)
		return tacho_error_no_memory();

	char *ack = names;
	__auto_type connect = control->owns_fds ? open_fifo : adopt_fd;
	struct tacho_error *err = connect(strsep(&ack, ","), &control->fd);
	if (!err && ack && *ack)
		err = connect(ack, &control->ack_fd);
	if (err)
		tacho_control_fini(control);
	return err;
}

void tacho_control_fini(struct tacho_control *control)
{
	if (control->owns_fds) {
		tacho_autoclose(&control->fd);
		tacho_autoclose(&control->ack_fd);
	}
	*control = (struct tacho_control){ .fd = -1, .ack_fd = -1 };
}

/* A byte at a time, as the descriptor may block, and may be shared with the command. */
static bool read_line(struct tacho_control *control)
{
	struct pollfd input = { control->fd, POLLIN, 0 };
	char c;

	while (control->fd >= 0 && poll(&input, 1, 0) > 0) {
		if (read(control->fd, &c, 1) != 1) {
			control->fd = -1;
			c = '\n';
		}
		if (c == '\n' || c == '\0') {
			control->line[control->length] = '\0';
			control->length = 0;
			return true;
		}
		if (control->length < sizeof(control->line) - 1)
			control->line[control->length++] = c;
	}
	return false;
}

static struct tacho_error *dispatch(const struct tacho_control *control, const char *verb,
				    const char *event, tacho_control_handler *handle_command,
				    void *context, struct tacho_diagnostics *diagnostics)
{
	static const char *const verbs[] = {
		[TACHO_CONTROL_ENABLE] = "enable",
		[TACHO_CONTROL_DISABLE] = "disable",
		[TACHO_CONTROL_STOP] = "stop",
		[TACHO_CONTROL_SNAPSHOT] = "snapshot",
	};

	for (size_t i = 0; i < TACHO_COUNT(verbs) - !control->takes_snapshots; i++)
		if (strcasecmp(verb, verbs[i]) == 0)
			return handle_command(context, (enum tacho_control_verb)i, event);
	if (strcasecmp(verb, "ping") != 0)
		tacho_warn(
			diagnostics, TACHO_WARN_IGNORED_REQUEST, verb,
			"the commands are enable, disable, ping and stop, and with record --last, snapshot",
			"ignored the control command '%s'", verb);
	return NULL;
}

struct tacho_error *tacho_control_serve(struct tacho_control *control,
					tacho_control_handler *handle_command, void *context,
					struct tacho_diagnostics *diagnostics)
{
	/* perf sends the NUL too, and C programs that compare what they read rely on it. */
	static const char ack[] = "ack\n";
	static const char blanks[] = " \t\r";

	while (read_line(control)) {
		char *rest, *verb = strtok_r(control->line, blanks, &rest);

		if (!verb)
			continue;
		TACHO_TRY(dispatch(control, verb, strtok_r(NULL, blanks, &rest), handle_command,
				   context, diagnostics));
		if (control->ack_fd >= 0)
			TACHO_TRY(tacho_file_write(control->ack_fd, ack, sizeof(ack),
						   "the control acknowledgement"));
	}
	return NULL;
}

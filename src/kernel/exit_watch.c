#include "kernel/exit_watch.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "kernel/open.h"

/* Children that a command kills as it exits take a moment to go. */
#define EXIT_GRACE_MS 50

void tacho_exit_watch_fini(struct tacho_exit_watch *watch)
{
	tacho_vec_each(fd, &watch->fds)
		close(*fd);
	tacho_vec_fini(&watch->fds);
	tacho_ring_fini(&watch->ring);
}

static struct tacho_error *watch_thread(struct tacho_exit_watch *watch, pid_t tid, int cpu,
					bool inherit)
{
	struct tacho_live_event event = { .attr = tacho_idle_attr(CLOCK_MONOTONIC),
					  .name = "the event that waits for child processes",
					  .opened = true };
	TACHO_AUTOCLOSE int fd = -1;

	event.attr.inherit = inherit;
	TACHO_TRY(tacho_live_event_open(&event, (struct tacho_event_scope){ tid, cpu, -1, -1 },
					NULL, NULL, &fd));
	if (fd < 0)
		return NULL;
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, watch->ring.fd) != 0)
		return tacho_error_os(errno, "cannot connect %s to its buffer", event.name);
	if (!tacho_vec_push(&watch->fds, fd))
		return tacho_error_no_memory();
	fd = -1;
	return NULL;
}

struct tacho_error *tacho_exit_watch_init(struct tacho_exit_watch *watch,
					  const struct tacho_target *target, bool inherit)
{
	const bool is_command = target->kind == TACHO_TARGET_COMMAND;

	*watch = (struct tacho_exit_watch){ 0 };
	if (is_command && target->tree && !inherit)
		return tacho_error_new(
			TACHO_ERR_INVALID, "give only one of them",
			"--tree waits for child processes, which --no-inherit excludes");
	if (is_command ? !inherit : !target->tree)
		return NULL;

	const int cpu = target->cpus.items[0];
	TACHO_SCOPED(tacho_error) err = tacho_ring_init(
		&watch->ring, &(struct tacho_ring_opts){ .cpu = cpu, .clock = CLOCK_MONOTONIC });
	for (size_t i = 0; watch->ring.control && i < target->threads.count; i++) {
		tacho_error_free(err);
		err = watch_thread(watch, target->threads.items[i].tid, cpu, inherit);
	}
	return is_command && target->tree ? TACHO_STEAL(err) : NULL;
}

int tacho_exit_watch_fd(const struct tacho_exit_watch *watch)
{
	return watch->fds.count ? watch->fds.items[watch->fds.count - 1] : -1;
}

static bool runs_after(struct tacho_exit_watch *watch, int wait_ms)
{
	for (; watch->fds.count; watch->fds.count--) {
		struct pollfd event = { tacho_exit_watch_fd(watch), POLLIN, 0 };

		TEMP_FAILURE_RETRY(poll(&event, 1, wait_ms));
		if (!(event.revents & POLLHUP))
			return true;
		close(event.fd);
	}
	return false;
}

bool tacho_exit_watch_running(struct tacho_exit_watch *watch)
{
	return runs_after(watch, 0);
}

void tacho_exit_watch_warn(struct tacho_exit_watch *watch, const struct tacho_target *target,
			   const char *program, struct tacho_diagnostics *diagnostics)
{
	if (target->kind == TACHO_TARGET_COMMAND && runs_after(watch, EXIT_GRACE_MS))
		tacho_warn(diagnostics, TACHO_WARN_STILL_RUNNING, program,
			   target->tree ? NULL : "add --tree to measure until they exit, or Ctrl-C",
			   "%s exited, but its child processes are still running and are no longer "
			   "measured",
			   program);
}

#include "base/mapped_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/queue.h>

#include "base/file.h"
#include "base/file_stamp.h"

#define MAX_COPIED_BYTES (256 << 10)

struct tacho_mapped_watch {
	LIST_ENTRY(tacho_mapped_watch) link;
	dev_t device;
	ino_t inode;
	struct tacho_file_stamp stamp;
	uint32_t head_checksum;
	char path[];
};

/* A signal handler has no argument by which to find its state. */
static struct {
	atomic_bool faulted;
	pthread_mutex_t lock;
	LIST_HEAD(, tacho_mapped_watch) watches;
	struct tacho_mapped_watch *changed; /* the first that ended with its file changed */
} guard = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void map_zeros(int number, siginfo_t *info, void *context)
{
	const size_t page = (size_t)getpagesize();
	char *address = info->si_addr;

	(void)context;
	guard.faulted = true;
	if (info->si_code != BUS_ADRERR ||
	    mmap(address - (uintptr_t)address % page, page, PROT_READ,
		 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void tacho_mapped_guard_install(void)
{
	struct sigaction inherited;

	/* A command that we start must find it ignored, as it would have without us. */
	if (sigaction(SIGBUS, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
		sigaction(SIGBUS,
			  &(struct sigaction){ .sa_sigaction = map_zeros, .sa_flags = SA_SIGINFO },
			  NULL);
}

bool tacho_mapped_guard_is_installed(void)
{
	struct sigaction action;

	return sigaction(SIGBUS, NULL, &action) == 0 && action.sa_sigaction == map_zeros;
}

bool tacho_mapped_guard_should_map(size_t size)
{
	return size > MAX_COPIED_BYTES && tacho_mapped_guard_is_installed();
}

/* Descriptors are scarce, so a watch finds its file again by its path. */
struct tacho_mapped_watch *tacho_mapped_watch_new(int fd)
{
	char path[PATH_MAX];
	struct stat status;

	if (fstat(fd, &status) != 0 || !status.st_nlink || !tacho_file_path(fd, path))
		return NULL;

	struct tacho_mapped_watch *watch = malloc(sizeof(*watch) + strlen(path) + 1);
	if (!watch)
		return NULL;
	watch->device = status.st_dev;
	watch->inode = status.st_ino;
	watch->stamp = tacho_file_stamp_of(fd, &status);
	watch->head_checksum = tacho_file_head_checksum(fd);
	memcpy(watch->path, path, strlen(path) + 1);
	pthread_mutex_lock(&guard.lock);
	LIST_INSERT_HEAD(&guard.watches, watch, link);
	pthread_mutex_unlock(&guard.lock);
	return watch;
}

static bool has_changed(const struct tacho_mapped_watch *watch)
{
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;
	TACHO_SCOPED(tacho_error) gone = tacho_file_open(watch->path, &fd, &status);

	if (gone || status.st_dev != watch->device || status.st_ino != watch->inode)
		return false;
	/* A new modification time alone says nothing: the build-id cache sets it on each use. */
	return tacho_file_head_checksum(fd) != watch->head_checksum ||
	       tacho_file_stamp_changed(&watch->stamp, fd, !guard.faulted);
}

void tacho_mapped_watch_free(struct tacho_mapped_watch *watch)
{
	if (!watch)
		return;

	const bool changed = has_changed(watch);
	pthread_mutex_lock(&guard.lock);
	LIST_REMOVE(watch, link);
	if (changed && !guard.changed)
		guard.changed = TACHO_STEAL(watch);
	pthread_mutex_unlock(&guard.lock);
	free(watch);
}

struct tacho_error *tacho_mapped_guard_check(void)
{
	struct tacho_error *err = NULL;

	pthread_mutex_lock(&guard.lock);

	const struct tacho_mapped_watch *changed = guard.changed;
	for (const struct tacho_mapped_watch *watch = LIST_FIRST(&guard.watches); watch && !changed;
	     watch = LIST_NEXT(watch, link))
		changed = has_changed(watch) ? watch : NULL;
	if (changed || guard.faulted)
		err = tacho_error_new(TACHO_ERR_OS, "run the command again",
				      "%s was truncated or overwritten while it was being read, so "
				      "symbols from it may be missing or wrong",
				      changed ? changed->path : "a file");
	pthread_mutex_unlock(&guard.lock);
	return err;
}

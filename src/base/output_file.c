#include "base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/path_access.h"

#define MAX_LINKS 40
#define LOCK_TRIES 1000
#define LOCK_PAUSE_US 1000
#define CHOOSE_ANOTHER "name a file in a directory that exists and that you can write to"

static bool is_foreign(uid_t owner)
{
	return owner && owner != geteuid();
}

/* The links of /proc lead to open files and roots, which their text may not name. */
static bool is_in_proc(int directory)
{
	struct statfs system;

	return fstatfs(directory, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* Each part is opened from the one before, so that nothing can be swapped after its check. */
struct descent {
	struct tacho_users choosers; /* the other users whose links were followed */
	unsigned links;
};

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_LINKS deep */
static int open_directory(struct descent *descent, int from, const char *path, size_t length)
{
	TACHO_AUTOFREE char *copy = strndup(path, length);
	int fd = copy ? openat(from, copy[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC) : -1;

	for (char *rest = copy, *name; fd >= 0 && (name = strtok_r(rest, "/", &rest));) {
		TACHO_AUTOCLOSE int parent = fd;
		struct stat status;

		fd = openat(parent, name,
			    O_PATH | O_CLOEXEC | (is_in_proc(parent) ? 0 : O_NOFOLLOW));
		if (fd < 0 || fstat(fd, &status) != 0 || !S_ISLNK(status.st_mode))
			continue;

		TACHO_AUTOCLOSE int link = fd;
		TACHO_AUTOFREE char *target = calloc(1, PATH_MAX);
		if (is_foreign(status.st_uid))
			tacho_users_add(&descent->choosers, status.st_uid);
		errno = ELOOP;
		fd = target && ++descent->links <= MAX_LINKS &&
				     readlinkat(link, "", target, PATH_MAX - 1) > 0
			     ? open_directory(descent, parent, target, strlen(target))
			     : -1;
	}
	return fd;
}

static struct tacho_error *cannot_create(int errnum, const char *path)
{
	return tacho_error_advise(tacho_error_os(errnum, "cannot create %s", path), CHOOSE_ANOTHER);
}

static struct tacho_error *foreign_link(const char *path)
{
	return tacho_error_new(TACHO_ERR_DENIED, "give the path that the link leads to, or another",
			       "%s leads through a symbolic link that belongs to another user",
			       path);
}

/* Set `path`, which it takes, `name` and `directory`. */
static struct tacho_error *locate(struct tacho_draft *place, char *path)
{
	struct descent descent = { 0 };

	*place = (struct tacho_draft){ .fd = -1, .directory = -1, .path = path };
	if (!path)
		return tacho_error_no_memory();
	place->name = basename(path);
	place->directory = open_directory(&descent, AT_FDCWD, path, (size_t)(place->name - path));
	if (place->directory < 0 || !*place->name)
		return cannot_create(place->directory < 0 ? errno : *path ? EISDIR : ENOENT, path);
	return tacho_users_may_write_in(&descent.choosers, place->directory) ? NULL
									     : foreign_link(path);
}

static void place_fini(struct tacho_draft *place)
{
	if (place->path) {
		tacho_autoclose(&place->fd);
		tacho_autoclose(&place->directory);
	}
	free(place->path);
	*place = (struct tacho_draft){ 0 };
}

static char *path_behind_link(const struct tacho_draft *place)
{
	char target[PATH_MAX] = "", *path;
	const bool known = readlinkat(place->directory, place->name, target, PATH_MAX - 1) > 0;
	const int kept = target[0] == '/' ? 0 : (int)(place->name - place->path);

	return asprintf(&path, "%.*s%s", kept, place->path, known ? target : place->name) < 0
		       ? NULL
		       : path;
}

/* Follow the last part's links as far as is safe. *out_status is zeros if nothing is there. */
static struct tacho_error *resolve(struct tacho_draft *place, const char *path,
				   struct stat *out_status)
{
	TACHO_TRY(locate(place, strdup(path)));
	for (unsigned links = 0; links < MAX_LINKS; links++) {
		struct tacho_draft next;
		struct stat directory;

		if (fstatat(place->directory, place->name, out_status, AT_SYMLINK_NOFOLLOW) != 0) {
			*out_status = (struct stat){ 0 };
			return errno == ENOENT ? NULL : cannot_create(errno, path);
		}
		if (!S_ISLNK(out_status->st_mode) || is_in_proc(place->directory))
			return NULL;

		struct tacho_error *err = locate(&next, path_behind_link(place));
		if (is_foreign(out_status->st_uid) &&
		    (err || fstat(next.directory, &directory) != 0 ||
		     directory.st_uid != out_status->st_uid)) {
			tacho_error_free(err);
			place_fini(&next);
			return NULL;
		}
		place_fini(place);
		*place = next;
		TACHO_TRY(err);
	}
	return cannot_create(ELOOP, path);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static struct tacho_error *open_in_place(struct tacho_draft *place, const struct stat *seen,
					 int flags)
{
	const bool is_descriptor = is_in_proc(place->directory);
	struct stat opened;

	if (S_ISFIFO(seen->st_mode) && is_foreign(seen->st_uid))
		return tacho_error_new(TACHO_ERR_DENIED,
				       "if you trust its reader, write to standard output and "
				       "redirect that",
				       "%s is a FIFO that belongs to another user", place->path);
	if (S_ISLNK(seen->st_mode) && !is_descriptor)
		return foreign_link(place->path);
	place->fd = openat(place->directory, place->name,
			   flags | O_WRONLY | O_CLOEXEC | O_NOCTTY |
				   (is_descriptor ? O_APPEND : O_NOFOLLOW) |
				   (seen->st_mode ? 0 : O_CREAT),
			   0666);
	if (place->fd < 0 || fstat(place->fd, &opened) != 0)
		return cannot_create(errno, place->path);
	return !is_descriptor && seen->st_mode && !is_same_file(seen, &opened)
		       ? cannot_create(ESTALE, place->path)
		       : NULL;
}

struct tacho_error *tacho_log_open(const char *path, bool append, int *out_fd)
{
	struct tacho_draft place;
	struct stat status;
	struct tacho_error *err = resolve(&place, path, &status);

	if (!err)
		err = open_in_place(&place, &status, append ? O_APPEND : O_TRUNC);
	if (!err) {
		*out_fd = place.fd;
		place.fd = -1;
	}
	place_fini(&place);
	return err;
}

/* Where a file is while it cannot have its name. Any process can tell it from the file alone. */
static const char *part_name(const struct tacho_draft *draft, const struct stat *file,
			     char out[NAME_MAX + 1])
{
	snprintf(out, NAME_MAX + 1, "%.200s.%ju.part", draft->name, (uintmax_t)file->st_ino);
	return out;
}

static bool has_name(const struct tacho_draft *draft, const struct stat *file, const char *name)
{
	struct stat named;

	return fstatat(draft->directory, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       is_same_file(file, &named);
}

/* mkstemp would do, but it ignores the umask, which cannot be read without changing it. */
static int create_part(const struct tacho_draft *draft, mode_t mode)
{
	char name[NAME_MAX + 1], part[NAME_MAX + 1];
	struct stat status;

	for (unsigned attempt = 0;; attempt++) {
		snprintf(name, sizeof(name), "%.200s.%d-%u.part", draft->name, gettid(), attempt);

		int fd =
			openat(draft->directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		if (fd < 0 && errno == EEXIST)
			continue;
		if (fd >= 0 &&
		    (fstat(fd, &status) != 0 || renameat(draft->directory, name, draft->directory,
							 part_name(draft, &status, part)) != 0)) {
			unlinkat(draft->directory, name, 0);
			close(fd);
			return -1;
		}
		return fd;
	}
}

static struct tacho_error *start(struct tacho_draft *draft, const char *path, mode_t mode)
{
	struct stat status;

	TACHO_TRY(resolve(draft, path, &status));
	draft->in_place = is_in_proc(draft->directory) ||
			  (status.st_mode && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode));
	if (draft->in_place)
		return open_in_place(draft, &status, 0);
	if (S_ISREG(status.st_mode))
		mode &= status.st_mode | S_IRWXU;

	/* Some file systems, such as NFS, have no nameless files. Naming one takes /proc. */
	char link[32];
	snprintf(link, sizeof(link), TACHO_FD_PATH, draft->directory);
	if (access(link, F_OK) == 0)
		draft->fd = openat(draft->directory, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (draft->fd < 0)
		draft->fd = create_part(draft, mode);
	return draft->fd < 0 ? cannot_create(errno, path) : NULL;
}

struct tacho_error *tacho_draft_init(struct tacho_draft *draft, const char *path, mode_t mode)
{
	struct tacho_error *err = start(draft, path, mode);

	if (err)
		place_fini(draft);
	return err;
}

void tacho_draft_fini(struct tacho_draft *draft)
{
	char part[NAME_MAX + 1];
	struct stat status;

	if (draft->path && !draft->in_place && !draft->published &&
	    fstat(draft->fd, &status) == 0 && status.st_nlink &&
	    has_name(draft, &status, part_name(draft, &status, part)))
		unlinkat(draft->directory, part, 0);
	place_fini(draft);
}

/* A file that has lost its last name cannot be given another. */
static bool replace_with_copy(struct tacho_draft *draft, struct stat *status)
{
	TACHO_AUTOCLOSE int original = draft->fd;
	ssize_t copied = 1;

	draft->published = false;
	draft->fd = create_part(draft, status->st_mode & ACCESSPERMS);
	for (off_t offset = 0; draft->fd >= 0 && copied > 0;)
		copied = TEMP_FAILURE_RETRY(sendfile(draft->fd, original, &offset, INT_MAX));
	return !copied && fstat(draft->fd, status) == 0;
}

/* A name that the file has in its directory, which is its own if it can be; NULL on failure. */
static const char *current_name(struct tacho_draft *draft, char part[NAME_MAX + 1])
{
	char link[32];
	struct stat status;

	/* Closing is when a network file system says that a write has failed. */
	if (close(fcntl(draft->fd, F_DUPFD_CLOEXEC, 0)) != 0 || fstat(draft->fd, &status) != 0)
		return NULL;
	if (has_name(draft, &status, draft->name))
		return draft->name;
	snprintf(link, sizeof(link), TACHO_FD_PATH, draft->fd);
	if (has_name(draft, &status, part_name(draft, &status, part)) ||
	    linkat(AT_FDCWD, link, draft->directory, part, AT_SYMLINK_FOLLOW) == 0)
		return part;
	return replace_with_copy(draft, &status) ? part_name(draft, &status, part) : NULL;
}

static struct tacho_error *move(struct tacho_draft *draft, const char *from, const char *to)
{
	if (!from || renameat(draft->directory, from, draft->directory, to) != 0)
		return tacho_error_os(errno, "cannot write %s", draft->path);
	draft->published = true;
	return NULL;
}

struct tacho_error *tacho_draft_publish(struct tacho_draft *draft)
{
	char part[NAME_MAX + 1];

	return draft->in_place ? NULL : move(draft, current_name(draft, part), draft->name);
}

/* Writers take turns at the names in a directory. Anyone may hold its lock, so waiting is brief. */
static int lock_directory(const struct tacho_draft *draft)
{
	const int fd = openat(draft->directory, ".", O_RDONLY | O_CLOEXEC);

	for (unsigned tries = 0; fd >= 0 && tries < LOCK_TRIES &&
				 flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
	     tries++)
		usleep(LOCK_PAUSE_US);
	return fd;
}

static bool is_being_written(const struct tacho_draft *draft)
{
	TACHO_AUTOCLOSE int fd = openat(draft->directory, draft->name,
					O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static struct tacho_error *vacate_name(const struct tacho_draft *draft, const char *suffix)
{
	char kept[PATH_MAX];
	struct stat status;

	if (fstatat(draft->directory, draft->name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !status.st_size)
		return NULL;
	if (S_ISREG(status.st_mode) && is_being_written(draft))
		part_name(draft, &status, kept);
	else
		snprintf(kept, sizeof(kept), "%s%s", draft->name, suffix);
	/* Renaming over a file would make ext4 write the renamed one to disk first. */
	unlinkat(draft->directory, kept, 0);
	if (renameat(draft->directory, draft->name, draft->directory, kept) == 0)
		return NULL;
	return tacho_error_advise(tacho_error_os(errno, "cannot keep %s as %s", draft->path, kept),
				  "remove it, or name another file with -o");
}

struct tacho_error *tacho_draft_publish_keeping(struct tacho_draft *draft, const char *suffix)
{
	if (draft->in_place)
		return NULL;

	TACHO_AUTOCLOSE __attribute__((unused)) int lock = lock_directory(draft);
	char part[NAME_MAX + 1];
	const char *name = current_name(draft, part);

	if (name == draft->name)
		return NULL;
	if (name) {
		flock(draft->fd, LOCK_EX | LOCK_NB);
		TACHO_TRY(vacate_name(draft, suffix));
	}
	return move(draft, name, draft->name);
}

struct tacho_error *tacho_draft_publish_as(struct tacho_draft *draft, const char *suffix)
{
	TACHO_AUTOCLOSE __attribute__((unused)) int lock = lock_directory(draft);
	char part[NAME_MAX + 1], name[PATH_MAX];

	snprintf(name, sizeof(name), "%s%s", draft->name, suffix);
	if (faccessat(draft->directory, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
		return tacho_error_os(EEXIST, "cannot write %s%s", draft->path, suffix);
	return move(draft, current_name(draft, part), name);
}

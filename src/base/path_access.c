#include "base/path_access.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/vec.h"

#define MAX_LINKS 40
#define MAX_GROUPS 1024
#define MAX_ACL_ENTRIES 64

/* A directory that is searched, a link that is followed, or the file that is read. */
struct path_step {
	uid_t owner;
	gid_t group;
	bool by_owner, by_group, by_others; /* who may */
};

/* Each part is opened from the one before, so that nothing can be swapped after its check. */
struct path_walk {
	int fd;
	struct stat status;
	TACHO_VEC(struct path_step) steps;
	bool in_given; /* still below the caller's directory */
	size_t depth;  /* below it */
	unsigned links;
	char rest[PATH_MAX];
};

static void path_walk_fini(struct path_walk *walk)
{
	const int errnum = errno;

	tacho_autoclose(&walk->fd);
	tacho_vec_fini(&walk->steps);
	errno = errnum;
}

void tacho_users_add(struct tacho_users *users, uid_t user)
{
	for (size_t i = 0; i < users->count; i++)
		if (users->ids[i] == user)
			return;
	if (user && users->count < TACHO_COUNT(users->ids))
		users->ids[users->count++] = user;
	else if (user)
		users->ids[0] = TACHO_ANY_USER;
}

static bool is_in_group(uid_t user, gid_t group)
{
	struct passwd account, *found;
	char strings[4096];
	gid_t groups[MAX_GROUPS];
	int count = MAX_GROUPS;

	if (getpwuid_r(user, &account, strings, sizeof(strings), &found) != 0 || !found ||
	    getgrouplist(account.pw_name, account.pw_gid, groups, &count) < 0)
		return false;
	while (count--)
		if (groups[count] == group)
			return true;
	return false;
}

static bool may_take(uid_t user, const struct path_step *step)
{
	if (user == step->owner)
		return step->by_owner;
	if (step->by_group == step->by_others || user == TACHO_ANY_USER)
		return step->by_group && step->by_others;
	return is_in_group(user, step->group) ? step->by_group : step->by_others;
}

bool tacho_users_may_write_in(const struct tacho_users *users, int directory)
{
	struct stat status;

	if (users->count && fstat(directory, &status) != 0)
		return false;
	for (size_t i = 0; i < users->count; i++)
		if (!may_take(users->ids[i], &(struct path_step){ status.st_uid, status.st_gid,
								  true, status.st_mode & S_IWGRP,
								  status.st_mode & S_IWOTH }))
			return false;
	return true;
}

/* How many of the steps the user could take. */
static size_t reach_of(const struct path_walk *walk, uid_t user)
{
	size_t count = 0;

	while (count < walk->steps.count && may_take(user, &walk->steps.items[count]))
		count++;
	return count;
}

/* An ACL that refuses anyone counts as refusing all but the owner. */
static bool acl_refuses(const char *path, mode_t permission)
{
	struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[MAX_ACL_ENTRIES];
	} acl;
	const ssize_t size = getxattr(path, "system.posix_acl_access", &acl, sizeof(acl));

	if (size < (ssize_t)sizeof(acl.header))
		return size < 0 && errno == ERANGE;
	for (size_t i = 0; i < ((size_t)size - sizeof(acl.header)) / sizeof(acl.entries[0]); i++)
		if (!(le16toh(acl.entries[i].e_perm) & permission))
			return true;
	return false;
}

static bool add_step(struct path_walk *walk, struct path_step step)
{
	errno = ENOMEM;
	return tacho_vec_push(&walk->steps, step);
}

/* For where the walk is now. `permission` is S_IXOTH or S_IROTH. */
static bool require(struct path_walk *walk, mode_t permission)
{
	const struct stat *status = &walk->status;
	char path[64];

	snprintf(path, sizeof(path), TACHO_FD_PATH, walk->fd);

	const bool open = !acl_refuses(path, permission);
	return add_step(walk, (struct path_step){ status->st_uid, status->st_gid,
						  status->st_mode & permission << 6,
						  open && status->st_mode & permission << 3,
						  open && status->st_mode & permission });
}

static bool move_to(struct path_walk *walk, int fd)
{
	if (fd < 0)
		return false;
	tacho_autoclose(&walk->fd);
	walk->fd = fd;
	return fstat(fd, &walk->status) == 0;
}

/* Continue with `head`, and then `tail`, which may be a part of walk->rest. */
static bool redirect(struct path_walk *walk, const char *head, const char *tail)
{
	char joined[PATH_MAX];

	errno = ENAMETOOLONG;
	if (snprintf(joined, sizeof(joined), "%s/%s", head, tail) >= PATH_MAX)
		return false;
	memcpy(walk->rest, joined, sizeof(joined));
	walk->in_given &= head[0] != '/';
	return head[0] != '/' || move_to(walk, open("/", O_PATH | O_CLOEXEC));
}

/* By its text, so that the links of /proc give no way around a directory. */
static bool follow(struct path_walk *walk, int link, uid_t owner, const char *tail)
{
	char target[PATH_MAX] = "";

	errno = ELOOP;
	return ++walk->links <= MAX_LINKS && readlinkat(link, "", target, sizeof(target) - 1) > 0 &&
	       add_step(walk, (struct path_step){ owner, 0, true, true, true }) &&
	       redirect(walk, target, tail);
}

static bool take_part(struct path_walk *walk, struct tacho_users *users, char *name)
{
	char *tail = name + strcspn(name, "/");
	const bool at_given = walk->in_given && !walk->depth;
	struct stat status;

	if (*tail)
		*tail++ = '\0';
	if (!at_given && !require(walk, S_IXOTH))
		return false;

	TACHO_AUTOCLOSE int fd = openat(walk->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) != 0)
		return false;
	if (S_ISLNK(status.st_mode))
		return follow(walk, fd, status.st_uid, tail);
	/* A hard link does not say who made it. */
	if (S_ISREG(status.st_mode) && status.st_nlink > 1 && walk->status.st_mode & S_IWOTH)
		tacho_users_add(users, TACHO_ANY_USER);
	if (strcmp(name, "..") == 0 && at_given) {
		/* The directories above have not been checked. */
		walk->in_given = false;
		if (!add_step(walk, (struct path_step){ 0 }))
			return false;
	} else if (strcmp(name, ".") != 0) {
		walk->depth += strcmp(name, "..") == 0 ? (size_t)-1 : 1;
	}
	memmove(walk->rest, tail, strlen(tail) + 1);
	return move_to(walk, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

static bool start(struct path_walk *walk, const char *directory, const char *path)
{
	char working[PATH_MAX] = "/";

	walk->in_given = *directory;
	if (*directory)
		return move_to(walk, open(directory, O_PATH | O_CLOEXEC)) &&
		       redirect(walk, ".", path);
	return (path[0] == '/' || getcwd(working, sizeof(working))) &&
	       redirect(walk, working, path);
}

/* What the kernel's files hold depends on who reads them, whatever their modes say. */
static bool is_ordinary_file(const struct path_walk *walk)
{
	struct statfs system;

	errno = EINVAL;
	return S_ISREG(walk->status.st_mode) && fstatfs(walk->fd, &system) == 0 &&
	       system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
	       system.f_type != DEBUGFS_MAGIC && system.f_type != TRACEFS_MAGIC;
}

/* The same file as the walk has reached, for reading. */
static int reopen(const struct path_walk *walk, const char *directory, const char *path)
{
	char full[PATH_MAX];
	struct stat status;
	int fd = -1;

	if (snprintf(full, sizeof(full), "%s%s%s", directory, *directory ? "/" : "", path) <
	    PATH_MAX)
		tacho_error_free(tacho_file_open(full, &fd, &status));
	if (fd >= 0 && status.st_dev == walk->status.st_dev && status.st_ino == walk->status.st_ino)
		return fd;
	tacho_autoclose(&fd);
	errno = ENOENT;
	return -1;
}

int tacho_path_open_for(struct tacho_users *users, bool enforce, const char *directory,
			const char *path, struct stat *out_status)
{
	TACHO_LOCAL(path_walk) walk = { .fd = -1 };

	if (!start(&walk, directory, path))
		return -1;
	for (char *name; *(name = walk.rest + strspn(walk.rest, "/"));)
		if (!take_part(&walk, users, name))
			return -1;
	if (!is_ordinary_file(&walk) || !require(&walk, S_IROTH))
		return -1;

	/* An owner who cannot get there, as after root unpacks a tar file, has no say. */
	for (size_t i = 0; i + 1 < walk.steps.count; i++)
		if (walk.steps.items[i].owner && reach_of(&walk, walk.steps.items[i].owner) >= i)
			tacho_users_add(users, walk.steps.items[i].owner);
	for (size_t i = 0; enforce && i < users->count; i++) {
		if (reach_of(&walk, users->ids[i]) < walk.steps.count) {
			errno = EACCES;
			return -1;
		}
	}
	*out_status = walk.status;
	return reopen(&walk, directory, path);
}

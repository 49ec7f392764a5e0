/* Which other users could read a file, or could have chosen where a path leads. */
#ifndef TACHO_BASE_PATH_ACCESS_H
#define TACHO_BASE_PATH_ACCESS_H

#include <sys/stat.h>

#include "base/error.h"

/** Stands for a user who is not known, and who can read only what everyone can. */
#define TACHO_ANY_USER ((uid_t)-1)

/** A set of users, never with root. All zeros is empty. */
struct tacho_users {
	uid_t ids[8];
	size_t count;
};

void tacho_users_add(struct tacho_users *users, uid_t user);

/** Whether each of them could create files in an open directory. */
bool tacho_users_may_write_in(const struct tacho_users *users, int directory);

/**
 * Open a regular file outside /proc and /sys; -1 on failure, with errno.
 *
 * `path` starts from `directory`, whose own permissions do not count; if that is "", from the root
 * or the working directory. The owners of the directories and links on the way join `users`. With
 * `enforce`, it fails with EACCES unless each of `users` could open the file in the same way.
 */
int tacho_path_open_for(struct tacho_users *users, bool enforce, const char *directory,
			const char *path, struct stat *out_status);

#endif

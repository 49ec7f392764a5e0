/*
 * A static glibc still loads the system's modules for user names and character sets, which crash it
 * unless they are of its own version. So it gets none, and reads /etc/passwd and /etc/group itself.
 */
#include <nss.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives the name */
void *__wrap___libc_dlopen_mode(const char *name, int mode);

void *__wrap___libc_dlopen_mode(const char *name, int mode)
{
	(void)name, (void)mode;
	return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */

__attribute__((constructor)) static void read_users_from_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}

#include "analysis/spans/call_type.h"

#include <inttypes.h>
#include <stdio.h>

/* A list has a space before and after each name. */
static bool is_among(const char *name, const char *list)
{
	const size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at + 1, name));)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

struct tacho_call_type tacho_call_type(const struct tacho_syscalls *syscalls, int64_t number,
				       const struct tacho_call_selection *selection)
{
	static const char *const with_effect[] = {
		[TACHO_EFFECT_FORK] = " fork vfork clone3 ",
		[TACHO_EFFECT_EXIT] = " exit ",
		[TACHO_EFFECT_SIGNAL_RETURN] = " rt_sigreturn sigreturn ",
		[TACHO_EFFECT_EXIT_GROUP] = " exit_group ",
		[TACHO_EFFECT_EXEC] = " execve execveat ",
		[TACHO_EFFECT_CLONE] = " clone ",
		[TACHO_EFFECT_UNSHARE] = " unshare ",
		[TACHO_EFFECT_OPEN] = " open creat openat openat2 ",
		[TACHO_EFFECT_CLOSE] = " close ",
		[TACHO_EFFECT_CLOSE_RANGE] = " close_range ",
		[TACHO_EFFECT_DUP] = " dup dup2 dup3 ",
		[TACHO_EFFECT_FCNTL] = " fcntl fcntl64 ",
		[TACHO_EFFECT_IOCTL] = " ioctl ",
	};
	const char *name = tacho_syscall_name(syscalls, number);
	struct tacho_call_type type = {
		.arguments = tacho_syscall_arguments(syscalls, name),
		.selected = tacho_call_selection_has(selection, syscalls, name),
	};

	if (name)
		snprintf(type.name, sizeof(type.name), "%s", name);
	else
		snprintf(type.name, sizeof(type.name), "syscall_%" PRId64, number);
	for (size_t effect = 1; effect < TACHO_COUNT(with_effect); effect++)
		if (is_among(type.name, with_effect[effect]))
			type.effect = (enum tacho_call_effect)effect;
	return type;
}

/* The kernel does not say whether a number is that of a 32-bit program. */
static bool is_needed(const struct tacho_syscalls *syscalls, int number,
		      const struct tacho_call_selection *selection, bool with_paths)
{
	for (; syscalls; syscalls = tacho_syscalls_compat(syscalls)) {
		const struct tacho_call_type type = tacho_call_type(syscalls, number, selection);

		if (type.selected || (type.effect >= TACHO_EFFECT_EXIT_GROUP &&
				      (with_paths || type.effect < TACHO_EFFECT_CLONE)))
			return true;
	}
	return false;
}

void tacho_call_types_filter(const struct tacho_syscalls *syscalls,
			     const struct tacho_call_selection *selection, bool with_paths,
			     struct tacho_text *out)
{
	const size_t max_length = 4000; /* the kernel takes a page */

	if (!selection->patterns.length || selection->negated)
		return;
	/* The return from a signal handler has the number -1. */
	tacho_text_add(out, "id < 0");
	for (int number = 0; number < TACHO_SYSCALL_LIMIT; number++)
		if (is_needed(syscalls, number, selection, with_paths))
			tacho_text_printf(out, " || id == %d", number);
	if (out->length > max_length)
		out->length = 0;
}

/* The kernel takes milliseconds to close each tracepoint, so rare calls must be asked for. */
bool tacho_call_type_needs_paths(const struct tacho_call_type *type,
				 const struct tacho_call_selection *selection)
{
	static const char common[] =
		" access chdir chmod chown execve faccessat faccessat2 fchmodat fchownat getxattr "
		"lgetxattr link linkat lstat mkdir mkdirat newfstatat readlink readlinkat rename "
		"renameat renameat2 rmdir stat statfs statx symlink symlinkat unlink unlinkat "
		"utimensat ";
	const bool is_named = selection->patterns.length && !selection->negated;

	return type->effect == TACHO_EFFECT_OPEN ||
	       (type->selected && (is_named || is_among(type->name, common)) &&
		tacho_syscall_argument_find(&type->arguments, TACHO_ARGUMENT_PATH) >= 0);
}

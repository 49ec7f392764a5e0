/* The numbers here are the same on x86 and AArch64. */
#include "analysis/spans/descriptor_effects.h"

#include <limits.h>

#define CLOSE_ON_EXEC 0x80000
#define TEMPORARY 0x400000
#define CWD (-100)
#define SHARE_FILES 0x400
#define SHARE_THREAD 0x10000
#define RANGE_UNSHARE 2
#define RANGE_CLOSE_ON_EXEC 4
#define DUPLICATE 0
#define DUPLICATE_CLOSE_ON_EXEC 1030
#define SET_FLAGS 2
#define IOCTL_KEEP_ON_EXEC 0x5450
#define IOCTL_CLOSE_ON_EXEC 0x5451

bool tacho_call_mixes_descriptors(const struct tacho_system_call *call)
{
	const uint64_t *values = call->values;

	switch (call->type->effect) {
	case TACHO_EFFECT_CLONE:
		return !(values[0] & SHARE_FILES) != !(values[0] & SHARE_THREAD);
	case TACHO_EFFECT_UNSHARE:
		return values[0] & SHARE_FILES;
	case TACHO_EFFECT_CLOSE_RANGE:
		return values[2] & RANGE_UNSHARE;
	default:
		return false;
	}
}

static void mark(struct tacho_descriptor_paths *paths, uint32_t first, uint32_t last,
		 bool close_on_exec)
{
	tacho_vec_each(entry, paths)
		if (entry->fd >= first && entry->fd <= last)
			entry->close_on_exec = close_on_exec;
}

void tacho_descriptor_paths_before(struct tacho_descriptor_paths *paths,
				   const struct tacho_system_call *call)
{
	const uint32_t fd = (uint32_t)call->values[0], second = (uint32_t)call->values[1];
	const enum tacho_call_effect effect = call->type->effect;

	if (effect == TACHO_EFFECT_CLOSE)
		tacho_descriptor_paths_close(paths, fd, fd, false);
	else if (effect == TACHO_EFFECT_CLOSE_RANGE && call->values[2] & RANGE_CLOSE_ON_EXEC)
		mark(paths, fd, second, true);
	else if (effect == TACHO_EFFECT_CLOSE_RANGE)
		tacho_descriptor_paths_close(paths, fd, second, false);
	else if (effect == TACHO_EFFECT_FCNTL && second == SET_FLAGS)
		mark(paths, fd, fd, call->values[2] & 1);
	else if (effect == TACHO_EFFECT_IOCTL &&
		 (second == IOCTL_CLOSE_ON_EXEC || second == IOCTL_KEEP_ON_EXEC))
		mark(paths, fd, fd, second == IOCTL_CLOSE_ON_EXEC);
}

/* The flags of openat2 are in memory, so its descriptors are taken to close on exec. */
static struct tacho_error *add_opened(struct tacho_descriptor_paths *paths,
				      const struct tacho_system_call *call)
{
	const struct tacho_syscall_arguments *arguments = &call->type->arguments;
	const int flags_at = tacho_syscall_argument_find(arguments, TACHO_ARGUMENT_OPEN);
	const bool has_directory = arguments->items[0].kind == TACHO_ARGUMENT_DIRFD;
	const uint64_t flags = flags_at >= 0   ? call->values[flags_at]
			       : has_directory ? CLOSE_ON_EXEC
					       : 0;
	const char *name = flags & TEMPORARY ? NULL : call->paths[has_directory];
	const char *directory = "";
	TACHO_LOCAL(tacho_text) path = { 0 };

	if (name && has_directory && *name != '/' && (int32_t)call->values[0] != CWD)
		directory = call->paths[0];
	if (name && directory)
		tacho_text_printf(&path, "%s%s%s", directory,
				  *directory && !tacho_ends_with(directory, "/") ? "/" : "", name);
	TACHO_TRY(tacho_text_check(&path));
	return tacho_descriptor_paths_set(
		paths,
		(struct tacho_descriptor_path){ (uint32_t)call->result, flags & CLOSE_ON_EXEC,
						.path = path.length && path.length < PATH_MAX
								? (char *)tacho_text_string(&path)
								: NULL });
}

struct tacho_error *tacho_descriptor_paths_after(struct tacho_descriptor_paths *paths,
						 const struct tacho_system_call *call)
{
	const enum tacho_call_effect effect = call->type->effect;
	const uint32_t command = (uint32_t)call->values[1];
	struct tacho_descriptor_path copy = { (uint32_t)call->result,
					      .path = (char *)call->paths[0] };

	if (call->result < 0)
		return NULL;
	if (effect == TACHO_EFFECT_OPEN)
		return add_opened(paths, call);
	if (effect == TACHO_EFFECT_FCNTL && call->has_start &&
	    (command == DUPLICATE || command == DUPLICATE_CLOSE_ON_EXEC))
		copy.close_on_exec = command != DUPLICATE;
	else if (effect == TACHO_EFFECT_DUP &&
		 (!call->has_start || copy.fd != (uint32_t)call->values[0]))
		copy.close_on_exec =
			call->type->arguments.count == 3 && call->values[2] & CLOSE_ON_EXEC;
	else
		return NULL;
	return tacho_descriptor_paths_set(paths, copy);
}

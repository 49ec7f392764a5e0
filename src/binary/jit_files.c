/* Finding a process's perf map and jitdump, and deciding whether to trust them. */
#include <stdio.h>

#include "binary/jit.h"
#include "binary/places.h"
#include "binary/state.h"

static const struct {
	const char *suffix;
	const char *copies[2];
} kinds[TACHO_JIT_FILE_COUNT] = {
	[TACHO_JIT_MAP] = { "map", { "%B.map", "%C.map" } },
	[TACHO_JIT_DUMP] = { "jitdump", { "%B.jitdump", "%C.jitdump" } },
};

const char *tacho_jit_suffix(enum tacho_jit_file file)
{
	return kinds[file].suffix;
}

static const char *recorded_path(const struct tacho_image *image, enum tacho_jit_file file)
{
	return file == TACHO_JIT_MAP ? image->spec.path : image->state->jitdump;
}

/* Where the process wrote it. Nothing but its place ties it to the recording. */
static bool original_path(const struct tacho_image *image, enum tacho_jit_file file,
			  char out[PATH_MAX])
{
	const struct tacho_image_state *state = image->state;
	const char *symfs = state->set->opts.symfs, *path = recorded_path(image, file);

	if (file == TACHO_JIT_MAP && state->held_fd >= 0)
		return snprintf(out, PATH_MAX, "/proc/self/fd/%d/perf-%d.map", state->held_fd,
				state->own_pid) > 0;
	if (file == TACHO_JIT_DUMP && state->held_jitdump_fd >= 0)
		return snprintf(out, PATH_MAX, "/proc/self/fd/%d", state->held_jitdump_fd) > 0;
	if (symfs && snprintf(out, PATH_MAX, "%s%s", symfs, path) < PATH_MAX && !access(out, F_OK))
		return true;
	return !state->set->bundle && tacho_image_may_be_local(image) &&
	       snprintf(out, PATH_MAX, "%s", path) < PATH_MAX;
}

static bool map_path(const char *path, struct tacho_mapped *out, uid_t *out_owner)
{
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;
	TACHO_SCOPED(tacho_error) err = tacho_file_open(path, &fd, &status);

	if (err)
		return false;
	*out_owner = status.st_uid;
	err = tacho_mapped_init(out, fd, (size_t)status.st_size, path);
	return !err;
}

static bool map_best(const struct tacho_image *image, enum tacho_jit_file file,
		     struct tacho_mapped *out, uid_t *out_owner)
{
	struct tacho_places places = { .image = image, .build_id = tacho_image_build_id(image) };
	char path[PATH_MAX];

	for (size_t i = 0; i < TACHO_COUNT(kinds[file].copies); i++)
		if (tacho_places_expand(&places, kinds[file].copies[i], path) &&
		    map_path(path, out, out_owner))
			return true;
	return original_path(image, file, path) && map_path(path, out, out_owner);
}

bool tacho_jit_map_file(const struct tacho_image *image, enum tacho_jit_file file,
			struct tacho_mapped *out, uid_t *out_owner)
{
	const char *path = recorded_path(image, file);
	bool is_best_hope = file == (image->state->jitdump ? TACHO_JIT_DUMP : TACHO_JIT_MAP);
	uid_t owner;

	if (!path)
		return false;
	if (!map_best(image, file, out, out_owner ? out_owner : &owner)) {
		if (!out_owner && is_best_hope)
			tacho_image_complain(image,
					     file == TACHO_JIT_MAP ? TACHO_TROUBLE_NO_JIT_NAMES
								   : TACHO_TROUBLE_MISSING,
					     path);
		return false;
	}
	if (out_owner || owner == 0 || owner == geteuid() || tacho_image_opts(image)->force)
		return true;
	tacho_image_complain(image, TACHO_TROUBLE_OTHER_OWNER, path);
	tacho_mapped_fini(out);
	return false;
}

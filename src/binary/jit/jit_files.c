/* Finding a process's perf map and jitdump, and deciding whether to trust them. */
#include <stdio.h>

#include "base/file.h"
#include "binary/image_state.h"
#include "binary/jit/jit.h"
#include "binary/locate/search_paths.h"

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
		return snprintf(out, PATH_MAX, TACHO_FD_PATH "/perf-%d.map", state->held_fd,
				state->own_pid) > 0;
	if (file == TACHO_JIT_DUMP && state->held_jitdump_fd >= 0)
		return snprintf(out, PATH_MAX, TACHO_FD_PATH, state->held_jitdump_fd) > 0;
	if (symfs && snprintf(out, PATH_MAX, "%s%s", symfs, path) < PATH_MAX && !access(out, F_OK))
		return true;
	return !state->set->archive && tacho_image_may_be_local(image) &&
	       snprintf(out, PATH_MAX, "%s", path) < PATH_MAX;
}

static bool map_best(const struct tacho_image *image, enum tacho_jit_file file,
		     struct tacho_mapped *out, uid_t *out_owner)
{
	char path[PATH_MAX];
	struct tacho_search_keys places = { image, tacho_image_build_id(image), path };
	struct stat link;

	for (size_t i = 0; i < TACHO_COUNT(kinds[file].copies); i++)
		if (tacho_search_map(&places, kinds[file].copies[i], out, out_owner))
			return true;
	if (!original_path(image, file, path) || !tacho_search_map(&places, "%L", out, out_owner))
		return false;

	/* Anyone can leave a link in /tmp, and it is only as good as their word. */
	if (lstat(path, &link) == 0 && link.st_uid && link.st_uid != geteuid())
		*out_owner = link.st_uid;
	return true;
}

bool tacho_jit_map_file(const struct tacho_image *image, enum tacho_jit_file file,
			struct tacho_mapped *out, uid_t *out_owner)
{
	const char *path = recorded_path(image, file);
	bool is_best_hope = file == (image->state->jitdump ? TACHO_JIT_DUMP : TACHO_JIT_MAP);
	uid_t owner = 0;

	if (!path)
		return false;
	if (!map_best(image, file, out, out_owner ? out_owner : &owner)) {
		if (!out_owner && is_best_hope)
			tacho_image_report_failure(image,
						   file == TACHO_JIT_MAP
							   ? TACHO_FAILURE_NO_JIT_NAMES
							   : TACHO_FAILURE_MISSING,
						   path);
		return false;
	}
	if (out_owner || tacho_image_trusts(image, owner, path))
		return true;
	tacho_mapped_fini(out);
	return false;
}

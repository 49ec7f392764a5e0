/* The insides of images and their set, shared by the files that load them. */
#ifndef TACHO_BINARY_IMAGE_STATE_H
#define TACHO_BINARY_IMAGE_STATE_H

#include "base/intern.h"
#include "base/table.h"
#include "binary/image.h"
#include "binary/symbol_failures.h"

#define TACHO_MAX_LISTINGS 2

enum tacho_host {
	TACHO_HOST_UNKNOWN,
	TACHO_HOST_THIS,
	TACHO_HOST_OTHER
};

struct tacho_images {
	struct tacho_images_opts opts;
	enum tacho_host host;
	bool this_release;	/* the kernel has the release and architecture of the running one */
	const char *os_release; /* NULL: none */
	const struct tacho_archive *archive; /* NULL: none */
	struct timespec end;		     /* 0: unknown */

	TACHO_VEC(struct tacho_image *) list;
	struct tacho_table by_spec; /* numbered as `list` */
	struct tacho_table listed_ids, jitdumps;
	struct tacho_strings strings;
	struct tacho_arena arena;
	struct tacho_symbol_failures failures;
	_Atomic uint64_t snapshot_bytes;

	/* For what images share while they load. */
	pthread_mutex_t lock;
	struct tacho_text module_lines[TACHO_MAX_LISTINGS]; /* by listing; empty until read */
	bool downloads_failed;
	tacho_download_progress *progress; /* may be NULL */
	void *progress_context;
};

struct tacho_image_state {
	struct tacho_images *set;
	const char *listed_as; /* interned: what the build-id table calls it */
	struct tacho_build_id listed_id;
	const char *jitdump; /* as its process mapped it; NULL: none */

	pthread_mutex_t lock;
	struct {
		_Atomic bool loaded;
		void *value;
		void (*free)(void *part);
	} parts[TACHO_PART_COUNT];

	/* Under the lock. */
	struct tacho_arena arena;
	/* Opened while the process ran; -1: none. For JIT code, `held_fd` is the process's /tmp. */
	int held_fd, held_jitdump_fd;
	struct timespec held_mtime;
	int32_t own_pid; /* with a held /tmp: the process's id in its own namespace */
};

/** Whether files that only this machine can vouch for, having no build-id, may describe it. */
static inline bool tacho_image_may_be_local(const struct tacho_image *image)
{
	return !image->spec.guest && image->state->set->host != TACHO_HOST_OTHER;
}

/** Whether it is part of a kernel of the running one's release, on this machine. */
static inline bool tacho_image_has_this_release(const struct tacho_image *image)
{
	return tacho_image_may_be_local(image) && image->state->set->this_release;
}

/** What follows the last slash. */
static inline const char *tacho_path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

#endif

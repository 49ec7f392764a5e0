/* The insides of images and their set, shared by the files that load them. */
#ifndef TACHO_BINARY_IMAGE_STATE_H
#define TACHO_BINARY_IMAGE_STATE_H

#include "base/clock.h"
#include "base/intern.h"
#include "base/table.h"
#include "binary/image.h"
#include "binary/life.h"

#define TACHO_MAX_LISTINGS 2
/* Files are stamped with the time of the last tick, which a busy machine may deliver late. */
#define TACHO_FILE_TIME_LAG_NS (30 * TACHO_NS_PER_MS)

enum tacho_host {
	TACHO_HOST_UNKNOWN,
	TACHO_HOST_THIS,
	TACHO_HOST_OTHER
};

/** See image_store.c. */
struct tacho_image_store {
	pthread_mutex_t lock;
	struct tacho_strings keys;
	TACHO_VEC(const struct tacho_image *) owners; /* numbered as `keys` */
};

/** An entry of the recording's build-id table, for the images that have its name. */
struct tacho_listed_id {
	struct tacho_build_id build_id;
	bool disputed; /* two files had this path, so the table does not say which is which */
	bool vmlinux;
};

struct tacho_images {
	bool is_frugal;
	struct tacho_images_opts opts;
	enum tacho_host host;
	bool this_release;	/* the kernel has the release and architecture of the running one */
	const char *os_release; /* NULL: none */
	bool stamped;		/* tacho recorded it */
	bool from_archive;
	_Atomic bool has_runtimes;	     /* one of them is a language's */
	const struct tacho_archive *archive; /* NULL: none, or closed */

	/* Wall times. 0 is unknown. */
	struct timespec end;
	uint64_t created_ns;
	_Atomic uint64_t min_offset_ns, max_offset_ns; /* wall time less the recording's time */

	TACHO_VEC(struct tacho_image *) list;
	struct tacho_table by_spec; /* numbered as `list` */
	struct tacho_table listed_ids;
	size_t listed_count; /* entries taken from the recording */
	struct tacho_lives lives;
	struct tacho_image_store own_store, *store; /* NULL: nothing is shared */
	_Atomic int64_t cache_room; /* bytes that may be added before the cache is measured again */
	struct tacho_strings strings;
	struct tacho_arena arena;
	struct tacho_symbol_failures *failures;
	_Atomic uint64_t snapshot_bytes;

	/* For what images share while they load. */
	pthread_mutex_t lock;
	struct tacho_text module_lines[TACHO_MAX_LISTINGS]; /* by listing; empty until read */
	tacho_look_ahead *look_ahead;
	void *look_ahead_context;
	bool downloads_failed;
	tacho_download_progress *progress; /* may be NULL */
	void *progress_context;
};

struct tacho_image_state {
	struct tacho_images *set;
	struct tacho_listed_id *listed;
	const struct tacho_image *_Atomic owner; /* of the parts; NULL until they are needed */
	_Atomic bool is_missing;		 /* no source of symbols was found */

	pthread_mutex_t lock;
	struct {
		_Atomic bool loaded;
		void *value;
		void (*free)(void *part);
	} parts[TACHO_PART_COUNT];

	/* Under the lock. */
	struct tacho_arena arena;
	bool seeks_owner;
	uint64_t snapshot_bytes;
	/* In the recorder: its file, which a mapping keeps alive without using a descriptor. */
	struct tacho_bytes held;
	struct timespec held_mtime;
};

/** The earliest wall time that a time in the recording can have been; 0 if there is no bound. */
static inline uint64_t tacho_earliest_wall_ns(const struct tacho_images *set, uint64_t time_ns)
{
	return time_ns && set->min_offset_ns ? time_ns + set->min_offset_ns : 0;
}

/** The latest file time that a write before that time can have; UINT64_MAX if there is no bound. */
static inline uint64_t tacho_latest_wall_ns(const struct tacho_images *set, uint64_t time_ns)
{
	const uint64_t end_ns = set->end.tv_sec ? tacho_timespec_ns(set->end) : UINT64_MAX;

	return time_ns && set->max_offset_ns ? TACHO_MIN(time_ns + set->max_offset_ns, end_ns)
					     : end_ns;
}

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

/*
 * One life of one process: from its fork or exec until its exit or next exec. Pids are reused, so
 * an image that only one process has, such as its JIT code, belongs to a life and not to a pid.
 *
 * Only processes that have such an image get one. The thread that applies records changes them.
 */
#ifndef TACHO_BINARY_LIFE_H
#define TACHO_BINARY_LIFE_H

#include <sys/types.h>

#include <tacho/records.h>

#include "base/arena.h"
#include "base/table.h"

#define TACHO_UNKNOWN_UID ((uid_t)-1)

/** The first bytes of a file, by their number and checksum. All zeros is none. */
struct tacho_file_prefix {
	uint64_t size, checksum;
};

struct tacho_life {
	uint32_t index;
	int32_t pid;
	uint32_t ordinal; /* among the lives that had this pid */
	struct tacho_life *predecessor;

	/* By the recording's clock; 0: unknown. */
	uint64_t start_ns;
	struct tacho_life_end {
		_Atomic bool reached, pid_reused;
		_Atomic uint64_t time_ns, successor_start_ns;
	} end;

	/* What tacho's recorder found out, and stores in the mappings of JIT code. */
	uint64_t copy_id; /* names the cache's copies of its files; 0: none */
	uint64_t start_wall_ns;
	uid_t uid;

	const char *_Atomic jitdump; /* as the process mapped it; NULL: none */
	uint64_t jitdump_inode;

	/* Only in the recorder. */
	struct tacho_life_files {
		int32_t namespace_pid;	/* 0: not looked up yet */
		bool has_own_tmp;	/* another directory than our /tmp */
		int tmp_fd, jitdump_fd; /* -1: not held */
		struct tacho_file_prefix stale_lines, copied_lines; /* of the perf map */
	} files;
};

struct tacho_lives {
	TACHO_VEC(struct tacho_life *) list;
	struct tacho_table by_pid, by_copy_id;
	struct tacho_arena arena;
};

void tacho_lives_init(struct tacho_lives *lives);
void tacho_lives_fini(struct tacho_lives *lives);

/** A new life, which follows any other of this pid. NULL without memory. */
struct tacho_life *tacho_lives_add(struct tacho_lives *lives, int32_t pid, uint64_t start_ns);

/**
 * The life that tacho's recorder stamped a mapping with. `current`, which may be NULL, is the life
 * of the process that has the mapping; that may have inherited it. NULL without memory.
 */
struct tacho_life *tacho_lives_from_stamp(struct tacho_lives *lives, const struct tacho_mmap *mmap,
					  struct tacho_life *current);

/** Store a life in the file fields of an anonymous mapping, which are otherwise zero. */
void tacho_life_stamp(const struct tacho_life *life, struct tacho_mmap *mmap);

void tacho_life_close_files(struct tacho_life *life);

#endif

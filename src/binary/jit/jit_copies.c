#include "binary/jit/jit_copies.h"

#include <stdio.h>

#include "binary/content_id.h"
#include "binary/image_state.h"
#include "binary/jit/jit_files.h"
#include "binary/locate/build_id_cache.h"
#include "kernel/proc.h"

/* A copy that may have been made just after an exec that the recorder has yet to hear of. */
#define PENDING ".pending"
#define SUFFIX_BYTES 32
/* Copies grow rarer with the process's age, and write at most 1 MB a second. */
#define AGE_PER_INTERVAL 4
#define INTERVAL_NS_PER_BYTE 1000

static void renew_copy_id(struct tacho_life *life)
{
	const uint64_t recorder = tacho_hash_mix(tacho_clock_read_ns(CLOCK_REALTIME), getpid());

	life->copy_id = tacho_hash_mix(recorder, life->index) | 1;
}

/* Takes fd, and returns it or -1: the upper half of the descriptors is left for other uses. */
static int unless_scarce(struct tacho_images *images, int fd, bool is_needed)
{
	if (fd < getdtablesize() / 2)
		return fd;
	close(fd);
	if (is_needed)
		tacho_warn(images->opts.diagnostics, TACHO_WARN_NOT_CACHED, "descriptors",
			   "raise 'ulimit -n'",
			   "too many open files: JIT code in containers may lose its last symbols "
			   "when its process exits");
	return -1;
}

static bool is_file_at(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* The file is read, not mapped, as its process may truncate it. */
static bool read_all(int fd, const struct stat *status, struct tacho_text *out)
{
	const size_t size = (size_t)status->st_size;
	char *bytes = size ? tacho_text_extend(out, size) : NULL;
	ssize_t got = 1;

	for (out->length = 0; bytes && out->length < size && got > 0;
	     out->length += (size_t)TACHO_MAX(got, 0))
		got = pread(fd, bytes + out->length, size - out->length, (off_t)out->length);
	return out->length;
}

static struct tacho_file_prefix prefix_of(const struct tacho_text *text, size_t size)
{
	return (struct tacho_file_prefix){ size, tacho_checksum(text->bytes, size) };
}

/* Some runtimes append to the map that an earlier process left. */
static void count_stale_lines(struct tacho_images *images, struct tacho_life *life)
{
	TACHO_LOCAL(tacho_text) map = { 0 };
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;

	if (!tacho_jit_open_original(life, TACHO_JIT_MAP, &fd, &status) &&
	    tacho_jit_judge(images, life, &status) == TACHO_JIT_FOREIGN &&
	    read_all(fd, &status, &map))
		life->files.stale_lines = prefix_of(&map, map.length);
	else if (life->predecessor)
		life->files.stale_lines = life->predecessor->files.copied_lines;
}

static void meet_process(struct tacho_images *images, struct tacho_life *life)
{
	struct tacho_life_files *files = &life->files;
	const int tmp_fd = tacho_proc_open_directory(life->pid, "/tmp");
	char uid[16];

	renew_copy_id(life);
	life->start_wall_ns = life->start_ns ? tacho_earliest_wall_ns(images, life->start_ns)
					     : tacho_proc_start_wall_ns(life->pid);
	if (tacho_proc_status(life->pid, "Uid", uid, sizeof(uid)))
		life->uid = (uid_t)strtoul(uid, NULL, 10);
	files->namespace_pid = tacho_proc_namespace_pid(life->pid);

	/* The perf map may be written only at exit, so hold the directory that it will be in. */
	files->has_own_tmp = tmp_fd >= 0 && !is_file_at(tmp_fd, "/tmp");
	if (files->has_own_tmp)
		files->tmp_fd = unless_scarce(images, tmp_fd, true);
	else
		tacho_autoclose(&tmp_fd);
	count_stale_lines(images, life);
}

void tacho_jit_hold(struct tacho_images *images, struct tacho_life *life)
{
	struct stat status;
	int fd;

	if (!life->files.namespace_pid)
		meet_process(images, life);
	if (life->files.jitdump_fd < 0 &&
	    !tacho_jit_open_original(life, TACHO_JIT_DUMP, &fd, &status))
		life->files.jitdump_fd = unless_scarce(images, fd, !is_file_at(fd, life->jitdump));
}

static char *suffix_of(enum tacho_jit_file file, const char *stage, char out[SUFFIX_BYTES])
{
	snprintf(out, SUFFIX_BYTES, "%s%s", tacho_jit_suffix(file), stage);
	return out;
}

/* Copy the original if it is the process's own; a pending copy, only if it has changed. */
static struct tacho_error *copy(struct tacho_images *images, struct tacho_jit_copies *copies,
				enum tacho_jit_file file, const char *stage, bool *out_copied)
{
	const struct tacho_life *life = copies->life;
	const struct tacho_build_id id = tacho_identity_of_life(life->copy_id);
	const struct tacho_file_prefix stale = life->files.stale_lines;
	TACHO_LOCAL(tacho_text) content = { 0 };
	TACHO_AUTOCLOSE int fd = -1;
	char suffix[SUFFIX_BYTES];
	struct stat status;
	size_t skipped = 0;

	if (tacho_jit_open_original(life, file, &fd, &status) ||
	    (*stage && copies->seen[file].size == (uint64_t)status.st_size &&
	     copies->seen[file].written_ns == tacho_timespec_ns(status.st_mtim)) ||
	    !tacho_cache_takes((size_t)status.st_size) ||
	    tacho_jit_judge(images, life, &status) != TACHO_JIT_OWN ||
	    !read_all(fd, &status, &content))
		return tacho_text_check(&content);
	copies->seen[file].size = (uint64_t)status.st_size;
	copies->seen[file].written_ns = tacho_timespec_ns(status.st_mtim);
	if (file == TACHO_JIT_MAP) {
		copies->pending_lines = prefix_of(&content, content.length);
		if (stale.size < content.length &&
		    prefix_of(&content, stale.size).checksum == stale.checksum)
			skipped = stale.size;
	}
	*out_copied = true;
	return tacho_cache_store(images, &id,
				 &(struct tacho_symbol_file){
					 suffix_of(file, stage, suffix), content.bytes + skipped,
					 content.length - skipped, .owner = status.st_uid });
}

/* With a NULL `to`, remove it. */
static void move_copy(const struct tacho_life *life, enum tacho_jit_file file, const char *from,
		      const char *to)
{
	const struct tacho_build_id id = tacho_identity_of_life(life->copy_id);
	char suffixes[2][SUFFIX_BYTES];

	tacho_cache_move(&id, suffix_of(file, from, suffixes[0]),
			 to ? suffix_of(file, to, suffixes[1]) : NULL);
}

static void settle_pending(struct tacho_jit_copies *copies)
{
	struct tacho_life *life = copies->life;
	const bool is_own =
		!(life->end.reached && life->end.time_ns < copies->pending_ns) &&
		!(life->end.pid_reused && life->end.successor_start_ns < copies->pending_ns);

	for (enum tacho_jit_file file = 0; copies->pending_ns && file < TACHO_JIT_FILE_COUNT;
	     file++)
		move_copy(life, file, PENDING, is_own ? TACHO_JIT_PARTIAL : NULL);
	if (copies->pending_ns && is_own)
		life->files.copied_lines = copies->pending_lines;
	copies->pending_ns = 0;
}

struct tacho_error *tacho_jit_copies_update(struct tacho_images *images,
					    struct tacho_jit_copies *copies, uint64_t settled_ns)
{
	bool copied = false;

	if (!copies->is_sampled || settled_ns < copies->pending_ns)
		return NULL;
	settle_pending(copies);
	if (settled_ns < copies->due_ns || copies->life->end.reached)
		return NULL;
	if (!copies->first_ns)
		copies->first_ns = settled_ns;
	copies->due_ns = settled_ns + (settled_ns - copies->first_ns) / AGE_PER_INTERVAL;
	for (enum tacho_jit_file file = 0; file < TACHO_JIT_FILE_COUNT; file++) {
		TACHO_TRY(copy(images, copies, file, PENDING, &copied));
		copies->due_ns += copies->seen[file].size * INTERVAL_NS_PER_BYTE;
	}
	if (copied)
		copies->pending_ns = tacho_clock_read_ns(CLOCK_REALTIME) - images->max_offset_ns;
	return NULL;
}

bool tacho_jit_copies_are_over(const struct tacho_jit_copies *copies, uint64_t settled_ns)
{
	const struct tacho_life_end *end = &copies->life->end;

	return end->pid_reused ||
	       (end->reached && settled_ns > end->time_ns + TACHO_FILE_TIME_LAG_NS);
}

struct tacho_error *tacho_jit_copies_finish(struct tacho_images *images,
					    struct tacho_jit_copies *copies)
{
	struct tacho_life *life = copies->life;
	struct tacho_error *err = NULL;

	settle_pending(copies);
	for (enum tacho_jit_file file = 0; copies->is_sampled && file < TACHO_JIT_FILE_COUNT;
	     file++) {
		bool copied = false;

		if (!err)
			err = copy(images, copies, file, "", &copied);
		move_copy(life, file, TACHO_JIT_PARTIAL, copied && !err ? NULL : "");
	}
	if (copies->pending_lines.size && life->end.reached && !life->end.pid_reused)
		life->files.copied_lines = copies->pending_lines;
	if (life->end.reached || life->end.pid_reused)
		tacho_life_close_files(life);
	else
		renew_copy_id(life);
	*copies = (struct tacho_jit_copies){ .life = life };
	return err;
}

#include "binary/jit/jit_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/mapped.h"
#include "binary/image_state.h"
#include "binary/jit/runtime_image.h"
#include "binary/locate/search_paths.h"
#include "kernel/proc.h"

static const struct {
	const char *suffix;
	const char *copies[2], *partial;
} kinds[TACHO_JIT_FILE_COUNT] = {
	[TACHO_JIT_MAP] = { "map", { "%B.map", "%C.map" }, "%C.map" TACHO_JIT_PARTIAL },
	[TACHO_JIT_DUMP] = { "jitdump",
			     { "%B.jitdump", "%C.jitdump" },
			     "%C.jitdump" TACHO_JIT_PARTIAL },
};

const char *tacho_jit_suffix(enum tacho_jit_file file)
{
	return kinds[file].suffix;
}

const char *tacho_jit_path(const struct tacho_image *image, enum tacho_jit_file file)
{
	if (file == TACHO_JIT_MAP)
		return image->spec.path;
	return image->spec.life ? image->spec.life->jitdump : NULL;
}

/* A user can link or move a file of root's to where root will look for that user's map. */
static bool may_be_private(const struct stat *status, uid_t user)
{
	if (status->st_mode & S_IROTH || user == 0 || user == status->st_uid)
		return false;
	return user != TACHO_UNKNOWN_UID || status->st_nlink > 1;
}

/* A link in another mount namespace would lead to our files, so none is followed there. */
static enum tacho_symbol_failure open_safely(const char *path, bool is_abroad, uid_t user,
					     int *out_fd, struct stat *out_status)
{
	struct stat link;

	if (lstat(path, &link) != 0)
		return tacho_symbol_failure_of(tacho_error_os(errno, "%s", path));
	if (S_ISLNK(link.st_mode) && is_abroad)
		return TACHO_FAILURE_UNSAFE_JIT_FILE;

	struct tacho_error *err = tacho_file_open(path, out_fd, out_status);
	if (err)
		return tacho_symbol_failure_of(err);

	const bool is_expected = S_ISLNK(link.st_mode) ? !link.st_uid || link.st_uid == geteuid() ||
								 link.st_uid == out_status->st_uid
						       : link.st_dev == out_status->st_dev &&
								 link.st_ino == out_status->st_ino;
	if (is_expected && !may_be_private(out_status, user))
		return TACHO_FAILURE_NONE;
	close(*out_fd);
	*out_fd = -1;
	return TACHO_FAILURE_UNSAFE_JIT_FILE;
}

static enum tacho_symbol_failure open_map(const struct tacho_life *life, int *out_fd,
					  struct stat *out_status)
{
	const struct tacho_life_files *files = &life->files;
	const int32_t pid = files->namespace_pid ? files->namespace_pid : life->pid;
	const bool reopens = files->has_own_tmp && files->tmp_fd < 0;
	TACHO_AUTOCLOSE int reopened = reopens ? tacho_proc_open_directory(life->pid, "/tmp") : -1;
	char path[64];

	if (files->has_own_tmp)
		snprintf(path, sizeof(path), TACHO_FD_PATH "/perf-%d.map",
			 reopens ? reopened : files->tmp_fd, pid);
	else
		snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	return open_safely(path, files->has_own_tmp, life->uid, out_fd, out_status);
}

/* The process mapped it, which gives its inode. overlayfs and btrfs change the top half. */
static enum tacho_symbol_failure open_dump(const struct tacho_life *life, int *out_fd,
					   struct stat *out_status)
{
	if (life->files.jitdump_fd >= 0) {
		*out_fd = fcntl(life->files.jitdump_fd, F_DUPFD_CLOEXEC, 0);
		return fstat(*out_fd, out_status) == 0 ? TACHO_FAILURE_NONE : TACHO_FAILURE_MISSING;
	}
	if (!life->jitdump)
		return TACHO_FAILURE_MISSING;

	enum tacho_symbol_failure failure =
		open_safely(life->jitdump, false, life->uid, out_fd, out_status);
	if (!life->jitdump_inode ||
	    (!failure && (uint32_t)out_status->st_ino == (uint32_t)life->jitdump_inode))
		return failure;
	if (!failure) {
		close(*out_fd);
		failure = TACHO_FAILURE_STALE_JIT_FILE;
	}

	/* The recorder also looks in the process's own mount namespace. */
	*out_fd = life->files.namespace_pid ? tacho_proc_open_file(life->pid, life->jitdump) : -1;
	if (*out_fd >= 0 && fstat(*out_fd, out_status) == 0 &&
	    (uint32_t)out_status->st_ino == (uint32_t)life->jitdump_inode &&
	    !may_be_private(out_status, life->uid))
		return TACHO_FAILURE_NONE;
	tacho_autoclose(out_fd);
	*out_fd = -1;
	return failure;
}

enum tacho_symbol_failure tacho_jit_open_original(const struct tacho_life *life,
						  enum tacho_jit_file file, int *out_fd,
						  struct stat *out_status)
{
	return (file == TACHO_JIT_MAP ? open_map : open_dump)(life, out_fd, out_status);
}

/* Symbols may be needed long before the records that say how the process ended. */
static const struct tacho_life_end *final_end(struct tacho_images *images,
					      const struct tacho_life *life)
{
	pthread_mutex_lock(&images->lock);

	const struct tacho_lives *lives =
		images->look_ahead ? images->look_ahead(images->look_ahead_context) : NULL;
	pthread_mutex_unlock(&images->lock);
	if (lives && life->index < lives->list.count &&
	    lives->list.items[life->index]->pid == life->pid)
		life = lives->list.items[life->index];
	return &life->end;
}

enum tacho_jit_verdict tacho_jit_judge(struct tacho_images *images, const struct tacho_life *life,
				       const struct stat *status)
{
	const struct tacho_life_end *end = final_end(images, life);
	const uint64_t written_ns = tacho_timespec_ns(status->st_mtim);
	const uint64_t latest_write_ns = written_ns + TACHO_FILE_TIME_LAG_NS;
	const uint64_t started_ns = life->start_wall_ns
					    ? life->start_wall_ns
					    : tacho_earliest_wall_ns(images, life->start_ns);
	const uint64_t last_seen_ns = tacho_latest_wall_ns(images, end->reached ? end->time_ns : 0);

	if (latest_write_ns < started_ns ||
	    (end->pid_reused &&
	     latest_write_ns > tacho_earliest_wall_ns(images, end->successor_start_ns)))
		return TACHO_JIT_FOREIGN;
	if (end->reached)
		return written_ns <= last_seen_ns ? TACHO_JIT_OWN : TACHO_JIT_FOREIGN;

	/* It outlived the recording. Whichever process has the pid now is either it or a later one.
	 */
	const uint64_t running_since_ns =
		images->host == TACHO_HOST_THIS ? tacho_proc_start_wall_ns(life->pid) : 0;
	if (running_since_ns && running_since_ns <= last_seen_ns)
		return !started_ns && latest_write_ns < running_since_ns ? TACHO_JIT_FOREIGN
									 : TACHO_JIT_OWN;
	if (written_ns <= last_seen_ns)
		return TACHO_JIT_OWN;
	return running_since_ns && latest_write_ns >= running_since_ns ? TACHO_JIT_FOREIGN
								       : TACHO_JIT_UNSURE;
}

/* Takes fd. */
static enum tacho_symbol_failure map_fd(int fd, const struct stat *status, struct tacho_mapped *out,
					uid_t *out_owner)
{
	struct tacho_error *err =
		tacho_mapped_init(out, fd, (size_t)status->st_size, "JIT symbols");

	close(fd);
	*out_owner = status->st_uid;
	return err ? tacho_symbol_failure_of(err) : TACHO_FAILURE_NONE;
}

/* Nothing but its path and its times ties it to the recording. `partial` may be empty. */
static enum tacho_symbol_failure map_original(const struct tacho_image *image,
					      enum tacho_jit_file file,
					      const struct tacho_mapped *partial,
					      struct tacho_mapped *out, uid_t *out_owner)
{
	struct tacho_images *set = image->state->set;
	struct stat status;
	int fd = -1;

	if (set->from_archive || !image->spec.life || !tacho_image_may_be_local(image))
		return TACHO_FAILURE_MISSING;

	enum tacho_symbol_failure failure =
		tacho_jit_open_original(image->spec.life, file, &fd, &status);
	if (failure)
		return failure;

	const enum tacho_jit_verdict verdict = tacho_jit_judge(set, image->spec.life, &status);
	failure = map_fd(fd, &status, out, out_owner);
	if (failure || verdict == TACHO_JIT_OWN ||
	    (verdict == TACHO_JIT_UNSURE &&
	     (!partial->size || (partial->size <= out->size &&
				 memcmp(partial->bytes, out->bytes, partial->size) == 0))))
		return failure;
	tacho_mapped_fini(out);
	return TACHO_FAILURE_STALE_JIT_FILE;
}

static enum tacho_symbol_failure map_best(const struct tacho_image *image, enum tacho_jit_file file,
					  struct tacho_mapped *out, uid_t *out_owner)
{
	const struct tacho_search_keys keys = { .image = image };
	const char *symfs = tacho_image_opts(image)->symfs;
	TACHO_LOCAL(tacho_mapped) partial = { 0 };
	char path[PATH_MAX];
	struct stat status = { 0 };
	uid_t partial_owner;
	int fd = -1;

	for (size_t i = 0; i < TACHO_COUNT(kinds[file].copies); i++)
		if (tacho_search_map(&keys, kinds[file].copies[i], out, out_owner))
			return TACHO_FAILURE_NONE;
	if (symfs &&
	    snprintf(path, sizeof(path), "%s%s", symfs, tacho_jit_path(image, file)) < PATH_MAX &&
	    !open_safely(path, false, TACHO_UNKNOWN_UID, &fd, &status))
		return map_fd(fd, &status, out, out_owner);
	tacho_search_map(&keys, kinds[file].partial, &partial, &partial_owner);

	const enum tacho_symbol_failure failure =
		map_original(image, file, &partial, out, out_owner);
	if (!failure || !partial.size)
		return failure;
	*out = partial;
	*out_owner = partial_owner;
	partial = (struct tacho_mapped){ 0 };
	return TACHO_FAILURE_NONE;
}

bool tacho_jit_map_file(const struct tacho_image *image, enum tacho_jit_file file,
			struct tacho_mapped *out, uid_t *out_owner)
{
	const char *path = tacho_jit_path(image, file);
	const bool is_best_hope = file == TACHO_JIT_DUMP || !tacho_jit_path(image, TACHO_JIT_DUMP);
	uid_t owner = 0;

	if (!path)
		return false;

	enum tacho_symbol_failure failure =
		map_best(image, file, out, out_owner ? out_owner : &owner);
	if (failure == TACHO_FAILURE_MISSING && file == TACHO_JIT_MAP)
		failure = TACHO_FAILURE_NO_JIT_SYMBOLS;
	/* A runtime that was read needs no map, and a profile weighs what is left unnamed. */
	if (failure && !out_owner && is_best_hope &&
	    !(failure == TACHO_FAILURE_NO_JIT_SYMBOLS && tacho_image_is_beside_runtimes(image)))
		tacho_image_report_failure(image, failure, path);
	if (failure || out_owner || tacho_image_trusts(image, owner, path))
		return !failure;
	tacho_mapped_fini(out);
	return false;
}

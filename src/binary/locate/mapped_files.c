#include "binary/locate/mapped_files.h"

#include <elf.h>
#include <errno.h>

#include "base/file.h"
#include "binary/build_id.h"
#include "binary/content_id.h"
#include "binary/image_state.h"
#include "binary/locate/identity.h"
#include "format/layout.h"
#include "kernel/proc.h"

struct inode_entry {
	struct inode_key {
		uint64_t device, inode, generation;
	} key;
	size_t newest_plus_1;
};

struct tacho_file_version {
	uint64_t since_ns,
		until_ns; /* wall times between which the inode is known to have had it */
	uint64_t changed_ns, size;
	struct tacho_build_id build_id;
	uint64_t content_id; /* 0 if it has a build-id, or is not an ELF file */
	size_t older_plus_1;
};

void tacho_mapped_files_fini(struct tacho_mapped_files *files)
{
	tacho_table_fini(&files->inodes);
	tacho_vec_fini(&files->versions);
}

static int open_candidate(const struct tacho_mmap *mmap, int attempt)
{
	struct stat status;
	int fd = -1;

	switch (attempt) {
	case 0:
		tacho_error_free(tacho_file_open(mmap->path, &fd, &status));
		return fd;
	case 1:
		return tacho_proc_open_file(mmap->pid, mmap->path);
	case 2: /* The surest, but only for root, and only while the mapping is unsplit. */
		return tacho_proc_open_mapping(mmap->pid, mmap->start, mmap->start + mmap->length);
	default:
		return tacho_proc_open_exe(mmap->pid);
	}
}

int tacho_mapped_file_open(const struct tacho_mmap *mmap)
{
	const struct tacho_image_spec spec = {
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.generation = mmap->generation,
		.stamped = mmap->generation & TACHO_MMAP_STAMP,
	};

	for (int attempt = 0; attempt < 4; attempt++) {
		errno = 0;

		const int fd = open_candidate(mmap, attempt);
		if (fd < 0 && errno == EMFILE)
			return -1;
		if (fd >= 0 && (mmap->build_id.size ? tacho_file_has_identity(fd, &mmap->build_id)
						    : tacho_file_has_inode(fd, &spec)))
			return fd;
		tacho_autoclose(&fd);
	}
	errno = ENOENT;
	return -1;
}

static bool is_running(const struct stat *file, int32_t pid)
{
	TACHO_AUTOCLOSE int fd = tacho_proc_open_exe(pid);
	struct stat program;

	return fstat(fd, &program) == 0 && program.st_dev == file->st_dev &&
	       program.st_ino == file->st_ino;
}

/*
 * Only the change time shows `cp -p`. Unlinking and chmod set it too, but a running program cannot
 * be written to. A time in the future comes from a file server's clock, and says nothing.
 */
static bool was_overwritten(const struct stat *file, int32_t pid, uint64_t mapped_ns)
{
	const uint64_t changed_ns = tacho_timespec_ns(file->st_ctim);
	const uint64_t written_ns = tacho_timespec_ns(file->st_mtim);

	if (changed_ns <= mapped_ns || changed_ns > tacho_clock_read_ns(CLOCK_REALTIME))
		return false;
	return (written_ns > mapped_ns && written_ns <= changed_ns) ||
	       (file->st_nlink && !is_running(file, pid));
}

static void read_ids(int fd, struct tacho_file_version *version)
{
	char magic[SELFMAG];

	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return;
	version->build_id = tacho_build_id_of_fd(fd);
	if (!tacho_build_id_is_set(&version->build_id)) {
		version->build_id.size = 0;
		version->content_id = tacho_content_id_of_fd(fd);
	}
}

static void stamp(struct tacho_mmap *mmap, const struct tacho_file_version *version)
{
	mmap->build_id = version->build_id;
	if (version->content_id)
		mmap->generation = TACHO_MMAP_STAMP | version->content_id;
}

/* A second write within one tick leaves a file's times as they were, so it must have been quiet. */
static bool is_unchanged(const struct tacho_file_version *version, const struct stat *file)
{
	return version->changed_ns == tacho_timespec_ns(file->st_ctim) &&
	       version->size == (uint64_t)file->st_size &&
	       version->until_ns > version->changed_ns + TACHO_FILE_TIME_LAG_NS;
}

static bool look_at_file(struct tacho_mapped_files *files, struct inode_entry *entry,
			 struct tacho_mmap *mmap, uint64_t mapped_ns)
{
	TACHO_AUTOCLOSE int fd = tacho_mapped_file_open(mmap);
	const uint64_t now_ns = tacho_clock_read_ns(CLOCK_REALTIME);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) != 0)
		return true;

	struct tacho_file_version *newest =
		entry->newest_plus_1 ? &files->versions.items[entry->newest_plus_1 - 1] : NULL;
	struct tacho_file_version version = { .since_ns = TACHO_MIN(mapped_ns, now_ns),
					      .until_ns = now_ns,
					      .changed_ns = tacho_timespec_ns(file.st_ctim),
					      .size = (uint64_t)file.st_size,
					      .older_plus_1 = entry->newest_plus_1 };
	if (newest && is_unchanged(newest, &file) && mapped_ns >= newest->changed_ns) {
		newest->since_ns = TACHO_MIN(newest->since_ns, version.since_ns);
		newest->until_ns = now_ns;
		stamp(mmap, newest);
		return true;
	}
	read_ids(fd, &version);
	if (fstat(fd, &file) == 0 && was_overwritten(&file, mmap->pid, version.since_ns)) {
		/* Generated code in a memfd changes all the time, and has no symbols to confuse. */
		if (file.st_nlink || version.build_id.size || version.content_id)
			mmap->generation = TACHO_MMAP_STAMP;
		return true;
	}
	stamp(mmap, &version);
	if (!tacho_vec_push(&files->versions, version))
		return false;
	entry->newest_plus_1 = files->versions.count;
	return true;
}

bool tacho_mapped_files_identify(struct tacho_mapped_files *files,
				 const struct tacho_images *images, struct tacho_mmap *mmap)
{
	const struct inode_key key = { (uint64_t)mmap->major << 32 | mmap->minor, mmap->inode,
				       mmap->generation };
	const uint64_t mapped_ns = tacho_latest_wall_ns(images, mmap->record->time_ns);
	/* The offset between the clocks is measured anew as time passes, with some jitter. */
	const uint64_t jitter_ns = TACHO_NS_PER_MS / 10;

	if (!files->inodes.key_words)
		files->inodes = TACHO_TABLE(struct inode_key, struct inode_entry);

	struct inode_entry *entry = tacho_table_get(&files->inodes, &key);
	if (!entry)
		return false;
	for (size_t at = entry->newest_plus_1; at;
	     at = files->versions.items[at - 1].older_plus_1) {
		const struct tacho_file_version *version = &files->versions.items[at - 1];

		if (mapped_ns > version->until_ns)
			break;
		if (mapped_ns + jitter_ns >= version->since_ns) {
			stamp(mmap, version);
			return true;
		}
	}
	return look_at_file(files, entry, mmap, mapped_ns);
}

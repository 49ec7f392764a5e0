#include "binary/locate/mapped_files.h"

#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/cursor.h"
#include "base/file.h"
#include "binary/build_id.h"
#include "binary/content_id.h"
#include "binary/image_state.h"
#include "binary/locate/identity.h"
#include "binary/locate/search_paths.h"
#include "binary/locate/zipped.h"
#include "format/layout.h"
#include "kernel/proc.h"

struct inode_entry {
	struct inode_key {
		uint64_t device, inode, generation;
		uint64_t offset_plus_1; /* of a mapping of a zip; 0 for a whole file */
	} key;
	size_t newest_plus_1;
};

struct tacho_file_version {
	uint64_t since_ns,
		until_ns; /* wall times between which the inode is known to have had it */
	uint64_t changed_ns, size;
	struct tacho_build_id build_id;
	uint64_t content_id; /* 0 if it has a build-id, or is not an ELF file */
	bool is_zip, is_ready_to_run;
	const char *member_path; /* NULL unless the ids are a member's */
	uint64_t member_offset;
	size_t older_plus_1;
};

void tacho_mapped_files_fini(struct tacho_mapped_files *files)
{
	tacho_table_fini(&files->inodes);
	tacho_vec_fini(&files->versions);
	tacho_strings_fini(&files->member_paths);
}

enum attempt {
	BY_PATH,
	BY_ROOT,
	BY_MAPPING, /* the surest, but only for root, and only while the mapping is unsplit */
	BY_PROGRAM,
	BY_DESCRIPTOR, /* and on, for each that the process has of a deleted file */
};

static int open_candidate(const struct tacho_mmap *mmap, const char *path, size_t attempt,
			  const tacho_ids *descriptors)
{
	struct stat status;
	int fd = -1;

	switch (attempt) {
	case BY_PATH:
		tacho_error_free(tacho_file_open(path, &fd, &status));
		return fd;
	case BY_ROOT:
		return tacho_proc_open_file(mmap->pid, path);
	case BY_MAPPING:
		return tacho_proc_open_mapping(mmap->pid, mmap->start, mmap->start + mmap->length);
	case BY_PROGRAM:
		return tacho_proc_open_exe(mmap->pid);
	default:
		return tacho_proc_open_descriptor(mmap->pid,
						  descriptors->items[attempt - BY_DESCRIPTOR]);
	}
}

static bool is_mapped_file(int fd, const struct tacho_mmap *mmap, bool is_member)
{
	const struct tacho_image_spec spec = {
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.generation = mmap->generation,
		.stamped = mmap->generation & TACHO_MMAP_STAMP,
	};
	const struct tacho_build_id content =
		tacho_identity_of_content(mmap->generation & ~TACHO_MMAP_STAMP);

	if (mmap->build_id.size || is_member)
		return tacho_file_has_identity(fd,
					       mmap->build_id.size ? &mmap->build_id : &content);
	return tacho_file_has_inode(fd, &spec);
}

/* The file at `path`, or with `member`, that member of it. */
static int open_mapped(const struct tacho_mmap *mmap, const char *path, const char *member)
{
	TACHO_AUTOFREE tacho_ids descriptors = { 0 };

	for (size_t attempt = 0; attempt < BY_DESCRIPTOR + descriptors.count; attempt++) {
		errno = 0;

		int fd = open_candidate(mmap, path, attempt, &descriptors);
		if (fd < 0 && errno == EMFILE)
			return -1;
		if (member)
			fd = tacho_zipped_open(fd, member);
		if (fd >= 0 && is_mapped_file(fd, mmap, member))
			return fd;
		tacho_autoclose(&fd);
		if (attempt == BY_PROGRAM && tacho_path_is_deleted(path))
			tacho_proc_descriptors_of(mmap->pid, path, &descriptors);
	}
	errno = ENOENT;
	return -1;
}

int tacho_mapped_file_open(const struct tacho_mmap *mmap)
{
	char zip[PATH_MAX];
	const char *member = tacho_zipped_split(mmap->path, zip);
	const int fd = member ? open_mapped(mmap, zip, member) : -1;

	return fd >= 0 ? fd : open_mapped(mmap, mmap->path, NULL);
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

static bool is_elf(const struct tacho_file_version *version)
{
	return version->build_id.size || version->content_id;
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

/* .NET's precompiled code is in PE files, whose number for the CPU is altered to name the system.
 */
static bool is_ready_to_run(int fd)
{
	const uint16_t for_linux = 0x7b79, x86_64 = 0x8664, aarch64 = 0xaa64;
	unsigned char start[512];
	const ssize_t size = pread(fd, start, sizeof(start), 0);
	struct tacho_cursor stub = { .pos = start, .left = (size_t)TACHO_MAX(size, 0) },
			    header = stub;

	tacho_cursor_take(&stub, 0x3c, 1); /* where the offset of the header is */
	tacho_cursor_take(&header, le32toh(tacho_cursor_u32(&stub)), 1);

	const char *magic = tacho_cursor_take(&header, 4, 1);
	const uint16_t cpu = le16toh(tacho_cursor_u16(&header)) ^ for_linux;

	return magic && memcmp(magic, "PE\0", 4) == 0 && (cpu == x86_64 || cpu == aarch64);
}

/* Of the ELF file that a mapping of a zip is in, if it is in one; whose path this gives. */
static bool read_member_ids(int zip_fd, const struct tacho_mmap *mmap,
			    struct tacho_file_version *version, char out_path[PATH_MAX])
{
	struct tacho_zip_member member;

	if (!tacho_zip_member_at(zip_fd, mmap->file_offset, &member) ||
	    snprintf(out_path, PATH_MAX, "%s" TACHO_ZIP_SEPARATOR "%s", mmap->path, member.name) >=
		    PATH_MAX)
		return false;

	TACHO_AUTOCLOSE const int fd = tacho_zipped_copy(zip_fd, &member);

	read_ids(fd, version);
	version->member_offset = member.offset;
	return is_elf(version);
}

static void stamp(struct tacho_mmap *mmap, const struct tacho_file_version *version)
{
	mmap->build_id = version->build_id;
	if (version->content_id)
		mmap->generation = TACHO_MMAP_STAMP | version->content_id;
	if (version->member_path) {
		mmap->path = version->member_path;
		mmap->file_offset -= version->member_offset;
	}
}

/* A second write within one tick leaves a file's times as they were, so it must have been quiet. */
static bool is_unchanged(const struct tacho_file_version *version, const struct stat *file)
{
	return version->changed_ns == tacho_timespec_ns(file->st_ctim) &&
	       version->size == (uint64_t)file->st_size &&
	       version->until_ns > version->changed_ns + TACHO_FILE_TIME_LAG_NS;
}

static bool read_version(struct tacho_mapped_files *files, const struct inode_entry *entry, int fd,
			 const struct tacho_mmap *mmap, struct tacho_file_version *version)
{
	char path[PATH_MAX];

	if (!entry->key.offset_plus_1) {
		read_ids(fd, version);
		version->is_zip = !is_elf(version) && tacho_file_is_zip(fd);
		version->is_ready_to_run = !is_elf(version) && is_ready_to_run(fd);
		return true;
	}
	return !read_member_ids(fd, mmap, version, path) ||
	       (version->member_path = tacho_strings_intern(&files->member_paths, path));
}

static bool look_at_file(struct tacho_mapped_files *files, struct inode_entry *entry,
			 struct tacho_mmap *mmap, uint64_t mapped_ns,
			 const struct tacho_file_version **out)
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
		*out = newest;
		return true;
	}
	if (!read_version(files, entry, fd, mmap, &version))
		return false;
	if (fstat(fd, &file) == 0 && was_overwritten(&file, mmap->pid, version.since_ns)) {
		/* Generated code in a memfd changes all the time, and has no symbols to confuse. */
		static const struct tacho_file_version generated = { 0 };

		if ((file.st_nlink && !(mmap->flags & MAP_SHARED)) || is_elf(&version) ||
		    version.is_zip)
			mmap->generation = TACHO_MMAP_STAMP;
		else
			*out = &generated;
		return true;
	}
	if (!tacho_vec_push(&files->versions, version))
		return false;
	entry->newest_plus_1 = files->versions.count;
	*out = tacho_vec_last(&files->versions);
	return true;
}

/* `*out` is NULL if the file cannot be read as it was mapped. False without memory. */
static bool find_version(struct tacho_mapped_files *files, const struct tacho_images *images,
			 struct tacho_mmap *mmap, bool of_member,
			 const struct tacho_file_version **out)
{
	const struct inode_key key = { (uint64_t)mmap->major << 32 | mmap->minor, mmap->inode,
				       mmap->generation, of_member ? mmap->file_offset + 1 : 0 };
	const uint64_t mapped_ns = tacho_latest_wall_ns(images, mmap->record->time_ns);
	/* The offset between the clocks is measured anew as time passes, with some jitter. */
	const uint64_t jitter_ns = TACHO_NS_PER_MS / 10;

	*out = NULL;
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
			*out = version;
			return true;
		}
	}
	return look_at_file(files, entry, mmap, mapped_ns, out);
}

bool tacho_mapped_files_identify(struct tacho_mapped_files *files,
				 const struct tacho_images *images, struct tacho_mmap *mmap,
				 bool *out_is_jit)
{
	const struct tacho_file_version *version;

	if (!find_version(files, images, mmap, false, &version))
		return false;
	*out_is_jit = version && !version->is_zip && !is_elf(version) &&
		      (version->is_ready_to_run || mmap->flags & MAP_SHARED ||
		       tacho_path_is_deleted(mmap->path));
	if (version && version->is_zip && !find_version(files, images, mmap, true, &version))
		return false;
	if (version)
		stamp(mmap, version);
	return true;
}

void tacho_mapped_member_identify(const struct tacho_image *zip, struct tacho_mmap *mmap,
				  char path[PATH_MAX])
{
	struct tacho_file_version version = { .member_path = path };
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;
	TACHO_SCOPED(tacho_error) err = tacho_search_open(
		&(struct tacho_search_keys){ .image = zip }, "%S%P", path, &fd, &status);

	if (!err && !tacho_image_check_identity(zip, fd) &&
	    read_member_ids(fd, mmap, &version, path))
		stamp(mmap, &version);
}

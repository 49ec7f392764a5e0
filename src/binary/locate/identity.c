#include "binary/locate/identity.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "binary/build_id.h"
#include "binary/image_state.h"

static bool is_after_mapping(const struct tacho_image *image, struct timespec time)
{
	return tacho_timespec_ns(time) >
	       tacho_latest_wall_ns(image->state->set, image->spec.mapped_ns);
}

static bool is_on_device(const struct tacho_image_spec *spec, const struct stat *status)
{
	return status->st_dev == makedev(spec->major, spec->minor);
}

/* The device is left out, and the inode's top half: overlayfs and btrfs give stat their own. */
bool tacho_file_has_inode(int fd, const struct tacho_image_spec *spec)
{
	struct stat status;
	union {
		long room; /* what the request's number promises */
		uint32_t value;
	} generation = { 0 };

	if (fstat(fd, &status) != 0 || (uint32_t)status.st_ino != (uint32_t)spec->inode)
		return false;
	return !spec->generation || spec->stamped || !is_on_device(spec, &status) ||
	       ioctl(fd, FS_IOC_GETVERSION, &generation) != 0 ||
	       generation.value == (uint32_t)spec->generation;
}

enum tacho_symbol_failure tacho_image_check_identity(const struct tacho_image *image, int fd)
{
	const struct tacho_images *set = image->state->set;
	struct stat status;

	if (set->opts.symfs)
		return TACHO_FAILURE_NONE;
	if (image->spec.guest || fstat(fd, &status) != 0)
		return TACHO_FAILURE_UNPROVEN;

	bool known_inode = image->spec.inode && tacho_file_has_inode(fd, &image->spec);
	if (set->host == TACHO_HOST_OTHER && !known_inode)
		return TACHO_FAILURE_UNPROVEN;
	if (set->host == TACHO_HOST_UNKNOWN && !is_on_device(&image->spec, &status))
		return TACHO_FAILURE_NONE;
	if (!image->spec.inode)
		return TACHO_FAILURE_NONE;
	if (!known_inode ||
	    (is_after_mapping(image, status.st_mtim) && is_after_mapping(image, status.st_ctim)))
		return TACHO_FAILURE_CHANGED;
	/* Only this time shows `cp -p`, though chmod and ln set it too. */
	return is_after_mapping(image, status.st_ctim) ? TACHO_FAILURE_TOUCHED : TACHO_FAILURE_NONE;
}

bool tacho_image_was_replaced_early(const struct tacho_image *image)
{
	const struct tacho_images *set = image->state->set;
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;

	if (!image->spec.inode || set->stamped || set->host != TACHO_HOST_THIS || set->opts.symfs)
		return false;

	TACHO_SCOPED(tacho_error) err = tacho_file_open(image->spec.path, &fd, &status);
	if (err || !is_on_device(&image->spec, &status) ||
	    tacho_timespec_ns(status.st_ctim) > tacho_timespec_ns(set->end) ||
	    (tacho_file_has_inode(fd, &image->spec) &&
	     !(is_after_mapping(image, status.st_mtim) && is_after_mapping(image, status.st_ctim))))
		return false;

	struct tacho_build_id newcomer = tacho_build_id_of_fd(fd);
	return newcomer.size && tacho_build_id_equal(&newcomer, &image->state->listed->build_id);
}

/* One download, through libdebuginfod. */
#ifndef TACHO_BINARY_LOCATE_DEBUGINFOD_CLIENT_H
#define TACHO_BINARY_LOCATE_DEBUGINFOD_CLIENT_H

#include "binary/image.h"

enum tacho_download {
	TACHO_DOWNLOAD_EXECUTABLE,
	TACHO_DOWNLOAD_DEBUG
};

/** Leaves *out_path alone, with no error, if no server has the file. */
TACHO_MUST_CHECK struct tacho_error *tacho_debuginfod_fetch(const struct tacho_image *image,
							    const struct tacho_build_id *id,
							    enum tacho_download what,
							    char **out_path);

#endif

/* Files from the debuginfod servers in DEBUGINFOD_URLS. */
#ifndef TACHO_BINARY_LOCATE_DEBUGINFOD_H
#define TACHO_BINARY_LOCATE_DEBUGINFOD_H

#include "binary/locate/debuginfod_client.h"

/**
 * The path of the downloaded file, for the caller to free; NULL if no server has it, or none may
 * be asked. After one failure, which leaves a warning, the image's set asks no more.
 */
char *tacho_image_download(const struct tacho_image *image, const struct tacho_build_id *id,
			   enum tacho_download what);

#endif

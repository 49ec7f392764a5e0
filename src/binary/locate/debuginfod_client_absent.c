/* In a build without libdebuginfod. */
#include "base/dynlib.h"
#include "binary/locate/debuginfod_client.h"

struct tacho_error *tacho_debuginfod_fetch(const struct tacho_image *image,
					   const struct tacho_build_id *id,
					   enum tacho_download what, char **out_path)
{
	(void)image, (void)id, (void)what, (void)out_path;
	return tacho_dynlib_absent(TACHO_DYNLIB(DEBUGINFOD));
}

#include "binary/cache.h"

bool tacho_cache_folder(struct tacho_text *out)
{
	const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");

	if (cache && cache[0] == '/')
		tacho_text_printf(out, "%s/tacho/images", cache);
	else if (home && home[0] == '/')
		tacho_text_printf(out, "%s/.cache/tacho/images", home);
	else
		return false;
	return !out->failed;
}

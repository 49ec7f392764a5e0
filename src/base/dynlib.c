#include "base/dynlib.h"

#include <dlfcn.h>

#ifdef TACHO_STATIC
#define HOW_TO_GET "use a tacho that is linked dynamically, and built with %s"
#else
#define HOW_TO_GET "install %s, and build tacho again"

struct tacho_error *tacho_dynlib_open(const struct tacho_dynlib *library, const char *names,
				      void *out)
{
	void *handle = dlopen(library->soname, RTLD_LAZY | RTLD_LOCAL), *function = handle;

	for (; function && *names; names += strlen(names) + 1) {
		function = dlsym(handle, names);
		out = mempcpy(out, &function, sizeof(function));
	}
	if (function)
		return NULL;

	struct tacho_error *err =
		tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL, "cannot load %s, for %s: %s",
				library->name, library->feature, dlerror());

	if (*library->package)
		return tacho_error_advise(err, "install the package %s", library->package);
	return tacho_error_advise(err, "install the package that has %s", library->soname);
}
#endif

struct tacho_error *tacho_dynlib_absent(const struct tacho_dynlib *library)
{
	return tacho_error_advise(tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
						  "tacho was built without %s, which is for %s",
						  library->name, library->feature),
				  HOW_TO_GET, library->to_build);
}

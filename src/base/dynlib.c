#include "base/dynlib.h"

#include <dlfcn.h>

struct tacho_error *tacho_dynlib_load(const char *soname, const char *package, const char *names,
				      void *out)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL), *function = library;

	for (; function && *names; names += strlen(names) + 1) {
		function = dlsym(library, names);
		out = mempcpy(out, &function, sizeof(function));
	}
	if (function)
		return NULL;
	return tacho_error_advise(tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL, "cannot load %s: %s",
						  soname, dlerror()),
				  "install the package %s", package);
}

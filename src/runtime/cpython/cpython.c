#include "runtime/readers.h"

static struct tacho_error *attach(const struct tacho_runtime_target *target, void **out_reader)
{
	(void)target;
	(void)out_reader;
	return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL, "this version is not supported");
}

const struct tacho_runtime_ops tacho_cpython = {
	.name = "CPython",
	.library = "libpython",
	.program = "python",
	.marker = "_PyRuntime",
	.attach = attach,
};

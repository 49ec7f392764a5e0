/* Finding a process's perf map and jitdump, and deciding whether they are that process's. */
#ifndef TACHO_BINARY_JIT_JIT_FILES_H
#define TACHO_BINARY_JIT_JIT_FILES_H

#include <sys/stat.h>

#include "binary/jit/jit.h"
#include "binary/life.h"
#include "binary/symbol_failures.h"

/** Ends the name of a copy made while the process ran. The original may have more. */
#define TACHO_JIT_PARTIAL ".partial"

/** Open the file at the path that the process wrote to, whoever wrote it last; or say why not. */
enum tacho_symbol_failure tacho_jit_open_original(const struct tacho_life *life,
						  enum tacho_jit_file file, int *out_fd,
						  struct stat *out_status);

enum tacho_jit_verdict {
	TACHO_JIT_OWN,
	TACHO_JIT_FOREIGN, /* last written before the process started, or after it ended */
	TACHO_JIT_UNSURE,  /* written after the recording, by a process that has gone */
};

enum tacho_jit_verdict tacho_jit_judge(struct tacho_images *images, const struct tacho_life *life,
				       const struct stat *status);

#endif

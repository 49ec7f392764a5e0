/* Adds the deferred symbols to finished lines and writes them, on another thread, while the next
 * are made. */
#ifndef TACHO_CLI_SCRIPT_WRITER_THREAD_H
#define TACHO_CLI_SCRIPT_WRITER_THREAD_H

#include "script/script.h"

/** NULL without memory. */
struct script_writer_thread *script_writer_thread_new(const struct script *script);
void script_writer_thread_free(struct script_writer_thread *writer_thread);

/**
 * Take text and its deferred symbols, leaving both empty. Their plans must last until a call with
 * `and_wait`, which returns once all is written. Without it, the error is that of the call before.
 */
TACHO_MUST_CHECK struct tacho_error *script_writer_thread_take(
	struct script_writer_thread *writer_thread, struct tacho_text *text,
	script_deferred_symbols *deferred, bool and_wait);

#endif

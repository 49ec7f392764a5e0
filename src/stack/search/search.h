/*
 * Finding a caller where no rule leads to it. A stack holds old return addresses too, so each
 * search takes only what the calls in the code bear out. If it succeeds, it has moved the walk.
 */
#ifndef TACHO_STACK_SEARCH_SEARCH_H
#define TACHO_STACK_SEARCH_SEARCH_H

#include "stack/step.h"

/** For a frame whose return address the kernel has replaced, to be told of its return. */
bool tacho_search_past_return_probe(struct tacho_walk *walk);

/** Whether the frame's rule reads below the stack pointer, where the copy does not reach. */
bool tacho_walk_reads_red_zone(struct tacho_walk *walk);
bool tacho_search_saved_stack_pointer(struct tacho_walk *walk);

/** For a frame that is about to return to the handler of an exception. */
bool tacho_search_handler_frame(struct tacho_walk *walk);

/** For JIT code that was not called, but jumped to by an interpreter whose frame it uses. */
bool tacho_search_interpreter_frame(struct tacho_walk *walk);

#endif

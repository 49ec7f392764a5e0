/* Reading a thread's own hardware counter without a system call. */
#ifndef TACHO_COUNT_USER_READ_H
#define TACHO_COUNT_USER_READ_H

#include "count/counts.h"

/** Ask, in the attr of an event on a core's PMU, for what this CPU gives only on request. */
void tacho_user_read_request(struct perf_event_attr *attr);

/** The counter's page, or NULL if it will never allow such reads. A fork's child lacks it. */
struct perf_event_mmap_page *tacho_user_read_map(int fd);
/** Accepts NULL. */
void tacho_user_read_unmap(struct perf_event_mmap_page *page);

/** Only for the counted thread. False if the event is not on a counter that it may read now. */
bool tacho_user_read(const volatile struct perf_event_mmap_page *page, struct tacho_reading *out);

#endif

/* Getting a CPU in time, among busy threads. */
#ifndef TACHO_KERNEL_PRIORITY_H
#define TACHO_KERNEL_PRIORITY_H

#include <stdbool.h>

/** Have the calling thread run as soon after it wakes as this user may arrange. */
void tacho_priority_make_prompt(void);

/** Whether such a thread then runs at once, however many others are busy. */
bool tacho_priority_is_realtime(void);

#endif

/* The labels that a process's control group and title give it. */
#ifndef TACHO_KERNEL_PROCESS_LABELS_H
#define TACHO_KERNEL_PROCESS_LABELS_H

#include "format/labels.h"

/** Append the container and the systemd unit, given the text of /proc/PID/cgroup. */
void tacho_labels_of_cgroups(const char *cgroups, struct tacho_text *set);

/**
 * Append the title, given a first argument such as "postgres: walwriter". It ends before the first
 * word that could be a command line, an address or an activity. Any other argument gives none.
 */
void tacho_labels_of_title(const char *argument, struct tacho_text *set);

#endif

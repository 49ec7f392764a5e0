/* perf's --control protocol: one command a line, and one acknowledgement for each. */
#ifndef TACHO_KERNEL_CONTROL_H
#define TACHO_KERNEL_CONTROL_H

#include "base/diagnostics.h"

enum tacho_control_verb {
	TACHO_CONTROL_ENABLE,
	TACHO_CONTROL_DISABLE,
	TACHO_CONTROL_STOP,
	TACHO_CONTROL_SNAPSHOT,
};

/** Carry out a command. `event` names the one event that it is for, or is NULL for all. */
typedef struct tacho_error *tacho_control_handler(void *context, enum tacho_control_verb verb,
						  const char *event);

struct tacho_control {
	int fd; /* to poll for input; -1 without a channel, or once the other side has closed it */
	int ack_fd;
	bool owns_fds;
	bool takes_snapshots; /* else that command only draws a warning */
	size_t length;
	char line[256];
};

/** `spec` is fifo:CTL[,ACK] or fd:CTL[,ACK]; NULL gives a control with no channel. */
TACHO_MUST_CHECK struct tacho_error *tacho_control_init(struct tacho_control *control,
							const char *spec);
void tacho_control_fini(struct tacho_control *control);

/** Handle and acknowledge pending commands; never waits. Unknown ones become warnings. */
TACHO_MUST_CHECK struct tacho_error *tacho_control_serve(struct tacho_control *control,
							 tacho_control_handler *handle_command,
							 void *context,
							 struct tacho_diagnostics *diagnostics);

#endif

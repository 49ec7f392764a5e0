/* Narrowing a report to one thread, process or command, and to one image. */
#ifndef TACHO_REPORT_ZOOM_H
#define TACHO_REPORT_ZOOM_H

#include "report/report.h"

enum tacho_zoom_task {
	TACHO_ZOOM_ANY_TASK,
	TACHO_ZOOM_COMM,
	TACHO_ZOOM_THREAD,
	TACHO_ZOOM_PROCESS
};

/** Held by names and ids, which outlast a change of the profile. All zeros keeps everything. */
struct tacho_zoom_state {
	enum tacho_zoom_task task;
	int32_t id;
	uint16_t input;
	struct tacho_text comm, image;
	bool kernel;
	bool image_is_last; /* it was chosen after the task */

	/* For the profile that it is bound to. */
	uint32_t comm_id;
	TACHO_VEC(bool) modules; /* empty unless it is on an image */
	bool through_callers;
};

void tacho_zoom_state_fini(struct tacho_zoom_state *zoom);

/** `id` is a tid or a pid, in an input; `comm` is the name to match, or to show. */
void tacho_zoom_set_task(struct tacho_zoom_state *zoom, enum tacho_zoom_task task, int32_t id,
			 uint16_t input, const char *comm);

/** Choose the kernel, or an image by its name; or with false and "", neither. */
void tacho_zoom_set_image(struct tacho_zoom_state *zoom, bool kernel, const char *name);

static inline bool tacho_zoom_has_image(const struct tacho_zoom_state *zoom)
{
	return zoom->kernel || zoom->image.length;
}

/** Find its names in a profile, after either has changed; false without memory. */
bool tacho_zoom_bind(struct tacho_zoom_state *zoom, const struct tacho_profile *profile,
		     bool through_callers);

/** For a struct tacho_zoom, whose context is a bound state. */
bool tacho_zoom_keeps(const void *context, const struct tacho_profile *profile,
		      const struct tacho_entry *entry);

/** The narrowest kind of task of which each of a layout's rows has only one. */
enum tacho_zoom_task tacho_zoom_task_of_rows(const struct tacho_layout *layout);

struct tacho_zoom_thread {
	int64_t id; /* its input, above 32 bits of its tid */
	uint64_t period;
	uint32_t name; /* a string of the profile */
};

typedef TACHO_VEC(struct tacho_zoom_thread) tacho_zoom_threads;

/** Fill an empty vector with an event's threads, the heaviest first; false without memory. */
bool tacho_zoom_list_threads(const struct tacho_profile *profile, uint32_t event,
			     tacho_zoom_threads *out);

#endif

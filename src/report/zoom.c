#include "report/zoom.h"

void tacho_zoom_state_fini(struct tacho_zoom_state *zoom)
{
	tacho_text_fini(&zoom->comm);
	tacho_text_fini(&zoom->image);
	tacho_vec_fini(&zoom->modules);
}

void tacho_zoom_set_task(struct tacho_zoom_state *zoom, enum tacho_zoom_task task, int32_t id,
			 uint16_t input, const char *comm)
{
	zoom->task = task;
	zoom->id = id;
	zoom->input = input;
	zoom->comm.length = 0;
	tacho_text_add(&zoom->comm, comm);
	zoom->image_is_last = false;
}

void tacho_zoom_set_image(struct tacho_zoom_state *zoom, bool kernel, const char *name)
{
	zoom->kernel = kernel;
	zoom->image.length = 0;
	tacho_text_add(&zoom->image, name);
	zoom->image_is_last = true;
}

static bool is_in_kernel(const struct tacho_image *image)
{
	return image &&
	       (image->spec.kind == TACHO_IMAGE_KERNEL || image->spec.kind == TACHO_IMAGE_MODULE ||
		image->spec.kind == TACHO_IMAGE_KSYMBOL);
}

bool tacho_zoom_bind(struct tacho_zoom_state *zoom, const struct tacho_profile *profile,
		     bool through_callers)
{
	const char *image = tacho_text_string(&zoom->image);

	zoom->through_callers = through_callers;
	zoom->comm_id = tacho_strings_find(&profile->strings, tacho_text_string(&zoom->comm),
					   zoom->comm.length);
	zoom->modules.count = 0;
	tacho_vec_each(module, &profile->modules)
		if (tacho_zoom_has_image(zoom) &&
		    !tacho_vec_push(&zoom->modules, zoom->kernel
							    ? is_in_kernel(module->image)
							    : strcmp(module->name, image) == 0))
			return false;
	return !zoom->comm.failed && !zoom->image.failed;
}

static bool keeps_task(const struct tacho_zoom_state *zoom, const struct tacho_entry_key *key)
{
	if (zoom->task == TACHO_ZOOM_ANY_TASK || zoom->task == TACHO_ZOOM_COMM)
		return zoom->task == TACHO_ZOOM_ANY_TASK || key->comm == zoom->comm_id;
	return key->input == zoom->input &&
	       zoom->id == (zoom->task == TACHO_ZOOM_THREAD ? key->tid : key->pid);
}

bool tacho_zoom_keeps(const void *context, const struct tacho_profile *profile,
		      const struct tacho_entry *entry)
{
	const struct tacho_zoom_state *zoom = context;
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(profile, entry->key.stack, &depth);

	if (!keeps_task(zoom, &entry->key))
		return false;
	if (!zoom->modules.count ||
	    zoom->modules.items[tacho_profile_function(profile, entry->key.frame)->module])
		return true;
	for (size_t i = 0; zoom->through_callers && i < depth; i++)
		if (zoom->modules.items[tacho_profile_function(profile, frames[i])->module])
			return true;
	return false;
}

enum tacho_zoom_task tacho_zoom_task_of_rows(const struct tacho_layout *layout)
{
	static const struct {
		const char *column;
		enum tacho_zoom_task task;
	} keys[] = { { "pid", TACHO_ZOOM_THREAD },
		     { "tid", TACHO_ZOOM_THREAD },
		     { "tgid", TACHO_ZOOM_PROCESS },
		     { "comm", TACHO_ZOOM_COMM } };

	for (size_t i = 0; i < TACHO_COUNT(keys); i++)
		for (unsigned k = 0; k < layout->field_count; k++)
			if (strcmp(layout->fields[k].column->name, keys[i].column) == 0)
				return keys[i].task;
	return TACHO_ZOOM_ANY_TASK;
}

static int by_falling_period(const void *left, const void *right)
{
	const struct tacho_zoom_thread *a = left, *b = right;

	return a->period != b->period ? TACHO_CMP(b->period, a->period) : TACHO_CMP(a->id, b->id);
}

bool tacho_zoom_list_threads(const struct tacho_profile *profile, uint32_t event,
			     tacho_zoom_threads *out)
{
	TACHO_LOCAL(tacho_table) threads = TACHO_TABLE(int64_t, struct tacho_zoom_thread);

	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		const int64_t id = (int64_t)entry->key.input << 32 | (uint32_t)entry->key.tid;

		if (entry->key.event != event || !profile->inputs.items[entry->key.input].stream)
			continue;

		struct tacho_zoom_thread *thread = tacho_table_get(&threads, &id);
		if (!thread)
			return false;
		thread->period += entry->period;
		thread->name = entry->key.thread_name;
	}
	for (uint32_t i = 0; i < threads.count; i++)
		if (!tacho_vec_push(out, *(struct tacho_zoom_thread *)tacho_table_at(&threads, i)))
			return false;
	tacho_vec_sort(out, by_falling_period);
	return true;
}

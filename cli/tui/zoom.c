/* Narrowing the browser to one thread, or to one image. */
#include "tui/state.h"

void tui_zoom_fini(struct tui_zoom *zoom)
{
	tacho_text_fini(&zoom->comm);
	tacho_text_fini(&zoom->image);
	tacho_vec_fini(&zoom->modules);
}

static bool is_in_kernel(const struct tacho_image *image)
{
	return image &&
	       (image->spec.kind == TACHO_IMAGE_KERNEL || image->spec.kind == TACHO_IMAGE_MODULE ||
		image->spec.kind == TACHO_IMAGE_KSYMBOL);
}

bool tui_zoom_bind(struct tui_zoom *zoom, const struct tacho_profile *profile, bool through_callers)
{
	const char *image = tacho_text_string(&zoom->image);

	zoom->through_callers = through_callers;
	zoom->comm_id = tacho_strings_find(&profile->strings, tacho_text_string(&zoom->comm),
					   zoom->comm.length);
	zoom->modules.count = 0;
	tacho_vec_each(module, &profile->modules)
		if (tui_zoom_has_image(zoom) &&
		    !tacho_vec_push(&zoom->modules, zoom->kernel
							    ? is_in_kernel(module->image)
							    : strcmp(module->name, image) == 0))
			return false;
	return !zoom->comm.failed && !zoom->image.failed;
}

static bool keeps_task(const struct tui_zoom *zoom, const struct tacho_entry_key *key)
{
	if (zoom->task == TUI_ANY_TASK || zoom->task == TUI_COMM)
		return zoom->task == TUI_ANY_TASK || key->comm == zoom->comm_id;
	return key->input == zoom->input &&
	       zoom->id == (zoom->task == TUI_THREAD ? key->tid : key->pid);
}

bool tui_zoom_keeps(const void *context, const struct tacho_profile *profile,
		    const struct tacho_entry *entry)
{
	const struct tui_zoom *zoom = context;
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

bool tui_is_shown(const struct tui_browser *browser, const struct tacho_entry *entry)
{
	return entry->key.event == browser->event &&
	       tacho_report_wants(browser->report,
				  &(struct tacho_zoom){ tui_zoom_keeps, &browser->zoom }, entry);
}

static struct tacho_error *zoom_into(struct tui_browser *browser, enum tui_task task, int32_t id,
				     uint16_t input, const char *comm)
{
	struct tui_zoom *zoom = &browser->zoom;

	zoom->task = task;
	zoom->id = id;
	zoom->input = input;
	zoom->comm.length = 0;
	tacho_text_add(&zoom->comm, comm);
	zoom->image_is_last = false;
	return tui_browser_reload(browser);
}

/* The narrowest kind of task that a row has only one of. */
static enum tui_task task_of_rows(const struct tacho_layout *layout)
{
	static const struct {
		const char *column;
		enum tui_task task;
	} keys[] = { { "pid", TUI_THREAD },
		     { "tid", TUI_THREAD },
		     { "tgid", TUI_PROCESS },
		     { "comm", TUI_COMM } };

	for (size_t i = 0; i < TACHO_COUNT(keys); i++)
		for (unsigned k = 0; k < layout->field_count; k++)
			if (strcmp(layout->fields[k].column->name, keys[i].column) == 0)
				return keys[i].task;
	return TUI_ANY_TASK;
}

struct tacho_error *tui_zoom_task(struct tui_browser *browser)
{
	const struct tacho_entry *entry = browser->view->subject(browser).entry;
	const enum tui_task task = task_of_rows(browser->layout);

	if (browser->zoom.task)
		return zoom_into(browser, TUI_ANY_TASK, 0, 0, "");
	if (!entry || !task)
		return tui_choose_thread(browser);
	return zoom_into(
		browser, task, task == TUI_THREAD ? entry->key.tid : entry->key.pid,
		entry->key.input,
		tacho_strings_at(&browser->profile->strings,
				 task == TUI_COMM ? entry->key.comm : entry->key.thread_name));
}

struct tacho_error *tui_zoom_image(struct tui_browser *browser, bool kernel)
{
	const struct tacho_profile *profile = browser->profile;
	const uint32_t frame = browser->view->subject(browser).frame;
	struct tui_zoom *zoom = &browser->zoom;
	const bool undo = kernel ? zoom->kernel : tui_zoom_has_image(zoom);

	if (!undo && !kernel && frame == TACHO_NO_ID)
		return tui_refuse("there is no one program or library here to zoom into");
	zoom->image.length = 0;
	zoom->kernel = kernel && !undo;
	zoom->image_is_last = true;
	if (!undo && !kernel)
		tacho_text_add(
			&zoom->image,
			profile->modules.items[tacho_profile_function(profile, frame)->module]
				.name);
	return tui_browser_reload(browser);
}

struct tacho_error *tui_zoom_out(struct tui_browser *browser)
{
	struct tui_zoom *zoom = &browser->zoom;

	if (browser->search.length) {
		browser->search.length = 0;
		return browser->view->search(browser);
	}
	if (tui_zoom_has_image(zoom) && (zoom->image_is_last || !zoom->task))
		return tui_zoom_image(browser, false);
	return zoom->task ? tui_zoom_task(browser) : NULL;
}

struct tui_zoom_thread {
	int64_t id; /* its input, and its tid */
	uint64_t period;
	uint32_t name;
};

static int by_falling_period(const void *left, const void *right)
{
	const struct tui_zoom_thread *a = left, *b = right;

	return a->period != b->period ? TACHO_CMP(b->period, a->period) : TACHO_CMP(a->id, b->id);
}

/* The item's text is the tid and the name. */
static struct tacho_error *take_thread(struct tui_browser *browser, const struct tui_item *item)
{
	return zoom_into(browser, TUI_THREAD, (int32_t)item->value, (uint16_t)(item->value >> 32),
			 strstr(item->text + strspn(item->text, " "), "  ") + 2);
}

struct tacho_error *tui_choose_thread(struct tui_browser *browser)
{
	const struct tacho_profile *profile = browser->profile;
	TACHO_LOCAL(tacho_table) threads = TACHO_TABLE(int64_t, struct tui_zoom_thread);
	TACHO_LOCAL(tacho_text) share = { 0 };

	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		const int64_t id = (int64_t)entry->key.input << 32 | (uint32_t)entry->key.tid;

		if (entry->key.event != browser->event || !profile->inputs.items[id >> 32].stream)
			continue;

		struct tui_zoom_thread *thread = tacho_table_get(&threads, &id);
		if (!thread)
			return tacho_error_no_memory();
		thread->period += entry->period;
		thread->name = entry->key.thread_name;
	}
	if (!threads.count)
		return tui_refuse("there are no threads to choose from");
	qsort(threads.words.items, threads.count, sizeof(struct tui_zoom_thread),
	      by_falling_period);
	tui_popup_open(browser, "Zoom into a thread", take_thread);
	for (uint32_t i = 0; i < threads.count; i++) {
		const struct tui_zoom_thread *thread = tacho_table_at(&threads, i);
		struct tacho_text *text = tui_scratch(browser);

		share.length = 0;
		tacho_text_printf(&share, "%6.2f%%",
				  tacho_percent(thread->period,
						profile->events.items[browser->event].all.period));
		tacho_text_printf(text, "%7d  ", (int32_t)thread->id);
		tacho_text_name(text, tacho_strings_at(&profile->strings, thread->name));
		tui_popup_add(browser, tacho_text_string(&share), tacho_text_string(text),
			      thread->id);
	}
	return tacho_text_check(&share);
}

/* The keys that zoom into a thread or an image. */
#include "tui/browser.h"
#include "tui/state.h"

bool tui_is_shown(const struct tui_browser *browser, const struct tacho_entry *entry)
{
	return entry->key.event == browser->event &&
	       tacho_report_wants(browser->report,
				  &(struct tacho_zoom){ tacho_zoom_keeps, &browser->zoom }, entry);
}

static struct tacho_error *zoom_into(struct tui_browser *browser, enum tacho_zoom_task task,
				     int32_t id, uint16_t input, const char *comm)
{
	tacho_zoom_set_task(&browser->zoom, task, id, input, comm);
	return tui_browser_reload(browser);
}

struct tacho_error *tui_zoom_task(struct tui_browser *browser)
{
	const struct tacho_entry *entry = browser->view->subject(browser).entry;
	const enum tacho_zoom_task task = tacho_zoom_task_of_rows(browser->layout);

	if (browser->zoom.task)
		return zoom_into(browser, TACHO_ZOOM_ANY_TASK, 0, 0, "");
	if (!entry || !task)
		return tui_choose_thread(browser);
	return zoom_into(browser, task, task == TACHO_ZOOM_THREAD ? entry->key.tid : entry->key.pid,
			 entry->key.input,
			 tacho_strings_at(&browser->profile->strings,
					  task == TACHO_ZOOM_COMM ? entry->key.comm
								  : entry->key.thread_name));
}

struct tacho_error *tui_zoom_image(struct tui_browser *browser, bool kernel)
{
	const struct tacho_profile *profile = browser->profile;
	const uint32_t frame = browser->view->subject(browser).frame;
	struct tacho_zoom_state *zoom = &browser->zoom;
	const bool undo = kernel ? zoom->kernel : tacho_zoom_has_image(zoom);

	if (!undo && !kernel && frame == TACHO_NO_ID)
		return tui_refuse("select a row of one program or library to zoom into");
	tacho_zoom_set_image(
		zoom, kernel && !undo,
		undo || kernel
			? ""
			: profile->modules.items[tacho_profile_function(profile, frame)->module]
				  .name);
	return tui_browser_reload(browser);
}

struct tacho_error *tui_zoom_out(struct tui_browser *browser)
{
	struct tacho_zoom_state *zoom = &browser->zoom;

	if (browser->search.length) {
		browser->search.length = 0;
		return browser->view->search(browser);
	}
	if (tacho_zoom_has_image(zoom) && (zoom->image_is_last || !zoom->task))
		return tui_zoom_image(browser, false);
	return zoom->task ? tui_zoom_task(browser) : NULL;
}

/* The item's text is the tid and the name. */
static struct tacho_error *take_thread(struct tui_browser *browser, const struct tui_item *item)
{
	return zoom_into(browser, TACHO_ZOOM_THREAD, (int32_t)item->value,
			 (uint16_t)(item->value >> 32),
			 strstr(item->text + strspn(item->text, " "), "  ") + 2);
}

struct tacho_error *tui_choose_thread(struct tui_browser *browser)
{
	const struct tacho_profile *profile = browser->profile;
	TACHO_AUTOFREE tacho_zoom_threads threads = { 0 };
	TACHO_LOCAL(tacho_text) share = { 0 };

	if (!tacho_zoom_list_threads(profile, browser->event, &threads))
		return tacho_error_no_memory();
	if (!threads.count)
		return tui_refuse("there are no threads to choose from");
	tui_popup_open(browser, "Zoom into a thread", take_thread);
	tacho_vec_each(thread, &threads) {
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

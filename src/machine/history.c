#include "machine/history.h"

struct tacho_history *tacho_history_new(bool of_space)
{
	struct tacho_history *history = malloc(sizeof(*history));

	if (history)
		*history = (struct tacho_history){ .references = 1, .of_space = of_space };
	return history;
}

struct tacho_history *tacho_history_keep(struct tacho_history *history)
{
	history->references++;
	return history;
}

static void release_states(struct tacho_history *history, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (history->of_space)
			tacho_maps_release(history->states.items[i].maps);
		else
			tacho_history_release(history->states.items[i].space);
	}
}

void tacho_history_release(struct tacho_history *history)
{
	if (!history || --history->references)
		return;
	release_states(history, history->states.count);
	tacho_vec_fini(&history->states);
	tacho_process_release(history->process);
	free(history);
}

const struct tacho_state *tacho_history_latest(const struct tacho_history *history)
{
	return history && history->states.count ? tacho_vec_last(&history->states) : NULL;
}

bool tacho_history_add(struct tacho_history *history, struct tacho_state state)
{
	if (history->states.count)
		state.since = TACHO_MAX(state.since, tacho_vec_last(&history->states)->since);
	if (!tacho_vec_push(&history->states, state))
		return false;
	if (history->of_space)
		tacho_maps_keep(state.maps);
	else
		tacho_history_keep(state.space);
	return true;
}

static size_t count_begun(const struct tacho_history *history, tacho_moment moment)
{
	size_t low = 0, high = history->states.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (history->states.items[middle].since <= moment)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void tacho_history_prune(struct tacho_history *history, tacho_moment moment)
{
	size_t begun = count_begun(history, moment);

	if (begun < 2)
		return;
	release_states(history, begun - 1);
	history->states.count -= begun - 1;
	memmove(history->states.items, history->states.items + begun - 1,
		history->states.count * sizeof(struct tacho_state));
	history->states.items[0].since = 0;
}

const struct tacho_state *tacho_history_at(const struct tacho_history *history, tacho_moment moment,
					   struct tacho_view *view)
{
	if (!history)
		return NULL;

	size_t begun = count_begun(history, moment);
	if (begun < history->states.count)
		view->until = TACHO_MIN(view->until, history->states.items[begun].since);
	if (!begun)
		return NULL;
	view->since = TACHO_MAX(view->since, history->states.items[begun - 1].since);
	return &history->states.items[begun - 1];
}

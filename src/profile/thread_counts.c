#include "profile/thread_counts.h"

struct thread_count {
	struct thread_count_key {
		uint32_t thread, event;
	} key;
	uint64_t value;
};

void tacho_thread_counts_fini(struct tacho_thread_counts *counts)
{
	tacho_table_fini(&counts->threads);
	tacho_vec_fini(&counts->events);
	tacho_table_fini(&counts->values);
}

/* Each member of a group may report the whole group. */
static uint64_t own_value(const struct tacho_recording *recording, const struct tacho_read *read)
{
	for (size_t i = 0; i < read->read.count; i++)
		if (read->read.count == 1 ||
		    tacho_recording_event(recording, read->read.values[i].id) ==
			    read->record->event)
			return read->read.values[i].value;
	return 0;
}

/* A thread reports once for each CPU. */
struct tacho_error *tacho_thread_counts_add(struct tacho_thread_counts *counts, size_t input,
					    const struct tacho_recording *recording,
					    const struct tacho_read *read)
{
	const struct tacho_counted_thread wanted = { input, read->pid, read->tid };
	const char *name = read->record->event->name;
	uint32_t event = 0;

	if (!counts->threads.key_words) {
		counts->threads =
			TACHO_TABLE(struct tacho_counted_thread, struct tacho_counted_thread);
		counts->values = TACHO_TABLE(struct thread_count_key, struct thread_count);
	}
	while (event < counts->events.count && strcmp(counts->events.items[event], name) != 0)
		event++;

	const struct tacho_counted_thread *thread = tacho_table_get(&counts->threads, &wanted);
	if (!thread || (event == counts->events.count && !tacho_vec_push(&counts->events, name)))
		return tacho_error_no_memory();

	const struct thread_count_key key = { tacho_table_id(&counts->threads, thread), event };
	struct thread_count *count = tacho_table_get(&counts->values, &key);
	if (!count)
		return tacho_error_no_memory();
	count->value += own_value(recording, read);
	return NULL;
}

uint64_t tacho_thread_counts_value(const struct tacho_thread_counts *counts, uint32_t thread,
				   uint32_t event)
{
	const struct thread_count *count =
		tacho_table_find(&counts->values, &(struct thread_count_key){ thread, event });

	return count ? count->value : 0;
}

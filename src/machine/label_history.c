#include "machine/label_history.h"

struct label_version {
	uint64_t since_ns;
	uint32_t set;
};

struct labelled_process {
	int64_t pid;
	TACHO_VEC(struct label_version) versions;
};

void tacho_label_history_fini(struct tacho_label_history *history)
{
	for (uint32_t i = 0; i < history->by_pid.count; i++)
		tacho_vec_fini(&((struct labelled_process *)tacho_table_at(&history->by_pid, i))
					->versions);
	tacho_table_fini(&history->by_pid);
	tacho_strings_fini(&history->sets);
}

/* Each key once: the first label of `own` that has it, or else the recording's. */
static uint32_t merge(struct tacho_label_history *history, const char *own)
{
	const char *parts[] = { own, tacho_label_history_text(history, history->common) };
	TACHO_LOCAL(tacho_text) set = { 0 };
	TACHO_LOCAL(tacho_strings) keys = { 0 };
	struct tacho_label label;

	for (size_t i = 0; i < TACHO_COUNT(parts); i++) {
		while (tacho_labels_next(&parts[i], &label)) {
			const size_t known = keys.list.count;

			if (tacho_strings_add(&keys, label.key, strlen(label.key)) == known)
				tacho_labels_add(&set, label.key, label.value);
		}
	}
	if (!set.length && !set.failed)
		return 0;

	const uint32_t id =
		set.failed ? TACHO_NO_ID : tacho_strings_add(&history->sets, set.bytes, set.length);
	return id == TACHO_NO_ID ? id : id + 1;
}

bool tacho_label_history_add(struct tacho_label_history *history, struct tacho_labels_change change)
{
	const uint32_t set = merge(history, change.set);

	if (set == TACHO_NO_ID)
		return false;
	if (change.pid == TACHO_ALL_PROCESSES) {
		history->common = set;
		return true;
	}
	if (!history->by_pid.key_words)
		history->by_pid = TACHO_TABLE(int64_t, struct labelled_process);

	struct labelled_process *process =
		tacho_table_get(&history->by_pid, &(int64_t){ change.pid });
	return process &&
	       tacho_vec_push(&process->versions, (struct label_version){ change.since_ns, set });
}

static size_t count_begun(const struct labelled_process *process, uint64_t time_ns)
{
	size_t low = 0, high = process->versions.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (process->versions.items[middle].since_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t tacho_label_history_find(const struct tacho_label_history *history, int32_t pid,
				  uint64_t time_ns)
{
	const struct labelled_process *process =
		tacho_table_find(&history->by_pid, &(int64_t){ pid });
	const size_t begun = process ? count_begun(process, time_ns) : 0;

	return begun ? process->versions.items[begun - 1].set : history->common;
}

void tacho_label_history_prune(struct tacho_label_history *history, uint64_t time_ns,
			       const struct tacho_table *living)
{
	struct tacho_table kept = TACHO_TABLE(int64_t, struct labelled_process);

	for (uint32_t i = 0; i < history->by_pid.count; i++) {
		struct labelled_process *process = tacho_table_at(&history->by_pid, i);
		const size_t begun = count_begun(process, time_ns);
		struct labelled_process *copy =
			begun < process->versions.count || tacho_table_find(living, &process->pid)
				? tacho_table_get(&kept, process)
				: NULL;

		if (copy && begun > 1) {
			process->versions.count -= begun - 1;
			memmove(process->versions.items, process->versions.items + begun - 1,
				process->versions.count * sizeof(struct label_version));
		}
		if (copy)
			*copy = *process;
		else
			tacho_vec_fini(&process->versions);
	}
	tacho_table_fini(&history->by_pid);
	history->by_pid = kept;
}

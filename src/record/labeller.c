#include "record/labeller.h"

#include "base/clock.h"
#include "kernel/proc.h"
#include "kernel/process_labels.h"

/* A process takes its title and its control group soon after it starts, and seldom later. */
#define FIRST_WAIT_NS (10 * TACHO_NS_PER_MS)
#define LONGEST_WAIT_NS (10 * TACHO_NS_PER_S)

void tacho_labeller_fini(struct tacho_labeller *labeller)
{
	tacho_strings_fini(&labeller->placements);
	tacho_text_fini(&labeller->read);
	tacho_text_fini(&labeller->set);
}

/* One that has exited keeps what it had, or inherited. */
static struct tacho_error *place(struct tacho_labeller *labeller, struct tacho_process *process,
				 int32_t pid, uint64_t time_ns, bool *out_is_alive)
{
	process->labels.placed_ns = time_ns | 1;
	labeller->read.length = labeller->set.length = 0;
	*out_is_alive = tacho_proc_cgroups(pid, &labeller->read);
	if (!*out_is_alive)
		return NULL;
	tacho_labels_of_cgroups(tacho_text_string(&labeller->read), &labeller->set);
	process->labels.placement_plus_1 =
		tacho_strings_add(&labeller->placements, tacho_text_string(&labeller->set),
				  labeller->set.length) +
		1;
	return process->labels.placement_plus_1 ? tacho_text_check(&labeller->set)
						: tacho_error_no_memory();
}

struct tacho_error *tacho_labeller_see_parent(struct tacho_labeller *labeller,
					      struct tacho_machines *machines,
					      const struct tacho_task *fork)
{
	struct tacho_process *parent = tacho_machines_process(machines, fork->parent_pid);
	const uint64_t time_ns = fork->record->time_ns;
	bool is_alive;

	if (!parent || !time_ns || fork->pid != fork->tid ||
	    (parent->labels.placed_ns && time_ns < parent->labels.placed_ns + LONGEST_WAIT_NS))
		return NULL;
	return place(labeller, parent, fork->parent_pid, time_ns, &is_alive);
}

struct tacho_error *tacho_labeller_see(struct tacho_labeller *labeller,
				       struct tacho_machines *machines,
				       const struct tacho_record *record, uint64_t event_id,
				       struct tacho_text *out)
{
	struct tacho_process *process =
		record->pid > 0 ? tacho_machines_process(machines, record->pid) : NULL;
	const uint64_t time_ns = record->time_ns;
	char argument[256];
	bool is_alive;

	if (!process || time_ns < process->labels.due_ns)
		return NULL;

	const bool is_first = !process->labels.due_ns;
	const uint64_t age_ns = time_ns - TACHO_MIN(process->start_ns, time_ns);
	process->labels.due_ns =
		time_ns + TACHO_MIN(TACHO_MAX(2 * age_ns, FIRST_WAIT_NS), LONGEST_WAIT_NS);
	TACHO_TRY(place(labeller, process, record->pid, time_ns, &is_alive));
	is_alive = is_alive && tacho_proc_first_argument(record->pid, argument, sizeof(argument));
	if (!is_alive && !is_first)
		return NULL;

	struct tacho_text *set = &labeller->set;
	set->length = 0;
	if (process->labels.placement_plus_1)
		tacho_text_add(set, tacho_strings_at(&labeller->placements,
						     process->labels.placement_plus_1 - 1));
	if (is_alive)
		tacho_labels_of_title(argument, set);
	TACHO_TRY(tacho_text_check(set));

	/* An earlier owner of the pid may have had the same in an earlier file. */
	struct tacho_label_history *history = tacho_machines_labels(machines);
	const struct tacho_labels_change change = { record->pid, time_ns, tacho_text_string(set) };
	const char *known = tacho_label_history_text(
		history, tacho_label_history_at(history, record->pid, UINT64_MAX));
	if (strcmp(known, change.set) == 0 && !(is_first && *known))
		return NULL;
	tacho_encode_labels(out, event_id, change);
	return tacho_label_history_add(history, change) ? NULL : tacho_error_no_memory();
}

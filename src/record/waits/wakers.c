#include "record/waits/wakers.h"

#include "format/encode.h"
#include "kernel/proc.h"

struct tid_pair {
	int64_t kernel_tid;
	int32_t tid;
};

void tacho_wakers_init(struct tacho_wakers *wakers, const struct tacho_wakeup_format *format)
{
	uint64_t device, inode;

	*wakers = (struct tacho_wakers){
		.format = *format,
		.translates = format->id && tacho_proc_pid_namespace(0, &device, &inode) &&
			      inode != TACHO_FIRST_PID_NAMESPACE,
		.tids = TACHO_TABLE(int64_t, struct tid_pair),
		.senders = TACHO_TABLE(uint64_t, uint64_t),
		.outsiders = TACHO_TABLE(int64_t, int64_t),
	};
}

void tacho_wakers_fini(struct tacho_wakers *wakers)
{
	tacho_table_fini(&wakers->tids);
	tacho_table_fini(&wakers->senders);
	tacho_table_fini(&wakers->outsiders);
}

void tacho_wakers_learn_tid(struct tacho_wakers *wakers, int32_t kernel_tid, int32_t tid)
{
	struct tid_pair *pair = wakers->translates && tid > 0
					? tacho_table_get(&wakers->tids, &(int64_t){ kernel_tid })
					: NULL;

	if (pair)
		pair->tid = tid;
}

bool tacho_wakers_read(struct tacho_wakers *wakers, const struct tacho_sample *sample,
		       struct tacho_wakeup *out)
{
	if (!tacho_wakeup_of(&wakers->format, sample, out))
		return false;
	if (!wakers->translates)
		return true;
	tacho_wakers_learn_tid(wakers, out->running_tid, sample->record->tid);

	const struct tid_pair *pair = tacho_table_find(&wakers->tids, &(int64_t){ out->woken_tid });
	if (pair)
		out->woken_tid = pair->tid;
	return pair;
}

/* The function that ran the soft interrupt is just below the one that enabled it again. */
static bool is_transmission(const struct tacho_view *view, const struct tacho_sample *sample)
{
	bool enables = false;

	for (size_t i = 0; i < sample->callchain_depth; i++) {
		const struct tacho_map *map = tacho_maps_find(view->kernel, sample->callchain[i]);
		const struct tacho_symbol *symbol =
			map ? tacho_image_symbol(map->image, sample->callchain[i] - map->bias)
			    : NULL;
		const char *name = symbol ? symbol->linker_name : "";

		if (enables)
			return strstr(name, "dev_queue_xmit") || strstr(name, "ip_finish_output") ||
			       strstr(name, "ip6_finish_output");
		enables = strstr(name, "local_bh_enable");
	}
	return false;
}

bool tacho_wakers_is_sending(struct tacho_wakers *wakers, const struct tacho_view *view,
			     const struct tacho_sample *sample)
{
	uint64_t user_ip = 0;

	for (size_t i = 1; i < sample->callchain_depth && !user_ip; i++)
		if (sample->callchain[i - 1] == (uint64_t)PERF_CONTEXT_USER)
			user_ip = sample->callchain[i];
	if (!sample->callchain_depth || sample->callchain[0] != (uint64_t)PERF_CONTEXT_KERNEL)
		return user_ip && tacho_table_find(&wakers->senders, &user_ip);
	if (!is_transmission(view, sample))
		return false;
	tacho_table_get(&wakers->senders, &user_ip);
	return true;
}

void tacho_wakers_name_outsider(struct tacho_wakers *wakers, const struct tacho_record *stamp,
				struct tacho_text *out)
{
	const uint32_t named = wakers->outsiders.count;
	struct tacho_thread_status status;

	tacho_table_get(&wakers->outsiders, &(int64_t){ stamp->tid });
	if (wakers->outsiders.count > named &&
	    tacho_proc_thread_status(stamp->pid, stamp->tid, &status))
		tacho_encode_comm(out, &(struct tacho_comm){ stamp, stamp->pid, stamp->tid,
							     status.name, false });
}

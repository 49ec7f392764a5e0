#include "stream/dispatch.h"

static_assert(offsetof(struct tacho_tool, worker_merge) + sizeof(void (*)(void)) ==
		      sizeof(struct tacho_tool),
	      "deliver the new callback here, and have wants_side_band in run.c look at it");

#define DELIVER(type, callback, argument)                                                          \
	case type:                                                                                 \
		if (tool->callback)                                                                \
			return tool->callback(resolver->state, argument, machine);                 \
		break

struct tacho_error *tacho_dispatch(const struct tacho_tool *tool, struct tacho_resolver *resolver)
{
	const struct tacho_record *record = &resolver->decoder->record;
	const union tacho_decoded *as = &resolver->decoder->as;
	const bool is_mmap = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
	const struct tacho_machine *machine =
		tacho_machines_find(resolver->stream->machines, record->misc,
				    is_mmap				    ? as->mmap.pid
				    : record->type == TACHO_RECORD_BUILD_ID ? as->build_id.pid
									    : record->pid);

	switch (record->type) {
		DELIVER(PERF_RECORD_MMAP, mmap, &as->mmap);
		DELIVER(PERF_RECORD_MMAP2, mmap2, &as->mmap);
		DELIVER(PERF_RECORD_COMM, comm, &as->comm);
		DELIVER(PERF_RECORD_FORK, fork, &as->task);
		DELIVER(PERF_RECORD_EXIT, exit, &as->task);
		DELIVER(PERF_RECORD_LOST, lost, &as->lost);
		DELIVER(PERF_RECORD_LOST_SAMPLES, lost_samples, &as->lost);
		DELIVER(PERF_RECORD_AUX, aux, &as->aux);
		DELIVER(PERF_RECORD_ITRACE_START, itrace_start, &as->itrace_start);
	case PERF_RECORD_SWITCH:
		DELIVER(PERF_RECORD_SWITCH_CPU_WIDE, context_switch, &as->context_switch);
		DELIVER(PERF_RECORD_THROTTLE, throttle, &as->throttle);
		DELIVER(PERF_RECORD_UNTHROTTLE, unthrottle, &as->throttle);
		DELIVER(PERF_RECORD_NAMESPACES, namespaces, &as->namespaces);
		DELIVER(PERF_RECORD_CGROUP, cgroup, &as->cgroup);
		DELIVER(PERF_RECORD_KSYMBOL, ksymbol, &as->ksymbol);
		DELIVER(TACHO_RECORD_ATTR, attr, &as->attr);
		DELIVER(TACHO_RECORD_EVENT_UPDATE, event_update, &as->event_update);
		DELIVER(TACHO_RECORD_TRACING_DATA, tracing_data, &as->tracing_data);
		DELIVER(TACHO_RECORD_FINISHED_ROUND, finished_round, record);
		DELIVER(TACHO_RECORD_BUILD_ID, build_id, &as->build_id);
		DELIVER(TACHO_RECORD_ID_INDEX, id_index, &as->id_index);
		DELIVER(TACHO_RECORD_AUXTRACE_INFO, auxtrace_info, &as->auxtrace_info);
		DELIVER(TACHO_RECORD_AUXTRACE, auxtrace, &as->auxtrace);
		DELIVER(TACHO_RECORD_AUXTRACE_ERROR, auxtrace_error, &as->auxtrace_error);
		DELIVER(TACHO_RECORD_TIME_CONV, time_conv, &as->time_conv);
		DELIVER(TACHO_RECORD_THREAD_MAP, thread_map, &as->thread_map);
		DELIVER(TACHO_RECORD_CPU_MAP, cpu_map, &as->cpu_map);
		DELIVER(TACHO_RECORD_STAT_CONFIG, stat_config, &as->stat_config);
		DELIVER(TACHO_RECORD_STAT, stat, &as->stat);
		DELIVER(TACHO_RECORD_STAT_ROUND, stat_round, &as->stat_round);
	case PERF_RECORD_READ:
		if (tool->read && record->event)
			return tool->read(resolver->state, &as->read, record->event, machine);
		break;
	default:
		break;
	}
	return tool->other ? tool->other(resolver->state, record, machine) : NULL;
}

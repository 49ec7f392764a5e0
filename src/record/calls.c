/*
 * A native call is known by its process and its stack pointer, which holds for threads and for
 * coroutines alike. Go moves its stacks, so there a call is known by its goroutine, and by the low
 * bits of its stack pointer: stacks end at multiples of the smallest one's size.
 */
#include "record/calls.h"

#define SMALLEST_GO_STACK 2048
#define FRAMES_WORTH_A_SWEEP 4096

struct open_call {
	uint64_t start_ns, sp, ip, return_address;
	int32_t tid;
	bool jumping;  /* to an entry, which is therefore no new call */
	bool panicked; /* since it began, so it may have been unwound */
};

struct call_frame {
	struct call_frame_key {
		const struct tacho_recorded_event *event;
		uint64_t place; /* the stack pointer, or the goroutine */
		int32_t pid;
		uint32_t is_go;
	} key;
	TACHO_VEC(struct open_call) calls; /* the outermost first; only Go has several */
};

/* When, where and into what a call ends. */
struct call_ending {
	struct tacho_call_timer *timer;
	const struct tacho_record *record;
	struct tacho_text *out;
};

static struct call_frame *frame_at(const struct tacho_table *frames, uint32_t index)
{
	return tacho_table_at(frames, index);
}

void tacho_call_timer_init(struct tacho_call_timer *timer, struct tacho_file_totals *totals)
{
	*timer = (struct tacho_call_timer){
		.frames = TACHO_TABLE(struct call_frame_key, struct call_frame), .totals = totals
	};
}

void tacho_call_timer_fini(struct tacho_call_timer *timer)
{
	for (uint32_t i = 0; i < timer->frames.count; i++)
		tacho_vec_fini(&frame_at(&timer->frames, i)->calls);
	tacho_table_fini(&timer->frames);
}

static void show(const struct tacho_call_timer *timer, const struct call_frame *frame,
		 const struct open_call *call, uint64_t end_ns, bool has_ended)
{
	tacho_triggers_add_call(timer->triggers, strchr(frame->key.event->name, ':') + 1,
				call->start_ns, end_ns, has_ended);
}

void tacho_call_timer_show_open(const struct tacho_call_timer *timer, uint64_t now_ns)
{
	for (uint32_t i = 0; timer->triggers && timer->open && i < timer->frames.count; i++)
		tacho_vec_each(call, &frame_at(&timer->frames, i)->calls)
			show(timer, frame_at(&timer->frames, i), call, now_ns, false);
}

/* Returns the sample's time. `end` has no thread unless the call ended on one. */
static uint64_t encode(const struct call_frame *frame, const struct open_call *open,
		       enum tacho_call_outcome outcome, const struct tacho_record *end,
		       struct tacho_text *out)
{
	const struct tacho_call call = { outcome, open->tid, frame->key.is_go };
	const bool is_timed = tacho_call_is_timed(&call);
	const uint64_t chain[] = { PERF_CONTEXT_USER, open->ip, open->return_address };
	struct tacho_record record =
		tacho_schema_stamp(frame->key.event, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);

	record.time_ns = TACHO_MAX(end->time_ns, open->start_ns);
	record.pid = frame->key.pid;
	record.tid = is_timed && end->tid ? end->tid : open->tid;
	record.cpu = TACHO_MAX(end->cpu, 0);
	tacho_encode_sample(out, record.event,
			    &(struct tacho_sample){
				    .record = &record,
				    .ip = open->ip,
				    .period = is_timed ? record.time_ns - open->start_ns : 0,
				    .callchain = chain,
				    .callchain_depth = TACHO_COUNT(chain) - !open->return_address,
				    .raw = { &call, sizeof(call) } });
	return record.time_ns;
}

void tacho_call_timer_add_running(const struct tacho_call_timer *timer, uint64_t now_ns,
				  struct tacho_file_totals *totals, struct tacho_text *out)
{
	const struct tacho_record now = { .time_ns = now_ns };

	for (uint32_t i = 0; timer->open && i < timer->frames.count; i++) {
		const struct call_frame *frame = frame_at(&timer->frames, i);

		tacho_vec_each(call, &frame->calls)
			tacho_file_totals_add(totals,
					      encode(frame, call, TACHO_CALL_RUNNING, &now, out));
	}
}

static void end_innermost(const struct call_ending *ending, struct call_frame *frame,
			  enum tacho_call_outcome outcome)
{
	const struct open_call *open = &frame->calls.items[--frame->calls.count];
	const uint64_t end_ns = encode(frame, open, outcome, ending->record, ending->out);

	tacho_file_totals_add(ending->timer->totals, end_ns);
	if (outcome <= TACHO_CALL_TAIL_CALL && ending->timer->triggers)
		show(ending->timer, frame, open, end_ns, true);
	ending->timer->open--;
}

/* The calls that began within it can no longer return. */
static void end_call(const struct call_ending *ending, struct call_frame *frame,
		     const struct open_call *call, enum tacho_call_outcome outcome)
{
	while (tacho_vec_last(&frame->calls) != call)
		end_innermost(ending, frame, TACHO_CALL_NO_RETURN);
	end_innermost(ending, frame, outcome);
}

/*
 * The call that has this stack pointer, or had it before its stack moved. That is the innermost
 * that fits, unless a panic may have unwound it: then only the whole address tells, or nothing.
 */
static struct open_call *find_call(struct call_frame *frame, uint64_t sp)
{
	struct open_call *innermost = NULL;
	size_t fitting = 0;

	for (size_t i = frame ? frame->calls.count : 0; i--;) {
		struct open_call *call = &frame->calls.items[i];

		if ((call->sp - sp) % SMALLEST_GO_STACK)
			continue;
		if (call->sp == sp || (!innermost && !call->panicked))
			return call;
		innermost = innermost ? innermost : call;
		fitting++;
	}
	return fitting == 1 ? innermost : NULL;
}

static struct tacho_error *sweep(struct tacho_call_timer *timer)
{
	TACHO_LOCAL(tacho_call_timer) old = *timer;

	timer->frames = TACHO_TABLE(struct call_frame_key, struct call_frame);
	for (uint32_t i = 0; i < old.frames.count; i++) {
		struct call_frame *frame = frame_at(&old.frames, i), *moved;

		if (!frame->calls.count)
			continue;
		moved = tacho_table_get(&timer->frames, &frame->key);
		if (!moved)
			return tacho_error_no_memory();
		*moved = *frame;
		memset(&frame->calls, 0, sizeof(frame->calls));
	}
	return NULL;
}

static struct call_frame_key key_of(const struct tacho_route *route,
				    const struct tacho_probe_hit *hit, uint64_t place)
{
	return (struct call_frame_key){ route->calls, place, hit->record->pid,
					route->function->placement.is_go };
}

static void take_caller(const struct call_ending *ending, const struct tacho_route *route,
			const struct tacho_probe_hit *hit)
{
	const struct call_frame_key key = key_of(route, hit, hit->callee_sp);
	struct call_frame *frame = tacho_table_find(&ending->timer->frames, &key);
	const struct open_call *call = find_call(frame, hit->callee_sp);

	if (call)
		end_call(ending, frame, call,
			 route->probe->roles & TACHO_PROBE_RETURNED &&
					 call->return_address == hit->ip
				 ? TACHO_CALL_RETURNED
				 : TACHO_CALL_NO_RETURN);
}

/* An entry continues a call that jumped to it. Any other call that was at its place has gone. */
static struct tacho_error *take_entry(const struct call_ending *ending, struct call_frame *frame,
				      unsigned roles, struct open_call entered)
{
	struct open_call *call = find_call(frame, entered.sp);

	if (call && call->jumping) {
		call->jumping = false;
		call->sp = entered.sp;
		return NULL;
	}
	if (call && call->sp == entered.sp)
		end_call(ending, frame, call, TACHO_CALL_NO_RETURN);
	if (!(roles & TACHO_PROBE_ENTRY))
		return NULL;
	if (!tacho_vec_push(&frame->calls, entered))
		return tacho_error_no_memory();
	ending->timer->open++;
	return NULL;
}

static bool returns_to_probe(const struct tacho_placement *placement, const struct open_call *call)
{
	tacho_vec_each(probe, &placement->probes)
		if (probe->roles & TACHO_PROBE_RETURNED &&
		    call->ip + (uint64_t)probe->from_entry == call->return_address)
			return true;
	return false;
}

static void take_exit(const struct call_ending *ending, const struct tacho_route *route,
		      struct call_frame *frame, uint64_t sp)
{
	const unsigned roles = route->probe->roles;
	struct open_call *call = find_call(frame, sp);

	if (!call)
		return;
	call->jumping = roles & TACHO_PROBE_JUMP;
	if (roles & TACHO_PROBE_RETURN)
		end_call(ending, frame, call, TACHO_CALL_RETURNED);
	else if (roles & TACHO_PROBE_ESCAPE && !returns_to_probe(&route->function->placement, call))
		end_call(ending, frame, call, TACHO_CALL_TAIL_CALL);
}

struct tacho_error *tacho_call_timer_hit(struct tacho_call_timer *timer,
					 const struct tacho_route *route,
					 const struct tacho_probe_hit *hit, struct tacho_text *out)
{
	const struct call_ending ending = { timer, hit->record, out };
	const unsigned roles = route->probe->roles;

	if (timer->frames.count > FRAMES_WORTH_A_SWEEP + 2 * timer->open)
		TACHO_TRY(sweep(timer));
	if (roles & (TACHO_PROBE_RETURNED | TACHO_PROBE_BYPASS))
		take_caller(&ending, route, hit);

	const struct call_frame_key key =
		key_of(route, hit, route->function->placement.is_go ? hit->goroutine : hit->sp);
	struct call_frame *frame = tacho_table_get(&timer->frames, &key);
	if (!frame)
		return tacho_error_no_memory();
	if (roles & TACHO_PROBE_PANIC)
		tacho_vec_each(call, &frame->calls)
			call->panicked = true;
	if (roles & (TACHO_PROBE_ENTRY | TACHO_PROBE_TAIL_ENTRY))
		TACHO_TRY(take_entry(&ending, frame, roles,
				     (struct open_call){ .start_ns = hit->record->time_ns,
							 .sp = hit->sp,
							 .ip = hit->ip,
							 .return_address = hit->return_address,
							 .tid = hit->record->tid }));
	if (roles >= TACHO_PROBE_NOT_TAKEN)
		take_exit(&ending, route, frame, hit->sp);
	return NULL;
}

void tacho_call_timer_exit(struct tacho_call_timer *timer, const struct tacho_task *task,
			   struct tacho_text *out)
{
	const struct call_ending ending = { timer, task->record, out };

	for (uint32_t i = 0; timer->open && i < timer->frames.count; i++) {
		struct call_frame *frame = frame_at(&timer->frames, i);

		if (frame->calls.count && frame->key.pid == task->pid &&
		    task->tid == (frame->key.is_go ? task->pid : frame->calls.items->tid))
			end_call(&ending, frame, frame->calls.items, TACHO_CALL_NO_RETURN);
	}
}

void tacho_call_timer_end_all(struct tacho_call_timer *timer, enum tacho_call_outcome outcome,
			      uint64_t now_ns, struct tacho_text *out)
{
	const struct tacho_record record = { .time_ns = now_ns };
	const struct call_ending ending = { timer, &record, out };

	for (uint32_t i = 0; timer->open && i < timer->frames.count; i++)
		while (frame_at(&timer->frames, i)->calls.count)
			end_innermost(&ending, frame_at(&timer->frames, i), outcome);
}

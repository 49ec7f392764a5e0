#include "record/rewriter.h"

#include <sys/utsname.h>

#include <sys/mman.h>

#include "base/clock.h"
#include "record/blocked_stack.h"
#include "record/calls.h"
#include "record/deferred.h"
#include "record/duplicates.h"
#include "record/far_stacks.h"
#include "record/labeller.h"
#include "record/moved_text.h"
#include "record/probe_traps.h"
#include "record/synthesize_state.h"
#include "record/wall.h"
#include "stack/chain.h"

/* What fits in a record, beside the other fields of most samples. */
#define MAX_FRAMES 7680
/* Without BPF: how old a sleep must be to be looked at, and how long one round of looks may take.
 */
#define SLEEP_WORTH_A_LOOK_NS TACHO_NS_PER_MS
#define LOOKING_NS (2 * TACHO_NS_PER_MS)

struct tacho_rewriter {
	const struct tacho_schema *schema;
	struct tacho_cache_writer_opts keeping;
	struct tacho_decoder *decoder;
	struct tacho_images *images;
	struct tacho_machines *machines;
	struct tacho_cache_writer *cache_writer;
	struct tacho_chain_builder chains;
	struct tacho_far_stacks far;
	struct tacho_runtimes runtimes;
	struct tacho_wall_clock wall;
	struct tacho_call_timer calls;
	struct tacho_probe_traps traps;
	struct tacho_blocked blocked;
	uint32_t next_look;
	struct tacho_duplicates duplicates;
	struct tacho_deferred_samples deferred;
	bool defers;
	struct tacho_moved_text moved_text;
	struct tacho_labeller labeller;
	struct tacho_rate_control *rate;
	clockid_t clock;
	struct tacho_file_totals totals;
	uint64_t position, newest_ns;
	tacho_moment kept_from;
	bool awaits_exec;
};

void tacho_rewriter_free(struct tacho_rewriter *rewriter)
{
	if (!rewriter)
		return;
	tacho_cache_writer_free(rewriter->cache_writer);
	tacho_moved_text_fini(&rewriter->moved_text);
	tacho_deferred_samples_fini(&rewriter->deferred);
	tacho_labeller_fini(&rewriter->labeller);
	tacho_duplicates_fini(&rewriter->duplicates);
	tacho_blocked_fini(&rewriter->blocked);
	tacho_wall_clock_fini(&rewriter->wall);
	tacho_call_timer_fini(&rewriter->calls);
	tacho_probe_traps_fini(&rewriter->traps);
	tacho_runtimes_fini(&rewriter->runtimes);
	tacho_far_stacks_fini(&rewriter->far);
	tacho_chain_builder_fini(&rewriter->chains);
	tacho_machines_free(rewriter->machines);
	tacho_images_free(rewriter->images);
	free(rewriter->decoder);
	free(rewriter);
}

struct tacho_error *tacho_rewriter_new(struct tacho_schema *schema,
				       const struct tacho_sampling *sampling,
				       const struct tacho_cache_writer_opts *keeping,
				       struct tacho_diagnostics *diagnostics,
				       struct tacho_rewriter **out)
{
	TACHO_SCOPED(tacho_rewriter) rewriter = malloc(sizeof(*rewriter));
	const struct perf_event_attr *attr = &schema->tracking->attr;

	if (!rewriter)
		return tacho_error_no_memory();
	*rewriter = (struct tacho_rewriter){
		.schema = schema,
		.keeping = *keeping,
		.defers = sampling->stacks.deferred,
		.kept_from = TACHO_END_OF_TIME,
		.decoder = tacho_decoder_new(&schema->live),
		.images =
			tacho_images_new(&(struct tacho_images_opts){ .diagnostics = diagnostics }),
		.clock = attr->use_clockid ? attr->clockid : CLOCK_MONOTONIC,
	};
	tacho_call_timer_init(&rewriter->calls, &rewriter->totals);
	tacho_runtimes_init(&rewriter->runtimes, rewriter->clock, diagnostics);
	tacho_wall_clock_init(&rewriter->wall, schema, &rewriter->totals, &rewriter->runtimes);
	if (tacho_sampling_reads_runtimes(sampling))
		rewriter->chains =
			(struct tacho_chain_builder){ .unwind = tacho_runtimes_unwind,
						      .unwind_context = &rewriter->runtimes };
	rewriter->blocked.runtimes = rewriter->chains.unwind_context;
	rewriter->chains.is_live = true;
	rewriter->machines = tacho_machines_new(rewriter->images);
	rewriter->cache_writer =
		tacho_cache_writer_new(keeping, rewriter->images, &schema->stored, diagnostics);
	if (!rewriter->decoder || !rewriter->images || !rewriter->cache_writer ||
	    !rewriter->machines)
		return tacho_error_no_memory();
	tacho_images_set_live(rewriter->images, rewriter->clock);
	*out = TACHO_STEAL(rewriter);
	return NULL;
}

static void hurry(struct tacho_rewriter *rewriter)
{
	rewriter->runtimes.hurried_ns = rewriter->runtimes.seen_ns = tacho_clock_ns();
}

void tacho_rewriter_await_exec(struct tacho_rewriter *rewriter, const char *program)
{
	rewriter->awaits_exec = true;
	if (!rewriter->chains.unwind)
		return;
	tacho_runtime_processes_expect(&rewriter->runtimes.processes, basename(program));
	hurry(rewriter); /* any command may be a script */
}

static struct tacho_error *identify(struct tacho_rewriter *rewriter, struct tacho_map *out)
{
	TACHO_TRY(tacho_cache_writer_identify(rewriter->cache_writer, &rewriter->decoder->as.mmap,
					      out));
	if (rewriter->chains.unwind &&
	    tacho_runtime_processes_expect(&rewriter->runtimes.processes, out->image->name))
		hurry(rewriter);
	return NULL;
}

struct tacho_error *tacho_rewriter_preview(void *context, const void *record)
{
	struct tacho_rewriter *rewriter = context;
	struct tacho_map map;

	if (tacho_decode(rewriter->decoder, record, 0) != TACHO_DECODED)
		return NULL;
	return identify(rewriter, &map);
}

uint64_t tacho_rewriter_runtime_seen_ns(const struct tacho_rewriter *rewriter)
{
	return rewriter->runtimes.seen_ns;
}

void tacho_rewriter_set_python(struct tacho_rewriter *rewriter,
			       struct tacho_python_capture *capture, struct tacho_python_bpf *bpf)
{
	rewriter->far.has_jit_reader = &rewriter->runtimes.has_jit_reader;
	rewriter->far.stub = rewriter->clock == CLOCK_MONOTONIC ? bpf : NULL;
	rewriter->runtimes.processes.python = capture;
}

void tacho_rewriter_set_waits(struct tacho_rewriter *rewriter, struct tacho_waits_bpf *bpf)
{
	struct utsname host;

	rewriter->wall.known_stacks.bpf = bpf;
	if (bpf && uname(&host) == 0)
		rewriter->wall.known_stacks.cpu = tacho_arch_find(host.machine);
}

void tacho_rewriter_set_rate_control(struct tacho_rewriter *rewriter,
				     struct tacho_rate_control *rate)
{
	rewriter->rate = rate;
}

void tacho_rewriter_be_frugal(struct tacho_rewriter *rewriter)
{
	rewriter->runtimes.trusts_bpf = true;
	tacho_images_be_frugal(rewriter->images);
}

void tacho_rewriter_set_triggers(struct tacho_rewriter *rewriter, struct tacho_triggers *triggers)
{
	rewriter->calls.triggers = triggers;
}

uint64_t tacho_rewriter_wakeups(const struct tacho_rewriter *rewriter)
{
	return rewriter->wall.wakers.count;
}

uint64_t tacho_rewriter_runtime_hurried_ns(const struct tacho_rewriter *rewriter)
{
	return rewriter->runtimes.hurried_ns;
}

size_t tacho_rewriter_images(const struct tacho_rewriter *rewriter)
{
	return tacho_images_count(rewriter->images);
}

static struct tacho_record as_stored(const struct tacho_record *record,
				     const struct tacho_route *route)
{
	struct tacho_record stored = *record;

	stored.event = route->stored;
	stored.id = route->stored_id;
	return stored;
}

static struct tacho_error *apply(struct tacho_rewriter *rewriter)
{
	return tacho_machines_apply(rewriter->machines, rewriter->decoder,
				    tacho_moment_at(rewriter->newest_ns, ++rewriter->position));
}

static struct tacho_view view_of(const struct tacho_rewriter *rewriter, int32_t pid, int32_t tid)
{
	struct tacho_view view;

	tacho_machine_view(tacho_machines_find(rewriter->machines, PERF_RECORD_MISC_USER, pid), pid,
			   tid, TACHO_END_OF_TIME - 1, &view);
	return view;
}

static struct tacho_error *label(struct tacho_rewriter *rewriter, const struct tacho_record *record,
				 struct tacho_text *out)
{
	return tacho_labeller_see(&rewriter->labeller, rewriter->machines, record,
				  rewriter->schema->synthetic.stored->ids.items[0], out);
}

static struct tacho_error *suspect_moved_text(struct tacho_rewriter *rewriter,
					      const struct tacho_map *map)
{
	const struct tacho_mmap *mmap = &rewriter->decoder->as.mmap;

	if (map->image->spec.kind != TACHO_IMAGE_JIT &&
	    !(mmap->prot & PROT_EXEC && tacho_path_is_deleted(mmap->path)))
		return NULL;

	const struct tacho_view view = view_of(rewriter, mmap->pid, mmap->tid);

	return tacho_moved_text_suspect(&rewriter->moved_text, mmap, &view)
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *take_mapping(struct tacho_rewriter *rewriter,
					const struct tacho_route *route, struct tacho_text *out)
{
	const struct tacho_record record = as_stored(&rewriter->decoder->record, route);
	struct tacho_mmap mmap = rewriter->decoder->as.mmap;
	struct tacho_map map;

	TACHO_TRY(identify(rewriter, &map));
	if (rewriter->decoder->record.bytes) /* one that is restored here has none */
		TACHO_TRY(suspect_moved_text(rewriter, &map));
	TACHO_TRY(apply(rewriter));
	if (!rewriter->keeping.no_table || map.image->spec.kind == TACHO_IMAGE_JIT)
		mmap = rewriter->decoder->as.mmap;

	struct tacho_life *life = tacho_machines_life(rewriter->machines, mmap.pid);
	TACHO_TRY(tacho_cache_writer_follow(rewriter->cache_writer, life));
	if (life && map.image->spec.kind == TACHO_IMAGE_JIT) {
		struct tacho_image_spec spec = map.image->spec;

		spec.life = life;
		tacho_life_stamp(life, &mmap);
		if (!(map.image = tacho_images_get(rewriter->images, &spec)))
			return tacho_error_no_memory();
	}
	mmap.record = &record;
	tacho_encode_mmap(out, &mmap);
	return rewriter->keeping.unsampled
		       ? tacho_cache_writer_add(rewriter->cache_writer, map.image)
		       : NULL;
}

/* Map a file again wherever anonymous memory has proved to be a copy of it. */
static struct tacho_error *restore_moved_text(struct tacho_rewriter *rewriter,
					      struct tacho_text *out)
{
	struct tacho_decoder *decoder = rewriter->decoder;
	struct tacho_mmap *mmap = &decoder->as.mmap;

	while (tacho_moved_text_next(&rewriter->moved_text, rewriter->newest_ns, mmap)) {
		decoder->record = (struct tacho_record){ .type = PERF_RECORD_MMAP2,
							 .misc = PERF_RECORD_MISC_USER,
							 .time_ns = rewriter->newest_ns,
							 .pid = mmap->pid,
							 .tid = mmap->tid };
		mmap->record = &decoder->record;
		TACHO_TRY(take_mapping(rewriter, &rewriter->schema->synthetic, out));
	}
	return NULL;
}

/* `last` is the mapping of the address before, which is mostly this one's too. */
static struct tacho_error *keep_address(struct tacho_rewriter *rewriter,
					const struct tacho_view *view, uint64_t address,
					const struct tacho_map **last)
{
	if ((*last && address - (*last)->start < (*last)->end - (*last)->start) ||
	    address >= (uint64_t)PERF_CONTEXT_MAX)
		return NULL;
	*last = tacho_maps_find((int64_t)address < 0 ? view->kernel : view->user, address);
	return *last ? tacho_cache_writer_add(rewriter->cache_writer, (*last)->image) : NULL;
}

static struct tacho_error *keep_images(struct tacho_rewriter *rewriter,
				       const struct tacho_view *view,
				       const struct tacho_sample *sample)
{
	const struct tacho_map *last = NULL;

	TACHO_TRY(keep_address(rewriter, view, sample->ip, &last));
	for (size_t i = 0; i < sample->callchain_depth; i++)
		TACHO_TRY(keep_address(rewriter, view, sample->callchain[i], &last));
	for (size_t i = 0; i < sample->branch_count; i++) {
		TACHO_TRY(keep_address(rewriter, view, sample->branches[i].from, &last));
		TACHO_TRY(keep_address(rewriter, view, sample->branches[i].to, &last));
	}
	return NULL;
}

/* A raw stack may pass through any of its process's images. */
static struct tacho_error *keep_all(struct tacho_rewriter *rewriter, const struct tacho_maps *maps)
{
	for (; maps; maps = maps->higher) {
		TACHO_TRY(keep_all(rewriter, maps->lower));
		TACHO_TRY(tacho_cache_writer_add(rewriter->cache_writer, maps->map.image));
	}
	return NULL;
}

static void set_stack_end(struct tacho_record *record, enum tacho_stack_end end)
{
	record->misc = (uint16_t)((record->misc & ~TACHO_MISC_STACK_END_MASK) |
				  end << TACHO_MISC_STACK_END_SHIFT);
}

static void write_unwound(struct tacho_runtimes *runtimes, struct tacho_sample *sample,
			  struct tacho_record *record, struct tacho_text *out)
{
	while (!tacho_runtimes_encode(runtimes, sample, &runtimes->overlay, out) &&
	       sample->callchain_depth) {
		runtimes->overlay.words.count = 0;
		sample->callchain_depth /= 2;
		set_stack_end(record, TACHO_STACK_TOO_DEEP);
	}
}

/* Give a sample the callchain that its copy of the stack unwinds to. */
static struct tacho_error *unwind(struct tacho_rewriter *rewriter, const struct tacho_route *route,
				  const struct tacho_view *view, struct tacho_sample *sample,
				  struct tacho_record *record)
{
	const struct tacho_sample *live = &rewriter->decoder->sample;
	struct tacho_chain chain;

	if (route->only_leaf)
		TACHO_TRY(tacho_chain_build_from_leaf(&rewriter->chains, live, view, &chain));
	else if (route->reaches_far)
		TACHO_TRY(tacho_far_stacks_build(&rewriter->far, &rewriter->chains, live, view,
						 &chain));
	else
		TACHO_TRY(tacho_chain_build(&rewriter->chains, live, view, &chain));
	if (rewriter->rate && route->reaches_far && live->user_regs.values)
		tacho_rate_control_learn(rewriter->rate, live,
					 tacho_unwinder_stack_used(rewriter->chains.unwinder),
					 chain.end == TACHO_STACK_COPY_ENDED &&
						 live->user_stack.size >= TACHO_SHORT_COPY_BYTES);
	sample->callchain = chain.words;
	sample->callchain_depth = TACHO_MIN(chain.count, MAX_FRAMES);
	set_stack_end(record, chain.count > MAX_FRAMES ? TACHO_STACK_TOO_DEEP : chain.end);
	return NULL;
}

static struct tacho_error *take_probe(struct tacho_rewriter *rewriter,
				      const struct tacho_route *route,
				      const struct tacho_view *view, struct tacho_text *out)
{
	const struct tacho_sample *sample = &rewriter->decoder->sample;
	const struct tacho_map *last = NULL;
	struct tacho_probe_hit hit;

	if (!tacho_probe_hit_of(sample, &hit))
		return NULL;
	if (!tacho_probe_traps_add(&rewriter->traps, &hit))
		return tacho_error_no_memory();
	if (route->probe->roles & TACHO_PROBE_ENTRY) {
		TACHO_TRY(keep_address(rewriter, view, sample->ip, &last));
		TACHO_TRY(keep_address(rewriter, view, hit.return_address, &last));
	}
	return tacho_call_timer_hit(&rewriter->calls, route, &hit, out);
}

static struct tacho_error *take_sample(struct tacho_rewriter *rewriter,
				       const struct tacho_route *route, struct tacho_text *out)
{
	const struct tacho_sample *live = &rewriter->decoder->sample;
	const struct tacho_view view = view_of(rewriter, live->record->pid, live->record->tid);
	struct tacho_record record = as_stored(live->record, route);

	if (route->switches)
		tacho_wall_clock_add_kernel_frames(&rewriter->wall, &rewriter->decoder->sample);
	if (route->unwinds)
		tacho_probe_traps_undo(&rewriter->traps, view.user, &rewriter->decoder->sample);

	struct tacho_sample sample = *live;
	/* Only the target's threads are tracked, so only they have names. */
	if (route->cpu_wide &&
	    (rewriter->awaits_exec || view.comm & TACHO_COMM_UNNAMED || !view.tid))
		return NULL;
	TACHO_TRY(label(rewriter, live->record, out));
	if (route->probe)
		return take_probe(rewriter, route, &view, out);
	sample.record = &record;
	rewriter->runtimes.overlay.words.count = 0;
	rewriter->runtimes.walk.leaves_cpu = route->switches;
	if (route->unwinds)
		TACHO_TRY(unwind(rewriter, route, &view, &sample, &record));
	else if (sample.user_stack.size)
		TACHO_TRY(keep_all(rewriter, view.user));
	TACHO_TRY(keep_images(rewriter, &view, &sample));
	if (route->switches)
		return tacho_wall_clock_set_stack(&rewriter->wall, &sample, live);

	if (rewriter->calls.triggers && !route->stored->index && record.tid)
		tacho_triggers_add_cpu_time(rewriter->calls.triggers, record.time_ns,
					    sample.period);
	if (rewriter->schema->sleeping && !route->stored->index)
		tacho_wall_clock_running(&rewriter->wall, record.tid);
	if (route->unwinds)
		write_unwound(&rewriter->runtimes, &sample, &record, out);
	else
		tacho_schema_copy(rewriter->schema, route, live->record, out);
	tacho_file_totals_add(&rewriter->totals, record.time_ns);
	return NULL;
}

/* The copy that every wake-up has is too short for a runtime's reader. */
static struct tacho_error *unwind_waker(struct tacho_rewriter *rewriter,
					const struct tacho_route *route,
					const struct tacho_view *view, struct tacho_sample *sample,
					struct tacho_record *record)
{
	const struct tacho_sample *live = &rewriter->decoder->sample;
	const struct tacho_chain_builder usual = rewriter->chains;

	if (!(live->record->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		rewriter->chains.unwind = NULL;
	rewriter->runtimes.walk.leaves_cpu = false;

	struct tacho_error *err = unwind(rewriter, route, view, sample, record);
	rewriter->chains.unwind = usual.unwind;
	return err;
}

static struct tacho_error *take_wakeup(struct tacho_rewriter *rewriter,
				       const struct tacho_route *route, struct tacho_text *out)
{
	struct tacho_wakers *wakers = &rewriter->wall.wakers;
	struct tacho_sample sample = rewriter->decoder->sample;
	struct tacho_record record = as_stored(sample.record, &rewriter->schema->synthetic);
	struct tacho_waker waker = { .kind = TACHO_WAKER_INTERRUPT, .time_ns = record.time_ns };
	struct tacho_wakeup wakeup;

	wakers->count += !route->cpu_wide && !sample.callchain_depth;

	struct tacho_wall_thread *woken =
		tacho_wakers_read(wakers, &sample, &wakeup)
			? tacho_wall_clock_find(&rewriter->wall, wakeup.woken_tid)
			: NULL;
	if (!woken || woken->exited)
		return NULL;
	/* An idle CPU has no thread, and neither has one that runs another pid namespace's. */
	if (wakeup.in_hard_interrupt || !wakeup.running_tid)
		return tacho_wall_clock_wake(&rewriter->wall, woken, &waker, NULL);

	/* In Linux 6.1, though not in 7.3, a woken thread's events also sample its waker, which may
	 * be anyone. */
	const struct tacho_view view = view_of(rewriter, record.pid, record.tid);
	const bool is_ours = record.tid > 0 && !(view.comm & TACHO_COMM_UNNAMED);
	sample.record = &record;
	rewriter->runtimes.overlay.words.count = 0;
	if (is_ours && route->unwinds)
		TACHO_TRY(unwind_waker(rewriter, route, &view, &sample, &record));
	if (wakeup.in_soft_interrupt && !woken->cause.is_loopback &&
	    !(is_ours && woken->cause.cause == TACHO_WAIT_SYSCALL &&
	      woken->cause.kind != TACHO_RESOURCE_LOCK &&
	      tacho_wakers_is_sending(wakers, &view, &sample)))
		return tacho_wall_clock_wake(&rewriter->wall, woken, &waker, NULL);
	waker = (struct tacho_waker){ .kind = TACHO_WAKER_THREAD,
				      .pid = record.pid,
				      .tid = record.tid,
				      .time_ns = record.time_ns };
	if (is_ours)
		TACHO_TRY(keep_images(rewriter, &view, &sample));
	else if (record.tid > 0)
		tacho_wakers_name_outsider(wakers, &record, out);
	return tacho_wall_clock_wake(&rewriter->wall, woken, &waker, is_ours ? &sample : NULL);
}

static struct tacho_error *take_side_band(struct tacho_rewriter *rewriter,
					  const struct tacho_route *route, struct tacho_text *out)
{
	const struct tacho_schema *schema = rewriter->schema;
	const struct tacho_record *record = &rewriter->decoder->record;
	const union tacho_decoded *as = &rewriter->decoder->as;
	const struct tacho_record stored = as_stored(record, route);

	switch (record->type) {
	case PERF_RECORD_LOST:
		rewriter->totals.lost += as->lost.count;
		rewriter->totals.lost_tracking += route->tracks ? as->lost.count : 0;
		tacho_call_timer_end_all(&rewriter->calls, TACHO_CALL_LOST, record->time_ns, out);
		tacho_encode_lost(out, &(struct tacho_lost){ &stored, stored.id, as->lost.count });
		return NULL;
	case PERF_RECORD_THROTTLE:
		rewriter->totals.throttles++;
		break;
	case PERF_RECORD_COMM:
		rewriter->awaits_exec &= !as->comm.exec;
		if (as->comm.exec)
			tacho_runtime_processes_forget(&rewriter->runtimes.processes, as->comm.pid);
		if (as->comm.exec && schema->sleeping)
			TACHO_TRY(tacho_wall_clock_exec(&rewriter->wall, as->comm.pid,
							record->time_ns));
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (as->task.pid == as->task.tid && record->type == PERF_RECORD_FORK)
			tacho_runtime_processes_forget(&rewriter->runtimes.processes, as->task.pid);
		else if (as->task.pid == as->task.tid)
			tacho_runtime_processes_exit(&rewriter->runtimes.processes, as->task.pid,
						     record->time_ns);
		if (record->type == PERF_RECORD_FORK && !rewriter->keeping.no_table)
			TACHO_TRY(tacho_labeller_see_parent(&rewriter->labeller, rewriter->machines,
							    &as->task));
		if (record->type == PERF_RECORD_EXIT) {
			tacho_call_timer_exit(&rewriter->calls, &as->task, out);
			tacho_far_stacks_exit(&rewriter->far, as->task.tid);
		}
		if (schema->sleeping)
			TACHO_TRY(tacho_wall_clock_task(&rewriter->wall, &as->task));
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!route->switches)
			break;
		TACHO_TRY(tacho_wall_clock_switch(&rewriter->wall, &as->context_switch, out));
		route = &schema->synthetic;
		if (!route->stored->attr.context_switch)
			return NULL;
		break;
	default:
		break;
	}
	tacho_schema_copy(schema, route, record, out);
	return NULL;
}

/* Such a sample needs no look at its thread or its images. */
static bool is_only_copied(const struct tacho_rewriter *rewriter, const struct tacho_route *route)
{
	return rewriter->keeping.no_table && !rewriter->schema->sleeping && !route->unwinds &&
	       !route->cpu_wide && !route->probe && !rewriter->calls.triggers;
}

static struct tacho_error *take_any_sample(struct tacho_rewriter *rewriter,
					   const struct tacho_route *route, struct tacho_text *out)
{
	const struct tacho_record *record = &rewriter->decoder->record;

	if (!is_only_copied(rewriter, route))
		return route->wakes ? take_wakeup(rewriter, route, out)
				    : take_sample(rewriter, route, out);
	tacho_schema_copy(rewriter->schema, route, record, out);
	tacho_file_totals_add(&rewriter->totals, record->time_ns);
	return NULL;
}

static struct tacho_error *take_released(struct tacho_rewriter *rewriter, struct tacho_text *out)
{
	struct tacho_text *ready = &rewriter->deferred.ready;
	const struct tacho_record *record = &rewriter->decoder->record;

	TACHO_TRY(tacho_text_check(ready));
	for (size_t at = 0; at < ready->length;
	     at += tacho_peek_header(ready->bytes + at, false).size)
		if (tacho_decode_sample(rewriter->decoder, ready->bytes + at, 0) == TACHO_DECODED)
			TACHO_TRY(take_any_sample(
				rewriter, tacho_schema_route(rewriter->schema, record->id), out));
	ready->length = 0;
	return NULL;
}

/* After an exit or an exec, the frames that a thread's samples wait for are gone. */
static struct tacho_error *release_deferred(struct tacho_rewriter *rewriter, const void *bytes,
					    struct tacho_text *out)
{
	const union tacho_decoded *as = &rewriter->decoder->as;
	const struct tacho_record *record = &rewriter->decoder->record;

	if (record->type == TACHO_RECORD_CALLCHAIN_DEFERRED)
		tacho_deferred_samples_release(&rewriter->deferred, record->tid, &as->deferred);
	else if (record->type == PERF_RECORD_EXIT ||
		 (record->type == PERF_RECORD_COMM && as->comm.exec))
		tacho_deferred_samples_release(&rewriter->deferred, record->tid, NULL);
	if (!rewriter->deferred.ready.length)
		return NULL;
	TACHO_TRY(take_released(rewriter, out));
	tacho_decode(rewriter->decoder, bytes, 0);
	return NULL;
}

struct tacho_error *tacho_rewriter_release_all(struct tacho_rewriter *rewriter,
					       struct tacho_text *out)
{
	tacho_deferred_samples_release_all(&rewriter->deferred);
	return take_released(rewriter, out);
}

struct tacho_error *tacho_rewriter_take(struct tacho_rewriter *rewriter, const void *bytes,
					struct tacho_text *out)
{
	const struct tacho_record *record = &rewriter->decoder->record;

	if (TACHO_UNLIKELY(tacho_moved_text_is_due(&rewriter->moved_text, rewriter->newest_ns)))
		TACHO_TRY(restore_moved_text(rewriter, out));
	if (tacho_decode(rewriter->decoder, bytes, 0) != TACHO_DECODED)
		return NULL;
	if (rewriter->defers)
		TACHO_TRY(release_deferred(rewriter, bytes, out));
	if (record->type == TACHO_RECORD_CALLCHAIN_DEFERRED)
		return NULL;

	const struct tacho_route *route = tacho_schema_route(rewriter->schema, record->id);
	if (rewriter->schema->may_repeat && !route->tracks && !route->wakes &&
	    record->type != PERF_RECORD_LOST &&
	    tacho_duplicates_check(&rewriter->duplicates, route, record->tid))
		return NULL;
	rewriter->newest_ns = TACHO_MAX(rewriter->newest_ns, record->time_ns);
	if (record->type == PERF_RECORD_SAMPLE)
		return rewriter->defers &&
				       tacho_sample_awaits_user_frames(&rewriter->decoder->sample)
			       ? tacho_deferred_samples_hold(&rewriter->deferred,
							     &rewriter->decoder->sample)
			       : take_any_sample(rewriter, route, out);
	if (record->type == PERF_RECORD_MMAP2)
		return take_mapping(rewriter, route, out);
	TACHO_TRY(take_side_band(rewriter, route, out));
	TACHO_TRY(apply(rewriter));
	if (!rewriter->schema->sleeping)
		return NULL;

	/* A thread's waits are written even if it is never sampled. */
	struct tacho_record named = *record;
	if (record->type == PERF_RECORD_COMM)
		named.pid = rewriter->decoder->as.comm.pid;
	return label(rewriter, &named, out);
}

/* Give a thread that is blocked now its cause, and if asked its stack. */
static struct tacho_error *look_at(struct tacho_rewriter *rewriter,
				   struct tacho_wall_thread *thread, bool with_stack,
				   bool *out_is_blocked)
{
	const struct tacho_view view = view_of(rewriter, thread->pid, (int32_t)thread->tid);
	struct tacho_blocked *blocked = &rewriter->blocked;
	struct tacho_record record = { .misc = PERF_RECORD_MISC_USER };

	rewriter->runtimes.overlay.words.count = 0;
	TACHO_TRY(tacho_blocked_look(blocked, &view, with_stack, out_is_blocked));
	if (!*out_is_blocked)
		return NULL;
	tacho_sleep_cause_set(&thread->cause, &blocked->call, &blocked->file, &blocked->second_file,
			      rewriter->clock, thread->start_ns);
	if (!with_stack)
		return NULL;

	const struct tacho_sample sample = { .record = &record,
					     .ip = blocked->ip,
					     .callchain = blocked->chain.items,
					     .callchain_depth =
						     TACHO_MIN(blocked->chain.count, MAX_FRAMES) };
	set_stack_end(&record, blocked->end);
	TACHO_TRY(keep_images(rewriter, &view, &sample));
	return tacho_held_stack_set(&thread->stack, &sample, &rewriter->runtimes.overlay)
		       ? NULL
		       : tacho_error_no_memory();
}

void tacho_rewriter_read_notes(struct tacho_rewriter *rewriter)
{
	tacho_wall_clock_read_notes(&rewriter->wall);
}

struct tacho_error *tacho_rewriter_look(struct tacho_rewriter *rewriter)
{
	struct tacho_wall_clock *wall = &rewriter->wall;
	const uint64_t start_ns = tacho_clock_read_ns(rewriter->clock);
	bool is_blocked;

	for (uint32_t i = 0; i < wall->threads.count; i++) {
		struct tacho_wall_thread *thread =
			tacho_table_at(&wall->threads, rewriter->next_look++ % wall->threads.count);

		if (thread->state != rewriter->schema->sleeping || thread->looked_ns ||
		    thread->is_noted || thread->start_ns + SLEEP_WORTH_A_LOOK_NS > start_ns)
			continue;
		thread->stack_is_looked = !rewriter->schema->has_wait_stacks;
		TACHO_TRY(look_at(rewriter, thread, thread->stack_is_looked, &is_blocked));
		thread->looked_ns = tacho_clock_read_ns(rewriter->clock);
		if (thread->looked_ns > start_ns + LOOKING_NS)
			break;
	}
	return NULL;
}

struct tacho_error *tacho_rewriter_resume(struct tacho_rewriter *rewriter, uint64_t now_ns,
					  const tacho_ids *only)
{
	rewriter->wall.resumed_ns = now_ns;
	for (uint32_t i = 0; i < rewriter->wall.threads.count; i++) {
		struct tacho_wall_thread *thread = tacho_table_at(&rewriter->wall.threads, i);
		bool is_blocked;

		if (thread->exited || (only && !tacho_ids_has(only, (int)thread->tid)))
			continue;
		thread->start_ns = thread->since_ns = now_ns;
		TACHO_TRY(look_at(rewriter, thread, true, &is_blocked));
		if (is_blocked) {
			thread->state = rewriter->schema->sleeping;
			thread->is_noted = true;
		}
	}
	return NULL;
}

void tacho_rewriter_pause(struct tacho_rewriter *rewriter, uint64_t now_ns, struct tacho_text *out)
{
	tacho_wall_clock_pause(&rewriter->wall, now_ns, out);
	tacho_call_timer_end_all(&rewriter->calls, TACHO_CALL_NO_RETURN, now_ns, out);
}

void tacho_rewriter_advance(struct tacho_rewriter *rewriter, uint64_t time_ns, uint64_t max_span_ns,
			    struct tacho_text *out)
{
	tacho_wall_clock_flush(&rewriter->wall, time_ns, max_span_ns, out);
	tacho_images_set_live(rewriter->images, rewriter->clock);
	tacho_cache_writer_advance(rewriter->cache_writer, rewriter->machines, time_ns);
	tacho_machines_retire(rewriter->machines,
			      TACHO_MIN(tacho_moment_at(time_ns, UINT64_MAX), rewriter->kept_from));
	tacho_call_timer_show_open(&rewriter->calls, time_ns);
	tacho_machines_forget_retired(rewriter->machines);
	tacho_runtime_processes_retire(&rewriter->runtimes.processes, time_ns);
}

bool tacho_rewriter_holds_round(const struct tacho_rewriter *rewriter)
{
	return tacho_deferred_samples_hold_round(&rewriter->deferred);
}

void tacho_rewriter_end_round(struct tacho_rewriter *rewriter)
{
	tacho_deferred_samples_end_round(&rewriter->deferred);
	tacho_wall_clock_end_round(&rewriter->wall,
				   TACHO_MAX(rewriter->totals.last_ns, rewriter->newest_ns));
}

tacho_moment tacho_rewriter_moment(const struct tacho_rewriter *rewriter)
{
	return tacho_moment_at(rewriter->newest_ns, rewriter->position);
}

void tacho_rewriter_keep_from(struct tacho_rewriter *rewriter, tacho_moment moment)
{
	if (moment != rewriter->kept_from)
		tacho_table_fini(&rewriter->wall.wakers.outsiders);
	rewriter->kept_from = moment;
}

void tacho_rewriter_synthesize(const struct tacho_rewriter *rewriter, tacho_moment moment,
			       struct tacho_text *out)
{
	tacho_synthesize_state(rewriter->machines, moment, rewriter->schema->synthetic.stored, out);
}

struct tacho_file_totals tacho_rewriter_totals(const struct tacho_rewriter *rewriter)
{
	return rewriter->totals;
}

struct tacho_error *tacho_rewriter_close_file(struct tacho_rewriter *rewriter)
{
	rewriter->totals = (struct tacho_file_totals){ 0 };
	rewriter->runtimes.functions.file++;
	tacho_table_fini(&rewriter->wall.wakers.outsiders);
	return tacho_rewriter_keep_symbols(rewriter);
}

struct tacho_error *tacho_rewriter_keep_symbols(struct tacho_rewriter *rewriter)
{
	return tacho_cache_writer_add_last(rewriter->cache_writer);
}

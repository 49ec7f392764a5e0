/* Unwinding samples and writing them, and keeping the images that they are in. */
#include "record/rewrite/state.h"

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

struct tacho_error *tacho_rewriter_keep_images(struct tacho_rewriter *rewriter,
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

static void write_unwound(struct tacho_runtimes *runtimes, struct tacho_sample *sample,
			  struct tacho_record *record, struct tacho_text *out)
{
	while (!tacho_runtimes_encode(runtimes, sample, &runtimes->overlay, out) &&
	       sample->callchain_depth) {
		runtimes->overlay.words.count = 0;
		sample->callchain_depth /= 2;
		tacho_rewriter_set_stack_end(record, TACHO_STACK_TOO_DEEP);
	}
}

bool tacho_rewriter_set_jobs(struct tacho_rewriter *rewriter, unsigned jobs)
{
	const struct tacho_unwind_workers_opts opts = {
		rewriter->schema, rewriter->machines,
		rewriter->chains.unwind ? &rewriter->runtimes.processes : NULL, jobs
	};

	return jobs < 2 || (rewriter->workers = tacho_unwind_workers_new(&opts));
}

struct tacho_error *tacho_rewriter_look_ahead(struct tacho_rewriter *rewriter,
					      struct tacho_due_records due, size_t *out_count)
{
	*out_count = due.count;
	return rewriter->workers ? tacho_unwind_workers_run(rewriter->workers, due, out_count)
				 : NULL;
}

/* What the workers made of the live sample, if it still holds. */
static const struct tacho_chain *ready_chain(const struct tacho_rewriter *rewriter,
					     const struct tacho_view *view)
{
	const struct tacho_unwound *unwound = rewriter->unwound;

	return unwound && unwound->record == rewriter->decoder->record.bytes &&
			       unwound->user_version == view->user_version &&
			       !rewriter->traps.places.count
		       ? &unwound->chain
		       : NULL;
}

struct tacho_error *tacho_rewriter_unwind(struct tacho_rewriter *rewriter,
					  const struct tacho_route *route,
					  const struct tacho_view *view,
					  struct tacho_sample *sample, struct tacho_record *record)
{
	const struct tacho_sample *live = &rewriter->decoder->sample;
	const struct tacho_chain *ready = ready_chain(rewriter, view);
	const bool reaches_far = route->reaches_far && !route->only_leaf;
	const struct tacho_far_snapshot *snapshot =
		reaches_far ? tacho_far_stacks_find(&rewriter->far, live) : NULL;
	struct tacho_chain chain;

	if (ready && reaches_far &&
	    (snapshot || (rewriter->far.stub && ready->end == TACHO_STACK_COPY_ENDED)))
		ready = NULL;
	if (ready)
		chain = *ready;
	else if (route->only_leaf)
		TACHO_TRY(tacho_chain_build_from_leaf(&rewriter->chains, live, view, &chain));
	else if (reaches_far)
		TACHO_TRY(tacho_far_stacks_build(&rewriter->far, &rewriter->chains, live, view,
						 snapshot, &chain));
	else
		TACHO_TRY(tacho_chain_build(&rewriter->chains, live, view, &chain));
	if (rewriter->rate && route->reaches_far && live->user_regs.values)
		tacho_rate_control_learn(
			rewriter->rate, live,
			ready ? rewriter->unwound->stack_used
			      : tacho_unwinder_stack_used(rewriter->chains.unwinder),
			chain.end == TACHO_STACK_COPY_ENDED &&
				live->user_stack.size >= TACHO_SHORT_COPY_BYTES);
	sample->callchain = chain.words;
	sample->callchain_depth = TACHO_MIN(chain.count, TACHO_MAX_STORED_FRAMES);
	tacho_rewriter_set_stack_end(
		record, chain.count > TACHO_MAX_STORED_FRAMES ? TACHO_STACK_TOO_DEEP : chain.end);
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

struct tacho_error *tacho_rewriter_take_sample(struct tacho_rewriter *rewriter,
					       const struct tacho_route *route,
					       struct tacho_text *out)
{
	const struct tacho_sample *live = &rewriter->decoder->sample;
	const struct tacho_view view =
		tacho_rewriter_view_of(rewriter, live->record->pid, live->record->tid);
	struct tacho_record record = tacho_rewriter_as_stored(live->record, route);

	if (route->switches)
		tacho_wall_clock_add_kernel_frames(&rewriter->wall, &rewriter->decoder->sample);
	if (route->unwinds)
		tacho_probe_traps_undo(&rewriter->traps, view.user, &rewriter->decoder->sample);

	struct tacho_sample sample = *live;
	/* Only the target's threads are tracked, so only they have names. */
	if (route->cpu_wide &&
	    (rewriter->awaits_exec || view.comm & TACHO_COMM_UNNAMED || !view.tid))
		return NULL;
	TACHO_TRY(tacho_rewriter_label(rewriter, live->record, out));
	if (route->probe)
		return take_probe(rewriter, route, &view, out);
	sample.record = &record;
	rewriter->runtimes.overlay.words.count = 0;
	rewriter->runtimes.walk.leaves_cpu = route->switches;
	if (route->unwinds)
		TACHO_TRY(tacho_rewriter_unwind(rewriter, route, &view, &sample, &record));
	else if (sample.user_stack.size)
		TACHO_TRY(keep_all(rewriter, view.user));
	TACHO_TRY(tacho_rewriter_keep_images(rewriter, &view, &sample));
	if (route->switches)
		return tacho_wall_clock_set_stack(&rewriter->wall, &sample, live);

	if (rewriter->calls.triggers && !route->stored->index && record.tid)
		tacho_triggers_add_cpu_time(rewriter->calls.triggers, record.time_ns,
					    sample.period);
	if (rewriter->schema->sleeping && !route->stored->index &&
	    !tacho_wall_clock_running(&rewriter->wall, &sample))
		return NULL;
	if (route->unwinds)
		write_unwound(&rewriter->runtimes, &sample, &record, out);
	else
		tacho_schema_copy(rewriter->schema, route, live->record, out);
	tacho_file_totals_add(&rewriter->totals, record.time_ns);
	return NULL;
}

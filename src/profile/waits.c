#include "profile/waits.h"

#include "stream/resolver.h"
#include "stream/wait_names.h"

#define WORD sizeof(uint64_t)

void tacho_shown_wait_fini(struct tacho_shown_wait *shown)
{
	tacho_vec_fini(&shown->words);
	tacho_vec_fini(&shown->stored_words);
	tacho_vec_fini(&shown->waker_words);
}

/* The place of the marker before the user frames; `count` if there are none. */
static size_t user_part(const struct tacho_chain *chain)
{
	for (size_t i = 0; i + 1 < chain->count; i++)
		if (chain->words[i] == (uint64_t)PERF_CONTEXT_USER)
			return i;
	return chain->count;
}

static void drop_kernel_frames(struct tacho_chain *chain)
{
	const size_t user = user_part(chain);

	if (user < chain->count) {
		chain->words += user;
		chain->count -= user;
	}
}

static struct tacho_error *start_at_call(struct tacho_shown_wait *shown,
					 const struct tacho_sample *sample,
					 const struct tacho_view *view)
{
	struct tacho_chain chain;

	TACHO_TRY(tacho_chain_build(&sample->resolver->chains, sample, view, &chain));
	if (user_part(&chain) == chain.count)
		return NULL;
	drop_kernel_frames(&chain);
	shown->words.count = 0;
	if (!tacho_vec_append(&shown->words, chain.words, chain.count))
		return tacho_error_no_memory();
	shown->record.misc =
		(uint16_t)(PERF_RECORD_MISC_USER | chain.end << TACHO_MISC_STACK_END_SHIFT);
	shown->sample.ip = chain.words[1];
	shown->sample.callchain = shown->words.items;
	shown->sample.callchain_depth = chain.count;
	return NULL;
}

static struct tacho_error *find_waker_chain(struct tacho_shown_wait *shown,
					    const struct tacho_profile_opts *opts)
{
	const enum tacho_runtime_view runtimes = shown->sample.resolver->chains.runtimes;
	struct tacho_waker waker = shown->wait.waker;
	struct tacho_addresses *words = &shown->stored_words;

	words->count = 0;
	if (!tacho_vec_reserve(words, waker.callchain.left / WORD))
		return tacho_error_no_memory();
	while (waker.callchain.left)
		words->items[words->count++] = tacho_cursor_u64(&waker.callchain);
	if (waker.overlay.words.left && runtimes != TACHO_RUNTIMES_HIDDEN) {
		const struct tacho_sample native = { .callchain = words->items,
						     .callchain_depth = words->count };

		words = &shown->waker_words;
		if (!tacho_overlay_merge(waker.overlay, &native, runtimes, words))
			return tacho_error_no_memory();
	}
	shown->waker_chain = (struct tacho_chain){ words->items, words->count, waker.overlay.end };
	if (!opts->kernel_waits)
		drop_kernel_frames(&shown->waker_chain);
	return NULL;
}

/* Only a wait's last piece knows how it ended, and an unfinished file may lack that. */
static void join_pieces(struct tacho_shown_wait *shown)
{
	const struct tacho_wait *wait = &shown->wait;

	if (shown->sample.resolver->stream->recording.incomplete)
		return;
	shown->is_skipped = wait->continues;
	if (wait->start_ns && wait->start_ns < shown->record.time_ns)
		shown->sample.period = shown->record.time_ns - wait->start_ns;
}

struct tacho_error *tacho_shown_wait_set(struct tacho_shown_wait *shown,
					 const struct tacho_profile_opts *opts,
					 const struct tacho_hand_offs *hand_offs,
					 const struct tacho_sample *sample,
					 const struct tacho_view *view)
{
	shown->record = *sample->record;
	shown->sample = *sample;
	shown->sample.record = &shown->record;
	shown->is_skipped = false;
	shown->from_memory = tacho_cpumode(shown->record.misc) == PERF_RECORD_MISC_USER;
	shown->waker_chain.count = 0;
	tacho_wait_of(sample, &shown->wait);
	if (opts->needs & TACHO_NEED_WHOLE_WAITS)
		join_pieces(shown);
	if (opts->wakers && shown->wait.waker.kind == TACHO_WAKER_THREAD) {
		tacho_hand_offs_follow(hand_offs, shown->record.tid, &shown->wait.waker);
		TACHO_TRY(find_waker_chain(shown, opts));
	}
	return opts->kernel_waits ? NULL : start_at_call(shown, sample, view);
}

void tacho_shown_wait_cause(const struct tacho_shown_wait *shown, const struct tacho_view *view,
			    struct tacho_text *out)
{
	const bool in_brackets = shown->wait.cause == TACHO_WAIT_SYSCALL;

	if (in_brackets)
		tacho_text_char(out, '[');
	tacho_wait_call_name(&shown->sample, view, &shown->wait, out);
	if (in_brackets && shown->wait.resource.kind) {
		tacho_text_char(out, ' ');
		tacho_wait_resource_name(&shown->sample, view, &shown->wait, out);
	}
	if (in_brackets)
		tacho_text_char(out, ']');
}

/* A thread goes by its name alone, so that the threads of a pool add up. */
void tacho_shown_wait_waker(const struct tacho_shown_wait *shown, const struct tacho_view *view,
			    struct tacho_text *out)
{
	const struct tacho_waker *waker = &shown->wait.waker;
	const char *name = waker->kind == TACHO_WAKER_TIMER ? "a timer" : "an interrupt";
	char buffer[TACHO_COMM_BUFFER];
	struct tacho_view thread;

	if (waker->kind == TACHO_WAKER_THREAD) {
		tacho_waker_view(&shown->sample, view, waker, &thread);
		name = thread.comm & TACHO_COMM_UNNAMED || waker->tid <= 0
			       ? "a thread"
			       : tacho_machines_comm(shown->sample.resolver->stream->machines,
						     thread.comm, buffer);
	}
	if (waker->kind)
		tacho_text_printf(out, "[woken by %s]", name);
}

#include "record/deferred.h"

#include "format/encode.h"

#define WORD sizeof(uint64_t)
#define MARKER_AND_COOKIE 2

struct deferred_thread {
	int64_t tid;
	uint64_t first_round;
	struct tacho_text held; /* for each sample, a struct deferred_chain and then its record */
};

/* Where a record has its callchain. */
struct deferred_chain {
	size_t offset, depth;
};

void tacho_deferred_samples_fini(struct tacho_deferred_samples *deferred)
{
	for (uint32_t i = 0; i < deferred->threads.count; i++) {
		struct deferred_thread *thread = tacho_table_at(&deferred->threads, i);

		tacho_text_fini(&thread->held);
	}
	tacho_table_fini(&deferred->threads);
	tacho_text_fini(&deferred->ready);
}

struct tacho_error *tacho_deferred_samples_hold(struct tacho_deferred_samples *deferred,
						const struct tacho_sample *sample)
{
	const struct tacho_record *record = sample->record;
	const struct deferred_chain chain = {
		(size_t)((const char *)sample->callchain - (const char *)record->bytes),
		sample->callchain_depth,
	};

	if (!deferred->threads.key_words)
		deferred->threads = TACHO_TABLE(int64_t, struct deferred_thread);

	struct deferred_thread *thread =
		tacho_table_get(&deferred->threads, &(int64_t){ record->tid });
	if (!thread)
		return tacho_error_no_memory();
	if (!thread->held.length) {
		thread->first_round = deferred->round;
		deferred->waiting++;
	}
	tacho_text_append(&thread->held, &chain, sizeof(chain));
	tacho_text_append(&thread->held, record->bytes, record->size);
	return tacho_text_check(&thread->held);
}

/* The user's frames take the place of the marker and the cookie, as far as the record has room. */
static void join(struct tacho_text *out, const char *record, struct deferred_chain chain,
		 const struct tacho_deferred *frames)
{
	const struct perf_event_header header = tacho_peek_header(record, false);
	const size_t kernel_depth = chain.depth - MARKER_AND_COOKIE;
	const size_t end = chain.offset + chain.depth * WORD;
	const size_t room = (TACHO_MAX_RECORD_SIZE - header.size) / WORD + 1;
	const bool matches =
		frames && frames->cookie == tacho_peek_word(record, header.size, end - WORD, false);
	const size_t user_depth = matches ? TACHO_MIN(frames->depth, room) : 0;
	const size_t start = tacho_encode_begin(out, header.type, header.misc);

	tacho_text_append(out, record + sizeof(header), chain.offset - WORD - sizeof(header));
	tacho_encode_u64(out, kernel_depth + (user_depth ? 1 + user_depth : 0));
	tacho_text_append(out, record + chain.offset, kernel_depth * WORD);
	if (user_depth) {
		tacho_encode_u64(out, (uint64_t)PERF_CONTEXT_USER);
		tacho_text_append(out, frames->callchain, user_depth * WORD);
	}
	tacho_text_append(out, record + end, header.size - end);
	tacho_encode_end(out, start);
}

static void release(struct tacho_deferred_samples *deferred, struct deferred_thread *thread,
		    const struct tacho_deferred *frames)
{
	if (!thread || !thread->held.length)
		return;
	for (size_t at = 0; at < thread->held.length;) {
		const char *record = thread->held.bytes + at + sizeof(struct deferred_chain);
		struct deferred_chain chain;

		memcpy(&chain, thread->held.bytes + at, sizeof(chain));
		join(&deferred->ready, record, chain, frames);
		at += sizeof(chain) + tacho_peek_header(record, false).size;
	}
	tacho_text_fini(&thread->held);
	deferred->waiting--;
	deferred->overdue -= thread->first_round < deferred->round;
}

void tacho_deferred_samples_release(struct tacho_deferred_samples *deferred, int32_t tid,
				    const struct tacho_deferred *frames)
{
	if (deferred->waiting)
		release(deferred, tacho_table_find(&deferred->threads, &(int64_t){ tid }), frames);
}

void tacho_deferred_samples_release_all(struct tacho_deferred_samples *deferred)
{
	for (uint32_t i = 0; i < deferred->threads.count; i++)
		release(deferred, tacho_table_at(&deferred->threads, i), NULL);
}

void tacho_deferred_samples_end_round(struct tacho_deferred_samples *deferred)
{
	deferred->round++;
	deferred->overdue = deferred->waiting;
	if (!deferred->waiting)
		tacho_table_fini(&deferred->threads);
}

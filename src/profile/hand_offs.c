#include "profile/hand_offs.h"

#include "stream/lock_waits.h"
#include "stream/spans.h"

/* One wait is divided among at most this many releases. */
#define MAX_RELEASES 4096

struct lock_release {
	uint64_t time_ns;
	int32_t pid, tid;
	uint32_t stack; /* its callchain and then its overlay */
	uint16_t callchain_bytes;
	uint8_t stack_end;
	bool swapped;
};

struct lock_holder {
	struct lock_holder_key {
		int64_t waiter_tid;
		uint64_t woken_ns;
	} key;
	struct lock_release release;
};

struct lock_history {
	struct lock_history_key {
		int64_t pid;
		uint64_t address;
	} key;
	TACHO_VEC(struct lock_release) releases; /* in order */
};

struct hand_off_reader {
	struct tacho_hand_offs *hand_offs;
	struct tacho_table locks;
	TACHO_VEC(uint64_t) held_ns; /* by stack; all 0 between waits */
	struct tacho_text scratch;
};

void tacho_hand_offs_fini(struct tacho_hand_offs *hand_offs)
{
	tacho_table_fini(&hand_offs->holders);
	tacho_strings_fini(&hand_offs->stacks);
}

static void hand_off_reader_fini(struct hand_off_reader *reader)
{
	for (uint32_t i = 0; i < reader->locks.count; i++) {
		struct lock_history *lock = tacho_table_at(&reader->locks, i);

		tacho_vec_fini(&lock->releases);
	}
	tacho_table_fini(&reader->locks);
	tacho_vec_fini(&reader->held_ns);
	tacho_text_fini(&reader->scratch);
}

static bool add_release(struct hand_off_reader *reader, struct lock_history *lock,
			const struct tacho_waker *waker)
{
	struct tacho_text *words = &reader->scratch;

	words->length = 0;
	tacho_text_append(words, waker->callchain.pos, waker->callchain.left);
	tacho_text_append(words, waker->overlay.words.pos, waker->overlay.words.left);

	const uint32_t stack = tacho_strings_add(&reader->hand_offs->stacks,
						 tacho_text_string(words), words->length);
	if (words->failed || stack == TACHO_NO_ID ||
	    (stack == reader->held_ns.count && !tacho_vec_push(&reader->held_ns, 0)))
		return false;
	if (lock->releases.count == 2 * MAX_RELEASES) {
		lock->releases.count = MAX_RELEASES;
		memcpy(lock->releases.items, lock->releases.items + MAX_RELEASES,
		       MAX_RELEASES * sizeof(*lock->releases.items));
	}
	return tacho_vec_push(&lock->releases,
			      (struct lock_release){ waker->time_ns, waker->pid, waker->tid, stack,
						     (uint16_t)waker->callchain.left,
						     (uint8_t)waker->overlay.end,
						     waker->callchain.swapped });
}

/* Of a wait that the latest release ended. The time up to each release is that of its stack. */
static const struct lock_release *longest_holder(struct hand_off_reader *reader,
						 const struct lock_history *lock, uint64_t start_ns)
{
	const struct lock_release *last = tacho_vec_last(&lock->releases), *first = last;
	const struct lock_release *longest = last;
	uint64_t *held_ns = reader->held_ns.items;

	while (first > lock->releases.items && first[-1].time_ns > start_ns)
		first--;
	for (const struct lock_release *at = first; at <= last; at++) {
		held_ns[at->stack] += at->time_ns - TACHO_MIN(start_ns, at->time_ns);
		start_ns = TACHO_MAX(start_ns, at->time_ns);
	}
	for (const struct lock_release *at = first; at <= last; at++)
		if (held_ns[at->stack] > held_ns[longest->stack])
			longest = at;
	for (const struct lock_release *at = first; at <= last; at++)
		held_ns[at->stack] = 0;
	return longest;
}

static struct tacho_error *take_sample(void *state, const struct tacho_sample *sample,
				       const struct tacho_recorded_event *event,
				       const struct tacho_machine *machine)
{
	struct hand_off_reader *reader = state;
	const struct tacho_record *record = sample->record;
	struct tacho_wait wait;

	if (strcmp(event->name, TACHO_EVENT_SLEEPING) != 0 || !tacho_wait_of(sample, &wait) ||
	    wait.waker.kind != TACHO_WAKER_THREAD || !wait.waker.time_ns ||
	    !tacho_wait_takes_lock(sample, machine, &wait))
		return NULL;

	struct lock_history *lock = tacho_table_get(
		&reader->locks, &(struct lock_history_key){ record->pid, wait.resource.number });
	if (!lock || !add_release(reader, lock, &wait.waker))
		return tacho_error_no_memory();

	const struct lock_release *longest = longest_holder(reader, lock, wait.start_ns);
	if (longest == tacho_vec_last(&lock->releases))
		return NULL;

	struct lock_holder *holder =
		tacho_table_get(&reader->hand_offs->holders,
				&(struct lock_holder_key){ record->tid, wait.waker.time_ns });
	if (!holder)
		return tacho_error_no_memory();
	holder->release = *longest;
	return NULL;
}

struct tacho_error *tacho_hand_offs_read(struct tacho_hand_offs *hand_offs,
					 struct tacho_stream *stream)
{
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .ordered_events = true,
					 .sample = take_sample };
	TACHO_LOCAL(hand_off_reader)
	reader = { hand_offs, .locks = TACHO_TABLE(struct lock_history_key, struct lock_history) };

	hand_offs->holders = TACHO_TABLE(struct lock_holder_key, struct lock_holder);
	return tacho_stream_run(stream, &tool, &reader);
}

void tacho_hand_offs_follow(const struct tacho_hand_offs *hand_offs, int32_t tid,
			    struct tacho_waker *waker)
{
	const struct lock_holder *holder =
		hand_offs->holders.count
			? tacho_table_find(&hand_offs->holders,
					   &(struct lock_holder_key){ tid, waker->time_ns })
			: NULL;

	if (!holder)
		return;

	const struct lock_release *release = &holder->release;
	const struct tacho_string *stack = &hand_offs->stacks.list.items[release->stack];
	struct tacho_cursor words = { (const void *)stack->text, stack->length, release->swapped,
				      false };

	waker->pid = release->pid;
	waker->tid = release->tid;
	waker->callchain = tacho_cursor_slice(&words, release->callchain_bytes);
	waker->overlay = (struct tacho_overlay){ words, release->stack_end };
}

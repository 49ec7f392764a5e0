#include "runtime/cpython/history.h"

#include "format/overlay.h"

#define MAX_ENTRIES 262144
#define MAX_THREADS 8192
/* A call that so many readings in a row have seen was there between them too. */
#define LASTING_STREAK 8
/* A change of callers adds this to a frame's unrest, and each reading without one takes 1 away. */
#define UNREST_OF_CHANGE 4
#define MAX_UNREST 16
#define CHUNK_BYTES 16384

struct python_sighting_entry {
	struct tacho_python_sighting key;
	uint32_t call; /* the latest; no root has a sighting, so 0 is none */
	uint32_t unrest;
	uint64_t changed_ns; /* when it was last read with other callers than before */
};

struct python_last_sample {
	int64_t tid;
	uint64_t sample;
};

void tacho_python_history_init(struct tacho_python_history *history)
{
	*history = (struct tacho_python_history){
		.calls = TACHO_TABLE(struct tacho_python_call_key, struct tacho_python_call),
		.sightings =
			TACHO_TABLE(struct tacho_python_sighting, struct python_sighting_entry),
		.threads = TACHO_TABLE(int64_t, struct python_last_sample),
	};
}

void tacho_python_history_fini(struct tacho_python_history *history)
{
	tacho_table_fini(&history->calls);
	tacho_table_fini(&history->sightings);
	tacho_table_fini(&history->threads);
}

void tacho_python_history_begin(struct tacho_python_history *history, int64_t tid,
				uint64_t sample_ns, uint64_t now_ns)
{
	if (history->calls.count + history->sightings.count > MAX_ENTRIES)
		tacho_python_history_fini(history);
	if (history->threads.count > MAX_THREADS)
		tacho_table_fini(&history->threads);

	struct python_last_sample *last = tacho_table_get(&history->threads, &tid);
	history->previous = last && last->sample ? last->sample : UINT64_MAX;
	history->sample++;
	history->sample_ns = sample_ns;
	history->now_ns = now_ns;
	if (last)
		last->sample = history->sample;
}

static uint32_t add_call(struct tacho_python_history *history, uint64_t caller, uint64_t name)
{
	struct tacho_python_call *call =
		tacho_table_get(&history->calls, &(struct tacho_python_call_key){ caller, name });

	if (!call)
		return TACHO_NO_ID;
	if (call->sample != history->sample) {
		if (call->sample < history->previous || !call->streak) {
			call->streak = 1;
			call->since_ns = call->read_ns = history->now_ns;
		} else if (history->sample_ns > call->read_ns) {
			/* A thread that waits for the recorder's CPU looks the same to many
			 * readings. */
			call->streak++;
			call->read_ns = history->now_ns;
		}
	}
	call->sample = history->sample;
	return tacho_table_id(&history->calls, call);
}

/* No line has all its bits set. */
static uint64_t at_any_line(uint64_t name)
{
	return name | ((UINT64_C(1) << TACHO_RUNTIME_LINE_BITS) - 1);
}

static void add_sighting(struct tacho_python_history *history, struct tacho_python_sighting frame,
			 uint32_t caller, uint32_t id)
{
	struct python_sighting_entry *entry = tacho_table_get(&history->sightings, &frame);

	if (!entry)
		return;
	if (entry->call && tacho_python_history_call(history, entry->call)->key.caller != caller) {
		entry->unrest = TACHO_MIN(entry->unrest + UNREST_OF_CHANGE, MAX_UNREST);
		entry->changed_ns = history->now_ns;
	} else if (entry->unrest) {
		entry->unrest--;
	}
	entry->call = id;
}

uint32_t tacho_python_history_add(struct tacho_python_history *history, uint32_t caller,
				  struct tacho_python_sighting frame)
{
	if (caller == TACHO_NO_ID)
		caller = add_call(history, TACHO_NO_ID, frame.outside);

	const uint32_t id = caller == TACHO_NO_ID ? caller : add_call(history, caller, frame.name);
	if (id == TACHO_NO_ID)
		return id;
	((struct tacho_python_call *)tacho_table_at(&history->calls, id))->address = frame.address;
	add_sighting(history, frame, caller, id);
	frame.name = at_any_line(frame.name);
	add_sighting(history, frame, caller, id);

	const struct tacho_python_call *outer = tacho_python_history_call(history, caller);
	if (outer) {
		const struct tacho_python_sighting calling = { frame.outside,
							       frame.address | TACHO_PYTHON_NEXT_TO,
							       at_any_line(outer->key.name) };

		add_sighting(history, calling, (uint32_t)outer->key.caller, caller);
		frame.address = outer->address | TACHO_PYTHON_NEXT_TO;
		add_sighting(history, frame, caller, id);
	}
	return id;
}

uint32_t tacho_python_history_lasting(const struct tacho_python_history *history, uint32_t id,
				      uint64_t sampled)
{
	uint64_t needed = LASTING_STREAK;

	for (const struct tacho_python_call *call; (call = tacho_python_history_call(history, id));
	     id = (uint32_t)call->key.caller) {
		/*
		 * Frames are stacked upwards, so one just above the sample's was not there at its
		 * time. Its streak was luck, then, which its callers' may be too.
		 */
		if (sampled && call->address - sampled < CHUNK_BYTES)
			needed = LASTING_STREAK + TACHO_MIN(call->streak - 1, LASTING_STREAK);
		else if (call->streak >= needed && call->since_ns <= history->sample_ns)
			return id;
	}
	return TACHO_NO_ID;
}

bool tacho_python_history_has(const struct tacho_python_history *history,
			      struct tacho_python_sighting frame)
{
	return tacho_table_find(&history->sightings, &frame);
}

/* Whether a call was made within another's function, at any of its lines. */
static bool is_within(const struct tacho_python_history *history, uint32_t id, uint32_t outer_id)
{
	const struct tacho_python_call *outer = tacho_python_history_call(history, outer_id);

	for (const struct tacho_python_call *call;
	     outer && (call = tacho_python_history_call(history, id));
	     id = (uint32_t)call->key.caller)
		if (call->key.caller == outer->key.caller &&
		    at_any_line(call->key.name) == at_any_line(outer->key.name))
			return true;
	return !outer;
}

uint32_t tacho_python_history_agreed(const struct tacho_python_history *history,
				     struct tacho_python_sighting frame, uint32_t lasting)
{
	frame.name = at_any_line(frame.name);

	const struct python_sighting_entry *entry = tacho_table_find(&history->sightings, &frame);
	while (entry && !is_within(history, entry->call, lasting))
		lasting = (uint32_t)tacho_python_history_call(history, lasting)->key.caller;
	return lasting;
}

const struct tacho_python_call *tacho_python_history_match(
	const struct tacho_python_history *history, struct tacho_python_sighting frame,
	uint32_t lasting)
{
	const struct python_sighting_entry *at_line = tacho_table_find(&history->sightings, &frame);

	frame.name = at_any_line(frame.name);

	const struct python_sighting_entry *entry = tacho_table_find(&history->sightings, &frame);
	if (!entry)
		return NULL;

	/*
	 * Where callers take turns faster than they are read, the latest reading at the same line
	 * gives each its true share. Otherwise the latest of all is the best, unless it is too
	 * late.
	 */
	const bool take_turns = entry->unrest > UNREST_OF_CHANGE;
	if (take_turns && at_line && is_within(history, at_line->call, lasting))
		entry = at_line;
	else if (!take_turns && entry->changed_ns > history->sample_ns + TACHO_PYTHON_MAX_LAG_NS)
		return NULL;
	return is_within(history, entry->call, lasting)
		       ? tacho_python_history_call(history, entry->call)
		       : NULL;
}

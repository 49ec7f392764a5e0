#include "stream/serial_stage.h"

#define ATTR_FLAGS_WORD 5
/* attr.defer_callchain, the 39th bit-field of that word. */
#define DEFER_CALLCHAIN_BIT (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 38 : 63 - 38)

struct counter {
	struct counter_key {
		uint64_t id;
		int64_t tid;
	} key;
	uint64_t value;
};

struct held_sample {
	tacho_moment moment;
	void *record;
};

struct serial_stage_waiting {
	int64_t tid;
	TACHO_VEC(struct held_sample) samples;
};

bool tacho_serial_stage_needs_order(const struct tacho_recorded_event *event)
{
	return event->attr_words[ATTR_FLAGS_WORD] >> DEFER_CALLCHAIN_BIT & 1;
}

bool tacho_serial_stage_is_needed(const struct tacho_recorded_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_READ || tacho_serial_stage_needs_order(event);
}

void tacho_serial_stage_init(struct tacho_serial_stage *stage, const struct tacho_tool *tool,
			     struct tacho_resolver *resolver)
{
	*stage = (struct tacho_serial_stage){
		.tool = tool,
		.resolver = resolver,
		.counters = TACHO_TABLE(struct counter_key, struct counter),
		.waiting = TACHO_TABLE(int64_t, struct serial_stage_waiting)
	};
}

void tacho_serial_stage_fini(struct tacho_serial_stage *stage)
{
	for (uint32_t i = 0; i < stage->waiting.count; i++) {
		struct serial_stage_waiting *waiting = tacho_table_at(&stage->waiting, i);

		tacho_vec_each(held, &waiting->samples)
			free(held->record);
		tacho_vec_fini(&waiting->samples);
	}
	tacho_table_fini(&stage->waiting);
	tacho_table_fini(&stage->counters);
	tacho_vec_fini(&stage->joined);
}

static struct tacho_error *deliver_counters(struct tacho_serial_stage *stage,
					    const struct tacho_sample *sample)
{
	const struct tacho_recorded_event *sampled = sample->record->event;
	const struct tacho_recording *recording = &stage->resolver->stream->recording;

	if (!(sampled->attr.sample_type & PERF_SAMPLE_READ) ||
	    !(sampled->attr.read_format & PERF_FORMAT_ID) || !stage->tool->sample)
		return tacho_dispatch_sample(stage->tool, sample);

	struct tacho_record record = *sample->record;
	struct tacho_sample share = *sample;
	share.record = &record;
	for (size_t i = 0; i < sample->read.count; i++) {
		const struct tacho_counter_value *read = &sample->read.values[i];
		struct counter *counter = tacho_table_get(
			&stage->counters,
			&(struct counter_key){ read->id, sampled->attr.inherit ? record.tid : 0 });

		if (!counter)
			return tacho_error_no_memory();
		/* A count that went down is that of a new thread with an old id. */
		share.period = read->value - (read->value >= counter->value ? counter->value : 0);
		counter->value = read->value;
		record.id = read->id;
		record.event = tacho_recording_event(recording, read->id);
		if (!record.event)
			stage->resolver->without_event++;
		else if (share.period)
			TACHO_TRY(tacho_dispatch_sample(stage->tool, &share));
	}
	return NULL;
}

struct tacho_error *tacho_serial_stage_sample(struct tacho_serial_stage *stage)
{
	const struct tacho_sample *sample = &stage->resolver->decoder->sample;
	const struct tacho_record *record = sample->record;

	if (!tacho_sample_awaits_user_frames(sample))
		return deliver_counters(stage, sample);

	struct serial_stage_waiting *waiting =
		tacho_table_get(&stage->waiting, &(int64_t){ record->tid });
	struct held_sample *held = waiting ? tacho_vec_add(&waiting->samples) : NULL;
	if (!held || !(held->record = malloc(record->size)))
		return tacho_error_no_memory();
	held->moment = stage->resolver->moment;
	memcpy(held->record, record->bytes, record->size);
	return NULL;
}

/* `user` holds the marker and frames that go with `cookie`; it is empty if none came. */
static struct tacho_error *deliver_held(struct tacho_serial_stage *stage, struct held_sample *held,
					uint64_t cookie, const struct tacho_addresses *user)
{
	struct tacho_resolver *resolver = stage->resolver;
	TACHO_AUTOFREE void *record = TACHO_STEAL(held->record);

	resolver->moment = held->moment;
	tacho_decode_sample(resolver->decoder, record, (uint64_t)held->moment);

	struct tacho_sample sample = resolver->decoder->sample;
	const bool matches = sample.callchain[sample.callchain_depth - 1] == cookie;
	stage->joined.count = 0;
	if (!tacho_vec_append(&stage->joined, sample.callchain, sample.callchain_depth - 2) ||
	    (matches && !tacho_vec_append(&stage->joined, user->items, user->count)))
		return tacho_error_no_memory();
	sample.callchain = stage->joined.items;
	sample.callchain_depth = stage->joined.count;
	return deliver_counters(stage, &sample);
}

static struct tacho_error *deliver_waiting(struct tacho_serial_stage *stage,
					   struct serial_stage_waiting *waiting, uint64_t cookie,
					   const struct tacho_addresses *user)
{
	tacho_vec_each(held, &waiting->samples)
		TACHO_TRY(deliver_held(stage, held, cookie, user));
	tacho_vec_fini(&waiting->samples);
	return NULL;
}

struct tacho_error *tacho_serial_stage_deferred(struct tacho_serial_stage *stage)
{
	const struct tacho_deferred *deferred = &stage->resolver->decoder->as.deferred;
	struct serial_stage_waiting *waiting =
		tacho_table_find(&stage->waiting, &(int64_t){ deferred->record->tid });
	TACHO_AUTOFREE struct tacho_addresses user = { 0 };

	if (!waiting)
		return NULL;
	if (!tacho_vec_push(&user, (uint64_t)PERF_CONTEXT_USER) ||
	    !tacho_vec_append(&user, deferred->callchain, deferred->depth))
		return tacho_error_no_memory();
	return deliver_waiting(stage, waiting, deferred->cookie, &user);
}

struct tacho_error *tacho_serial_stage_flush(struct tacho_serial_stage *stage)
{
	const struct tacho_addresses none = { 0 };

	for (uint32_t i = 0; i < stage->waiting.count; i++)
		TACHO_TRY(deliver_waiting(stage, tacho_table_at(&stage->waiting, i), 0, &none));
	return NULL;
}

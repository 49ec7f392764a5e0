#include "format/features.h"

#include "format/fields.h"
#include "format/tracing.h"

const char *tacho_feature_name(unsigned feature)
{
	static const char *const names[TACHO_FEATURE_KNOWN] = {
		NULL,
		"TRACING_DATA",
		"BUILD_ID",
		"HOSTNAME",
		"OSRELEASE",
		"VERSION",
		"ARCH",
		"NRCPUS",
		"CPUDESC",
		"CPUID",
		"TOTAL_MEM",
		"CMDLINE",
		"EVENT_DESC",
		"CPU_TOPOLOGY",
		"NUMA_TOPOLOGY",
		"BRANCH_STACK",
		"PMU_MAPPINGS",
		"GROUP_DESC",
		"AUXTRACE",
		"STAT",
		"CACHE",
		"SAMPLE_TIME",
		"MEM_TOPOLOGY",
		"CLOCKID",
		"DIR_FORMAT",
		"BPF_PROG_INFO",
		"BPF_BTF",
		"COMPRESSED",
		"CPU_PMU_CAPS",
		"CLOCK_DATA",
		"HYBRID_TOPOLOGY",
		"PMU_CAPS",
	};

	return feature < TACHO_COUNT(names) ? names[feature] : NULL;
}

const char *tacho_feature_string(struct tacho_cursor *cur)
{
	struct tacho_cursor padded = tacho_cursor_slice(cur, tacho_cursor_u32(cur));
	const char *string = padded.left ? tacho_cursor_string(&padded) : "";

	cur->overrun |= padded.overrun;
	return string;
}

static struct tacho_error *add_build_id(struct tacho_recording *recording,
					const struct tacho_build_id_entry *entry, uint16_t misc)
{
	struct tacho_known_build_id known = { entry->path, entry->build_id, entry->pid,
					      misc & PERF_RECORD_MISC_CPUMODE_MASK };

	return tacho_recording_add_build_id(recording, &known);
}

static struct tacho_error *take_build_ids(struct tacho_recording *recording,
					  struct tacho_cursor *cur)
{
	while (cur->left && !cur->overrun) {
		tacho_cursor_u32(cur);

		const uint16_t misc = tacho_cursor_u16(cur);
		const uint64_t size = tacho_cursor_u16(cur);
		struct tacho_cursor body =
			tacho_cursor_slice(cur, size - sizeof(struct perf_event_header));
		struct tacho_build_id_entry entry = tacho_decode_build_id(&body, misc);

		cur->overrun |= body.overrun;
		if (!cur->overrun)
			TACHO_TRY(add_build_id(recording, &entry, misc));
	}
	return NULL;
}

static struct tacho_error *take_event_names(struct tacho_recording *recording,
					    struct tacho_cursor *cur)
{
	const uint32_t count = tacho_cursor_u32(cur), attr_size = tacho_cursor_u32(cur);

	for (uint32_t i = 0; i < count && i < recording->events.count; i++) {
		tacho_cursor_take(cur, attr_size, 1);

		const uint32_t id_count = tacho_cursor_u32(cur);
		const char *name = tacho_feature_string(cur);
		struct tacho_cursor ids = tacho_cursor_slice(cur, (uint64_t)id_count * 8);
		const uint64_t id = tacho_cursor_u64(&ids);
		struct tacho_recorded_event *event =
			id ? tacho_recording_event(recording, id) : NULL;

		if (cur->overrun)
			break;
		if (!event)
			event = recording->events.items[i];
		if (event && *name && !event->named)
			TACHO_TRY(tacho_recording_name_event(recording, event, name));
	}
	return NULL;
}

static void take_groups(struct tacho_recording *recording, struct tacho_cursor *cur)
{
	struct tacho_recorded_event **events = recording->events.items;
	uint64_t first_free = 0;

	for (uint32_t left = tacho_cursor_u32(cur); left; left--) {
		const char *name = tacho_feature_string(cur);
		const uint64_t leader = tacho_cursor_u32(cur), members = tacho_cursor_u32(cur);

		cur->overrun |= !members || leader < first_free ||
				leader + members > recording->events.count;
		if (cur->overrun)
			return;
		first_free = leader + members;
		for (uint64_t i = leader; i < first_free; i++) {
			events[i]->leader = (uint32_t)leader;
			events[i]->members = i == leader ? (uint32_t)members : 0;
		}
		events[leader]->group_name = strcmp(name, "{anon_group}") == 0 ? NULL : name;
	}
}

static struct tacho_error *name_tracepoints(struct tacho_recording *recording,
					    struct tacho_cursor *cur)
{
	TACHO_LOCAL(tacho_tracing) tracing = { 0 };

	TACHO_TRY(tacho_tracing_init(&tracing, cur));
	tacho_vec_each(slot, &recording->events) {
		struct tacho_recorded_event *event = *slot;

		if (event->named || event->attr.type != PERF_TYPE_TRACEPOINT)
			continue;

		const struct tacho_tracepoint *point =
			tacho_tracing_find(&tracing, event->attr.config);
		const char *name = point ? tacho_arena_printf(&recording->arena, "%s:%s",
							      point->system, point->name)
					 : event->name;
		if (!name)
			return tacho_error_no_memory();
		event->name = name;
	}
	return NULL;
}

/* Two lists of siblings come first. Old recordings end there. */
static void take_topology(struct tacho_recording *recording, struct tacho_cursor *cur)
{
	for (int list = 0; list < 2; list++)
		for (uint32_t count = tacho_cursor_u32(cur); count && !cur->overrun; count--)
			(void)tacho_feature_string(cur);
	if (!cur->overrun)
		recording->cpu_positions = (struct tacho_bytes){ cur->pos, cur->left };
}

int32_t tacho_feature_socket(const struct tacho_recording *recording, int32_t cpu)
{
	struct tacho_cursor cur = { recording->cpu_positions.data, recording->cpu_positions.size,
				    recording->swapped, cpu < 0 };

	(void)tacho_cursor_take(&cur, (uint64_t)cpu * 2 + 1, sizeof(uint32_t));

	const uint32_t socket = tacho_cursor_u32(&cur);
	return cur.overrun ? -1 : (int32_t)socket;
}

static struct tacho_error *act_on(struct tacho_recording *recording, unsigned feature,
				  struct tacho_cursor *cur)
{
	switch (feature) {
	case TACHO_FEATURE_TRACING_DATA:
		return name_tracepoints(recording, cur);
	case TACHO_FEATURE_BUILD_ID:
		return take_build_ids(recording, cur);
	case TACHO_FEATURE_EVENT_DESC:
		return take_event_names(recording, cur);
	case TACHO_FEATURE_GROUP_DESC:
		take_groups(recording, cur);
		break;
	case TACHO_FEATURE_CPU_TOPOLOGY:
		take_topology(recording, cur);
		return NULL;
	case TACHO_FEATURE_HOSTNAME:
		recording->hostname = tacho_feature_string(cur);
		break;
	case TACHO_FEATURE_OS_RELEASE:
		recording->os_release = tacho_feature_string(cur);
		break;
	case TACHO_FEATURE_ARCH:
		recording->arch = tacho_feature_string(cur);
		break;
	default:
		break;
	}
	return NULL;
}

struct tacho_error *tacho_feature_take(struct tacho_recording *recording, uint64_t feature,
				       struct tacho_bytes bytes,
				       struct tacho_diagnostics *diagnostics)
{
	/* A pipe ends its features with an empty one, numbered after the last that its writer knew.
	 */
	if (feature >= TACHO_FEATURE_BITS || (!bytes.size && feature >= TACHO_FEATURE_KNOWN))
		return NULL;

	bytes.data = tacho_arena_copy(&recording->arena, bytes.data, bytes.size);
	if (!bytes.data)
		return tacho_error_no_memory();
	recording->features[feature] = bytes;
	if (!bytes.size)
		return NULL;

	struct tacho_cursor cur = tacho_recording_feature(recording, (unsigned)feature);
	TACHO_TRY(act_on(recording, (unsigned)feature, &cur));
	if (cur.overrun)
		tacho_warn(diagnostics, TACHO_WARN_DAMAGED_INPUT, NULL,
			   "copy or record the file again",
			   "the recording's %s section is damaged, and is used only in part",
			   tacho_feature_name((unsigned)feature));
	return NULL;
}

static struct tacho_error *take_attr(struct tacho_recording *recording, struct tacho_cursor *cur)
{
	struct tacho_recorded_event *event;
	struct tacho_cursor ahead = *cur;

	tacho_cursor_u32(&ahead);

	const uint32_t stated = tacho_cursor_u32(&ahead),
		       size = stated ? stated : PERF_ATTR_SIZE_VER0;
	const void *attr = tacho_cursor_take(cur, size, 1);
	if (!attr || size < PERF_ATTR_SIZE_VER0)
		return tacho_error_new(TACHO_ERR_FORMAT, "copy or record the file again",
				       "an event's description is damaged: it claims %u bytes",
				       size);
	TACHO_TRY(tacho_recording_add_event(recording, attr, size, &event));
	while (cur->left >= sizeof(uint64_t))
		TACHO_TRY(tacho_recording_add_id(recording, event, tacho_cursor_u64(cur)));
	return NULL;
}

static struct tacho_error *take_update(struct tacho_recording *recording,
				       const struct tacho_event_update *update)
{
	if (!update->event)
		return NULL;

	struct tacho_recorded_event *event = recording->events.items[update->event->index];
	if (update->kind == TACHO_UPDATE_NAME)
		return tacho_recording_name_event(recording, event, update->text);
	if (update->kind == TACHO_UPDATE_SCALE)
		event->scale = update->scale;
	if (update->kind == TACHO_UPDATE_UNIT) {
		event->unit = tacho_arena_strdup(&recording->arena, update->text);
		if (!event->unit)
			return tacho_error_no_memory();
	}
	return NULL;
}

struct tacho_error *tacho_feature_take_record(struct tacho_recording *recording,
					      const struct tacho_decoder *decoded,
					      struct tacho_diagnostics *diagnostics)
{
	const struct tacho_record *record = &decoded->record;
	struct tacho_cursor cur = { record->bytes, record->size, record->swapped, false };
	uint64_t feature;

	tacho_cursor_take(&cur, 1, sizeof(struct perf_event_header));
	switch (record->type) {
	case TACHO_RECORD_ATTR:
		return take_attr(recording, &cur);
	case TACHO_RECORD_EVENT_UPDATE:
		return take_update(recording, &decoded->as.event_update);
	case TACHO_RECORD_BUILD_ID:
		return add_build_id(recording, &decoded->as.build_id, record->misc);
	case TACHO_RECORD_TRACING_DATA:
		return tacho_feature_take(recording, TACHO_FEATURE_TRACING_DATA,
					  decoded->as.tracing_data.data, diagnostics);
	case TACHO_RECORD_FEATURE:
		feature = tacho_cursor_u64(&cur);
		return cur.overrun ? NULL
				   : tacho_feature_take(recording, feature,
							(struct tacho_bytes){ cur.pos, cur.left },
							diagnostics);
	default:
		return NULL;
	}
}

bool tacho_feature_clock(const struct tacho_recording *recording, struct tacho_clock_reference *out)
{
	struct tacho_cursor cur = tacho_recording_feature(recording, TACHO_FEATURE_CLOCK_DATA);

	tacho_cursor_take(&cur, 2, sizeof(uint32_t)); /* the version, and which clock */
	out->unix_ns = tacho_cursor_u64(&cur);
	out->time_ns = tacho_cursor_u64(&cur);
	return !cur.overrun;
}

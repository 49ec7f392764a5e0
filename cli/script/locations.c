/* Addresses as text. Each distinct location is symbolized and formatted once. */
#include "script/script.h"

/* With more text than this kept, start again: memory stays flat however many addresses there are.
 */
#define MAX_PIECE_BYTES ((size_t)64 << 20)
#define FILLED_TOGETHER 64

struct location_text {
	struct piece_key {
		uint64_t offset;
		uint32_t image, form;
	} key;
	const char *text;
	uint32_t length;
	bool ends_stack;
};

void script_locations_init(struct script_locations *locations, const struct script *script)
{
	*locations = (struct script_locations){ .options = script->options,
						.format = script->format,
						.pieces = TACHO_TABLE(struct piece_key,
								      struct location_text) };
}

void script_locations_fini(struct script_locations *locations)
{
	tacho_symbolizer_fini(&locations->symbolizer);
	tacho_table_fini(&locations->pieces);
	tacho_arena_fini(&locations->piece_text);
	tacho_error_free(locations->failure);
}

const char *script_image_name(const struct script_options *options,
			      const struct tacho_location *location)
{
	const struct tacho_image *image = location->image;

	if (!image)
		return "[unknown]";
	if (image->spec.kind == TACHO_IMAGE_KERNEL && options->kernel_path &&
	    tacho_image_opts(image)->vmlinux)
		return tacho_image_opts(image)->vmlinux;
	/* perf knows a module by its path only from the table of build-ids. */
	if (image->spec.kind == TACHO_IMAGE_MODULE &&
	    (image->spec.build_id.size || !tacho_image_build_id(image).size))
		return image->name;
	return image->spec.kind == TACHO_IMAGE_KSYMBOL ? image->name : image->spec.path;
}

uint64_t script_frame_address(const struct tacho_location *location)
{
	const bool has_file = location->image && location->image->spec.kind != TACHO_IMAGE_JIT &&
			      location->image->spec.kind != TACHO_IMAGE_MODULE;

	return has_file ? location->offset : location->address;
}

static bool is_listed(const char *list, const char *name)
{
	for (const char *at = list; at && name; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
		if (strcspn(at, ",") == strlen(name) && tacho_starts_with(at, name))
			return true;
	return false;
}

/* Returns whether the stack is to end here. */
static bool format_location(struct script_locations *locations, const struct script_plan *plan,
			    enum script_role role, const struct tacho_location *location,
			    struct tacho_text *out)
{
	const struct script_options *options = locations->options;
	const bool has_lines = plan->fields & FIELD_SRCLINE && role <= ROLE_FRAME;
	const bool has_inlines =
		role == ROLE_FRAME && options->inline_frames && plan->fields & FIELD_SYM;
	const bool has_names = plan->fields & (FIELD_SYM | FIELD_SRCLINE) || role == ROLE_BRANCH ||
			       options->stop_symbols;

	if (!has_names) {
		locations->format->frame(options, plan, role, location,
					 &(struct tacho_frame){ .address = location->address,
								.offset = location->offset },
					 out);
		return false;
	}
	if (!locations->failure)
		locations->failure = tacho_symbolize(
			&locations->symbolizer, location->image, tacho_location_code(location),
			(has_lines ? TACHO_FRAMES_LINES : 0) |
				(has_inlines ? TACHO_FRAMES_INLINE : 0));
	for (size_t i = 0; !locations->failure && i < locations->symbolizer.frames.count; i++) {
		const struct tacho_frame frame =
			tacho_symbolizer_frame(&locations->symbolizer, location, i);

		locations->format->frame(options, plan, role, location, &frame, out);
		if (role == ROLE_FRAME && is_listed(options->stop_symbols, frame.symbol))
			return true;
	}
	return false;
}

struct location_request {
	const struct script_plan *plan;
	const struct tacho_location *location;
	struct piece_key key;
	uint32_t hash;
	enum script_role role;
};

static TACHO_HOT_INLINE struct location_request request_of(const struct script_plan *plan,
							   enum script_role role,
							   const struct tacho_location *location)
{
	const struct piece_key key = {
		.offset = location->offset,
		.image = location->image ? location->image->id : TACHO_NO_ID,
		.form = (plan->fields & FIELDS_OF_LOCATION) | role << 1 | location->is_return,
	};

	/* As tacho_table_hash, for a size that is known. */
	return (struct location_request){ plan, location, key,
					  (uint32_t)tacho_hash_bytes(&key, sizeof(key)), role };
}

static __attribute__((noinline)) bool add_new_location(struct script_locations *locations,
						       const struct location_request *request,
						       struct tacho_text *out)
{
	const size_t start = out->length;
	const bool ends_stack =
		format_location(locations, request->plan, request->role, request->location, out);
	const size_t length = out->length - start;

	if (!request->location->image || request->role == ROLE_DATA || !length ||
	    length > MAX_PIECE_BYTES || locations->failure)
		return !ends_stack;
	if (locations->piece_bytes > MAX_PIECE_BYTES) {
		tacho_table_fini(&locations->pieces);
		tacho_arena_fini(&locations->piece_text);
		locations->piece_bytes = 0;
	}
	locations->piece_bytes += length + sizeof(struct location_text);

	/* Without memory to keep it, it is made again the next time. */
	const char *text = tacho_arena_copy(&locations->piece_text, out->bytes + start, length);
	struct location_text *piece =
		text ? tacho_table_add_hashed(&locations->pieces, &request->key, request->hash)
		     : NULL;
	if (piece)
		*piece = (struct location_text){ request->key, text, (uint32_t)length, ends_stack };
	return !ends_stack;
}

static TACHO_HOT_INLINE bool add_location(struct script_locations *locations,
					  const struct location_request *request,
					  struct tacho_text *out)
{
	const struct location_text *piece =
		tacho_table_find_hashed(&locations->pieces, &request->key, request->hash);

	if (TACHO_UNLIKELY(!piece))
		return add_new_location(locations, request, out);
	tacho_text_append(out, piece->text, piece->length);
	return !piece->ends_stack;
}

bool script_add_location(struct script *script, const struct script_plan *plan,
			 enum script_role role, const struct tacho_location *location)
{
	const struct location_request request = request_of(plan, role, location);
	const bool goes_on = add_location(&script->locations, &request, &script->out);

	if (TACHO_UNLIKELY(script->locations.failure))
		script_fail(script, TACHO_STEAL(script->locations.failure));
	return goes_on;
}

void script_add_leaf(struct script *script, const struct script_plan *plan,
		     const struct tacho_location *location)
{
	/* Records that are yet to come may change where the names of JIT code are looked for. */
	if (location->image && location->image->spec.kind == TACHO_IMAGE_JIT)
		script_add_location(script, plan, ROLE_LEAF, location);
	else if (!tacho_vec_push(&script->deferred, (struct script_deferred_symbol){
							    script->out.length, plan, *location }))
		script->out.failed = true;
}

/*
 * A large program is sampled at so many addresses that finding a piece misses the CPU's caches
 * three times: for its slot, its entry and its text. In a batch, those misses overlap.
 */
static void prefetch_pieces(const struct tacho_table *pieces,
			    const struct location_request *requests, size_t count)
{
	uint32_t likely[FILLED_TOGETHER];

	for (size_t i = 0; i < count; i++)
		tacho_hash_prefetch(&pieces->index, requests[i].hash);
	for (size_t i = 0; i < count; i++)
		likely[i] = tacho_table_prefetch_entry(pieces, requests[i].hash);
	for (size_t i = 0; i < count; i++) {
		if (likely[i] == TACHO_NO_ID)
			continue;

		const struct location_text *piece = tacho_table_at(pieces, likely[i]);
		__builtin_prefetch(piece->text);
		__builtin_prefetch(piece->text + piece->length - 1);
	}
}

void script_locations_fill(struct script_locations *locations, const char *text, size_t start,
			   const struct script_deferred_symbol *deferred, size_t count,
			   struct tacho_text *out)
{
	struct location_request requests[FILLED_TOGETHER];

	for (size_t taken; count; deferred += taken, count -= taken) {
		taken = TACHO_MIN(count, FILLED_TOGETHER);
		for (size_t i = 0; i < taken; i++)
			requests[i] =
				request_of(deferred[i].plan, ROLE_LEAF, &deferred[i].location);
		prefetch_pieces(&locations->pieces, requests, taken);
		for (size_t i = 0; i < taken; start = deferred[i++].at) {
			tacho_text_append(out, text + start, deferred[i].at - start);
			add_location(locations, &requests[i], out);
		}
	}
}

static void count_stack(struct script *script, const struct tacho_sample *sample,
			enum tacho_stack_end end, const struct tacho_locations *locations)
{
	const struct tacho_recorded_event *recorded = sample->record->event;
	/* Time off the CPU is part of the first event, as in a report. */
	const struct tacho_recorded_event *event =
		script->plans.items[recorded->index].has_spans
			? script->stream->recording.events.items[0]
			: recorded;
	const uint64_t weight = TACHO_MAX(sample->period, 1);

	tacho_truncations_count(&script->truncations, event->index, event->name, weight);
	if (end > TACHO_STACK_WHOLE)
		tacho_truncations_add(
			&script->truncations,
			&(struct tacho_bad_stack){ script->stream, recorded, event->index, end,
						   event != recorded, locations->items,
						   locations->count },
			weight);
}

enum tacho_stack_end script_add_stack(struct script *script, const struct script_line *line,
				      const struct tacho_sample *sample)
{
	struct tacho_resolver *resolver = sample->resolver;
	struct tacho_locations *locations = &resolver->locations;
	struct tacho_chain chain = { 0 };

	script_fail(script, tacho_chain_build(&resolver->chains, sample, line->view, &chain));
	if (!tacho_chain_locations(&chain, line->view, sample->record->time_ns, locations))
		script_fail(script, tacho_error_no_memory());

	count_stack(script, sample, chain.end, locations);

	const size_t depth = TACHO_MIN(locations->count, script->options->max_stack);
	for (struct tacho_location *location = locations->items;
	     location != locations->items + depth; location++) {
		/* For the callers that it unwinds, perf shows an address within the call. */
		if (line->plan->unwound && location->is_return &&
		    !tacho_is_kernel_mode(location->cpumode)) {
			location->offset = tacho_location_code(location);
			location->address--;
			location->is_return = false;
		}
		if (!script_add_location(script, line->plan, ROLE_FRAME, location))
			break;
	}
	return chain.end;
}

/* Addresses as text. Each distinct location is symbolized and formatted once. */
#include "script/script.h"

/* With more text than this kept, start again: memory stays flat however many addresses there are.
 */
#define MAX_PIECE_BYTES ((size_t)16 << 20)
#define RECENT_BITS 13

struct location_text {
	struct piece_key {
		uint64_t offset;
		uint32_t image, form;
	} key;
	const char *text;
	uint32_t length;
	bool ends_stack;
};

/* The stacks of one process repeat few addresses: this spares them the maps and the table. */
struct script_recent_frame {
	uint64_t address;
	uint64_t context; /* the version of the maps, and the kind of frame; 0: empty */
	const char *text;
	uint32_t form;
	uint32_t length : 31, ends_stack : 1;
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
	free(locations->recent);
	tacho_error_free(locations->failure);
}

const char *script_image_name(const struct script_options *options, const struct tacho_image *image)
{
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

static void forget_pieces(struct script_locations *locations)
{
	tacho_table_fini(&locations->pieces);
	tacho_arena_fini(&locations->piece_text);
	locations->piece_bytes = 0;
	if (locations->recent)
		memset(locations->recent, 0, sizeof(*locations->recent) << RECENT_BITS);
}

/* Append a location. The result has no text unless that has been kept. */
static struct location_text add_kept(struct script_locations *locations,
				     const struct script_plan *plan, enum script_role role,
				     const struct tacho_location *location, struct tacho_text *out)
{
	struct location_text made = {
		.key = { .offset = location->offset,
			 .image = location->image ? location->image->id : TACHO_NO_ID,
			 .form = (plan->fields & FIELDS_OF_LOCATION) | role << 1 |
				 location->is_return },
	};
	struct location_text *piece = tacho_table_find(&locations->pieces, &made.key);
	const size_t start = out->length;

	if (piece) {
		tacho_text_append(out, piece->text, piece->length);
		return *piece;
	}
	made.ends_stack = format_location(locations, plan, role, location, out);

	const size_t length = out->length - start;
	if (role == ROLE_DATA || !length || length > MAX_PIECE_BYTES || locations->failure)
		return made;
	if (locations->piece_bytes > MAX_PIECE_BYTES)
		forget_pieces(locations);
	locations->piece_bytes += length + sizeof(made);

	/* Without memory to keep it, it is made again the next time. */
	made.text = tacho_arena_copy(&locations->piece_text, out->bytes + start, length);
	made.length = (uint32_t)length;
	piece = made.text ? tacho_table_get(&locations->pieces, &made.key) : NULL;
	if (piece)
		*piece = made;
	return made;
}

bool script_add_location(struct script *script, const struct script_plan *plan,
			 enum script_role role, const struct tacho_location *location)
{
	struct script_locations *locations = &script->locations;
	const bool ends_stack = add_kept(locations, plan, role, location, &script->out).ends_stack;

	if (TACHO_UNLIKELY(locations->failure))
		script_fail(script, TACHO_STEAL(locations->failure));
	return !ends_stack;
}

static void count_stack(struct script *script, const struct script_line *line,
			const struct tacho_sample *sample, const struct tacho_chain *chain)
{
	const struct tacho_recorded_event *recorded = sample->record->event;
	/* Time off the CPU is part of the first event, as in a report. */
	const struct tacho_recorded_event *event =
		line->plan->has_spans ? script->stream->recording.events.items[0] : recorded;
	const uint64_t weight = TACHO_MAX(sample->period, 1);
	struct tacho_locations *locations = &sample->resolver->locations;

	tacho_truncations_count(&script->truncations, event->index, event->name, weight);
	if (chain->end <= TACHO_STACK_WHOLE)
		return;
	if (!tacho_chain_locations(chain, line->view, sample->record->time_ns, locations))
		script_fail(script, tacho_error_no_memory());
	tacho_truncations_add(&script->truncations,
			      &(struct tacho_bad_stack){ script->stream, recorded, event->index,
							 chain->end, event != recorded,
							 locations->items, locations->count },
			      weight);
}

/* `wanted` says which frame it is. Returns whether the stack is to end here. */
static __attribute__((noinline)) bool add_new_frame(struct script *script,
						    const struct script_line *line,
						    struct script_recent_frame wanted,
						    struct script_recent_frame *recent)
{
	struct tacho_location location = tacho_location_in_context(
		line->view, wanted.context, wanted.address, line->record->time_ns);

	/* For the callers that it unwinds, perf shows an address within the call. */
	if (line->plan->unwound && location.is_return && !tacho_is_kernel_mode(location.cpumode)) {
		location.offset = tacho_location_code(&location);
		location.address--;
		location.is_return = false;
	}

	const struct location_text piece =
		add_kept(&script->locations, line->plan, ROLE_FRAME, &location, &script->out);
	script_fail(script, TACHO_STEAL(script->locations.failure));
	wanted.text = piece.text;
	wanted.length = piece.length;
	wanted.ends_stack = piece.ends_stack;
	/* What is at an address of JIT code depends on the time. */
	if (piece.text && (!location.image || location.image->spec.kind != TACHO_IMAGE_JIT))
		*recent = wanted;
	return piece.ends_stack;
}

enum tacho_stack_end script_add_stack(struct script *script, const struct script_line *line,
				      const struct tacho_sample *sample)
{
	const struct tacho_view *view = line->view;
	const uint32_t form = (line->plan->fields & FIELDS_OF_LOCATION) | line->plan->unwound;
	struct script_locations *locations = &script->locations;
	struct tacho_chain chain = { 0 };

	script_fail(script, tacho_chain_build(&sample->resolver->chains, sample, view, &chain));
	count_stack(script, line, sample, &chain);
	if (!locations->recent &&
	    !(locations->recent = tacho_zeros(1 << RECENT_BITS, sizeof(*locations->recent)))) {
		script_fail(script, tacho_error_no_memory());
		return chain.end;
	}

	struct tacho_context_walk walk = tacho_context_walk(&chain, view);
	bool ends_stack = false;
	for (size_t left = script->options->max_stack;
	     left && !ends_stack && tacho_context_step(&walk, view); left--) {
		const uint64_t context = walk.context;
		struct script_recent_frame *recent =
			&locations->recent[tacho_context_hash(&walk) >> (64 - RECENT_BITS)];

		if (TACHO_LIKELY(recent->address == walk.address && recent->context == context &&
				 recent->form == form)) {
			tacho_text_append(&script->out, recent->text, recent->length);
			ends_stack = recent->ends_stack;
		} else {
			ends_stack = add_new_frame(
				script, line,
				(struct script_recent_frame){
					.address = walk.address, .context = context, .form = form },
				recent);
		}
	}
	return chain.end;
}

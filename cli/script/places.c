/* Addresses as text. Each distinct place is named and formatted once. */
#include "script/script.h"

/* With more text than this kept, start again: memory stays flat however many places there are. */
#define MOST_PIECE_BYTES ((size_t)64 << 20)
#define FILLED_TOGETHER 64

struct piece {
	struct piece_key {
		uint64_t offset;
		uint32_t image, form;
	} key;
	const char *text;
	uint32_t length;
	bool ends_stack;
};

bool script_namer_init(struct script_namer *namer, const struct script *script)
{
	*namer = (struct script_namer){ .options = script->options,
					.format = script->format,
					.resolver = tacho_resolver_new(script->stream, NULL),
					.pieces = TACHO_TABLE(struct piece_key, struct piece) };
	return namer->resolver;
}

void script_namer_fini(struct script_namer *namer)
{
	tacho_resolver_free(namer->resolver);
	tacho_table_fini(&namer->pieces);
	tacho_arena_fini(&namer->piece_text);
	tacho_error_free(namer->failure);
}

const char *script_image_name(const struct script_options *options, const struct tacho_place *place)
{
	const struct tacho_image *image = place->image;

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

uint64_t script_frame_address(const struct tacho_place *place)
{
	const bool has_file = place->image && place->image->spec.kind != TACHO_IMAGE_JIT &&
			      place->image->spec.kind != TACHO_IMAGE_MODULE;

	return has_file ? place->offset : place->address;
}

static bool is_listed(const char *list, const char *name)
{
	for (const char *at = list; at && name; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
		if (strcspn(at, ",") == strlen(name) && tacho_starts_with(at, name))
			return true;
	return false;
}

/* Returns whether the stack is to end here. */
static bool format_place(struct script_namer *namer, const struct script_plan *plan,
			 enum script_role role, const struct tacho_place *place,
			 struct tacho_text *out)
{
	const struct script_options *options = namer->options;
	const bool has_lines = plan->fields & FIELD_SRCLINE && role <= ROLE_FRAME;
	const bool has_inlines =
		role == ROLE_FRAME && options->inline_frames && plan->fields & FIELD_SYM;
	const bool has_names = plan->fields & (FIELD_SYM | FIELD_SRCLINE) || role == ROLE_BRANCH ||
			       options->stop_symbols;

	if (!has_names) {
		namer->format->frame(
			options, plan, role, place,
			&(struct tacho_frame){ .address = place->address, .offset = place->offset },
			out);
		return false;
	}
	namer->resolver->frames.count = 0;
	if (!namer->failure)
		namer->failure =
			tacho_resolver_add_frames(namer->resolver, place,
						  (has_lines ? TACHO_FRAMES_LINES : 0) |
							  (has_inlines ? TACHO_FRAMES_INLINE : 0));
	tacho_vec_each(frame, &namer->resolver->frames) {
		namer->format->frame(options, plan, role, place, frame, out);
		if (role == ROLE_FRAME && is_listed(options->stop_symbols, frame->symbol))
			return true;
	}
	return false;
}

struct request {
	const struct script_plan *plan;
	const struct tacho_place *place;
	struct piece_key key;
	uint32_t hash;
	enum script_role role;
};

static TACHO_HOT_INLINE struct request request_of(const struct script_plan *plan,
						  enum script_role role,
						  const struct tacho_place *place)
{
	const struct piece_key key = {
		.offset = place->offset,
		.image = place->image ? place->image->id : TACHO_NO_ID,
		.form = (plan->fields & FIELDS_OF_PLACE) | role << 1 | place->is_return,
	};

	/* As tacho_table_hash, for a size that is known. */
	return (struct request){ plan, place, key, (uint32_t)tacho_hash_bytes(&key, sizeof(key)),
				 role };
}

static __attribute__((noinline)) bool add_new_place(struct script_namer *namer,
						    const struct request *request,
						    struct tacho_text *out)
{
	const size_t start = out->length;
	const bool ends_stack =
		format_place(namer, request->plan, request->role, request->place, out);
	const size_t length = out->length - start;

	if (!request->place->image || request->role == ROLE_DATA || !length ||
	    length > MOST_PIECE_BYTES || namer->failure)
		return !ends_stack;
	if (namer->piece_bytes > MOST_PIECE_BYTES) {
		tacho_table_fini(&namer->pieces);
		tacho_arena_fini(&namer->piece_text);
		namer->piece_bytes = 0;
	}
	namer->piece_bytes += length + sizeof(struct piece);

	/* Without memory to keep it, it is made again the next time. */
	const char *text = tacho_arena_copy(&namer->piece_text, out->bytes + start, length);
	struct piece *piece =
		text ? tacho_table_add_hashed(&namer->pieces, &request->key, request->hash) : NULL;
	if (piece)
		*piece = (struct piece){ request->key, text, (uint32_t)length, ends_stack };
	return !ends_stack;
}

static TACHO_HOT_INLINE bool add_place(struct script_namer *namer, const struct request *request,
				       struct tacho_text *out)
{
	const struct piece *piece =
		tacho_table_find_hashed(&namer->pieces, &request->key, request->hash);

	if (TACHO_UNLIKELY(!piece))
		return add_new_place(namer, request, out);
	tacho_text_append(out, piece->text, piece->length);
	return !piece->ends_stack;
}

bool script_add_place(struct script *script, const struct script_plan *plan, enum script_role role,
		      const struct tacho_place *place)
{
	const struct request request = request_of(plan, role, place);
	const bool goes_on = add_place(&script->namer, &request, &script->out);

	if (TACHO_UNLIKELY(script->namer.failure))
		script_fail(script, TACHO_STEAL(script->namer.failure));
	return goes_on;
}

void script_add_leaf(struct script *script, const struct script_plan *plan,
		     const struct tacho_place *place)
{
	/* Records that are yet to come may change where the names of JIT code are looked for. */
	if (place->image && place->image->spec.kind == TACHO_IMAGE_JIT)
		script_add_place(script, plan, ROLE_LEAF, place);
	else if (!tacho_vec_push(&script->holes,
				 (struct script_hole){ script->out.length, plan, *place }))
		script->out.failed = true;
}

/*
 * A large program is sampled at so many places that finding a piece misses the CPU's caches three
 * times: for its slot, its entry and its text. In a batch, those misses overlap.
 */
static void prefetch_pieces(const struct tacho_table *pieces, const struct request *requests,
			    size_t count)
{
	uint32_t likely[FILLED_TOGETHER];

	for (size_t i = 0; i < count; i++)
		tacho_hash_prefetch(&pieces->index, requests[i].hash);
	for (size_t i = 0; i < count; i++)
		likely[i] = tacho_table_prefetch_entry(pieces, requests[i].hash);
	for (size_t i = 0; i < count; i++) {
		if (likely[i] == TACHO_NO_ID)
			continue;

		const struct piece *piece = tacho_table_at(pieces, likely[i]);
		__builtin_prefetch(piece->text);
		__builtin_prefetch(piece->text + piece->length - 1);
	}
}

void script_namer_fill(struct script_namer *namer, const char *text, size_t start,
		       const struct script_hole *holes, size_t count, struct tacho_text *out)
{
	struct request requests[FILLED_TOGETHER];

	for (size_t taken; count; holes += taken, count -= taken) {
		taken = TACHO_MIN(count, FILLED_TOGETHER);
		for (size_t i = 0; i < taken; i++)
			requests[i] = request_of(holes[i].plan, ROLE_LEAF, &holes[i].place);
		prefetch_pieces(&namer->pieces, requests, taken);
		for (size_t i = 0; i < taken; start = holes[i++].at) {
			tacho_text_append(out, text + start, holes[i].at - start);
			add_place(namer, &requests[i], out);
		}
	}
}

enum tacho_stack_end script_add_stack(struct script *script, const struct script_line *line,
				      const struct tacho_sample *sample)
{
	struct tacho_resolver *resolver = sample->resolver;
	struct tacho_places *places = &resolver->places;
	struct tacho_chain chain = { 0 };

	script_fail(script, tacho_chain_build(&resolver->chains, sample, line->view, &chain));
	if (!tacho_chain_places(&chain, line->view, sample->record->time_ns, places))
		script_fail(script, tacho_error_no_memory());

	const size_t depth = TACHO_MIN(places->count, script->options->max_stack);
	for (struct tacho_place *place = places->items; place != places->items + depth; place++) {
		/* For the callers that it unwinds, perf shows an address within the call. */
		if (line->plan->unwound && place->is_return &&
		    !tacho_is_kernel_mode(place->cpumode)) {
			place->offset = tacho_place_code(place);
			place->address--;
			place->is_return = false;
		}
		if (!script_add_place(script, line->plan, ROLE_FRAME, place))
			break;
	}
	script->stack_ends[chain.end] += chain.count != 0;
	return chain.end;
}

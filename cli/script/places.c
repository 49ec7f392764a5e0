/* Addresses as text. Each distinct place is named and formatted once. */
#include "script/script.h"

/* With more text than this kept, start again: memory stays flat however many places there are. */
#define MOST_PIECE_BYTES ((size_t)64 << 20)

const char *script_image_name(const struct script *script, const struct tacho_place *place)
{
	const struct tacho_image *image = place->image;

	if (!image)
		return "[unknown]";
	if (image->spec.kind == TACHO_IMAGE_KERNEL && script->options->kernel_path &&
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
static bool format_place(struct script *script, const struct script_plan *plan,
			 enum script_role role, const struct tacho_place *place)
{
	struct tacho_resolver *resolver = script->namer;
	const bool has_lines = plan->fields & FIELD_SRCLINE && role <= ROLE_FRAME;
	const bool has_inlines =
		role == ROLE_FRAME && script->options->inline_frames && plan->fields & FIELD_SYM;
	const bool has_names = plan->fields & (FIELD_SYM | FIELD_SRCLINE) || role == ROLE_BRANCH ||
			       script->options->stop_symbols;

	if (!has_names) {
		script->format->frame(
			script, plan, role, place,
			&(struct tacho_frame){ .address = place->address, .offset = place->offset },
			&script->out);
		return false;
	}
	resolver->frames.count = 0;
	script_fail(script,
		    tacho_resolver_add_frames(resolver, place,
					      (has_lines ? TACHO_FRAMES_LINES : 0) |
						      (has_inlines ? TACHO_FRAMES_INLINE : 0)));
	tacho_vec_each(frame, &resolver->frames) {
		script->format->frame(script, plan, role, place, frame, &script->out);
		if (role == ROLE_FRAME && is_listed(script->options->stop_symbols, frame->symbol))
			return true;
	}
	return false;
}

static __attribute__((noinline)) bool add_new_place(struct script *script,
						    const struct script_plan *plan,
						    enum script_role role,
						    const struct tacho_place *place,
						    const struct script_piece_key *key)
{
	const size_t start = script->out.length;
	const bool ends_stack = format_place(script, plan, role, place);
	const size_t length = script->out.length - start;

	if (!place->image || role == ROLE_DATA || !length || length > MOST_PIECE_BYTES)
		return !ends_stack;
	if (script->piece_bytes > MOST_PIECE_BYTES) {
		tacho_table_fini(&script->pieces);
		tacho_arena_fini(&script->piece_text);
		script->piece_bytes = 0;
	}
	script->piece_bytes += length + sizeof(struct script_piece);

	/* Without memory to keep it, it is made again the next time. */
	const char *text = tacho_arena_copy(&script->piece_text, script->out.bytes + start, length);
	struct script_piece *piece = text ? tacho_table_get(&script->pieces, key) : NULL;
	if (piece)
		*piece = (struct script_piece){ *key, text, (uint32_t)length, ends_stack };
	return !ends_stack;
}

static struct script_piece_key key_of(const struct script_plan *plan, enum script_role role,
				      const struct tacho_place *place)
{
	return (struct script_piece_key){
		.offset = place->offset,
		.image = place->image ? place->image->id : TACHO_NO_ID,
		.form = (plan->fields & FIELDS_OF_PLACE) | role << 1 | place->is_return,
	};
}

/* As tacho_table_hash, for a size that is known. */
static uint32_t hash_of(const struct script_piece_key *key)
{
	return (uint32_t)tacho_hash_bytes(key, sizeof(*key));
}

static TACHO_HOT_INLINE bool add_place(struct script *script, const struct script_plan *plan,
				       enum script_role role, const struct tacho_place *place,
				       const struct script_piece_key *key, uint32_t hash)
{
	const struct script_piece *piece = tacho_table_find_hashed(&script->pieces, key, hash);

	if (TACHO_UNLIKELY(!piece))
		return add_new_place(script, plan, role, place, key);
	tacho_text_append(&script->out, piece->text, piece->length);
	return !piece->ends_stack;
}

bool script_add_place(struct script *script, const struct script_plan *plan, enum script_role role,
		      const struct tacho_place *place)
{
	const struct script_piece_key key = key_of(plan, role, place);

	return add_place(script, plan, role, place, &key, hash_of(&key));
}

/*
 * A large program is sampled at so many places that finding a piece misses the CPU's caches three
 * times: for its slot, its entry and its text. Lines wait in a batch, so that those misses overlap.
 */
void script_add_leaf_later(struct script *script, const struct script_plan *plan,
			   const struct tacho_place *place)
{
	struct script_hole *hole = &script->holes[script->hole_count++];

	*hole = (struct script_hole){ script->out.length, plan, *place,
				      key_of(plan, ROLE_LEAF, place), 0 };
	if (script->hole_count == SCRIPT_HOLES)
		script_fill_holes(script);
}

static bool matches_any(const void *wanted, uint32_t id)
{
	(void)wanted;
	(void)id;
	return true;
}

static void prefetch_pieces(struct script *script)
{
	const struct script_piece *likely[SCRIPT_HOLES];
	size_t count = 0;

	for (size_t i = 0; i < script->hole_count; i++) {
		script->holes[i].hash = hash_of(&script->holes[i].key);
		tacho_hash_prefetch(&script->pieces.index, script->holes[i].hash);
	}
	for (size_t i = 0; i < script->hole_count; i++) {
		const uint32_t id = tacho_hash_find(&script->pieces.index, script->holes[i].hash,
						    matches_any, NULL);

		if (id != TACHO_NO_ID) {
			likely[count] = tacho_table_at(&script->pieces, id);
			__builtin_prefetch(likely[count]);
			__builtin_prefetch(&likely[count++]->length);
		}
	}
	for (size_t i = 0; i < count; i++) {
		__builtin_prefetch(likely[i]->text);
		__builtin_prefetch(likely[i]->text + likely[i]->length - 1);
	}
}

void script_fill_holes(struct script *script)
{
	struct tacho_text *out = &script->out, *rest = &script->scratch;
	const size_t start = script->holes[0].at, end = out->length;

	if (!script->hole_count)
		return;
	prefetch_pieces(script);
	rest->length = 0;
	tacho_text_append(rest, out->bytes + start, end - start);
	out->failed |= rest->failed;
	out->length = start;

	const char *after = tacho_text_string(rest);
	for (size_t i = 0; i < script->hole_count && !out->failed; i++) {
		const struct script_hole *hole = &script->holes[i];
		const size_t next = i + 1 < script->hole_count ? hole[1].at : end;

		add_place(script, hole->plan, ROLE_LEAF, &hole->place, &hole->key, hole->hash);
		tacho_text_append(out, after + (hole->at - start), next - hole->at);
	}
	script->hole_count = 0;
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

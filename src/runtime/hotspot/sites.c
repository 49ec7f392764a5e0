#include "runtime/hotspot/sites.h"

#include "runtime/hotspot/methods.h"

bool tacho_jvm_follows_call(const struct tacho_jvm *vm, uint64_t pc)
{
	unsigned char before[7];

	return tacho_runtime_read(vm->target, pc - sizeof(before), before, sizeof(before)) &&
	       tacho_x86_ends_with_call(before, sizeof(before));
}

static struct tacho_jvm_neighbours exactly(const struct tacho_jvm_pc_desc *desc)
{
	return (struct tacho_jvm_neighbours){ desc, desc };
}

/* Find the way out of a site, and the descriptors that say where it is. */
static struct tacho_jvm_neighbours trace_compiled(struct tacho_jvm *vm, struct tacho_jvm_site *site,
						  uint64_t pc, bool interrupted)
{
	const struct tacho_jvm_blob *blob = site->blob;
	const bool is_dense = blob->debug_info->is_dense;
	const struct tacho_jvm_pc_desc *desc = interrupted ? NULL : tacho_jvm_desc_at(blob, pc);
	struct tacho_jvm_neighbours neighbours = { 0 };

	if (desc) {
		site->follows_call = true;
		site->path.goal = TACHO_JVM_FULL_FRAME;
		return exactly(desc);
	}
	site->path = tacho_jvm_path_find(vm, blob, pc, is_dense ? NULL : &neighbours);
	if (pc < blob->frame_complete)
		return exactly(NULL);
	/* A dense descriptor is at the end of the instructions that it describes. */
	return is_dense ? exactly(tacho_jvm_desc_from(blob, pc + interrupted)) : neighbours;
}

/* The outer frames on which both agree. Returns their number, which may be 0. */
static size_t frames_between(struct tacho_jvm *vm, const struct tacho_jvm_blob *blob,
			     struct tacho_jvm_neighbours neighbours,
			     uint64_t out[TACHO_JVM_MAX_INLINED])
{
	const size_t count = tacho_jvm_desc_frames(vm, blob, neighbours.ahead, out);
	uint64_t other[TACHO_JVM_MAX_INLINED];
	size_t first = count;

	if (neighbours.behind == neighbours.ahead)
		return count;
	for (size_t left = tacho_jvm_desc_frames(vm, blob, neighbours.behind, other);
	     left && first;) {
		const uint64_t frame = out[first - 1], differences = frame ^ other[--left];

		if (differences >> TACHO_RUNTIME_LINE_BITS)
			break;
		first--;
		if (differences) {
			out[first] = frame >> TACHO_RUNTIME_LINE_BITS << TACHO_RUNTIME_LINE_BITS;
			break;
		}
	}
	memmove(out, out + first, (count - first) * sizeof(*out));
	return count - first;
}

static size_t describe_compiled(struct tacho_jvm *vm, struct tacho_jvm_site *site, uint64_t pc,
				bool interrupted, uint64_t out[TACHO_JVM_MAX_INLINED])
{
	struct tacho_jvm_blob *blob = site->blob;

	tacho_jvm_debug_info_load(vm, blob);
	site->is_deopt_handler = pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];

	const struct tacho_jvm_neighbours neighbours = trace_compiled(vm, site, pc, interrupted);
	const struct tacho_jvm_method *method =
		tacho_jvm_method_at(vm, blob->method, blob->read_ns);
	const size_t count = neighbours.behind ? frames_between(vm, blob, neighbours, out) : 0;

	site->runs_continuation = method && method->runs_continuation;
	if (count)
		return count;
	*out = tacho_jvm_frame(method, pc < blob->frame_complete ? 0 : TACHO_JVM_ANYWHERE);
	return 1;
}

static size_t describe(struct tacho_jvm *vm, struct tacho_jvm_site *site, uint64_t pc,
		       bool interrupted, uint64_t out[TACHO_JVM_MAX_INLINED])
{
	const struct tacho_jvm_blob *blob = site->blob;

	if (blob->kind == TACHO_JVM_COMPILED)
		return describe_compiled(vm, site, pc, interrupted, out);
	if (interrupted || blob->kind != TACHO_JVM_INTERPRETER)
		site->path = tacho_jvm_path_find(vm, blob, pc, NULL);
	switch (blob->kind) {
	case TACHO_JVM_NATIVE_WRAPPER:
		*out = tacho_jvm_frame(tacho_jvm_method_at(vm, blob->method, blob->read_ns),
				       TACHO_JVM_ANYWHERE);
		/* Those with no frame only pass on the call of a method handle. */
		return blob->frame_bytes > sizeof(uint64_t);
	case TACHO_JVM_SAFEPOINT:
	case TACHO_JVM_STUB:
		*out = tacho_jvm_stub_frame(vm, blob, pc);
		return interrupted || pc != vm->call_stub_return;
	default:
		return 0;
	}
}

static const struct tacho_jvm_site *learn_site(struct tacho_jvm *vm, struct tacho_jvm_blob *blob,
					       uint64_t pc, bool interrupted)
{
	uint64_t frames[TACHO_JVM_MAX_INLINED];
	struct tacho_jvm_site found = { .blob = blob };
	const size_t count = describe(vm, &found, pc, interrupted, frames);
	struct tacho_jvm_site *site =
		tacho_jvm_alloc(vm, 1, sizeof(*site) + count * sizeof(*frames));

	if (!site)
		return NULL;
	*site = found;
	/* The interpreter pushes its own return addresses. */
	site->follows_call = !interrupted && (found.follows_call || found.is_deopt_handler ||
					      blob->kind == TACHO_JVM_INTERPRETER ||
					      tacho_jvm_follows_call(vm, pc));
	site->frame_count = (uint16_t)count;
	memcpy(site->frames, frames, count * sizeof(*frames));
	return tacho_jvm_cache(&vm->sites, pc << 1 | interrupted, site);
}

const struct tacho_jvm_site *tacho_jvm_site_at(struct tacho_jvm *vm, uint64_t pc, bool interrupted)
{
	if (!tacho_jvm_is_generated(vm, pc))
		return NULL;

	const struct tacho_jvm_site *site = tacho_jvm_cached(&vm->sites, pc << 1 | interrupted);
	struct tacho_jvm_blob *blob = tacho_jvm_blob_at(vm, pc, site ? site->blob : NULL);

	if (!blob || tacho_jvm_is_in_doubt(vm, &blob->lifetime))
		return NULL;
	return site && site->blob == blob ? site : learn_site(vm, blob, pc, interrupted);
}

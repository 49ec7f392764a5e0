#include "runtime/hotspot/sites.h"

#include "runtime/hotspot/methods.h"

bool tacho_jvm_follows_call(const struct tacho_jvm *vm, uint64_t pc)
{
	unsigned char before[7];

	return tacho_runtime_read(vm->target, pc - sizeof(before), before, sizeof(before)) &&
	       tacho_x86_ends_with_call(before, sizeof(before));
}

/* The descriptor that says best where an address is; NULL if it is in no inlined method. */
static const struct tacho_jvm_pc_desc *trace_compiled(struct tacho_jvm *vm,
						      struct tacho_jvm_site *site, uint64_t pc,
						      bool interrupted)
{
	const struct tacho_jvm_blob *blob = site->blob;
	const bool is_dense = blob->debug_info->is_dense;
	const struct tacho_jvm_pc_desc *desc = interrupted ? NULL : tacho_jvm_desc_at(blob, pc);

	if (desc) {
		site->follows_call = true;
		site->path.goal = TACHO_JVM_FULL_FRAME;
		return desc;
	}
	site->path = tacho_jvm_path_find(vm, blob, pc, is_dense ? NULL : &desc);
	if (pc < blob->frame_complete)
		return NULL;
	/* A dense descriptor is at the end of the instructions that it describes. */
	return is_dense ? tacho_jvm_desc_from(blob, pc + interrupted) : desc;
}

static size_t describe_compiled(struct tacho_jvm *vm, struct tacho_jvm_site *site, uint64_t pc,
				bool interrupted, uint64_t out[TACHO_JVM_MAX_INLINED])
{
	struct tacho_jvm_blob *blob = site->blob;

	tacho_jvm_debug_info_load(vm, blob);
	site->is_deopt_handler = pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1];

	const struct tacho_jvm_pc_desc *desc = trace_compiled(vm, site, pc, interrupted);
	const struct tacho_jvm_method *method =
		tacho_jvm_method_at(vm, blob->method, blob->read_ns);

	site->runs_continuation = method && method->runs_continuation;
	if (desc)
		return tacho_jvm_desc_frames(vm, blob, desc, out);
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

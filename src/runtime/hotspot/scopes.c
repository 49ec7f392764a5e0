#include "runtime/hotspot/scopes.h"

#include "runtime/hotspot/methods.h"

/* Drop the sentinels at both ends, and the padding. False if the rest is out of order. */
static bool trim_descs(struct tacho_jvm_debug_info *info)
{
	while (info->desc_count && !info->descs[info->desc_count - 1].scope)
		info->desc_count--;
	for (; info->desc_count && !info->descs->scope; info->desc_count--)
		info->descs++;
	for (size_t i = 1; i < info->desc_count; i++)
		if (info->descs[i].pc_offset < info->descs[i - 1].pc_offset)
			return false;
	return true;
}

void tacho_jvm_debug_info_load(struct tacho_jvm *vm, struct tacho_jvm_blob *blob)
{
	static const struct tacho_jvm_debug_info none;

	if (blob->debug_info)
		return;
	blob->debug_info = &none;

	const uint64_t pcs = blob->pcs.end - blob->pcs.start,
		       scopes = blob->scopes.end - blob->scopes.start,
		       metadata = blob->metadata.end - blob->metadata.start;
	struct tacho_jvm_debug_info *info =
		blob->kind == TACHO_JVM_COMPILED ? tacho_jvm_alloc(vm, 1, sizeof(*info)) : NULL;

	if (!info)
		return;
	*info = (struct tacho_jvm_debug_info){
		.descs = tacho_jvm_copy(vm, blob->pcs.start, pcs),
		.desc_count = pcs / sizeof(*info->descs),
		.methods = tacho_jvm_copy(vm, blob->metadata.start, metadata),
		.method_count = metadata / sizeof(*info->methods),
		.scopes = { tacho_jvm_copy(vm, blob->scopes.start, scopes), scopes },
	};
	if (!info->descs || !info->methods || !info->scopes.data || !trim_descs(info))
		return;
	/* Each safepoint has an oop map, and the set of those starts with their number. */
	info->is_dense =
		info->desc_count > (uint32_t)tacho_runtime_read_word(vm->target, blob->oop_maps);
	blob->debug_info = info;
}

const struct tacho_jvm_pc_desc *tacho_jvm_desc_from(const struct tacho_jvm_blob *blob, uint64_t pc)
{
	const struct tacho_jvm_debug_info *info = blob->debug_info;
	size_t low = 0, high = info->desc_count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (info->descs[middle].pc_offset < (int64_t)(pc - blob->code.start))
			low = middle + 1;
		else
			high = middle;
	}
	return low < info->desc_count ? &info->descs[low] : NULL;
}

const struct tacho_jvm_pc_desc *tacho_jvm_desc_until(const struct tacho_jvm_blob *blob, uint64_t pc)
{
	const struct tacho_jvm_debug_info *info = blob->debug_info;
	const struct tacho_jvm_pc_desc *next = tacho_jvm_desc_from(blob, pc + 1);
	const size_t count = next ? (size_t)(next - info->descs) : info->desc_count;

	return count ? &info->descs[count - 1] : NULL;
}

const struct tacho_jvm_pc_desc *tacho_jvm_desc_at(const struct tacho_jvm_blob *blob, uint64_t pc)
{
	const struct tacho_jvm_pc_desc *desc = tacho_jvm_desc_from(blob, pc);

	return desc && desc->pc_offset == (int64_t)(pc - blob->code.start) ? desc : NULL;
}

size_t tacho_jvm_desc_frames(struct tacho_jvm *vm, const struct tacho_jvm_blob *blob,
			     const struct tacho_jvm_pc_desc *desc,
			     uint64_t out[TACHO_JVM_MAX_INLINED])
{
	const struct tacho_jvm_debug_info *info = blob->debug_info;
	size_t count = 0;

	for (uint32_t scope = desc->scope; scope && count < TACHO_JVM_MAX_INLINED - 1;) {
		struct tacho_cursor stream = { .pos = info->scopes.data,
					       .left = info->scopes.size };

		tacho_cursor_take(&stream, scope, 1);
		scope = tacho_jvm_number(vm, &stream);

		/* Both count from 1. A bytecode index of 0 here is the method's entry. */
		const uint32_t method = tacho_jvm_number(vm, &stream) - 1,
			       bytecode = tacho_jvm_number(vm, &stream);

		if (stream.overrun || method >= info->method_count)
			break;
		out[count++] = tacho_jvm_frame(
			tacho_jvm_method_at(vm, info->methods[method], blob->read_ns),
			bytecode - (bytecode > 0));
		if (!scope)
			return count;
	}
	out[count] = tacho_jvm_frame(NULL, 0);
	return count + 1;
}

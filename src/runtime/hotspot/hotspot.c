/* The reader for HotSpot, the JVM of OpenJDK. Every Java frame is on the native stack. */
#include <elf.h>

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/frames.h"
#include "runtime/readers.h"

#define MAX_CACHED_BYTES (48 << 20)

static struct tacho_error *attach(const struct tacho_runtime_target *target, void **out_reader)
{
	struct tacho_jvm_layout layout;

	if (target->arch->machine != EM_X86_64)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, TACHO_JVM_REMEDY,
				       "HotSpot on AArch64 is not supported (only on x86-64)");
	TACHO_TRY(tacho_jvm_layout_read(target, &layout));
	if (!layout.version)
		return NULL;

	struct tacho_jvm *vm = calloc(1, sizeof(*vm));
	if (!vm)
		return tacho_error_no_memory();
	vm->target = target;
	vm->layout = layout;
	vm->stub_list = target->symbol(target, "_ZN12StubCodeDesc5_listE", NULL);
	tacho_jvm_clear(vm);
	*out_reader = vm;
	return NULL;
}

static void detach(void *reader)
{
	tacho_jvm_clear(reader);
	free(reader);
}

static bool step(void *reader, struct tacho_runtime_walk *walk)
{
	struct tacho_jvm *vm = reader;
	const struct tacho_map *map = walk->native.map;

	if (map && map->image == vm->target->image)
		return walk->native.interrupted && tacho_jvm_step_in_assembly(vm, walk);
	/* Until the VM has started, asking costs a read, which code from a file need not pay. */
	if ((!vm->call_stub_return && map && map->image->spec.kind == TACHO_IMAGE_ELF) ||
	    !tacho_jvm_is_generated(vm, walk->native.frame.values[TACHO_CFI_PC]))
		return false;
	if (vm->cached_bytes > MAX_CACHED_BYTES)
		tacho_jvm_clear(vm);
	vm->sample_ns = walk->time_ns;
	tacho_jvm_step(vm, walk);
	return true;
}

const struct tacho_runtime_ops tacho_hotspot = {
	.name = "HotSpot",
	.library = "libjvm.so",
	.program = "java",
	.marker = "gHotSpotVMStructs",
	.is_patient = true,
	.attach = attach,
	.detach = detach,
	.step = step,
};

#include "analysis/spans/path_arguments.h"

#include <gelf.h>
#include <limits.h>
#include <stdio.h>

#include "binary/code.h"
#include "binary/elf/elf_file.h"
#include "stack/arch.h"
#include "stream/resolver.h"

static struct tacho_bytes string_in(struct tacho_bytes memory, uint64_t at)
{
	const char *start = at < memory.size ? (const char *)memory.data + at : NULL;
	const char *end = start ? memchr(start, 0, TACHO_MIN(memory.size - at, PATH_MAX)) : NULL;

	return end ? (struct tacho_bytes){ start, (size_t)(end - start) }
		   : (struct tacho_bytes){ 0 };
}

static struct tacho_bytes on_stack(const struct tacho_sample *sample, uint64_t address)
{
	const char *arch = sample->resolver->stream->recording.arch;
	const struct tacho_arch *cpu = arch ? tacho_arch_find(arch) : NULL;
	const struct tacho_registers *registers = &sample->user_regs;

	for (size_t i = 0; cpu && registers->abi && i < cpu->register_count; i++) {
		const uint64_t bit = UINT64_C(1) << cpu->registers[i].sample_bit;

		if (cpu->registers[i].number == cpu->sp && registers->mask & bit)
			return string_in(sample->user_stack,
					 address - registers->values[__builtin_popcountll(
							   registers->mask & (bit - 1))]);
	}
	return (struct tacho_bytes){ 0 };
}

/*
 * Nothing records the end of a mapping, but one that takes its place is recorded if those of data
 * are. brk and mremap leave no such record, and hardly ever reach the place of a file.
 */
static struct tacho_bytes in_constants(const struct tacho_span_sample *sample, uint64_t address)
{
	const struct tacho_view *view = tacho_sample_view(sample->sample, sample->machine);
	const struct tacho_map *map = tacho_maps_find(view->user, address);
	bool has_data_maps = false;
	GElf_Shdr constants;

	tacho_vec_each(event, &sample->sample->resolver->stream->recording.events)
		has_data_maps |= (*event)->attr.mmap_data;
	if (!has_data_maps || !map || map->execs != view->execs ||
	    map->image->spec.kind != TACHO_IMAGE_ELF || !tacho_image_build_id(map->image).size)
		return (struct tacho_bytes){ 0 };

	const struct tacho_image_files *files = tacho_image_files(map->image);
	tacho_image_lock(map->image);

	const bool found =
		files && files->runtime && tacho_elf_section(files->runtime, ".rodata", &constants);
	tacho_image_unlock(map->image);
	if (!found)
		return (struct tacho_bytes){ 0 };
	return string_in(tacho_image_code(map->image, constants.sh_offset,
					  constants.sh_offset + constants.sh_size),
			 address - map->bias - constants.sh_offset);
}

struct tacho_bytes tacho_path_argument(const struct tacho_span_sample *sample, size_t index,
				       uint64_t *out_address)
{
	/* The first field is the call's number. */
	const char *name = tacho_sample_field_name(sample->sample, index + 1);
	char stored_name[64];

	*out_address = name ? tacho_sample_field(sample->sample, name).number : 0;
	if (!*out_address)
		return (struct tacho_bytes){ 0 };
	snprintf(stored_name, sizeof(stored_name), "__%s_val", name);

	const struct tacho_trace_value stored = tacho_sample_field(sample->sample, stored_name);
	if (stored.kind == TACHO_TRACE_STRING && stored.number)
		return stored.bytes;

	const struct tacho_bytes copied = on_stack(sample->sample, *out_address);
	return copied.data ? copied : in_constants(sample, *out_address);
}

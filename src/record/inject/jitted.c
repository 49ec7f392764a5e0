#include "record/inject/jitted.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/output_file.h"
#include "binary/jit/jit_elf.h"
#include "binary/locate/build_id_cache.h"
#include "format/encode.h"
#include "stack/arch.h"

struct jitted_function {
	struct jitted_key {
		const struct tacho_image *image;
		uint64_t offset;
	} key;
	const char *path;
	uint64_t mapped_size;
	struct tacho_build_id build_id;
};

/* What a reader of the output has mapped. Each map has its function's number for `execs`. */
struct jitted_process {
	int64_t pid;
	struct tacho_maps *maps;
};

struct tacho_jitted {
	struct tacho_stream *stream;
	bool caches;
	struct tacho_table functions, processes;
	TACHO_VEC(struct tacho_location) wanted;
};

struct tacho_jitted *tacho_jitted_new(struct tacho_stream *stream, bool caches)
{
	struct tacho_jitted *jitted = malloc(sizeof(*jitted));

	if (jitted)
		*jitted = (struct tacho_jitted){
			stream, caches,
			.functions = TACHO_TABLE(struct jitted_key, struct jitted_function),
			.processes = TACHO_TABLE(int64_t, struct jitted_process)
		};
	return jitted;
}

void tacho_jitted_free(struct tacho_jitted *jitted)
{
	if (!jitted)
		return;
	for (uint32_t i = 0; i < jitted->processes.count; i++)
		tacho_maps_release(
			((struct jitted_process *)tacho_table_at(&jitted->processes, i))->maps);
	tacho_table_fini(&jitted->processes);
	tacho_table_fini(&jitted->functions);
	tacho_vec_fini(&jitted->wanted);
	free(jitted);
}

size_t tacho_jitted_count(const struct tacho_jitted *jitted)
{
	return jitted->functions.count;
}

static struct tacho_error *cut_in(struct jitted_process *process, const struct tacho_map *map)
{
	struct tacho_maps *maps = tacho_maps_with(process->maps, map);

	tacho_maps_release(process->maps);
	process->maps = maps;
	return maps ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_jitted_unmap(struct tacho_jitted *jitted, int32_t pid, uint64_t start,
				       uint64_t end)
{
	struct jitted_process *process = tacho_table_find(&jitted->processes, &(int64_t){ pid });

	return process && start < end ? cut_in(process, &(struct tacho_map){ start, .end = end })
				      : NULL;
}

/* An address is used again, and only the times tell which function had it. */
static struct tacho_error *check_clock(const struct tacho_stream *stream,
				       const struct tacho_recorded_event *event)
{
	if (event->attr.use_clockid)
		return NULL;
	return tacho_error_new(TACHO_ERR_UNSUPPORTED, "record again, with -k mono",
			       "%s does not have the clock of its jitdump", stream->name);
}

static const char *choose_path(const struct tacho_life *life, uint32_t serial,
			       struct tacho_arena *arena)
{
	const char *dump = life->jitdump;
	TACHO_AUTOFREE char *directory = strndup(dump, (size_t)(basename(dump) - dump));
	TACHO_AUTOFREE char *found =
		directory ? realpath(access(directory, W_OK) == 0 ? directory : ".", NULL) : NULL;
	char again[16] = "";

	if (life->ordinal)
		snprintf(again, sizeof(again), ".%u", life->ordinal);
	return found ? tacho_arena_printf(arena, "%s/jitted-%d%s-%u.so", found[1] ? found : "",
					  life->pid, again, serial)
		     : NULL;
}

static struct tacho_error *write_function(struct tacho_jitted *jitted,
					  struct jitted_function *function)
{
	const struct jitted_key key = function->key;
	struct tacho_stream *stream = jitted->stream;
	const struct tacho_arch *cpu = tacho_arch_find(stream->recording.arch);
	TACHO_LOCAL(tacho_jit_elf) elf = { 0 };
	TACHO_LOCAL(tacho_draft) draft = { 0 };

	function->path = choose_path(key.image->spec.life,
				     tacho_jitdump_symbol(key.image, key.offset)->serial,
				     &stream->recording.arena);
	if (!function->path)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "run it in a writable directory",
				       "cannot find a place for the files of JIT code: %m");
	TACHO_TRY(tacho_jit_elf_init(&elf, key.image, key.offset, cpu ? cpu->machine : 0));
	TACHO_TRY(tacho_draft_init(&draft, function->path, 0600));
	TACHO_TRY(tacho_file_write(draft.fd, elf.file.bytes, elf.file.length, function->path));
	TACHO_TRY(tacho_draft_publish(&draft));
	function->mapped_size = elf.mapped_size;
	function->build_id = elf.build_id;
	if (jitted->caches)
		tacho_warn_error(&stream->diagnostics, TACHO_WARN_NOT_CACHED, "JIT code",
				 tacho_cache_keep(stream->images, &elf.build_id,
						  &(struct tacho_symbol_file){
							  "elf", elf.file.bytes, elf.file.length,
							  .owner = geteuid() },
						  function->path));
	return tacho_recording_add_build_id(
		&stream->recording, &(struct tacho_known_build_id){ function->path, elf.build_id,
								    -1, PERF_RECORD_MISC_USER });
}

static struct tacho_error *map_function(struct tacho_jitted *jitted, struct jitted_process *process,
					const struct tacho_record *sample,
					const struct tacho_location *location,
					struct tacho_text *out)
{
	const uint64_t offset = tacho_jitdump_symbol(location->image, location->offset)->start;
	const uint64_t start = location->address - (location->offset - offset);
	const struct tacho_map *map = tacho_maps_find(process->maps, location->address);
	struct jitted_function *function = tacho_table_get(
		&jitted->functions, &(struct jitted_key){ location->image, offset });
	struct tacho_record record = *sample;

	if (!function)
		return tacho_error_no_memory();

	const uint32_t number = tacho_table_id(&jitted->functions, function);
	if (map && map->image && map->execs == number && map->bias == start)
		return NULL;
	TACHO_TRY(check_clock(jitted->stream, sample->event));
	if (!function->path)
		TACHO_TRY(write_function(jitted, function));

	/* It has the sample's time, and readers keep the order of records with equal times. */
	record.type = PERF_RECORD_MMAP2;
	record.misc = PERF_RECORD_MISC_USER;
	tacho_encode_mmap(out, &(struct tacho_mmap){ &record, sample->pid, sample->tid, start,
						     function->mapped_size, TACHO_JIT_ELF_TEXT,
						     function->path, .build_id = function->build_id,
						     .prot = PROT_READ | PROT_EXEC,
						     .flags = MAP_PRIVATE });
	if (start + function->mapped_size <= start)
		return NULL;
	return cut_in(process, &(struct tacho_map){ start, start + function->mapped_size, start,
						    location->image, .execs = number });
}

static int by_address(const void *a, const void *b)
{
	return TACHO_CMP(((const struct tacho_location *)a)->address,
			 ((const struct tacho_location *)b)->address);
}

struct tacho_error *tacho_jitted_map(struct tacho_jitted *jitted, const struct tacho_record *sample,
				     const struct tacho_locations *locations,
				     struct tacho_text *out)
{
	jitted->wanted.count = 0;
	tacho_vec_each(location, locations)
		if (location->image && location->image->spec.kind == TACHO_IMAGE_JIT &&
		    tacho_jitdump_symbol(location->image, location->offset) &&
		    !tacho_vec_push(&jitted->wanted, *location))
			return tacho_error_no_memory();
	if (!jitted->wanted.count)
		return NULL;

	struct jitted_process *process =
		tacho_table_get(&jitted->processes, &(int64_t){ sample->pid });
	if (!process)
		return tacho_error_no_memory();

	/* Upwards, as a function's unwind table may be mapped over the next function. */
	tacho_vec_sort(&jitted->wanted, by_address);
	tacho_vec_each(location, &jitted->wanted)
		TACHO_TRY(map_function(jitted, process, sample, location, out));
	return NULL;
}

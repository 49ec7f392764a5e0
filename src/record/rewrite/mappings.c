/* Identifying what is mapped, and writing the mappings. */
#include <sys/mman.h>

#include "base/clock.h"
#include "record/rewrite/state.h"

static void hurry(struct tacho_rewriter *rewriter)
{
	rewriter->runtimes.hurried_ns = rewriter->runtimes.seen_ns = tacho_clock_ns();
}

void tacho_rewriter_await_exec(struct tacho_rewriter *rewriter, const char *program)
{
	rewriter->awaits_exec = true;
	if (!rewriter->chains.unwind)
		return;
	tacho_runtime_processes_expect(&rewriter->runtimes.processes, basename(program));
	hurry(rewriter); /* any command may be a script */
}

static struct tacho_error *identify(struct tacho_rewriter *rewriter, struct tacho_map *out)
{
	TACHO_TRY(tacho_cache_writer_identify(rewriter->cache_writer, &rewriter->decoder->as.mmap,
					      out));
	if (rewriter->chains.unwind &&
	    tacho_runtime_processes_expect(&rewriter->runtimes.processes, out->image->name))
		hurry(rewriter);
	return NULL;
}

struct tacho_error *tacho_rewriter_preview(void *context, const void *record)
{
	struct tacho_rewriter *rewriter = context;
	struct tacho_map map;

	if (tacho_decode(rewriter->decoder, record, 0) != TACHO_DECODED)
		return NULL;
	return identify(rewriter, &map);
}

static struct tacho_error *suspect_moved_text(struct tacho_rewriter *rewriter,
					      const struct tacho_map *map)
{
	const struct tacho_mmap *mmap = &rewriter->decoder->as.mmap;

	if (map->image->spec.kind != TACHO_IMAGE_JIT &&
	    !(mmap->prot & PROT_EXEC && tacho_path_is_deleted(mmap->path)))
		return NULL;

	const struct tacho_view view = tacho_rewriter_view_of(rewriter, mmap->pid, mmap->tid);

	return tacho_moved_text_suspect(&rewriter->moved_text, mmap, &view)
		       ? NULL
		       : tacho_error_no_memory();
}

struct tacho_error *tacho_rewriter_take_mapping(struct tacho_rewriter *rewriter,
						const struct tacho_route *route,
						struct tacho_text *out)
{
	const struct tacho_record record =
		tacho_rewriter_as_stored(&rewriter->decoder->record, route);
	struct tacho_mmap mmap = rewriter->decoder->as.mmap;
	struct tacho_map map;

	TACHO_TRY(identify(rewriter, &map));
	if (rewriter->decoder->record.bytes) /* one that is restored here has none */
		TACHO_TRY(suspect_moved_text(rewriter, &map));
	TACHO_TRY(tacho_rewriter_apply(rewriter));
	if (!rewriter->keeping.no_table || map.image->spec.kind == TACHO_IMAGE_JIT)
		mmap = rewriter->decoder->as.mmap;

	struct tacho_life *life = tacho_machines_life(rewriter->machines, mmap.pid);
	TACHO_TRY(tacho_cache_writer_follow(rewriter->cache_writer, life));
	if (life && map.image->spec.kind == TACHO_IMAGE_JIT) {
		struct tacho_image_spec spec = map.image->spec;

		spec.life = life;
		tacho_life_stamp(life, &mmap);
		if (!(map.image = tacho_images_get(rewriter->images, &spec)))
			return tacho_error_no_memory();
	}
	mmap.record = &record;
	tacho_encode_mmap(out, &mmap);
	return rewriter->keeping.unsampled
		       ? tacho_cache_writer_add(rewriter->cache_writer, map.image)
		       : NULL;
}

struct tacho_error *tacho_rewriter_restore_moved_text(struct tacho_rewriter *rewriter,
						      struct tacho_text *out)
{
	struct tacho_decoder *decoder = rewriter->decoder;
	struct tacho_mmap *mmap = &decoder->as.mmap;

	while (tacho_moved_text_next(&rewriter->moved_text, rewriter->newest_ns, mmap)) {
		decoder->record = (struct tacho_record){ .type = PERF_RECORD_MMAP2,
							 .misc = PERF_RECORD_MISC_USER,
							 .time_ns = rewriter->newest_ns,
							 .pid = mmap->pid,
							 .tid = mmap->tid };
		mmap->record = &decoder->record;
		TACHO_TRY(tacho_rewriter_take_mapping(rewriter, &rewriter->schema->synthetic, out));
	}
	return NULL;
}

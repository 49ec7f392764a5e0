#include "binary/life.h"

#include "format/layout.h"

struct life_entry {
	uint64_t key;
	struct tacho_life *life;
};

void tacho_lives_init(struct tacho_lives *lives)
{
	*lives = (struct tacho_lives){ .by_pid = TACHO_TABLE(uint64_t, struct life_entry),
				       .by_copy_id = TACHO_TABLE(uint64_t, struct life_entry) };
}

void tacho_life_close_files(struct tacho_life *life)
{
	tacho_autoclose(&life->files.tmp_fd);
	tacho_autoclose(&life->files.jitdump_fd);
	life->files.tmp_fd = life->files.jitdump_fd = -1;
}

void tacho_lives_fini(struct tacho_lives *lives)
{
	tacho_vec_each(life, &lives->list)
		tacho_life_close_files(*life);
	tacho_vec_fini(&lives->list);
	tacho_table_fini(&lives->by_pid);
	tacho_table_fini(&lives->by_copy_id);
	tacho_arena_fini(&lives->arena);
}

struct tacho_life *tacho_lives_add(struct tacho_lives *lives, int32_t pid, uint64_t start_ns)
{
	struct life_entry *latest = tacho_table_get(&lives->by_pid, &(uint64_t){ (uint32_t)pid });
	struct tacho_life *life = tacho_arena_new(&lives->arena, struct tacho_life);

	if (!latest || !life || !tacho_vec_push(&lives->list, life))
		return NULL;
	life->index = (uint32_t)lives->list.count - 1;
	life->pid = pid;
	life->start_ns = start_ns;
	life->uid = TACHO_UNKNOWN_UID;
	life->files.tmp_fd = life->files.jitdump_fd = -1;
	life->predecessor = latest->life;
	if (latest->life) {
		life->ordinal = latest->life->ordinal + 1;
		latest->life->end.successor_start_ns = start_ns;
		latest->life->end.pid_reused = true;
	}
	return latest->life = life;
}

void tacho_life_stamp(const struct tacho_life *life, struct tacho_mmap *mmap)
{
	if (!life->copy_id)
		return;
	mmap->major = (uint32_t)life->pid;
	mmap->minor = life->uid + 1;
	mmap->inode = life->copy_id;
	mmap->generation = TACHO_MMAP_STAMP | life->start_wall_ns;
}

struct tacho_life *tacho_lives_from_stamp(struct tacho_lives *lives, const struct tacho_mmap *mmap,
					  struct tacho_life *current)
{
	struct life_entry *entry = tacho_table_get(&lives->by_copy_id, &mmap->inode);
	const int32_t pid = (int32_t)mmap->major;

	if (!entry || entry->life)
		return entry ? entry->life : NULL;

	struct tacho_life *life = current && current->pid == pid && !current->copy_id
					  ? current
					  : tacho_lives_add(lives, pid, mmap->record->time_ns);
	if (!life)
		return NULL;
	life->uid = mmap->minor - 1;
	life->copy_id = mmap->inode;
	life->start_wall_ns = mmap->generation & ~TACHO_MMAP_STAMP;
	return entry->life = life;
}

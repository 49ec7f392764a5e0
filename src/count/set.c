/* The public counter set. */
#include <errno.h>
#include <sys/mman.h>

#include <tacho/count.h>

#include "catalog/catalog.h"
#include "count/live.h"
#include "count/user_read.h"

struct tacho_counter_set {
	struct tacho_counts counts;
	struct tacho_diagnostics diagnostics;
	TACHO_VEC(const char *) names;
	/** One for each counter; there are none if no group allows reads from user space. */
	TACHO_VEC(struct perf_event_mmap_page *) pages;
	/** The opening thread, in a page that reads 0 in a fork's child, which has no `pages`. */
	pthread_t *owner;
};

TACHO_DEFINE_SCOPED(tacho_counter_set, tacho_counter_set_close)

void tacho_counter_set_close(struct tacho_counter_set *set)
{
	if (!set)
		return;
	if (set->owner) {
		tacho_vec_each(page, &set->pages)
			tacho_user_read_unmap(*set->owner ? *page : NULL);
		munmap(set->owner, sizeof(*set->owner));
	}
	tacho_vec_fini(&set->pages);
	tacho_vec_fini(&set->names);
	tacho_counts_fini(&set->counts);
	tacho_diagnostics_fini(&set->diagnostics);
	free(set);
}

static struct tacho_error *prepare(struct tacho_counts *counts, bool user_reads)
{
	tacho_vec_each(counter, &counts->counters) {
		if (tacho_counter_is_timer(counter) || counter->flags & TACHO_EVENT_UNCORE)
			return tacho_error_new(
				TACHO_ERR_INVALID,
				"count it with 'tacho stat'; task-clock gives a thread's time",
				"%s is not counted for a thread", counter->live.name);
		if (user_reads && tacho_event_is_on_core(counter->event))
			tacho_user_read_request(&counter->live.attr);
	}
	return NULL;
}

/* Put the events that were written alone in groups with at most so many hardware events. */
static void form_groups(struct tacho_counts *counts, size_t maximum)
{
	size_t leader = 0, size = 0;

	tacho_vec_each(counter, &counts->counters) {
		/* Only the leader of a group may be pinned or exclusive. */
		if (counter->flags & TACHO_EVENT_GROUPED || counter->live.attr.pinned ||
		    counter->live.attr.exclusive) {
			leader = counter->event->index + 1;
			size = 0;
			continue;
		}
		size += tacho_event_is_on_core(counter->event);
		if (size > maximum) {
			leader = counter->event->index;
			size = 1;
		}
		counter->leader = leader;
		counter->flags |= TACHO_EVENT_WEAK;
	}
}

/*
 * The kernel accepts groups that can never run: it overlooks its watchdog's counter, and on Arm a
 * stopped leader. So try each. *out_size is that of the hardware in one that did not run, or 0.
 */
static struct tacho_error *find_stuck_group(struct tacho_counts *counts, size_t *out_size)
{
	struct tacho_counter *next = counts->counters.items;

	*out_size = 0;
	tacho_vec_each(leader, &counts->leaders) {
		struct tacho_counter *first = next;
		size_t size = 0;

		for (const struct tacho_counter_instance *instance = *leader; instance;
		     instance = instance->next_in_group, next++)
			size += tacho_event_is_on_core(next->event) && !next->event->cpus;
		if (size < 2 || first->flags & TACHO_EVENT_GROUPED)
			continue;
		TACHO_TRY(tacho_counter_switch(first, true));
		TACHO_TRY(tacho_counter_switch(first, false));
		TACHO_TRY(tacho_counts_read_group(counts, *leader));
		if (!(*leader)->now.running_ns)
			*out_size = size;
	}
	tacho_counts_mark(counts);
	return NULL;
}

static struct tacho_error *open_groups(struct tacho_counter_set *set, bool inherit)
{
	const unsigned flags = TACHO_OPEN_ALL_OR_FAIL | (inherit ? TACHO_OPEN_INHERIT : 0);
	TACHO_LOCAL(tacho_target) self = { 0 };

	TACHO_TRY(tacho_target_set_child(&self, gettid()));
	for (size_t too_many = SIZE_MAX; too_many;) {
		form_groups(&set->counts, too_many - 1);
		TACHO_TRY(tacho_counts_open(&set->counts, &self, flags, &set->diagnostics));
		TACHO_TRY(find_stuck_group(&set->counts, &too_many));
	}
	return NULL;
}

/* An event that the parser made for each kind of core, as KIND/NAME/MODIFIERS, is one count. */
static struct tacho_error *name_counts(struct tacho_counter_set *set, const char *text)
{
	tacho_vec_each(counter, &set->counts.counters) {
		const char *name = counter->live.name;

		if (counter->first_peer != counter->event->index)
			continue;
		if (counter->next_peer && strstr(text, counter->event->name)) {
			/* The caller wrote the kinds out, and so wants them apart. */
			for (struct tacho_counter *peer = counter; peer->next_peer;) {
				size_t next = peer->next_peer;

				peer->next_peer = 0;
				peer = &set->counts.counters.items[next];
				peer->first_peer = next;
			}
		} else if (counter->next_peer) {
			const char *start = strchr(name, '/') + 1, *end = strrchr(name, '/');

			name = tacho_arena_printf(&set->counts.arena, "%.*s%s%s",
						  (int)(end - start), start, end[1] ? ":" : "",
						  end + 1);
		}
		if (!name || !tacho_vec_push(&set->names, name))
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *map_pages(struct tacho_counter_set *set)
{
	tacho_vec_each(counter, &set->counts.counters)
		if (!tacho_event_is_on_core(counter->event))
			return NULL;

	pthread_t *owner = mmap(NULL, sizeof(*owner), PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (owner == MAP_FAILED)
		return tacho_error_no_memory();
	set->owner = owner;
	if (madvise(owner, sizeof(*owner), MADV_WIPEONFORK) != 0 ||
	    !tacho_vec_reserve(&set->pages, set->counts.counters.count))
		return tacho_error_os(errno, "cannot map the counters");
	*owner = pthread_self();
	tacho_vec_each(counter, &set->counts.counters)
		set->pages.items[set->pages.count++] =
			tacho_user_read_map(counter->instances.items[0].fd);
	return NULL;
}

struct tacho_error *tacho_counter_set_open(const char *events,
					   const struct tacho_counter_set_opts *opts,
					   struct tacho_counter_set **out)
{
	const uint64_t known_flags = TACHO_COUNTER_SET_INHERIT | TACHO_COUNTER_SET_NO_USER_READS;
	TACHO_SCOPED(tacho_catalog) own = NULL;
	struct tacho_counter_set_opts given;

	TACHO_TRY(tacho_import_struct(opts, "tacho_counter_set_opts", &given, sizeof(given)));
	if (given.flags & ~known_flags)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use a newer libtacho",
				       "unknown flags for a counter set");
	if (!given.catalog)
		TACHO_TRY(tacho_catalog_new(NULL, &own));

	TACHO_SCOPED(tacho_counter_set) set = calloc(1, sizeof(*set));
	const bool user_reads = !given.flags; /* inherited counts are not all in this thread */
	if (!set)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_counts_parse(&set->counts, own ? own : given.catalog, events,
				     &set->diagnostics));
	TACHO_TRY(prepare(&set->counts, user_reads));
	TACHO_TRY(open_groups(set, given.flags & TACHO_COUNTER_SET_INHERIT));
	TACHO_TRY(name_counts(set, events));
	if (user_reads)
		TACHO_TRY(map_pages(set));
	*out = TACHO_STEAL(set);
	return NULL;
}

size_t tacho_counter_set_size(const struct tacho_counter_set *set)
{
	return set->names.count;
}

const char *tacho_counter_set_name(const struct tacho_counter_set *set, size_t index)
{
	return index < set->names.count ? set->names.items[index] : NULL;
}

const struct tacho_error *tacho_counter_set_warning(const struct tacho_counter_set *set,
						    size_t index)
{
	return index < set->diagnostics.list.count ? set->diagnostics.list.items[index] : NULL;
}

struct tacho_error *tacho_counter_set_start(struct tacho_counter_set *set)
{
	return tacho_counts_switch(&set->counts, true);
}

struct tacho_error *tacho_counter_set_stop(struct tacho_counter_set *set)
{
	return tacho_counts_switch(&set->counts, false);
}

/* A group's counters are next to each other; *index moves past them. */
static bool read_in_user_space(struct tacho_counter_set *set, struct tacho_counter_instance *leader,
			       size_t *index)
{
	bool read = true;

	for (struct tacho_counter_instance *instance = leader; instance;
	     instance = instance->next_in_group, ++*index)
		read = read && set->pages.items[*index] &&
		       tacho_user_read(set->pages.items[*index], &instance->now);
	return read;
}

static TACHO_HOT_INLINE struct tacho_error *refresh(struct tacho_counter_set *set)
{
	const bool by_owner = set->owner && pthread_equal(*set->owner, pthread_self());
	size_t index = 0;

	tacho_vec_each(leader, &set->counts.leaders)
		if (!by_owner || !read_in_user_space(set, *leader, &index))
			TACHO_TRY(tacho_counts_read_group(&set->counts, *leader));
	return NULL;
}

struct tacho_error *tacho_counter_set_reset(struct tacho_counter_set *set)
{
	TACHO_TRY(refresh(set));
	tacho_counts_mark(&set->counts);
	return NULL;
}

static struct tacho_reading sum_peers(const struct tacho_counts *counts,
				      const struct tacho_counter *counter)
{
	struct tacho_reading sum = tacho_counter_reading(counts, counter, 0, true);

	while (counter->next_peer) {
		counter = &counts->counters.items[counter->next_peer];
		sum.value += tacho_instance_span(counter, counter->instances.items).value;
	}
	return sum;
}

struct tacho_error *tacho_counter_set_read(struct tacho_counter_set *set, struct tacho_count *out,
					   size_t room)
{
	const struct tacho_counts *counts = &set->counts;

	if (TACHO_UNLIKELY(room < set->names.count))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "tacho_counter_set_size gives the room to make",
				       "the set has %zu counts, and there is room for %zu",
				       set->names.count, room);
	TACHO_TRY(refresh(set));
	for (size_t i = 0; i < counts->counters.count; i++) {
		const struct tacho_counter *counter = &counts->counters.items[i];
		const bool plain = !counter->next_peer && !counter->live.user_only;

		if (counter->first_peer != i)
			continue;

		struct tacho_reading span =
			plain ? tacho_instance_span(counter, counter->instances.items)
			      : sum_peers(counts, counter);
		*out++ = (struct tacho_count){ tacho_reading_scaled(span), span.value,
					       span.enabled_ns, span.running_ns };
	}
	return NULL;
}

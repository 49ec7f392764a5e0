#include "analysis/causes.h"

#include "analysis/call_site.h"
#include "profile/call_tree.h"
#include "stream/wait_names.h"

/* Shares of the elapsed time. */
#define MIN_SHARE 0.01
#define MIN_FUNCTION_SHARE 0.05 /* less running time goes to the thread's name */
#define MAX_IDLE_RUNNING 0.01

enum cause_slot {
	SLOT_SYSCALL,
	SLOT_RESOURCE,
	SLOT_RESOURCE_KIND,
	CAUSE_SLOTS
};

static void take_syscall(const struct tacho_slot *slot,
			 const struct tacho_sample_context *sample_ctx, struct tacho_text *out)
{
	struct tacho_wait wait;

	(void)slot;
	if (tacho_wait_of(sample_ctx->sample, &wait))
		tacho_wait_call_name(sample_ctx->sample, sample_ctx->view, &wait, out);
}

static void take_resource(const struct tacho_slot *slot,
			  const struct tacho_sample_context *sample_ctx, struct tacho_text *out)
{
	struct tacho_wait wait;

	(void)slot;
	if (tacho_wait_of(sample_ctx->sample, &wait) && wait.resource.kind != TACHO_RESOURCE_PIPE &&
	    wait.resource.kind != TACHO_RESOURCE_CHILD)
		tacho_wait_resource_name(sample_ctx->sample, sample_ctx->view, &wait, out);
}

static uint64_t take_resource_kind(const struct tacho_slot *slot,
				   const struct tacho_sample_context *sample_ctx)
{
	struct tacho_wait wait;

	(void)slot;
	tacho_wait_of(sample_ctx->sample, &wait);
	return wait.resource.kind;
}

struct tacho_profile_opts tacho_causes_profile_opts(const struct tacho_recording *recording)
{
	const bool has_causes = tacho_recording_has_causes(recording);

	return (struct tacho_profile_opts){
		.needs = TACHO_NEED_COMM | TACHO_NEED_THREAD | TACHO_NEED_STACK |
			 TACHO_NEED_SYMBOL | TACHO_NEED_BOUNDS | TACHO_NEED_WHOLE_WAITS,
		.slots = { [SLOT_SYSCALL].text = take_syscall,
			   [SLOT_RESOURCE].text = take_resource,
			   [SLOT_RESOURCE_KIND].number = take_resource_kind },
		.slot_count = CAUSE_SLOTS,
		.causes = has_causes,
		.wakers = has_causes,
	};
}

/* What may differ within a group, and is given if most of its time agrees. */
enum cause_question {
	VOTE_FUNCTION,
	VOTE_COMMAND,
	VOTE_WAKER,
	CAUSE_VOTES
};

/* The entries whose causes are alike. */
struct cause_group {
	struct cause_key {
		const char *function, *command, *callee, *syscall, *resource;
		uint32_t state, resource_kind;
	} key;
	struct tacho_cause cause;
	uint64_t longest_thread_ns;
	struct cause_vote {
		const char *leader;
		uint64_t leader_ns, total_ns;
	} votes[CAUSE_VOTES];
};

struct cause_part {
	struct cause_part_key {
		uint64_t group;
		int32_t tid;
		uint32_t question; /* CAUSE_VOTES if it is by thread */
		const char *name;
	} key;
	uint64_t ns;
};

struct cause_finder {
	const struct tacho_profile *profile;
	const struct tacho_cause_search *search;
	struct tacho_table groups, parts;
	struct tacho_table running; /* parts without a group: by thread, and by function */
	TACHO_VEC(uint32_t) frames;
	struct tacho_text scratch;
	bool failed;
};

static void cause_finder_fini(struct cause_finder *finder)
{
	tacho_table_fini(&finder->groups);
	tacho_table_fini(&finder->parts);
	tacho_table_fini(&finder->running);
	tacho_vec_fini(&finder->frames);
	tacho_text_fini(&finder->scratch);
}

static const char *intern(struct cause_finder *finder, const char *name)
{
	const char *interned = *name ? tacho_strings_intern(finder->search->names, name) : NULL;

	finder->failed |= *name && !interned;
	return interned;
}

static const char *string_name(struct cause_finder *finder, uint64_t id)
{
	return intern(finder, tacho_strings_at(&finder->profile->strings, (uint32_t)id));
}

static const char *frame_name(struct cause_finder *finder, uint32_t frame)
{
	const struct tacho_function *function = tacho_profile_function(finder->profile, frame);

	if (!frame)
		return NULL;
	return intern(finder,
		      function->name ? tacho_function_plain_name(function, &finder->scratch)
				     : tacho_frame_label(finder->profile, frame, &finder->scratch));
}

static bool is_named(const struct cause_finder *finder, uint32_t frame)
{
	return tacho_profile_function(finder->profile, frame)->name;
}

/* In a stripped program, the library's function says more than an address. */
static const char *site_name(struct cause_finder *finder, struct tacho_call_site site)
{
	return frame_name(finder, !is_named(finder, site.caller) && site.is_deep &&
						  is_named(finder, site.callee)
					  ? site.callee
					  : site.caller);
}

/* Returns the part's time so far. */
static uint64_t add_part(struct cause_finder *finder, struct tacho_table *parts,
			 struct cause_part_key key, uint64_t ns)
{
	struct cause_part *part = tacho_table_get(parts, &key);

	finder->failed |= !part;
	return part ? part->ns += ns : 0;
}

/* A wait's stack starts with its waker's, from the root; a mark ends that. */
static struct tacho_call_site split_stack(struct cause_finder *finder,
					  const struct tacho_entry *entry,
					  struct tacho_call_site *out_waker)
{
	const struct tacho_profile *profile = finder->profile;
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(profile, entry->key.stack, &depth);
	size_t own = depth;

	while (own && !tacho_profile_function(profile, frames[own - 1])->is_mark)
		own--;
	finder->frames.count = 0;
	for (size_t i = own; i--;)
		if (!tacho_profile_function(profile, frames[i])->is_mark)
			finder->failed |= !tacho_vec_push(&finder->frames, frames[i]);
	*out_waker = tacho_call_site_of(profile, finder->frames.items, finder->frames.count);
	return depth ? tacho_call_site_of(profile, frames + own, depth - own)
		     : tacho_call_site_of(profile, &entry->key.frame, 1);
}

static struct cause_part_key thread_key(uint64_t group, const struct tacho_entry *entry)
{
	return (struct cause_part_key){ group, entry->key.tid, CAUSE_VOTES, NULL };
}

static bool reaches(const struct cause_finder *finder, uint64_t ns, double share)
{
	return (double)ns >= share * (double)finder->search->elapsed_ns;
}

static bool has_run_for(struct cause_finder *finder, struct cause_part_key key, double share)
{
	return reaches(finder, add_part(finder, &finder->running, key, 0), share);
}

static bool is_idling(struct cause_finder *finder, const struct tacho_entry *entry,
		      struct tacho_call_site site, const struct tacho_cause *cause)
{
	if (site.joins || cause->resource_kind == TACHO_RESOURCE_CHILD)
		return true;
	return !cause->locks && cause->resource_kind != TACHO_RESOURCE_PIPE &&
	       !has_run_for(finder, thread_key(0, entry), MAX_IDLE_RUNNING);
}

static struct tacho_cause cause_of(struct cause_finder *finder, const struct tacho_entry *entry,
				   struct tacho_call_site site)
{
	const uint64_t *values = tacho_profile_values(finder->profile, entry);
	struct tacho_cause cause = { .state = entry->key.state,
				     .function = site_name(finder, site) };

	if (cause.state == TACHO_PREEMPTED || cause.state == TACHO_RUNNABLE)
		return (struct tacho_cause){ .state = TACHO_RUNNABLE };
	if (cause.state == TACHO_ON_CPU &&
	    !has_run_for(finder, (struct cause_part_key){ .name = cause.function },
			 MIN_FUNCTION_SHARE))
		cause.function = NULL;
	if (!cause.function)
		cause.command = string_name(finder, entry->key.comm);
	if (cause.state == TACHO_ON_CPU)
		return cause;
	cause.callee = is_named(finder, site.callee) ? frame_name(finder, site.callee) : NULL;
	cause.syscall = string_name(finder, values[SLOT_SYSCALL]);
	cause.resource_kind = (enum tacho_resource_kind)values[SLOT_RESOURCE_KIND];
	cause.resource = string_name(finder, values[SLOT_RESOURCE]);
	cause.locks = site.locks;
	/* The only futexes in CPython's state are those of that lock. */
	if (cause.resource && tacho_starts_with(cause.resource, "_PyRuntime+")) {
		cause.resource = intern(finder, "the GIL");
		cause.callee = NULL;
		cause.locks = true;
	}
	cause.is_deep = site.is_deep && cause.callee && cause.callee != cause.function;
	return cause;
}

static struct cause_key key_of(const struct tacho_cause *cause)
{
	return (struct cause_key){ cause->function,	cause->command,	 cause->callee,
				   cause->syscall,	cause->resource, cause->state,
				   cause->resource_kind };
}

bool tacho_cause_is_like(const struct tacho_cause *a, const struct tacho_cause *b)
{
	const struct cause_key left = key_of(a), right = key_of(b);

	return memcmp(&left, &right, sizeof(left)) == 0;
}

static void vote(struct cause_finder *finder, struct cause_group *group,
		 enum cause_question question, const char *name, uint64_t ns)
{
	const struct cause_part_key key = { tacho_table_id(&finder->groups, group), 0, question,
					    name };
	const uint64_t name_ns = add_part(finder, &finder->parts, key, ns);
	struct cause_vote *votes = &group->votes[question];

	votes->total_ns += ns;
	if (name_ns > votes->leader_ns) {
		votes->leader = name;
		votes->leader_ns = name_ns;
	}
}

static const char *majority(const struct cause_group *group, enum cause_question question)
{
	const struct cause_vote *votes = &group->votes[question];

	return votes->leader_ns > votes->total_ns / 2 ? votes->leader : NULL;
}

static void add_entry(struct cause_finder *finder, const struct tacho_entry *entry)
{
	struct tacho_call_site waker;
	const struct tacho_call_site site = split_stack(finder, entry, &waker);
	const struct tacho_cause cause = cause_of(finder, entry, site);
	const struct cause_key key = key_of(&cause);

	if (finder->search->without_idling && cause.state == TACHO_SLEEPING &&
	    is_idling(finder, entry, site, &cause))
		return;

	struct cause_group *group = tacho_table_get(&finder->groups, &key);
	finder->failed |= !group;
	if (!group)
		return;
	if (!group->cause.ns)
		group->cause = cause;
	group->cause.ns += entry->period;

	const uint64_t id = tacho_table_id(&finder->groups, group);
	const uint64_t of_thread_ns =
		add_part(finder, &finder->parts, thread_key(id, entry), entry->period);
	group->cause.threads += of_thread_ns == entry->period;
	group->longest_thread_ns = TACHO_MAX(group->longest_thread_ns, of_thread_ns);

	vote(finder, group, VOTE_FUNCTION, site_name(finder, site), entry->period);
	vote(finder, group, VOTE_COMMAND, string_name(finder, entry->key.comm), entry->period);
	/* A wait for a lock that timed out says nothing of who held it. */
	if (waker.caller || !cause.locks)
		vote(finder, group, VOTE_WAKER, site_name(finder, waker), entry->period);
}

static void add_running(struct cause_finder *finder, const struct tacho_entry *entry)
{
	struct tacho_call_site waker;
	const char *name = site_name(finder, split_stack(finder, entry, &waker));

	add_part(finder, &finder->running, thread_key(0, entry), entry->period);
	add_part(finder, &finder->running, (struct cause_part_key){ .name = name }, entry->period);
}

static int longest_first(const void *left, const void *right)
{
	const struct tacho_cause *a = left, *b = right;

	return a->ns != b->ns
		       ? TACHO_CMP(b->ns, a->ns)
		       : strcmp(a->function ? a->function : "", b->function ? b->function : "");
}

static bool is_of_wall(const struct tacho_profile *profile, const struct tacho_entry *entry)
{
	return profile->events.items[entry->key.event].wall && entry->period;
}

struct tacho_error *tacho_causes_find(const struct tacho_profile *profile,
				      const struct tacho_cause_search *search,
				      struct tacho_causes *out)
{
	TACHO_LOCAL(cause_finder)
	finder = { profile,
		   search,
		   TACHO_TABLE(struct cause_key, struct cause_group),
		   TACHO_TABLE(struct cause_part_key, struct cause_part),
		   TACHO_TABLE(struct cause_part_key, struct cause_part),
		   .failed = false };

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);

		if (is_of_wall(profile, entry) && entry->key.state == TACHO_ON_CPU)
			add_running(&finder, entry);
	}
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);

		if (is_of_wall(profile, entry) &&
		    !(search->by_thread && entry->key.state == TACHO_ON_CPU))
			add_entry(&finder, entry);
	}
	for (uint32_t id = 0; id < finder.groups.count; id++) {
		const struct cause_group *group = tacho_table_at(&finder.groups, id);
		struct tacho_cause cause = group->cause;

		cause.function = majority(group, VOTE_FUNCTION);
		if (cause.state == TACHO_SLEEPING)
			cause.waker = majority(group, VOTE_WAKER);
		if (cause.state == TACHO_RUNNABLE && !cause.function)
			cause.command = majority(group, VOTE_COMMAND);
		cause.ns = search->by_thread ? group->longest_thread_ns : cause.ns;
		if (reaches(&finder, cause.ns, MIN_SHARE))
			finder.failed |= !tacho_vec_push(out, cause);
	}
	tacho_vec_sort(out, longest_first);
	return finder.failed || finder.scratch.failed ? tacho_error_no_memory() : NULL;
}

#include "report/diff/function_changes.h"

#include "binary/jit/runtime_image.h"
#include "count/comparison.h"
#include "profile/stack_table.h"
#include "report/diff/noise.h"

/* Smaller functions cannot be a cause, and each that is tested widens the margins of all. */
#define LEAST_SHARE 0.01

/* A function's samples in a run can be off by one at its start, and by one at its end. */
#define STEP_IN_SAMPLES 2

/* The functions, of any input, that count as one. */
struct function_group {
	const char *name, *place;
	uint64_t periods[2];	  /* of each command, in all its runs */
	struct tacho_pair *pairs; /* NULL unless it is tested */
};

struct function_groups {
	const struct tacho_profile *profile;
	struct tacho_strings keys; /* in the order of `list` */
	TACHO_VEC(struct function_group) list;
	uint32_t *by_function; /* an index plus 1; 0 until it is looked up */
	struct function_group all;
	struct tacho_text key, scratch;
	struct tacho_arena arena;
};

static void function_groups_fini(struct function_groups *groups)
{
	tacho_strings_fini(&groups->keys);
	tacho_vec_fini(&groups->list);
	free(groups->by_function);
	tacho_text_fini(&groups->key);
	tacho_text_fini(&groups->scratch);
	tacho_arena_fini(&groups->arena);
}

/* Compilers number and name the copies and pieces of a function anew in each build. */
static size_t length_without_clone_suffix(const char *name)
{
	static const char *const suffixes[] = { ".isra.", ".part.",	".constprop.", ".cold",
						".llvm.", ".lto_priv.", " [clone " };
	size_t length = strlen(name);

	for (size_t i = 0; i < TACHO_COUNT(suffixes); i++) {
		const char *at = strstr(name, suffixes[i]);

		length = at ? TACHO_MIN(length, (size_t)(at - name)) : length;
	}
	return length;
}

static struct function_group *group_of(struct function_groups *groups, uint32_t id,
				       struct tacho_strings *names)
{
	if (groups->by_function[id])
		return &groups->list.items[groups->by_function[id] - 1];

	const struct tacho_function *function = &groups->profile->functions.items[id];
	const struct tacho_module *module = &groups->profile->modules.items[function->module];
	const enum tacho_site_kind kind = tacho_site_kind_of(function, module);
	const char *file = tacho_runtime_image_file(function->image, function->offset);
	const char *name = tacho_function_plain_name(function, &groups->scratch);
	const char *place = file ? basename(file) : kind == TACHO_SITE_JIT ? "[JIT]" : module->name;
	struct tacho_text *key = &groups->key;

	key->length = 0;
	if (name)
		tacho_text_append(key, name,
				  file ? strlen(name) : length_without_clone_suffix(name));
	tacho_text_char(key, '\0');
	if (file || kind == TACHO_SITE_KERNEL || (!name && kind != TACHO_SITE_PROGRAM))
		tacho_text_add(key, place);

	const uint32_t index = key->failed
				       ? TACHO_NO_ID
				       : tacho_strings_add(&groups->keys, key->bytes, key->length);
	if (index == TACHO_NO_ID)
		return NULL;
	if (index == groups->list.count) {
		const struct function_group group = { name ? tacho_strings_intern(names, key->bytes)
							   : NULL,
						      .place = tacho_strings_intern(names, place) };

		if ((name && !group.name) || !group.place || !tacho_vec_push(&groups->list, group))
			return NULL;
	}
	groups->by_function[id] = index + 1;
	return &groups->list.items[index];
}

static void add_to(struct function_group *group, const struct tacho_entry *entry)
{
	const unsigned side = tacho_side_of_run(entry->key.input);

	if (group->pairs)
		group->pairs[entry->key.input / 2].values[side] += (double)entry->period;
	else
		group->periods[side] += entry->period;
}

/* Once for the groups' totals, and again for each run of those that are tested. */
static struct tacho_error *add_entries(struct function_groups *groups, uint32_t event,
				       struct tacho_strings *names)
{
	const struct tacho_profile *profile = groups->profile;

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);

		if (entry->key.event != event)
			continue;

		struct function_group *group =
			group_of(groups, profile->frames.items[entry->key.frame].function, names);
		if (!group)
			return tacho_error_no_memory();
		add_to(group, entry);
		add_to(&groups->all, entry);
	}
	return NULL;
}

static bool matters(const struct function_group *group, const struct function_group *all)
{
	return (double)group->periods[0] > LEAST_SHARE * (double)all->periods[0] ||
	       (double)group->periods[1] > LEAST_SHARE * (double)all->periods[1];
}

static bool give_pairs(struct function_groups *groups, struct function_group *group, size_t count)
{
	group->pairs = tacho_arena_alloc(&groups->arena, count, sizeof(*group->pairs));
	return group->pairs && memset(group->pairs, 0, count * sizeof(*group->pairs));
}

static int by_falling_change(const void *left, const void *right)
{
	const struct tacho_function_change *a = left, *b = right;
	int order = TACHO_CMP(fabs(b->change.difference), fabs(a->change.difference));

	order = order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
	return order ? order : strcmp(a->place, b->place);
}

struct tacho_error *tacho_function_changes_init(struct tacho_function_changes *changes,
						const struct tacho_profile *profile, uint32_t event)
{
	TACHO_LOCAL(function_groups) groups = { .profile = profile };
	const size_t pairs = profile->inputs.count / 2;
	size_t tests = 0;

	assert(pairs >= 2 && profile->inputs.count % 2 == 0);
	*changes = (struct tacho_function_changes){ 0 };
	groups.by_function = calloc(profile->functions.count + 1, sizeof(*groups.by_function));
	if (!groups.by_function)
		return tacho_error_no_memory();
	TACHO_TRY(add_entries(&groups, event, &changes->strings));
	tacho_vec_each(group, &groups.list) {
		if (matters(group, &groups.all) && !give_pairs(&groups, group, pairs))
			return tacho_error_no_memory();
		tests += group->pairs != NULL;
	}
	if (!give_pairs(&groups, &groups.all, pairs))
		return tacho_error_no_memory();
	TACHO_TRY(add_entries(&groups, event, &changes->strings));

	const double step = STEP_IN_SAMPLES * fmax(tacho_sample_period(profile, event, 0), 1);
	const double confidence = tacho_confidence_for_each(TACHO_CONFIDENCE, tests);
	changes->total = tacho_pairs_judge(groups.all.pairs, pairs, step, TACHO_CONFIDENCE);
	tacho_vec_each(group, &groups.list)
		if (group->pairs && !tacho_vec_push(&changes->functions,
						    (struct tacho_function_change){
							    group->name, group->place,
							    tacho_pairs_judge(group->pairs, pairs,
									      step, confidence) }))
			return tacho_error_no_memory();
	tacho_vec_sort(&changes->functions, by_falling_change);
	return NULL;
}

void tacho_function_changes_fini(struct tacho_function_changes *changes)
{
	tacho_vec_fini(&changes->functions);
	tacho_strings_fini(&changes->strings);
}

bool tacho_function_changes_explain_total(const struct tacho_function_changes *changes)
{
	double explained = 0;

	tacho_vec_each(function, &changes->functions)
		explained +=
			tacho_change_is_real(function->change) ? function->change.difference : 0;
	return !tacho_change_is_real(changes->total) ||
	       explained / changes->total.difference >= 0.5;
}

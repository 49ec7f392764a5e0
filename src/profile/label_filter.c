#include "profile/label_filter.h"

#include <fnmatch.h>

void tacho_label_filter_fini(struct tacho_label_filter *filter)
{
	tacho_vec_fini(&filter->wanted);
	tacho_strings_fini(&filter->seen);
	tacho_vec_fini(&filter->verdicts);
}

struct tacho_error *tacho_label_filter_add(struct tacho_label_filter *filter, const char *text)
{
	struct tacho_wanted_label wanted = { 0 };

	TACHO_TRY(tacho_label_parse(text, &wanted.label));
	return tacho_vec_push(&filter->wanted, wanted) ? NULL : tacho_error_no_memory();
}

/* A container goes by the start of its id too, as its runtime shows it. */
static bool matches(const struct tacho_label *wanted, const char *set)
{
	struct tacho_label label;
	const char *value = tacho_labels_find(set, wanted->key, &label) ? label.value : "";

	return strcmp(wanted->value, value) == 0 || (*value && !fnmatch(wanted->value, value, 0)) ||
	       (*wanted->value && strcmp(wanted->key, TACHO_LABEL_CONTAINER) == 0 &&
		tacho_starts_with(value, wanted->value));
}

static bool judge(struct tacho_label_filter *filter, const char *set)
{
	bool kept = true;

	tacho_vec_each(wanted, &filter->wanted) {
		bool any = false;

		wanted->matched |= matches(&wanted->label, set);
		tacho_vec_each(other, &filter->wanted)
			any |= strcmp(other->label.key, wanted->label.key) == 0 &&
			       matches(&other->label, set);
		kept &= any;
	}
	return kept;
}

bool tacho_label_filter_keeps(struct tacho_label_filter *filter, const char *set)
{
	if (!filter->wanted.count)
		return true;

	const uint32_t id = tacho_strings_add(&filter->seen, set, strlen(set));
	if (id < filter->verdicts.count)
		return filter->verdicts.items[id];

	const bool kept = judge(filter, set);
	if (id == filter->verdicts.count)
		(void)tacho_vec_push(&filter->verdicts, kept);
	return kept;
}

bool tacho_label_filter_explain(const struct tacho_label_filter *filter,
				struct tacho_diagnostics *diagnostics)
{
	bool explained = false;

	tacho_vec_each(wanted, &filter->wanted) {
		if (wanted->matched)
			continue;
		tacho_warn(diagnostics, TACHO_WARN_NO_MATCH, NULL,
			   "'tacho report --sort labels' shows those that there are",
			   "--label: no sample has %s=%s", wanted->label.key, wanted->label.value);
		explained = true;
	}
	return explained;
}

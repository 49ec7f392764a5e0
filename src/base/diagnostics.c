#include "base/diagnostics.h"

#include <stdio.h>

void tacho_diagnostics_fini(struct tacho_diagnostics *diagnostics)
{
	tacho_vec_each(warning, &diagnostics->list)
		tacho_error_free(*warning);
	tacho_vec_each(warning, &diagnostics->replaced)
		tacho_error_free(*warning);
	tacho_vec_fini(&diagnostics->list);
	tacho_vec_fini(&diagnostics->replaced);
	diagnostics->lent = false;
}

static bool is_same(const struct tacho_error *a, const struct tacho_error *b)
{
	const char *subject = tacho_warning_subject(a), *other = tacho_warning_subject(b);

	if (tacho_warning_kind(a) != tacho_warning_kind(b) || !subject != !other)
		return false;
	return subject ? strcmp(subject, other) == 0
		       : strcmp(tacho_error_cause(a), tacho_error_cause(b)) == 0;
}

/* False, leaving it with the caller, without memory. */
static bool retire(struct tacho_diagnostics *diagnostics, struct tacho_error *warning)
{
	if (diagnostics->lent)
		return tacho_vec_push(&diagnostics->replaced, warning);
	tacho_error_free(warning);
	return true;
}

/* Whether the list took it. */
static bool insert(struct tacho_diagnostics *diagnostics, struct tacho_error *warning)
{
	tacho_vec_each(old, &diagnostics->list) {
		if (!is_same(*old, warning))
			continue;
		if (strcmp(tacho_error_cause(*old), tacho_error_cause(warning)) == 0 ||
		    !retire(diagnostics, *old))
			return false;
		*old = warning;
		return true;
	}
	return tacho_vec_push(&diagnostics->list, warning);
}

void tacho_diagnostics_add(struct tacho_diagnostics *diagnostics, struct tacho_error *warning)
{
	if (diagnostics && warning) {
		pthread_mutex_lock(&diagnostics->lock);
		if (insert(diagnostics, warning))
			warning = NULL;
		pthread_mutex_unlock(&diagnostics->lock);
	}
	tacho_error_free(warning);
}

static struct tacho_error *copy(const struct tacho_error *warning, const char *within)
{
	const char *subject = tacho_warning_subject(warning);
	struct tacho_error *err =
		tacho_error_new(tacho_error_code(warning), tacho_error_remedy(warning), "%s",
				tacho_error_cause(warning));
	TACHO_AUTOFREE char *both = NULL;

	if (within && subject && strcmp(subject, within) != 0) {
		if (asprintf(&both, "%s: %s", within, subject) < 0)
			both = NULL;
		subject = both;
	}
	return tacho_warning_of(within ? tacho_error_within(err, "%s", within) : err,
				tacho_warning_kind(warning), subject, tacho_warning_share(warning));
}

void tacho_diagnostics_move(struct tacho_diagnostics *diagnostics, struct tacho_diagnostics *from)
{
	pthread_mutex_lock(&from->lock);
	tacho_vec_each(warning, &from->list)
		tacho_diagnostics_add(diagnostics, *warning);
	from->list.count = 0;
	pthread_mutex_unlock(&from->lock);
}

void tacho_diagnostics_add_copy(struct tacho_diagnostics *diagnostics,
				const struct tacho_error *warning, const char *within)
{
	tacho_diagnostics_add(diagnostics, copy(warning, within));
}

void tacho_diagnostics_copy(struct tacho_diagnostics *diagnostics, struct tacho_diagnostics *from,
			    const char *within)
{
	pthread_mutex_lock(&from->lock);
	tacho_vec_each(warning, &from->list)
		tacho_diagnostics_add_copy(diagnostics, *warning, within);
	pthread_mutex_unlock(&from->lock);
}

const struct tacho_error *tacho_diagnostics_at(struct tacho_diagnostics *diagnostics, size_t index)
{
	pthread_mutex_lock(&diagnostics->lock);

	const struct tacho_error *warning =
		index < diagnostics->list.count ? diagnostics->list.items[index] : NULL;
	diagnostics->lent |= warning != NULL;
	pthread_mutex_unlock(&diagnostics->lock);
	return warning;
}

bool tacho_diagnostics_has(struct tacho_diagnostics *diagnostics, enum tacho_warning_kind kind)
{
	bool found = false;

	pthread_mutex_lock(&diagnostics->lock);
	tacho_vec_each(warning, &diagnostics->list)
		found |= tacho_warning_kind(*warning) == kind;
	pthread_mutex_unlock(&diagnostics->lock);
	return found;
}

void tacho_diagnostics_drop(struct tacho_diagnostics *diagnostics, enum tacho_warning_kind kind)
{
	size_t kept = 0;

	pthread_mutex_lock(&diagnostics->lock);
	tacho_vec_each(warning, &diagnostics->list)
		if (tacho_warning_kind(*warning) != kind || !retire(diagnostics, *warning))
			diagnostics->list.items[kept++] = *warning;
	diagnostics->list.count = kept;
	pthread_mutex_unlock(&diagnostics->lock);
}

static int by_cause(const void *a, const void *b)
{
	return strcmp(tacho_error_cause(*(struct tacho_error *const *)a),
		      tacho_error_cause(*(struct tacho_error *const *)b));
}

void tacho_diagnostics_sort(struct tacho_diagnostics *diagnostics)
{
	pthread_mutex_lock(&diagnostics->lock);
	tacho_vec_sort(&diagnostics->list, by_cause);
	pthread_mutex_unlock(&diagnostics->lock);
}

#include "base/diagnostics.h"

void tacho_diagnostics_fini(struct tacho_diagnostics *diagnostics)
{
	tacho_vec_each(warning, &diagnostics->list)
		tacho_error_free(*warning);
	tacho_vec_fini(&diagnostics->list);
}

static bool is_known(const struct tacho_diagnostics *diagnostics, const struct tacho_error *err)
{
	tacho_vec_each(warning, &diagnostics->list)
		if (strcmp(tacho_error_cause(*warning), tacho_error_cause(err)) == 0)
			return true;
	return false;
}

void tacho_diagnostics_take(struct tacho_diagnostics *diagnostics, struct tacho_error *err)
{
	if (diagnostics && err) {
		pthread_mutex_lock(&diagnostics->lock);
		if (!is_known(diagnostics, err) && tacho_vec_push(&diagnostics->list, err))
			err = NULL;
		pthread_mutex_unlock(&diagnostics->lock);
	}
	tacho_error_free(err);
}

static int by_cause(const void *a, const void *b)
{
	return strcmp(tacho_error_cause(*(struct tacho_error *const *)a),
		      tacho_error_cause(*(struct tacho_error *const *)b));
}

void tacho_diagnostics_sort(struct tacho_diagnostics *diagnostics)
{
	tacho_vec_sort(&diagnostics->list, by_cause);
}

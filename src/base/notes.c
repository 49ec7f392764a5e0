#include "base/notes.h"

void tacho_notes_fini(struct tacho_notes *notes)
{
	tacho_vec_each(note, &notes->list)
		tacho_error_free(*note);
	tacho_vec_fini(&notes->list);
}

static bool is_known(const struct tacho_notes *notes, const struct tacho_error *err)
{
	tacho_vec_each(note, &notes->list)
		if (strcmp(tacho_error_cause(*note), tacho_error_cause(err)) == 0)
			return true;
	return false;
}

void tacho_notes_take(struct tacho_notes *notes, struct tacho_error *err)
{
	if (notes && err) {
		pthread_mutex_lock(&notes->lock);
		if (!is_known(notes, err) && tacho_vec_push(&notes->list, err))
			err = NULL;
		pthread_mutex_unlock(&notes->lock);
	}
	tacho_error_free(err);
}

static int by_cause(const void *a, const void *b)
{
	return strcmp(tacho_error_cause(*(struct tacho_error *const *)a),
		      tacho_error_cause(*(struct tacho_error *const *)b));
}

void tacho_notes_sort(struct tacho_notes *notes)
{
	tacho_vec_sort(&notes->list, by_cause);
}

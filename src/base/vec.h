/* The typed vector. All zeros is empty. The macros evaluate `vec` more than once. */
#ifndef TACHO_BASE_VEC_H
#define TACHO_BASE_VEC_H

#include "base/macros.h"

#define TACHO_VEC(type)                                                                            \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

/** A vector that is freed at the end of its scope. */
#define TACHO_LOCAL_VEC(type) TACHO_AUTOFREE TACHO_VEC(type)

/* Returns the items, moved or not; *capacity stays as it was when memory ran out. */
void *tacho_vec_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size);

/** As calloc, for memory that is read before it is written: each page then faults once, not twice.
 */
void *tacho_zeros(size_t count, size_t size);

/** Make room for `more` items after the last; false without memory. */
#define tacho_vec_reserve(vec, more)                                                               \
	((vec)->capacity - (vec)->count >= (size_t)(more) ||                                       \
	 ((vec)->items = tacho_vec_grow((vec)->items, &(vec)->capacity, (vec)->count, (more),      \
					sizeof(*(vec)->items)),                                    \
	  (vec)->capacity - (vec)->count >= (size_t)(more)))

/** Append a value; false without memory. */
#define tacho_vec_push(vec, ...)                                                                   \
	(tacho_vec_reserve(vec, 1) &&                                                              \
	 ((vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))

/** Append `n` items from an array; false without memory. */
#define tacho_vec_append(vec, array, n)                                                            \
	((n) == 0 || (tacho_vec_reserve(vec, n) &&                                                 \
		      (memcpy((vec)->items + (vec)->count, (array), (n) * sizeof(*(vec)->items)),  \
		       (vec)->count += (n), true)))

/** Append a zeroed item and return it, or NULL without memory. */
#define tacho_vec_add(vec)                                                                         \
	(tacho_vec_reserve(vec, 1)                                                                 \
		 ? (__typeof__((vec)->items))memset(&(vec)->items[(vec)->count++], 0,              \
						    sizeof(*(vec)->items))                         \
		 : NULL)

#define tacho_vec_last(vec) (&(vec)->items[(vec)->count - 1])

/** Loop with `item` pointing at each. The vector must not grow meanwhile. */
#define tacho_vec_each(item, vec)                                                                  \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define tacho_vec_sort(vec, compare)                                                               \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare)      \
			  : (void)0)

/** As tacho_vec_sort, with a context as the third argument of `compare`. */
#define tacho_vec_sort_with(vec, compare, context)                                                 \
	((vec)->count > 1                                                                          \
		 ? qsort_r((vec)->items, (vec)->count, sizeof(*(vec)->items), compare, context)    \
		 : (void)0)

#define tacho_vec_fini(vec) (free((vec)->items), (void)memset((vec), 0, sizeof(*(vec))))

#endif

#include "support/check.h"

#include "base/hash.h"

void check_failure(struct tacho_error *err, enum tacho_error_code code, const char *words,
		   const char *file, int line)
{
	const char *cause = err ? tacho_error_cause(err) : "no error";
	const char *remedy = err && tacho_error_remedy(err) ? tacho_error_remedy(err) : "";

	if (!err || tacho_error_code(err) != code ||
	    !(strstr(cause, words) || strstr(remedy, words))) {
		print_error("wanted error %d with '%s', got: %s (%s)\n", code, words, cause,
			    remedy);
		_fail(file, line);
	}
	tacho_error_free(err);
}

uint64_t next_random(uint64_t *seed)
{
	return tacho_hash_mix(tacho_hash_mix(0, ++*seed), 0);
}

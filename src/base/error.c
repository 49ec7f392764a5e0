#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct tacho_error {
	enum tacho_error_code code;
	int errnum;
	char *cause;
	char *remedy;

	/* Of a warning. */
	enum tacho_warning_kind kind;
	char *subject;
	double share;
};

const struct tacho_error tacho_the_lack_of_memory = {
	.code = TACHO_ERR_NO_MEMORY,
	.errnum = ENOMEM,
	.cause = "out of memory",
};

static TACHO_PRINTF(1, 0) char *format(const char *pattern, va_list args)
{
	char *text;

	return vasprintf(&text, pattern, args) < 0 ? NULL : text;
}

/* Put text in one of the error's strings; NULL means that making it ran out of memory. */
static struct tacho_error *replace(struct tacho_error *err, char **field, char *text)
{
	if (err == tacho_error_no_memory() || !text) {
		free(text);
		tacho_error_free(err);
		return tacho_error_no_memory();
	}
	free(*field);
	*field = text;
	return err;
}

struct tacho_error *tacho_error_new(enum tacho_error_code code, const char *remedy,
				    const char *cause, ...)
{
	struct tacho_error *err = calloc(1, sizeof(*err));
	va_list args;

	if (!err)
		return tacho_error_no_memory();
	err->code = code;
	va_start(args, cause);
	err = replace(err, &err->cause, format(cause, args));
	va_end(args);
	return remedy ? replace(err, &err->remedy, strdup(remedy)) : err;
}

static enum tacho_error_code code_for(int errnum)
{
	switch (errnum) {
	case ENOENT:
	case ESRCH:
		return TACHO_ERR_NOT_FOUND;
	case EACCES:
	case EPERM:
		return TACHO_ERR_DENIED;
	case ENOMEM:
		return TACHO_ERR_NO_MEMORY;
	default:
		return TACHO_ERR_OS;
	}
}

struct tacho_error *tacho_error_os(int errnum, const char *what, ...)
{
	char buffer[128];
	va_list args;

	va_start(args, what);
	TACHO_AUTOFREE char *text = format(what, args);
	va_end(args);
	if (!text)
		return tacho_error_no_memory();

	struct tacho_error *err = tacho_error_new(code_for(errnum), NULL, "%s: %s", text,
						  strerror_r(errnum, buffer, sizeof(buffer)));
	if (err != tacho_error_no_memory())
		err->errnum = errnum;
	return err;
}

struct tacho_error *tacho_error_advise(struct tacho_error *err, const char *remedy, ...)
{
	va_list args;

	va_start(args, remedy);
	err = replace(err, &err->remedy, format(remedy, args));
	va_end(args);
	return err;
}

struct tacho_error *tacho_error_within(struct tacho_error *err, const char *place, ...)
{
	char *cause = NULL;
	va_list args;

	va_start(args, place);
	TACHO_AUTOFREE char *text = format(place, args);
	va_end(args);
	if (text && asprintf(&cause, "%s: %s", text, err->cause) < 0)
		cause = NULL;
	return replace(err, &err->cause, cause);
}

void tacho_error_free(struct tacho_error *err)
{
	if (!err || err == tacho_error_no_memory())
		return;
	free(err->cause);
	free(err->remedy);
	free(err->subject);
	free(err);
}

enum tacho_error_code tacho_error_code(const struct tacho_error *err)
{
	return err->code;
}

const char *tacho_error_cause(const struct tacho_error *err)
{
	return err->cause;
}

const char *tacho_error_remedy(const struct tacho_error *err)
{
	return err->remedy;
}

struct tacho_error *tacho_warning_of(struct tacho_error *err, enum tacho_warning_kind kind,
				     const char *subject, double share)
{
	if (err && subject)
		err = replace(err, &err->subject, strdup(subject));
	if (err && err != tacho_error_no_memory()) {
		err->kind = kind;
		err->share = share;
	}
	return err;
}

enum tacho_warning_kind tacho_warning_kind(const struct tacho_error *warning)
{
	return warning == tacho_error_no_memory() ? TACHO_WARN_OUT_OF_MEMORY : warning->kind;
}

const char *tacho_warning_subject(const struct tacho_error *warning)
{
	return warning->subject;
}

double tacho_warning_share(const struct tacho_error *warning)
{
	return warning->share;
}

int tacho_error_errno(const struct tacho_error *err)
{
	return err->errnum;
}

struct tacho_error *tacho_import_struct(const void *given, const char *name, void *out,
					size_t out_size)
{
	const unsigned char *bytes = given;
	size_t size;

	memset(out, 0, out_size);
	if (!given)
		return NULL;
	memcpy(&size, given, sizeof(size));
	if (size < sizeof(size))
		return tacho_error_new(TACHO_ERR_INVALID, "set its size member to its sizeof",
				       "struct %s has size %zu", name, size);
	for (size_t i = out_size; i < size; i++)
		if (bytes[i])
			return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use a newer libtacho",
					       "struct %s sets a member that libtacho %s lacks",
					       name, TACHO_VERSION);
	memcpy(out, given, TACHO_MIN(size, out_size));
	return NULL;
}

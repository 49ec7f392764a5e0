/* For a build without libcurl. */
#include "base/dynlib.h"
#include "session/push/http.h"

struct tacho_error *tacho_http_open(const struct tacho_http_opts *opts, struct tacho_http **out)
{
	(void)opts;
	(void)out;
	return tacho_dynlib_absent(TACHO_DYNLIB(CURL));
}

void tacho_http_close(struct tacho_http *http)
{
	(void)http;
}

const char *tacho_http_origin(const struct tacho_http *http)
{
	(void)http;
	return "";
}

struct tacho_http_reply tacho_http_post(struct tacho_http *http, const void *body, size_t size)
{
	(void)http;
	(void)body;
	(void)size;
	return (struct tacho_http_reply){ .failure = "libcurl is missing" };
}

#include "session/push/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/dynlib.h"

#define TIMEOUT_S 10L
#define MAX_REPLY_BYTES 65536

#define FUNCTIONS(X)                                                                               \
	X(curl_global_init)                                                                        \
	X(curl_global_cleanup)                                                                     \
	X(curl_easy_init)                                                                          \
	X(curl_easy_cleanup)                                                                       \
	X(curl_easy_setopt)                                                                        \
	X(curl_easy_perform)                                                                       \
	X(curl_easy_getinfo)                                                                       \
	X(curl_easy_strerror)                                                                      \
	X(curl_slist_append)                                                                       \
	X(curl_slist_free_all)                                                                     \
	X(curl_url)                                                                                \
	X(curl_url_cleanup)                                                                        \
	X(curl_url_get)                                                                            \
	X(curl_url_set)                                                                            \
	X(curl_free)

#undef curl_easy_setopt
#undef curl_easy_getinfo

struct tacho_http {
	struct {
		FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} api;
	bool is_started;
	CURL *easy;
	CURLU *url;
	struct curl_slist *headers;
	struct tacho_text origin;
};

TACHO_DEFINE_SCOPED(tacho_http, tacho_http_close)

void tacho_http_close(struct tacho_http *http)
{
	if (!http)
		return;
	if (http->is_started) {
		http->api.curl_easy_cleanup(http->easy);
		http->api.curl_url_cleanup(http->url);
		http->api.curl_slist_free_all(http->headers);
		http->api.curl_global_cleanup();
	}
	tacho_text_fini(&http->origin);
	free(http);
}

static void add_part(const struct tacho_http *http, CURLUPart part, const char *before,
		     struct tacho_text *out)
{
	char *text = NULL;

	if (http->api.curl_url_get(http->url, part, &text, 0) == CURLUE_OK)
		tacho_text_printf(out, "%s%s", before, text);
	http->api.curl_free(text);
}

static struct tacho_error *set_url(struct tacho_http *http, const struct tacho_http_opts *opts)
{
	TACHO_LOCAL(tacho_text) path = { 0 };

	if (http->api.curl_url_set(http->url, CURLUPART_URL, opts->url, 0) == CURLUE_OK) {
		add_part(http, CURLUPART_SCHEME, "", &http->origin);
		add_part(http, CURLUPART_HOST, "://", &http->origin);
		add_part(http, CURLUPART_PORT, ":", &http->origin);
		add_part(http, CURLUPART_PATH, "", &path);
	}
	if (!tacho_starts_with(tacho_text_string(&http->origin), "http://") &&
	    !tacho_starts_with(tacho_text_string(&http->origin), "https://"))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "write it like http://localhost:4318 or https://HOST/PATH",
				       "the address to push to is not an http or https URL");
	if (path.length <= 1 &&
	    http->api.curl_url_set(http->url, CURLUPART_PATH, opts->default_path, 0) != CURLUE_OK)
		return tacho_error_no_memory();
	return NULL;
}

static size_t take_reply(char *bytes, size_t one, size_t size, void *body)
{
	struct tacho_text *text = body;

	tacho_text_append(text, bytes, TACHO_MIN(one * size, MAX_REPLY_BYTES - text->length));
	return one * size;
}

static int is_too_late(void *deadline_ns, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
		       curl_off_t sent)
{
	(void)to_get, (void)got, (void)to_send, (void)sent;
	return tacho_clock_ns() > *(const _Atomic uint64_t *)deadline_ns;
}

static struct tacho_error *set_options(struct tacho_http *http, const struct tacho_http_opts *opts)
{
	const __auto_type set = http->api.curl_easy_setopt;

	for (const char *const *header = opts->headers; *header; header++) {
		struct curl_slist *longer = http->api.curl_slist_append(http->headers, *header);

		if (!longer)
			return tacho_error_no_memory();
		http->headers = longer;
	}
	if (set(http->easy, CURLOPT_CURLU, http->url) ||
	    set(http->easy, CURLOPT_HTTPHEADER, http->headers) ||
	    set(http->easy, CURLOPT_USERAGENT, "tacho/" TACHO_VERSION) ||
	    set(http->easy, CURLOPT_NOSIGNAL, 1L) || set(http->easy, CURLOPT_TIMEOUT, TIMEOUT_S) ||
	    set(http->easy, CURLOPT_ACCEPT_ENCODING, "gzip") ||
	    set(http->easy, CURLOPT_WRITEFUNCTION, take_reply) ||
	    set(http->easy, CURLOPT_XFERINFOFUNCTION, is_too_late) ||
	    set(http->easy, CURLOPT_XFERINFODATA, opts->deadline_ns) ||
	    set(http->easy, CURLOPT_NOPROGRESS, 0L) ||
	    (opts->authorities && (set(http->easy, CURLOPT_CAINFO, opts->authorities) ||
				   set(http->easy, CURLOPT_CAPATH, NULL))))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "install a newer one, with TLS",
				       "libcurl refuses an option that pushing needs");
	return NULL;
}

struct tacho_error *tacho_http_open(const struct tacho_http_opts *opts, struct tacho_http **out)
{
	TACHO_SCOPED(tacho_http) http = calloc(1, sizeof(*http));

	if (!http)
		return tacho_error_no_memory();
	TACHO_TRY(TACHO_DYNLIB_LOAD(CURL, FUNCTIONS, &http->api));
	http->is_started = http->api.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
	if (!http->is_started || !(http->easy = http->api.curl_easy_init()) ||
	    !(http->url = http->api.curl_url()))
		return tacho_error_no_memory();
	TACHO_TRY(set_url(http, opts));
	TACHO_TRY(set_options(http, opts));
	*out = TACHO_STEAL(http);
	return NULL;
}

const char *tacho_http_origin(const struct tacho_http *http)
{
	return http->origin.bytes;
}

struct tacho_http_reply tacho_http_post(struct tacho_http *http, const void *body, size_t size)
{
	struct tacho_http_reply reply = { 0 };
	const char *type = NULL;
	curl_off_t retry_after_s = 0;

	http->api.curl_easy_setopt(http->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
	http->api.curl_easy_setopt(http->easy, CURLOPT_POSTFIELDS, body);
	http->api.curl_easy_setopt(http->easy, CURLOPT_WRITEDATA, &reply.body);

	const CURLcode code = http->api.curl_easy_perform(http->easy);
	if (code != CURLE_OK) {
		reply.failure = http->api.curl_easy_strerror(
			code == CURLE_ABORTED_BY_CALLBACK ? CURLE_OPERATION_TIMEDOUT : code);
		reply.is_untrusted =
			code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
		return reply;
	}
	http->api.curl_easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &reply.status);
	http->api.curl_easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
	http->api.curl_easy_getinfo(http->easy, CURLINFO_CONTENT_TYPE, &type);
	reply.is_page = type && reply.body.length && strcasestr(type, "html");
	reply.retry_after_s = (uint64_t)TACHO_MAX(retry_after_s, 0);
	return reply;
}

#include "binary/locate/debuginfod_client.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/dynlib.h"
#include "binary/build_id.h"
#include "binary/image_state.h"

/* How long a download may stall, unless DEBUGINFOD_TIMEOUT says. */
#define DEFAULT_TIMEOUT_S 15

#define FUNCTIONS(X)                                                                               \
	X(debuginfod_begin)                                                                        \
	X(debuginfod_end)                                                                          \
	X(debuginfod_find_debuginfo)                                                               \
	X(debuginfod_get_url)                                                                      \
	X(debuginfod_find_executable) X(debuginfod_set_progressfn)

struct debuginfod {
	FUNCTIONS(TACHO_DYNLIB_MEMBER)
};

struct download {
	const struct tacho_image *image;
	const struct debuginfod *library;
	long done;
	uint64_t moved_ns, timeout_ns;
	bool gave_up;
};

/* The client's user data is no help: reading it takes a function of the library, found here. */
static _Thread_local struct download *current;

static int on_progress(debuginfod_client *client, long done, long total)
{
	struct download *download = current;
	const struct tacho_images *set = download->image->state->set;
	uint64_t now_ns = tacho_clock_ns();

	/* Until a server starts to send, the library reports its count of polls as progress. */
	if (!download->library->debuginfod_get_url(client))
		done = total = 0;
	if (done > download->done) {
		download->done = done;
		download->moved_ns = now_ns;
	}
	if (set->progress)
		set->progress(set->progress_context, download->image->name,
			      (uint64_t)TACHO_MAX(done, 0), (uint64_t)TACHO_MAX(total, 0));
	download->gave_up |= now_ns - download->moved_ns > download->timeout_ns;
	return download->gave_up;
}

static uint64_t timeout_ns(void)
{
	const char *setting = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	long seconds = setting ? strtol(setting, NULL, 10) : DEFAULT_TIMEOUT_S;

	return seconds > 0 ? (uint64_t)TACHO_MIN(seconds, INT32_MAX) * TACHO_NS_PER_S : UINT64_MAX;
}

static struct tacho_error *explain(const struct download *download, int errnum)
{
	if (errnum == ENOSYS)
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"set DEBUGINFOD_URLS, for example to https://debuginfod.debian.net",
			"there is no debuginfod server to ask");
	if (download->gave_up || errnum == ETIME)
		return tacho_error_new(TACHO_ERR_OS,
				       "check DEBUGINFOD_URLS, or allow more seconds in "
				       "DEBUGINFOD_TIMEOUT",
				       "the debuginfod server did not answer in time");
	if (errnum == ENOENT)
		return NULL;
	return tacho_error_advise(tacho_error_os(errnum, "cannot download from debuginfod"),
				  "check DEBUGINFOD_URLS");
}

/* libdebuginfod caches an aborted query as "not found" for ten minutes, with an empty file. */
static void forget_miss(const char *id, enum tacho_download what)
{
	static const char *const caches[][2] = {
		{ DEBUGINFOD_CACHE_PATH_ENV_VAR, "" },
		{ "HOME", "/.debuginfod_client_cache" },
		{ "XDG_CACHE_HOME", "/debuginfod_client" },
		{ "HOME", "/.cache/debuginfod_client" },
	};

	for (size_t i = 0; i < TACHO_COUNT(caches); i++) {
		const char *base = getenv(caches[i][0]);
		char path[PATH_MAX];
		struct stat status;

		if (base &&
		    snprintf(path, sizeof(path), "%s%s/%s/%s", base, caches[i][1], id,
			     what == TACHO_DOWNLOAD_DEBUG ? "debuginfo" : "executable") <
			    PATH_MAX &&
		    lstat(path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
			unlink(path);
	}
}

struct tacho_error *tacho_debuginfod_fetch(const struct tacho_image *image,
					   const struct tacho_build_id *id,
					   enum tacho_download what, char **out_path)
{
	struct debuginfod library;
	struct download download = { image, &library, 0, tacho_clock_ns(), timeout_ns(), false };
	char text[TACHO_BUILD_ID_TEXT];

	TACHO_TRY(TACHO_DYNLIB_LOAD(DEBUGINFOD, FUNCTIONS, &library));

	debuginfod_client *client = library.debuginfod_begin();
	if (!client)
		return tacho_error_no_memory();
	current = &download;
	library.debuginfod_set_progressfn(client, on_progress);

	int fd = (what == TACHO_DOWNLOAD_DEBUG ? library.debuginfod_find_debuginfo
					       : library.debuginfod_find_executable)(
		client, (const unsigned char *)tacho_build_id_text(id, text), 0, out_path);
	library.debuginfod_end(client);
	current = NULL;
	if (download.gave_up)
		forget_miss(text, what);
	tacho_autoclose(&fd);
	return fd < 0 ? explain(&download, -fd) : NULL;
}

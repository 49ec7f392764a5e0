#include "export/export.h"

#include <strings.h>

#include "base/suggest.h"
#include "export/sink.h"

#define GZIP ".gz"

/* Where one extension ends with another, the longer comes first. */
const struct tacho_export_format *const tacho_export_formats[] = {
	&tacho_export_folded,	  &tacho_export_svg,
	&tacho_export_html,	  &tacho_export_pprof,
	&tacho_export_speedscope, &tacho_export_firefox,
	&tacho_export_jsonl,	  &tacho_export_perfetto,
	&tacho_export_otlp,	  NULL,
};

struct tacho_error *tacho_export_format_named(const char *name,
					      const struct tacho_export_format **out)
{
	struct tacho_suggest suggest = { .wanted = name };
	TACHO_LOCAL(tacho_text) names = { 0 };

	for (size_t i = 0; (*out = tacho_export_formats[i]); i++) {
		if (strcasecmp((*out)->name, name) == 0)
			return NULL;
		tacho_suggest_offer(&suggest, (*out)->name);
		tacho_text_printf(&names, "%s %s", i ? "," : "the formats are", (*out)->name);
	}
	return tacho_suggest_advise(&suggest,
				    tacho_error_new(TACHO_ERR_INVALID, tacho_text_string(&names),
						    "there is no format '%s'", name));
}

static bool ends_with(const char *path, size_t length, const char *end)
{
	return length >= strlen(end) &&
	       strncasecmp(path + length - strlen(end), end, strlen(end)) == 0;
}

bool tacho_export_path_is_gzip(const char *path)
{
	return ends_with(path, strlen(path), GZIP);
}

const struct tacho_export_format *tacho_export_format_of(const char *path)
{
	const size_t length = strlen(path) - (tacho_export_path_is_gzip(path) ? strlen(GZIP) : 0);

	for (const struct tacho_export_format *const *at = tacho_export_formats; *at; at++)
		for (size_t i = 0; i < TACHO_COUNT((*at)->extensions) && (*at)->extensions[i]; i++)
			if (ends_with(path, length, (*at)->extensions[i]))
				return *at;
	return NULL;
}

struct tacho_error *tacho_export(const struct tacho_export_format *format,
				 const struct tacho_profile *profile,
				 const struct tacho_export_opts *opts, const char *path)
{
	TACHO_LOCAL(tacho_sink) sink = { 0 };
	TACHO_LOCAL(tacho_text) title = { 0 };
	struct tacho_export_opts full = *opts;

	if (!full.title) {
		if (profile->inputs.count)
			tacho_text_add(&title, profile->inputs.items[0].name);
		if (profile->inputs.count > 1)
			tacho_text_printf(&title, " and %zu more", profile->inputs.count - 1);
		tacho_selection_describe(&profile->opts.filter.selection, &title);
		TACHO_TRY(tacho_text_check(&title));
		full.title = tacho_text_string(&title);
	}
	TACHO_TRY(tacho_sink_init(&sink, profile, path, format->gzip || opts->gzip));
	TACHO_TRY(format->write(profile, &full, &sink));
	return tacho_sink_commit(&sink);
}

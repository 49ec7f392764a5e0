#include "annotate/browse.h"

#include "report_options.h"
#include "tui/browser.h"

struct tacho_error *cli_annotate_find(struct tacho_profile *profile, bool children,
				      const char *symbol, struct tacho_hot_functions *hot)
{
	if (children && profile->stacks.list.count == 1)
		return tacho_error_new(TACHO_ERR_INVALID, "record with -g or --call-graph dwarf",
				       "--children needs stacks, which were not recorded");
	TACHO_TRY(tacho_hot_functions_init(hot, profile, children));
	if (symbol)
		TACHO_TRY(tacho_hot_functions_keep(hot, symbol, &profile->diagnostics));
	return NULL;
}

struct tacho_error *cli_annotate_browse(struct cli_input *input, struct cli_annotate_browsing opts)
{
	TACHO_SCOPED(tacho_layout) layout = NULL;
	TACHO_SCOPED(tacho_profile) profile = NULL;
	TACHO_LOCAL(tacho_hot_functions) hot = { 0 };
	TACHO_LOCAL(tacho_text) title = { 0 };

	opts.layout.sort = "dso,symbol";
	opts.layout.branches = opts.layout.group = TACHO_NO;
	tui_add_needs(&opts.layout);
	TACHO_TRY(cli_report_read(input, &opts.layout, &layout, &profile));
	TACHO_TRY(cli_annotate_find(profile, opts.start.children, opts.symbol, &hot));
	opts.start.functions = &hot;
	tacho_vec_each(each, &profile->inputs)
		tacho_text_printf(&title, "%s%s", title.length ? ", " : "", each->name);
	return tui_browse(&(struct tui_browser_opts){ tacho_text_string(&title), &opts.layout,
						      layout, profile, opts.sources,
						      .start = &opts.start });
}

#include "profile/runtime_warnings.h"

#include <fnmatch.h>

#include "binary/jit/runtime_image.h"

/* With less of an event than this, an interpreter is only a helper of what is being profiled. */
#define MIN_INTERPRETER_SHARE 0.2

/* Less is usual in a short run: a module's code is freed as soon as it has been imported. */
#define MIN_UNREAD_SHARE 0.01

#define USE_DWARF                                                                                    \
	"record with 'tacho run' or 'tacho record --call-graph dwarf', which say so if they cannot " \
	"read this version"

static const struct interpreter {
	const char *name;
	const char *images[2];
	enum tacho_language language; /* native if tacho has no reader for it */
	bool compiles;		      /* so its process's JIT code without symbols is its own */
	const char *remedy;
} interpreters[] = {
	{ "Python", { "python[23]*", "libpython[23]*" }, TACHO_LANGUAGE_PYTHON, false, USE_DWARF },
	{ "Ruby",
	  { "ruby*", "libruby*" },
	  .remedy =
		  "use rbspy; from Ruby 3.3, 'ruby --yjit-perf' gives tacho the methods that YJIT compiles" },
	{ "PHP",
	  { "php*", "libphp*" },
	  .remedy =
		  "use phpspy; with PHP's JIT compiler on, -d opcache.jit_debug=0x10 gives tacho the functions that it compiles" },
	{ ".NET",
	  { "libcoreclr.so", "libclrjit.so" },
	  .compiles = true,
	  .remedy = "start it with DOTNET_PerfMapEnabled=1 in its environment" },
};

#define INTERPRETERS TACHO_COUNT(interpreters)

struct runtime_weights {
	uint64_t total, generated, unread[TACHO_LANGUAGES], interpreted[INTERPRETERS];
};

/* An index, or INTERPRETERS. */
static size_t interpreter_in(const struct tacho_image *image)
{
	size_t i = 0;

	while (i < INTERPRETERS && (!image || image->spec.kind != TACHO_IMAGE_ELF ||
				    (fnmatch(interpreters[i].images[0], image->name, 0) != 0 &&
				     fnmatch(interpreters[i].images[1], image->name, 0) != 0)))
		i++;
	return i;
}

/* What the recordings have mapped or defined, whether or not it has samples. */
struct runtime_census {
	bool languages[TACHO_LANGUAGES], interpreters[INTERPRETERS + 1], any;
};

static struct runtime_census take_census(const struct tacho_profile *profile)
{
	struct runtime_census census = { 0 };

	tacho_vec_each(input, &profile->inputs) {
		const struct tacho_stream *stream = input->stream;

		if (!stream || stream->runtimes == TACHO_RUNTIMES_HIDDEN)
			continue;
		for (uint32_t id = 0; id < tacho_images_count(stream->images); id++) {
			const struct tacho_image *image = tacho_images_at(stream->images, id);
			const size_t interpreter = interpreter_in(image);

			census.languages[image->spec.language] = true;
			census.interpreters[interpreter] = true;
			census.any |= image->spec.language || interpreter < INTERPRETERS;
		}
	}
	return census;
}

static enum tacho_language unread_in(const struct tacho_profile *profile,
				     const struct tacho_entry *entry)
{
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(profile, entry->key.stack, &depth);

	for (size_t i = 0; i <= depth; i++) {
		const uint32_t frame = i < depth ? frames[i] : entry->key.frame;
		const struct tacho_image *image = tacho_profile_function(profile, frame)->image;

		if (image &&
		    tacho_image_offset_is_unread(image, profile->frames.items[frame].offset))
			return image->spec.language;
	}
	return TACHO_LANGUAGE_NATIVE;
}

static bool is_generated(const struct tacho_function *function)
{
	return !function->name && function->image && function->image->spec.kind == TACHO_IMAGE_JIT;
}

/* As Python's trampolines give. */
static bool has_named_jit_frame(const struct tacho_profile *profile,
				const struct tacho_entry *entry)
{
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(profile, entry->key.stack, &depth);

	for (size_t i = 0; i < depth; i++) {
		const struct tacho_function *function = tacho_profile_function(profile, frames[i]);

		if (function->name && function->image &&
		    function->image->spec.kind == TACHO_IMAGE_JIT)
			return true;
	}
	return false;
}

static void weigh(const struct tacho_profile *profile, const uint8_t *interpreter_of_module,
		  struct runtime_weights *out)
{
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);
		const struct tacho_function *function =
			tacho_profile_function(profile, entry->key.frame);
		const uint64_t weight = tacho_entry_weight(profile, entry);
		struct runtime_weights *weights = &out[entry->key.event];

		weights->total += weight;
		/* Without symbols, a profile keeps no offsets. */
		if (profile->opts.needs & TACHO_NEED_SYMBOL)
			weights->unread[unread_in(profile, entry)] += weight;
		if (interpreter_of_module[function->module] < INTERPRETERS)
			weights->interpreted[interpreter_of_module[function->module]] +=
				has_named_jit_frame(profile, entry) ? 0 : weight;
		else if (profile->opts.needs & TACHO_NEED_SYMBOL && is_generated(function))
			weights->generated += weight;
	}
}

static void warn_unread(struct tacho_profile *profile, enum tacho_language language, double share)
{
	static const char *const names[TACHO_LANGUAGES] = { NULL, "Python", "Java", "JavaScript" };

	if (share >= MIN_UNREAD_SHARE)
		tacho_warn_share(
			&profile->diagnostics, TACHO_WARN_RUNTIME_UNREAD,
			tacho_language_name(language), share,
			language == TACHO_LANGUAGE_PYTHON
				? "some are usual in code that runs once, such as imports; if 'tacho doctor' says that BPF is not used, recording as root gets more"
				: NULL,
			"%.1f%% of samples have %s frames that could not be read ([unknown %s]): "
			"they changed, or the process ended, first",
			100 * share, names[language], names[language]);
}

static void warn_of_event(struct tacho_profile *profile, const struct runtime_census *census,
			  const struct runtime_weights *weights)
{
	const double total = (double)TACHO_MAX(weights->total, 1);

	for (int language = TACHO_LANGUAGE_PYTHON; language < TACHO_LANGUAGES; language++)
		warn_unread(profile, language, (double)weights->unread[language] / total);
	for (size_t i = 0; i < INTERPRETERS; i++) {
		const struct interpreter *it = &interpreters[i];
		const double share =
			(double)(it->compiles ? weights->generated : weights->interpreted[i]) /
			total;

		if (census->interpreters[i] && share >= MIN_INTERPRETER_SHARE &&
		    !(it->language && census->languages[it->language]))
			tacho_warn_share(
				&profile->diagnostics, TACHO_WARN_RUNTIME_UNSUPPORTED, it->name,
				share, it->remedy,
				"%.1f%% of samples are in %s, whose own functions are not in "
				"the recording",
				100 * share, it->name);
	}
}

void tacho_profile_diagnose_runtimes(struct tacho_profile *profile)
{
	const struct runtime_census census = take_census(profile);

	if (!census.any)
		return;

	TACHO_AUTOFREE uint8_t *of_module = calloc(profile->modules.count, sizeof(*of_module));
	TACHO_AUTOFREE struct runtime_weights *weights =
		calloc(profile->events.count + 1, sizeof(*weights));
	if (!of_module || !weights)
		return;
	for (size_t id = 0; id < profile->modules.count; id++)
		of_module[id] = (uint8_t)interpreter_in(profile->modules.items[id].image);
	weigh(profile, of_module, weights);
	/* The first event's warning is the one that stays. */
	for (size_t event = profile->events.count; event--;)
		warn_of_event(profile, &census, &weights[event]);
}

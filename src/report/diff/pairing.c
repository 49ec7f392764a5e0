#include "report/diff/pairing.h"

#include "binary/jit/runtime_image.h"

#define COMM_BYTES 15 /* of a program's name that its threads get */

static const struct tacho_images *images_of(const struct tacho_profile *profile, uint32_t input)
{
	return profile->inputs.items[input].stream->images;
}

/* What follows ".so" in a library's name, or NULL for a program. */
static const char *version_of(const char *name)
{
	for (const char *at = name; (at = strstr(at, ".so")); at++)
		if (at[strlen(".so")] == '\0' || at[strlen(".so")] == '.')
			return at + strlen(".so");
	return NULL;
}

static bool maps(const struct tacho_images *images, const char *name)
{
	for (uint32_t id = 0; id < tacho_images_count(images); id++)
		if (strcmp(tacho_images_at(images, id)->name, name) == 0)
			return true;
	return false;
}

static uint64_t samples_in(const struct tacho_profile *profile, const uint64_t *by_module,
			   const char *name)
{
	uint64_t samples = 0;

	for (size_t id = 1; id < profile->modules.count; id++)
		if (strcmp(profile->modules.items[id].image->name, name) == 0)
			samples += by_module[id];
	return samples;
}

/* The one with most samples; of equals the last, as wrappers come first. NULL if there is none. */
static struct tacho_error *find_main_program(const struct tacho_profile *profile, uint32_t input,
					     const char **out)
{
	const struct tacho_images *images = images_of(profile, input);
	TACHO_AUTOFREE uint64_t *by_module = calloc(profile->modules.count, sizeof(*by_module));
	uint64_t most = 0;

	if (!by_module)
		return tacho_error_no_memory();
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);

		if (entry->key.input == input)
			by_module[tacho_profile_function(profile, entry->key.frame)->module] +=
				entry->count;
	}
	*out = NULL;
	for (uint32_t id = 0; id < tacho_images_count(images); id++) {
		const struct tacho_image *image = tacho_images_at(images, id);

		if (image->spec.kind == TACHO_IMAGE_ELF && !version_of(image->name) &&
		    samples_in(profile, by_module, image->name) >= most) {
			most = samples_in(profile, by_module, image->name);
			*out = image->name;
		}
	}
	return NULL;
}

static bool rename_threads(struct tacho_profile *profile, const struct tacho_pairing *pairing)
{
	const uint32_t from = tacho_strings_find(&profile->strings, pairing->name,
						 strnlen(pairing->name, COMM_BYTES));
	const uint32_t to = tacho_strings_add(&profile->strings, pairing->baseline_name,
					      strnlen(pairing->baseline_name, COMM_BYTES));

	for (uint32_t id = 0; to != TACHO_NO_ID && id < profile->entries.count; id++) {
		struct tacho_entry_key *key = &tacho_profile_entry(profile, id)->key;

		if (key->input == pairing->input && key->comm == from)
			key->comm = to;
	}
	return to != TACHO_NO_ID;
}

static bool rename_modules(struct tacho_profile *profile, const struct tacho_pairing *pairing,
			   struct tacho_pairings *out)
{
	bool any = false;

	tacho_vec_each(module, &profile->modules) {
		if (module->image && strcmp(module->image->name, pairing->name) == 0) {
			module->name = pairing->baseline_name;
			any = true;
		}
	}
	return !any || tacho_vec_push(out, *pairing);
}

static bool can_pair(const struct tacho_profile *profile, const struct tacho_pairing *pairing)
{
	return pairing->name && pairing->baseline_name &&
	       !maps(images_of(profile, 0), pairing->name) &&
	       !maps(images_of(profile, pairing->input), pairing->baseline_name);
}

static struct tacho_error *pair_programs(struct tacho_profile *profile, uint32_t input,
					 struct tacho_pairings *out)
{
	struct tacho_pairing pairing = { .input = input };

	TACHO_TRY(find_main_program(profile, 0, &pairing.baseline_name));
	TACHO_TRY(find_main_program(profile, input, &pairing.name));
	if (can_pair(profile, &pairing) &&
	    (!rename_threads(profile, &pairing) || !rename_modules(profile, &pairing, out)))
		return tacho_error_no_memory();
	return NULL;
}

/* The first image that is this library in any version, or NULL. */
static const char *find_library(const struct tacho_images *images, const char *name)
{
	const char *version = version_of(name);

	for (uint32_t id = 0; version && id < tacho_images_count(images); id++) {
		const char *other = tacho_images_at(images, id)->name;

		if (strncmp(other, name, (size_t)(version - name)) == 0 && version_of(other))
			return other;
	}
	return NULL;
}

static struct tacho_error *pair_libraries(struct tacho_profile *profile, uint32_t input,
					  struct tacho_pairings *out)
{
	const struct tacho_images *images = images_of(profile, input);

	for (uint32_t id = 0; id < tacho_images_count(images); id++) {
		const char *name = tacho_images_at(images, id)->name;
		const struct tacho_pairing pairing = { input, name,
						       find_library(images_of(profile, 0), name) };

		if (find_library(images, name) == name && can_pair(profile, &pairing) &&
		    !rename_modules(profile, &pairing, out))
			return tacho_error_no_memory();
	}
	return NULL;
}

/* An edit moves a function to another line, and a second checkout to another directory. */
static bool pair_runtime_functions(struct tacho_profile *profile)
{
	tacho_vec_each(function, &profile->functions) {
		const char *file = tacho_runtime_image_file(function->image, function->offset);

		if (!file || !function->name)
			continue;
		function->is_paired = true;
		function->namesakes_before = tacho_strings_add(&profile->strings, basename(file),
							       strlen(basename(file)));
		if (function->namesakes_before == TACHO_NO_ID)
			return false;
	}
	return true;
}

struct tacho_error *tacho_profile_pair_inputs(struct tacho_profile *profile,
					      struct tacho_pairings *out)
{
	tacho_vec_each(module, &profile->modules)
		if (module->image && module->image->spec.kind == TACHO_IMAGE_JIT)
			module->name = "[JIT]";
	if (!pair_runtime_functions(profile))
		return tacho_error_no_memory();
	for (uint32_t input = 1; input < profile->inputs.count; input++) {
		if (!profile->inputs.items[0].stream || !profile->inputs.items[input].stream)
			continue;
		TACHO_TRY(pair_programs(profile, input, out));
		TACHO_TRY(pair_libraries(profile, input, out));
	}
	return NULL;
}

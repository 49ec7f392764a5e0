/* A frame is judged by its image, then by its source path, and without one by its name. */
#include "profile/own_code/owners.h"

#include "base/regex.h"
#include "binary/elf/rust_crates.h"
#include "binary/jit/runtime_image.h"
#include "profile/call_tree.h"
#include "profile/own_code/origin.h"
#include "stack/short_name.h"
#include "stack/symbolizer.h"

struct module_facts {
	bool is_foreign, is_chosen; /* as a whole; by the pattern */
	bool main_has_lines, has_own_code, has_read_crates;
	struct tacho_strings crates;
	struct tacho_string go_root; /* with its "src/"; "" or "./" after -trimpath */
	uint32_t program;	     /* the package that is the program, plus 1 */
	uint64_t program_weight;
};

struct ownership {
	uint32_t package_plus_1;
	uint8_t kind;
	bool is_known, is_chosen;
};

/* Of all the frames of one function that are in one file, or in none. */
struct judged_source {
	struct source_key {
		const char *file;
		uint64_t function;
	} key;
	struct ownership verdict;
};

struct owner_search {
	const struct tacho_profile *profile;
	struct tacho_regex *pattern;
	struct module_facts *modules;
	struct ownership *frames, *functions;
	struct tacho_table sources;
	struct tacho_strings packages, java_mains;
	TACHO_VEC(struct tacho_string) homes; /* of interpreters */
	struct tacho_text scratch;
	bool failed;
};

static void owner_search_fini(struct owner_search *search)
{
	for (size_t id = 0; search->modules && id < search->profile->modules.count; id++)
		tacho_strings_fini(&search->modules[id].crates);
	tacho_regex_free(search->pattern);
	free(search->modules);
	free(search->frames);
	free(search->functions);
	tacho_table_fini(&search->sources);
	tacho_strings_fini(&search->packages);
	tacho_strings_fini(&search->java_mains);
	tacho_vec_fini(&search->homes);
	tacho_text_fini(&search->scratch);
}

static bool starts_with_string(const char *text, struct tacho_string start)
{
	return strncmp(text, start.text, start.length) == 0;
}

/* Images. */

static void find_homes(struct owner_search *search)
{
	tacho_vec_each(input, &search->profile->inputs) {
		for (uint32_t id = 0;
		     input->stream && id < tacho_images_count(input->stream->images); id++) {
			const char *path = tacho_images_at(input->stream->images, id)->spec.path;
			const struct tacho_string home = { path, tacho_runtime_home_length(path) };

			search->failed |= home.length && !tacho_vec_push(&search->homes, home);
		}
	}
}

static bool is_foreign(const struct owner_search *search, const struct tacho_image *image)
{
	if (image->spec.kind == TACHO_IMAGE_JIT)
		return tacho_image_is_beside_runtimes(image);
	if (image->spec.kind != TACHO_IMAGE_ELF)
		return image->spec.kind != TACHO_IMAGE_RUNTIME;
	tacho_vec_each(home, &search->homes)
		if (starts_with_string(image->spec.path, *home) &&
		    tacho_starts_with(image->spec.path + home->length, "lib") &&
		    strstr(image->name, ".so"))
			return true;
	return tacho_origin_of_image(image->spec.path).kind;
}

static void judge_modules(struct owner_search *search)
{
	find_homes(search);
	for (size_t id = 1; id < search->profile->modules.count; id++) {
		const struct tacho_module *module = &search->profile->modules.items[id];

		search->modules[id].is_foreign = is_foreign(search, module->image);
		search->modules[id].is_chosen =
			tacho_regex_matches(search->pattern, module->path) ||
			tacho_regex_matches(search->pattern, module->name);
	}
}

/* What the program shows of how it was built. */

static bool is_java(const struct tacho_function *function)
{
	return function->image && function->image->spec.language == TACHO_LANGUAGE_JAVA;
}

static void find_java_mains(struct owner_search *search)
{
	tacho_vec_each(function, &search->profile->functions) {
		if (!is_java(function) || !function->name ||
		    !tacho_ends_with(function->name, ".main"))
			continue;

		const struct tacho_origin origin = tacho_origin_of_java(function->name);
		search->failed |= !origin.kind && origin.package_length &&
				  tacho_strings_add(&search->java_mains, function->name,
						    origin.package_length) == TACHO_NO_ID;
	}
}

static void find_go_roots(struct owner_search *search)
{
	tacho_vec_each(frame, &search->profile->frames) {
		const struct tacho_function *function =
			&search->profile->functions.items[frame->function];
		struct tacho_string *root = &search->modules[function->module].go_root;

		if (root->text || !frame->file || !function->name ||
		    !tacho_starts_with(function->name, "runtime."))
			continue;

		const size_t length = (size_t)(basename(frame->file) - frame->file);
		const size_t package = strlen("runtime/");
		if (length >= package &&
		    tacho_starts_with(frame->file + length - package, "runtime/"))
			*root = (struct tacho_string){ frame->file, length - package };
	}
}

/* Functions. */

/* And not one of the JVM's stubs, or the class that it makes to call a lambda. */
static bool is_java_method(const char *name)
{
	return strchr(name, '.') && !strchr(name, ' ') && !strstr(name, "$$Lambda");
}

static struct tacho_origin origin_of_java(const struct owner_search *search, const char *name)
{
	struct tacho_origin origin = tacho_origin_of_java(name);

	/* A domain other than that of main() is someone else's. */
	if (!origin.kind && origin.package_length && search->java_mains.list.count &&
	    tacho_strings_find(&search->java_mains, name, origin.package_length) == TACHO_NO_ID)
		origin.kind = TACHO_ORIGIN_DEPENDENCY;
	return origin;
}

static bool is_in_go_root(const struct module_facts *module, const char *name, const char *file)
{
	if (!tacho_ends_with(file, ".go") && !tacho_ends_with(file, ".s"))
		return false;
	if (strstr(file, "_cgo_"))
		return true;
	if (module->go_root.length > strlen("./"))
		return starts_with_string(file, module->go_root);
	file += tacho_starts_with(file, "./") ? strlen("./") : 0;
	return tacho_is_go_standard(file[0] == '/' ? name : file) ||
	       strstr(file, "internal/bytealg/");
}

/* As pip writes for each command of a package. */
static bool is_launcher(const char *name, const char *file)
{
	const char *base = basename(file);

	return (strcmp(name, "<module>") == 0 || tacho_ends_with(name, "load_entry_point")) &&
	       !tacho_ends_with(base, ".py") && base - file >= 5 &&
	       tacho_starts_with(base - 5, "/bin/");
}

static struct tacho_origin origin_of_file(const struct module_facts *module, const char *name,
					  const char *file)
{
	return is_in_go_root(module, name, file) || is_launcher(name, file)
		       ? (struct tacho_origin){ .kind = TACHO_ORIGIN_RUNTIME }
		       : tacho_origin_of_source(file);
}

static struct tacho_origin origin_without_file(struct owner_search *search,
					       const struct tacho_function *function)
{
	struct module_facts *module = &search->modules[function->module];
	const struct tacho_origin foreign = { .kind = TACHO_ORIGIN_RUNTIME };

	if (!function->name)
		return function->image && function->image->spec.kind == TACHO_IMAGE_ELF &&
				       !module->main_has_lines
			       ? (struct tacho_origin){ 0 }
			       : foreign;
	/* The program was compiled with -g, so this is from a static library. */
	if ((function->image && function->image->spec.language) || function->is_mark ||
	    (module->main_has_lines && !function->inlined && strcmp(function->name, "main") != 0))
		return foreign;
	if (!module->has_read_crates && function->symbol &&
	    tacho_is_rust_symbol(function->symbol->linker_name)) {
		module->has_read_crates = true;
		search->failed |= !tacho_image_rust_crates(function->image, &module->crates);
	}
	return tacho_origin_of_name(function->name, &module->crates);
}

/* The directory of a project does not choose the packages that are installed below it. */
static bool chooses_file(struct owner_search *search, const char *file, struct tacho_origin origin)
{
	if (!tacho_regex_matches(search->pattern, file))
		return false;
	search->scratch.length = 0;
	tacho_text_append(&search->scratch, file, origin.store_length);
	return !origin.store_length ||
	       !tacho_regex_matches(search->pattern, tacho_text_string(&search->scratch)) ||
	       tacho_regex_matches(search->pattern, file + origin.store_length);
}

/* Nor does a type of the user's choose the templates that take it, or an image what it inlines. */
static bool is_chosen(struct owner_search *search, const struct tacho_function *function,
		      const char *file, struct tacho_origin origin)
{
	const struct module_facts *module = &search->modules[function->module];

	if (module->is_chosen && (!origin.kind || (module->is_foreign && !function->inlined)))
		return true;
	if (file && chooses_file(search, file, origin))
		return true;
	search->scratch.length = 0;
	tacho_text_short_name(&search->scratch, function->name ? function->name : "");
	return function->name &&
	       tacho_regex_matches(search->pattern, tacho_text_string(&search->scratch));
}

static struct ownership judge(struct owner_search *search, const struct tacho_function *function,
			      const char *file)
{
	const struct module_facts *module = &search->modules[function->module];
	const char *name = function->name ? function->name : "";
	const bool by_package = is_java(function);

	if ((module->is_foreign && !search->pattern) || (by_package && !is_java_method(name)))
		return (struct ownership){ .kind = TACHO_ORIGIN_RUNTIME, .is_known = true };

	const struct tacho_origin origin = by_package ? origin_of_java(search, name)
					   : file     ? origin_of_file(module, name, file)
						      : origin_without_file(search, function);
	struct ownership verdict = {
		.kind = (uint8_t)origin.kind,
		.is_known = true,
		.is_chosen = search->pattern && is_chosen(search, function, file, origin),
	};
	if (origin.kind == TACHO_ORIGIN_DEPENDENCY && origin.package_length) {
		verdict.package_plus_1 =
			tacho_strings_add(&search->packages, by_package || !file ? name : file,
					  origin.package_length) +
			1;
		search->failed |= !verdict.package_plus_1;
	}
	return verdict;
}

static struct ownership judge_once(struct owner_search *search, uint32_t function, const char *file)
{
	struct judged_source *source =
		tacho_table_get(&search->sources, &(struct source_key){ file, function });

	search->failed |= !source;
	if (source && !source->verdict.is_known)
		source->verdict = judge(search, &search->profile->functions.items[function], file);
	return source ? source->verdict : (struct ownership){ 0 };
}

/* Frames. */

static bool may_start_program(const struct tacho_function *function)
{
	return function->image->spec.language ||
	       (function->name &&
		(strcmp(function->name, "main") == 0 || tacho_ends_with(function->name, "::main") ||
		 tacho_starts_with(function->name, "main.")));
}

/* Go's own table gives the innermost line, and not the inlined calls that lead to it. */
static const char *file_of_go_function(struct owner_search *search,
				       const struct tacho_function *function)
{
	TACHO_LOCAL(tacho_symbolizer) symbolizer = { 0 };
	TACHO_SCOPED(tacho_error)
	err = tacho_symbolize(&symbolizer, function->image, function->symbol->start,
			      TACHO_FRAMES_INLINE | TACHO_FRAMES_LINES);

	search->failed |= err != NULL;
	return err ? NULL : tacho_vec_last(&symbolizer.frames)->file;
}

/* On line 0 the file is whichever came before. */
static const char *file_of(struct owner_search *search, const struct tacho_profile_frame *frame)
{
	const struct tacho_function *function = &search->profile->functions.items[frame->function];

	if (function->image && function->image->spec.language)
		return tacho_runtime_image_file(function->image, function->offset);
	if (frame->file && function->symbol && tacho_ends_with(frame->file, ".go") &&
	    !search->functions[frame->function].is_known)
		return file_of_go_function(search, function);
	return frame->line ? frame->file : NULL;
}

static void judge_by_source(struct owner_search *search)
{
	const struct tacho_profile *profile = search->profile;

	for (uint32_t id = 0; id < profile->frames.count; id++) {
		const struct tacho_profile_frame *frame = &profile->frames.items[id];
		const struct tacho_function *function = tacho_profile_function(profile, id);
		const char *file = file_of(search, frame);
		struct ownership *best = &search->functions[frame->function];

		if (!file)
			continue;
		search->frames[id] = judge_once(search, frame->function, file);
		if (!best->is_known || search->frames[id].kind < best->kind ||
		    search->frames[id].is_chosen > best->is_chosen)
			*best = search->frames[id];
		if (!search->frames[id].kind && may_start_program(function))
			search->modules[function->module].main_has_lines = true;
	}
}

/* A function may have lines of a library's macros. Inlined ones, though, may only share a name. */
static void judge_the_rest(struct owner_search *search)
{
	const struct tacho_profile *profile = search->profile;

	for (uint32_t id = 0; id < profile->frames.count; id++) {
		const uint32_t function = profile->frames.items[id].function;
		const struct tacho_function *of = &profile->functions.items[function];

		if (!search->functions[function].is_known)
			search->functions[function] = judge(search, of, NULL);
		if (!search->frames[id].is_known || !of->inlined)
			search->frames[id] = search->functions[function];
		search->modules[of->module].has_own_code |= !search->frames[id].kind;
	}
}

/* Folded text does not say which frames are the kernel's: they are all those past its entries. */
static void find_kernel_by_name(struct owner_search *search)
{
	const struct tacho_profile *profile = search->profile;
	TACHO_AUTOFREE bool *enters = calloc(profile->frames.count, sizeof(*enters));
	bool any = false;

	search->failed |= !enters;
	for (uint32_t id = 0; enters && id < profile->frames.count; id++) {
		const struct tacho_function *function = tacho_profile_function(profile, id);

		enters[id] = !function->module && function->name &&
			     tacho_name_enters_kernel(function->name);
		any |= enters[id];
	}
	for (uint32_t stack = 0; any && stack < profile->stacks.list.count; stack++) {
		size_t depth;
		const uint32_t *frames = tacho_profile_stack(profile, stack, &depth);

		while (depth && !enters[frames[depth - 1]])
			depth--;
		while (depth--)
			search->frames[frames[depth]].kind = TACHO_ORIGIN_RUNTIME;
	}
}

/* A program that was installed as a package. */

/* The outermost frame of a package, in an image that has no own code; or TACHO_NO_ID. */
static uint32_t find_start(const struct owner_search *search, const struct tacho_entry *entry)
{
	const struct tacho_call_chain chain = tacho_call_chain_of(search->profile, entry);

	for (uint32_t i = chain.depth; i--;) {
		const struct tacho_function *function =
			tacho_profile_function(search->profile, chain.frames[i]);

		if (search->frames[chain.frames[i]].package_plus_1 &&
		    !search->modules[function->module].has_own_code && may_start_program(function))
			return chain.frames[i];
	}
	return TACHO_NO_ID;
}

static void find_programs(struct owner_search *search)
{
	const struct tacho_profile *profile = search->profile;
	TACHO_AUTOFREE uint64_t *weights =
		calloc(search->packages.list.count + 1, sizeof(*weights));

	search->failed |= !weights;
	for (uint32_t id = 0; weights && id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);
		const uint32_t start = find_start(search, entry);

		if (start == TACHO_NO_ID)
			continue;

		struct module_facts *module =
			&search->modules[tacho_profile_function(profile, start)->module];
		const uint32_t package = search->frames[start].package_plus_1;
		weights[package] += tacho_entry_weight(profile, entry);
		if (weights[package] > module->program_weight ||
		    (weights[package] == module->program_weight && package < module->program)) {
			module->program = package;
			module->program_weight = weights[package];
		}
	}
}

static bool is_own(const struct owner_search *search, uint32_t frame)
{
	const struct ownership verdict = search->frames[frame];
	const uint32_t program =
		search->modules[tacho_profile_function(search->profile, frame)->module].program;

	return search->pattern ? verdict.is_chosen
			       : !verdict.kind || (program && verdict.package_plus_1 == program);
}

struct tacho_error *tacho_profile_find_own(const struct tacho_profile *profile, bool **out)
{
	TACHO_AUTOFREE bool *own = calloc(profile->frames.count, sizeof(*own));
	TACHO_LOCAL(owner_search)
	search = { .profile = profile,
		   .modules = calloc(profile->modules.count, sizeof(*search.modules)),
		   .frames = calloc(profile->frames.count, sizeof(*search.frames)),
		   .functions = calloc(profile->functions.count, sizeof(*search.functions)),
		   .sources = TACHO_TABLE(struct source_key, struct judged_source) };

	if (!own || !search.modules || !search.frames || !search.functions)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_regex_new("--own-code", profile->opts.stack_filter.own_pattern,
				  &search.pattern));
	judge_modules(&search);
	find_java_mains(&search);
	find_go_roots(&search);
	judge_by_source(&search);
	judge_the_rest(&search);
	find_kernel_by_name(&search);
	if (search.packages.list.count && !search.pattern)
		find_programs(&search);
	if (search.failed || search.scratch.failed)
		return tacho_error_no_memory();
	for (uint32_t id = 0; id < profile->frames.count; id++)
		own[id] = is_own(&search, id);
	*out = TACHO_STEAL(own);
	return NULL;
}

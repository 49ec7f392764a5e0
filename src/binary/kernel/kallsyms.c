#include "binary/kernel/kallsyms.h"

#include <ctype.h>
#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdio_ext.h>

#include "base/file.h"
#include "base/mapped.h"
#include "binary/image_state.h"
#include "binary/locate/build_id_cache.h"
#include "binary/locate/search_paths.h"
#include "kernel/proc.h"

/* Only per-CPU variables come before the start of the code. */
#define MAX_BEFORE_ANCHOR 4096
#define PAGE_BYTES 4096
#define READ_BYTES (64 * 1024)

/* The listings that cover every module. */
enum kallsyms_listing {
	LISTING_GIVEN,
	LISTING_LIVE
};
static_assert(LISTING_LIVE < TACHO_MAX_LISTINGS, "each has its module lines");

/* "ADDRESS TYPE NAME [MODULE]" */
struct line {
	uint64_t address;
	char type;
	const char *name, *module; /* the module has its brackets, or is empty */
};

struct kallsyms_loader {
	const struct tacho_image *image;
	struct tacho_symtab *table;
	const char *module; /* of the lines wanted */
	bool has_anchor;
	uint64_t anchor_addr;	 /* 0: not seen, or hidden */
	uint64_t lowest_code;	 /* UINT64_MAX: none */
	bool has_addresses;	 /* the kernel shows zeros to those who may not know */
	bool only_anchor;	 /* stop there */
	struct tacho_text *rest; /* if not NULL, gets the lines of modules, and nothing is loaded */
};

static char *next_word(char **pos)
{
	char *word = *pos, *end;

	while (isblank(*word))
		word++;
	end = word + strcspn(word, " \t");
	*pos = end + (*end != '\0');
	*end = '\0';
	return word;
}

static bool parse_line(char *text, struct line *out)
{
	if (!tacho_symtab_parse_hex(&text, &out->address))
		return false;
	out->type = *next_word(&text);
	out->name = next_word(&text);
	out->module = text + strspn(text, " \t");
	return *out->name;
}

/* Almost all lines are just as the kernel writes those of its own symbols. */
static bool parse_usual_line(char *text, size_t length, struct line *out)
{
	enum {
		DIGITS = 16,
		NAME = DIGITS + 3
	};
	unsigned char odd = 0;
	uint64_t address = 0;

	if (length < NAME + 2 || text[DIGITS] != ' ' || text[DIGITS + 1] <= ' ' ||
	    text[NAME - 1] != ' ' || text[length - 1] != '\n' ||
	    strcspn(text + NAME, " \t\n\r\v\f") != length - 1 - NAME)
		return false;
	for (size_t i = 0; i < DIGITS; i++)
		odd |= ((unsigned char)(text[i] - '0') > 9) & ((unsigned char)(text[i] - 'a') > 5);
	if (odd)
		return false;
	for (size_t half = 0; half < DIGITS; half += sizeof(address)) {
		uint64_t word;

		memcpy(&word, text + half, sizeof(word));
		word = be64toh(word);
		word = (word & 0x0f0f0f0f0f0f0f0f) + (word >> 6 & 0x0101010101010101) * 9;
		word = (word | word >> 4) & 0x00ff00ff00ff00ff;
		word = (word | word >> 8) & 0x0000ffff0000ffff;
		address = address << 32 | (uint32_t)(word | word >> 16);
	}
	text[length - 1] = '\0';
	*out = (struct line){ address, text[DIGITS + 1], text + NAME, "" };
	return true;
}

static void take_line(struct kallsyms_loader *loader, const struct line *line)
{
	const char *anchor = loader->image->spec.anchor;
	int type = toupper(line->type);

	if (anchor && !loader->has_anchor && strcmp(line->name, anchor) == 0) {
		loader->has_anchor = true;
		loader->anchor_addr = line->address;
	}
	if ((type != 'T' && type != 'W' && type != 'D' && type != 'B') || line->name[0] == '$')
		return;
	loader->has_addresses |= line->address != 0;
	if (type == 'T')
		loader->lowest_code = TACHO_MIN(loader->lowest_code, line->address);

	struct tacho_symbol symbol = {
		.start = line->address,
		.end = UINT64_MAX,
		.linker_name = tacho_arena_strdup(&loader->image->state->arena, line->name),
		.binding = line->type == type ? STB_GLOBAL : STB_LOCAL,
		.sizeless = true,
	};
	if (line->type == 'W')
		symbol.binding = STB_WEAK;
	if (symbol.linker_name)
		tacho_symtab_add(loader->table, symbol);
	loader->table->failed |= !symbol.linker_name;
}

/* Closes the stream. */
static void read_stream(struct kallsyms_loader *loader, FILE *stream)
{
	TACHO_AUTOFREE char *text = NULL;
	size_t room = 0;
	struct line line;

	__fsetlocking(stream, FSETLOCKING_BYCALLER);
	for (ssize_t length; (length = getline(&text, &room, stream)) > 0;) {
		if (loader->rest && memchr(text, '[', (size_t)length))
			tacho_text_append(loader->rest, text, (size_t)length);
		if (!loader->rest &&
		    (parse_usual_line(text, (size_t)length, &line) ||
		     parse_line(tacho_symtab_trim_line(text, (size_t)length), &line)) &&
		    (*line.module ? strcmp(line.module, loader->module) == 0 : !*loader->module))
			take_line(loader, &line);
		if (loader->only_anchor &&
		    (loader->has_anchor || loader->table->symbols.count > MAX_BEFORE_ANCHOR))
			break;
	}
	fclose(stream);
}

static struct tacho_error *read_path(struct kallsyms_loader *loader,
				     const struct tacho_search_keys *keys, const char *pattern)
{
	TACHO_AUTOFREE char *buffer = malloc(READ_BYTES);
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;
	char path[PATH_MAX];

	TACHO_TRY(tacho_search_open(keys, pattern, path, &fd, &status));

	FILE *stream = fdopen(fd, "r");
	if (!stream)
		return tacho_error_os(errno, "cannot read %s", path);
	fd = -1;
	setvbuf(stream, buffer, _IOFBF, READ_BYTES);
	read_stream(loader, stream);
	return NULL;
}

static struct tacho_error *read_file(struct kallsyms_loader *loader, const char *path)
{
	return read_path(loader, &(struct tacho_search_keys){ loader->image, .debug_link = path },
			 "%L");
}

/* The kernel takes 50 ms to write its listing, so all modules share one reading. */
static struct tacho_error *read_module(struct kallsyms_loader *loader,
				       enum kallsyms_listing listing, const char *path)
{
	struct tacho_images *set = loader->image->state->set;
	struct tacho_text *lines = &set->module_lines[listing];
	struct tacho_error *err = NULL;

	pthread_mutex_lock(&set->lock);
	if (!lines->length) {
		err = read_file(&(struct kallsyms_loader){ loader->image, .rest = lines }, path);
		tacho_text_char(lines, '\n');
	}
	pthread_mutex_unlock(&set->lock);

	FILE *stream = lines->length ? fmemopen(lines->bytes, lines->length, "r") : NULL;
	if (stream)
		read_stream(loader, stream);
	return err;
}

static void start_over(struct kallsyms_loader *loader, const char *module)
{
	tacho_symtab_fini(loader->table);
	*loader = (struct kallsyms_loader){ loader->image, loader->table, module,
					    .lowest_code = UINT64_MAX };
}

static struct tacho_error *read_listing(struct kallsyms_loader *loader,
					enum kallsyms_listing listing, const char *path)
{
	bool is_module = loader->image->spec.kind == TACHO_IMAGE_MODULE;

	start_over(loader, is_module ? loader->image->name : "");
	return is_module ? read_module(loader, listing, path) : read_file(loader, path);
}

/* Take `shift` from each address, to make it an offset. False if there are no symbols. */
static bool finish(struct kallsyms_loader *loader, uint64_t shift)
{
	struct tacho_symtab *table = loader->table;

	if (!loader->has_addresses || !table->symbols.count)
		return false;
	tacho_vec_each(symbol, &table->symbols)
		symbol->start -= shift;
	tacho_symtab_normalize(table, false);

	struct tacho_symbol *last = tacho_vec_last(&table->symbols);
	last->end = TACHO_ALIGN(last->start, PAGE_BYTES) + PAGE_BYTES;
	return true;
}

static bool can_relocate(const struct kallsyms_loader *loader)
{
	return loader->anchor_addr && loader->image->spec.load_addr;
}

/* Finish a listing that is known to be of the same build, though perhaps of another boot. */
static bool finish_same_build(struct kallsyms_loader *loader)
{
	if (loader->image->spec.kind == TACHO_IMAGE_MODULE)
		return finish(loader, loader->lowest_code / PAGE_BYTES * PAGE_BYTES);
	return can_relocate(loader) &&
	       finish(loader, loader->anchor_addr - loader->image->spec.load_addr);
}

/* Finish a listing only if it has the image where the recording does. */
static bool finish_same_place(struct kallsyms_loader *loader)
{
	uint64_t load_addr = loader->image->spec.load_addr;

	if (loader->image->spec.kind == TACHO_IMAGE_MODULE)
		return loader->lowest_code - load_addr < PAGE_BYTES && finish(loader, load_addr);
	return load_addr && loader->anchor_addr == load_addr && finish(loader, 0);
}

static bool load_given(struct kallsyms_loader *loader, const char *path)
{
	const struct tacho_image *image = loader->image;
	struct tacho_error *err = read_listing(loader, LISTING_GIVEN, path);

	if (!err && image->spec.kind == TACHO_IMAGE_MODULE)
		return finish_same_place(loader);
	if (!err && (can_relocate(loader) ? finish_same_build(loader) : finish(loader, 0)))
		return true;
	if (!err)
		err = tacho_error_new(TACHO_ERR_FORMAT, NULL, "%s has no kernel addresses", path);
	tacho_image_warn(image, TACHO_WARN_NO_KERNEL_SYMBOLS,
			 tacho_error_advise(err, "give --kallsyms a copy of /proc/kallsyms "
						 "that root made on the profiled machine"));
	return false;
}

static bool load_stored(const struct tacho_search_keys *keys, const char *pattern,
			struct tacho_stored_symtab *stored)
{
	struct tacho_mapped file;
	uid_t owner;

	return tacho_search_map(keys, pattern, &file, &owner) &&
	       tacho_stored_symtab_init(stored, keys->image, file);
}

static bool load_perfs_copy(struct kallsyms_loader *loader, const struct tacho_search_keys *keys)
{
	if (loader->image->spec.kind != TACHO_IMAGE_KERNEL)
		return false;
	start_over(loader, "");
	tacho_error_free(read_path(loader, keys, "%H/.build-id/%I/kallsyms"));
	return finish_same_build(loader);
}

/* Where the running kernel has the image's anchor, which comes early in its listing. */
static uint64_t live_anchor_addr(struct kallsyms_loader *loader)
{
	start_over(loader, "");
	loader->only_anchor = true;
	if (loader->image->spec.anchor)
		tacho_error_free(read_file(loader, tacho_proc_kallsyms_path));
	return loader->anchor_addr;
}

/* A recording without build-ids is of the running kernel if that is in the same place. */
static struct tacho_build_id identify(struct kallsyms_loader *loader)
{
	const struct tacho_image *image = loader->image;
	struct tacho_build_id id = tacho_image_build_id(image);

	if (!id.size && image->spec.kind == TACHO_IMAGE_KERNEL && image->spec.load_addr &&
	    tacho_image_has_this_release(image) &&
	    live_anchor_addr(loader) == image->spec.load_addr)
		return tacho_build_id_of_kernel();
	return id;
}

bool tacho_kallsyms_is_running(const struct tacho_image *image)
{
	TACHO_LOCAL(tacho_symtab) unused = { 0 };
	struct kallsyms_loader loader = { .image = image, .table = &unused };
	const struct tacho_build_id id = identify(&loader), running = tacho_build_id_of_kernel();

	return id.size && tacho_build_id_equal(&id, &running) && image->spec.load_addr &&
	       live_anchor_addr(&loader) == image->spec.load_addr;
}

static enum tacho_symbol_failure load_live(struct kallsyms_loader *loader,
					   const struct tacho_build_id *wanted)
{
	const struct tacho_image *image = loader->image;
	const bool is_module = image->spec.kind == TACHO_IMAGE_MODULE;
	struct tacho_build_id running =
		is_module ? tacho_build_id_of_module(image->name) : tacho_build_id_of_kernel();

	if (wanted->size ? !tacho_build_id_equal(wanted, &running)
			 : !tacho_image_has_this_release(image))
		return TACHO_FAILURE_OTHER_KERNEL;
	if (!image->spec.load_addr)
		return TACHO_FAILURE_HIDDEN_KERNEL;
	if (!is_module && !live_anchor_addr(loader))
		return loader->has_anchor ? TACHO_FAILURE_HIDDEN_KERNEL
					  : TACHO_FAILURE_OTHER_KERNEL;
	if (!is_module && !wanted->size && loader->anchor_addr != image->spec.load_addr)
		return TACHO_FAILURE_OTHER_KERNEL;
	tacho_error_free(read_listing(loader, LISTING_LIVE, tacho_proc_kallsyms_path));
	if (wanted->size ? finish_same_build(loader) : finish_same_place(loader))
		return TACHO_FAILURE_NONE;
	return loader->has_addresses || !loader->table->symbols.count ? TACHO_FAILURE_OTHER_KERNEL
								      : TACHO_FAILURE_HIDDEN_KERNEL;
}

/* For the next report. Without a cache that one is only slower, so a failure is not worth a
 * warning.
 */
static void store(const struct tacho_search_keys *keys, const struct tacho_symtab *table)
{
	TACHO_LOCAL(tacho_text) text = { 0 };

	if (!keys->build_id.size || table->failed)
		return;
	tacho_stored_symtab_write(keys->image, table, &text);

	const struct tacho_symbol_file file = { TACHO_STORED_SUFFIX, text.bytes, text.length,
						.owner = geteuid(), .replaces = true };
	if (!text.failed)
		tacho_error_free(tacho_cache_keep(keys->image->state->set, &keys->build_id, &file,
						  keys->image->spec.path));
}

enum tacho_symbol_failure tacho_kallsyms_load(const struct tacho_image *image,
					      struct tacho_symtab *table,
					      struct tacho_stored_symtab *stored)
{
	const char *given = image->spec.guest ? NULL : tacho_image_opts(image)->kallsyms;
	struct kallsyms_loader loader = { .image = image, .table = table };
	enum tacho_symbol_failure failure = TACHO_FAILURE_NONE;

	if (given && load_given(&loader, given))
		return failure;

	const struct tacho_search_keys keys = { .image = image, .build_id = identify(&loader) };
	if (!load_stored(&keys, "%B." TACHO_STORED_SUFFIX, stored) &&
	    !load_stored(&keys, "%C." TACHO_STORED_SUFFIX, stored) &&
	    !load_perfs_copy(&loader, &keys))
		failure = load_live(&loader, &keys.build_id);
	if (failure || stored->entries)
		tacho_symtab_fini(table);
	else
		store(&keys, table);
	return failure;
}

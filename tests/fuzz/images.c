/* All that names code: ELF files and the tables in them, the kernel's listings, JIT files. */
#include <elf.h>
#include <stdio.h>

#include "base/mapped.h"
#include "binary/code.h"
#include "binary/demangle/demangle.h"
#include "binary/dwarf/lines.h"
#include "binary/jit/jit.h"
#include "binary/jit/jit_cfi.h"
#include "binary/kernel/stored_symtab.h"
#include "binary/life.h"
#include "binary/locate/zipped.h"
#include "fuzz.h"
#include "stack/unwind.h"

#define PLACES 64
#define JIT_BASE 0x50000000
#define KERNEL_BASE 0xffffffff90000000

/** The input, as the only file of an image. */
struct subject {
	struct fuzz_file file;
	struct tacho_diagnostics diagnostics;
	struct tacho_images *images;
	const struct tacho_image *image;
};

static void subject_init(struct subject *subject, const uint8_t *data, size_t size,
			 struct tacho_image_spec spec)
{
	subject->file = fuzz_file_of(data, size);
	subject->images = tacho_images_new(
		&(struct tacho_images_opts){ .symfs = spec.kind == TACHO_IMAGE_JIT ? "" : NULL,
					     .kallsyms = subject->file.path,
					     .diagnostics = &subject->diagnostics });
	spec.path = spec.path ? spec.path : subject->file.path;
	if (subject->images && spec.kind == TACHO_IMAGE_JIT)
		spec.life = tacho_lives_add(tacho_images_lives(subject->images), 0, 0);
	subject->image = subject->images ? tacho_images_get(subject->images, &spec) : NULL;
	if (!subject->image)
		abort();
}

static void subject_fini(struct subject *subject)
{
	tacho_images_free(subject->images);
	tacho_diagnostics_fini(&subject->diagnostics);
	fuzz_file_fini(&subject->file);
}

static void read_symbol(const struct tacho_image *image, const struct tacho_symbol *symbol)
{
	if (symbol)
		fuzz_read(tacho_symbol_name(image, symbol));
}

static void read_symbols(const struct tacho_image *image, uint64_t first, uint64_t step)
{
	const struct tacho_symtab *table = tacho_image_symtab(image);

	for (size_t i = 0; i < PLACES; i++)
		read_symbol(image, tacho_image_symbol(image, first + i * step));
	for (size_t i = 0; table && i < table->symbols.count; i++)
		read_symbol(image, tacho_image_symbol(image, table->symbols.items[i].start));
}

static void read_lines(const struct tacho_image *image, uint64_t offset)
{
	struct tacho_source_frames frames = { 0 };

	fuzz_ok(tacho_image_frames(image, offset, true, &frames));
	tacho_vec_each(frame, &frames) {
		fuzz_read(frame->function);
		fuzz_read(frame->file);
	}
	tacho_vec_fini(&frames);
}

/* Some places in each function. */
static size_t list_places(const struct tacho_image *image, uint64_t out[PLACES])
{
	const struct tacho_symtab *table = tacho_image_symtab(image);
	size_t count = 0;

	for (; table && count < TACHO_MIN(4 * table->symbols.count, PLACES); count++) {
		const struct tacho_symbol *symbol = &table->symbols.items[count / 4];

		out[count] = symbol->start + (symbol->end - symbol->start) / 4 * (count % 4);
	}
	return count;
}

FUZZ_TARGET(elf)
{
	TACHO_LOCAL(subject) subject = { 0 };

	subject_init(&subject, data, size, (struct tacho_image_spec){ 0 });
	read_symbols(subject.image, 0, 32);
}

FUZZ_TARGET(names)
{
	TACHO_AUTOFREE char *name = fuzz_string_of(data, size);
	TACHO_LOCAL(tacho_text) shown = { 0 };

	if (tacho_demangle(name, &shown) || tacho_demangle_ada(name, &shown))
		fuzz_read(tacho_text_string(&shown));
}

static void read_all_lines(const uint8_t *data, size_t size, struct tacho_image_spec spec)
{
	TACHO_LOCAL(subject) subject = { 0 };
	uint64_t places[PLACES];

	subject_init(&subject, data, size, spec);
	for (size_t i = 0, count = list_places(subject.image, places); i < count; i++)
		read_lines(subject.image, places[i]);
}

FUZZ_TARGET(lines)
{
	read_all_lines(data, size, (struct tacho_image_spec){ 0 });
}

FUZZ_TARGET(module)
{
	read_all_lines(data, size, (struct tacho_image_spec){ .kind = TACHO_IMAGE_MODULE });
}

/* One file is both the program and its package: the sections of the two have different names. */
FUZZ_TARGET(package)
{
	TACHO_LOCAL(fuzz_file) file = fuzz_file_of(data, size);
	char directory[] = "/tmp/fuzz-package-XXXXXX", program[64], package[64];

	if (!mkdtemp(directory))
		abort();
	snprintf(program, sizeof(program), "%s/program", directory);
	snprintf(package, sizeof(package), "%s/program.dwp", directory);
	if (symlink(file.path, program) != 0 || symlink(file.path, package) != 0)
		abort();
	read_all_lines(data, size, (struct tacho_image_spec){ .path = program });
	unlink(program);
	unlink(package);
	rmdir(directory);
}

/* The same questions, but its seeds have Go's table in place of symbols and DWARF. */
FUZZ_TARGET(go)
{
	fuzz_lines(data, size);
}

static void unwind_from(struct tacho_unwinder *unwinder, const struct tacho_maps *maps, uint64_t pc,
			const uint64_t places[PLACES])
{
	struct tacho_addresses frames = { 0 };
	enum tacho_stack_end end;
	uint64_t values[64];

	/* Stack pointer and all: then each register is both code and the stack's address. */
	for (size_t i = 0; i < TACHO_COUNT(values); i++)
		values[i] = pc;

	const struct tacho_sample sample = {
		.user_regs = { tacho_image_machine(maps->map.image, pc) == EM_386
				       ? PERF_SAMPLE_REGS_ABI_32
				       : PERF_SAMPLE_REGS_ABI_64,
			       (UINT64_C(1) << 33) - 1, values },
		.user_stack = { places, PLACES * sizeof(*places) },
	};

	fuzz_ok(tacho_unwind(unwinder, maps, &sample, &frames, &end));
	tacho_vec_fini(&frames);
}

FUZZ_TARGET(unwind)
{
	TACHO_LOCAL(subject) subject = { 0 };
	TACHO_SCOPED(tacho_unwinder) unwinder = NULL;
	uint64_t places[PLACES] = { 0 }, start, end;

	subject_init(&subject, data, size, (struct tacho_image_spec){ 0 });

	const struct tacho_image_files *files = tacho_image_files(subject.image);
	const struct tacho_maps maps = { .map = { .end = UINT64_MAX, .image = subject.image } };
	if (!files || !fuzz_ok(tacho_unwinder_new(
			      files->machine == EM_AARCH64 ? "aarch64" : "x86_64", &unwinder)))
		return;
	for (size_t i = 0, count = list_places(subject.image, places); i < count; i++) {
		tacho_image_function_bounds(subject.image, places[i], &start, &end);
		unwind_from(unwinder, &maps, places[i], places);
	}
}

FUZZ_TARGET(zip)
{
	TACHO_LOCAL(fuzz_file) file = fuzz_file_of(data, size);
	struct tacho_zip_member member;

	for (size_t i = 0; i < PLACES; i++) {
		if (!tacho_zip_member_at(file.fd, size / PLACES * i, &member))
			continue;

		const int fd = tacho_zipped_open(dup(file.fd), member.name);

		tacho_autoclose(&fd);
	}
}

FUZZ_TARGET(perf_map)
{
	TACHO_LOCAL(subject) subject = { 0 };

	subject_init(&subject, data, size, (struct tacho_image_spec){ .kind = TACHO_IMAGE_JIT });
	read_symbols(subject.image, JIT_BASE, 16);
}

FUZZ_TARGET(jitdump)
{
	TACHO_LOCAL(subject) subject = { 0 };
	struct tacho_jit_code code;

	subject_init(&subject, data, size,
		     (struct tacho_image_spec){ .kind = TACHO_IMAGE_JIT, .path = "/no/map" });
	subject.image->spec.life->jitdump = subject.file.path;
	for (uint64_t i = 0; i < PLACES; i++) {
		const uint64_t offset =
			tacho_image_jit_offset(subject.image, JIT_BASE + i % 16 * 20, i * 8);

		read_symbol(subject.image, tacho_image_symbol(subject.image, offset));
		read_lines(subject.image, offset);
		if (tacho_jitdump_code(subject.image, offset, &code))
			free(fuzz_string_of(code.bytes, code.size));
		tacho_jitdump_cfi_row(subject.image, offset, &(struct tacho_cfi_row){ 0 });
	}
}

static const struct tacho_image_spec kernel = { .kind = TACHO_IMAGE_KERNEL,
						.path = "[kernel.kallsyms]",
						.anchor = "_text",
						.load_addr = KERNEL_BASE };

FUZZ_TARGET(kallsyms)
{
	const struct tacho_image_spec module = { .kind = TACHO_IMAGE_MODULE,
						 .path = "[my_module]",
						 .load_addr = 0xffffffffc0100000 };
	TACHO_LOCAL(subject) subject = { 0 };

	subject_init(&subject, data, size, kernel);
	read_symbols(subject.image, KERNEL_BASE, 16);
	read_symbols(tacho_images_get(subject.images, &module), 0, 16);
}

FUZZ_TARGET(stored_symbols)
{
	TACHO_LOCAL(subject) subject = { 0 };
	TACHO_LOCAL(tacho_stored_symtab) stored = { 0 };
	struct tacho_mapped file;

	subject_init(&subject, data, size, kernel);
	if (!fuzz_ok(tacho_mapped_init(&file, subject.file.fd, size, "the input")) ||
	    !tacho_stored_symtab_init(&stored, subject.image, file))
		return;
	for (uint64_t i = 0; i < PLACES; i++)
		read_symbol(subject.image,
			    tacho_stored_symtab_find(&stored, subject.image, KERNEL_BASE + i * 16));
	tacho_vec_each(symbol, &tacho_stored_symtab_all(&stored, subject.image)->symbols)
		read_symbol(subject.image, symbol);
}

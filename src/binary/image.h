/*
 * Executable images, and their symbols.
 *
 * A location in an image is an *offset*: a file offset for ELF files and the vDSO, a distance from
 * its load address for a module or a KSYMBOL, and the runtime address for the kernel and JIT code.
 *
 * Nothing is read from disk until a symbol is needed. Any thread may ask, and different images
 * load in parallel. An image that is missing, damaged or not the one that ran gives no symbols and
 * leaves one warning, with a remedy.
 */
#ifndef TACHO_BINARY_IMAGE_H
#define TACHO_BINARY_IMAGE_H

#include <time.h>

#include <tacho/stream.h>

#include "base/diagnostics.h"
#include "base/text.h"

enum tacho_image_kind {
	TACHO_IMAGE_ELF,
	TACHO_IMAGE_VDSO, /* [vdso], [vdso32], [vdsox32] */
	TACHO_IMAGE_KERNEL,
	TACHO_IMAGE_MODULE,
	TACHO_IMAGE_KSYMBOL, /* one function that the kernel made at run time; `path` is its name */
	TACHO_IMAGE_JIT,     /* all anonymous or shared executable memory of one process */
	TACHO_IMAGE_RUNTIME, /* the functions of one language: see jit/runtime_image.h */
	TACHO_IMAGE_OTHER,   /* has no symbols to load: [heap], [vsyscall], //anon data */
};

#define TACHO_DELETED " (deleted)"

/** Whether the kernel marked it as gone, as it does every memfd. */
static inline bool tacho_path_is_deleted(const char *path)
{
	return tacho_ends_with(path, TACHO_DELETED);
}

/** What a mapping says about its image. Equal descriptions give the same image. */
struct tacho_image_spec {
	enum tacho_image_kind kind;
	enum tacho_language language; /* native, but for TACHO_IMAGE_RUNTIME */
	bool guest;		      /* this machine's files and kernel say nothing about it */
	bool is_32_bit; /* of a vDSO, as those have one name in the kernel's records */
	/** As recorded; "[kernel.kallsyms]" for the kernel, and "/tmp/perf-PID.map" for JIT code.
	 */
	const char *path;
	struct tacho_build_id build_id;
	uint32_t major, minor;
	uint64_t inode, generation;
	/** `generation` is replaced: by the file's content id, or 0 if the file was overwritten. */
	bool stamped;
	/* Of its first mapping. These do not tell images apart. */
	int32_t pid;
	uint64_t mapped_ns; /* 0: before the recording, or unknown */
	/** For an image that belongs to one process, such as its JIT code; else NULL. */
	struct tacho_life *life;
	/** Kernel: a symbol such as "_text", which was at `load_addr` (0: hidden). NULL: unknown.
	 */
	const char *anchor;
	uint64_t load_addr; /* also of a module */
};

struct tacho_image {
	uint32_t id; /* dense, from 0 */
	struct tacho_image_spec spec;
	/** As perf shows it: "libc.so.6", "[ext4]", "[kernel.kallsyms]", "[JIT] tid 12". */
	const char *name;
	struct tacho_image_state *state;
};

typedef void tacho_download_progress(void *context, const char *what, uint64_t done,
				     uint64_t total);

struct tacho_images_opts {
	const char *symfs, *kallsyms, *vmlinux; /* NULL: none */
	bool force, no_demangle, debuginfod;
	unsigned threads; /* that may decompress one file; 0 is 1 */
	struct tacho_diagnostics *diagnostics;
};

/** The images of one recording. One thread at a time changes the set, while none loads symbols. */
struct tacho_images;

/** NULL without memory. */
struct tacho_images *tacho_images_new(const struct tacho_images_opts *opts);
void tacho_images_free(struct tacho_images *images);
TACHO_DEFINE_SCOPED(tacho_images, tacho_images_free)

const struct tacho_images_opts *tacho_images_opts(const struct tacho_images *images);

struct tacho_recording;

/** Take in what a recording has said so far: its host, its clock and its table of build-ids. */
TACHO_MUST_CHECK struct tacho_error *tacho_images_follow(struct tacho_images *images,
							 const struct tacho_recording *recording);

/** In place of that, for the recorder: they are mapped here and now. Repeat it as time passes. */
void tacho_images_set_live(struct tacho_images *images, clockid_t clock);

/** When the recording's file was created and last written; 0 is unknown. */
void tacho_images_set_file_times(struct tacho_images *images, struct timespec created,
				 struct timespec written);

/** Whether mappings may have TACHO_MMAP_STAMP. */
bool tacho_images_are_stamped(const struct tacho_images *images);

struct tacho_archive;

/** Look first in an archive, which must last until tacho_images_leave_archive. */
void tacho_images_set_archive(struct tacho_images *images, const struct tacho_archive *archive);

/** Load what the images in use may still need from the archive, so that it can be closed. */
void tacho_images_leave_archive(struct tacho_images *images);

/**
 * Load each image only once, in a store that is that of `other`, or a new one if that is NULL.
 * Call it before any symbol is loaded. Once one set of a store is freed, the rest can only be
 * freed.
 */
void tacho_images_share(struct tacho_images *images, const struct tacho_images *other);

struct tacho_lives *tacho_images_lives(struct tacho_images *images);

/** The lives as they will be at the end of the recording, or NULL. Calls do not overlap. */
typedef const struct tacho_lives *tacho_look_ahead(void *context);

/** Give the images a way to see when a process will end; NULL once every record is applied. */
void tacho_images_set_look_ahead(struct tacho_images *images, tacho_look_ahead *look_ahead,
				 void *context);

/** The image with this description, made if it is new; NULL without memory. */
const struct tacho_image *tacho_images_get(struct tacho_images *images,
					   const struct tacho_image_spec *spec);

size_t tacho_images_count(const struct tacho_images *images);
const struct tacho_image *tacho_images_at(const struct tacho_images *images, uint32_t id);

/** Have this told now and then of a download; `total` may be 0. */
void tacho_images_set_progress(struct tacho_images *images, tacho_download_progress *progress,
			       void *context);

/** The build-id that the recording gives it, by mapping or by table; its size is 0 if none. */
struct tacho_build_id tacho_image_build_id(const struct tacho_image *image);

/** Its build-id, or else the stand-in of content_id.h; its size is 0 if it has neither. */
struct tacho_build_id tacho_image_identity(const struct tacho_image *image);

/**
 * For JIT code, whose addresses are used again: the offset that names the code that was at
 * `address` at this time. It is the address itself unless a jitdump tells versions apart.
 */
uint64_t tacho_image_jit_offset(const struct tacho_image *image, uint64_t address,
				uint64_t time_ns);

struct tacho_symbol {
	uint64_t start, end; /* offsets */
	const char *linker_name;
	const char *_Atomic shown_name; /* use tacho_symbol_name */
	uint8_t binding;		/* STB_* */
	bool sizeless : 1;		/* `end` is only as far as it may reach */
	bool is_function : 1;		/* by its ELF type */
	bool is_stub : 1;		/* in the PLT, and named after where it leads */
	bool is_old_version : 1;	/* .dynsym keeps it only for programs linked long ago */
	uint32_t serial;		/* of JIT code: its place in the file that lists it */
};

/** The symbol that covers an offset, or NULL. It lasts as long as the image. */
const struct tacho_symbol *tacho_image_symbol(const struct tacho_image *image, uint64_t offset);

/** Its name as perf shows it, demangled on first use. Never NULL. */
const char *tacho_symbol_name(const struct tacho_image *image, const struct tacho_symbol *symbol);

/** The other names that its file gives to a function, in `out_count` symbols. */
const struct tacho_symbol *tacho_symbol_aliases(const struct tacho_image *image,
						const struct tacho_symbol *symbol,
						size_t *out_count);

/* For the other files of src/binary. */

struct Elf;

/** An image's ELF files. libelf and libdw are not thread-safe: hold the image's lock to use them.
 */
struct tacho_image_files {
	struct Elf *runtime; /* has the code and .eh_frame; NULL if only a debug file was found */
	struct Elf *debug;   /* has the DWARF, and may be `runtime`; NULL if there is none */
	const char *runtime_path, *debug_path;
	uint16_t machine; /* EM_* */
};

/** Open them on first use; NULL if the image has none that can be trusted. */
const struct tacho_image_files *tacho_image_files(const struct tacho_image *image);

/** Between offsets and the addresses in the ELF files; false outside every loaded segment. */
bool tacho_image_elf_addr(const struct tacho_image *image, uint64_t offset, uint64_t *out_elf_addr);
bool tacho_image_offset(const struct tacho_image *image, uint64_t elf_addr, uint64_t *out_offset);

/** The lock may be taken again by the thread that holds it. */
void tacho_image_lock(const struct tacho_image *image);
bool tacho_image_try_lock(const struct tacho_image *image);
void tacho_image_unlock(const struct tacho_image *image);

/** Something that is loaded once for an image, on first use, and freed with it. */
struct tacho_image_part {
	enum {
		TACHO_PART_FILES,
		TACHO_PART_SYMBOLS,
		TACHO_PART_ADA_UNITS,
		TACHO_PART_JIT,
		TACHO_PART_PERF_MAP,
		TACHO_PART_GO,
		TACHO_PART_DWARF,
		TACHO_PART_MODULE_NAMES,
		TACHO_PART_PACKAGE,
		TACHO_PART_LINES,
		TACHO_PART_CFI,
		TACHO_PART_BOUNDS,
		TACHO_PART_CALL_TARGETS,
		TACHO_PART_GOT,
		TACHO_PART_KCORE,
		TACHO_PART_RUNTIMES,
		TACHO_PART_COUNT
	} slot;
	void *(*load)(const struct tacho_image *image); /* with the lock held; may give NULL */
	void (*free)(void *part);
};

void *tacho_image_part(const struct tacho_image *image, const struct tacho_image_part *part);

/** Free its parts, which load again if needed. Nothing may be using them, or pointing into them. */
void tacho_image_unload(const struct tacho_image *image);

/** Let the pages of its files leave this process's memory, until they are next used. */
void tacho_image_evict(const struct tacho_image *image);

/** From now on, do that after loading each part: slower, for a command that runs for long. */
void tacho_images_be_frugal(struct tacho_images *images);

/** The options of its set. */
const struct tacho_images_opts *tacho_image_opts(const struct tacho_image *image);

#endif

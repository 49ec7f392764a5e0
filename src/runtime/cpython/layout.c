#include "runtime/cpython/layout.h"

#include <elf.h>

#define OLDEST 9
#define FIRST_WITH_TABLE 13
#define RELEASE_CANDIDATE 0xc
#define TABLE_WORDS 64

#define OLD_LAYOUT                                                                                 \
	.header = 16, .interpreters = 32, .threads = 8, .top_frame = 24, .thread_id = 176,         \
	.frame_size = 112, .caller = 24, .code = 32, .globals = 48, .first_line = 40,              \
	.bytecode = 48, .file = 104, .name = 112, .line_table = 120, .ascii_text = 48,             \
	.compact_text = 72, .kind_shift = 2
#define NEW_LAYOUT                                                                                 \
	.header = 16, .caller = 8, .position = 56, .first_line = 68, .version = 92, .file = 112,   \
	.name = 120, .qualname = 128, .line_table = 136, .ascii_text = 40, .compact_text = 56,     \
	.kind_shift = 2

/* clang-format off */
static const struct tacho_python_layout layouts[] = {
	{ .minor = 9, OLD_LAYOUT, .position = 104 },
	{ .minor = 10, OLD_LAYOUT, .position = 96 },
	{ .minor = 11, .header = 16, .interpreters = 40, .threads = 16, .top_frame = 56,
	  .cframe_frame = 8, .thread_id = 152, .native_id = 160, .frame_size = 72, .caller = 48,
	  .code = 32, .position = 56, .entry = 68, .first_line = 72, .file = 112, .name = 120,
	  .qualname = 128, .line_table = 136, .bytecode = 184, .ascii_text = 48, .compact_text = 72,
	  .kind_shift = 2 },
	{ .minor = 12, NEW_LAYOUT, .interpreters = 40, .threads = 72, .top_frame = 56,
	  .thread_id = 136, .native_id = 144, .frame_size = 72, .entry = 70, .bytecode = 192 },
	{ .minor = 13, NEW_LAYOUT, .frame_size = 72 },
	{ .minor = 14, NEW_LAYOUT, .frame_size = 80 },
	{ .minor = 15, NEW_LAYOUT, .frame_size = 80 },
};
/* clang-format on */

/* From 3.13 _PyRuntime starts with a table of offsets. These are the numbers of its words. */
static const struct python_table_words {
	uint8_t top_frame, thread_id, caller, file;
} table_words[] = { { 23, 24, 29, 35 }, { 26, 27, 32, 40 }, { 26, 30, 40, 48 } };

static struct tacho_error *refuse(const char *what, unsigned major, unsigned minor)
{
	return tacho_error_new(TACHO_ERR_UNSUPPORTED,
			       "use a release of CPython from 3.9 to 3.15, or a newer tacho",
			       "%s %u.%u is not supported", what, major, minor);
}

/* As PY_VERSION_HEX. Before 3.11 nothing exported says it, but each version added functions. */
static uint32_t find_version(const struct tacho_runtime_target *target)
{
	static const char *const added[] = { "_PyRuntime", "PyConfig_Clear", "PyCMethod_New",
					     "PyIter_Send" };
	const uint64_t address = target->symbol(target, "Py_Version", NULL);
	uint32_t known = TACHO_COUNT(added) - 1;

	if (address)
		return (uint32_t)tacho_runtime_read_word(target, address);
	while (known && !target->symbol(target, added[known], NULL))
		known--;
	return 3 << 24 | (7 + known) << 16 | 0xf0;
}

static void make_free_threaded(struct tacho_python_layout *layout)
{
	uint32_t *const after_header[] = { &layout->header,	 &layout->first_line,
					   &layout->version,	 &layout->file,
					   &layout->name,	 &layout->qualname,
					   &layout->line_table,	 &layout->ascii_text,
					   &layout->compact_text };

	for (size_t i = 0; i < TACHO_COUNT(after_header); i++)
		*after_header[i] += 16;
	if (layout->minor >= 14)
		layout->kind_shift = 8;
}

/* False unless it agrees with what is known of the version. */
static bool apply_table(const uint64_t *table, struct tacho_python_layout *layout)
{
	const struct python_table_words *at = &table_words[layout->minor - FIRST_WITH_TABLE];
	const uint64_t *frame = table + at->caller, *code = table + at->file;

	if (table[2])
		make_free_threaded(layout);
	layout->interpreters = (uint32_t)table[5];
	layout->next_interpreter = (uint32_t)table[8];
	layout->threads = (uint32_t)table[9];
	layout->top_frame = (uint32_t)table[at->top_frame];
	layout->thread_id = (uint32_t)table[at->thread_id];
	layout->native_id = (uint32_t)table[at->thread_id + 1];
	layout->entry = (uint32_t)frame[4];
	layout->bytecode = (uint32_t)code[8];
	layout->copies = layout->minor >= 14 ? (uint32_t)code[9] : 0;
	return memcmp(table, "xdebugpy", 8) == 0 && frame[0] == layout->caller &&
	       frame[1] == layout->code && frame[2] == layout->position &&
	       frame[4] < layout->frame_size && code[0] == layout->file &&
	       code[3] == layout->line_table && code[4] == layout->first_line;
}

struct tacho_error *tacho_python_layout_find(const struct tacho_runtime_target *target,
					     struct tacho_python_layout *out)
{
	const uint32_t version = find_version(target);
	const unsigned major = version >> 24, minor = version >> 16 & 0xff;
	const uint64_t code_type = target->symbol(target, "PyCode_Type", NULL);
	const bool is_x86 = target->arch->machine == EM_X86_64;
	uint64_t table[TABLE_WORDS];
	char name[sizeof("code")];

	*out = (struct tacho_python_layout){ 0 };
	/* The loader may have yet to map it, or to relocate it. */
	if (!version || !tacho_runtime_read(target, target->symbol(target, "_PyRuntime", NULL),
					    table, sizeof(table)))
		return NULL;
	if (major != 3 || minor - OLDEST >= TACHO_COUNT(layouts))
		return refuse("version", major, minor);
	if ((version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return refuse("an alpha or beta of", major, minor);

	struct tacho_python_layout layout = layouts[minor - OLDEST];
	if (minor >= FIRST_WITH_TABLE && !apply_table(table, &layout))
		return refuse("this build of", major, minor);
	if (!tacho_runtime_read_word(target, target->symbol(target, "_PyRuntime", NULL) +
						     layout.interpreters))
		return NULL;
	/* A build that traces references has larger objects. */
	if (!tacho_runtime_read(target,
				tacho_runtime_read_word(target, code_type + layout.header + 8),
				name, sizeof(name)) ||
	    memcmp(name, "code", sizeof(name)) != 0)
		return refuse("this build of", major, minor);
	layout.pthread_tid[0] = is_x86 ? 720 : 208;
	layout.pthread_tid[1] = is_x86 ? 48 : 32;
	*out = layout;
	return NULL;
}

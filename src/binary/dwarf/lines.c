#include "binary/dwarf/lines.h"

#include <dwarf.h>

#include "binary/dwarf/units.h"
#include "binary/elf/gopclntab.h"
#include "binary/jit/jit.h"
#include "binary/jit/runtime_image.h"
#include "binary/kernel/module_code.h"

/* libdw puts a directory before a file's name, but that directory may be relative to the unit's. */
static const char *full_path(struct tacho_units *units, struct tacho_unit *unit, const char *path)
{
	const char *directory = tacho_dwarf_string(&unit->line_root, DW_AT_comp_dir);

	if (path[0] == '/' || !directory || !directory[0] ||
	    (tacho_starts_with(path, directory) && path[strlen(directory)] == '/'))
		return path;
	path = tacho_arena_printf(&units->arena, "%s/%s", directory, path);
	units->out_of_memory |= !path;
	return path;
}

static const char *file_path(struct tacho_units *units, struct tacho_unit *unit, uint64_t number)
{
	Dwarf_Files *files;
	size_t count;

	if (number < unit->paths.count && unit->paths.items[number])
		return unit->paths.items[number];
	if (dwarf_getsrcfiles(&unit->line_root, &files, &count) != 0 || number >= count)
		return NULL;
	while (unit->paths.count <= number) {
		if (!tacho_vec_push(&unit->paths, NULL)) {
			units->out_of_memory = true;
			return NULL;
		}
	}

	const char *path = dwarf_filesrc(files, number, NULL, NULL);

	unit->paths.items[number] = path ? full_path(units, unit, path) : NULL;
	return unit->paths.items[number];
}

static void locate_address(struct tacho_units *units, struct tacho_unit *unit, uint64_t elf_addr,
			   struct tacho_source_frame *frame)
{
	Dwarf_Lines *lines;
	Dwarf_Files *files;
	size_t count, file;
	int number;

	if (dwarf_getsrclines(&unit->line_root, &lines, &count) != 0) {
		if (dwarf_hasattr(&unit->line_root, DW_AT_stmt_list))
			tacho_image_warn_damaged(units->image, TACHO_DEBUG_TABLES);
		return;
	}

	Dwarf_Line *line = dwarf_getsrc_die(&unit->line_root, elf_addr);

	if (dwarf_lineno(line, &number) == 0 && dwarf_line_file(line, &files, &file) == 0) {
		frame->file = file_path(units, unit, file);
		frame->line = (uint32_t)number;
	}
}

static bool number_of(Dwarf_Die *die, unsigned attribute, Dwarf_Word *out)
{
	Dwarf_Attribute value;

	return dwarf_formudata(dwarf_attr(die, attribute, &value), out) == 0;
}

static void locate_call(struct tacho_units *units, struct tacho_unit *unit, Dwarf_Die *call,
			struct tacho_source_frame *frame)
{
	Dwarf_Word number;

	if (number_of(call, DW_AT_call_file, &number))
		frame->file = file_path(units, unit, number);
	if (number_of(call, DW_AT_call_line, &number))
		frame->line = (uint32_t)number;
}

/* Append the frames, the outermost first. False without memory. */
static bool add_frames(struct tacho_units *units, struct tacho_unit *unit, uint64_t elf_addr,
		       bool want_lines, struct tacho_source_frames *out)
{
	const struct tacho_range *range = tacho_ranges_find(&unit->ranges, TACHO_NO_ID, elf_addr);
	const struct tacho_ranges *calls = range ? tacho_unit_calls(units, unit, range->id) : NULL;
	Dwarf_Die call;

	if (!tacho_vec_add(out))
		return false;
	while (calls && (range = tacho_ranges_find(calls, range->id, elf_addr))) {
		struct tacho_routine *routine = &unit->routines.items[range->id];

		if (!tacho_unit_die(unit, routine->die_addr, &call))
			break;
		if (!routine->name)
			routine->name = tacho_units_name(units, &call);
		if (want_lines)
			locate_call(units, unit, &call, tacho_vec_last(out));
		if (!tacho_vec_push(out, (struct tacho_source_frame){ .function = routine->name }))
			return false;
	}
	if (want_lines)
		locate_address(units, unit, elf_addr, tacho_vec_last(out));
	return true;
}

static void reverse(struct tacho_source_frames *frames)
{
	for (size_t low = 0, high = frames->count; low + 1 < high; low++, high--) {
		struct tacho_source_frame frame = frames->items[low];

		frames->items[low] = frames->items[high - 1];
		frames->items[high - 1] = frame;
	}
}

static struct tacho_error *add_dwarf_frames(const struct tacho_image *image, uint64_t offset,
					    bool want_lines, struct tacho_source_frames *out)
{
	struct tacho_units *units = tacho_image_units(image);
	uint64_t elf_addr;

	if (!units || !(image->spec.kind == TACHO_IMAGE_MODULE
				? tacho_module_dwarf_addr
				: tacho_image_elf_addr)(image, offset, &elf_addr))
		return NULL;
	tacho_image_lock(image);

	struct tacho_unit *unit = tacho_units_at(units, elf_addr);
	bool failed = unit && !add_frames(units, unit, elf_addr, want_lines, out);

	failed |= units->out_of_memory;
	tacho_image_unlock(image);
	reverse(out);
	return failed ? tacho_error_no_memory() : NULL;
}

struct tacho_error *tacho_image_frames(const struct tacho_image *image, uint64_t offset,
				       bool want_lines, struct tacho_source_frames *out)
{
	struct tacho_source_frame frame = { 0 };

	out->count = 0;
	TACHO_TRY(add_dwarf_frames(image, offset, want_lines, out));
	if (out->count || !want_lines ||
	    !(image->spec.language ? tacho_runtime_image_line
	      : image->spec.kind == TACHO_IMAGE_JIT
		      ? tacho_jitdump_line
		      : tacho_go_line)(image, offset, &frame.file, &frame.line))
		return NULL;
	return tacho_vec_push(out, frame) ? NULL : tacho_error_no_memory();
}

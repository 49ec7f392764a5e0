#include "binary/kernel/stored_symtab.h"

#include <elf.h>
#include <endian.h>
#include <stdatomic.h>

#include "base/cursor.h"
#include "base/mapped.h"

#define MAGIC 'T', 'A', 'C', 'H', 'O', 'S', 'Y', '1'
#define USUAL_NAME_BYTES 32

/* Little-endian. Then come the entries, by rising start; the anchor's name; and the other names. */
struct stored_symtab_header {
	char magic[8];
	uint64_t anchor_addr; /* 0: the offsets hold wherever it is loaded */
	uint64_t count;
};

struct tacho_stored_symbol {
	uint64_t start;
	uint32_t size, name;
};

void tacho_stored_symtab_fini(struct tacho_stored_symtab *stored)
{
	tacho_mapped_fini(&stored->file);
	tacho_symtab_fini(&stored->table);
	free((void *)stored->filled);
	*stored = (struct tacho_stored_symtab){ 0 };
}

static const char *anchor_of(const struct tacho_image *image)
{
	return image->spec.anchor ? image->spec.anchor : "";
}

static uint64_t anchor_addr_of(const struct tacho_image *image)
{
	return image->spec.kind == TACHO_IMAGE_KERNEL ? image->spec.load_addr : 0;
}

void tacho_stored_symtab_write(const struct tacho_image *image, const struct tacho_symtab *table,
			       struct tacho_text *out)
{
	const struct stored_symtab_header header = { { MAGIC },
						     htole64(anchor_addr_of(image)),
						     htole64(table->symbols.count) };
	size_t name = strlen(anchor_of(image)) + 1;

	tacho_text_grow(out, table->symbols.count *
				     (sizeof(struct tacho_stored_symbol) + USUAL_NAME_BYTES));
	tacho_text_append(out, &header, sizeof(header));
	tacho_vec_each(symbol, &table->symbols) {
		const struct tacho_stored_symbol entry = {
			htole64(symbol->start),
			htole32((uint32_t)TACHO_MIN(symbol->end - symbol->start, UINT32_MAX)),
			htole32((uint32_t)name),
		};

		tacho_text_append(out, &entry, sizeof(entry));
		name += strlen(symbol->linker_name) + 1;
	}
	tacho_text_append(out, anchor_of(image), strlen(anchor_of(image)) + 1);
	tacho_vec_each(symbol, &table->symbols)
		tacho_text_append(out, symbol->linker_name, strlen(symbol->linker_name) + 1);
}

static bool read_layout(struct tacho_stored_symtab *stored, const struct tacho_image *image)
{
	struct tacho_cursor cur = { .pos = stored->file.bytes, .left = stored->file.size };
	struct stored_symtab_header header;

	tacho_cursor_read(&cur, &header, sizeof(header));
	stored->table.symbols.count = le64toh(header.count);
	stored->entries = tacho_cursor_take(&cur, le64toh(header.count), sizeof(*stored->entries));
	stored->names = (const char *)cur.pos;
	stored->names_size = cur.left;
	stored->shift = anchor_addr_of(image) - le64toh(header.anchor_addr);
	return !cur.overrun && memcmp(header.magic, (char[]){ MAGIC }, sizeof(header.magic)) == 0 &&
	       header.count && cur.left && !cur.pos[cur.left - 1] &&
	       !header.anchor_addr == !anchor_addr_of(image) &&
	       strcmp(stored->names, anchor_of(image)) == 0;
}

bool tacho_stored_symtab_init(struct tacho_stored_symtab *stored, const struct tacho_image *image,
			      struct tacho_mapped file)
{
	*stored = (struct tacho_stored_symtab){ .file = file };
	if (read_layout(stored, image)) {
		const size_t count = stored->table.symbols.count;

		stored->table.symbols.items = calloc(count, sizeof(struct tacho_symbol));
		stored->filled = calloc(count, sizeof(*stored->filled));
	}
	if (stored->table.symbols.items && stored->filled)
		return true;
	tacho_stored_symtab_fini(stored);
	return false;
}

static const struct tacho_symbol *fill(const struct tacho_stored_symtab *stored,
				       const struct tacho_image *image, size_t index)
{
	struct tacho_symbol *symbol = &stored->table.symbols.items[index];
	const struct tacho_stored_symbol *entry = &stored->entries[index];

	if (atomic_load_explicit(&stored->filled[index], memory_order_acquire))
		return symbol;
	tacho_image_lock(image);
	if (!stored->filled[index]) {
		symbol->start = le64toh(entry->start) + stored->shift;
		symbol->end = symbol->start + le32toh(entry->size);
		symbol->linker_name =
			stored->names + TACHO_MIN(le32toh(entry->name), stored->names_size - 1);
		symbol->binding = STB_GLOBAL;
		stored->filled[index] = true;
	}
	tacho_image_unlock(image);
	return symbol;
}

const struct tacho_symbol *tacho_stored_symtab_find(const struct tacho_stored_symtab *stored,
						    const struct tacho_image *image,
						    uint64_t offset)
{
	const struct tacho_stored_symbol *entries = stored->entries;
	const uint64_t wanted = offset - stored->shift;
	size_t low = 0;

	for (size_t left = stored->table.symbols.count; left > 1; left -= left / 2)
		low += le64toh(entries[low + left / 2].start) <= wanted ? left / 2 : 0;
	return wanted - le64toh(entries[low].start) < le32toh(entries[low].size)
		       ? fill(stored, image, low)
		       : NULL;
}

const struct tacho_symtab *tacho_stored_symtab_all(const struct tacho_stored_symtab *stored,
						   const struct tacho_image *image)
{
	for (size_t i = 0; i < stored->table.symbols.count; i++)
		fill(stored, image, i);
	return &stored->table;
}

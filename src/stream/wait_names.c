#include "stream/wait_names.h"

#include <inttypes.h>

#include "format/syscalls.h"
#include "stream/resolver.h"

/* No image's variables are further than this from its code. */
#define IMAGE_REACH (UINT64_C(1) << 32)

void tacho_wait_call_name(const struct tacho_sample *sample, const struct tacho_view *view,
			  const struct tacho_wait *wait, struct tacho_text *out)
{
	(void)view;
	if (wait->cause == TACHO_WAIT_PAGE_FAULT)
		tacho_text_add(out, "[page fault]");
	if (wait->cause != TACHO_WAIT_SYSCALL)
		return;

	const char *name = tacho_syscall_name(
		tacho_syscalls_find(sample->resolver->stream->recording.arch), wait->syscall);
	if (name)
		tacho_text_add(out, name);
	else
		tacho_text_printf(out, "syscall_%" PRIu32, wait->syscall);
}

static const struct tacho_map *map_below(const struct tacho_maps *maps, uint64_t address)
{
	const struct tacho_map *found = NULL;

	for (; maps; maps = maps->map.start <= address ? maps->higher : maps->lower)
		if (maps->map.start <= address)
			found = &maps->map;
	return found;
}

/* Recordings have the mappings of code. An image's variables follow, as its segments say. */
static bool add_variable(const struct tacho_view *view, uint64_t address, struct tacho_text *out)
{
	const struct tacho_map *map = map_below(view->user, address);
	uint64_t elf_addr, offset;

	while (map && map->image->spec.kind != TACHO_IMAGE_ELF && map->start)
		map = map_below(view->user, map->start - 1);
	if (!map || map->image->spec.kind != TACHO_IMAGE_ELF || map->execs != view->execs ||
	    address - map->start > IMAGE_REACH)
		return false;

	/* A mapping's ends may share their pages with other segments. */
	const uint64_t middle = map->start + (map->end - map->start) / 2;
	uint64_t code = middle;
	if (!tacho_image_elf_addr(map->image, code - map->bias, &elf_addr)) {
		code = map->start;
		if (!tacho_image_elf_addr(map->image, code - map->bias, &elf_addr))
			return false;
	}
	if (!tacho_image_offset(map->image, elf_addr + (address - code), &offset))
		return false;

	const struct tacho_symbol *symbol = tacho_image_symbol(map->image, offset);
	if (!symbol || symbol->sizeless || symbol->is_function)
		return false;
	tacho_text_add(out, tacho_symbol_name(map->image, symbol));
	if (offset > symbol->start)
		tacho_text_printf(out, "+0x%" PRIx64, offset - symbol->start);
	return true;
}

void tacho_wait_resource_name(const struct tacho_sample *sample, const struct tacho_view *view,
			      const struct tacho_wait *wait, struct tacho_text *out)
{
	const struct tacho_resource *resource = &wait->resource;

	(void)sample;
	if (resource->kind == TACHO_RESOURCE_CHILD && resource->number)
		tacho_text_printf(out, "child %" PRIu64, resource->number);
	else if (resource->kind == TACHO_RESOURCE_CHILD)
		tacho_text_add(out, "any child");
	else if (resource->kind != TACHO_RESOURCE_LOCK)
		tacho_text_add(out, resource->name);
	else if (!add_variable(view, resource->number, out))
		tacho_text_printf(out, "0x%" PRIx64, resource->number);
}

void tacho_waker_view(const struct tacho_sample *sample, const struct tacho_view *view,
		      const struct tacho_waker *waker, struct tacho_view *out)
{
	tacho_machine_view(view->machine, waker->pid, waker->tid, sample->resolver->moment, out);
}

void tacho_wait_waker_name(const struct tacho_sample *sample, const struct tacho_view *view,
			   const struct tacho_wait *wait, struct tacho_text *out)
{
	const struct tacho_waker *waker = &wait->waker;
	char buffer[TACHO_COMM_BUFFER];
	struct tacho_view thread;

	if (waker->kind == TACHO_WAKER_TIMER || waker->kind == TACHO_WAKER_INTERRUPT)
		tacho_text_add(out, waker->kind == TACHO_WAKER_TIMER ? "[timer]" : "[interrupt]");
	if (waker->kind != TACHO_WAKER_THREAD)
		return;
	if (waker->tid <= 0) {
		tacho_text_add(out, "[another pid namespace]");
		return;
	}
	tacho_waker_view(sample, view, waker, &thread);
	tacho_text_printf(out, "%" PRId32 ":", waker->tid);
	if (!(thread.comm & TACHO_COMM_UNNAMED))
		tacho_text_add(out, tacho_machines_comm(sample->resolver->stream->machines,
							thread.comm, buffer));
}

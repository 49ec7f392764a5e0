/* The keys that say why a thread was off the CPU. */
#include "report/columns/column.h"
#include "stream/wait_names.h"

struct wait_column {
	tacho_wait_name *name;
};

static void take_name(const struct tacho_slot *slot, const struct tacho_sample_context *sample_ctx,
		      struct tacho_text *out)
{
	const struct wait_column *key = slot->data;
	struct tacho_wait wait;

	if (tacho_wait_of(sample_ctx->sample, &wait))
		key->name(sample_ctx->sample, sample_ctx->view, &wait, out);
}

static void name_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const char *name = tacho_strings_at(&cell->profile->strings, (uint32_t)value);

	tacho_cell_name(cell, *name || cell->bare ? name : "-", out);
}

static const struct wait_column call = { tacho_wait_call_name },
				resource = { tacho_wait_resource_name },
				waker = { tacho_wait_waker_name };

#define WAIT_KEY(key)                                                                              \
	.slot = { .text = take_name, .data = &(key) }, .of_waits = true,                           \
	.sort = tacho_order_by_string, .entry = name_entry

const struct tacho_column tacho_wait_columns[] = {
	{ "syscall", "Syscall", "system call in which the thread waited, with record --wall",
	  WAIT_KEY(call) },
	{ "resource", "Resource", "file, pipe, socket, child or lock that it waited for",
	  WAIT_KEY(resource), .needs = TACHO_NEED_WHOLE_WAITS },
	{ "waker", "Waker", "thread, timer or interrupt that ended the wait", WAIT_KEY(waker),
	  .needs = TACHO_NEED_WHOLE_WAITS },
	{ 0 },
};

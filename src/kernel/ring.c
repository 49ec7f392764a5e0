#include "kernel/ring.h"

#include <errno.h>
#include <sys/mman.h>

#include "kernel/open.h"

static struct tacho_error *open_owner(const struct tacho_ring_opts *opts, int *out_fd)
{
	struct tacho_live_event owner = {
		.attr = tacho_idle_attr(opts->clock),
		.name = "a buffer for samples",
		.opened = true, /* it needs no fallbacks */
	};

	owner.attr.watermark = 1;
	owner.attr.wakeup_watermark = (uint32_t)opts->wake_bytes;
	return tacho_live_event_open(&owner,
				     (struct tacho_event_scope){ getpid(), opts->cpu, -1, -1 },
				     NULL, NULL, out_fd);
}

struct tacho_error *tacho_ring_init(struct tacho_ring *ring, const struct tacho_ring_opts *opts)
{
	size_t page = (size_t)getpagesize();
	TACHO_AUTOCLOSE int fd = -1;

	TACHO_TRY(open_owner(opts, &fd));

	void *memory = mmap(NULL, page + opts->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED && (errno == EPERM || errno == ENOMEM))
		return tacho_error_new(TACHO_ERR_LIMIT, "choose smaller buffers with -m",
				       "cannot lock %zu KiB of memory", opts->size / 1024);
	if (memory == MAP_FAILED)
		return tacho_error_os(errno, "cannot map the buffer of CPU %d", opts->cpu);
	*ring = (struct tacho_ring){
		.fd = fd,
		.control = memory,
		.data = (unsigned char *)memory + page,
		.size = opts->size,
	};
	fd = -1;
	return NULL;
}

void tacho_ring_fini(struct tacho_ring *ring)
{
	if (ring->control) {
		munmap(ring->control, (size_t)getpagesize() + ring->size);
		close(ring->fd);
	}
	*ring = (struct tacho_ring){ 0 };
}

const struct perf_event_header *tacho_ring_peek(const struct tacho_ring *ring, void *scratch)
{
	size_t at = ring->tail & (ring->size - 1), before_end = ring->size - at;
	const struct perf_event_header *header = (const void *)(ring->data + at);

	if (ring->tail == ring->head)
		return NULL;
	/* Records are whole words, so a header never wraps. */
	if (header->size <= before_end)
		return header;
	memcpy(scratch, header, before_end);
	memcpy((char *)scratch + before_end, ring->data, header->size - before_end);
	return scratch;
}

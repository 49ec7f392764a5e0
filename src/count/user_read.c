#include "count/user_read.h"

#include <stdatomic.h>
#include <sys/mman.h>

#if defined(__x86_64__) || defined(__i386__)

#define REQUEST_BITS 0

static bool read_counter(uint32_t number, uint64_t *out)
{
	const uint32_t intel_shares = 1U << 29; /* holds packed fractions, not a count */

	if (number & intel_shares)
		return false;
	*out = __builtin_ia32_rdpmc((int)number);
	return true;
}

static uint64_t read_clock(void)
{
	return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define REQUEST_BITS 2 /* the field "rdpmc" */
#define READ_REGISTER(name, out) __asm__ volatile("mrs %0, " name : "=r"(out))

/* A counter's number is part of the instruction that reads it. */
/* clang-format off */
#define ONE(n) case n: READ_REGISTER("pmevcntr" #n "_el0", *out); return true;
#define TEN(t) ONE(t##0) ONE(t##1) ONE(t##2) ONE(t##3) ONE(t##4) \
	       ONE(t##5) ONE(t##6) ONE(t##7) ONE(t##8) ONE(t##9)

static bool read_counter(uint32_t number, uint64_t *out)
{
	switch (number) {
	TEN() TEN(1) TEN(2) ONE(30)
			/* clang-format on */
			case 31 : READ_REGISTER("pmccntr_el0", *out);
		return true;
	default:
		return false;
	}
}

static uint64_t read_clock(void)
{
	uint64_t ticks;

	READ_REGISTER("cntvct_el0", ticks);
	return ticks;
}

#else

#define REQUEST_BITS 0
#define read_counter(number, out) false
#define read_clock() UINT64_C(0)

#endif

void tacho_user_read_request(struct perf_event_attr *attr)
{
	attr->config1 |= REQUEST_BITS;
}

struct perf_event_mmap_page *tacho_user_read_map(int fd)
{
	struct perf_event_mmap_page *page =
		mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return NULL;
	if (page->cap_user_rdpmc)
		return page;
	tacho_user_read_unmap(page);
	return NULL;
}

void tacho_user_read_unmap(struct perf_event_mmap_page *page)
{
	if (page)
		munmap(page, (size_t)getpagesize());
}

/* How long ago the kernel wrote the page's times. */
static uint64_t age_ns(const volatile struct perf_event_mmap_page *page)
{
	const unsigned shift = page->time_shift;
	const uint64_t mult = page->time_mult;
	uint64_t ticks = read_clock();

	if (page->cap_user_time_short)
		ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);

	const uint64_t fraction = ticks & ((UINT64_C(1) << shift) - 1);
	return page->time_offset + (ticks >> shift) * mult + (fraction * mult >> shift);
}

/* The kernel changes the page only while this thread is interrupted, and then changes `lock`. */
bool tacho_user_read(const volatile struct perf_event_mmap_page *page, struct tacho_reading *out)
{
	for (;;) {
		const uint32_t lock = page->lock;
		uint64_t counter = 0;

		atomic_signal_fence(memory_order_seq_cst);

		const uint32_t index = page->index;
		if (!index || !page->cap_user_rdpmc || !page->cap_user_time ||
		    !read_counter(index - 1, &counter))
			return false;

		const unsigned spare_bits = (64 - page->pmc_width) % 64;
		const uint64_t age = age_ns(page);
		*out = (struct tacho_reading){
			(uint64_t)page->offset +
				(uint64_t)((int64_t)(counter << spare_bits) >> spare_bits),
			page->time_enabled + age,
			page->time_running + age,
		};
		atomic_signal_fence(memory_order_seq_cst);
		if (page->lock == lock)
			return true;
	}
}

#ifndef TACHO_TESTS_LOOP_H
#define TACHO_TESTS_LOOP_H

#include <stdint.h>

/* The count must be even, and not 0. */
static __attribute__((noinline)) void run_instructions(uint64_t count)
{
#ifdef __aarch64__
	__asm__ volatile("1: subs %0, %0, #2; b.ne 1b" : "+r"(count) : : "cc");
#else
	__asm__ volatile("1: sub $2, %0; jne 1b" : "+r"(count) : : "cc");
#endif
}

#endif

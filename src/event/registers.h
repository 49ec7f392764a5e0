/* The control registers of the CPUs that have built-in sets. */
#ifndef TACHO_EVENT_REGISTERS_H
#define TACHO_EVENT_REGISTERS_H

#include "event/parsed.h"

#define TACHO_MAX_REGISTERS 2

struct tacho_register {
	char name[24];
	uint32_t msr; /* 0: not known */
	uint64_t value;
};

/**
 * What makes one counter count the event; returns how many registers that takes, which is 0 unless
 * the set is built in. Where counters share a register, their values combine by OR.
 */
size_t tacho_event_registers(const struct tacho_parsed *parsed, int counter,
			     struct tacho_register *out);

struct tacho_escr_name {
	char text[24];
};

/** The ESCR that leads a Pentium 4 event to this counter; false for any other event. */
bool tacho_escr_for(const struct tacho_parsed *parsed, int counter, struct tacho_escr_name *out);

#endif

/* The process's heap. */
#ifndef TACHO_CLI_HEAP_H
#define TACHO_CLI_HEAP_H

/**
 * For a command that builds large tables and then exits: keep them in huge pages, and keep what is
 * freed for the next. Otherwise page faults and misses of the TLB take a fifth of a report's time.
 */
void cli_heap_favour_speed(void);

#endif

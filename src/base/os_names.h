/* The names of error numbers and signals, which glibc gives only from 2.32 on. */
#ifndef TACHO_BASE_OS_NAMES_H
#define TACHO_BASE_OS_NAMES_H

/** Such as "ENOENT"; NULL if it has none. */
const char *tacho_errno_name(int errnum);

/** Such as "SIGSEGV"; NULL if it has none, as a real-time signal has not. */
const char *tacho_signal_name(int number);

#endif

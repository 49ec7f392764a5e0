#ifndef __clang__
#pragma GCC optimize("O2")
#endif
#include "../../programs/calls/shapes.c" /* NOLINT(bugprone-suspicious-include) */

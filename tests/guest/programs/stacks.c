#include "../../programs/stacks.c" /* NOLINT(bugprone-suspicious-include) */

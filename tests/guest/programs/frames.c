#include "../../programs/frames.c" /* NOLINT(bugprone-suspicious-include) */

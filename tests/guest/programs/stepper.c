#include "../../programs/stepper.c" /* NOLINT(bugprone-suspicious-include) */

#include <tacho/version.h>

const char *tacho_version(void)
{
	return TACHO_VERSION;
}

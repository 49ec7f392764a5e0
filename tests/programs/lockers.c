/* Only names, for made-up recordings of locks. */
#define FUNCTION(name)                                                                             \
	__attribute__((noinline)) void name(void);                                                 \
	void name(void)                                                                            \
	{                                                                                          \
		for (volatile int i = 0; i < __LINE__; i++)                                        \
			continue;                                                                  \
	}

FUNCTION(work)
FUNCTION(light)
FUNCTION(heavy)
FUNCTION(own_mutex_lock)

int main(void)
{
	return 0;
}

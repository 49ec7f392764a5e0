/* Native functions for shapes.py to call, one of which calls back. */
void native_left(long rounds);
void native_right(long rounds);
long native_apply(long (*callback)(void));

static inline __attribute__((always_inline)) void work(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		;
}

void native_left(long rounds)
{
	work(rounds);
}

void native_right(long rounds)
{
	work(rounds + 1);
}

long native_apply(long (*callback)(void))
{
	return callback() + 1;
}

/* Native functions for shapes.py to call, one of which calls back. */
void native_left(long rounds);
void native_right(long rounds);
long native_apply(long (*callback)(void));

static inline __attribute__((always_inline)) void work(long rounds)
{
#ifdef SOME_ARE_LONG /* a reader without BPF may never catch a call of under a microsecond */
	static long calls;

	if (++calls % 251 == 0)
		rounds *= 1000;
#endif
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

/* As a library (-DLIBRARY), an empty function. As a program, a loop that calls it. */
void nothing(void);

#ifdef LIBRARY
void nothing(void)
{
}
#else
__attribute__((noinline)) static void caller(void)
{
	for (long i = 0; i < 50000000; i++)
		nothing();
}

int main(void)
{
	caller();
	return 0;
}
#endif

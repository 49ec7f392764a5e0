/* The C half of switches.go. */
void spin_in_c(void);
void call_back(void);
void calledBack(void);

void spin_in_c(void)
{
	for (volatile long i = 0; i < 1000000; i++)
		;
}

void call_back(void)
{
	calledBack();
	__asm__ volatile("");
}

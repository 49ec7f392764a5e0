/* Faults once at each of four known places in a variable that its file holds. */
#define STEP 65536

__attribute__((aligned(STEP))) volatile char pages[4 * STEP] = { 1 };

int main(void)
{
	for (int i = 0; i < 4; i++)
		pages[i * STEP] = 2;
	return 0;
}

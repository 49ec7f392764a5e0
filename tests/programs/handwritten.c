/* For stepper.c: x86-64 assembly whose unwind tables are missing, wrong or out of reach. */
#include <signal.h>
#include <unistd.h>

#define FUNCTION(name, body)                                                                       \
	void name(void (*callee)(void));                                                           \
	__asm__(".text; .globl " #name "; .type " #name ", @function; " #name ":" body             \
		"; .size " #name ", . - " #name)

/* It saves the frame pointer, and uses it for data. */
FUNCTION(pushing, "push %rbp; push %rbx; sub $24, %rsp; mov $3, %ebp; 1: dec %ebp; jnz 1b;"
		  "call *%rdi; add $24, %rsp; pop %rbx; pop %rbp; ret");

FUNCTION(realigning, "mov %rsp, %rax; and $-64, %rsp; sub $128, %rsp; mov %rax, 120(%rsp);"
		     "xor %eax, %eax; call *%rdi; mov 120(%rsp), %rsp; ret");

/* No return follows, but for those that the entry leads to. */
FUNCTION(dispatching, "push %rbx; lea 1f(%rip), %rbx; nop; jmp *%rbx;"
		      "1: call *%rdi; pop %rbx; ret");

FUNCTION(tail_calling, "push %rbx; mov %rdi, %rax; pop %rbx; jmp *%rax");

/* What follows its call of abort is another function. */
FUNCTION(aborting, "push %rbx; test %rdi, %rdi; jz 1f; call *%rdi; call *%rdi; pop %rbx; ret;"
		   "1: call abort@PLT");

/* The table says that it has no frame, and an old return address lies where that leads. */
FUNCTION(misdescribed, ".cfi_startproc; push %rbx; mov %rsp, %rbx; sub $4096, %rsp;"
		       "and $-4096, %rsp; push 8(%rbx); mov $3, %ecx; 1: dec %ecx; jnz 1b;"
		       "mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc");

/* The table's CFA is [rsp - 8] + 8, and the stack pointer moves in a loop. */
FUNCTION(red_zoned, ".cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax;"
		    "sub $64, %rsp; and $-64, %rsp; mov %rax, 8(%rsp); mov %rax, -8(%rsp);"
		    "mov %rax, -72(%rsp); mov %rax, -136(%rsp); mov $2, %ecx;"
		    ".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 0x08; xor %eax, %eax;"
		    "1: lea -64(%rsp), %rsp; dec %ecx; jnz 1b;"
		    "mov -8(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");

FUNCTION(leaf, "ret");

/* Its frame is found through the frame pointer, which its callees must be seen to keep. */
__attribute__((noinline, used)) static void middle(int size)
{
	void (*const callee)(void) = (void (*)(void))leaf;

	__asm__ volatile("" : : "r"(__builtin_alloca(size)));
	pushing(callee);
	realigning(callee);
	dispatching(callee);
	tail_calling(callee);
	aborting(callee);
	misdescribed(callee);
	red_zoned(callee);
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	const pid_t pid = getpid();

	kill(pid, SIGSTOP);
	middle(argc + (argv != NULL));
	kill(pid, SIGSTOP);
	return 0;
}

/*
 * x86-64 JIT code that uses the frame pointer for data, and calls `spin`. By the first argument:
 *
 *	called		it returns as usual
 *	described	only the unwind table in its jitdump shows its frame
 *	trace		an interpreter jumps to it, and it jumps back
 *	callback	as `described` without the table, called by a function that the interpreter
 *calls
 */
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, used))
/* mov $1000000, %ebp; 1: dec %ebp; jnz 1b; call *%rdi */
#define WORK "\xbd\x40\x42\x0f\x00\xff\xcd\x75\xfc\xff\xd7"
#define ENTER "\x55\x48\x83\xec\x20"			 /* push %rbp; sub $32, %rsp */
#define LEAVE "\x48\x83\xc4\x20\x5d"			 /* add $32, %rsp; pop %rbp */
#define OBSCURE_LEAVE "\x6a\x20\x58\x48\x0f\xc1\xc4\x5d" /* the same, by xadd */

typedef void generated_code(void (*callee)(void));

static const char called[] = ENTER WORK LEAVE "\xc3", described[] = ENTER WORK OBSCURE_LEAVE "\xc3";
/* sub $32, %rsp; two stores over what was there; WORK; add $32, %rsp; jmp *%rbx */
static const char trace[] =
	"\x48\x83\xec\x20\x48\x89\x4c\x24\x18\x48\x89\x4c\x24\x10" WORK "\x48\x83\xc4\x20\xff\xe3";

void interpreter(void (*callee)(void), generated_code *code, void (*helper)(void));
__asm__(".text; .globl interpreter; .type interpreter, @function; interpreter:"
	"push %rbp; push %rbx; sub $24, %rsp; xor %ecx, %ecx; lea 1f(%rip), %rbx;"
	"test %rdx, %rdx; jnz 2f; jmp *%rsi;"
	"2: call *%rdx; 1: add $24, %rsp; pop %rbx; pop %rbp; ret; .size interpreter, . - interpreter");

static generated_code *code;

KEEP static void spin(void)
{
	for (volatile int i = 0; i < 200000; i++)
		;
}

KEEP static void helper(void)
{
	code(spin);
	__asm__ volatile("");
}

static void put(int fd, uint32_t type, const void *head, size_t head_size, const void *rest,
		size_t rest_size)
{
	const uint32_t header[4] = { type, (uint32_t)(sizeof(header) + head_size + rest_size) };

	if (write(fd, header, sizeof(header)) < 0 || write(fd, head, head_size) < 0 ||
	    write(fd, rest, rest_size) < 0)
		_exit(1);
}

static void write_jitdump(void)
{
	static const char table[] =
		"\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0" /* CIE */
		"\x1c\0\0\0\x1c\0\0\0\xc0\xff\xff\xff\x19\0\0\0\0"			 /* FDE */
		"\x41\x0e\x10\x86\x02\x44\x0e\x30\x52\x0e\x10\x41\x0e\x08\0\0\0\0";
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid() };
	const uint64_t sizes[3] = { sizeof(table) };
	const struct {
		uint64_t ids, address, code_address, size, index;
		char name[8];
	} load = { 0, (uintptr_t)code, (uintptr_t)code, sizeof(described) - 1, 0, "jitted" };
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	const int fd = open(path, O_CREAT | O_RDWR | O_TRUNC, 0644);

	if (write(fd, header, sizeof(header)) < 0 ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		_exit(1);
	put(fd, 4, sizes, sizeof(sizes), table, sizeof(table));
	put(fd, 0, &load, sizeof(load), described, load.size);
}

KEEP static void run(const char *mode)
{
	if (strcmp(mode, "trace") == 0)
		interpreter(spin, code, NULL);
	else if (strcmp(mode, "callback") == 0)
		interpreter(spin, code, helper);
	else
		code(spin);
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "called";
	void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	code = (generated_code *)memory;
	if (strcmp(mode, "called") == 0)
		memcpy(memory, called, sizeof(called));
	else if (strcmp(mode, "trace") == 0)
		memcpy(memory, trace, sizeof(trace));
	else
		memcpy(memory, described, sizeof(described));
	if (strcmp(mode, "described") == 0)
		write_jitdump();
	while (clock() < CLOCKS_PER_SEC / 5)
		run(mode);
	/* The recorder reads the code from here. */
	usleep(300000);
	return 0;
}

/*
 * placed STEP...: runs code from unusual places. A step that gives a function makes it the one
 * that `spin` calls.
 *
 *	wait			print a line, and read one
 *	spin			call the function for a tenth of a second of CPU time
 *	blank			replace the page of leaf and middle with executable zeros
 *	fill			copy those functions back there
 *	protect			make that page read-only
 *	remap, file		replace it with a copy: by mremap, or from a memfd
 *	dlopen=PATH		the library's `outer`; the same from a memfd with dlopen-memfd=PATH
 *	unload			close that library, and put other code where the function was
 *	reload=PATH		remove that code, and open the library again
 *	exec-memfd=PATH		run a program from a memfd, with the steps that follow
 *	jit=memfd, jit=private, jit=PATH	code in a file that is mapped twice, with a perf map
 *	map=PATH,OFFSET		the function at that offset of a file
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define ANYTHING (PROT_READ | PROT_WRITE | PROT_EXEC)
#define CODE (PROT_READ | PROT_EXEC)
#define FRESH (MAP_PRIVATE | MAP_ANONYMOUS)
#define MOVED __attribute__((noinline, section("moved")))

typedef void function(long rounds);

/* A loop in a frame of its own. */
#ifdef __x86_64__
static const unsigned char generated[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					   0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#else
static const uint32_t generated[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
				      0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#endif

MOVED __attribute__((aligned(PAGE))) static void leaf(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		;
}

MOVED static void middle(long rounds)
{
	leaf(rounds);
	__asm__ volatile("");
}

__asm__(".pushsection moved,\"ax\"\n.subsection 9\n.balign 4096\n.popsection");

static function *current = middle;
static void *library;
static char saved[PAGE];

static void *page_of(function *code)
{
	return (void *)((uintptr_t)code / PAGE * PAGE);
}

static void *checked(void *result)
{
	if (!result || result == MAP_FAILED)
		abort();
	return result;
}

__attribute__((noinline)) static void spin(void)
{
	for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
		current(1000000);
}

static int in_memory(const char *path)
{
	const int fd = memfd_create("copy", 0);

	if (sendfile(fd, open(path, O_RDONLY), NULL, 1 << 30) <= 0)
		abort();
	return fd;
}

static void load(const char *path)
{
	library = checked(dlopen(path, RTLD_NOW));
	current = (function *)checked(dlsym(library, "outer"));
}

static void name_generated(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = checked(fopen(path, "w"));

	fprintf(map, "%lx %zx generated\n", (long)current, sizeof(generated));
	fclose(map);
}

static void jit(const char *kind)
{
	const int is_file = kind[0] == '/', offset = 16 * PAGE;
	const int fd = is_file ? open(kind, O_RDWR | O_CREAT, 0600) : memfd_create("code", 0);
	const int sharing = strcmp(kind, "private") == 0 ? MAP_PRIVATE : MAP_SHARED;

	if (ftruncate(fd, 1 << 20) != 0)
		abort();
	memcpy(checked(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, fd, offset)), generated,
	       sizeof(generated));
	current = (function *)checked(mmap(NULL, PAGE, CODE, sharing, fd, offset));
	if (sharing == MAP_SHARED)
		close(fd);
	name_generated();
}

static void map_function(char *argument)
{
	const int fd = open(strsep(&argument, ","), O_RDONLY);
	const long offset = strtol(argument, NULL, 0);
	char *page = checked(mmap(NULL, PAGE, CODE, MAP_PRIVATE, fd, offset / PAGE * PAGE));

	current = (function *)(page + offset % PAGE);
}

static void move(const char *step)
{
	void *page = page_of(leaf);

	if (strcmp(step, "blank") == 0) {
		checked(mmap(page, PAGE, ANYTHING, FRESH | MAP_FIXED, -1, 0));
	} else if (strcmp(step, "fill") == 0) {
		memcpy(page, saved, PAGE);
	} else if (strcmp(step, "protect") == 0) {
		mprotect(page, PAGE, CODE);
	} else if (strcmp(step, "remap") == 0) {
		void *copy = memcpy(checked(mmap(NULL, PAGE, ANYTHING, FRESH, -1, 0)), saved, PAGE);

		checked(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page));
	} else {
		const int fd = memfd_create("text", 0);

		if (strcmp(step, "file") != 0 || write(fd, saved, PAGE) != PAGE)
			abort();
		checked(mmap(page, PAGE, CODE, MAP_PRIVATE | MAP_FIXED, fd, 0));
		close(fd);
	}
	__builtin___clear_cache(page, (char *)page + PAGE);
}

int main(int argc, char **argv)
{
	char path[32];

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	memcpy(saved, page_of(leaf), PAGE);
	for (int i = 1; i < argc; i++) {
		char *argument = argv[i];
		const char *step = strsep(&argument, "=");

		if (strcmp(step, "wait") == 0) {
			if (write(1, "ok\n", 3) != 3 || read(0, path, 1) != 1)
				return 0;
		} else if (strcmp(step, "spin") == 0) {
			spin();
		} else if (strcmp(step, "unload") == 0 && library) {
			dlclose(library);
			checked(mmap(page_of(current), PAGE, ANYTHING, FRESH | MAP_FIXED_NOREPLACE,
				     -1, 0));
			memcpy((void *)current, generated, sizeof(generated));
			name_generated();
		} else if (!argument) {
			move(step);
		} else if (strcmp(step, "dlopen") == 0) {
			load(argument);
		} else if (strcmp(step, "reload") == 0) {
			munmap(page_of(current), PAGE);
			load(argument);
		} else if (strcmp(step, "dlopen-memfd") == 0) {
			snprintf(path, sizeof(path), "/proc/self/fd/%d", in_memory(argument));
			load(path);
		} else if (strcmp(step, "exec-memfd") == 0) {
			fexecve(in_memory(argument), argv + i, environ);
		} else if (strcmp(step, "jit") == 0) {
			jit(argument);
		} else {
			map_function(argument);
		}
	}
	return 0;
}

/* A program that embeds Python: linked in, or else from the library that $LIBPYTHON names. */
#include <dlfcn.h>
#include <stdlib.h>

int Py_BytesMain(int argc, char **argv);

__attribute__((noinline)) static int host_runs_python(int argc, char **argv)
{
#ifdef LINKED
	return Py_BytesMain(argc, argv) != 0;
#else
	void *library = dlopen(getenv("LIBPYTHON"), RTLD_NOW | RTLD_GLOBAL);
	__typeof__(Py_BytesMain) *run = library ? dlsym(library, "Py_BytesMain") : NULL;

	return !run || run(argc, argv) != 0;
#endif
}

int main(int argc, char **argv)
{
	return host_runs_python(argc, argv) ? EXIT_FAILURE : EXIT_SUCCESS;
}

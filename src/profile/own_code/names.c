/* What a function's name says about whose it is, for code that has no source path. */
#include <ctype.h>

#include "profile/own_code/origin.h"

#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static const struct tacho_origin own = { .kind = TACHO_ORIGIN_OWN },
				 dependency = { .kind = TACHO_ORIGIN_DEPENDENCY },
				 runtime = { .kind = TACHO_ORIGIN_RUNTIME };

static const char go_packages[] =
	"archive bufio bytes cmp compress container context crypto database debug embed encoding "
	"errors expvar flag fmt go hash html image index internal io iter log maps math mime net os "
	"path plugin reflect regexp runtime slices sort strconv strings sync syscall testing text "
	"time type unicode unique vendor weak ";

static const char java_runtimes[] =
	"java. javax. jdk. sun. com.sun. kotlin. kotlinx. scala. clojure. groovy. org.w3c. org.xml. "
	"org.graalvm. ";

static const char java_dependencies[] =
	"akka. ch.qos. com.amazonaws. com.esotericsoftware. com.fasterxml. com.google. com.intellij. "
	"com.lmax. com.mongodb. com.mysql. com.squareup. com.zaxxer. io.grpc. io.ktor. io.lettuce. "
	"io.micrometer. io.micronaut. io.netty. io.opentelemetry. io.quarkus. io.reactivex. "
	"io.undertow. io.vertx. it.unimi. jakarta. junit. net.bytebuddy. okhttp3. okio. oracle. "
	"org.antlr. org.apache. org.aspectj. org.bouncycastle. org.codehaus. org.eclipse. "
	"org.glassfish. org.gradle. org.h2. org.hibernate. org.jboss. org.jetbrains. org.jooq. "
	"org.json. org.junit. org.mockito. org.objectweb. org.openjdk. org.postgresql. org.slf4j. "
	"org.springframework. org.sqlite. org.testng. org.xerial. org.yaml. reactor. "
	"redis.clients. software.amazon. ";

/* Their projects have nothing to do with each other. */
static const char java_umbrellas[] = "com.github. com.google. io.github. org.apache. org.eclipse. ";

/* C++ programs have namespaces called core too. */
static const char rust_modules[] =
	"alloc any array borrow boxed cell char clone cmp collections convert default ffi fmt "
	"future hash hint intrinsics iter mem net num ops option panic panicking pin ptr raw_vec rc "
	"result slice str string sync task time unicode vec f32 f64 ";

static const char runtime_scopes[] = "std v8 node compiler_builtins panic_unwind gimli addr2line ";

static const char dependency_scopes[] =
	"absl boost Eigen fmt folly google grpc nlohmann pybind11 spdlog tbb crossbeam_channel "
	"crossbeam_deque crossbeam_epoch crossbeam_utils futures_util hashbrown itertools memchr "
	"parking_lot rand rand_core rayon rayon_core regex regex_automata serde serde_json tokio ";

static const char c_library[] =
	"_fini _init _start aligned_alloc bsearch calloc cfree clock_gettime clock_nanosleep clone "
	"clone3 close cos epoll_wait exit exp fclose fflush fgets fopen fprintf fputs fread free "
	"fsync fwrite ioctl log malloc malloc_consolidate memchr memcmp memcpy memmove memset mmap "
	"msort_with_tmp munmap nanosleep open poll posix_memalign pow pread printf puts pwrite qsort "
	"qsort_r rand random random_r read realloc recv select send sin snprintf sprintf sqrt "
	"start_thread strchr strcmp strcpy strdup strlen strncmp strncpy strstr strtod strtol "
	"syscall sysmalloc tcache_get tcache_put unlink_chunk vfprintf vsnprintf write "
	"aeshashbody cmpbody indexbytebody memeqbody gogo Interpreter call_stub ";

static const char *const runtime_starts[] = {
	"[",
	"0x",
	"_int_",
	"_dl_",
	"pthread_",
	"operator new",
	"operator delete",
	"Py_",
	"PyEval_",
	"PyObject_",
	"PyRun_",
	"pymain_",
	"Builtin",
	"BytecodeHandler:",
	"Stub",
	"RegExp:",
	"itable stub",
	"vtable stub",
	"JVM_",
	"_cgo_",
};

static const char *const runtime_parts[] = { "@plt",	 "_[k]",     " node:",	   "(node:",
					     "<frozen ", "[System.", "[Microsoft." };

bool tacho_is_among(const char *list, const char *word, size_t length)
{
	for (const char *end; (end = strchr(list, ' ')); list = end + 1)
		if ((size_t)(end - list) == length && memcmp(list, word, length) == 0)
			return true;
	return false;
}

bool tacho_name_enters_kernel(const char *name)
{
	static const char *const starts[] = { "entry_SYS",     "asm_exc_",
					      "asm_sysvec_",   "asm_common_interrupt",
					      "ret_from_fork", "el0t_64_",
					      "do_syscall_64" };

	for (size_t i = 0; i < TACHO_COUNT(starts); i++)
		if (tacho_starts_with(name, starts[i]))
			return true;
	return false;
}

bool tacho_is_go_standard(const char *name)
{
	const size_t length = strcspn(name, "./:");
	const char *rest = name + length + (name[length] != '\0');

	/* GCC's copies of a C function are such as "sort.part.0". */
	return name[length] && *rest != ':' && tacho_is_among(go_packages, name, length) &&
	       !tacho_is_among("part isra constprop cold lto_priv llvm ", rest, strcspn(rest, "."));
}

struct tacho_origin tacho_origin_of_java(const char *name)
{
	char start[128];
	size_t ends[3] = { 0 }, count = 0;

	/* Other profilers write slashes. */
	for (size_t i = 0; name[i] && i < sizeof(start) && count < TACHO_COUNT(ends); i++) {
		start[i] = (char)(name[i] == '/' ? '.' : name[i]);
		if (start[i] == '.')
			ends[count++] = i + 1;
	}
	for (size_t i = 0; i < count; i++) {
		if (tacho_is_among(java_runtimes, start, ends[i]))
			return runtime;
		if (tacho_is_among(java_dependencies, start, ends[i]))
			return (struct tacho_origin){
				TACHO_ORIGIN_DEPENDENCY,
				ends[i +
				     (count > 2 && tacho_is_among(java_umbrellas, start, ends[i]))],
				0
			};
	}
	if (count < 3 || !islower((unsigned char)start[ends[0]]) ||
	    (ends[0] != strlen("uk.") &&
	     !tacho_is_among("com. org. net. edu. dev. ", start, ends[0])))
		return own;
	return (struct tacho_origin){ TACHO_ORIGIN_OWN,
				      ends[1 + tacho_is_among(java_umbrellas, start, ends[1])], 0 };
}

/* Of the namespace or crate that `name` starts with. */
static struct tacho_origin origin_of_scope(const char *name, const struct tacho_strings *crates)
{
	const size_t length = strspn(name, IDENTIFIER);

	if (!tacho_starts_with(name + length, "::"))
		return own;

	const char *module = name + length + strlen("::");
	if (tacho_is_among(runtime_scopes, name, length) || tacho_starts_with(name, "__") ||
	    (tacho_is_among("core alloc ", name, length) &&
	     tacho_is_among(rust_modules, module, strspn(module, IDENTIFIER))))
		return runtime;
	return tacho_is_among(dependency_scopes, name, length) ||
			       (crates && tacho_strings_find(crates, name, length) != TACHO_NO_ID)
		       ? dependency
		       : own;
}

/* Rust's "<Type as Trait>::method" is in the crate of one of the two. */
static struct tacho_origin origin_of_impl(const char *name, const struct tacho_strings *crates)
{
	struct tacho_origin found = runtime;
	unsigned depth = 0;

	name += strspn(name, "<") - 1;
	for (const char *at = name; *at && (depth || at == name); at++) {
		const size_t length = strspn(at, IDENTIFIER);

		if (length && depth == 1 && at[-1] != ':' && tacho_starts_with(at + length, "::")) {
			const struct tacho_origin origin = origin_of_scope(at, crates);

			found = origin.kind < found.kind ? origin : found;
		}
		depth += *at == '<';
		depth -= *at == '>' && at[-1] != '-';
		at += length ? length - 1 : 0;
	}
	return found;
}

/* A C++ template, or a Java method in a perf map, starts with the type that it returns. */
static const char *skip_return_type(const char *name)
{
	const char *start = name;
	unsigned depth = 0;

	for (const char *at = name; *at && (depth || *at != '('); at++) {
		if (tacho_starts_with(at, "operator"))
			break;
		depth += *at == '<' || *at == '{' || *at == '[';
		depth -= depth && (*at == '>' || *at == '}' || *at == ']');
		if (!depth && *at == ' ' && (isalpha((unsigned char)at[1]) || at[1] == '_'))
			start = at + 1;
	}
	return start;
}

/* Names that start with two underscores, or one and a capital, are kept for the implementation. */
static bool is_of_c_library(const char *name)
{
	const size_t length = strspn(name, IDENTIFIER);

	if (name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1])))
		return !tacho_starts_with(name, "_Z") && !tacho_starts_with(name, "_R") &&
		       !tacho_starts_with(name + length - 2, "__");
	return name[length] != ':' && (name[length] != '.' || strpbrk(name, "0123456789")) &&
	       tacho_is_among(c_library, name, length);
}

/* A script's function often comes with its file: "f (lib/a.py:3)", "JS:*f /lib/a.js:3:1". */
static const char *find_script(const char *name)
{
	static const char *const ends[] = { ".py:", ".py)", ".js:", ".mjs:", ".cjs:", ".rb:" };
	const char *at = tacho_ends_with(name, ".py") ? strrchr(name, '.') : NULL;

	for (size_t i = 0; !at && i < TACHO_COUNT(ends); i++)
		at = strstr(name, ends[i]);
	while (at && at > name && !strchr(" (:", at[-1]))
		at--;
	return at;
}

struct tacho_origin tacho_origin_of_name(const char *name, const struct tacho_strings *crates)
{
	const char *script = find_script(name);

	for (size_t i = 0; i < TACHO_COUNT(runtime_parts); i++)
		if (strstr(name, runtime_parts[i]))
			return runtime;
	if (script)
		return (struct tacho_origin){ .kind = tacho_origin_of_source(script).kind };
	for (size_t i = 0; i < TACHO_COUNT(runtime_starts); i++)
		if (tacho_starts_with(name, runtime_starts[i]))
			return runtime;
	if (name[0] == '<' && strstr(name, ">::"))
		return origin_of_impl(name, crates);
	/* Code without a symbol goes by its image. */
	if (strstr(name, ".so") && strstr(name, "+0x"))
		return runtime;
	name = skip_return_type(name);
	name += name[0] == 'L' && strstr(name, ";::"); /* a Java class's descriptor */

	/* After the last slash Go has a package, and Java a class. */
	const struct tacho_origin java = tacho_origin_of_java(name);
	const char *slash = memrchr(name, '/', strcspn(name, "$[("));
	if (java.kind || (java.package_length && !(slash && islower((unsigned char)slash[1]))))
		return (struct tacho_origin){ .kind = java.kind };
	return is_of_c_library(name) || tacho_is_go_standard(name) ? runtime
								   : origin_of_scope(name, crates);
}

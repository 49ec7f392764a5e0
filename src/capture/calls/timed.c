#include "capture/calls/timed.h"

#include <elf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>

#include "base/file.h"
#include "binary/code.h"
#include "binary/elf/find_function.h"
#include "catalog/catalog.h"
#include "format/call.h"
#include "kernel/access.h"
#include "kernel/proc.h"

/* The registers' bits in sample_regs_user. x86-64 has its return address on the stack. */
#if defined(__aarch64__)
enum {
	MACHINE = EM_AARCH64,
	GOROUTINE = 28,
	LINK = 30,
	SP = 31,
	PUSHED = 0
};
#elif defined(__x86_64__)
enum {
	MACHINE = EM_X86_64,
	GOROUTINE = 22,
	LINK = 7,
	SP = 7,
	PUSHED = 8
};
#else
enum {
	MACHINE = EM_NONE,
	GOROUTINE = 0,
	LINK = 0,
	SP = 0,
	PUSHED = 0
};
#endif
#define REGISTERS (UINT64_C(1) << GOROUTINE | UINT64_C(1) << LINK | UINT64_C(1) << SP)
#define GIVE_PATH "give the program or library: --calls PATH:FUNCTION"

void tacho_timed_functions_fini(struct tacho_timed_functions *functions)
{
	tacho_vec_each(function, &functions->list) {
		tacho_placement_fini(&function->placement);
		tacho_autoclose(&function->fd);
	}
	tacho_vec_fini(&functions->list);
	tacho_arena_fini(&functions->arena);
}

/* A C++ name has colons too: in pairs, and in tags such as [abi:cxx11]. */
static const char *function_of(const char *spec)
{
	const char *colon = spec + strcspn(spec, ":[");

	return *colon == ':' && colon[1] != ':' ? colon + 1 : spec;
}

/* As execvp finds it. */
static struct tacho_error *open_command(const char *command, int *out_fd)
{
	const char *set = getenv("PATH"), *directories = set ? set : "/bin:/usr/bin";
	char path[PATH_MAX];
	struct stat status;

	if (strchr(command, '/'))
		return tacho_file_open(command, out_fd, &status);
	do {
		const int length = (int)strcspn(directories, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, directories, length ? "/" : "",
			 command);
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return tacho_file_open(path, out_fd, &status);
		directories += length;
	} while (*directories++);
	return tacho_error_new(TACHO_ERR_NOT_FOUND, "check its name, or give its path",
			       "there is no command %s", command);
}

static bool is_same_file(int fd, const struct stat *other)
{
	struct stat status;

	return fstat(fd, &status) == 0 && status.st_dev == other->st_dev &&
	       status.st_ino == other->st_ino;
}

static struct tacho_error *open_program(const struct tacho_timed_opts *opts, int *out_fd)
{
	const struct tacho_target *target = opts->target;
	struct stat first;

	if (target->kind == TACHO_TARGET_COMMAND && opts->command)
		return open_command(opts->command, out_fd);
	if (!target->ids.count)
		return tacho_error_new(TACHO_ERR_INVALID, GIVE_PATH,
				       "the target is not one program");
	tacho_vec_each(id, &target->ids) {
		TACHO_AUTOCLOSE int fd = tacho_proc_open_exe(*id);

		if (fd >= 0 && *out_fd >= 0 && !is_same_file(fd, &first))
			return tacho_error_new(TACHO_ERR_INVALID, GIVE_PATH,
					       "the processes run different programs");
		if (fd >= 0 && *out_fd < 0 && fstat(fd, &first) == 0) {
			*out_fd = fd;
			fd = -1;
		}
	}
	return *out_fd >= 0 ? NULL
			    : tacho_error_new(TACHO_ERR_NOT_FOUND, GIVE_PATH,
					      "the program of process %d cannot be read",
					      target->ids.items[0]);
}

static struct tacho_error *place(struct tacho_timed_function *function, bool path_given)
{
	TACHO_SCOPED(tacho_images) images = tacho_images_new(&(struct tacho_images_opts){ 0 });
	char path[PATH_MAX] = "the file";
	struct stat status;
	uint64_t offset;

	/* Its name leads to its debug file, unless it was replaced or is in a container. */
	const bool by_name = tacho_file_path(function->fd, path) && stat(path, &status) == 0 &&
			     is_same_file(function->fd, &status);
	const struct tacho_image_spec spec = { .path = by_name ? path : function->fd_path };
	const struct tacho_image *image = images ? tacho_images_get(images, &spec) : NULL;
	if (!image)
		return tacho_error_no_memory();

	struct tacho_error *err = tacho_image_find_function(image, path, function->name, &offset);
	if (err && !path_given && tacho_error_code(err) == TACHO_ERR_NOT_FOUND)
		return tacho_error_advise(err, "%s; for a library's function, write PATH:FUNCTION",
					  tacho_error_remedy(err));
	if (err)
		return !path_given && tacho_error_code(err) == TACHO_ERR_FORMAT
			       ? tacho_error_advise(err, GIVE_PATH)
			       : err;
	if (tacho_image_machine(image, offset) != MACHINE)
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED, "to count its calls, use -e uprobe:PATH:FUNCTION",
			"only this machine's own x86-64 or AArch64 code can be timed");
	return tacho_placement_init(&function->placement, image, offset);
}

static struct tacho_error *add_function(struct tacho_timed_functions *functions,
					const struct tacho_timed_opts *opts, const char *spec)
{
	struct tacho_arena *arena = &functions->arena;
	const char *name = function_of(spec);
	const char *path = tacho_arena_strndup(arena, spec, name - spec - (name != spec));
	struct stat status;

	if (!*name)
		return tacho_error_new(TACHO_ERR_INVALID, "write --calls [PATH:]FUNCTION",
				       "it names no function");
	if (!path || !tacho_vec_push(&functions->list,
				     (struct tacho_timed_function){ .name = name, .fd = -1 }))
		return tacho_error_no_memory();

	struct tacho_timed_function *function = tacho_vec_last(&functions->list);
	TACHO_TRY(*path ? tacho_file_open(path, &function->fd, &status)
			: open_program(opts, &function->fd));
	for (size_t i = 0; i + 1 < functions->list.count; i++) {
		if (strcmp(functions->list.items[i].name, name) != 0)
			continue;
		if (fstat(functions->list.items[i].fd, &status) == 0 &&
		    is_same_file(function->fd, &status))
			return tacho_error_new(TACHO_ERR_INVALID, "give each function once",
					       "it is given twice");
		name = spec;
	}
	function->fd_path = tacho_arena_printf(arena, TACHO_FD_PATH, function->fd);
	function->event_name = tacho_arena_printf(arena, TACHO_CALL_EVENT_PREFIX "%s", name);
	return function->fd_path && function->event_name ? place(function, *path)
							 : tacho_error_no_memory();
}

struct tacho_error *tacho_timed_functions_init(struct tacho_timed_functions *functions,
					       const struct tacho_timed_opts *opts)
{
	struct tacho_pmu *pmu;

	*functions = (struct tacho_timed_functions){ 0 };
	if (!opts->count)
		return NULL;
	if (!tacho_access_capable(CAP_SYS_ADMIN))
		return tacho_error_new(
			TACHO_ERR_DENIED,
			"run as root; or use --wall alone, for the function's time over all its calls",
			"--calls uses probes, which need privilege whatever "
			"kernel.perf_event_paranoid is");
	TACHO_TRY(tacho_catalog_pmu(opts->catalog, "uprobe", &pmu));
	if (!pmu)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "use a kernel that was built with CONFIG_UPROBE_EVENTS",
				       "--calls needs uprobe events, which this kernel lacks");
	functions->pmu_type = pmu->type;
	for (size_t i = 0; i < opts->count; i++) {
		struct tacho_error *err = add_function(functions, opts, opts->specs[i]);

		if (err)
			return tacho_error_within(err, "cannot time '%s'", opts->specs[i]);
	}
	return NULL;
}

struct perf_event_attr tacho_timed_probe_attr(const struct tacho_timed_functions *functions,
					      const struct tacho_timed_function *function,
					      const struct tacho_placed_probe *probe)
{
	const uint32_t stack_bytes = probe->roles & TACHO_PROBE_ENTRY ? PUSHED : 0;

	return (struct perf_event_attr){
		.type = functions->pmu_type,
		.config1 = (uintptr_t)function->fd_path,
		.config2 = probe->offset,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_REGS_USER | (stack_bytes ? PERF_SAMPLE_STACK_USER : 0),
		.sample_regs_user = REGISTERS,
		.sample_stack_user = stack_bytes,
	};
}

static uint64_t register_at(const struct tacho_registers *regs, unsigned bit)
{
	return regs->values[__builtin_popcountll(regs->mask & ((UINT64_C(1) << bit) - 1))];
}

bool tacho_probe_hit_of(const struct tacho_sample *sample, struct tacho_probe_hit *out)
{
	const struct tacho_registers *regs = &sample->user_regs;
	struct tacho_cursor stack = { .pos = sample->user_stack.data,
				      .left = sample->user_stack.size };

	if (regs->abi != PERF_SAMPLE_REGS_ABI_64 || regs->mask != REGISTERS)
		return false;
	out->record = sample->record;
	out->ip = sample->ip;
	out->sp = register_at(regs, SP);
	out->callee_sp = out->sp - PUSHED;
	out->goroutine = register_at(regs, GOROUTINE);
	out->return_address = PUSHED != 0 ? tacho_cursor_u64(&stack) : register_at(regs, LINK);
	return true;
}

#include "profile/truncation.h"

#include <ctype.h>

#include "binary/code.h"
#include "binary/dwarf/lines.h"
#include "binary/elf/gopclntab.h"
#include "stack/rules.h"

/* Frame pointers fail in the leaves of most libraries; past this share the callers are lost too. */
#define MIN_UNRELIABLE_SHARE 0.2
/* The maximum is 65528, less what other fields take of a record. */
#define FULL_COPY_BYTES (60 * 1024)
/* More frames than the kernel walks unless it is asked to. */
#define UNWOUND_DEPTH 1000

struct code_point {
	const struct tacho_image *image;
	uint64_t offset;
};

/* As much of a stack as shows why it ended. */
struct ending {
	struct ending_key {
		const struct tacho_stream *stream;
		const struct tacho_recorded_event *recorded;
		struct code_point
			last; /* the outermost user frame; of an unreliable stack, the leaf */
		struct code_point other; /* the leaf after a bad frame; else the last's callee */
		uint32_t event;
		uint8_t end, user_depth; /* up to 2 */
		bool in_kernel, blocked, very_deep;
		uint8_t unused[7];
	} key;
	uint64_t weight;
};

enum cause {
	SHORT_COPY,
	FULL_COPY,
	NOT_COPIED,
	SIGNAL_STACK,
	KERNEL_LIMIT,
	RECORD_LIMIT,
	NO_TABLE,
	ASSEMBLY,
	OTHER_CPU,
	GO_RUNTIME,
	JAVA_CODE,
	JIT_CODE,
	STACK_SWITCH,
	PRECISE,
	BAD_RULE,
	FILE_MISSING,
	FILE_UNREAD,
	UNMAPPED,
	BLOCKED,
	BLOCKED_UNREAD,
	/* Those of unreliable stacks come last. */
	NO_FRAME_POINTER,
	JAVA_FRAME_POINTER,
	JIT_FRAME_POINTER,
	CAUSES
};

#define USE_FRAME_POINTERS "build with -fno-omit-frame-pointer and record with -g"
#define KEEP_FRAME_POINTERS "build with -fno-omit-frame-pointer, and record without --keep-stacks"
#define KEEP_JAVA_FRAME_POINTERS "run java with -XX:+PreserveFramePointer"

static const struct {
	const char *tag, *reason, *remedy;
} explanations[CAUSES] = {
	[SHORT_COPY] = { "short copy", "they are deeper than the stack memory that was copied",
			 "copy more: record with --call-graph dwarf,65528" },
	[FULL_COPY] = { "full copy",
			"they go on past the 64 KiB that the kernel copies, past a page that is not in "
			"memory, or on another stack",
			"record as root and without a size, so that BPF copies more; or " KEEP_FRAME_POINTERS
			", for as many frames as kernel.perf_event_max_stack" },
	[NOT_COPIED] = { "page fault",
			 "the kernel cannot copy a stack while it handles a page fault on that stack",
			 KEEP_FRAME_POINTERS },
	[SIGNAL_STACK] = { "signal stack",
			   "a signal handler ran on an alternate stack, and only that one was copied",
			   "record as root and without a size, so that BPF copies both" },
	[KERNEL_LIMIT] = { "frame limit", "they reach the kernel's limit on frames",
			   "record with --call-graph dwarf, or with --call-graph fp,N after raising "
			   "kernel.perf_event_max_stack to N" },
	[RECORD_LIMIT] = { "record size", "they have more frames than fit in a sample", NULL },
	[NO_TABLE] = { "no unwind table",
		       "that code has no unwind table, and its instructions do not show its caller",
		       "build it with -fasynchronous-unwind-tables (assembly needs .cfi directives), "
		       "or install its debug symbols, and record again" },
	[ASSEMBLY] = { "assembly", "that assembly code has no unwind table, or a wrong one",
		       "describe its frames with .cfi directives" },
	[OTHER_CPU] = { "other CPU", "only x86 and AArch64 code can be unwound",
			USE_FRAME_POINTERS },
	[GO_RUNTIME] = { "Go", "the Go runtime switches stacks there",
			 "record without --keep-stacks; for cgo, also record as root, or add "
			 "-fno-omit-frame-pointer to CGO_CFLAGS" },
	[JAVA_CODE] = { "Java", "Java's JIT code has no frame pointers", KEEP_JAVA_FRAME_POINTERS },
	[JIT_CODE] = { "JIT", "that JIT code has neither an unwind table nor a frame pointer",
		       NULL },
	[STACK_SWITCH] = { "stack switch",
			   "an exception, longjmp or context switch was replacing the stack",
			   NULL },
	[PRECISE] = { "precise",
		      "a precise sample's address does not belong to its copy of the stack",
		      "record the event without :p or :P" },
	[BAD_RULE] = { "bad frame", "its unwind rule does not lead to a caller",
		       USE_FRAME_POINTERS },
	[FILE_MISSING] = { "missing file", "its file is missing, or is not the one that ran",
			   "give the files with --symfs, or run 'tacho archive' where it was recorded" },
	[FILE_UNREAD] = { "unread file", "its file could not be read while recording",
			  "record again as a user who can read it, and leave it in place meanwhile" },
	[UNMAPPED] = { "no mapping", "the recording has no mapping for the sampled address", NULL },
	[BLOCKED] = { "blocked",
		      "the stack was read while the thread was blocked, and its memory does not prove who the caller is",
		      "as root, start the program under tacho, or record until the thread has woken once" },
	[BLOCKED_UNREAD] = { "unread stack",
			     "the thread was blocked before recording began, and this user may not read its memory",
			     "record as root, or start the program under tacho" },
	[NO_FRAME_POINTER] = { "no frame pointers", "that code seems to have no frame pointers",
			       "record with --call-graph dwarf, or build with -fno-omit-frame-pointer" },
	[JAVA_FRAME_POINTER] = { "Java", "Java's JIT code has no frame pointers",
				 KEEP_JAVA_FRAME_POINTERS },
	[JIT_FRAME_POINTER] = { "JIT", "that JIT code seems to have no frame pointers", NULL },
};

void tacho_truncations_fini(struct tacho_truncations *truncations)
{
	tacho_vec_fini(&truncations->events);
	tacho_table_fini(&truncations->endings);
}

static struct code_point point_of(const struct tacho_location *location)
{
	return (struct code_point){ location->image,
				    location->image ? tacho_location_code(location) : 0 };
}

static void add_ending(struct tacho_truncations *truncations, const struct ending_key *key,
		       uint64_t weight)
{
	if (!truncations->endings.key_words)
		truncations->endings = TACHO_TABLE(struct ending_key, struct ending);

	struct ending *ending = tacho_table_get(&truncations->endings, key);
	if (ending)
		ending->weight += weight;
}

void tacho_truncations_add(struct tacho_truncations *truncations,
			   const struct tacho_bad_stack *stack, uint64_t weight)
{
	size_t first = 0;

	while (first < stack->depth && tacho_is_kernel_mode(stack->frames[first].cpumode))
		first++;

	const struct tacho_location *user = stack->frames + first;
	const size_t depth = stack->depth - first;
	struct ending_key key = {
		.stream = stack->stream,
		.recorded = stack->recorded,
		.event = stack->event,
		.end = (uint8_t)stack->end,
		.user_depth = (uint8_t)TACHO_MIN(depth, 2),
		.in_kernel = first,
		.blocked = stack->from_memory,
		.very_deep = stack->depth > UNWOUND_DEPTH,
	};

	if (depth)
		key.last = point_of(stack->end == TACHO_STACK_UNCHECKED ? user : &user[depth - 1]);
	if (depth > 1 && stack->end == TACHO_STACK_BAD_FRAME)
		key.other = point_of(user);
	if (depth > 1 && stack->end == TACHO_STACK_COPY_ENDED)
		key.other = point_of(&user[depth - 2]);
	add_ending(truncations, &key, weight);
}

void tacho_truncations_merge(struct tacho_truncations *truncations,
			     const struct tacho_truncations *more)
{
	for (uint32_t i = 0; i < more->events.count; i++)
		if (more->events.items[i].name)
			tacho_truncations_count(truncations, i, more->events.items[i].name,
						more->events.items[i].weight);
	for (uint32_t i = 0; i < more->endings.count; i++) {
		const struct ending *ending = tacho_table_at(&more->endings, i);

		add_ending(truncations, &ending->key, ending->weight);
	}
}

/* Finding the cause. */

static bool is_kind(struct code_point point, enum tacho_image_kind kind)
{
	return point.image && point.image->spec.kind == kind;
}

static bool symbol_has(struct code_point point, const char *const *parts)
{
	const struct tacho_symbol *symbol = is_kind(point, TACHO_IMAGE_ELF)
						    ? tacho_image_symbol(point.image, point.offset)
						    : NULL;

	for (; symbol && *parts; parts++)
		if (strstr(symbol->linker_name, *parts))
			return true;
	return false;
}

/* What follows `text` in the recorder's command line; empty if that does not have it. */
static struct tacho_bytes after_argument(const struct tacho_stream *stream, const char *text)
{
	const struct tacho_bytes line = stream->recording.features[TACHO_FEATURE_CMDLINE];
	const char *found = line.size ? memmem(line.data, line.size, text, strlen(text)) : NULL;

	if (!found)
		return (struct tacho_bytes){ 0 };
	found += strlen(text);
	return (struct tacho_bytes){ found, line.size - (size_t)(found - (const char *)line.data) };
}

/* Version 0.1 stored the size only in the command line. */
static bool has_short_copies(const struct ending_key *key)
{
	const struct tacho_bytes given = after_argument(key->stream, "dwarf,");
	const unsigned char *digits = given.data;
	uint64_t bytes = key->recorded->attr.sample_stack_user;

	for (size_t i = 0;
	     !key->recorded->attr.sample_stack_user && i < given.size && isdigit(digits[i]); i++)
		bytes = bytes * 10 + (uint64_t)(digits[i] - '0');
	return bytes && bytes < FULL_COPY_BYTES;
}

static bool is_signal_frame(struct code_point point)
{
	const struct tacho_arch *cpu =
		point.image ? tacho_arch_of_machine(tacho_image_machine(point.image, point.offset))
			    : NULL;

	return cpu && tacho_sigreturn_at(cpu, point.image, point.offset);
}

static bool is_go_switch(struct code_point point)
{
	struct tacho_go_frame go;

	return is_kind(point, TACHO_IMAGE_ELF) && tacho_go_frame(point.image, point.offset, &go) &&
	       go.writes_sp;
}

static bool lacks_java_option(const struct tacho_stream *stream)
{
	if (after_argument(stream, "-XX:+PreserveFramePointer").data)
		return false;
	for (uint32_t i = 0; i < tacho_images_count(stream->images); i++)
		if (strcmp(tacho_images_at(stream->images, i)->name, "libjvm.so") == 0)
			return true;
	return false;
}

static bool is_assembly(struct code_point point)
{
	struct tacho_source_frames frames = { 0 };

	tacho_error_free(tacho_image_frames(point.image, point.offset, true, &frames));

	const char *file = frames.count && frames.items->file ? frames.items->file : "";
	tacho_vec_fini(&frames);
	return tacho_ends_with(file, ".s") || tacho_ends_with(file, ".S") ||
	       tacho_ends_with(file, ".asm");
}

static bool switches_stacks(struct code_point point)
{
	static const char *const names[] = { "_Unwind_",	   "unw_resume",    "longjmp",
					     "swapcontext",	   "setcontext",    "_fcontext",
					     "coroutine_transfer", "coro_transfer", NULL };

	return symbol_has(point, names) ||
	       (point.image && (tacho_starts_with(point.image->name, "libgcc_s") ||
				tacho_starts_with(point.image->name, "libunwind")));
}

static enum cause cause_in_code(const struct ending_key *key)
{
	const struct code_point last = key->last;
	struct tacho_go_frame go;

	if (!last.image)
		return key->user_depth ? UNMAPPED : OTHER_CPU;
	if (!is_kind(last, TACHO_IMAGE_ELF) && !is_kind(last, TACHO_IMAGE_VDSO))
		return lacks_java_option(key->stream) ? JAVA_CODE : JIT_CODE;

	const uint16_t machine = tacho_image_machine(last.image, last.offset);
	if (machine && !tacho_arch_of_machine(machine))
		return OTHER_CPU;
	if (tacho_go_frame(last.image, last.offset, &go))
		return GO_RUNTIME;
	if (switches_stacks(last) || switches_stacks(key->other))
		return STACK_SWITCH;
	if (key->end == TACHO_STACK_BAD_FRAME && key->recorded->attr.precise_ip)
		return PRECISE;
	if (is_assembly(last))
		return ASSEMBLY;
	return key->end == TACHO_STACK_NO_RULE ? NO_TABLE : BAD_RULE;
}

static enum cause cause_of(const struct ending_key *key)
{
	const struct perf_event_attr *attr = &key->recorded->attr;

	if (key->blocked &&
	    (key->end == TACHO_STACK_BAD_FRAME || key->end == TACHO_STACK_COPY_ENDED))
		return key->user_depth ? BLOCKED : BLOCKED_UNREAD;
	switch (key->end) {
	case TACHO_STACK_UNCHECKED:
		if (!is_kind(key->last, TACHO_IMAGE_JIT))
			return NO_FRAME_POINTER;
		return lacks_java_option(key->stream) ? JAVA_FRAME_POINTER : JIT_FRAME_POINTER;
	case TACHO_STACK_COPY_ENDED:
		if (is_signal_frame(key->other))
			return SIGNAL_STACK;
		if (is_go_switch(key->last))
			return GO_RUNTIME;
		if (has_short_copies(key))
			return SHORT_COPY;
		return key->in_kernel && key->user_depth == 1 ? NOT_COPIED : FULL_COPY;
	case TACHO_STACK_TOO_DEEP:
		return key->very_deep && !attr->sample_max_stack ? RECORD_LIMIT : KERNEL_LIMIT;
	case TACHO_STACK_NO_IMAGE:
		if (!key->last.image)
			return UNMAPPED;
		return attr->sample_type & PERF_SAMPLE_STACK_USER ? FILE_MISSING : FILE_UNREAD;
	default:
		return cause_in_code(key);
	}
}

/* Adding up, and explaining. */

/* The endings of one cause in one event, in one function. */
struct culprit {
	struct culprit_key {
		uint32_t cause, event;
		const struct tacho_image *image;
		const struct tacho_symbol *symbol;
	} key;
	uint64_t weight;
};

static void find_culprits(const struct tacho_truncations *truncations, struct tacho_table *out)
{
	for (uint32_t i = 0; i < truncations->endings.count; i++) {
		const struct ending *ending = tacho_table_at(&truncations->endings, i);
		const struct code_point last = ending->key.last;
		const struct culprit_key key = {
			cause_of(&ending->key), ending->key.event, last.image,
			last.image ? tacho_image_symbol(last.image, last.offset) : NULL
		};
		struct culprit *culprit = tacho_table_get(out, &key);
		if (culprit)
			culprit->weight += ending->weight;
	}
}

static int by_cause_and_weight(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;
	int order = TACHO_CMP(a->key.cause, b->key.cause);

	order = order ? order : TACHO_CMP(a->key.event, b->key.event);
	order = order ? order : TACHO_CMP(b->weight, a->weight);
	order = order ? order
		      : strcmp(a->key.image ? a->key.image->name : "",
			       b->key.image ? b->key.image->name : "");
	return order ? order
		     : TACHO_CMP(a->key.symbol ? a->key.symbol->start : 0,
				 b->key.symbol ? b->key.symbol->start : 0);
}

struct truncation_advice {
	const struct culprit *worst;
	double share;
	bool has_others;
};

static void warn(const struct tacho_truncations *truncations,
		 const struct truncation_advice *verdict, struct tacho_diagnostics *diagnostics)
{
	const struct culprit_key *key = &verdict->worst->key;
	const bool unreliable = key->cause >= NO_FRAME_POINTER;
	TACHO_LOCAL(tacho_text) text = { 0 }, subject = { 0 };
	size_t sampled_events = 0;

	if (verdict->share < (unreliable ? MIN_UNRELIABLE_SHARE : TACHO_MIN_WARNING_SHARE))
		return;
	tacho_vec_each(event, &truncations->events)
		sampled_events += event->weight != 0;
	if (sampled_events > 1)
		tacho_text_printf(&text, "%s ", truncations->events.items[key->event].name);
	tacho_text_add(&text,
		       unreliable ? "stacks are unreliable" : "stacks are truncated ([cut short])");
	if (key->image)
		tacho_text_add(&text, verdict->has_others ? ", most often in " : " in ");
	if (key->image && key->symbol)
		tacho_text_printf(&text, "%s (%s)", tacho_symbol_name(key->image, key->symbol),
				  key->image->name);
	else if (key->image)
		tacho_text_add(&text, key->image->name);
	tacho_text_printf(&subject, "%s: %s", key->image ? key->image->name : "[unknown]",
			  explanations[key->cause].tag);
	tacho_warn_share(diagnostics,
			 unreliable ? TACHO_WARN_UNRELIABLE_STACKS : TACHO_WARN_TRUNCATED_STACKS,
			 tacho_text_string(&subject), verdict->share,
			 explanations[key->cause].remedy, "%.1f%% of %s: %s", 100 * verdict->share,
			 tacho_text_string(&text), explanations[key->cause].reason);
}

void tacho_truncations_warn(const struct tacho_truncations *truncations,
			    struct tacho_diagnostics *diagnostics)
{
	TACHO_LOCAL(tacho_table) table = TACHO_TABLE(struct culprit_key, struct culprit);
	struct truncation_advice verdicts[CAUSES] = { 0 };

	find_culprits(truncations, &table);
	if (!table.count)
		return;

	struct culprit *culprits = tacho_table_at(&table, 0);
	qsort(culprits, table.count, sizeof(*culprits), by_cause_and_weight);
	for (uint32_t first = 0, end = 0; first < table.count; first = end) {
		const struct culprit_key *key = &culprits[first].key;
		const uint64_t total = key->event < truncations->events.count
					       ? truncations->events.items[key->event].weight
					       : 0;
		uint64_t weight = 0;

		for (; end < table.count && culprits[end].key.cause == key->cause &&
		       culprits[end].key.event == key->event;
		     end++)
			weight += culprits[end].weight;
		if (total && (double)weight / (double)total > verdicts[key->cause].share)
			verdicts[key->cause] = (struct truncation_advice){
				&culprits[first], (double)weight / (double)total, end > first + 1
			};
	}
	for (size_t cause = 0; cause < CAUSES; cause++)
		if (verdicts[cause].worst)
			warn(truncations, &verdicts[cause], diagnostics);
}

/* Threads and mappings over time: each sample gets the names of its moment, however it is taken. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "support/synthetic.h"

#define USER PERF_RECORD_MISC_USER
#define KERNEL PERF_RECORD_MISC_KERNEL
#define NAMES_BYTES 60

/* Each sample carries, as its raw data, the names that it must get: "THREAD IMAGE+OFFSET". */
static void expect(struct synthetic *made, uint16_t misc, uint64_t ip, const char *names)
{
	synthetic_sample(made, misc, ip, PIECES(U32(NAMES_BYTES), PADDED(names, NAMES_BYTES)));
}

struct verdict {
	uint64_t samples;
	char mistake[3 * NAMES_BYTES];
};

static struct tacho_error *judge(void *state, const struct tacho_sample *sample,
				 const struct tacho_recorded_event *event,
				 const struct tacho_machine *machine)
{
	const struct tacho_frame *frame = tacho_sample_frame(sample);
	struct verdict *verdict = state;
	char names[NAMES_BYTES], guest[32] = "";

	(void)event;
	if (tacho_machine_is_guest(machine))
		snprintf(guest, sizeof(guest), " in guest %d", tacho_machine_pid(machine));
	snprintf(names, sizeof(names), "%s %s+%" PRIx64 "%.20s", tacho_sample_thread(sample)->name,
		 frame->image ? frame->image : "?", frame->offset, guest);
	if (strcmp(names, sample->raw.data) != 0 && !verdict->mistake[0])
		snprintf(verdict->mistake, sizeof(verdict->mistake),
			 "at %" PRIu64 ": '%s', not '%s'", sample->record->time_ns, names,
			 (const char *)sample->raw.data);
	verdict->samples++;
	return NULL;
}

static struct tacho_error *new_worker(void *state, void **out)
{
	(void)state;
	*out = calloc(1, sizeof(struct verdict));
	return *out ? NULL : tacho_error_no_memory();
}

static struct tacho_error *merge_worker(void *state, void *worker)
{
	struct verdict *all = state, *part = worker;

	all->samples += part->samples;
	if (part->mistake[0])
		memcpy(all->mistake, part->mistake, sizeof(all->mistake));
	free(worker);
	return NULL;
}

/* In file order, in time order and on workers; in one batch, and in a batch for each round. */
static void check(struct synthetic *made)
{
	for (unsigned way = 0; way < 6; way++) {
		const struct tacho_tool tool = { .size = sizeof(tool),
						 .ordered_events = way % 3 == 1,
						 .sample = judge,
						 .worker_new = way % 3 == 2 ? new_worker : NULL,
						 .worker_merge =
							 way % 3 == 2 ? merge_worker : NULL };
		TACHO_SCOPED(tacho_stream) stream = synthetic_open(made);
		struct verdict verdict = { 0 };

		if (way >= 3)
			stream->batch_bytes = 1;
		assert_ok(tacho_stream_run(stream, &tool, &verdict));
		if (verdict.mistake[0])
			fail_msg("way %u, %s", way, verdict.mistake);
		assert_true(verdict.samples > 0);
		assert_int_equal(verdict.samples,
				 tacho_source_totals(stream->source)->records[PERF_RECORD_SAMPLE]);
	}
}

static void map(struct synthetic *made, uint64_t start, uint64_t length, const char *path)
{
	synthetic_mmap(made, USER, start, length, 0, path);
}

static void fork_from(struct synthetic *made, int32_t parent_pid, int32_t parent_tid)
{
	synthetic_task(made, PERF_RECORD_FORK, 0, parent_pid, parent_tid);
}

static void exit_now(struct synthetic *made)
{
	synthetic_task(made, PERF_RECORD_EXIT, 0, 1, 1);
}

/* Process 10 is "shell", and has /none/sh at 0x1000. */
static void start(struct synthetic *made, bool trailers)
{
	synthetic_event(made, USUAL_FIELDS | PERF_SAMPLE_RAW)->sample_id_all = trailers;
	synthetic_comm(at(made, 1, 10, 10), "shell", true);
	map(at(made, 2, 10, 10), 0x1000, 0x1000, "/none/sh");
}

#define SCENARIO(name)                                                                             \
	static void play_##name(struct synthetic *m);                                              \
	TEST(name)                                                                                 \
	{                                                                                          \
		TACHO_LOCAL(synthetic) made = { 0 };                                               \
                                                                                                   \
		start(&made, true);                                                                \
		play_##name(&made);                                                                \
		check(&made);                                                                      \
	}                                                                                          \
	static void play_##name(struct synthetic *m)

SCENARIO(a_mapping_may_arrive_a_round_late)
{
	synthetic_round(m);
	expect(at(m, 5, 10, 10), USER, 0x5010, "shell ?+5010");
	expect(at(m, 20, 10, 10), USER, 0x5010, "late lib+10");
	synthetic_round(m);
	map(at(m, 10, 10, 10), 0x5000, 0x1000, "/none/lib");
	synthetic_comm(at(m, 11, 10, 10), "late", false);
	synthetic_round(m);
	expect(at(m, 30, 10, 10), USER, 0x5010, "late lib+10");
}

SCENARIO(without_rounds_a_mapping_may_arrive_last)
{
	for (uint64_t time = 100; time < 10000; time++)
		expect(at(m, time, 10, 10), USER, 0x1010,
		       time < 5000 ? "shell sh+10" : "shell lib+10");
	map(at(m, 4999, 10, 10), 0x1000, 0x1000, "/none/lib");
}

SCENARIO(a_fork_copies_the_maps_and_a_thread_shares_them)
{
	fork_from(at(m, 10, 20, 20), 10, 10);
	fork_from(at(m, 11, 10, 11), 10, 10);
	synthetic_task(at(m, 12, 30, 30), PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC, 10, 10);
	map(at(m, 13, 10, 11), 0x5000, 0x1000, "/none/parent");
	map(at(m, 14, 20, 20), 0x6000, 0x1000, "/none/child");
	synthetic_comm(at(m, 15, 10, 11), "worker", false);
	expect(at(m, 20, 20, 20), USER, 0x1010, "shell sh+10");
	expect(at(m, 21, 20, 20), USER, 0x5010, "shell ?+5010");
	expect(at(m, 22, 10, 10), USER, 0x5010, "shell parent+10");
	expect(at(m, 23, 10, 11), USER, 0x6010, "worker ?+6010");
	expect(at(m, 24, 30, 30), USER, 0x1010, "shell ?+1010");
	expect(at(m, 25, 10, 12), USER, 0x1010, ":12 sh+10");
	expect(at(m, 26, 0, 0), USER, 0x1010, "swapper ?+1010");
}

SCENARIO(an_exec_renames_from_its_moment_on)
{
	fork_from(at(m, 10, 20, 20), 10, 10);
	synthetic_comm(at(m, 20, 20, 20), "ls", true);
	map(at(m, 21, 20, 20), 0x1000, 0x1000, "/none/ls");
	expect(at(m, 15, 20, 20), USER, 0x1010, "shell sh+10");
	expect(at(m, 25, 20, 20), USER, 0x1010, "ls ls+10");
	expect(at(m, 26, 10, 10), USER, 0x1010, "shell sh+10");
}

SCENARIO(a_new_mapping_cuts_those_that_it_overlaps)
{
	synthetic_mmap(at(m, 10, 10, 10), USER, 0x10000, 0x3000, 0x500, "/none/wide");
	map(at(m, 20, 10, 10), 0x11000, 0x1000, "/none/middle");
	map(at(m, 30, 10, 10), 0x1800, 0x10000, "/none/over");
	expect(at(m, 15, 10, 10), USER, 0x11010, "shell wide+1510");
	expect(at(m, 25, 10, 10), USER, 0x10fff, "shell wide+14ff");
	expect(m, USER, 0x11000, "shell middle+0");
	expect(m, USER, 0x12000, "shell wide+2500");
	expect(m, USER, 0x13000, "shell ?+13000");
	expect(at(m, 35, 10, 10), USER, 0x17ff, "shell sh+7ff");
	expect(m, USER, 0x10010, "shell over+e810");
	expect(m, USER, 0x11800, "shell middle+800");
}

SCENARIO(a_reused_pid_starts_afresh)
{
	fork_from(at(m, 10, 20, 20), 10, 10);
	synthetic_comm(at(m, 11, 20, 20), "old", true);
	map(at(m, 12, 20, 20), 0x5000, 0x1000, "/none/old");
	exit_now(at(m, 20, 20, 20));
	fork_from(at(m, 30, 20, 20), 10, 10);
	fork_from(at(m, 40, 10, 20), 10, 10);
	map(at(m, 41, 10, 10), 0x5000, 0x1000, "/none/lib");
	expect(at(m, 21, 20, 20), USER, 0x5010, "old old+10");
	expect(at(m, 31, 20, 20), USER, 0x5010, "shell ?+5010");
	expect(at(m, 42, 10, 20), USER, 0x5010, "shell lib+10");
}

/* As when the fork was lost, or happened where no event was watching. */
SCENARIO(a_thread_id_in_another_process_is_another_thread)
{
	synthetic_comm(at(m, 10, 20, 20), "other", true);
	map(at(m, 11, 20, 20), 0x1000, 0x1000, "/none/other");
	fork_from(at(m, 12, 10, 11), 10, 10);
	exit_now(at(m, 13, 10, 11));
	expect(at(m, 20, 20, 11), USER, 0x1010, ":11 other+10");
}

static void pass_a_minute(struct synthetic *made, int32_t pid, int32_t tid, const char *names)
{
	for (uint64_t second = 1; second <= 60; second++) {
		expect(at(made, second * TACHO_NS_PER_S, pid, tid), USER, 0x1010, names);
		synthetic_round(made);
	}
}

SCENARIO(threads_outlive_their_leader)
{
	fork_from(at(m, 10, 10, 11), 10, 10);
	exit_now(at(m, 20, 10, 10));
	pass_a_minute(m, 10, 11, "shell sh+10");
	fork_from(at(m, 61 * TACHO_NS_PER_S, 10, 12), 10, 11);
	map(m, 0x5000, 0x1000, "/none/lib");
	expect(at(m, 62 * TACHO_NS_PER_S, 10, 11), USER, 0x5010, "shell lib+10");
	expect(at(m, 63 * TACHO_NS_PER_S, 10, 12), USER, 0x1010, "shell sh+10");
}

SCENARIO(an_old_exit_does_not_end_the_new_owner_of_its_id)
{
	fork_from(at(m, 10, 20, 20), 10, 10);
	exit_now(at(m, 20, 20, 20));
	fork_from(at(m, 30, 20, 20), 10, 10);
	pass_a_minute(m, 20, 20, "shell sh+10");
}

SCENARIO(the_mode_chooses_between_kernel_and_process)
{
	synthetic_mmap(at(m, 0, -1, 0), KERNEL, 0xf000, 0x100, 0, "/lib/modules/none/a-b.ko.xz");
	synthetic_mmap(m, KERNEL, 0x1000, UINT64_MAX, 0x1000, "[kernel.kallsyms]_text");
	synthetic_record(at(m, 20, -1, 0), PERF_RECORD_KSYMBOL, 0,
			 PIECES(U64(0xe000), U32(64), U16(1), U16(0), STRING("bpf_prog_1")));
	expect(at(m, 10, 10, 10), USER, 0x1010, "shell sh+10");
	expect(m, KERNEL, 0x1010, "shell [kernel.kallsyms]+1010");
	expect(m, KERNEL, 0xf010, "shell [a_b]+10");
	expect(m, KERNEL, 0xe010, "shell [kernel.kallsyms]+e010");
	expect(m, PERF_RECORD_MISC_HYPERVISOR, 0x1010, "shell ?+1010");
	expect(at(m, 30, 10, 10), KERNEL, 0xe010, "shell bpf_prog_1+10");
}

SCENARIO(special_mappings_get_their_names)
{
	synthetic_mmap(at(m, 3, 10, 10), USER, 0x5000, 0x1000, 0x5000, "[vdso]");
	synthetic_mmap(m, USER, 0x6000, 0x1000, 0x6000, "//anon");
	expect(at(m, 10, 10, 10), USER, 0x5010, "shell [vdso]+10");
	expect(m, USER, 0x6010, "shell [JIT] tid 10+6010");
}

SCENARIO(guests_have_machines_of_their_own)
{
	const uint16_t kernel = PERF_RECORD_MISC_GUEST_KERNEL;

	synthetic_mmap(at(m, 0, -1, 0), KERNEL, 0x1000, 0x1000, 0x1000, "[kernel.kallsyms]_text");
	synthetic_mmap(at(m, 0, 10, 0), kernel, 0x1000, 0x1000, 0x1000,
		       "[guest.kernel.kallsyms.10]_text");
	synthetic_mmap(at(m, 0, 0, 0), kernel, 0x2000, 0x1000, 0x2000,
		       "[guest.kernel.kallsyms]_text");
	expect(at(m, 10, 10, 10), kernel, 0x1010, "shell [guest.kernel.kallsyms]+1010 in guest 10");
	expect(m, kernel, 0x2010, "shell ?+2010 in guest 10");
	expect(m, PERF_RECORD_MISC_GUEST_USER, 0x1010, "shell ?+1010 in guest 10");
	expect(m, KERNEL, 0x1010, "shell [kernel.kallsyms]+1010");
	expect(at(m, 11, 20, 20), kernel, 0x2010, ":20 [guest.kernel.kallsyms]+2010 in guest 0");
}

TEST(without_times_the_file_is_the_clock)
{
	TACHO_LOCAL(synthetic) made = { 0 };

	start(&made, false);
	expect(at(&made, 50, 10, 10), USER, 0x1010, "shell sh+10");
	synthetic_round(&made);
	map(&made, 0x1000, 0x1000, "/none/lib");
	synthetic_round(&made);
	expect(at(&made, 40, 10, 10), USER, 0x1010, "shell lib+10");
	synthetic_round(&made);
	check(&made);
}

/* A model of a few processes on a few CPUs, whose buffers a recorder empties in turn. */

#define CPUS 3
#define PROCESSES 5
#define PAGES 8

struct process {
	char name[16];
	struct page {
		unsigned image; /* 0: none */
		uint64_t offset;
	} pages[PAGES];
};

static void take_random_step(struct synthetic *made, struct process *processes, uint64_t *seed)
{
	const int32_t pid = 1 + (int32_t)(next_random(seed) % PROCESSES),
		      parent = 1 + pid % PROCESSES;
	const uint64_t action = next_random(seed) % 10, first = next_random(seed) % PAGES;
	const uint64_t count = 1 + next_random(seed) % (PAGES - first);
	const unsigned fresh = 1 + next_random(seed) % 50;
	struct process *process = &processes[pid];
	const struct page *page = &process->pages[first];
	char text[NAMES_BYTES];

	at(made, made->time_ns + 1 + next_random(seed) % (200 * TACHO_NS_PER_MS), pid, pid);
	if (action == 0) {
		snprintf(process->name, sizeof(process->name), "n%u", fresh);
		synthetic_comm(made, process->name, false);
	} else if (action == 1) {
		*process = processes[parent];
		exit_now(made);
		fork_from(made, parent, parent);
	} else if (action < 4) {
		for (uint64_t i = 0; i < count; i++)
			process->pages[first + i] = (struct page){ fresh, i << 12 };
		snprintf(text, sizeof(text), "/none/%u", fresh);
		map(made, first << 12, count << 12, text);
	} else {
		if (page->image)
			snprintf(text, sizeof(text), "%s %u+%" PRIx64, process->name, page->image,
				 page->offset);
		else
			snprintf(text, sizeof(text), "%s ?+%" PRIx64, process->name, first << 12);
		expect(made, USER, first << 12, text);
	}
}

static void move_records(struct tacho_text *from, struct tacho_text *to)
{
	tacho_text_append(to, from->bytes, from->length);
	tacho_text_fini(from);
}

TEST(random_histories_match_a_model)
{
	for (uint64_t trial = 1; trial <= 30; trial++) {
		TACHO_LOCAL(synthetic) made = { .form = trial % 2 ? FILE_FORM : PIPE_FORM };
		struct process processes[1 + PROCESSES] = { 0 };
		struct tacho_text buffers[CPUS] = { 0 }, file = { 0 };
		uint64_t seed = trial;

		synthetic_event(&made, USUAL_FIELDS | PERF_SAMPLE_RAW);
		for (int32_t pid = 1; pid <= PROCESSES; pid++)
			synthetic_comm(at(&made, 0, pid, pid),
				       strncpy(processes[pid].name, "first", 8), false);
		move_records(&made.records, &file);
		for (unsigned turn = 0; turn < 40 * CPUS; turn++) {
			for (uint64_t left = turn < 39 * CPUS ? next_random(&seed) % 8 : 0; left;
			     left--) {
				take_random_step(&made, processes, &seed);
				move_records(&made.records, &buffers[next_random(&seed) % CPUS]);
			}
			move_records(&buffers[turn % CPUS], &file);
			if (turn % CPUS == CPUS - 1)
				synthetic_round(&made);
			move_records(&made.records, &file);
		}
		made.records = file;
		check(&made);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mapping_may_arrive_a_round_late),
		cmocka_unit_test(without_rounds_a_mapping_may_arrive_last),
		cmocka_unit_test(a_fork_copies_the_maps_and_a_thread_shares_them),
		cmocka_unit_test(an_exec_renames_from_its_moment_on),
		cmocka_unit_test(a_new_mapping_cuts_those_that_it_overlaps),
		cmocka_unit_test(a_reused_pid_starts_afresh),
		cmocka_unit_test(a_thread_id_in_another_process_is_another_thread),
		cmocka_unit_test(threads_outlive_their_leader),
		cmocka_unit_test(an_old_exit_does_not_end_the_new_owner_of_its_id),
		cmocka_unit_test(the_mode_chooses_between_kernel_and_process),
		cmocka_unit_test(special_mappings_get_their_names),
		cmocka_unit_test(guests_have_machines_of_their_own),
		cmocka_unit_test(without_times_the_file_is_the_clock),
		cmocka_unit_test(random_histories_match_a_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

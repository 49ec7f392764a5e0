/* Reading perf.data: its forms, byte orders, fields and features, and files that are not whole. */
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "support/synthetic.h"

#define EVERY_FIELD ((PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1 - PERF_SAMPLE_WEIGHT)
#define DATA_SIZE_OFFSET 48
#define FEATURE_BITS_OFFSET 72

/* Each byte order of each form. */
#define VARIANTS 4
#define VARIANT(index)                                                                             \
	{                                                                                          \
		.swapped = (index)&1, .form = (index)&2 ? PIPE_FORM : FILE_FORM                    \
	}

struct visit {
	void (*check)(const struct tacho_sample *sample);
	uint64_t count;
	bool out_of_turn; /* samples are made with addresses 0, 1, 2... */
};

static struct tacho_error *on_sample(void *state, const struct tacho_sample *sample,
				     const struct tacho_recorded_event *event,
				     const struct tacho_machine *machine)
{
	struct visit *visit = state;

	(void)event;
	(void)machine;
	visit->out_of_turn |= sample->ip != visit->count++;
	if (visit->check)
		visit->check(sample);
	return NULL;
}

static struct visit visit_all(struct tacho_stream *stream,
			      void (*check)(const struct tacho_sample *))
{
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .ordered_events = true,
					 .sample = on_sample };
	struct visit visit = { .check = check };

	assert_ok(tacho_stream_run(stream, &tool, &visit));
	return visit;
}

static void expect_samples(struct tacho_stream *stream, uint64_t count, const char *warning)
{
	const struct visit visit = visit_all(stream, NULL);

	assert_int_equal(visit.count, count);
	assert_false(visit.out_of_turn);
	if (warning ? !has_warning(stream, warning) : tacho_stream_warning(stream, 0) != NULL)
		fail_msg("wanted the warning '%s', and the first is '%s'", warning ? warning : "",
			 tacho_stream_warning(stream, 0)
				 ? tacho_error_cause(tacho_stream_warning(stream, 0))
				 : "");
	tacho_stream_close(stream);
}

static void add_samples(struct synthetic *made, uint64_t first, uint64_t end, uint64_t step)
{
	for (uint64_t i = first; i < end; i += step)
		synthetic_sample(at(made, i + 1, 1, 1), PERF_RECORD_MISC_USER, i, NULL);
}

static struct tacho_stream *open_text(const struct tacho_text *bytes, size_t size, bool piped)
{
	struct tacho_stream *stream;

	assert_ok(open_bytes(bytes->bytes, size, piped, &stream));
	return stream;
}

static void add_full_sample(struct synthetic *made)
{
	struct perf_event_attr *attr = synthetic_event(made, EVERY_FIELD);
	const bool big_endian = made->swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	/* Mispredicted, in a transaction, 0x1234 cycles, a call. */
	const uint64_t flags = big_endian ? UINT64_C(0xa12344) << 40 : 0x412345;

	attr->read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | TACHO_BRANCH_COUNTERS;
	attr->sample_regs_user = 0x101;
	attr->sample_regs_intr = 0x4;
	made->cpu = 5;
	synthetic_sample(at(made, 1234, 10, 11), PERF_RECORD_MISC_USER, 0xabc,
			 PIECES(U64(20), U64(21), U64(22), U64(23),	     /* the counter */
				U64(2), U64(PERF_CONTEXT_USER), U64(0xc0de), /* callchain */
				U32(4), BYTES("raw!"), U64(1), U64(31), U64(0xf0), U64(0x70),
				U64(flags), U64(32),				/* branches */
				U64(PERF_SAMPLE_REGS_ABI_64), U64(40), U64(41), /* user registers */
				U64(16), BYTES("a stack, in part"), U64(7),
				U64(UINT64_C(0x0003000200000001)), U64(50),
				U64(51), /* weights, source, transaction */
				U64(PERF_SAMPLE_REGS_ABI_32),
				U64(60), /* registers at the interrupt */
				U64(70), U64(71), U64(72), U64(73), U64(8), BYTES("aux data")));
}

static void check_full_sample(const struct tacho_sample *s)
{
	const struct tacho_record *record = s->record;

	require(record->id == ID_OF(0) && record->stream_id == 900 && record->time_ns == 1234);
	require(record->pid == 10 && record->tid == 11 && record->cpu == 5);
	require(s->ip == 0xabc && s->addr == 0xadd && s->period == 1000);
	require(s->read.count == 1 && s->read.values[0].value == 20 &&
		s->read.values[0].lost == 23);
	require(s->read.enabled_ns == 21 && s->read.running_ns == 22);
	require(s->callchain_depth == 2 && s->callchain[1] == 0xc0de);
	require(s->raw.size == 4 && memcmp(s->raw.data, "raw!", 4) == 0);
	require(s->branch_count == 1 && s->branch_hw_index == 31 && s->branch_counters[0] == 32);
	require(s->branches[0].from == 0xf0 && s->branches[0].to == 0x70);
	require(s->branches[0].mispred && !s->branches[0].predicted && s->branches[0].in_tx);
	require(s->branches[0].cycles == 0x1234 && s->branches[0].type == PERF_BR_CALL);
	require(s->user_regs.mask == 0x101 && s->user_regs.values[1] == 41);
	require(s->user_stack.size == 7 && memcmp(s->user_stack.data, "a stack", 7) == 0);
	require(s->weight == 1 && s->weight2 == 2 && s->weight3 == 3);
	require(s->data_src == 50 && s->transaction == 51);
	require(s->intr_regs.abi == PERF_SAMPLE_REGS_ABI_32 && s->intr_regs.values[0] == 60);
	require(s->phys_addr == 70 && s->cgroup == 71 && s->data_page_size == 72 &&
		s->code_page_size == 73);
	require(s->aux.size == 8 && memcmp(s->aux.data, "aux data", 8) == 0);
}

TEST(every_field_of_a_sample_is_read)
{
	for (unsigned i = 0; i < 2 * VARIANTS; i++) {
		TACHO_LOCAL(synthetic) made = VARIANT(i);

		/* Some records of perf's leave all that follows them unaligned. */
		if (i & VARIANTS)
			synthetic_record(&made, TACHO_RECORD_FINISHED_INIT, 0,
					 PIECES(BYTES("odd")));
		add_full_sample(&made);

		TACHO_SCOPED(tacho_stream) stream = synthetic_open(&made);
		assert_int_equal(visit_all(stream, check_full_sample).count, 1);
	}
}

static void check_sparse_sample(const struct tacho_sample *s)
{
	require(s->period == 77 && s->record->pid == -1 && s->record->cpu == -1 &&
		!s->record->time_ns);
	require(!s->user_regs.values && !s->user_stack.size);
	require(s->weight == (s->record->event->index ? 0 : UINT64_C(1) << 40) && !s->weight2);
}

TEST(fields_that_are_absent_are_zero)
{
	TACHO_LOCAL(synthetic) made = { 0 };

	synthetic_event(&made, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_REGS_USER |
				       PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT)
		->sample_regs_user = 0xff;
	synthetic_event(&made, PERF_SAMPLE_IDENTIFIER);
	/* A kernel thread's sample has neither the registers nor the size of its stack's filled
	 * part. */
	synthetic_sample(&made, 0, 0,
			 PIECES(U64(PERF_SAMPLE_REGS_ABI_NONE), U64(0), U64(UINT64_C(1) << 40)));
	made.event = 1;
	synthetic_sample(&made, 0, 0, NULL);

	TACHO_SCOPED(tacho_stream) stream = synthetic_open(&made);
	assert_int_equal(visit_all(stream, check_sparse_sample).count, 2);
}

TEST(a_sample_that_is_too_short_anywhere_is_skipped)
{
	TACHO_LOCAL(synthetic) whole = { 0 };

	add_full_sample(&whole);
	for (size_t size = 0; size < whole.records.length - 8; size++) {
		TACHO_LOCAL(synthetic) made = { .attrs[0] = whole.attrs[0], .event_count = 1 };

		synthetic_record(&made, PERF_RECORD_SAMPLE, 0,
				 PIECES({ size, .bytes = whole.records.bytes + 8 }));
		expect_samples(synthetic_open(&made), 0, "1 damaged records");
	}
}

TEST(attrs_of_any_size_are_read)
{
	static const uint32_t sizes[] = { 64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 400 };

	for (unsigned i = 0; i < VARIANTS * TACHO_COUNT(sizes); i++) {
		TACHO_LOCAL(synthetic) made = VARIANT(i);
		struct perf_event_attr *given = synthetic_event(&made, USUAL_FIELDS),
				       expected = { 0 };

		made.attr_size = sizes[i / VARIANTS];
		*given =
			(struct perf_event_attr){ .type = PERF_TYPE_RAW,
						  .size = made.attr_size == 64 ? 0 : made.attr_size,
						  .config = 0x0102030405060708,
						  .sample_period = 9,
						  .sample_type = USUAL_FIELDS,
						  .disabled = 1,
						  .exclude_hv = 1,
						  .precise_ip = 1 + i / VARIANTS % 3,
						  .sample_id_all = 1,
						  .build_id = 1,
						  .wakeup_events = 1,
						  .bp_type = 2,
						  .config1 = 3,
						  .config2 = 4,
						  .branch_sample_type = 5,
						  .sample_regs_user = 6,
						  .sample_stack_user = 7,
						  .clockid = 8,
						  .sample_regs_intr = 9,
						  .aux_watermark = 10,
						  .sample_max_stack = 11,
						  .aux_sample_size = 12,
						  .sig_data = 13 };
		memcpy(&expected, given, TACHO_MIN(made.attr_size, PERF_ATTR_SIZE_VER7));
		add_samples(&made, 0, 2, 1);

		struct tacho_stream *stream = synthetic_open(&made);
		assert_memory_equal(tacho_recorded_event_attr(tacho_stream_event(stream, 0)),
				    &expected, PERF_ATTR_SIZE_VER7);
		assert_null(tacho_stream_event(stream, 1));
		expect_samples(stream, 2, NULL);
	}
}

static void check_event_of_sample(const struct tacho_sample *sample)
{
	assert_int_equal(sample->record->event->index, sample->ip % 2);
	assert_int_equal(sample->record->time_ns, sample->ip + 1);
}

TEST(samples_find_their_events)
{
	static const uint64_t layouts[][2] = {
		{ USUAL_FIELDS | PERF_SAMPLE_ID, USUAL_FIELDS | PERF_SAMPLE_ID },
		{ USUAL_FIELDS | PERF_SAMPLE_ID | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU,
		  USUAL_FIELDS | PERF_SAMPLE_ID | PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU },
		{ USUAL_FIELDS | PERF_SAMPLE_IDENTIFIER,
		  PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CPU },
	};

	for (unsigned i = 0; i < VARIANTS * TACHO_COUNT(layouts); i++) {
		TACHO_LOCAL(synthetic) made = VARIANT(i);

		for (made.event = 0; made.event < 2; made.event++) {
			synthetic_event(&made, layouts[i / VARIANTS][made.event]);
			add_samples(&made, made.event, 6, 2);
		}
		made.attrs[made.event] = made.attrs[0]; /* its id is of no event */
		add_samples(&made, 6, 7, 1);

		TACHO_SCOPED(tacho_stream) stream = synthetic_open(&made);
		assert_int_equal(visit_all(stream, check_event_of_sample).count, 6);
		assert_true(has_warning(stream, "1 samples of unknown events"));
	}
}

TEST(both_kinds_of_compressed_record_are_read)
{
	static const size_t chunks[] = { 1, 37, 60000 };

	for (unsigned i = 0; i < 2 * VARIANTS * TACHO_COUNT(chunks); i++) {
		TACHO_LOCAL(synthetic) made = VARIANT(i);
		const size_t chunk = chunks[i / (2 * VARIANTS)];
		/* The most of them fill several of the reader's blocks. */
		const uint64_t count = chunk > 100 ? 60000 : 300;

		synthetic_event(&made, USUAL_FIELDS);
		add_samples(&made, 0, 3, 1);

		const size_t plain = made.records.length;
		add_samples(&made, 3, count - 1, 1);
		synthetic_compress(
			&made, plain,
			i & VARIANTS ? TACHO_RECORD_COMPRESSED2 : TACHO_RECORD_COMPRESSED, chunk);
		synthetic_round(&made);
		add_samples(&made, count - 1, count, 1);
		expect_samples(synthetic_open(&made), count, NULL);
	}
}

TEST(damaged_compression_keeps_what_came_before)
{
	TACHO_LOCAL(synthetic) made = { 0 };

	synthetic_event(&made, USUAL_FIELDS);
	add_samples(&made, 0, 3, 1);
	synthetic_record(&made, TACHO_RECORD_COMPRESSED, 0, PIECES(BYTES("not zstd at all!")));
	expect_samples(synthetic_open(&made), 3, "is damaged at byte");
}

TEST(either_form_comes_from_a_file_or_a_pipe)
{
	for (unsigned i = 0; i < 2 * VARIANTS; i++) {
		TACHO_LOCAL(synthetic) made = VARIANT(i);
		TACHO_LOCAL(tacho_text) bytes = { 0 };

		synthetic_event(&made, USUAL_FIELDS);
		add_samples(&made, 0, 10000, 1);
		synthetic_bytes(&made, &bytes);
		expect_samples(open_text(&bytes, bytes.length, i & VARIANTS), 10000, NULL);
	}
}

static void write_part(const char *directory, const char *name, struct tacho_text *bytes)
{
	TACHO_AUTOCLOSE int parent = open(directory, O_RDONLY | O_CLOEXEC);
	TACHO_AUTOCLOSE int fd = openat(parent, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_ok(tacho_text_flush(bytes, fd, name));
}

TEST(a_directory_is_one_recording)
{
	static const char *const names[] = { "data",   "data.0",  "data.1",
					     "data.2", "data.10", "data.old" };
	TACHO_LOCAL(synthetic) made = { 0 };
	TACHO_LOCAL(tacho_text) bytes = { 0 };
	char directory[] = "/tmp/tacho-test-XXXXXX", path[64];
	struct tacho_stream *stream, *part;

	require(mkdtemp(directory));
	synthetic_event(&made, USUAL_FIELDS);
	synthetic_put(&made, &made.features[TACHO_FEATURE_DIR_FORMAT], PIECES(U64(1)));
	synthetic_bytes(&made, &bytes);
	write_part(directory, names[0], &bytes);
	write_part(directory, names[1], &made.records);
	/* Each has its own zstd stream, and its rounds say nothing about the others. */
	for (uint64_t i = 0; i < 4; i++) {
		add_samples(&made, i, 300, 3);
		synthetic_round(&made);
		synthetic_round(&made);
		if (i)
			synthetic_compress(&made, 0, TACHO_RECORD_COMPRESSED, 100);
		write_part(directory, names[2 + i], &made.records);
	}
	assert_ok(tacho_stream_open(directory, NULL, &stream));
	snprintf(path, sizeof(path), "%s/data", directory);
	assert_fails(tacho_stream_open(path, NULL, &part), TACHO_ERR_FORMAT, "give the directory");
	for (size_t i = 0; i < TACHO_COUNT(names); i++) {
		snprintf(path, sizeof(path), "%s/%s", directory, names[i]);
		unlink(path);
	}
	assert_fails(tacho_stream_open(directory, NULL, &part), TACHO_ERR_NOT_FOUND, "--threads");
	rmdir(directory);
	expect_samples(stream, 300, NULL);
}

static void add_features(struct synthetic *made)
{
	struct tacho_text *features = made->features;

	synthetic_event(made, USUAL_FIELDS | PERF_SAMPLE_ID);
	synthetic_event(made, USUAL_FIELDS | PERF_SAMPLE_ID);
	synthetic_put(made, &features[TACHO_FEATURE_HOSTNAME], PIECES(SIZED("box")));
	synthetic_put(made, &features[TACHO_FEATURE_ARCH], PIECES(SIZED("s390x")));
	synthetic_put(made, &features[TACHO_FEATURE_BUILD_ID],
		      PIECES(U32(0), U16(PERF_RECORD_MISC_USER), U16(44), U32(-1), PADDED("id", 24),
			     STRING("/a")));
	synthetic_put(made, &features[TACHO_FEATURE_EVENT_DESC],
		      PIECES(U32(2), U32(8), U64(0), U32(1), SIZED("second"), U64(ID_OF(1)), U64(0),
			     U32(1), SIZED("first"), U64(ID_OF(0))));
	synthetic_put(made, &features[TACHO_FEATURE_GROUP_DESC],
		      PIECES(U32(1), SIZED("pair"), U32(0), U32(2)));
	synthetic_put(made, &features[40], PIECES(BYTES("from the future")));
	synthetic_put(made, &features[255], PIECES(BYTES("and from further")));
}

static void check_features(const struct tacho_recording *recording)
{
	assert_string_equal(recording->hostname, "box");
	assert_string_equal(recording->arch, "s390x");
	assert_string_equal(recording->build_ids.items[0].path, "/a");
	assert_string_equal(recording->events.items[0]->name, "first");
	assert_string_equal(recording->events.items[1]->name, "second");
	assert_string_equal(recording->events.items[0]->group_name, "pair");
	assert_int_equal(recording->events.items[1]->leader, 0);
}

TEST(features_are_read_around_unknown_ones)
{
	for (unsigned i = 0; i < VARIANTS; i++) {
		TACHO_LOCAL(synthetic) made = VARIANT(i);

		add_features(&made);
		add_samples(&made, 0, 1, 1);

		struct tacho_stream *stream = synthetic_open(&made);
		check_features(&stream->recording);
		expect_samples(stream, 1, NULL);
	}
}

TEST(a_32_bit_writer_of_the_other_order_is_recognised)
{
	TACHO_LOCAL(synthetic) made = { .swapped = true };
	TACHO_LOCAL(tacho_text) bytes = { 0 };

	add_features(&made);
	add_samples(&made, 0, 1, 1);
	synthetic_bytes(&made, &bytes);
	for (char *word = bytes.bytes + FEATURE_BITS_OFFSET;
	     word < bytes.bytes + FEATURE_BITS_OFFSET + 32; word += 8) {
		uint64_t bits;

		memcpy(&bits, word, sizeof(bits));
		memcpy(word, &(uint64_t){ bits << 32 | bits >> 32 }, sizeof(bits));
	}

	TACHO_SCOPED(tacho_stream) stream = open_text(&bytes, bytes.length, false);
	check_features(&stream->recording);
}

TEST(a_damaged_feature_costs_only_a_warning)
{
	TACHO_LOCAL(synthetic) made = { 0 };

	synthetic_event(&made, USUAL_FIELDS);
	synthetic_put(&made, &made.features[TACHO_FEATURE_GROUP_DESC],
		      PIECES(U32(1), SIZED("pair"), U32(0), U32(9)));
	add_samples(&made, 0, 2, 1);
	expect_samples(synthetic_open(&made), 2, "GROUP_DESC section is damaged");
}

TEST(a_file_cut_at_any_byte_gives_its_whole_records)
{
	for (unsigned i = 0; i < VARIANTS; i++) {
		TACHO_LOCAL(synthetic) made = VARIANT(i);
		TACHO_LOCAL(tacho_text) bytes = { 0 };
		struct tacho_stream *stream;

		synthetic_event(&made, USUAL_FIELDS);
		if (made.form == FILE_FORM)
			synthetic_put(&made, &made.features[TACHO_FEATURE_HOSTNAME],
				      PIECES(SIZED("box")));
		add_samples(&made, 0, 3, 1);

		const size_t start = synthetic_bytes(&made, &bytes), each = made.records.length / 3;
		for (size_t size = 0; size < start; size++)
			assert_fails(open_bytes(bytes.bytes, size, false, &stream),
				     TACHO_ERR_FORMAT, "made-up");
		for (size_t size = start; size < bytes.length; size++) {
			/* A pipe has no stated length, so one that ends between records looks
			 * whole. */
			const char *warning = made.form == FILE_FORM  ? "truncated"
					      : (size - start) % each ? "not a complete record"
								      : NULL;

			expect_samples(open_text(&bytes, size, size % 2),
				       TACHO_MIN((size - start) / each, 3), warning);
		}
	}
}

TEST(an_unfinished_file_gives_its_whole_records)
{
	TACHO_LOCAL(synthetic) made = { 0 };
	TACHO_LOCAL(tacho_text) bytes = { 0 };

	add_features(&made);
	add_samples(&made, 0, 5, 1);

	/* A killed perf leaves the feature bits set, no size, and half a record. */
	const size_t end = synthetic_bytes(&made, &bytes) + made.records.length;
	memset(bytes.bytes + DATA_SIZE_OFFSET, 0, sizeof(uint64_t));
	expect_samples(open_text(&bytes, end - 3, false), 4, "unfinished");
}

TEST(a_finished_file_may_have_no_records)
{
	TACHO_LOCAL(synthetic) made = { 0 };

	add_features(&made);

	struct tacho_stream *stream = synthetic_open(&made);
	assert_non_null(stream->recording.hostname);
	expect_samples(stream, 0, NULL);
}

TEST(a_record_without_a_size_ends_the_input)
{
	TACHO_LOCAL(synthetic) made = { 0 };

	synthetic_event(&made, USUAL_FIELDS);
	add_samples(&made, 0, 2, 1);
	tacho_text_repeat(&made.records, 0, 64);
	add_samples(&made, 2, 4, 1);
	expect_samples(synthetic_open(&made), 2, "damaged at byte 336");
}

TEST(other_files_are_refused)
{
	struct tacho_stream *stream;

	assert_fails(open_bytes("", 0, false, &stream), TACHO_ERR_FORMAT, "is empty");
	assert_fails(open_bytes("", 0, true, &stream), TACHO_ERR_FORMAT, "is empty");
	assert_fails(open_bytes("#!/bin/sh\necho hello\n", 21, false, &stream), TACHO_ERR_FORMAT,
		     "not a perf.data");
	assert_fails(open_bytes("PERFFILE........", 16, false, &stream), TACHO_ERR_UNSUPPORTED,
		     "first format");
	assert_fails(tacho_stream_open("/no/such/file", NULL, &stream), TACHO_ERR_NOT_FOUND,
		     "tacho record");
}

static void ask_for_names(const struct tacho_sample *sample)
{
	const struct tacho_stack *stack;

	assert_non_null(tacho_sample_thread(sample)->name);
	assert_ok(tacho_sample_stack(sample, TACHO_FRAMES_INLINE, &stack));
	assert_true(stack->depth > 0);
}

TEST(random_damage_is_survived)
{
	uint64_t seed = 1, samples = 0;

	for (unsigned round = 0; round < 4000; round++) {
		TACHO_LOCAL(synthetic) made = VARIANT(round);
		TACHO_LOCAL(tacho_text) bytes = { 0 };
		TACHO_SCOPED(tacho_stream) stream = NULL;

		add_full_sample(&made);
		add_features(&made);
		synthetic_comm(&made, "name", true);
		synthetic_mmap(&made, PERF_RECORD_MISC_USER, 0, 0x10000, 0, "/no/such/file");
		synthetic_round(&made);
		synthetic_task(at(&made, 2000, 12, 12), PERF_RECORD_FORK, 0, 10, 11);
		synthetic_record(&made, TACHO_RECORD_CPU_MAP, 0,
				 PIECES(U16(2), U16(0), U16(4), U16(7)));
		synthetic_bytes(&made, &bytes);
		for (unsigned left = 1 + round % 5; left; left--) {
			const uint64_t choice = next_random(&seed);

			bytes.bytes[choice % bytes.length] =
				(char)(choice >> 40 & 1 ? 0xff : choice >> 32);
		}

		TACHO_SCOPED(tacho_error) err =
			open_bytes(bytes.bytes, bytes.length, false, &stream);
		samples += err ? 0 : visit_all(stream, ask_for_names).count;
	}
	assert_true(samples > 2000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_field_of_a_sample_is_read),
		cmocka_unit_test(fields_that_are_absent_are_zero),
		cmocka_unit_test(a_sample_that_is_too_short_anywhere_is_skipped),
		cmocka_unit_test(attrs_of_any_size_are_read),
		cmocka_unit_test(samples_find_their_events),
		cmocka_unit_test(both_kinds_of_compressed_record_are_read),
		cmocka_unit_test(damaged_compression_keeps_what_came_before),
		cmocka_unit_test(either_form_comes_from_a_file_or_a_pipe),
		cmocka_unit_test(a_directory_is_one_recording),
		cmocka_unit_test(features_are_read_around_unknown_ones),
		cmocka_unit_test(a_32_bit_writer_of_the_other_order_is_recognised),
		cmocka_unit_test(a_damaged_feature_costs_only_a_warning),
		cmocka_unit_test(a_file_cut_at_any_byte_gives_its_whole_records),
		cmocka_unit_test(an_unfinished_file_gives_its_whole_records),
		cmocka_unit_test(a_finished_file_may_have_no_records),
		cmocka_unit_test(a_record_without_a_size_ends_the_input),
		cmocka_unit_test(other_files_are_refused),
		cmocka_unit_test(random_damage_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The gate's statistics, on simulated machines. */
#include "base/clock.h"
#include "count/comparison.h"
#include "support/check.h"

#define TRIALS 1000

struct simulated_machine {
	const char *name;
	double spread; /* of one run, as a share */
	double drift;  /* in each run */
	double stalls; /* the chance that a run is held up, by as much as three times its length */
	double episodes; /* the chance that a neighbour, who costs 30%, starts or stops */
	double first;	 /* what the first run costs, with its cold caches */
};

static const struct simulated_machine machines[] = {
	{ "quiet", 0.01, 0, 0, 0, 1 },	       { "noisy", 0.1, 0, 0, 0, 1 },
	{ "warming up", 0.02, 0.01, 0, 0, 5 }, { "stalling", 0.02, 0, 0.1, 0, 1 },
	{ "shared", 0.02, 0, 0, 0.15, 1 },     { "all of those", 0.06, 0.002, 0.05, 0.1, 3 },
};

static double uniform(uint64_t *seed)
{
	return ((double)(next_random(seed) % 1000000) + 0.5) / 1000000;
}

/* Box and Muller's transform. */
static double normal(uint64_t *seed)
{
	const double radius = sqrt(-2 * log(uniform(seed)));

	return radius * cos(2 * M_PI * uniform(seed));
}

struct gate_outcomes {
	int verdicts[TACHO_GATE_FAIL + 1];
	int real; /* changes that were called so */
	unsigned most_runs, all_runs;
};

/* Without a gate, it goes on as run --compare does. */
static bool goes_on(const struct tacho_comparison *comparison)
{
	return tacho_comparison_goes_on(comparison, 0) ||
	       (!comparison->gate.is_set && !tacho_comparison_is_precise(comparison) &&
		tacho_comparison_may_refine(comparison, 0));
}

static struct gate_outcomes simulate(const struct simulated_machine *machine, double factor,
				     bool has_gate)
{
	const struct tacho_quantity time = { "time", "ns", .step = 1, .gated = true };
	struct gate_outcomes outcomes = { 0 };
	uint64_t seed = 7;

	for (int trial = 0; trial < TRIALS; trial++) {
		TACHO_LOCAL(tacho_comparison) comparison = { .gate = { has_gate, 5 } };
		bool crowded = false;

		while (goes_on(&comparison)) {
			double ns = 1e9 * exp(machine->spread * normal(&seed));

			crowded ^= uniform(&seed) < machine->episodes;
			ns *= (1 + machine->drift * comparison.runs) * (crowded ? 1.3 : 1);
			ns *= comparison.runs ? 1 : machine->first;
			ns *= tacho_comparison_side(&comparison) ? factor : 1;
			if (uniform(&seed) < machine->stalls)
				ns += 3e9 * uniform(&seed);
			assert_ok(tacho_comparison_take(&comparison, time, ns));
			tacho_comparison_end_run(&comparison);
		}

		const struct tacho_change change =
			tacho_comparison_judge(&comparison, comparison.quantities.items);
		outcomes.verdicts[tacho_gate_judge(comparison.gate, change)]++;
		outcomes.real += tacho_change_is_real(change);
		outcomes.most_runs = TACHO_MAX(outcomes.most_runs, comparison.runs / 2);
		outcomes.all_runs += comparison.runs / 2;
	}
	return outcomes;
}

/* These rates leave 100 trials little chance of missing 95 and 1. */
TEST(a_gate_at_5_percent_fails_15_and_not_0)
{
	for (size_t i = 0; i < TACHO_COUNT(machines); i++) {
		const int caught = simulate(&machines[i], 1.15, true).verdicts[TACHO_GATE_FAIL];
		const int wronged = simulate(&machines[i], 1, true).verdicts[TACHO_GATE_FAIL];

		if (caught < 990 || wronged > 2)
			fail_msg("%s: %d caught, %d wronged", machines[i].name, caught, wronged);
	}
}

TEST(a_quiet_machine_needs_only_ten_runs)
{
	const struct gate_outcomes outcomes = simulate(&machines[0], 1, true);

	assert_int_equal(outcomes.verdicts[TACHO_GATE_PASS], TRIALS);
	assert_in_range(outcomes.all_runs, 10 * TRIALS, 11 * TRIALS);
}

TEST(a_change_at_the_limit_is_inconclusive)
{
	const struct gate_outcomes outcomes = simulate(&machines[1], 1.05, true);

	assert_in_range(outcomes.verdicts[TACHO_GATE_INCONCLUSIVE], 900, TRIALS);
	assert_int_equal(outcomes.most_runs, 100);
}

TEST(going_on_for_precision_finds_changes_and_invents_none)
{
	for (size_t i = 0; i < TACHO_COUNT(machines); i++) {
		const int found = simulate(&machines[i], 1.3, false).real;
		const int invented = simulate(&machines[i], 1, false).real;

		if (found < 980 || invented > 20)
			fail_msg("%s: %d found, %d invented", machines[i].name, found, invented);
	}
}

TEST(slow_commands_get_no_more_runs)
{
	TACHO_LOCAL(tacho_comparison) comparison = { .gate = { true, 5 } };
	uint64_t seed = 7;

	while (tacho_comparison_goes_on(&comparison, 60 * TACHO_NS_PER_S * comparison.runs)) {
		assert_ok(tacho_comparison_take(
			&comparison, (struct tacho_quantity){ .gated = true }, uniform(&seed)));
		tacho_comparison_end_run(&comparison);
	}
	assert_int_equal(comparison.runs, 20);
	assert_true(tacho_comparison_goes_on(&comparison, 0));
}

TEST(the_normal_distribution_agrees_with_the_tables)
{
	assert_true(fabs(tacho_normal_z(0.95) - 1.960) < 0.001);
	assert_true(fabs(tacho_normal_z(0.9999) - 3.891) < 0.001);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gate_at_5_percent_fails_15_and_not_0),
		cmocka_unit_test(a_quiet_machine_needs_only_ten_runs),
		cmocka_unit_test(a_change_at_the_limit_is_inconclusive),
		cmocka_unit_test(going_on_for_precision_finds_changes_and_invents_none),
		cmocka_unit_test(slow_commands_get_no_more_runs),
		cmocka_unit_test(the_normal_distribution_agrees_with_the_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

# shellcheck shell=dash
# cpus: 16
# A machine with many CPUs, some of which may be offline. The emulator drops most interrupts of
# counters when it has so many, so these tests sample the clock: a nanosecond is an instruction.

# ON_EACH runs a loop on each CPU in turn; that of CPU N has N + 1 million instructions.
# shellcheck disable=SC2016
ON_EACH='for n in $(seq 0 15); do taskset $(printf %x $((1 << n))) loop $((n + 1))000000; done'

# about SAMPLES EXPECTED: the clock also runs while the emulator serves the other CPUs.
about() {
	test "$1" -ge $(($2 * 95 / 100))
	test "$1" -le $(($2 * 3 / 2))
}

test_each_of_sixteen_cpus_is_counted() {
	tacho stat -x, -o counts -a -A -e instructions:u sh -c "$ON_EACH"
	test "$(grep -c '^CPU' counts)" = 16
	for cpu in 9 12 15; do
		near "$(awk -F, -v cpu=CPU$cpu '$1 == cpu { print $2 }' counts)" $((cpu + 1))000000 15
	done
	tacho stat -x, -o counts -a --per-socket -e instructions:u sh -c "$ON_EACH"
	near "$(awk -F, '$2 == 16 { print $3 }' counts)" 140000000 8
}

test_a_command_is_followed_over_sixteen_cpus() {
	paranoid 2
	as_user tacho record -g --sample-cpu -e cpu-clock:u -c 250000 sh -c "$ON_EACH" 2>messages
	has messages ' 0 lost'
	tacho script -f -G -F cpu,ip,sym | grep run_instructions >shown
	test "$(awk '{ print $1 }' shown | sort -u | wc -l)" = 16
	about "$(wc -l <shown)" 544
}

test_the_whole_system_has_gaps_in_its_cpus() {
	trap 'for cpu in 3 10; do echo 1 >/sys/devices/system/cpu/cpu$cpu/online; done' EXIT
	for cpu in 3 10; do echo 0 >/sys/devices/system/cpu/cpu$cpu/online; done
	tacho record -a --call-graph dwarf -e cpu-clock:u -c 1000000 taskset 8000 loop 20000000
	tacho script -F cpu,ip,sym >shown
	about "$(grep -c '^\[015\]' shown)" 20
	test "$(grep -c ' _start$' shown)" -ge 19
	tacho stat -x, -o counts -a -A -e cycles true
	test "$(grep -c '^CPU' counts)" = 14
	lacks counts '^CPU(3|10),'
}

test_bpf_serves_the_last_cpu() {
	need_linux 5.17
	tacho record --wall -F 99 taskset 8000 waits lock 2>messages
	lacks messages warning
	tacho export --wakers --no-inline >folded
	has folded ';\[futex table_lock\];\[woken by helper\];'
}

test_paranoid_3_is_named_among_many_cpus() {
	paranoid 3
	refused 'perf_event_paranoid is 3' as_user tacho run true
	test "$(grep -c 'paranoid is 3' refusal)" = 1
}

# shellcheck shell=dash
# tacho stat, counter sets and doctor: on hardware counters, on whole CPUs, and without privilege.
# The guest runs one instruction a cycle and a nanosecond, and has 7 counters.

TWELVE=instructions:u,instructions:u,instructions:u,instructions:u
TWELVE=$TWELVE,$TWELVE,$TWELVE

# counted ARGUMENT...: the lines of 'tacho stat -x,' in "counts", and its warnings in "messages".
counted() {
	tacho stat -x, --log-fd 3 "$@" 3>counts 2>messages
}

user_counted() {
	as_user tacho stat -x, --log-fd 3 "$@" 3>counts 2>messages
}

# field N [PATTERN]: of the first line of "counts" that matches.
field() {
	grep -E -m 1 -e "${2:-.}" counts | cut -d, -f"$1"
}

lines() {
	grep -cE -e "$2" "$1"
}

# The program's start takes 200,000 instructions more.
test_a_loop_is_counted_within_a_thousandth() {
	one_cpu
	counted -e instructions:u,cycles:u loop 400000000
	near "$(field 1 instructions)" 400000000 0.1
	near "$(field 1 cycles)" 400000000 0.1
	test "$(field 5-7 instructions)" = '100.00,1.00,insn per cycle'
	lacks messages .
}

test_the_usual_figures_are_derived() {
	tacho stat -d loop 20000000 2>table
	has table ' cycles +#    (1\.00|0\.99). GHz'
	has table ' instructions +# +1\.00 instructions  insn_per_cycle'
	has table '<not supported> +L1-dcache-loads'
	lacks table warning
}

test_twelve_events_take_turns_and_scale_within_2_percent() {
	one_cpu
	counted -e $TWELVE loop 200000000
	test "$(lines counts ',instructions:u,[0-9]+,[45][0-9]\.')" = 12
	while IFS=, read -r count _; do
		near "$count" 200000000 2
	done <counts
	lacks messages .
	counted --no-scale -e $TWELVE loop 96000000
	near "$(field 1)" 48000000 15
}

test_turns_that_are_too_brief_are_pointed_out_once() {
	counted -e $TWELVE loop 10000000
	test "$(lines messages 'too briefly to scale')" = 1
	counted -e $TWELVE loop 2
	has counts '^<not counted>,,instructions:u,0,0.00'
	test "$(lines messages 'never scheduled')" = 1
}

test_a_group_takes_its_turns_together() {
	counted -e "$TWELVE,{inst_retired:u,cpu_cycles:u}" loop 60000000
	test "$(field 4 inst_retired)" = "$(field 4 cpu_cycles)"
	near "$(field 1 inst_retired)" "$(field 1 cpu_cycles)" 0.001
	counted -g -e $TWELVE true
	has messages 'does not fit in its group'
	counted -e "{$TWELVE}:W" loop 60000000
	lacks counts 'not (counted|supported)'
}

test_a_built_in_metric_has_its_value() {
	one_cpu
	counted -M IPC,cpi loop 20000000
	has counts '^[0-9]+,,instructions,.*,1\.00,IPC$'
	has counts '^[0-9]+,,cycles,.*,1\.00,CPI$'
	test "$(lines counts .)" = 2
	counted -M IPC,CPI --metric-no-merge loop 20000000
	test "$(lines counts .)" = 4
	counted --metric-no-group --metric a=cycles/instructions --metric b=cycles/cycles:u true
	test "$(lines counts ,cycles,)" = 1
	counted --metric 'loops=armv8_pmuv3@event=0x8@u / 2' loop 40000000
	near "$(field 6)" 20000000 2
	refused 'no top-down counters' tacho stat --topdown true
}

test_a_comparison_finds_a_tenth_more_and_no_less() {
	one_cpu
	counted -r 4 -e instructions,task-clock --compare 'loop 10000000' 'loop 11000000'
	test "$(lines counts ',more$')" = 3
	near "$(field 5 instructions)" 10 10
	counted -r 4 -e instructions,task-clock --compare 'loop 10000000' 'loop 10000000'
	test "$(lines counts ',within noise$')" = 3
}

test_every_cpu_is_counted() {
	counted -a -e instructions:u sh -c 'taskset 1 loop 20000000; taskset 2 loop 40000000'
	near "$(field 1)" 60000000 1
	counted -a -A -e instructions:u sh -c 'taskset 1 loop 20000000; taskset 2 loop 40000000'
	near "$(field 2 ^CPU0,)" 20000000 2
	near "$(field 2 ^CPU1,)" 40000000 2
	tacho stat -a sleep 0.1 2>table
	has table "stats for 'system wide':"
	has table 'msec cpu-clock +#    (2\.0|1\.99).* CPUs_utilized'
}

test_one_cpu_is_counted() {
	counted -C 1 -e instructions:u sh -c 'taskset 1 loop 20000000; taskset 2 loop 40000000'
	near "$(field 1)" 40000000 2
	refused 'CPU 5 is not online' tacho stat -C 5 true
}

test_cores_and_sockets_add_up_their_cpus() {
	counted -a --per-core -e instructions:u taskset 2 loop 40000000
	near "$(field 3 ^S0-D0-C1,1,)" 40000000 1
	test "$(field 3 ^S0-D0-C0,1,)" -lt 400000
	for form in socket:S0 die:S0-D0 node:N0; do
		counted -a "--per-${form%:*}" -e instructions:u loop 40000000
		near "$(field 3 "^${form#*:},2,")" 40000000 1
	done
	counted -a -A -e armv8_pmuv3/inst_retired,percore=1/u taskset 2 loop 40000000
	near "$(field 2 ^S0-D0-C1,)" 40000000 1
	counted -a -A --percore-show-thread -e armv8_pmuv3/cpu_cycles,percore=1/ true
	has counts '^CPU1,[0-9]+,'
}

test_each_form_of_place_is_laid_out_as_perf_does() {
	tacho stat -a -A -I 100 -e cycles true 2>table
	has table '^#           time CPU                    counts unit events$'
	has table '^     0\.[0-9]{9} CPU1 [ 0-9]{24}      cycles {61}$'
	tacho stat -a --per-core -I 100 -e cycles true 2>table
	has table '^#           time core            cpus             counts unit events$'
	has table '^     0\.[0-9]{9} S0-D0-C1           1 [ 0-9]{18}      cycles {61}$'
	tacho stat -a --per-socket -j -e cycles true 2>table
	has table '^\{"socket" : "S0", "aggregate-number" : 2, "counter-value" : "[0-9]+\.000000", '
	tacho stat -a -A -j -e cycles true 2>table
	has table '^\{"cpu" : "1", "counter-value" : '
}

test_with_nothing_named_it_counts_the_machine() {
	counted -I 50 --interval-count 2 -e cpu-clock
	test "$(lines counts ',(99|100)\.[0-9]+,msec,cpu-clock,')" = 2
}

test_every_thread_of_the_machine_is_shown() {
	one_cpu
	mkfifo go ended
	(read -r _ <go && exec loop 20000000 >ended) &
	counted -a --per-thread -e instructions:u sh -c 'echo >go; cat ended'
	near "$(field 2 "^sh-$!,")" 20000000 5
	head -n 1 counts | grep "^sh-$!,"
	lacks counts 'not counted'
}

test_a_cgroup_is_counted() {
	mkdir /sys/fs/cgroup/one /sys/fs/cgroup/two
	# shellcheck disable=SC2016
	script='loop 10000000; echo $$ >/sys/fs/cgroup/one/cgroup.procs; loop 20000000
		echo $$ >/sys/fs/cgroup/two/cgroup.procs; loop 40000000'
	counted -a -e instructions:u,cycles:u -G one, sh -c "$script"
	near "$(field 1 instructions:u,one,)" 20000000 2
	near "$(field 1 cycles:u,,)" 70000000 2
	counted -a -M IPC -e instructions:u --for-each-cgroup one,two sh -c "$script"
	near "$(field 1 instructions:u,one,)" 20000000 2
	near "$(field 1 instructions:u,two,)" 40000000 2
	test "$(lines counts ',1\.00,IPC$')" = 2
	refused 'cannot open cgroup' tacho stat -a -G absent true
	refused 'add -a' tacho stat -G one true
}

test_stored_counts_are_divided_up_later() {
	counted record -a -e instructions:u taskset 2 loop 40000000
	mv counts live
	counted report
	cmp counts live
	counted report -A
	near "$(field 2 ^CPU1,)" 40000000 1
	counted report --per-node
	near "$(field 3 ^N0,2,)" 40000000 1
}

# Each box stands for the software PMU, and so counts the time of CPU 1.
test_the_boxes_of_an_uncore_add_up() {
	for number in 0 1; do
		box=sys/bus/event_source/devices/uncore_box_$number
		mkdir -p $box/events $box/format
		echo 1 | tee $box/type >$box/cpumask
		echo config:0-63 >$box/format/event
		echo event=0 >$box/events/ticks
	done
	export SYSFS_PATH="$PWD/sys"
	counted -e ticks --metric 'each=ticks/source_count(ticks)/duration_time' sleep 0.1
	near "$(field 1 ,ticks,)" 200 5
	near "$(field 6 ,each)" 1000 5
	counted -a -A --no-merge -e ticks sleep 0.1
	test "$(lines counts '^CPU1,10.\...,msec,ticks \[uncore_box_[01]\],')" = 2
	test "$(lines counts .)" = 2
}

test_a_users_processes_are_counted() {
	one_cpu
	mkfifo -m 666 go ended
	su user -c 'read -r _ <go && exec loop 20000000 >ended' &
	sleep 0.05
	counted -u user -e instructions:u sh -c 'loop 4000000; echo >go; cat ended'
	near "$(field 1)" 20000000 5
}

test_a_kprobe_is_counted() {
	counted -a -e kprobe:__arm64_sys_sync sh -c '/bin/sync; /bin/sync; /bin/sync'
	test "$(field 1)" = 3
}

test_cycles_are_sampled_and_reported() {
	one_cpu
	tacho record -e cycles -c 500000 loop 101000000
	tacho report --stdio >table
	has table "^# Samples: 20[0-9] +of event 'cycles'"
	has table '^ +9[0-9]\.[0-9]+% +loop +loop +\[\.\] run_instructions'
}

# of_region N LINE: a column of what the program "region" printed.
of_region() {
	sed -n "${2:-1}p" counts | cut -d' ' -f"$1"
}

# Before Linux 5.17 there is no such setting, and every read is a system call.
allow_user_reads() {
	! linux_from 5.17 || echo 1 >/proc/sys/kernel/perf_user_access
}

test_a_user_space_read_agrees_with_the_system_call() {
	need_linux 5.17
	allow_user_reads
	paranoid 2
	one_cpu
	as_user region both instructions:u,cycles:u 20000000 >counts
	near "$(of_region 1 1)" 20000000 0.01
	for column in 1 2; do
		near "$(of_region $column 1)" "$(of_region $column 3)" 0.01
		near "$(of_region $column 2)" "$(of_region $column 4)" 0.01
	done
	near "$(of_region 3 1)" "$(of_region 3 3)" 0.1
	region syscall instructions:u 20000000 >counts
	near "$(of_region 1)" 20000000 0.01
}

test_a_read_is_no_system_call_or_one_for_the_group() {
	counted -e syscalls:sys_enter_read region many instructions,cycles 2
	near "$(field 1)" 1000 5
	allow_user_reads
	counted -e syscalls:sys_enter_read region many instructions,cycles 2
	if linux_from 5.17; then
		test "$(field 1)" -lt 50
	else
		near "$(field 1)" 1000 5
	fi
}

test_a_set_that_takes_turns_is_scaled() {
	one_cpu
	allow_user_reads
	region user $TWELVE 200000000 >counts
	test "$(lines counts instructions)" = 12
	while read -r value raw _; do
		near "$value" 200000000 2
		near "$raw" 100000000 10
	done <counts
}

test_sets_in_two_threads_are_independent() {
	one_cpu
	allow_user_reads
	region threads instructions:u 20000000 >counts
	near "$(of_region 1 1)" 40000000 0.01
	near "$(of_region 1 2)" 20000000 0.01
}

test_the_child_of_a_fork_can_read_and_close_a_set() {
	one_cpu
	allow_user_reads
	region fork instructions:u 20000000 >counts
	near "$(of_region 1)" 20000000 0.1
}

test_paranoid_3_names_the_remedy() {
	paranoid 3
	refused 'perf_event_paranoid is 3' as_user tacho stat true
	has refusal 'sysctl kernel.perf_event_paranoid=2'
	refused 'paranoid=2' as_user region user instructions 2
	refused 'no +count and sample' as_user sh -c 'tacho doctor >&2'
	has refusal 'fix: sudo sysctl kernel.perf_event_paranoid=2'
}

test_paranoid_2_counts_user_space_and_says_so() {
	paranoid 2
	user_counted -e instructions,context-switches,page-faults sh -c 'sleep 0.01; loop 60000000'
	near "$(field 1 ,instructions:u,)" 60000000 2
	has counts '^<not counted>,,context-switches:u,'
	test "$(lines messages 'kernel is missing.*perf_event_paranoid is 2')" = 1
	has messages 'sysctl kernel.perf_event_paranoid=1'
	refused 'paranoid=1' as_user tacho stat -e cycles:k true
	refused 'paranoid=0' as_user tacho stat -a true
	as_user region user instructions 2 >counts 2>messages
	has counts 'instructions:u$'
	has messages 'kernel is missing'
	as_user tacho doctor >advice
	has advice 'yes +use hardware'
	grep -A 2 'no +include their time in the kernel' -E advice | grep 'fix: .*paranoid=1'
}

test_paranoid_1_counts_the_kernel_but_not_whole_cpus() {
	paranoid 1
	user_counted -e instructions:k,context-switches sleep 0.01
	test "$(field 1 instructions:k)" -gt 10000
	test "$(field 1 context-switches)" -ge 1
	lacks messages warning
	refused 'may not measure whole CPUs' as_user tacho stat -a true
	has refusal 'sysctl kernel.perf_event_paranoid=0'
	refused "another user's" as_user tacho stat -p 1 true
	as_user tacho doctor >advice
	has advice 'yes +include their time'
	has advice 'no +measure whole CPUs'
}

test_paranoid_0_counts_whole_cpus() {
	paranoid 0
	user_counted -a -e instructions:u loop 40000000
	near "$(field 1)" 40000000 1
	as_user tacho doctor >advice
	has advice 'yes +measure whole CPUs'
	has advice 'fix: .*paranoid=-1'
}

test_the_remedies_clear_every_obstacle() {
	paranoid 2
	echo 2 >/proc/sys/kernel/kptr_restrict
	echo 4 >/proc/sys/kernel/perf_event_mlock_kb
	trap 'mount -o remount,gid=0,mode=700 /sys/kernel/tracing' EXIT
	refused 'mount -o remount' as_user tacho stat -e syscalls:sys_enter_sync true
	as_user sh -c 'ulimit -l 0; tacho doctor' >advice
	test "$(lines advice '^  no ')" = 7
	sed -n "s/.*fix: .*sudo \(sysctl [^,]*\|mount [^']*\).*/\1/p" advice | sh -ex
	as_user sh -c 'ulimit -l 0; tacho doctor' >advice
	if ! linux_from 5.17; then
		grep -A 2 '^  no .*without a system call' advice | grep 'fix: .*Linux 5.17'
		sed -i '/without a system call/d' advice
	fi
	lacks advice '^  no '
	user_counted -e syscalls:sys_enter_sync sh -c '/bin/sync; /bin/sync'
	test "$(field 1)" = 2
}

test_a_capability_lifts_the_paranoid_level() {
	paranoid 2
	confined perfmon tacho stat -a -e cycles:k true
	confined perfmon tacho doctor >advice
	has advice 'yes +measure whole CPUs'
	has advice 'user 1000, with CAP_PERFMON'
	refused 'root lacks CAP_PERFMON.*--cap-add PERFMON' confined bare tacho stat -a true
}

test_a_seccomp_filter_is_named() {
	refused 'seccomp filter' confined seccomp tacho stat true
	refused 'why: .*seccomp filter' confined seccomp sh -c 'tacho doctor >&2'
	has refusal 'fix: .*--cap-add PERFMON'
}

# shellcheck shell=dash
# tacho record on hardware counters, on the whole system, with kprobes, and without privilege.

# show FIELDS: one line for each sample of perf.data, in "shown".
show() {
	tacho script -f -G -F "$1" >shown 2>warnings
}

count() {
	grep -cE -e "$1" shown
}

# start_waiter [USER]: a process that spins for a moment when "sh ask" is run.
start_waiter() {
	mkfifo questions answers
	exec 3<>questions 4<>answers
	su "${1:-root}" -c 'exec recorded spin 5' <&3 >&4 &
	read -r _ <&4
	echo 'echo >&3; read -r _ <&4' >ask
}

test_cycles_are_the_default() {
	tacho record loop 20000000 2>messages
	lacks messages cpu-clock
	show event,ip,sym
	test "$(count 'cycles.*run_instructions')" -gt 40
}

test_a_period_gives_the_number_of_samples() {
	one_cpu
	tacho record -e cycles:u -c 100000 loop 20000000
	show ip,sym
	near "$(count run_instructions)" 200 2
}

test_a_leader_reads_its_group() {
	one_cpu
	tacho record -e '{cycles,instructions}:uS' -c 100000 loop 20000000
	show period,event
	near "$(awk '/instructions/ { sum += $1 } END { print sum }' shown)" 20000000 2
}

test_a_weak_group_is_split() {
	many=instructions,instructions,instructions,instructions
	refused ':W' tacho record -e "{$many,$many}" true
	tacho record -e "{$many,$many}:W" true
}

test_stacks_are_unwound() {
	tacho record -F 999 --call-graph dwarf loop 20000000
	tacho script --json | grep '"sym":"run_instructions","symoff":[0-9]*,"dso":"[^"]*","stack"' >stacks
	has stacks '"main".*"_start".*"stack_end":"whole"'
	test "$(grep -cv '"whole"' stacks)" = 0
}

test_missing_hardware_is_named() {
	refused 'branch' tacho record -b true
	refused 'branch' tacho record --call-graph lbr true
}

test_the_whole_system_is_recorded() {
	start_waiter
	tacho record -a -g -e cpu-clock -- sh -c 'sh ask; dd if=/dev/zero of=/dev/null bs=1M count=20'
	show comm,cpu,ip,sym,dso
	has shown 'recorded .* spin '
	has shown 'dd .*clear_user.*kernel'
}

test_the_last_of_everything_is_kept() {
	tacho record -a -g -z --switch-output=200ms --switch-max-files 2 -o part -- sleep 1
	set -- part.*
	test $# = 2
	tacho evlist -i "$1" >events
	has events cycles
}

test_with_nothing_named_it_records_the_system() {
	recorded nap 10000 &
	tacho record -e cs -c 1 --duration 50ms
	show comm
	has shown recorded
}

test_one_cpu_has_names_from_another() {
	start_waiter
	# shellcheck disable=SC2016
	tacho record -C 1 -e cpu-clock -- taskset 1 sh -c \
		'recorded spin 5 <&3 >&4 & kill "$1"; read -r _ <&4; loop 9000000; taskset -p 2 $!; sh ask' sh $!
	show comm,cpu,ip,sym
	has shown 'recorded +\[001\].* spin$'
	lacks shown '\[000\]'
}

test_an_offline_cpu_is_left_out() {
	one_cpu
	tacho record -a loop 20000000
	show ip,sym
	has shown run_instructions
	refused 'CPU 1 is not online' tacho record -C 1 true
}

test_a_cpu_may_go_offline_meanwhile() {
	trap 'echo 1 >/sys/devices/system/cpu/cpu1/online' EXIT
	tacho record -a -- sh -c 'echo 0 >/sys/devices/system/cpu/cpu1/online; loop 20000000'
	show ip,sym
	has shown run_instructions
}

test_one_cgroup_is_recorded() {
	mkdir /sys/fs/cgroup/recorded
	cp /bin/loop inside
	tacho record -a -e cpu-clock -G recorded -- sh -c \
		'loop 20000000; echo $$ >/sys/fs/cgroup/recorded/cgroup.procs; exec ./inside 20000000'
	show comm,ip,sym
	has shown 'inside .*run_instructions'
	lacks shown 'loop '
	refused 'cannot open cgroup' tacho record -a -G absent true
}

test_one_user_is_recorded() {
	start_waiter user
	tacho record -u user -e cpu-clock -- sh -c 'loop 9000000; sh ask'
	show comm,ip,sym
	has shown 'recorded .* spin$'
	lacks shown loop
}

test_the_whole_system_waits() {
	tacho record -a --wall -F 99 --call-graph fp -- sh -c 'sleep 0.2; usleep 300000'
	show comm,period,event
	near "$(awk '$1 == "sleep" && /sleeping/ { sum += $2 } END { print sum }' shown)" 200000000 5
	lacks shown 'swapper.*off-cpu'
}

test_a_kprobe_leaves_nothing_behind() {
	tacho record -e kprobe:__arm64_sys_sync -e kretprobe:ksys_sync -g -- sh -c '/bin/sync; /bin/sync'
	show event,ip,sym
	test "$(count '^ *kprobe:.* __arm64_sys_sync$')" = 2
	test "$(count '^ *kretprobe:')" = 2
	test "$(cat /sys/kernel/tracing/kprobe_events)" = ''
	refused 'kernel has no function' tacho record -e kprobe:no_such_function true
}

test_a_uprobe_is_hit() {
	tacho record -e uprobe:/bin/loop:run_instructions --call-graph dwarf -- sh -c 'loop 2; loop 2'
	tacho script -F ip,sym >shown
	test "$(count ' main$')" = 2
	refused 'root' as_user tacho record -o mine -e uprobe:/bin/loop:run_instructions loop 2
}

test_a_user_is_told_that_kernel_time_is_missing() {
	paranoid 2
	as_user tacho record dd if=/dev/zero of=/dev/null bs=1M count=10 2>messages
	has messages 'kernel is missing.*perf_event_paranoid is 2'
	has messages 'sysctl kernel.perf_event_paranoid=1'
	tacho evlist -f >events
	has events 'cycles:.*u'
}

test_each_paranoid_level_is_named() {
	paranoid 3
	refused 'perf_event_paranoid is 3' as_user tacho record true
	paranoid 1
	refused 'whole CPUs' as_user tacho record -a true
	as_user tacho record true 2>messages
	lacks messages 'kernel is missing'
	paranoid 0
	as_user tacho record -a loop 20000000
	show comm,ip,sym
	has shown 'loop .*run_instructions'
}

test_another_users_process_is_refused() {
	paranoid 1
	start_waiter
	refused "another user's" as_user tacho record -p $! true
}

test_hidden_kernel_symbols_are_explained() {
	paranoid 1
	echo 1 >/proc/sys/kernel/kptr_restrict
	as_user tacho record true 2>messages
	has messages 'kptr_restrict'
}

test_buffers_shrink_to_the_limit_on_locked_memory() {
	one_cpu
	paranoid 2
	as_user sh -c 'ulimit -l 64; tacho record -m 16M loop 20000000' 2>messages
	has messages "shrunk to .*'ulimit -l' 64 KiB"
	as_user sh -c 'ulimit -l 64; tacho record -e cpu-clock -F 999 --call-graph dwarf loop 20000000' 2>messages
	has messages ' 0 lost'
	tacho script -f --json >stacks
	has stacks 'run_instructions.*"stack_end":"whole"'
}

test_a_user_gets_long_waits() {
	paranoid 2
	as_user tacho record --wall sleep 0.2 2>messages
	has messages 'only waits of about'
	show comm,period,event
	near "$(awk '/sleeping/ { sum += $2 } END { print sum }' shown)" 200000000 5
}

# Before Linux 6.0 the kernel cannot be asked for it.
test_a_loss_at_the_very_end_is_counted() {
	# shellcheck disable=SC2016
	tacho record -m 1 -e syscalls:sys_enter_getppid -- taskset 2 sh -c \
		'kill -STOP $PPID; system_calls 1000; kill -CONT $PPID' 2>messages
	lost=$(sed -n 's/^tacho: wrote.* \([0-9]*\) lost.*/\1/p' messages)
	show comm
	test "$lost" -gt 800
	near $((lost + $(count system_calls))) 1000 0.5
}

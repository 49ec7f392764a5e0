# shellcheck shell=dash
# Each hint is followed, and must then remove the error or warning that it came with.

# follow_sysctl FILE: run the first sysctl command that its hints give.
follow_sysctl() {
	has "$1" 'hint: .*sudo sysctl'
	sed -n 's/.*hint: .*sudo \(sysctl [-a-z_.=0-9 ]*\).*/\1/p' "$1" | head -n 1 | sh -ex
}

# hinted_size FILE: the value that its hints give for -m.
hinted_size() {
	sed -n 's/.*hint: .*-m \([0-9]*K\).*/\1/p' "$1" | head -n 1
}

test_cap_perfmon_is_no_remedy_at_paranoid_3() {
	paranoid 3
	refused 'paranoid is 3' as_user tacho record true
	lacks refusal 'cap_perfmon'
	refused 'CAP_SYS_ADMIN.*--cap-add SYS_ADMIN' confined bare tacho stat true
	refused 'paranoid is 3' confined perfmon tacho stat true
	lacks refusal 'cap_perfmon'
	follow_sysctl refusal
	as_user tacho record true
}

test_each_paranoid_hint_works() {
	for flags in '-e cycles:k' -a '-d --phys-data'; do
		paranoid 2
		# shellcheck disable=SC2086
		refused 'cap_perfmon' as_user tacho record $flags true
		# shellcheck disable=SC2086
		confined perfmon tacho record $flags true
		follow_sysctl refusal
		# shellcheck disable=SC2086
		as_user tacho record $flags true
	done
}

test_the_hints_for_the_kernel_work() {
	paranoid 2
	echo 1 >/proc/sys/kernel/kptr_restrict
	ulimit -l 8192 # as from Linux 5.16; with less, the first hint is about buffers
	as_user tacho record --wall sleep 0.01 2>messages
	follow_sysctl messages
	as_user tacho record --wall sleep 0.01 2>messages
	lacks messages 'may not sample'
	as_user tacho record -g sleep 0.01 2>messages
	has messages 'kernel symbols are hidden'
	follow_sysctl messages
	as_user tacho record -g sleep 0.01 2>messages
	lacks messages warning
}

test_the_hint_for_the_frequency_works() {
	trap 'echo 100000 >/proc/sys/kernel/perf_event_max_sample_rate' EXIT
	refused "above the kernel's limit" tacho record -e cs --strict-freq -F 200000 true
	follow_sysctl refusal
	tacho record -e cs --strict-freq -F 200000 true
}

test_the_hints_for_locked_memory_work() {
	paranoid 1
	echo 0 >/proc/sys/kernel/perf_event_mlock_kb
	refused 'more locked memory' as_user sh -c 'ulimit -l 0; tacho record true'
	follow_sysctl refusal
	as_user sh -c 'ulimit -l 0; tacho record -m 4M true' 2>messages
	has messages shrunk
	follow_sysctl messages
	as_user sh -c 'ulimit -l 0; tacho record -m 4M true' 2>messages
	lacks messages shrunk
}

test_a_larger_buffer_is_advised_with_the_limit_that_forbids_it() {
	paranoid 1
	as_user sh -c 'ulimit -l 0; tacho record -F 4000 --call-graph dwarf true' 2>messages
	has messages 'of each stack is copied'
	size=$(hinted_size messages)
	follow_sysctl messages
	as_user sh -c "ulimit -l 0; tacho record -v -m $size -F 4000 --call-graph dwarf true" 2>messages
	has messages "buffer has ${size%K} KiB"
	lacks messages 'of each stack is copied'
}

test_the_whole_system_includes_a_setuid_program() {
	one_cpu
	cp /bin/loop setuid
	chown user setuid
	chmod 4755 setuid
	tacho record sh -c './setuid 20000000; true' 2>messages
	has messages 'setuid was not measured'
	tacho stat sh -c './setuid 200000000; true' 2>messages
	has messages 'not counted, as happens when it runs a setuid'
	tacho record -a sh -c './setuid 600000000; true' 2>messages
	lacks messages 'not measured'
	tacho script -F comm,ip,sym | grep '^ *setuid ' >shown
	near "$(grep -c run_instructions shown)" "$(wc -l <shown)" 5
}

test_tree_waits_for_a_daemon() {
	one_cpu
	tacho stat -e instructions:u sh -c '(sleep 0.3; loop 40000000) &' 2>messages
	has messages 'add --tree'
	tacho stat --tree -x, -o counts -e instructions:u sh -c '(sleep 0.5; loop 100000000) &'
	near "$(sed -n 's/,.*instructions.*//p' counts)" 100000000 2
}

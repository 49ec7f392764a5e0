# shellcheck shell=dash
# trace, sched and lock on the whole system, without privilege, and on a kernel that stores no paths.

# Let "user" read the tracepoints, until the test ends.
share_tracefs() {
	mount -o remount,gid=1000,mode=750 /sys/kernel/tracing
	trap 'mount -o remount,gid=0,mode=700 /sys/kernel/tracing' EXIT
}

test_trace_counts_the_whole_system() {
	tacho trace -a -s -o summary system_calls family
	[ "$(awk '$1 == "getppid" { calls += $2 } END { print calls }' summary)" = 2000 ]
	has summary '^   ppoll +3 +2 '
	has summary '^   rt_sigreturn +1 '
}

test_trace_finds_paths_in_stacks_and_constants() {
	tacho trace -o calls system_calls paths
	[ "$(grep -cE 'lseek\(fd: 3<file([0-9]+)>, offset: 10?0\1,' calls)" = 50 ]
	has calls 'fd: 50</dev/null>, offset: 4000'
	has calls 'fd: 51, offset: 5000'
	has calls 'filename: "/dev", flags: RDONLY\|DIRECTORY\)'
	lacks calls 'overwritten'
}

test_trace_tells_a_user_what_is_needed() {
	paranoid 2
	refused 'perf_event_paranoid=1' as_user tacho trace -s true
	paranoid 1
	refused 'mount -o remount,gid=1000' as_user tacho trace -s true
	share_tracefs
	as_user tacho trace -S -e getppid,openat system_calls 77 2>calls
	has calls '^   getppid +77 '
	has calls 'filename: "/'
	refused 'perf_event_paranoid=-1' as_user tacho sched record true
	if linux_from 5.19; then
		refused 'perf_event_paranoid=-1' as_user tacho lock record true
	else
		refused 'Linux 5.19' as_user tacho lock record true
	fi
}

test_sched_sees_two_threads_share_a_cpu() {
	one_cpu
	tacho sched record sh -c 'loop 100000000 & loop 100000000; wait'
	tacho sched latency >delays 2>messages
	lacks messages 'warning'
	# Each waits while the other runs, so their delays add up to their time on the CPU.
	near "$(awk '$1 == "loop:(2)" { print $6 * $9 }' delays)" \
		"$(awk '$1 == "loop:(2)" { print $3 }' delays)" 15
	tacho sched timehist -S --state >history
	has history 'loop\[[0-9]+\] .* R $'
	has history '^Terminated tasks'
}

test_lock_sees_threads_fight_for_their_address_space() {
	need_linux 5.19
	tacho lock record -a system_calls mappings
	tacho lock contention --stack-skip 0 2>callers
	has callers ' rwsem:W +(vm_mmap_pgoff|__vm_munmap)\+0x'
	tacho lock contention -t 2>threads
	has threads ' system_calls$'
}

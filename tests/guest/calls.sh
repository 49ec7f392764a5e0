# shellcheck shell=dash
# Timing calls, in AArch64's code and with its registers.

# timed FUNCTION OUTCOMES: what report --calls says, as returned,tail_call,no_return,lost.
timed() {
	tacho report --calls --json --slowest "1,$1" >report
	test "$(sed 's/.*"outcomes":{//; s/}.*//; s/"[a-z_]*"://g' report)" = "$2,0"
}

test_every_way_out_of_a_function() {
	local simple='tail_call ping with_cold_part with_switch loops vector_first'
	# shellcheck disable=SC2046,SC2086 # each word is an option
	tacho record -e cpu-clock $(printf -- '--calls=%s ' $simple recursive into_library jumps_out yields) \
		shapes >printed
	for function in $simple; do
		timed "$function" 6,0,0,0
	done
	timed recursive 150,0,0,0
	timed into_library 6,1,0,0
	timed jumps_out 6,0,12,0
	timed yields 2,0,0,0
	has report '"caller":"(main|run_coroutines|coroutine)"'
}

test_calls_on_all_cpus_need_a_path_and_root() {
	refused 'PATH:FUNCTION' tacho record -a --calls ping shapes
	tacho record -a -e cpu-clock --calls /bin/shapes:ping -- sh -c 'shapes; shapes' >printed
	timed ping 12,0,0,0
	refused 'run as root' as_user tacho record -o mine --calls ping shapes
}

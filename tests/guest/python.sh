# shellcheck shell=dash
# Python's frames on AArch64, and in a recording of the whole system.

# most_are_right: of the samples in views.py's work, nine in ten have its hot calls.
most_are_right() {
	tacho script -f --json -F +srcline | grep '"sym":"work"' >samples
	grep -E '"Adder.add"[^}]*"line":1[12],.*"work"[^}]*"line":19,.*"<module>"' samples >right
	test "$(wc -l <right)" -ge 50
	near "$(wc -l <right)" "$(wc -l <samples)" 10
}

test_bpf_takes_the_frames_of_the_whole_system() {
	need_linux 5.17
	one_cpu
	tacho doctor >diagnosis
	has diagnosis "Python's frames are taken with BPF"
	python3 -S /tests/views.py forever >/dev/null &
	sleep 0.3
	tacho record -a -e cpu-clock -F 999 --call-graph dwarf,8192 --duration 400ms &
	sleep 0.3
	cat /proc/$!/fdinfo/* >descriptors
	wait $!
	test "$(grep -c '^prog_type:' descriptors)" = 2 # the stub, and the program that it jumps to
	most_are_right
}

test_root_gets_the_frames_with_or_without_bpf() {
	one_cpu
	tacho doctor >diagnosis
	linux_from 5.17 || has diagnosis 'fix: use Linux 5.17'
	tacho record -e cpu-clock -F 999 --call-graph dwarf,8192 python3 -S /tests/views.py 2>messages
	lacks messages BPF
	most_are_right
}

test_an_ordinary_user_gets_the_frames() {
	one_cpu
	paranoid 2
	as_user tacho record -e cpu-clock -F 999 --call-graph dwarf,8192 python3 -S /tests/views.py
	most_are_right
}

# shellcheck shell=dash
# Unwinding and annotation on AArch64, and of the running kernel.

# every_stack_is_whole FILE: of the output of script --json.
every_stack_is_whole() {
	test -s "$1"
	grep -v '"stack_end":"whole"' "$1" >short || true
	lacks short .
}

test_every_instruction_has_its_whole_stack() {
	stepper /bin/frames >perf.data
	tacho script --json >samples
	# glibc's rules are wrong at two instructions of its lazy binder.
	grep -v '"sym":null,"dso":"/lib/ld-linux[^"]*","stack"' samples >outside_binder
	every_stack_is_whole outside_binder
	test "$(grep -cv '"stack_end":"whole"' samples)" -le 6
	has samples '"leaf".*"handler".*"interrupted".*"main"'
	has samples '\[vdso\].*"in_vdso".*"main"'
}

test_deep_stacks_are_unwound_while_recording() {
	paranoid 2
	as_user tacho record -e cycles:u -c 1000000 --call-graph dwarf stacks recurse 150 16
	tacho script -f --json | grep '"sym":"spin"' >samples
	every_stack_is_whole samples
	test "$(head -n 1 samples | grep -o '"recurse"' | wc -l)" = 150
}

test_the_running_kernel_is_annotated_for_root_alone() {
	tacho record -e cycles:k -c 20000 dd if=/dev/zero of=/dev/null bs=64k count=2000
	tacho annotate --percent-limit 5 >listing
	has listing 'Disassembly of \[kernel.kallsyms\]'
	has listing '^ +[1-9][0-9.]+ : +ffff[0-9a-f]+: +[a-z]'
	has listing ' (b|b\.[a-z]+|bl|cbz|cbnz) .*#0xffff[0-9a-f]+ <[a-z_]'
	chmod a+r perf.data
	refused 'vmlinux|kernel' as_user tacho annotate -f --dsos '[kernel.kallsyms]'
}

test_threads_that_were_blocked_have_their_callers() {
	blocked >/dev/null &
	sleep 1
	tacho record --wall -p $! --duration 100ms
	kill $!
	tacho export --no-inline >folded
	for shape in plain leaf_call buffered allocating aligned by_pointer; do
		has folded "^$shape;[^[].*;start;serve;$shape;[^;]*$"
	done
	has folded ';start;serve;recursive;recursive;recursive;'
	has folded ';serve;.*raise;.*;handler;'
	has folded '^blocked;_start;.*;main;'
	lacks folded 'stale|middle'
}

test_frame_pointer_stacks_have_the_caller_of_a_leaf() {
	tacho record -e cycles:u -c 1000000 -g leaves
	tacho export >folded
	has folded ';main;first;leaf '
	has folded ';main;second;leaf '
	lacks folded ';main;leaf |;first;first;'
}

test_frame_pointers_continue_a_stack_past_its_copy() {
	tacho record -e cycles:u -c 1000000 --call-graph dwarf truncated 100
	tacho script --json | grep '"sym":"spin","symoff":[0-9]*,"dso":"[^"]*","stack"' >samples
	every_stack_is_whole samples
	test "$(head -n 1 samples | grep -o '"descend"' | wc -l)" = 101
}

test_a_return_probe_does_not_cut_the_stack() {
	tacho record -e cycles/period=1000000/u -e uretprobe:/bin/leaves:leaf --call-graph dwarf leaves
	tacho export -e cycles/period=1000000/u >folded
	has folded '^leaves;_start;.*;main;first;leaf '
	has folded '^leaves;_start;.*;main;second;leaf '
	lacks folded 'short.*leaf '
}

# Before Linux 5.11, BPF's memory counts against 'ulimit -l' even for root, with that of the rings.
test_bpf_continues_a_stack_that_has_no_frame_pointers() {
	one_cpu
	ulimit -S -l 64
	tacho record -e cycles:u -c 2000000 --call-graph dwarf sh -c 'ulimit -l >limit; exec far'
	has limit '^64$'
	tacho script --json | grep '"sym":"spin","symoff":[0-9]*,"dso":"[^"]*","stack"' |
		tail -n 20 >samples
	every_stack_is_whole samples
	test "$(tail -n 1 samples | grep -o '"descend"' | wc -l)" = 40
}

# shellcheck shell=dash
# The kernel's modules. Since Linux 6.4, the ranges in /proc/modules overlap.

# WORK runs code of both brd and loop. One sync is so brief that a throttled event can miss it.
WORK='for _ in 1 2 3 4 5; do
	dd if=/dev/zero of=/dev/loop0 bs=4k count=300 oflag=direct && sync
done'

stack_devices() {
	losetup /dev/loop0 /dev/ram0
	trap 'losetup -d /dev/loop0' EXIT
}

# frames: "ADDRESS SYMBOL [IMAGE]" for each distinct frame in the kernel.
frames() {
	tacho script -F ip,sym,dso | tr -d '()' | awk '$1 ~ /^ffff/ { print $1, $2, $3 }' | sort -u
}

# misnamed: the frames on standard input that /proc/kallsyms has in another function or module.
misnamed() {
	{ grep -i ' [tw] [^$]' /proc/kallsyms | grep '\[' && sed 's/ / ~ /'; } | sort | awk '
		$2 != "~" { if ($1 != start) names = " "; start = $1; names = names $3 " "; image = $4 }
		$2 == "~" && $4 !~ /kernel|unknown/ && ($4 != image || !index(names, " " $3 " "))'
}

test_each_frame_is_in_its_own_module() {
	stack_devices
	tacho record -a -g -e cycles:k -c 50000 sh -c "$WORK"
	frames >found
	has found ' brd_[a-z_]+ \[brd\]$'
	has found ' loop_[a-z_]+ \[loop\]$'
	lacks found 'unknown'
	misnamed <found >wrong
	lacks wrong .
	tacho report --stdio --children -g none --sort dso >table
	has table '% +\[brd\]'
}

test_a_module_is_named_after_it_has_gone() {
	trap 'insmod /modules/brd.ko' EXIT
	tacho record -g -e cycles:k -c 20000 dd if=/dev/zero of=/dev/ram0 bs=4k count=300 oflag=direct
	frames | grep -F '[brd]' >before
	rmmod brd
	frames | grep -F '[brd]' >after
	has after ' brd_[a-z_]+ '
	cmp before after
}

test_a_module_that_comes_later_is_not_taken_for_another() {
	rmmod brd
	tacho record -g -e cycles:k -c 20000 sh -c \
		'insmod /modules/brd.ko; dd if=/dev/zero of=/dev/ram0 bs=4k count=300 oflag=direct'
	frames >found
	has found ' (submit_bio|__submit_bio)'
	misnamed <found >wrong
	lacks wrong .
}

test_a_module_is_probed_and_annotated() {
	tacho record -e kprobe:brd_submit_bio dd if=/dev/zero of=/dev/ram0 bs=4k count=7 oflag=direct
	tacho script -F ip,sym,dso >shown
	test "$(grep -c ' brd_submit_bio (\[brd\])$' shown)" = 7
	tacho annotate >listing
	has listing 'Disassembly of \[brd\]'
	has listing '^ +100\.00 : '
}

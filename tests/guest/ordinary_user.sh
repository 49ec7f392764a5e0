# shellcheck shell=dash
# cpus: 16
# What the usual limits on locked memory leave an ordinary user of a large machine.

test_deep_stacks_are_complete_by_default() {
	paranoid 2
	ulimit -l 8192 # the default from Linux 5.16; only root may raise it
	as_user tacho record -v --call-graph dwarf stacks recurse 150 256 2>messages
	has messages 'buffer has 512 KiB'
	lacks messages 'of each stack is copied'
	tacho script -f --json | grep '"sym":"spin"' >samples
	test -s samples
	grep -v '"stack_end":"whole"' samples >short || true
	lacks short .
}

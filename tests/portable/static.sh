# shellcheck shell=dash
# The static tacho, in the roots that scripts/test-static puts under $PORTABLE.
: "${PORTABLE:=/portable}"
PATH=$PORTABLE:$PATH
# shellcheck source=tests/portable/jobs.sh
. "$PORTABLE/jobs.sh"

copy_root() {
	[ -e /dev/pts/ptmx ] || { mkdir -p /dev/pts && mount -t devpts none /dev/pts; }
	cp -a "$PORTABLE/$1" root
}

test_in_an_empty_root() {
	copy_root empty
	main_jobs "$PWD/root" /tacho
	refused '/proc is not mounted' chroot root /tacho trace /nested
}

test_in_a_musl_container() {
	copy_root musl
	mkdir root/proc root/sys
	mount -t proc none root/proc
	mount -t sysfs -o ro none root/sys
	trap 'umount root/proc root/sys' EXIT
	# This musl has neither symbols nor unwind tables, and its start-up code does not show its caller.
	[ "$(uname -m)" != aarch64 ] || OUTERMOST='\[cut short\]'
	main_jobs "$PWD/root" /tacho
	has script.out 'musl'
}

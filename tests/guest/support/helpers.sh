# shellcheck shell=dash
# What the guest's tests share. A test fails when any command does.

# as_user COMMAND...: run as "user", who is not root.
as_user() {
	su user -c 'exec "$@"' -- sh "$@"
}

# paranoid LEVEL: set it until the test ends.
paranoid() {
	echo "$1" >/proc/sys/kernel/perf_event_paranoid
}

# linux_from VERSION: whether the kernel is that one, such as 5.17, or later.
linux_from() {
	uname -r | awk -F. -v major="${1%.*}" -v minor="${1#*.}" \
		'{ exit $1 * 1000 + $2 < major * 1000 + minor }'
}

# need_linux VERSION: skip the test on an older kernel.
need_linux() {
	linux_from "$1" || { echo "needs Linux $1" >skipped && exit 0; }
}

# one_cpu: until the test ends. The emulator runs two busy CPUs in turn, and each one's counters and
# clock then see the other's work.
one_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	trap 'echo 1 >/sys/devices/system/cpu/cpu1/online' EXIT
}

# has FILE PATTERN, lacks FILE PATTERN: whether a line matches an extended regular expression.
has() {
	grep -qE -e "$2" "$1" || { cat "$1" && false; }
}

lacks() {
	! grep -E -e "$2" "$1"
}

# refused PATTERN COMMAND...: the command fails, with a message that matches.
refused() {
	local pattern="$1"
	shift
	if "$@" 2>refusal; then
		cat refusal && return 1
	fi
	has refusal "$pattern"
}

# near VALUE EXPECTED PERCENT
near() {
	awk -v value="$1" -v expected="$2" -v percent="$3" \
		'BEGIN { off = 100 * (value / expected - 1); exit off > percent || -off > percent }'
}

# shellcheck shell=dash

test_the_guest_has_counters_and_a_user() {
	test -d /sys/bus/event_source/devices/armv8_pmuv3
	test "$(as_user id -u)" = 1000
}

# shellcheck shell=dash
# tacho top on the whole system, and tacho run with hardware counters and without privilege.

# Short processes, until the test ends. Time passes at no cost while the guest sleeps.
start_work() {
	sh -c 'while :; do loop 10000000; sleep 0.1; done' &
}

test_top_watches_the_whole_system_on_cycles() {
	start_work
	tacho top -F 1000 --comms loop -d 200ms --duration 500ms >shown 2>messages
	has shown '^# the whole system: cycles.*samples/s, 0 lost'
	has shown '% +loop +\[\.\] run_instructions'
}

test_top_sees_processes_that_come_and_go() {
	start_work
	tacho top -a -F 1000 -g --comms loop -s cpu,sym -d 200ms --duration 500ms >shown 2>messages
	has shown '% +00[01] +\[\.\] run_instructions'
	has shown '% +00[01] +\[\.\] __libc_start_main'
}

test_top_tells_a_user_how_to_watch_the_system() {
	paranoid 2
	refused 'perf_event_paranoid' as_user tacho top -a
}

test_run_counts_instructions() {
	one_cpu
	tacho run loop 20000000 2>screen
	has screen 'samples of cycles'
	has screen '2[0-4]\.[0-9] million instructions, [0-9.]+ per cycle'
	has screen ' ([89][0-9]|100)\.[0-9]% #+ +run_instructions'
}

test_run_without_privilege() {
	paranoid 2
	as_user tacho run loop 300000000 2>screen
	has screen '#+ +run_instructions'
	has screen 'hint: .*perf_event_paranoid'
}

test_run_on_the_whole_system() {
	tacho run -a loop 10000000 2>screen
	has screen '^the whole system -+ finished'
	has screen '#+ +run_instructions'
}

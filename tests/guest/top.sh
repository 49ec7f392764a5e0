# shellcheck shell=dash
# tacho top on the whole system, and tacho run with hardware counters and without privilege.

test_top_watches_the_whole_system_on_cycles() {
	loop 1000000000000 &
	tacho top -d 100ms --duration 350ms >shown 2>messages
	kill $!
	has shown '^# the whole system: cycles.*samples/s, 0 lost'
	has shown '^ +(9[0-9]|100)\.[0-9]+% +loop +\[\.\] run_instructions'
}

test_top_sees_processes_that_come_and_go() {
	sh -c 'while :; do loop 10000000; done' &
	tacho top -a -g -s comm,cpu,sym -d 100ms --duration 350ms >shown 2>messages
	kill $!
	has shown '% +loop +00[01] +\[\.\] run_instructions'
	has shown '% +loop +00[01] +\[\.\] main'
}

test_top_tells_a_user_how_to_watch_the_system() {
	paranoid 2
	refused 'perf_event_paranoid' as_user tacho top -a
}

test_run_counts_instructions() {
	tacho run loop 200000000 2>screen
	has screen 'samples of cycles'
	has screen '20[0-9] million instructions, [0-9.]+ per cycle'
	has screen ' (9[0-9]|100)\.[0-9]% #+ +run_instructions'
}

test_run_without_privilege() {
	paranoid 2
	as_user tacho run loop 200000000 2>screen
	has screen '#+ +run_instructions'
	has screen 'hint: .*perf_event_paranoid'
}

test_run_on_the_whole_system() {
	tacho run -a loop 100000000 2>screen
	has screen '^the whole system -+ finished'
	has screen '#+ +run_instructions'
}

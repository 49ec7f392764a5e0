# shellcheck shell=dash

# An OProfile tree and a vendor's, for the guest's Cortex-A72.
write_tables() {
	mkdir -p tables/arm/armv8-ca57 tables/a72
	echo 'event:0x08 counters:1,2 minimum:500 name:RETIRED : Instructions' \
		>tables/arm/armv8-ca57/events
	echo '0x00000000410fd080,v1,a72,core' >tables/mapfile.csv
	echo '[{"EventName": "INST.DONE", "EventCode": "0x8", "SampleAfterValue": "1000003"}]' \
		>tables/a72/core.json
	export TACHO_EVENT_PATH="$PWD/tables"
}

test_every_syntax_counts_the_same_instructions() {
	one_cpu
	write_tables
	for event in instructions:u r8:u inst_retired:u armv8_pmuv3/event=8/u RETIRED:0:0:1 \
		inst.done:u INST:DONE:k=0; do
		tacho stat -x, -o counts -e "$event" loop 20000000
		count=$(awk -F, '/^[0-9]/ { print $1 }' counts)
		test "$count" -ge 20000000
		near "$count" "${first:=$count}" 1
	done
}

test_list_knows_what_this_cpu_counts() {
	write_tables
	tacho list >listing
	has listing 'cycles OR cpu-cycles +\[Hardware event\]'
	has listing 'ref-cycles .*unavailable'
	has listing 'armv8_pmuv3/inst_retired/'
	has listing 'RETIRED +\[arm/armv8-ca57\]'
	has listing 'INST.DONE +\[a72\]'
}

test_a_period_below_the_tables_minimum_is_refused() {
	write_tables
	refused 500 tacho record -e RETIRED:499 true
	refused 500 tacho record -e RETIRED -c 499 true
}

test_a_tables_period_is_the_default() {
	write_tables
	tacho record -q -e inst.done:u loop 20000000
	tacho script -F period >periods
	has periods '^ *1000003 *$'
}

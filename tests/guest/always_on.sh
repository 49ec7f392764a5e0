# shellcheck shell=dash
# A flight recorder of the whole system, with only the capabilities of packaging/tacho.service.

test_the_service_names_and_labels_other_users_processes() {
	need_linux 5.8
	one_cpu
	paranoid 2
	id=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
	mkdir /sys/fs/cgroup/shop.service "/sys/fs/cgroup/docker-$id.scope"
	mkdir -m 700 private
	cp /bin/loop private
	mkfifo -m 666 commands acks
	ulimit -l 262144 # the unit's LimitMEMLOCK
	HOME=$PWD confined service tacho record -a --last 10s -F 199 --trigger 'cpu>50%/200ms' \
		--label env=prod --control fifo:commands,acks 2>messages &
	echo ping >commands && head -n 1 acks
	sh -c 'echo $$ >/sys/fs/cgroup/shop.service/cgroup.procs; exec private/loop 200000000'
	sh -c "echo \$\$ >/sys/fs/cgroup/docker-$id.scope/cgroup.procs; exec python3 -S /tests/views.py"
	sleep 1 # a snapshot waits until the trouble is over
	echo stop >commands
	wait $!
	has messages 'triggered: the use of the CPU'
	lacks messages warning
	tacho export -f --format jsonl >rows
	has rows '"labels":\{"unit":"shop.service","env":"prod"\}.*"main","run_instructions"\]'
	has rows "\"labels\":\\{\"container\":\"$id\",\"env\":\"prod\"\\}.*\"work\",\"Adder.add\""
	has rows '"swapper".*"do_idle"'
	tacho report -f --stdio --no-children -g none --label container=0123456789ab -s comm >shown
	has shown python3
	lacks shown loop
}

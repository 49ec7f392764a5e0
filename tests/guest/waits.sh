# shellcheck shell=dash
# The causes and wakers of waits, on another CPU and kernel, and from outside the target.

# causes: write the file "causes", with a line for each call, resource and waker.
causes() {
	tacho report --stdio --wall off --no-children -g none -t ' ' -F syscall,resource,waker >causes
}

test_a_lock_and_its_holder() {
	tacho record --wall waits lock 2>messages
	if linux_from 5.17; then
		lacks messages warning
	else
		has messages 'only waits of about 10 ms or more get their causes.*BPF'
		has messages 'Linux 5.17'
	fi
	tacho export --wakers --no-inline >folded
	has folded ';look_up;.*;\[futex table_lock\];\[woken by helper\];.*;hold;rebuild;'
	has folded ';\[clock_nanosleep\];\[woken by a timer\]'
}

test_a_socket_and_its_sender() {
	ifconfig lo up
	tacho record --wall waits tcp
	causes
	has causes 'read +tcp:127.0.0.1:[0-9]+->127.0.0.1:[0-9]+ +[0-9]+:helper'
	tacho record --wall waits epoll
	causes
	has causes 'epoll_pwait +anon_inode:\[eventpoll\] +[0-9]+:helper'
}

test_both_ends_of_a_transfer_and_a_relative_path() {
	for scene in splice select relative; do
		rm -rf sub link
		tacho record --wall resources $scene >expected
		tacho export --causes >folded
		grep -F " $(cat expected)] " folded
	done
}

test_known_stacks_are_not_copied_again() {
	need_linux 5.17
	one_cpu
	tacho record --wall waits storm >facts
	tacho export --wall off --kernel-waits --no-inline >folded
	has folded ';ask_often;ask;get;[_a-z]*read [0-9]+$'
	near "$(awk '/;ask_once;/ { sum += $NF } END { print sum }' folded)" \
		"$(awk '$1 == "waited_ns" { print $2 }' facts)" 5
}

test_a_waker_outside_the_target_is_named_but_not_read() {
	{ sleep 2 && echo && sleep 1 && true; } | tacho record --wall --all-wakers -- sh -c 'read -r line'
	tacho export --wakers >folded
	has folded '\[(read|ppoll) pipe:\[[0-9]+\]\];\[woken by [^] ]*\] [0-9]+$'
	causes
	has causes 'pipe:\[[0-9]+\] +[0-9]+:'
}

test_the_whole_system_has_every_waker() {
	tacho record -a --wall -F 99 -- waits pipe
	tacho export --wakers --no-inline >folded
	has folded ';fetch;.*;\[woken by helper\];.*;send_slowly;'
}

test_a_user_who_may_sample_the_kernel_gets_causes_from_proc() {
	paranoid 1
	as_user tacho record --wall waits lock 2>messages
	has messages 'wakers are not recorded'
	tacho export -f --causes --no-inline >folded
	has folded ';look_up;.*;\[futex table_lock\] '
}

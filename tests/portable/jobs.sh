# shellcheck shell=dash
# tacho's main jobs, on a system that may have nothing else. Needs tests/guest/support/helpers.sh.

# main_jobs ROOT TACHO: ROOT has /nested, built from nested.c, and TACHO is a path within it.
# OUTERMOST is a pattern for the first frame of a stack, if that is not _start.
main_jobs() {
	local root="$1"
	set -- chroot "$@"

	"$@" stat -e task-clock,page-faults /nested 2>stat.out
	has stat.out '[1-9][0-9][0-9]\.[0-9]+ msec +task-clock'

	"$@" record --call-graph dwarf /nested
	"$@" report --stdio --no-children -g none >report.out
	has report.out '^ +([6-9][0-9]|100)\.[0-9]+% +nested +nested +\[\.\] inner'
	"$@" script >script.out
	has script.out ' outer'

	"$@" export -o stacks.folded
	awk '{ print $NF, $0 }' "$root/stacks.folded" | sort -n | tail -n 1 >hottest
	has hottest " nested;${OUTERMOST:-_start};.*;main;outer;inner "
	"$@" export -o page.html
	has "$root/page.html" '</html>'

	"$@" annotate --stdio inner >annotation
	has annotation 'the hot line'
	has annotation '[0-9a-f]+: +(jne|b\.ne) '

	# The table; the function's code; back; and out.
	TERM=xterm-256color at_terminal inner a 'the hot line' q inner q -- "$@" report --no-children >screen ||
		{ cat screen && false; }

	"$@" run /nested >summary 2>&1
	has summary '([6-9][0-9]|100)\.[0-9]+%.* inner'
}

# shellcheck shell=bash
# Completion for tacho in bash.

_tacho() {
	local line=${COMP_LINE:0:COMP_POINT} words candidates
	# COMP_WORDS is also split at colons, which event names have.
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=("")

	local word=${words[-1]} item
	item=${word##*,}
	# What the shell will replace starts after the last colon or equals sign.
	local kept=${word%"${word##*[:=]}"}
	mapfile -t candidates < <("${words[0]}" help --complete -- "${words[@]:1}" 2>/dev/null)

	local candidate
	COMPREPLY=()
	for candidate in "${candidates[@]}"; do
		[[ $candidate == "$item"* ]] || continue
		candidate=${word%"$item"}$candidate
		COMPREPLY+=("${candidate#"$kept"}")
	done
}

complete -o default -F _tacho tacho

# Completion for tacho in fish.

function __tacho_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l candidates ($words[1] help --complete -- $words[2..-1] "$word" 2>/dev/null)
    if set -q candidates[1]
        set -l listed (string replace -r -- '[^,]*$' '' "$word")
        printf '%s\n' "$listed"$candidates
    else
        __fish_complete_path "$word"
    end
end

complete -c tacho -f -a '(__tacho_complete)'

# fish completion for ccmux. In ~/.config/fish/config.fish: ccmux completion fish | source

function __ccmux_complete
    set -l word (commandline --current-token --cut-at-cursor)
    set -l before (commandline --current-process --tokenize --cut-at-cursor)
    set -e before[1]
    set -l option (string match -r -- '^--[^=]*=' $word)
    for line in (ccmux __complete $before "$word" 2>/dev/null)
        if test "$line" = :files
            __fish_complete_path $word
        else
            printf '%s%s\n' "$option" $line
        end
    end
end

complete --command ccmux --no-files --keep-order --arguments '(__ccmux_complete)'

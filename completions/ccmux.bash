# bash completion for ccmux. In ~/.bashrc: eval "$(ccmux completion bash)"

_ccmux() {
    local line=${COMP_LINE:0:COMP_POINT} words value
    # Not COMP_WORDS: bash splits those at the colon of PROJECT:NAME and at the = of --option=value.
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    local word=${words[${#words[@]} - 1]}
    local kept=${word%"${COMP_WORDS[COMP_CWORD]#[:=]}"}
    [[ $kept == --*=* ]] && kept=${kept#*=}

    COMPREPLY=()
    while IFS=$'\t' read -r value _; do
        if [[ $value == :files ]]; then
            compopt -o default 2>/dev/null
        else
            printf -v value %q "${value#"$kept"}"
            COMPREPLY+=("$value")
        fi
    done < <(ccmux __complete "${words[@]:1}" 2>/dev/null)
}

complete -F _ccmux ccmux
